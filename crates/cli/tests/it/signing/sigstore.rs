//! Our bundles before cosign, and in a loopback Rekor and Fulcio.

use counterfoil_verify::{Identity, Input, Policy, PublicKey, Source, Trust, TrustedRoot};
use serde_json::json;

use super::{ISSUER, WORKFLOW, identity_token, sigstore, with_record};
use crate::support::{Desk, Output};

const BUNDLE: &str = "run.sigstore.json";

fn cosign(desk: &Desk, flags: &[&str]) -> Output {
    let mut cosign = desk.program("cosign");
    cosign.args(["verify-blob-attestation", "--bundle", BUNDLE]);
    cosign.args(["--trusted-root", "root.json"]);
    Output::of(cosign.args(flags).arg("run.json"))
}

fn verify(desk: &Desk, flags: &[&str]) -> Output {
    desk.run(&[&["verify", "run.json", "--offline"], flags].concat())
}

/// The result of `verify --require-log` with the cryptography of the browser build.
fn in_pure_rust(desk: &Desk, signers: Trust) -> String {
    counterfoil_attest::use_pure_crypto();
    let mut policy = Policy::new(Source::Offline);
    policy.signers = Trust {
        root: TrustedRoot::from_json(desk.read("root.json").as_bytes()).unwrap(),
        require_log: true,
        ..signers
    };
    let (record, bundle) = (desk.read("run.json"), desk.read(BUNDLE));
    let mut input = Input::new("run.json", record.as_bytes());
    input.bundle = Some(bundle.as_bytes());
    input.verify(&policy).result().to_string()
}

fn write_empty_root(desk: &Desk) {
    let kind = "application/vnd.dev.sigstore.trustedroot+json;version=0.1";
    desk.write("root.json", json!({"mediaType": kind}).to_string());
}

#[test]
#[ignore = "needs cosign"]
fn cosign_accepts_our_bundle_and_refuses_a_changed_record() {
    let world = with_record("x402");
    write_empty_root(&world);
    let record = world.read("run.json");
    let with_key = |key| cosign(&world, &["--insecure-ignore-tlog", "--key", key]);
    for (algorithm, private, public) in [("ed25519", "a.key", "a.pub"), ("p256", "b.key", "b.pub")]
    {
        let keygen = ["keygen", "--algorithm", algorithm, "--out", private];
        world.run(&keygen).exits(0);
        world.write("run.json", &record);
        let attest = ["attest", "run.json", "--force", "--key", private];
        world.run(&attest).exits(0);
        with_key(public).exits(0).says("Verified OK");
        verify(&world, &["--key", public]).exits(0);
        with_key("signer.pub").exits(1);

        world.write("run.json", record.replace("/resource", "/resourcf"));
        with_key(public).exits(1).says("digest");
        verify(&world, &["--key", public]).exits(1);
    }
}

#[test]
#[ignore = "needs cosign and node"]
fn an_anchored_bundle_holds_for_cosign_and_for_require_log() {
    let world = with_record("x402");
    let log = sigstore(&world);
    let p256 = ["keygen", "--algorithm", "p256", "--out", "p256"];
    world.run(&p256).exits(0);
    for (private, public) in [("signer.key", "signer.pub"), ("p256.key", "p256.pub")] {
        let attest = ["attest", "run.json", "--key", private];
        let anchor = [&attest[..], &["--anchor", "rekor", "--rekor-url", &log.url]].concat();
        let strict = ["--key", public, "--require-log"];
        let rooted = [&strict[..], &["--trusted-root", "root.json"]].concat();

        world.run(&attest).exits(0);
        verify(&world, &rooted).exits(2).says("bundle has none");
        cosign(&world, &["--key", public]).exits(1);

        world.run(&anchor).exits(0).says("public and permanent");
        cosign(&world, &["--key", public]).exits(0);
        verify(&world, &rooted).exits(0).says("in the log at index");
        let key = Trust {
            keys: vec![PublicKey::from_pem(world.read(public).as_bytes()).unwrap()],
            ..Trust::default()
        };
        assert_eq!(in_pure_rust(&world, key.clone()), "verified");
        // The built-in root knows nothing of this log, which is no accusation.
        verify(&world, &strict).exits(2).says("--trusted-root");
        verify(&world, &["--key", public]).exits(0);

        // The log answers a repeat with 409, and the same entry is fetched.
        let anchored = world.read(BUNDLE);
        world.run(&[&anchor[..], &["--force"]].concat()).exits(0);
        assert_eq!(world.read(BUNDLE), anchored);

        let mut backdated = world.read_json(BUNDLE);
        backdated["verificationMaterial"]["tlogEntries"][0]["integratedTime"] = json!("1700000000");
        world.write(BUNDLE, backdated.to_string());
        verify(&world, &rooted).exits(1).says("log entry");
        assert_eq!(in_pure_rust(&world, key), "refuted");
        std::fs::remove_file(world.path(BUNDLE)).unwrap();
    }
}

#[test]
#[ignore = "needs cosign and node"]
fn a_keyless_bundle_is_trusted_for_its_identity_and_issuer_alone() {
    let mut world = with_record("x402");
    let instance = sigstore(&world);
    let services = ["--fulcio-url", &instance.url, "--rekor-url", &instance.url];
    let attest = [&["attest", "run.json", "--keyless"][..], &services].concat();

    world.set("SIGSTORE_ID_TOKEN", identity_token(1));
    world.run(&attest).exits(2).says("it has expired");
    let token = identity_token(u32::MAX.into());
    world.set("SIGSTORE_ID_TOKEN", &token);
    let signed = world.run(&attest).exits(0).says("public and permanent");
    assert!(!format!("{signed:?}").contains(&token));

    let identity = format!("--certificate-identity={WORKFLOW}");
    let issuer = format!("--certificate-oidc-issuer={ISSUER}");
    cosign(&world, &[&identity, &issuer]).exits(0);

    let trusting = |identity, issuer| {
        let flags = ["--identity", identity, "--issuer", issuer, "--require-log"];
        let root = ["--trusted-root", "root.json"];
        verify(&world, &[&flags[..], &root].concat())
    };
    let trusted = trusting(WORKFLOW, ISSUER).exits(0);
    trusted.says("a trusted identity");
    let (subject, issuer) = (WORKFLOW.to_owned(), ISSUER.to_owned());
    let workflow = Trust {
        identity: Some(Identity { subject, issuer }),
        ..Trust::default()
    };
    assert_eq!(in_pure_rust(&world, workflow), "verified");
    let branch = WORKFLOW.replace("main", "main2");
    let unknown = trusting(&branch, ISSUER).exits(2);
    unknown.says("an unknown identity");
    trusting(WORKFLOW, "https://other.example").exits(2);
    write_empty_root(&world);
    trusting(WORKFLOW, ISSUER).exits(2).says("trusted root");
    world.write("run.json", world.read("run.json").replace("/resource", "/"));
    trusting(WORKFLOW, ISSUER).exits(1).says("another record");
}
