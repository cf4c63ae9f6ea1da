//! What a run prints, and the flags and fields that Wasit's users rely on.

use serde_json::{Value, json};

use super::{Target, challenge, record};
use crate::support::{World, closed_port};

#[test]
fn the_json_has_wasits_fields() {
    let world = World::new();
    let only = ["--only", "X402-01,X402-06,X402-11"];
    let run = world.test("test", "x402-never-settles", &only).exits(1);
    let json = run.json();
    let counts = ["outcome", "passed", "failed", "errored", "skipped"].map(|it| &json[it]);
    assert_eq!(json!(counts), json!(["non-conformant", 1, 1, 0, 1]));

    let (passed, failed, skipped) = (run.row("X402-01"), run.row("X402-06"), run.row("X402-11"));
    let fields = |row: &Value| json!(row.as_object().unwrap().keys().collect::<Vec<_>>());
    assert_eq!(
        fields(&passed),
        json!(["destructive", "detail", "id", "name", "status"])
    );
    assert_eq!(passed["name"], "402 Response Status");
    for field in ["expected", "actual", "fix", "docs"] {
        assert!(failed[field].is_string(), "{field}: {failed:#}");
    }
    assert_eq!(skipped["skipKind"], "not-applicable");
    assert!(skipped["detail"].as_str().unwrap().starts_with("Skipped: "));

    let down = world.test("test", closed_port(), &[]);
    down.judges("X402-01", "ERROR", "Check could not run (unreachable): ");
}

#[test]
fn a_warning_is_a_pass_unless_strict() {
    let world = World::new();
    let run = world.test("test", "x402-x-payment-header", &["--read-only"]);
    let run = run.exits(0).judges("X402-02", "WARN", "");
    assert_eq!(run.row("X402-02")["status"], "PASS");
    let strict = ["--read-only", "--strict"];
    world
        .test("test", "x402-x-payment-header", &strict)
        .exits(1);
}

#[test]
fn a_failure_shows_its_fix_and_the_next_commands_work_as_printed() {
    let world = World::new();
    let url = world.url("x402-never-settles");
    let flags = ["--only", "X402-06", "--out", "my run.json"];
    let run = world.run(&[&["test", "--target", &url], &flags[..]].concat());
    let run = (run
        .exits(1)
        .says("FAIL  X402-06  Signature Resubmit Accepted"))
    .says("      Fix: Settle through")
    .says("0 passed, 1 failed.")
    .says("narrowed (selected checks only), on a sandbox");
    let commands = run.stdout.lines();
    let commands = commands.filter_map(|line| line.strip_prefix("  counterfoil "));
    let outputs: Vec<_> = (commands.map(|line| shlex::split(line).unwrap()))
        .map(|words| world.run(&words.iter().map(String::as_str).collect::<Vec<_>>()))
        .map(|output| output.exits(0).stdout)
        .collect();
    assert_eq!(outputs.len(), 4);
    assert!(
        outputs[3].contains("Authentic   verified"),
        "{}",
        outputs[3]
    );
}

#[test]
fn headers_reach_the_target_and_enter_the_record_only_if_public() {
    let mut world = World::new();
    world.set("SHOP_TOKEN", "from-a-variable");
    let target = Target::asking(challenge(&world));
    let flags = [
        ["--only", "X402-01"],
        ["--header", "X-Tenant: north-wing"],
        ["--header", "X-Api-Key:  from-a-flag "],
        ["--header-env", "X-Token: SHOP_TOKEN"],
        ["--public", "x-tenant"],
        ["--authorized-by", "the operator"],
    ];
    let run = world.test("test", &target.url, &flags.concat()).exits(0);
    let sent = &target.requests.lock().unwrap()[0];
    assert_eq!(sent["x-api-key"], "from-a-flag");
    assert_eq!(sent["x-token"], "from-a-variable");
    let record = record(&world, &run);
    assert_eq!(record["run"]["options"]["authorizedBy"], "the operator");
    let record = record.to_string();
    assert!(record.contains("north-wing") && !record.contains("from-a-"));
}

#[test]
fn a_request_to_refuse_is_named_by_header_or_by_body() {
    let world = World::new();
    for reject in [
        ["--reject-header", "X-Reject: 1"],
        ["--reject-body", r#"{"reject":true}"#],
    ] {
        let flags = ["--only", "X402-11", "--method", "POST", "--body", "{}"];
        let flags = [&flags[..], &reject].concat();
        let run = world.test("test", "x402", &flags);
        run.exits(0).judges("X402-11", "PASS", "expired unspent");
        let run = world.test("test", "x402-settles-rejected", &flags);
        run.exits(1)
            .judges("X402-11", "FAIL", "yet its payment settled");
    }
}

#[test]
fn keys_come_from_dotenv_as_people_save_it() {
    let mut world = World::new();
    let key = world.fixtures.env()["STELLAR_PRIVATE_KEY"].clone();
    world.set("STELLAR_PRIVATE_KEY", "");
    let utf16 = |text: String| text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files: [Vec<u8>; 7] = [
        format!("APP_NAME=My Shop\nSHOP_TOKEN=Bearer abc\nEMPTY= \nSTELLAR_PRIVATE_KEY={key}")
            .into(),
        format!("# payer\rSTELLAR_PRIVATE_KEY={key}\r").into(),
        format!("STELLAR_PRIVATE_KEY=\nSTELLAR_PRIVATE_KEY={key}\n").into(),
        format!("\u{feff}STELLAR_PRIVATE_KEY={key}\r\n").into(),
        format!("# payer\nexport STELLAR_PRIVATE_KEY = \"{key}\"  # testnet").into(),
        format!("MPP_PAYER_SECRET=\n\n  STELLAR_PRIVATE_KEY='{key} '\n").into(),
        utf16(format!("\u{feff}STELLAR_PRIVATE_KEY={key}\r\n")),
    ];
    for file in files {
        world.write(".env", file);
        let run = world.test("test", "x402", &["--only", "X402-06"]);
        run.exits(0).judges("X402-06", "PASS", "");
    }
    world.write(".env", format!("A=1\nSTELLAR_PRIVATE_KEY=\"{key}\n"));
    let run = world.test("test", "x402", &[]).exits(2);
    assert!(run.json().to_string().contains("STELLAR_PRIVATE_KEY"));
    assert!(!format!("{run:?}").contains(&key));
}
