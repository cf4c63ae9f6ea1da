//! The other commands, on EVM and Solana.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::Value;

use super::{EVM, SOLANA, verifies};
use crate::support::{Desk, World};

#[test]
#[ignore = "needs anvil and litesvm"]
fn the_sandbox_lists_each_chain_with_a_payer_a_seller_and_faults() {
    let mut desk = Desk::new();
    let mut command = desk.command(&["sandbox", "--evm", "--solana", "--json"]);
    let mut sandbox = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut line = String::new();
    BufReader::new(sandbox.stdout.take().unwrap())
        .read_line(&mut line)
        .unwrap();
    let ready: Value = serde_json::from_str(&line).unwrap();

    let mut runs = Vec::new();
    for name in ["evm", "solana"] {
        let chain = &ready[name];
        for (variable, value) in chain["env"].as_object().unwrap() {
            desk.set(variable, value.as_str().unwrap());
        }
        for url in [
            &chain["targets"]["x402"],
            &chain["faults"]["x402-never-settles"],
        ] {
            let [url, network] = [url, &chain["network"]].map(|it| it.as_str().unwrap());
            runs.push(
                desk.run(&[
                    "test",
                    "--only",
                    "X402-06",
                    "--target",
                    url,
                    "--network",
                    network,
                ])
                .code,
            );
        }
    }
    let pid = rustix::process::Pid::from_child(&sandbox);
    rustix::process::kill_process(pid, rustix::process::Signal::INT).unwrap();
    sandbox.wait().unwrap();
    assert_eq!(runs, [0, 1, 0, 1]);
    assert_eq!(
        [&ready["evm"]["network"], &ready["solana"]["network"]],
        [EVM, SOLANA]
    );
}

#[test]
#[ignore = "needs anvil and litesvm"]
fn a_new_wallet_pays_and_settlement_shows_the_transfer() {
    let mut world = World::on_every_rail();
    world.set("EVM_PRIVATE_KEY", "").set("SVM_PRIVATE_KEY", "");
    for (fixture, network) in [("evm-x402", EVM), ("solana-x402", SOLANA)] {
        let wallet = |words: &[&str]| {
            world.run(&[&["wallet", "--network", network, "--json"], words].concat())
        };
        wallet(&["status"]).exits(2).says("wallet create");
        let payer = wallet(&["create", "--role", "x402", "--save"])
            .exits(0)
            .json()["publicKey"]
            .clone();
        for _ in 0..2 {
            wallet(&["fund", "--role", "x402", "--amount", "1.5"]).exits(0);
        }
        wallet(&["create", "--role", "mpp-charge"])
            .exits(2)
            .says("Stellar only");

        let run = world.test("test", fixture, &["--only", "X402-06"]).exits(0);
        verifies(&world, &run);
        let status = wallet(&["status"]).exits(0).json();
        assert_eq!(status[0]["status"]["balances"][1]["balance"], "2.99");

        let record = run.json()["record"].as_str().unwrap().to_owned();
        let hash = world.read_json(&record)["settlements"][0]["txHash"].clone();
        let hash = hash.as_str().unwrap();
        let found = world
            .run(&["settlement", hash, "--network", network, "--json"])
            .exits(0)
            .json();
        assert_eq!(found["transfers"][0]["from"], payer);
        assert_eq!(found["transfers"][0]["amount"], "10000");
        world.run(&["settlement", hash]).exits(2).says("--network");
        world.run(&["seal", &record]).exits(2).says("have no seal");
        for format in ["md", "html", "junit"] {
            world
                .run(&["report", &record, "--key", "signer.pub", "--format", format])
                .exits(0)
                .says("have no seal");
        }
    }
}

#[test]
#[ignore = "needs anvil and litesvm"]
fn one_service_is_run_on_three_rails() {
    let world = World::on_every_rail();
    let urls = ["x402", "evm-x402", "evm-permit2-x402", "solana-x402"]
        .map(|it| format!("--url={}", world.url(it)));
    world
        .run(&[&["init", "--yes"], &urls.each_ref().map(String::as_str)[..]].concat())
        .exits(0);
    world.run(&["keygen", "--out", "signer"]).exits(0);

    world
        .run(&["run", "--dry-run"])
        .exits(0)
        .says("0.01 USDC each");
    let run = world
        .run(&[
            "run",
            "--key",
            "signer.key",
            "--seal",
            "--out",
            "site",
            "--json",
        ])
        .exits(0)
        .json();
    assert_eq!(run["outcome"], "conformant");
    assert_eq!(run["endpoints"].as_array().unwrap().len(), 4);
    let rpc = world.sandbox.rpc_url();
    let mut verify = world.command(&["verify", "site", "--key", "signer.pub", "--require-pass"]);
    crate::support::Output::of(verify.env("COUNTERFOIL_RPC_URL", rpc)).exits(0);
}
