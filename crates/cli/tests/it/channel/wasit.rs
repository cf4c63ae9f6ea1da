//! The flags, variables and JSON that users of Wasit's `mpp-channel` rely on.

use counterfoil_wire::stellar::{Keypair, Network};
use serde_json::json;

use super::{address, errs, test, vouchers};
use crate::support::{World, closed_port, record};

const SELLER: &str = "mpp-channel";

#[test]
fn each_expectation_is_checked_alone() {
    let world = World::new();
    let context = world.fixtures.context(SELLER);
    let (funder, recipient) = (
        context.channel_funder().address(),
        context.key("recipient").address(),
    );
    let (own, other) = (address(&world, SELLER), address(&world, "mpp-channel-busy"));
    let expectations: [(&str, &str, &str); 5] = [
        ("--channel", &own, &other),
        (
            "--expect-token",
            Network::Testnet.usdc(),
            Network::Testnet.xlm(),
        ),
        ("--expect-from", &funder, &recipient),
        ("--expect-to", &recipient, &funder),
        ("--expect-refund-period", "12", "13"),
    ];
    let all = expectations
        .map(|(flag, right, _)| format!("{flag} {right}"))
        .join(" ");
    test(&world, SELLER, &format!("--only MPP-10 {all}")).exits(0);
    for (flag, right, wrong) in expectations {
        let run = test(
            &world,
            SELLER,
            &format!("--only MPP-10,MPP-11 {flag} {wrong}"),
        )
        .exits(1);
        let row = run.row("MPP-10");
        assert_eq!(
            [&row["status"], &row["expected"], &row["actual"]],
            ["FAIL", wrong, right]
        );
        assert!(vouchers(&world, &run).is_empty());
    }
}

#[test]
fn a_flag_beats_its_variable() {
    let mut world = World::new();
    let (own, other) = (address(&world, SELLER), address(&world, "mpp-channel-busy"));
    let rpc = world.sandbox.rpc_url().to_owned();
    for (variable, wrong, code, flag) in [
        ("CHANNEL_CONTRACT", &*other, 1, format!("--channel {own}")),
        (
            "MPP_STELLAR_NETWORK",
            "stellar:pubnet",
            2,
            "--network stellar:testnet".to_owned(),
        ),
        (
            "WASIT_RPC_URL",
            closed_port(),
            2,
            format!("--rpc-url {rpc}"),
        ),
    ] {
        world.set(variable, wrong);
        test(&world, SELLER, "--only MPP-10").exits(code);
        test(&world, SELLER, &format!("--only MPP-10 {flag}")).exits(0);
        world.set(variable, "");
    }
}

#[test]
fn one_dotenv_can_name_both_channels() {
    let world = World::new();
    let (kept, disposable) = (
        address(&world, SELLER),
        address(&world, "mpp-channel-to-close"),
    );
    world.write(
        ".env",
        format!("CHANNEL_CONTRACT={kept}\r\nCHANNEL_CONTRACT_DISPOSABLE=\" {disposable}\"\r\n"),
    );
    let flags = "--allow-destructive --only MPP-10,MPP-13";
    test(&world, SELLER, flags)
        .exits(0)
        .judges("MPP-13", "SKIP", "Skipped (destructive): ");
    test(&world, "mpp-channel-busy", flags)
        .exits(1)
        .judges("MPP-10", "FAIL", "CHANNEL_CONTRACT");
    let run = test(&world, "mpp-channel-to-close", flags).exits(0);

    let hash = &record(&world, &run)["settlements"][0]["txHash"];
    let mut row = run.row("MPP-13");
    assert!(row["detail"].take().is_string());
    let expected = json!({
        "id": "MPP-13", "name": "Close Settlement", "status": "PASS", "detail": null,
        "destructive": true, "reference": hash,
    });
    assert_eq!(row, expected);
}

#[test]
fn the_json_has_wasits_names_and_counts() {
    let world = World::new();
    let run = test(
        &world,
        "mpp-channel-refusing",
        "--only MPP-10,MPP-11,MPP-12,MPP-13,MPP-14",
    )
    .exits(2);
    let json = run.json();
    let counts = ["passed", "failed", "errored", "skipped"].map(|it| &json[it]);
    assert_eq!(
        (json!(counts), &json["outcome"]),
        (json!([1, 0, 3, 1]), &json!("no-verdict"))
    );
    let rows = json["results"].as_array().unwrap().iter();
    let rows: Vec<_> = rows
        .map(|it| ["id", "name", "status", "destructive"].map(|key| &it[key]))
        .collect();
    let expected = json!([
        ["MPP-10", "Channel Deploy", "PASS", false],
        ["MPP-11", "Cumulative Commitment Ordering", "ERROR", false],
        ["MPP-12", "Challenge Replay Rejection", "ERROR", false],
        ["MPP-13", "Close Settlement", "SKIP", true],
        ["MPP-14", "Commitment Replay Rejection", "ERROR", false],
    ]);
    assert_eq!(json!(rows), expected);
    errs(&run, "MPP-11", "setup", "Check could not run (setup): ");
    assert!(run.row("MPP-10").get("errorKind").is_none());
}

#[test]
fn a_key_or_a_slip_in_a_flag_is_refused_before_the_run() {
    let world = World::new();
    let (secret, channel) = (Keypair::random().expose_secret(), address(&world, SELLER));
    let account = Keypair::random().address();
    for (flag, value, cause) in [
        ("--commitment-key", &*secret, "set COMMITMENT_SECRET_HEX"),
        ("--expect-from", &secret, "--expect-from is not"),
        ("--expect-to", &account[..55], "--expect-to is not"),
        ("--expect-token", "usdc-typed", "--expect-token is not"),
        (
            "--channel",
            &channel.to_lowercase(),
            "CHANNEL_CONTRACT is not",
        ),
        (
            "--destructive-channel",
            &account,
            "CHANNEL_CONTRACT_DISPOSABLE is not",
        ),
    ] {
        let run = test(&world, SELLER, &format!("{flag} {value}")).exits(2);
        errs(&run, "PREFLIGHT", "configuration", cause);
        assert!(!format!("{run:?}").contains(value));
    }
    assert!(!world.path("evidence").exists());
}
