//! What a run refuses to pay.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect};
use serde_json::json;

use super::{PAYMENT, Target, ask, challenge, record, undecided};
use crate::support::World;

#[test]
fn paying_on_pubnet_is_refused_but_reading_is_not() {
    let mut world = World::new();
    let mut challenge = challenge(&world);
    challenge["accepts"][0]["network"] = json!("stellar:pubnet");
    let target = Target::asking(challenge);

    // The target cannot steer a testnet run there.
    let steered = world.test("test", &target.url, &[]);
    assert_ne!(steered.row("X402-06")["status"], "PASS");
    assert_eq!(steered.json()["failed"], 0, "{}", steered.stdout);
    assert_eq!(record(&world, &steered)["payments"], json!([]));

    world.set("WASIT_RPC_URL", "");
    let pubnet = ["--network", "stellar:pubnet"];
    let asked = world.test("test", &target.url, &pubnet);
    let asked = undecided(asked, "X402-06", "configuration", "never on pubnet");
    assert_eq!(record(&world, &asked)["payments"], json!([]));

    let read = world.test(
        "test",
        &target.url,
        &[&pubnet[..], &["--read-only"]].concat(),
    );
    read.exits(0).judges("X402-05", "PASS", "");
}

#[test]
fn a_payment_is_not_sent_on_to_another_origin() {
    let world = World::new();
    let challenge = challenge(&world);
    let other = Target::asking(challenge.clone());
    let away = Redirect::temporary(&other.url);
    let only = ["--only", "X402-06"];

    let paid_away = away.clone();
    let when_paid = Target::new(move |paid| match paid {
        true => paid_away.clone().into_response(),
        false => ask(&challenge),
    });
    let run = world.test("test", &when_paid.url, &only);
    undecided(run, "X402-06", "configuration", "a payment never follows");
    let sent = when_paid.requests.lock().unwrap().clone();
    assert!(sent.iter().any(|it| it.contains_key(PAYMENT)));

    let always = Target::new(move |_| away.clone().into_response());
    world.test("test", &always.url, &only).exits(2);
    assert_eq!(other.requests.lock().unwrap().len(), 0);
}

#[test]
fn a_price_or_a_plan_above_the_cap_signs_nothing() {
    let world = World::new();
    let mut challenge = challenge(&world);
    challenge["accepts"][0]["amount"] = json!("10000001");
    let dear = Target::asking(challenge);
    for (target, flags, flag) in [
        (dear.url.as_str(), &[][..], "--max-payment"),
        ("x402", &["--max-payment", "0.0000001"], "--max-payment"),
        ("x402", &["--max-total", "0.002"], "--max-total"),
    ] {
        let run = world.test("test", target, flags);
        let run = undecided(run, "X402-06", "configuration", flag);
        assert_eq!(record(&world, &run)["payments"], json!([]));
    }
}

#[test]
fn a_dry_run_needs_no_key_and_bounds_what_the_real_run_signs() {
    let mut world = World::new();
    let real = world.test("test", "x402", &[]).exits(0);
    world.set("STELLAR_PRIVATE_KEY", "");
    let out = ["--dry-run", "--out", "dry.json"];
    let dry = world.test("test", "x402", &out).exits(0).json();
    assert!(!world.path("dry.json").exists());
    let rows = real.json()["results"].as_array().unwrap().len();
    assert_eq!(dry["plan"].as_array().unwrap().len(), rows);

    let amount = |it: &serde_json::Value| it.as_str().unwrap().parse::<i128>().unwrap();
    let settlements = record(&world, &real)["settlements"].clone();
    let transfers = settlements.as_array().unwrap().iter();
    let transfers = transfers.flat_map(|it| it["transfers"].as_array().unwrap());
    let spent: i128 = transfers.map(|it| amount(&it["amount"])).sum();
    assert!(0 < spent && spent <= amount(&dry["worstCaseSpend"]));

    let capped = world.test("test", "x402", &["--dry-run", "--max-total", "0"]);
    capped.exits(2).says("--max-total");
}

#[test]
fn without_a_key_or_when_read_only_nothing_is_signed_and_the_run_says_so() {
    let mut world = World::new();
    let read_only = world.test("test", "x402", &["--read-only"]);
    world.set("STELLAR_PRIVATE_KEY", "");
    let keyless = world.test("test", "x402", &[]);
    for (run, narrowed, kind, reason) in [
        (read_only, "read-only", "read-only", "read-only"),
        (
            keyless,
            "no payer key",
            "needs-payer",
            "STELLAR_PRIVATE_KEY",
        ),
    ] {
        let run = run.exits(0).judges("X402-06", "SKIP", reason);
        assert_eq!(run.row("X402-06")["skipKind"], kind);
        assert_eq!(run.json()["narrowed"], json!([narrowed]));
        assert_eq!(record(&world, &run)["payments"], json!([]));
    }
}

#[test]
fn a_signed_link_in_a_redirect_stays_out_of_the_record() {
    const LINK: &str = "/report.pdf?sig=grants-access";
    let world = World::new();
    let challenge = challenge(&world);
    let seller = Target::new(move |paid| match paid {
        true => (
            StatusCode::SEE_OTHER,
            [("location", LINK)],
            format!("Redirecting to {LINK}"),
        )
            .into_response(),
        false => ask(&challenge),
    });
    let run = world.test("test", &seller.url, &["--only", "X402-06"]);
    let record = record(&world, &run).to_string();
    assert!(record.contains(r#"["location","[redacted "#), "{record}");
    assert!(!record.contains("grants-access"), "{record}");
}
