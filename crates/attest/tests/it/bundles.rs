//! Signing with a key, and each answer that checking can give.

use base64::prelude::{BASE64_STANDARD, Engine};
use counterfoil_attest::{
    Algorithm, Attestation, Broken, CheckError, Digest, Log, MAX_BUNDLE_BYTES, Predicate,
    PrivateKey, Signer, Trust, Unchecked, check, sign,
};
use counterfoil_record::{Outcome, Suite, Summary};
use serde_json::Value;

const DIGEST: Digest = [7; 32];

fn failing_run() -> Predicate {
    Predicate {
        suite: Suite::X402,
        sandbox: true,
        summary: Summary {
            outcome: Outcome::NonConformant,
            passed: 10,
            failed: 1,
            warned: 0,
            errored: 0,
            skipped: 0,
            narrowed: vec!["selected checks only".into()],
        },
    }
}

fn signed(algorithm: Algorithm) -> (PrivateKey, Value) {
    crate::choose_crypto();
    let key = PrivateKey::generate(algorithm).unwrap();
    let json = sign(&DIGEST, &failing_run(), &key).to_json();
    (key, serde_json::from_str(&json).unwrap())
}

fn trusting(key: &PrivateKey) -> Trust {
    Trust {
        keys: vec![key.public_key()],
        ..Trust::default()
    }
}

fn checked(bundle: &Value, trust: &Trust) -> Result<Attestation, CheckError> {
    check(bundle.to_string().as_bytes(), &DIGEST, trust)
}

fn edit_statement(bundle: &mut Value, edit: impl FnOnce(&mut Value)) {
    let payload = &mut bundle["dsseEnvelope"]["payload"];
    let bytes = BASE64_STANDARD.decode(payload.as_str().unwrap()).unwrap();
    let mut statement = serde_json::from_slice(&bytes).unwrap();
    edit(&mut statement);
    *payload = BASE64_STANDARD.encode(statement.to_string()).into();
}

#[test]
fn only_a_key_the_reader_names_is_trusted() {
    for algorithm in [Algorithm::Ed25519, Algorithm::P256] {
        let (key, bundle) = signed(algorithm);
        let (other, _) = signed(algorithm);
        let fingerprint = key.public_key().fingerprint();
        let signer = Signer::Key { fingerprint };
        for (trust, trusted) in [
            (trusting(&key), true),
            (trusting(&other), false),
            (Trust::default(), false),
        ] {
            let attestation = checked(&bundle, &trust).unwrap();
            assert_eq!(attestation.signature.trusted, trusted);
            assert_eq!(attestation.signature.signer, signer);
            assert_eq!(attestation.signature.log, Log::Absent);
            assert_eq!(attestation.predicate, failing_run());
        }
    }
}

#[test]
fn an_edit_is_broken_whether_or_not_the_key_is_named() {
    for algorithm in [Algorithm::Ed25519, Algorithm::P256] {
        let (key, bundle) = signed(algorithm);
        let mut edited = bundle.clone();
        edit_statement(&mut edited, |it| it["predicate"]["failed"] = 0.into());
        for trust in [trusting(&key), Trust::default()] {
            assert_eq!(checked(&edited, &trust), Err(Broken::Signature.into()));
            let another_record = check(bundle.to_string().as_bytes(), &[8; 32], &trust);
            assert_eq!(another_record, Err(Broken::Subject.into()));
        }
    }
}

#[test]
fn borrowing_a_trusted_hint_earns_no_trust() {
    let (key, genuine) = signed(Algorithm::Ed25519);
    let (_, mut forged) = signed(Algorithm::Ed25519);
    forged["verificationMaterial"] = genuine["verificationMaterial"].clone();
    let answer = checked(&forged, &trusting(&key));
    assert_eq!(answer, Err(Broken::Signature.into()));
}

#[test]
fn without_any_key_nothing_is_said() {
    let (_, mut bundle) = signed(Algorithm::Ed25519);
    edit_statement(&mut bundle, |it| it["predicate"]["signerKey"] = Value::Null);
    let answer = checked(&bundle, &Trust::default());
    assert_eq!(answer, Err(Unchecked::KeyMissing.into()));
}

#[test]
fn the_reader_can_insist_on_a_log() {
    let (key, bundle) = signed(Algorithm::Ed25519);
    let trust = Trust {
        require_log: true,
        ..trusting(&key)
    };
    assert_eq!(checked(&bundle, &trust), Err(Unchecked::LogMissing.into()));
}

#[test]
fn a_resaved_bundle_holds_and_a_file_that_is_none_accuses_nobody() {
    let (key, bundle) = signed(Algorithm::Ed25519);
    let trust = trusting(&key);
    let resaved = format!("\u{feff}{bundle:#}").replace('\n', "\r\n");
    let attestation = check(resaved.as_bytes(), &DIGEST, &trust).unwrap();
    assert!(attestation.signature.trusted);

    for file in ["", "{}", &resaved[..200], &"[".repeat(100_000)] {
        let answer = check(file.as_bytes(), &DIGEST, &trust);
        let unreadable = matches!(answer, Err(CheckError::Unchecked(Unchecked::Unreadable(_))));
        assert!(unreadable, "{answer:?}");
    }
    let huge = vec![b' '; MAX_BUNDLE_BYTES + 1];
    let answer = check(&huge, &DIGEST, &trust);
    assert_eq!(answer, Err(Unchecked::TooLarge.into()));
}
