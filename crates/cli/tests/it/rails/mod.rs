//! x402 on a local EVM chain and a local Solana chain.

mod choosing;
mod official;
mod tools;

use crate::support::{Output, World};

pub(crate) const EVM: &str = "eip155:84532";
pub(crate) const SOLANA: &str = "solana:EtWTRABZaYq6iMfeYKouRu166VU2xqa1";

/// Each fixture prefix, and its network.
pub(crate) const RAILS: [(&str, &str); 3] =
    [("evm-", EVM), ("evm-permit2-", EVM), ("solana-", SOLANA)];

/// Asserts that a run's record verifies through the RPC in the variables, and not offline.
#[track_caller]
fn verifies(world: &World, run: &Output) {
    let json = run.json();
    let record = json["record"].as_str().expect("a record");
    world.attest(record);
    let verify = ["verify", record, "--key", "signer.pub"];
    world.run(&verify).exits(0).says("have no seal");
    world.run(&[&verify[..], &["--offline"]].concat()).exits(2);
}

/// Judges ask the rail, so that one set of rules holds on every chain.
#[test]
fn no_x402_judge_names_a_chain() {
    let source = crate::support::repository().join("crates/checks/src");
    let mut files = ["causes.rs", "goods.rs", "race.rs", "refusal.rs"]
        .map(|it| source.join(it))
        .to_vec();
    for folder in ["x402", "facilitator", "paywall"] {
        files.extend(
            std::fs::read_dir(source.join(folder))
                .unwrap()
                .map(|it| it.unwrap().path()),
        );
    }
    files.retain(|it| it.is_file() && !it.ends_with("tests.rs"));
    assert!(files.len() > 15);
    let mut found = Vec::new();
    for file in files {
        let text = std::fs::read_to_string(&file).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let names = [
            "Rail::Stellar",
            "Rail::Evm",
            "Rail::Solana",
            "stellar::",
            "evm::",
            "solana::",
            "stellar_xdr",
        ];
        let lines = code
            .lines()
            .filter(|line| names.iter().any(|it| line.contains(it)));
        found.extend(lines.map(|line| format!("{}: {line}", file.display())));
    }
    assert_eq!(found, [""; 0]);
}
