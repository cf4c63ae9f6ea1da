//! `counterfoil keygen`: a key pair for signing records.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use counterfoil_attest::PrivateKey;

use crate::exit::Exit;
use crate::{files, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Write NAME.key, which signs, and NAME.pub, which readers verify with
    #[arg(long, value_name = "NAME")]
    out: PathBuf,
    /// The kind of key
    #[arg(long, value_enum, default_value_t = Algorithm::Ed25519)]
    algorithm: Algorithm,
    /// Print the paths and the fingerprint as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Algorithm {
    Ed25519,
    P256,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    ensure!(
        !args.out.to_string_lossy().ends_with(['/', '\\']),
        "--out needs a name for the key after the folder, such as {}signer",
        args.out.display()
    );
    let algorithm = match args.algorithm {
        Algorithm::Ed25519 => counterfoil_attest::Algorithm::Ed25519,
        Algorithm::P256 => counterfoil_attest::Algorithm::P256,
    };
    let (private, public, fingerprint) = generate(&args.out, algorithm)?;
    if args.json {
        terminal::print_json(&serde_json::json!({
            "privateKey": private.to_string_lossy(),
            "publicKey": public.to_string_lossy(),
            "fingerprint": fingerprint,
        }));
    } else {
        terminal::print(format!(
            "Private key  {}  (not encrypted: keep it out of version control)\n\
             Public key   {}  (give this to readers)\n\
             Fingerprint  {fingerprint}",
            terminal::quoted_path(&private),
            terminal::quoted_path(&public),
        ));
    }
    Ok(Exit::Success)
}

/// `ci.v2` gives `ci.v2.key`, and `ci.key` is taken to mean `ci`.
fn beside(name: &Path, suffix: &str) -> PathBuf {
    let mut path = match name.extension() {
        Some(extension) if extension == "key" => name.with_extension("").into_os_string(),
        _ => name.into(),
    };
    path.push(suffix);
    path.into()
}

/// Writes NAME.key and NAME.pub, and returns their paths and the fingerprint.
pub(super) fn generate(
    name: &Path,
    algorithm: counterfoil_attest::Algorithm,
) -> anyhow::Result<(PathBuf, PathBuf, String)> {
    let (private, public) = (beside(name, ".key"), beside(name, ".pub"));
    for path in [&private, &public] {
        ensure!(
            path.symlink_metadata().is_err(),
            "{} exists already, and a key is never overwritten",
            path.display()
        );
    }
    let key = PrivateKey::generate(algorithm).context("the system has no randomness to give")?;
    files::create_private(&private, key.to_pem().as_bytes())?;
    files::create(&public, key.public_key().to_pem().as_bytes())?;
    Ok((private, public, key.public_key().fingerprint()))
}
