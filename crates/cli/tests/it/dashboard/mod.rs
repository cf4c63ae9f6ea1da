//! The dashboard, driven through a real pseudo-terminal.

mod pty;

use axum::http::StatusCode;
use rustix::process::Signal;
use serde_json::Value;

use self::pty::{CTRL_C, DOWN, END, ENTER, ESC, Pty, UP};
use crate::support::{Desk, World, serve};

const HOME: &str = "8 Wallet";

fn open(desk: &Desk) -> Pty {
    let mut pty = Pty::start(desk.command(&[]), 80, 24);
    assert!(pty.sees(HOME).is_taken_over());
    pty
}

fn records(desk: &Desk) -> Vec<Value> {
    let files = std::fs::read_dir(desk.path("evidence"))
        .into_iter()
        .flatten();
    let read = |path: std::path::PathBuf| desk.read_json(path.to_str().unwrap());
    files.map(|file| read(file.unwrap().path())).collect()
}

#[test]
fn a_pipe_gets_the_help() {
    let output = Desk::new().run(&[]).exits(0).says("Usage: counterfoil");
    assert!(!output.stdout.contains('\x1b'));
}

#[test]
fn it_asks_before_spending_then_shows_the_failure_and_verifies_the_record() {
    let world = World::new();
    let mut pty = open(&world);
    pty.types(ENTER).types(ENTER).sees("Target is empty");
    pty.pastes(&format!("{}\n", world.url("x402-never-settles")));
    pty.types(DOWN).types(DOWN).types("x402-01,X402-06");
    pty.types(ENTER).sees("Go ahead?").sees("Price 0.01 USDC");
    pty.types(ENTER).pastes("y").types("n").sees("More flags");
    assert!(records(&world).is_empty());

    pty.types(ENTER).sees("Go ahead?").types("y");
    pty.sees("non-conformant, narrowed (selected checks only), on a sandbox");
    pty.sees("PASS X402-01").sees("› FAIL X402-06");
    pty.types(ENTER).sees("served, but never settled");
    pty.resize(150, 60)
        .sees("> payment-signature: ")
        .sees("< 200");
    pty.types(ESC).types("v").sees("Record evidence/x402-");
    pty.types(ENTER).sees("Authentic verified");
    pty.sees("Conformant no (1 passed, 1 failed");
    assert_eq!(pty.types(CTRL_C).ends_restored(), 0);
    pty.sees("Record: evidence/x402-");
    assert_eq!(records(&world).len(), 1);
}

#[test]
fn it_names_the_channel_that_a_run_would_close() {
    let world = World::new();
    let channel = world.fixtures.channel("mpp-channel").unwrap();
    let mut pty = open(&world);
    pty.types("4").types(&world.url("mpp-channel"));
    pty.types(&DOWN.repeat(7))
        .types(" ")
        .types(DOWN)
        .pastes(&channel);
    pty.types(ENTER)
        .sees(&format!("Closes {channel}, for good"));
    pty.sees("covers the whole deposit").types(CTRL_C);
    assert_eq!(pty.ends_restored(), 0);
    assert!(records(&world).is_empty());
}

#[test]
fn what_a_target_says_stays_text() {
    const HOSTILE: &str = "\x1b]0;owned\x07\x1b[2J\r\nPASS \u{9b}31m\u{202e}";
    let target = serve(axum::Router::new().fallback(async || (StatusCode::IM_A_TEAPOT, HOSTILE)));
    let desk = Desk::new();
    let mut pty = open(&desk);
    pty.types("1").types(&target).types(ENTER);
    pty.sees("narrowed (no payer key)").types(ENTER).types(END);
    pty.sees(r"< \u{1b}]0;owned\u{7}\u{1b}[2J < PASS \u{9b}31m\u{202e}");
    let written = String::from_utf8_lossy(&pty.written);
    assert!(!written.contains(['\x07', '\u{9b}', '\u{202e}']) && !written.contains("\x1b]"));
}

#[test]
fn verdicts_show_while_a_run_goes_and_any_way_of_ending_it_keeps_the_record() {
    let stalls = async |request: axum::extract::Request| {
        if request.headers().contains_key("payment-signature") {
            std::future::pending::<()>().await;
        }
        (
            StatusCode::PAYMENT_REQUIRED,
            [("payment-required", terms())],
        )
    };
    let target = serve(axum::Router::new().fallback(stalls));
    for ending in ["s", CTRL_C, "signal"] {
        let desk = Desk::new();
        let mut pty = open(&desk);
        pty.types("1").types(&target).types(UP);
        pty.types("--timeout 3600").types(ENTER);
        pty.sees("Running").sees("PASS X402-01");
        match ending {
            "s" => pty.types(ESC).types("s").sees("interrupted").types(CTRL_C),
            CTRL_C => pty.types(CTRL_C),
            _ => pty.signal(Signal::TERM),
        };
        assert_eq!(pty.ends_restored(), 0);
        pty.sees("Record: evidence/x402-");
        let record = &records(&desk)[0];
        assert_eq!(record["run"]["incomplete"], true);
        assert_eq!(record["checks"][0]["status"], "PASS");
    }
}

/// A challenge that is good enough for the free checks to send malformed payments.
fn terms() -> String {
    use base64::prelude::*;
    let network = counterfoil_wire::stellar::Network::Testnet;
    let terms = serde_json::json!({"x402Version": 2, "accepts": [{
        "scheme": "exact", "network": network.caip2(), "amount": "1", "asset": network.usdc(),
        "payTo": network.xlm(), "maxTimeoutSeconds": 60, "extra": {"areFeesSponsored": true},
    }]});
    BASE64_STANDARD.encode(terms.to_string())
}

#[test]
fn a_client_that_cannot_buy_shows_what_it_printed() {
    let desk = Desk::new();
    let mut pty = open(&desk);
    pty.types("5").types("sh -c 'echo no wallet >&2; exit 3'");
    pty.types(ENTER).sees("Outcome no-verdict");
    pty.types(ENTER).sees("< no wallet");
    assert!(!records(&desk)[0].to_string().contains("no wallet"));
}

#[test]
fn the_catalogue_can_be_searched_at_any_size() {
    let desk = Desk::new();
    let mut pty = open(&desk);
    pty.types("6").sees("X402-01").types(END).sees("› RETRY-10");
    pty.types("/no such thing")
        .sees("0 of")
        .types(ENTER)
        .types(ENTER);
    pty.types("/")
        .types(ESC)
        .types("/underpayment rej")
        .types(ENTER);
    pty.sees("1 of").resize(20, 5).sees("needs 40 columns");
    pty.resize(40, 12).sees("› X402-09").resize(160, 50);
    pty.types(ENTER)
        .sees("Counterfoil › X402-09")
        .sees("Clause");
    pty.types("qq").sees(HOME).types("q");
    assert_eq!(pty.ends_restored(), 0);
}

#[test]
fn a_key_that_comes_with_a_resize_is_not_held_back() {
    let desk = Desk::new();
    let mut pty = open(&desk);
    pty.types("6").sees("X402-01").types("/");
    for round in 0..300 {
        // The two must meet within microseconds, so the gap between them is swept.
        pty.resize(100 + round % 2, 24);
        std::thread::sleep(std::time::Duration::from_micros(round.into()));
        pty.types(&format!("\x7f\x7f\x7f{round:03}"));
        pty.sees(&format!("/{round:03}"));
    }
}

#[test]
fn the_wallet_makes_and_funds_a_key_without_showing_it() {
    let world = World::new();
    let desk = Desk::new();
    desk.write(
        ".env",
        format!("WASIT_RPC_URL={}\n", world.sandbox.rpc_url()),
    );
    let mut pty = open(&desk);
    pty.sees("STELLAR_PRIVATE_KEY is not set").types("8");
    pty.sees("x402 no key").types("c").sees("save it in .env?");
    pty.types("y").sees("Saved in .env").types(ESC);
    pty.sees("x402 not funded yet").types("u").sees("y yes");
    pty.types("y").sees("minted 50 USDC").types(ESC);
    pty.sees("XLM 50.0000000 USDC").types(ESC);
    pty.sees(HOME)
        .types("1")
        .types(&world.url("x402"))
        .types(ENTER);
    pty.sees("Payer G");
    let dotenv = desk.read(".env");
    let secret = dotenv.split("STELLAR_PRIVATE_KEY=").nth(1).unwrap();
    assert!(!String::from_utf8_lossy(&pty.written).contains(&secret[..12]));
}

#[test]
fn a_whole_service_shows_its_cost_and_then_its_gate() {
    let world = World::new();
    let quick = crate::service::QUICK;
    crate::service::configure(
        &world,
        "",
        &[("a", "x402", quick), ("b", "x402-never-settles", quick)],
    );
    let mut pty = open(&world);
    pty.types("9")
        .sees("Config")
        .types(ENTER)
        .sees("Worst case:");
    assert!(!world.path("evidence").exists());
    pty.types("y").sees("Gate: not passed: b fails X402-06");
}
