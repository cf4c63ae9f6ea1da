//! The throwaway payers and the started service, however a run ends.

use std::process::Stdio;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use super::{QUICK, balances, configure, free_port, run, sweep};
use crate::support::World;

#[track_caller]
fn until(holds: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !holds() {
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// All that may be gone: fees, and so many payments of 0.01.
#[track_caller]
fn assert_spent(world: &World, [xlm, usdc]: [f64; 2], payments: std::ops::RangeInclusive<i64>) {
    let [xlm_now, usdc_now] = balances(world);
    assert!(xlm - xlm_now < 0.5, "{xlm} XLM became {xlm_now}");
    assert!(
        payments.contains(&(((usdc - usdc_now) * 100.0).round() as i64)),
        "{usdc} USDC became {usdc_now}"
    );
}

#[test]
fn every_suite_runs_in_one_go_and_the_funds_come_back() {
    let world = World::new();
    let (before, suite) = (balances(&world), |name, check| {
        format!("suite = \"{name}\"\nonly = [\"{check}\"]")
    });
    let (charge, channel, facilitator) = (
        suite("mpp-charge", "MPP-01"),
        suite("mpp-channel", "MPP-11"),
        suite("facilitator", "FAC-03"),
    );
    let helpers = r#"only = ["X402-06", "X402-30"]"#;
    configure(
        &world,
        "",
        &[
            ("a", "x402", helpers),
            ("b", "x402-never-settles", QUICK),
            ("c", "mpp-charge", &charge),
            ("d", "mpp-channel", &channel),
            ("e", "facilitator", &facilitator),
        ],
    );
    world.run(&["keygen", "--out", "signer"]).exits(0);
    let result = run(&world, &["--out", "o", "--key", "signer.key"])
        .exits(1)
        .json();
    assert_eq!(
        result["gate"]["reasons"],
        serde_json::json!(["b fails X402-06"])
    );
    assert_spent(&world, before, 1..=1);
    assert_eq!(sweep(&world), 0);
    for name in ["a", "b", "c", "d", "e"] {
        world.verify_live(&format!("o/{name}.json")).exits(0);
    }
}

#[test]
fn a_payer_too_poor_to_lend_pays_for_each_endpoint_in_turn() {
    let mut world = World::new();
    world.set("STELLAR_PRIVATE_KEY", "");
    world
        .run(&["wallet", "create", "--role", "x402", "--save"])
        .exits(0);
    world
        .run(&[
            "wallet", "fund", "--role", "x402", "--asset", "usdc", "--amount", "0.05",
        ])
        .exits(0);
    configure(&world, "", &[("a", "x402", QUICK), ("b", "x402", QUICK)]);
    run(&world, &["--out", "o"]).exits(0).says("one at a time");
    let payer = |name| world.read_json(name)["run"]["accounts"][0].clone();
    assert_eq!(payer("o/a.json"), payer("o/b.json"));
}

#[test]
#[ignore = "needs node"]
fn after_ctrl_c_or_a_kill_the_service_is_gone_and_the_funds_come_back() {
    let world = World::with(counterfoil_sandbox::Config {
        ledger_ms: Some(300),
        ..Default::default()
    });
    let port = free_port();
    world.write(
        "serve.js",
        format!("require('http').createServer((_, it) => it.end()).listen({port}, '127.0.0.1')"),
    );
    let top =
        format!("start = 'env > variables; node serve.js'\nready_url = 'http://127.0.0.1:{port}'");
    configure(&world, &top, &[("a", "x402", ""), ("b", "x402", "")]);
    let secret = &world.fixtures.env()["STELLAR_PRIVATE_KEY"];
    for (signal, out) in [(Signal::INT, "int"), (Signal::KILL, "kill")] {
        let before = balances(&world);
        let mut command = world.command(&["run", "--out", out]);
        let mut child = command
            .env("RENAMED", secret)
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        let record = format!("{out}/a.json");
        until(|| {
            world.path(&record).exists() && world.read_json(&record)["payments"][0].is_object()
        });
        kill_process(Pid::from_child(&child), signal).unwrap();
        assert_eq!(
            child.wait().unwrap().code(),
            (signal == Signal::INT).then_some(2)
        );
        until(|| std::net::TcpListener::bind(("127.0.0.1", port)).is_ok());
        assert_eq!(sweep(&world) > 0, signal == Signal::KILL);
        assert_spent(&world, before, 0..=4);
        assert_eq!(world.read_json(&record)["run"]["incomplete"], true);
    }
    let variables = world.read("variables");
    assert!(
        variables.contains("PATH=")
            && !variables.contains(secret)
            && !variables.contains("MPP_PAYER_SECRET")
    );
}

#[test]
fn a_service_that_does_not_start_is_explained() {
    let world = World::new();
    let fails = |start: &str, ready: &str| {
        configure(
            &world,
            &format!("start = '{start}'\nready_url = '{ready}'\nready_timeout = 1"),
            &[("a", "x402", QUICK)],
        );
        run(&world, &[]).exits(2)
    };
    let closed = crate::support::closed_port();
    fails("echo no database; exit 3", closed)
        .says("| no database")
        .says("ended before the service was ready");
    fails("sleep 600", closed).says("not ready after 1 s");
    fails("true", &world.url("x402")).says("answers before `start` has run");
    run(&world, &["--no-start"]).exits(0);
}
