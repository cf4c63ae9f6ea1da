//! `keygen` and `attest`, with cosign and a loopback Sigstore as judges.

mod attest;
mod keygen;
mod sigstore;

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};

use crate::support::{Desk, Peer, World, repository};

pub(crate) const WORKFLOW: &str =
    "https://forge.example/tides/api/.github/workflows/conformance.yml@refs/heads/main";
pub(crate) const ISSUER: &str = "https://tokens.forge.example";

/// Starts a Fulcio and a Rekor, and writes their trusted root to `root.json`.
pub(crate) fn sigstore(desk: &Desk) -> Peer {
    let script = repository().join("tests/interop/sigstore/instance.js");
    Peer::start(desk.program("node").arg(script).arg("root.json"))
}

/// A token for [`WORKFLOW`]. The loopback Fulcio does not check its signature.
pub(crate) fn identity_token(expires: u64) -> String {
    token_with(&json!({"iss": ISSUER, "sub": WORKFLOW, "aud": "sigstore", "exp": expires}))
}

pub(crate) fn token_with(claims: &Value) -> String {
    let parts = [&json!({"alg": "ES256"}), claims, &json!("signature")];
    let parts = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()));
    parts.join(".")
}

/// A world with `signer.key` and `run.json`, a read-only run against this fixture.
fn with_record(fixture: &str) -> World {
    let world = World::new();
    world.test("test", fixture, &["--read-only", "--out", "run.json"]);
    world.run(&["keygen", "--out", "signer"]).exits(0);
    world
}

/// The in-toto Statement in `run.sigstore.json`.
fn statement(desk: &Desk) -> Value {
    let bundle = desk.read_json("run.sigstore.json");
    let payload = bundle["dsseEnvelope"]["payload"].as_str().unwrap();
    serde_json::from_slice(&BASE64_STANDARD.decode(payload).unwrap()).unwrap()
}
