//! The GitHub Action, against a loopback stand-in for GitHub.

mod github;
mod install;
mod job;
mod witness;

use axum::Router;
use axum::http::StatusCode;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use self::github::{FORK_TOKEN, JOB_TOKEN, REQUEST_TOKEN, USER_TOKEN};
use self::job::Job;
use crate::service::{QUICK, configure};
use crate::signing::{WORKFLOW, sigstore};
use crate::support::{Desk, Output, repository, serve};

#[test]
fn a_seller_is_not_paid_unless_asked_and_one_comment_is_kept_current() {
    let job = Job::new();
    let marker = "<!-- counterfoil:counterfoil --> planted";
    let stranger = json!({"login": "eve", "type": "User"});
    for _ in 0..101 {
        job.github.add(stranger.clone(), &json!(marker));
    }
    let broken = job.world.url("x402-answers-401");
    job.step(&[("target", &broken)]).exits(1);
    assert_eq!(job.output("outcome"), "non-conformant");
    assert!(job.github.bodies()[101].contains("**FAIL** X402-01"));

    let correct = job.world.url("x402");
    let step = job.step(&[("target", &correct)]).exits(0);
    assert!(!format!("{step:?}").contains(JOB_TOKEN));
    assert_eq!(job.output("narrowed"), "true");
    let record = job.world.read_json(&job.output("record"));
    assert_eq!(record["payments"], json!([]));
    assert!(job.world.read("summary").contains("**PASS** X402-01"));
    let bodies = job.github.bodies();
    assert_eq!(bodies.len(), 102);
    assert!(bodies[..101].iter().all(|body| body == marker));
    assert!(bodies[101].contains(&correct) && !bodies[101].contains("FAIL"));
    assert!(bodies[101].contains("/tides/api/actions/runs/99"));

    // Another name, or another author, has a comment of its own.
    for with in [("name", "second"), ("github-token", USER_TOKEN)].repeat(2) {
        job.step(&[("target", &correct), with]).exits(0);
    }
    assert_eq!(job.github.bodies().len(), 104);
}

#[test]
fn a_comment_that_cannot_or_should_not_be_made_fails_nothing() {
    let job = Job::new();
    let target = ("target", &*job.world.url("x402"));
    let fork = job.step(&[target, ("github-token", FORK_TOKEN)]).exits(0);
    fork.says("::warning title=Counterfoil::no comment");
    assert_ne!(job.world.read("summary"), "");
    job.step(&[target, ("comment", "false")]).exits(0);
    job.world.write("event.json", r#"{"ref": "main"}"#);
    job.step(&[target]).exits(0);
    assert_eq!(job.github.bodies().len(), 0);
}

#[test]
#[ignore = "needs node"]
fn a_paid_run_is_sealed_and_signed_as_the_workflow() {
    let mut job = Job::new();
    let instance = sigstore(&job.world);
    let target = job.world.url("x402");
    let validator = job.world.sandbox.validator().to_owned();
    job.world
        .set("COUNTERFOIL_TRUST_VALIDATOR", &validator)
        .set("GITHUB_ACTIONS", "true")
        .set(
            "ACTIONS_ID_TOKEN_REQUEST_URL",
            job.api.clone() + "/identity",
        )
        .set("ACTIONS_ID_TOKEN_REQUEST_TOKEN", REQUEST_TOKEN);
    let with = [
        ("target", &*target),
        ("name", "a"),
        ("sign", "true"),
        ("rekor-url", &instance.url),
        ("fulcio-url", &instance.url),
        ("trusted-root", "root.json"),
        ("pay", "true"),
    ];
    job.step(&with).exits(0);
    let files = "a.html a.json a.md a.seal a.sigstore.json a.svg a.xml";
    assert_eq!(job.artifact(), files);
    assert_eq!(job.output("narrowed"), "false");
    let comment = &job.github.bodies()[0];
    let lead = "Verified record: conformant to catalogue 2 (sandbox)";
    assert!(comment.contains(lead), "{comment}");
    assert!(comment.contains(WORKFLOW), "{comment}");
    let flags = ["--offline", "--require-pass", "--trusted-root", "root.json"];
    let record = job.output("record");
    let offline = [&["verify", &record][..], &flags].concat();
    job.world.run(&offline).exits(0);

    job.world.set("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "");
    let unsigned = job.step(&with[..6]).exits(2);
    unsigned.says("id-token: write").says("could not be signed");
}

#[test]
fn a_client_runs_with_no_shell_and_none_of_the_jobs_tokens() {
    let job = Job::new();
    let functions = include_str!("../retry/client.sh");
    let script = format!("{functions}\necho \"$1\" >word; env >variables; naive");
    job.world.write("buy.sh", script);
    let with = [
        ("client-command", "bash buy.sh '$(touch ran); x'"),
        ("arguments", "--client-timeout 0.01 --time-limit 120"),
        ("name", "buyer"),
    ];
    job.step(&with).exits(1);
    assert_eq!(job.world.read("word"), "$(touch ran); x\n");
    assert!(!job.world.path("ran").exists());
    assert!(!job.world.read("variables").contains(JOB_TOKEN));
    assert!(job.github.bodies()[0].contains("**FAIL** RETRY-02"));
    let files = "buyer.html buyer.json buyer.md buyer.svg buyer.xml";
    assert_eq!(job.artifact(), files);
}

#[test]
fn a_target_cannot_issue_a_workflow_command() {
    let job = Job::new();
    let command = "##[error]planted";
    let offer = json!({"scheme": "exact", "network": command, "amount": "1", "asset": "a",
        "payTo": "b", "maxTimeoutSeconds": 60});
    let challenge = json!({"x402Version": 2, "accepts": [offer]}).to_string();
    let header = ("payment-required", BASE64_STANDARD.encode(challenge));
    let answer = (StatusCode::PAYMENT_REQUIRED, [header]);
    let target = serve(Router::new().fallback(async move || answer.clone()));
    let step = job.step(&[("target", &target)]).exits(1);
    let (first, rest) = step.stdout.split_once('\n').unwrap();
    let token = first.strip_prefix("::stop-commands::").unwrap();
    let (quoted, obeyed) = rest.split_once(&format!("::{token}::\n")).unwrap();
    assert!(quoted.contains(command), "{quoted}");
    assert!(!obeyed.contains(command) && !step.stderr.contains(command));
}

#[test]
fn a_slip_in_the_inputs_is_named() {
    let mut job = Job::new();
    job.world.set("STELLAR_PRIVATE_KEY", "");
    let target = ("target", &*job.world.url("x402"));
    for (with, cause) in [
        (("client-command", "true"), "either `target` or"),
        (("pay", "yes"), "`pay` must be true or false"),
        (("pay", "true"), "STELLAR_PRIVATE_KEY is not set"),
        (("suite", "mpp"), "`suite` must be"),
        (("name", "../a"), "`name` must be"),
        (("arguments", "--body 'a"), "quote that is not closed"),
        (("arguments", "--nonsense"), "the run left no record"),
    ] {
        job.step(&[target, with]).exits(2).says(cause);
    }
}

#[test]
#[ignore = "needs actionlint"]
fn actionlint_passes_the_example_workflow_and_knows_our_inputs() {
    let read = |path| std::fs::read_to_string(repository().join(path)).unwrap();
    let action = read("action.yml");
    let mut scripts = action.lines().filter(|it| it.trim().starts_with("run:"));
    assert!(scripts.all(|script| !script.contains("${{") && script.contains('$')));

    // Only a local action has its metadata read and its inputs checked.
    let desk = Desk::new();
    for folder in [".git", ".github/workflows"] {
        std::fs::create_dir_all(desk.path(folder)).unwrap();
    }
    desk.write("action.yml", action);
    let workflow = read("docs/examples/workflow.yml").replace("OWNER/counterfoil@COMMIT", "./");
    let lint = |workflow: &str| {
        desk.write(".github/workflows/conformance.yml", workflow);
        Output::of(&mut desk.program("actionlint"))
    };
    lint(&workflow).exits(0);
    let slip = lint(&workflow.replace("pay:", "paid:")).exits(1);
    slip.says("input \"paid\" is not defined");
}

#[test]
fn a_config_gives_one_site_one_summary_and_one_comment() {
    let mut job = Job::new();
    let known = "only = ['X402-01']\nknown = { X402-01 = 'soon' }";
    configure(
        &job.world,
        "",
        &[("good", "x402", QUICK), ("bad", "x402-answers-401", known)],
    );
    let with = [
        ("config", "counterfoil.toml"),
        ("pay", "true"),
        ("seal", "false"),
    ];
    job.step(&with).exits(0);
    assert_eq!(job.output("outcome"), "non-conformant");
    for file in [
        "bad.json",
        "badge.svg",
        "good.html",
        "index.html",
        "junit.xml",
    ] {
        assert!(job.artifact().contains(file), "{file}");
    }
    let summary = job.world.read("summary");
    assert!(
        summary.contains("Gate: passed") && summary.contains("**FAIL** X402-01 on bad"),
        "{summary}"
    );
    job.world.set("STELLAR_PRIVATE_KEY", "");
    job.step(&with).exits(2).says("could not pay");
    assert!(job.github.bodies()[0].contains("Gate: not passed"));
    job.step(&[with[0], ("endpoints", "good")]).exits(0);
    assert_eq!(job.github.bodies().len(), 1);
    assert!(job.github.bodies()[0].contains("1 endpoint:"));
}
