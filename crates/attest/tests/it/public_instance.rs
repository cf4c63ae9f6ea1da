//! Bundles from sigstore-conformance, logged in the public Sigstore instance. They are the
//! only ones here with real certificates and inclusion proofs of real depth.

use std::fs;

use counterfoil_attest::{
    CheckError, Digest, Identity, Log, Signer, Trust, TrustedRoot, Unchecked, check,
    check_signature,
};
use sha2::{Digest as _, Sha256};

const FOLDER: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../../shared/sigstore-bundles"
);
const HAPPY: &str = "happy-path-intoto-in-dsse-v3";

fn beacon() -> Identity {
    Identity {
        subject: "https://github.com/sigstore-conformance/extremely-dangerous-public-oidc-beacon\
                  /.github/workflows/extremely-dangerous-oidc-beacon.yml@refs/heads/main"
            .into(),
        issuer: "https://token.actions.githubusercontent.com".into(),
    }
}

fn trusting(identity: Identity) -> Trust {
    Trust {
        identity: Some(identity),
        require_log: true,
        ..Trust::default()
    }
}

fn case(name: &str) -> (Vec<u8>, Digest) {
    crate::choose_crypto();
    let read = |path: &str| fs::read(format!("{FOLDER}/{path}")).unwrap();
    let bundle = read(&format!("{name}/bundle.sigstore.json"));
    (bundle, Sha256::digest(read("a.txt")).into())
}

#[test]
#[ignore = "needs ../shared"]
fn each_bundle_gets_its_verdict() {
    for name in [HAPPY, "happy-path-v0.3"] {
        let (bundle, digest) = case(name);
        let signature = check_signature(&bundle, &digest, &trusting(beacon())).unwrap();
        assert!(signature.trusted, "{name}");
        assert!(matches!(signature.log, Log::Proved { time: Some(_), .. }));
        let another = check_signature(&bundle, &[0; 32], &trusting(beacon()));
        assert!(matches!(another, Err(CheckError::Broken(_))), "{name}");
    }
    for name in [
        "checkpoint-wrong-roothash_fail",
        "dsse-invalid-sig_fail",
        "dsse-mismatch-envelope_fail",
        "dsse-mismatch-sig_fail",
        "inclusion-proof-corrupted-hash_fail",
        "set-invalid-signature_fail",
    ] {
        let (bundle, digest) = case(name);
        let answer = check_signature(&bundle, &digest, &trusting(beacon()));
        let broken = matches!(answer, Err(CheckError::Broken(_)));
        assert!(broken, "{name}: {answer:?}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn subject_and_issuer_must_both_match() {
    let (bundle, digest) = case(HAPPY);
    let (mut branch, mut issuer) = (beacon(), beacon());
    branch.subject.push('2');
    issuer.issuer.push('2');
    for trust in [trusting(branch), trusting(issuer), Trust::default()] {
        let signature = check_signature(&bundle, &digest, &trust).unwrap();
        assert!(!signature.trusted);
        assert_eq!(signature.signer, Signer::Identity(beacon()));
    }
}

#[test]
#[ignore = "needs ../shared"]
fn another_root_or_predicate_is_not_an_accusation() {
    let (bundle, digest) = case(HAPPY);
    let answer = check(&bundle, &digest, &trusting(beacon()));
    let foreign = matches!(answer, Err(CheckError::Unchecked(Unchecked::NotARun(_))));
    assert!(foreign, "{answer:?}");

    let empty = br#"{"mediaType":"application/vnd.dev.sigstore.trustedroot+json;version=0.1"}"#;
    let trust = Trust {
        root: TrustedRoot::from_json(empty).unwrap(),
        ..trusting(beacon())
    };
    let answer = check_signature(&bundle, &digest, &trust);
    let outside = matches!(
        answer,
        Err(CheckError::Unchecked(Unchecked::OutsideRoot(_)))
    );
    assert!(outside, "{answer:?}");
}
