//! `counterfoil facilitator`. `selftest` covers the fixtures that fail one check each.

mod bad_input;

use serde_json::Value;

use crate::support::{Output, World, record};

fn test(world: &World, target: &str, flags: &[&str]) -> Output {
    world.test("facilitator", target, flags)
}

#[test]
fn a_correct_facilitator_passes_everything_and_its_record_verifies() {
    let world = World::new();
    let run = test(&world, "facilitator", &["--strict"]).exits(0);
    assert_eq!(run.json()["passed"], 13);
    world.verifies(&run);

    // Of everything signed, only FAC-03 and FAC-12 moved money, and to the tester's own account.
    let record = record(&world, &run);
    let settlements = record["settlements"].as_array().unwrap().iter();
    let paid: Vec<_> = settlements
        .flat_map(|it| it["transfers"].as_array().unwrap())
        .filter(|it| it["amount"] != "0")
        .map(|it| (&it["amount"], &it["to"]))
        .collect();
    let payee = &record["run"]["accounts"][1]["address"];
    assert_eq!(paid, [(&"100000".into(), payee); 2]);

    let exchanges = record["exchanges"].as_array().unwrap().iter();
    let unsafe_ones = exchanges.filter(|it| it["check"] == "FAC-09");
    let urls: Vec<_> = unsafe_ones.map(|it| &it["request"]["url"]).collect();
    let verify = Value::from(world.url("facilitator").trim_end_matches('/').to_owned() + "/verify");
    assert_eq!(
        urls, [&verify; 8],
        "four flaws, for the first and last signer"
    );
}

#[test]
fn it_pays_in_xlm_at_the_cap() {
    let world = World::new();
    let terms = ["--asset", world.sandbox.xlm(), "--price", "7"];
    let flags = [
        "--max-payment",
        "0.0000007",
        "--only",
        "FAC-03,FAC-05,FAC-06,FAC-10",
    ];
    let run = test(&world, "facilitator", &[terms, flags].concat())
        .exits(0)
        .judges("FAC-03", "PASS", "7 base units")
        .judges("FAC-06", "PASS", "1 base unit above the price")
        .judges("FAC-10", "PASS", "no balance");
    world.verifies(&run);
}

#[test]
fn a_second_run_takes_back_what_the_first_paid() {
    let world = World::new();
    let run = test(&world, "facilitator", &["--only", "FAC-03"]).exits(0);
    let payee = record(&world, &run)["run"]["accounts"][1]["address"].clone();
    let (sandbox, payee) = (&world.sandbox, payee.as_str().unwrap());
    let held = || {
        world
            .runtime
            .block_on(sandbox.balance(payee, sandbox.usdc()))
    };
    assert_eq!(held().unwrap(), 100_000);
    test(&world, "facilitator", &["--only", "FAC-02"]).exits(0);
    assert_eq!(held().unwrap(), 0);
}

#[test]
fn advice_that_is_not_followed_only_warns() {
    let world = World::new();
    for (fixture, id, detail) in [
        ("no-sponsor-flag", "FAC-01", "no extra.areFeesSponsored"),
        (
            "settlement-pending",
            "FAC-03",
            "and the payment then settled",
        ),
        ("no-reason", "FAC-13", "without an invalidReason"),
    ] {
        test(&world, &format!("facilitator-{fixture}"), &["--only", id])
            .exits(0)
            .judges(id, "WARN", detail);
    }
}

#[test]
fn refusing_everything_earns_no_pass_on_a_negative_check() {
    let world = World::new();
    let mut run = test(&world, "facilitator-refuses-everything", &[])
        .exits(1)
        .judges("FAC-02", "FAIL", "a valid payment got isValid:false");
    for n in 3..=12 {
        run = run.judges(&format!("FAC-{n:02}"), "SKIP", "no valid payment");
    }
}

#[test]
fn a_settled_bad_payment_cannot_be_edited_out_of_the_record() {
    let world = World::new();
    let flags = ["--only", "FAC-11", "--out", "run.json"];
    let run = test(&world, "facilitator-settle-unchecked", &flags)
        .exits(1)
        .judges("FAC-11", "FAIL", "a payment of half the price settled in");
    world.verifies(&run);

    let mut forged = world.read_json("run.json");
    forged["settlements"].as_array_mut().unwrap().truncate(1);
    world.write("forged.json", forged.to_string());
    let rpc = world.sandbox.rpc_url();
    let verified = world.run(&["verify", "forged.json", "--json", "--rpc-url", rpc]);
    assert_eq!(verified.exits(1).json()["result"], "refuted");
}

#[test]
fn without_a_key_only_the_free_checks_run() {
    let mut world = World::new();
    world.set("STELLAR_PRIVATE_KEY", "");
    let run = test(&world, "facilitator", &[])
        .exits(0)
        .judges("FAC-01", "PASS", "stellar:testnet")
        .judges("FAC-02", "SKIP", "STELLAR_PRIVATE_KEY")
        .judges("FAC-13", "PASS", "all 2 refusals");
    assert!(run.json()["narrowed"].is_array());
}

#[test]
fn a_dry_run_needs_no_key_and_bounds_what_a_run_signs() {
    let mut world = World::new();
    let key = world.fixtures.env()["STELLAR_PRIVATE_KEY"].clone();
    world.set("STELLAR_PRIVATE_KEY", "");
    let flags = ["--only", "FAC-06,FAC-09,FAC-11,FAC-12"];
    let plan = test(
        &world,
        "facilitator",
        &[&flags[..], &["--dry-run"]].concat(),
    );
    let plan = plan.exits(0).json();
    assert_eq!(plan["asset"], world.sandbox.usdc());
    assert_eq!(plan["worstCaseSpend"], "1800000");
    assert!(!world.path("evidence").exists());

    world.set("STELLAR_PRIVATE_KEY", key);
    let capped = [flags, ["--max-total", "0.18"]].concat();
    test(&world, "facilitator", &capped).exits(0);
}
