//! The bundle tests again, on the cryptography of a build without AWS-LC. That choice holds for a
//! whole process, so they need a program of their own.

#[path = "it/bundles.rs"]
mod bundles;
#[path = "it/public_instance.rs"]
mod public_instance;

use base64::prelude::{BASE64_STANDARD, Engine};
use counterfoil_attest::use_pure_crypto as choose_crypto;
use counterfoil_attest::{CheckError, Trust, Unchecked, check_signature};
use serde_json::json;

#[test]
fn an_algorithm_that_it_lacks_is_no_accusation() {
    choose_crypto();
    let answer = |algorithm| {
        let key = rcgen::KeyPair::generate_for(algorithm).unwrap();
        let certificate = rcgen::CertificateParams::default()
            .self_signed(&key)
            .unwrap();
        let bundle = json!({
            "mediaType": "application/vnd.dev.sigstore.bundle.v0.3+json",
            "verificationMaterial": {
                "certificate": {"rawBytes": BASE64_STANDARD.encode(certificate.der())},
            },
            "dsseEnvelope": {
                "payload": "e30=",
                "payloadType": "application/vnd.in-toto+json",
                "signatures": [{"sig": "AAAA"}],
            },
        });
        check_signature(bundle.to_string().as_bytes(), &[0; 32], &Trust::default()).unwrap_err()
    };
    let known = answer(&rcgen::PKCS_ECDSA_P384_SHA384);
    assert!(matches!(known, CheckError::Broken(_)), "{known:?}");
    for algorithm in [&rcgen::PKCS_RSA_SHA256, &rcgen::PKCS_ECDSA_P521_SHA512] {
        let unknown = answer(algorithm);
        let unchecked = matches!(unknown, CheckError::Unchecked(Unchecked::Algorithm(_)));
        assert!(unchecked, "{unknown:?}");
    }
}
