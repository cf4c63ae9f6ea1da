//! What is not the facilitator's fault is never a FAIL, and a gateway's refusal never a PASS.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::body::Bytes;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use counterfoil_wire::stellar::Keypair;

use super::{record, test};
use crate::support::{Output, World, serve};

const UNEXPECTED: &str = r#"{"isValid": false, "invalidReason": "unexpected_verify_error"}"#;

/// What a gateway answers in the facilitator's place to the nth `POST`, or to a `GET` as 0.
trait Gate:
    Fn(usize, &HeaderMap) -> Option<(u16, &'static str)> + Clone + Send + Sync + 'static
{
}
impl<F> Gate for F where
    F: Fn(usize, &HeaderMap) -> Option<(u16, &'static str)> + Clone + Send + Sync + 'static
{
}

fn gateway(world: &World, answer: impl Gate) -> String {
    gateway_to(world, "facilitator", answer)
}

fn gateway_to(world: &World, fixture: &str, answer: impl Gate) -> String {
    let behind = world.url(fixture).trim_end_matches('/').to_owned();
    let posts = Arc::new(AtomicUsize::new(0));
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let forward = move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| async move {
        let nth = match method {
            Method::POST => posts.fetch_add(1, Ordering::SeqCst) + 1,
            _ => 0,
        };
        let at_once = [("retry-after", "0")];
        if let Some((status, body)) = answer(nth, &headers) {
            return (StatusCode::from_u16(status).unwrap(), at_once, body.into());
        }
        let request = client.request(method, format!("{behind}{uri}")).body(body);
        let response = request.send().await.unwrap();
        (response.status(), at_once, response.bytes().await.unwrap())
    };
    serve(axum::Router::new().fallback(forward))
}

#[track_caller]
fn no_verdict(run: Output, id: &str, cause: &str) -> Output {
    let run = run.exits(2).judges(id, "ERROR", cause);
    assert_eq!(run.json()["failed"], 0);
    run
}

#[test]
fn a_facilitator_that_is_down_has_no_verdict() {
    let world = World::new();
    // A socket that is bound but not listening refuses connections, and keeps its port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    no_verdict(test(&world, &url, &[]), "FAC-01", "cannot be reached").judges(
        "FAC-02",
        "SKIP",
        "FAC-01 did not pass",
    );
    test(&world, &url, &["--dry-run"])
        .exits(2)
        .says("GET /supported");
}

#[test]
fn a_broken_list_is_one_finding() {
    let world = World::new();
    let url = gateway(&world, |_, _| Some((200, "<h1>Welcome</h1>")));
    let run = test(&world, &url, &[]).exits(1);
    let json = run.judges("FAC-01", "FAIL", "JSON object").json();
    assert_eq!((&json["failed"], &json["skipped"]), (&1.into(), &12.into()));
}

#[test]
fn a_facilitator_for_other_chains_is_skipped() {
    const LIST: &str = r#"{"kinds": [{"x402Version": 2, "scheme": "exact", "network": "eip155:8453"}],
        "extensions": [], "signers": {}}"#;
    let world = World::new();
    let run = test(&world, &gateway(&world, |_, _| Some((200, LIST))), &[]).exits(2);
    let run = run.judges("FAC-01", "SKIP", "no Stellar network");
    assert_eq!(run.json()["skipped"], 13);
}

#[test]
fn an_api_key_opens_every_endpoint_and_stays_out_of_the_record() {
    let mut world = World::new();
    let url = gateway(&world, |nth, headers| {
        let known = headers
            .get("x-api-key")
            .is_some_and(|it| it == "sesame-4711");
        (nth > 0 && !known).then_some((401, r#"{"isValid": false, "success": false}"#))
    });
    no_verdict(
        test(&world, &url, &["--only", "FAC-02"]),
        "FAC-02",
        "--header",
    );

    world.set("API_KEY", "sesame-4711");
    let flags = ["--only", "FAC-03", "--header-env", "X-Api-Key: API_KEY"];
    let run = test(&world, &url, &flags).exits(0);
    assert!(!record(&world, &run).to_string().contains("sesame"));
}

#[test]
fn a_refusal_by_a_rate_limiter_or_in_an_outage_is_no_pass() {
    const REFUSAL: &str = r#"{"isValid": false, "invalidReason": "try_later"}"#;
    let world = World::new();
    for (status, cause) in [(429, "rate limit"), (503, "unavailable")] {
        // The first two are the valid payment.
        let url = gateway(&world, move |nth, _| (nth > 2).then_some((status, REFUSAL)));
        no_verdict(
            test(&world, &url, &["--only", "FAC-08", "--max-wait", "1"]),
            "FAC-08",
            cause,
        );
    }
}

#[test]
fn an_internal_error_is_a_refusal_only_while_valid_payments_pass() {
    let (world, flags) = (World::new(), ["--only", "FAC-08", "--jobs", "1"]);
    // A 500 is tried three times where another answer is taken at once.
    for (answer, last, status) in [((200, UNEXPECTED), 4, "PASS"), ((500, "oops"), 8, "FAIL")] {
        let down = gateway(&world, move |nth, _| (nth > 2).then_some(answer));
        no_verdict(test(&world, &down, &flags), "FAC-08", "may have been down");
        // Only the expired payment and its repeat get this answer.
        let throws = gateway(&world, move |nth, _| {
            (3..=last).contains(&nth).then_some(answer)
        });
        test(&world, &throws, &flags).judges("FAC-08", status, "has expired");
    }
    // A fault must not hide behind one passing error.
    let blip = |nth, _: &HeaderMap| (nth == 4).then_some((200, UNEXPECTED));
    let url = gateway_to(&world, "facilitator-no-expiry-bound", blip);
    test(&world, &url, &flags).judges("FAC-08", "FAIL", "called valid");
}

#[test]
fn one_passing_error_fails_nothing() {
    let world = World::new();
    for answer in [(200, UNEXPECTED), (500, "oops")] {
        // The first two are FAC-13's junk.
        let url = gateway(&world, move |nth, _| (nth == 3).then_some(answer));
        test(&world, &url, &["--only", "FAC-02,FAC-13", "--strict"]).exits(0);
    }
}

#[test]
fn a_passing_rate_limit_is_waited_out() {
    let world = World::new();
    let url = gateway(&world, |nth, _| (nth % 2 == 1).then_some((429, "")));
    test(
        &world,
        &url,
        &["--only", "FAC-02,FAC-08,FAC-11", "--jobs", "1"],
    )
    .exits(0)
    .judges("FAC-02", "PASS", "")
    .judges("FAC-11", "PASS", "");
}

#[test]
fn nothing_is_signed_on_terms_that_the_tester_cannot_meet() {
    let mut world = World::new();
    let unsigned = |world: &World, flags: &[&str], cause| {
        let run = no_verdict(test(world, "facilitator", flags), "FAC-02", cause);
        let record = record(world, &run.judges("FAC-01", "PASS", ""));
        assert!(record["payments"].as_array().is_none_or(Vec::is_empty));
    };
    unsigned(&world, &["--price", "10000001"], "--max-payment");
    unsigned(&world, &["--max-total", "0.05"], "--max-total");
    world.set("STELLAR_PRIVATE_KEY", Keypair::random().expose_secret());
    unsigned(&world, &[], "is not funded");
}

#[test]
fn terms_that_make_no_sense_are_refused_before_any_request() {
    let world = World::new();
    let account = Keypair::random().address();
    for (flag, value, cause) in [
        ("--asset", "USDC", "C address"),
        ("--asset", &account, "C address"),
        ("--price", "1", "from 2 to"),
        ("--price", "9223372036854775808", "from 2 to"),
        ("--price", "0.01", "base units"),
    ] {
        test(&world, "facilitator", &[flag, value])
            .exits(2)
            .says(cause);
    }
    assert!(!world.path("evidence").exists());
}
