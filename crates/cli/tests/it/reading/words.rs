//! What `verify` prints for someone who has never seen a record.

use super::Reader;

#[test]
fn it_opens_with_what_when_who_and_the_result() {
    let output = Reader::new()
        .trusting(&["verify", "runs/x402.json"])
        .exits(0);
    let labels = output.stdout.lines().filter_map(|it| it.split(' ').next());
    assert!(
        labels
            .take(5)
            .eq(["Tested", "When", "Signer", "Authentic", "Conformant"]),
        "{}",
        output.stdout
    );
    let name = counterfoil_checks::find("X402-06").unwrap().name;
    output
        .says(&format!("PASS  X402-06  {name}"))
        .says("0.01 USDC reached")
        .says("payment 1 (0.01 USDC) settled in");
}

#[test]
fn no_suite_shows_base_units_of_a_known_token_or_a_bare_payment_id() {
    let reader = Reader::new();
    for name in ["x402", "x402-any-amount", "mpp-charge", "mpp-channel"] {
        for command in ["verify", "report"] {
            let all = reader
                .trusting(&[command, &format!("runs/{name}.json")])
                .exits(0)
                .says(" USDC")
                .stdout;
            // A page also quotes exchanges, between fences.
            let ours: String = all.split("```").step_by(2).collect();
            let is_id = |word: &str| {
                word.strip_prefix('p')
                    .is_some_and(|it| it.parse::<u8>().is_ok())
            };
            assert!(
                !ours.contains("base units of") && !ours.split([' ', ';', ',']).any(is_id),
                "{ours}"
            );
        }
    }
}

#[test]
fn an_unconfirmed_row_does_not_begin_with_pass() {
    let reader = Reader::new();
    std::fs::remove_file(reader.path("runs/x402.seal")).unwrap();
    let output = reader
        .trusting(&["verify", "runs/x402.json"])
        .exits(2)
        .says("unconfirmed PASS X402-06");
    assert!(
        !output
            .stdout
            .lines()
            .any(|it| it.trim_start().starts_with("PASS"))
    );
    let page = reader.trusting(&["report", "runs/x402.json"]).exits(2);
    page.says("| Unconfirmed PASS | [X402-06](#unconfirmed-pass-x402-06")
        .says("### Unconfirmed PASS X402-06");
}
