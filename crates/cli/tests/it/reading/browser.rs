//! `verify.html`, from `file://` in Chromium. It carries the committed WebAssembly, so after a change to a judge, run `scripts/core` first.

use super::Reader;
use crate::support::{Desk, Output, repository};

fn in_browser(desk: &Desk, script: &str, args: &[&str]) -> Output {
    desk.run(&["page"]).exits(0);
    let mut node = desk.program("node");
    node.arg(repository().join("tests/interop/pages").join(script));
    Output::of(node.arg("verify.html").args(args))
}

#[test]
fn the_page_is_one_small_file_that_may_ask_for_nothing() {
    let desk = Desk::new();
    let written = desk
        .run(&["page", "--out", "site/check.html", "--json"])
        .exits(0)
        .json();
    let page = desk.read("site/check.html");
    assert_eq!(written["bytes"], page.len());
    assert!(page.len() < 3_000_000, "{} bytes", page.len());
    let policy = page
        .split("Content-Security-Policy\" content=\"")
        .nth(1)
        .unwrap()
        .split('"')
        .next()
        .unwrap();
    assert!(policy.starts_with("default-src 'none'; ") && !policy.contains("unsafe-inline"));
    assert_eq!(page.matches("</script").count(), 2);
}

#[test]
#[ignore = "needs node, chromium and ../shared/releases"]
fn the_page_agrees_with_the_command_on_every_released_record() {
    let releases = ["tests/frozen", "../shared/releases"].map(|it| repository().join(it));
    let [frozen, shared] = releases.each_ref().map(|it| it.to_str().unwrap());
    let args = [env!("CARGO_BIN_EXE_counterfoil"), frozen, shared];
    in_browser(&Desk::new(), "parity.js", &args)
        .exits(0)
        .says(" 0 differ");
}

#[test]
#[ignore = "needs node and chromium"]
fn a_reader_is_led_to_a_result_and_text_stays_text() {
    let reader = Reader::new();
    reader.zip(
        "keyed.zip",
        &[
            "runs/x402.json",
            "runs/x402.sigstore.json",
            "runs/x402.seal",
            "signer.pub",
        ],
    );
    in_browser(&reader, "walkthrough.js", &[&reader.validator]).exits(0);
}
