//! The page, JUnit and the badge.

use counterfoil_record::{Record, Status, Summary};

use super::{holds, publish, signed_run};
use crate::support::World;

const GREEN: &str = "#1a7f37";

#[test]
fn a_failure_is_shown_with_its_clause_fix_exchange_and_settlement() {
    let world = World::new();
    let flags = ["--only", "X402-06,X402-09", "--authorized-by", "Ana"];
    signed_run(&world, "x402-any-amount", "run.json", &flags);
    let record = world.read_json("run.json");
    let check = counterfoil_checks::find("X402-09").unwrap();

    let page = publish(&world, &["report", "run.json"]).exits(0).stdout;
    let lead = "> **Verified record: not conformant (narrowed, sandbox)**";
    assert_eq!(page.lines().nth(2), Some(lead));
    let parts = [
        &world.url("x402-any-amount"),
        "Ana (as the tester stated)",
        "witnessed and chain",
        check.clause,
        check.fix,
        "probe half",
        "0.005 USDC",
        record["settlements"][0]["txHash"].as_str().unwrap(),
        "A pass is not an audit",
        "--rpc-url YOUR_RPC_URL",
    ];
    holds(&page, &parts);
    assert!(!page.contains(world.sandbox.rpc_url()));

    publish(&world, &["report", "run.json", "--out", "run.xml"]).exits(0);
    let totals = r#"tests="3" failures="1" errors="0" skipped="0""#;
    holds(&world.read("run.xml"), &[totals, r#"<failure type="MUST""#]);
    publish(&world, &["report", "run.json", "--require-pass"]).exits(1);
}

#[test]
fn the_command_on_a_page_verifies_its_record() {
    let world = World::new();
    signed_run(&world, "x402", "a run.json", &["--only", "X402-06"]);
    world.seal("a run.json");
    let trust = ["--trust-validator", world.sandbox.validator()];
    let report = ["report", "a run.json", "--offline", "--key", "signer.pub"];
    let page = world.run(&[&report[..], &trust].concat()).exits(0).stdout;

    let command = page.rsplit("```sh\n").next().unwrap().replace("```", "");
    let words = shlex::split(&command.replace("\\\n", "")).unwrap();
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    assert_eq!(words[..2], ["counterfoil", "verify"]);
    world.run(&words[1..]).exits(0).says("a trusted key");
}

#[test]
fn only_a_whole_verified_pass_from_a_trusted_signer_is_green() {
    let world = World::new();
    signed_run(&world, "x402", "whole.json", &[]);
    signed_run(&world, "x402", "part.json", &["--read-only"]);
    signed_run(&world, "x402-answers-401", "fails.json", &[]);
    let (key, rpc) = (["--key", "signer.pub"], world.sandbox.rpc_url());
    let badge = |record, flags: &[&str]| {
        let report = ["report", record, "--format", "badge"];
        world.run(&[&report[..], flags].concat()).stdout
    };
    let trusting = [&key[..], &["--rpc-url", rpc]].concat();
    let green = badge("whole.json", &trusting);
    holds(&green, &[GREEN, ">conformant to catalogue 2 (sandbox)<"]);

    let offline = [&key[..], &["--offline"]].concat();
    for (record, flags, message) in [
        ("whole.json", &trusting[2..], "no trusted signer"),
        ("whole.json", &offline, ">inconclusive"),
        ("part.json", &trusting, ">partly tested (narrowed"),
        ("fails.json", &trusting, ">not conformant"),
    ] {
        let badge = badge(record, flags);
        holds(&badge, &[message]);
        assert!(!badge.contains(GREEN), "{badge}");
    }
}

#[test]
fn no_rendering_repeats_the_verdicts_of_a_forgery() {
    let world = World::new();
    signed_run(&world, "x402-answers-401", "run.json", &["--read-only"]);
    let mut record: Record = serde_json::from_str(&world.read("run.json")).unwrap();
    record.checks[0].status = Status::Pass;
    record.summary = Summary::of(&record.checks, &record.run);
    world.write("run.json", record.to_bytes());
    for format in ["md", "html", "junit", "badge"] {
        let report = publish(&world, &["report", "run.json", "--format", format]);
        let rendering = report.exits(1).stdout;
        holds(&rendering, &["refuted"]);
        assert!(!rendering.contains("X402-02") && !rendering.contains(GREEN));
    }
}

#[test]
fn a_folder_gets_an_index_and_no_slip_costs_a_file() {
    let world = World::new();
    signed_run(&world, "x402", "runs/may/a.json", &["--read-only"]);
    let site = publish(&world, &["report", "runs", "--out", "site"]);
    site.exits(0).says("Wrote site/index.md");
    let index = world.read("site/index.md");
    holds(&index, &["[may-a](may-a.md)", "reproducible examples"]);

    let record = "runs/may/a.json";
    world.write("page.pdf", "not a format of ours");
    for (input, out) in [
        (record, record),
        (record, "runs/may/a.sigstore.json"),
        (record, "signer.key"),
        (record, "page.pdf"),
        ("runs/mistyped.json", "site/may-a.md"),
    ] {
        let before = world.read(out);
        publish(&world, &["report", input, "--out", out]).exits(2);
        assert_eq!(world.read(out), before);
    }
}

#[test]
fn an_mpp_exchange_is_decoded_and_vouchers_claim_nothing_of_the_chain() {
    let world = World::new();
    let flags = ["--only", "MPP-11", "--out", "run.json"];
    world.test("mpp-channel", "mpp-channel", &flags).exits(0);
    world.attest("run.json");
    let page = publish(&world, &["report", "run.json"]).exits(0).stdout;
    let parts = [
        r#""request":{"amount":"10000""#,
        r#"payload: {"action":"voucher""#,
        "payment-receipt, decoded: {",
        "Nothing settled on a chain",
    ];
    holds(&page, &parts);
}
