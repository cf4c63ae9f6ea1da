//! `init` and `run`: a whole service.

mod config;
mod gate;
mod init;
mod lanes;
mod lifetime;
mod official;
mod several;

use serde_json::Value;

use crate::support::{Output, World};

/// The checks of a quick run that pays.
pub(crate) const QUICK: &str = r#"only = ["X402-01", "X402-06"]"#;

/// Writes a config with an endpoint for each name, fixture and further lines.
pub(crate) fn configure(world: &World, top: &str, endpoints: &[(&str, &str, &str)]) {
    let table = |(name, fixture, more): &(&str, &str, &str)| {
        format!(
            "[[endpoint]]\nname = \"{name}\"\nurl = \"{}\"\n{more}\n",
            world.url(fixture)
        )
    };
    world.write(
        "counterfoil.toml",
        format!("{top}\n{}", endpoints.iter().map(table).collect::<String>()),
    );
}

fn run(world: &World, flags: &[&str]) -> Output {
    world.run(&[&["run", "--json"], flags].concat())
}

/// Each change, as "kind endpoint check".
fn changes(run: &Output) -> Vec<String> {
    let words = |it: &Value| {
        ["kind", "endpoint", "check"]
            .map(|key| it[key].as_str().unwrap_or_default())
            .join(" ")
            .trim()
            .to_owned()
    };
    run.json()["changes"]
        .as_array()
        .unwrap()
        .iter()
        .map(words)
        .collect()
}

/// The x402 payer's XLM and USDC.
fn balances(world: &World) -> [f64; 2] {
    let status = world
        .run(&["wallet", "status", "--role", "x402", "--json"])
        .exits(0)
        .json();
    [0, 1].map(|it| {
        status[0]["status"]["balances"][it]["balance"]
            .as_str()
            .unwrap()
            .parse()
            .unwrap()
    })
}

/// How many throwaway accounts `wallet sweep` finds.
fn sweep(world: &World) -> u64 {
    let swept = world.run(&["wallet", "sweep", "--json"]).exits(0).json();
    swept
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["accounts"].as_u64().unwrap())
        .sum()
}

/// A port that nothing listens on, for a service that `run` will start. It is below those that the
/// system gives out, so no other test takes it meanwhile.
fn free_port() -> u16 {
    let random = || 20_000 + u16::from_le_bytes(counterfoil_wire::stellar::random_bytes()) % 10_000;
    std::iter::repeat_with(random)
        .find(|it| std::net::TcpListener::bind(("127.0.0.1", *it)).is_ok())
        .unwrap()
}
