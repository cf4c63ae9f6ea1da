//! `counterfoil keygen`.

use std::os::unix::fs::PermissionsExt;

use crate::support::{Desk, Output};

#[test]
fn the_private_key_is_its_owners_alone_and_never_shown() {
    let desk = Desk::new();
    let made = desk.run(&["keygen", "--out", "keys/ci.v2"]).exits(0);
    let metadata = desk.path("keys/ci.v2.key").metadata().unwrap();
    assert_eq!(metadata.permissions().mode() & 0o777, 0o600);
    let key = desk.read("keys/ci.v2.key");
    let secret = key.lines().nth(1).unwrap();
    assert!(!made.stdout.contains(secret) && !made.stderr.contains(secret));
    made.says("keys/ci.v2.pub").says("sha256:");
}

#[test]
fn neither_half_is_ever_overwritten() {
    for (existing, other) in [("a.key", "a.pub"), ("a.pub", "a.key")] {
        let desk = Desk::new();
        desk.write(existing, "mine");
        desk.run(&["keygen", "--out", "a"]).exits(2).says(existing);
        assert_eq!(desk.read(existing), "mine");
        assert!(!desk.path(other).exists());
    }
}

#[test]
#[ignore = "needs openssl"]
fn openssl_derives_the_same_public_key() {
    for algorithm in ["ed25519", "p256"] {
        let desk = Desk::new();
        desk.run(&["keygen", "--out", "a", "--algorithm", algorithm])
            .exits(0);
        let mut openssl = desk.program("openssl");
        let derived = Output::of(openssl.args(["pkey", "-in", "a.key", "-pubout"])).exits(0);
        assert_eq!(derived.stdout, desk.read("a.pub"));
    }
}
