//! Key files as people really save them.

use counterfoil_attest::{Algorithm, KeyError, MAX_KEY_BYTES, PrivateKey, PublicKey};
use p256::pkcs8::{DecodePrivateKey, LineEnding};

fn saved_variants(pem: &str) -> Vec<Vec<u8>> {
    let utf16 = "\u{feff}".encode_utf16().chain(pem.encode_utf16());
    vec![
        pem.into(),
        pem.trim_end().into(),
        format!("\u{feff}{}", pem.replace('\n', "\r\n")).into(),
        format!("my key\n\n  {}\n\n", pem.replace('\n', " \n  ")).into(),
        pem.replace('\n', " ").into(),
        utf16.flat_map(u16::to_le_bytes).collect(),
    ]
}

fn block(label: &str) -> String {
    format!("-----BEGIN {label}-----\nAAAA\n-----END {label}-----\n")
}

#[test]
fn a_key_survives_editors_and_shells() {
    for algorithm in [Algorithm::Ed25519, Algorithm::P256] {
        let key = PrivateKey::generate(algorithm).unwrap();
        let public = key.public_key();
        for file in saved_variants(&key.to_pem()) {
            assert_eq!(PrivateKey::from_pem(&file).unwrap().public_key(), public);
        }
        for file in saved_variants(&public.to_pem()) {
            assert_eq!(PublicKey::from_pem(&file).unwrap(), public);
        }
    }
}

#[test]
fn sec1_with_curve_parameters_is_read() {
    let key = PrivateKey::generate(Algorithm::P256).unwrap();
    let secret = p256::SecretKey::from_pkcs8_pem(&key.to_pem()).unwrap();
    let file = block("EC PARAMETERS") + &secret.to_sec1_pem(LineEnding::LF).unwrap();
    let read = PrivateKey::from_pem(file.as_bytes()).unwrap();
    assert_eq!(read.public_key(), key.public_key());
}

#[test]
fn an_unusable_file_names_its_cause() {
    let key = PrivateKey::generate(Algorithm::Ed25519).unwrap();
    let (private, public) = (key.to_pem().to_string(), key.public_key().to_pem());
    let legacy = block("EC PRIVATE KEY").replace("AAAA", "Proc-Type: 4,ENCRYPTED\n\nAAAA");
    let cosign = block("ENCRYPTED SIGSTORE PRIVATE KEY");
    for (file, cause) in [
        (public.clone(), KeyError::PublicForPrivate),
        (cosign.clone(), KeyError::EncryptedByCosign),
        (block("ENCRYPTED PRIVATE KEY"), KeyError::Encrypted),
        (legacy, KeyError::Encrypted),
        (block("OPENSSH PRIVATE KEY"), KeyError::OpenSsh),
        (block("RSA PRIVATE KEY"), KeyError::Unsupported),
        (block("PRIVATE KEY"), KeyError::Unsupported),
        (private.replace("MC4", "M!4"), KeyError::Damaged),
        (private[..60].to_owned(), KeyError::NotPem),
        (String::new(), KeyError::NotPem),
        (" ".repeat(MAX_KEY_BYTES + 1), KeyError::TooLarge),
    ] {
        assert_eq!(PrivateKey::from_pem(file.as_bytes()).unwrap_err(), cause);
    }
    for (file, cause) in [
        (private, KeyError::PrivateForPublic),
        (cosign, KeyError::PrivateForPublic),
        (public.repeat(2), KeyError::Several(2)),
        (block("CERTIFICATE"), KeyError::Certificate),
        ("ssh-ed25519 AAAA me".to_owned(), KeyError::OpenSsh),
    ] {
        assert_eq!(PublicKey::from_pem(file.as_bytes()).unwrap_err(), cause);
    }
}
