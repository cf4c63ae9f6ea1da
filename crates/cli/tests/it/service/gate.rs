//! What lets a run pass.

use super::{QUICK, changes, configure, run};
use crate::support::World;

const FIRST: &str = r#"only = ["X402-01"]"#;
const BROKEN: &str = "x402-answers-401";

#[test]
fn a_known_failure_changes_only_the_exit_code_and_is_reported_once_fixed() {
    let world = World::new();
    let known = format!("{FIRST}\nknown = {{ x402-01 = \"soon\" }}");
    configure(&world, "", &[("a", "x402", QUICK), ("b", BROKEN, FIRST)]);
    world
        .run(&["run"])
        .exits(1)
        .says("Gate: not passed: b fails X402-01");
    configure(&world, "", &[("a", "x402", QUICK), ("b", BROKEN, &known)]);
    let excused = run(&world, &["--out", "o"]).exits(0).json();
    assert_eq!(excused["outcome"], "non-conformant");
    assert_eq!(excused["gate"]["excused"][0]["reason"], "soon");
    assert_eq!(
        world.read_json("o/b.json")["summary"]["outcome"],
        "non-conformant"
    );
    assert!(
        !world.read("o/badge.svg").contains("#1a7f37")
            && world.read("o/junit.xml").contains("<failure")
    );
    configure(&world, "", &[("b", "x402", &known)]);
    world
        .run(&["run"])
        .exits(0)
        .says("X402-01 on b now passes; remove it from `known`");
}

#[test]
fn a_baseline_names_every_kind_of_change() {
    let world = World::new();
    let both = r#"only = ["X402-01", "X402-02"]"#;
    let before = [
        ("breaks", "x402", FIRST),
        ("gone", "x402", FIRST),
        ("mends", BROKEN, FIRST),
        ("shrinks", "x402", both),
        ("stays", BROKEN, FIRST),
    ];
    configure(&world, "", &before);
    run(&world, &["--out", "base"]).exits(1);
    assert_eq!(
        changes(&run(&world, &["--baseline", "base"]).exits(0)),
        [""; 0]
    );
    configure(
        &world,
        "",
        &[
            ("breaks", BROKEN, FIRST),
            ("mends", "x402", FIRST),
            ("new", "x402", FIRST),
            ("shrinks", "x402", FIRST),
            before[4],
        ],
    );
    let after = run(&world, &["--baseline", "base"]).exits(1);
    assert_eq!(
        changes(&after),
        [
            "new-failure breaks X402-01",
            "fixed mends X402-01",
            "new-endpoint new",
            "no-longer-graded shrinks X402-02",
            "removed-endpoint gone"
        ]
    );
    run(&world, &["--baseline", "base", "--endpoint", "shrinks"])
        .exits(2)
        .says("had a verdict in the baseline");
    run(&world, &["--baseline", "nowhere"])
        .exits(2)
        .says("is not a folder");
    run(&world, &["--out", "base"])
        .exits(2)
        .says("never overwritten");
}

#[test]
fn a_run_that_could_not_pay_passes_only_if_it_was_not_meant_to() {
    let mut world = World::new();
    configure(&world, "", &[("a", BROKEN, "")]);
    run(&world, &["--out", "base"]).exits(1);
    run(&world, &["--baseline", "base"])
        .exits(2)
        .says("--read-only");
    world.set("STELLAR_PRIVATE_KEY", "");
    configure(&world, "", &[("a", "x402", "")]);
    run(&world, &[])
        .exits(2)
        .says("could not pay")
        .says("STELLAR_PRIVATE_KEY");
    run(&world, &["--read-only"]).exits(0);
    world.test("test", "x402", &[]).exits(0);
    world
        .test("test", "x402", &["--require-pass"])
        .exits(2)
        .says("could not pay");
    world
        .test("test", "x402", &["--require-pass", "--read-only"])
        .exits(0);
}

#[test]
fn the_cap_covers_the_whole_run_and_a_dry_run_needs_no_key() {
    let mut world = World::new();
    configure(&world, "", &[("a", "x402", ""), ("b", "x402", "")]);
    let plan = run(&world, &["--dry-run"]).exits(0).json();
    let spend = |it: &serde_json::Value| {
        it["worstCaseSpend"]
            .as_str()
            .unwrap()
            .parse::<f64>()
            .unwrap()
    };
    assert_eq!(spend(&plan), 2.0 * spend(&plan["endpoints"][0]));
    let enough_for_one = (0.75 * spend(&plan) / 1e7).to_string();
    run(&world, &["--max-total", &enough_for_one])
        .exits(2)
        .says("nothing was signed")
        .says("above the total cap");
    assert!(!world.path("evidence").exists());
    world.set("STELLAR_PRIVATE_KEY", "");
    assert_eq!(run(&world, &["--dry-run"]).exits(0).json(), plan);
    world
        .run(&["run", "--dry-run", "--max-payment", "0.001"])
        .exits(2)
        .says("would not be paid");
}

#[test]
fn nothing_is_signed_for_other_terms_than_the_pinned() {
    let world = World::new();
    let other = counterfoil_wire::stellar::Keypair::random().address();
    configure(
        &world,
        &format!("pay_to = \"{other}\""),
        &[("a", "x402", QUICK)],
    );
    run(&world, &["--out", "o"]).exits(2).says("recipient");
    assert_eq!(
        world.read_json("o/a.json")["payments"],
        serde_json::json!([])
    );
}
