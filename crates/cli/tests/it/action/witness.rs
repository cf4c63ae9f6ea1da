//! The witness workflow: its files, and its signature under a loopback Fulcio.

use serde_json::json;

use super::job::Job;
use crate::signing::{sigstore, token_with};
use crate::support::{Desk, Output, repository};

const WITNESS: &str =
    "https://github.com/project/counterfoil/.github/workflows/witness.yml@refs/tags/action-v0.1.0";
const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

fn read(path: &str) -> String {
    std::fs::read_to_string(repository().join(path)).unwrap()
}

#[test]
#[ignore = "needs node"]
fn its_identity_shows_who_called_it_and_counts_only_on_githubs_machines() {
    let mut job = Job::new();
    let instance = sigstore(&job.world);
    let target = job.world.url("x402");
    let mut witness = |runner: &str| {
        let token = token_with(&json!({
            "iss": "https://token.actions.githubusercontent.com", "sub": WITNESS, "aud": "sigstore", "exp": u32::MAX,
            "repository": "tides/api", "sha": COMMIT, "runner_environment": runner,
        }));
        job.world.set("SIGSTORE_ID_TOKEN", token);
        let services = [
            ("fulcio-url", &*instance.url),
            ("rekor-url", &instance.url),
            ("trusted-root", "root.json"),
        ];
        job.step(
            &[
                &[("target", &*target), ("sign", "true"), ("comment", "false")],
                &services[..],
            ]
            .concat(),
        )
        .exits(0);
        let record = job.output("record");
        let verify = [
            "verify",
            &record,
            "--offline",
            "--trusted-root",
            "root.json",
            "--identity",
            WITNESS,
        ];
        (
            job.world.run(&verify),
            job.world.run(&[&verify[..], &["--json"]].concat()).json(),
            job.world.read("summary"),
        )
    };

    let (output, report, page) = witness("github-hosted");
    output.exits(0).says(&format!(
        "Called by   https://github.com/tides/api at commit {COMMIT}"
    ));
    assert_eq!(
        (&report["signerTrusted"], &report["caller"]["commit"]),
        (&json!(true), &json!(COMMIT))
    );
    assert!(
        page.contains("| Called by | `https://github.com/tides/api`"),
        "{page}"
    );

    witness("self-hosted")
        .0
        .exits(2)
        .says("its caller could have written the record");
}

#[test]
#[ignore = "needs actionlint"]
fn actionlint_passes_the_workflows_and_the_witness_takes_no_other_input() {
    let desk = Desk::new();
    for folder in [".git", ".github/workflows"] {
        std::fs::create_dir_all(desk.path(folder)).unwrap();
    }
    for file in [
        "action.yml",
        ".github/workflows/witness.yml",
        ".github/workflows/release.yml",
    ] {
        desk.write(file, read(file));
    }
    let caller = read("docs/examples/witness.yml")
        .replace("uses: OWNER/counterfoil/", "uses: ./")
        .replace("@COMMIT", "");
    let lint = |caller: &str| {
        desk.write(".github/workflows/caller.yml", caller);
        Output::of(&mut desk.program("actionlint"))
    };
    lint(&caller).exits(0);
    let more = caller.replace(
        "    with:\n",
        "    with:\n      arguments: --only X402-01\n",
    );
    lint(&more)
        .exits(1)
        .says(r#"defined inputs are "suite", "target""#);
}
