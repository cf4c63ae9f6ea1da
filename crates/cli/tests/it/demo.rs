//! `counterfoil demo`.

use crate::support::{Desk, closed_port};

#[test]
fn it_needs_nothing_and_its_last_command_works_after_the_sandbox_is_gone() {
    let mut desk = Desk::new();
    // The user's own settings must play no part.
    desk.set("STELLAR_PRIVATE_KEY", "not a key")
        .set("WASIT_RPC_URL", closed_port());
    let demo = desk.run(&["demo", "--out", "my demo"]).exits(0);
    let demo = (demo.says("verified     mpp-channel.json"))
        .says("forged       PASS X402-09")
        .says("refuted      forged/x402.json");

    let mut command = shlex::split(demo.stdout.lines().last().unwrap()).unwrap();
    let mut verify = |record: &str| {
        command[2] = format!("my demo/{record}.json");
        desk.run(&command[1..].iter().map(String::as_str).collect::<Vec<_>>())
    };
    for suite in ["x402", "mpp-charge", "mpp-channel"] {
        verify(suite).exits(0).says("Conformant  yes");
        assert!(
            desk.read(&format!("my demo/{suite}.html"))
                .contains("sandbox")
        );
    }
    verify("forged/x402").exits(1).says("chain: ");

    let record = desk.read("my demo/x402.json");
    let again = desk.run(&["demo", "--out", "my demo"]);
    again.exits(2).says("a new folder");
    assert_eq!(desk.read("my demo/x402.json"), record);
}
