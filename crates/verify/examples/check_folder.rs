//! Lists the services that a folder of sealed records shows to conform, with no network.
//!
//! ```sh
//! cargo run -p counterfoil-verify --example check_folder -- FOLDER SIGNER.pub [VALIDATOR...]
//! ```

use std::error::Error;

use counterfoil_record::plain;
use counterfoil_verify::{Policy, PublicKey, Source, Validators, Verifier, find_records};
use futures::StreamExt;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [folder, key, validators @ ..] = &arguments[..] else {
        return Err("usage: check_folder FOLDER SIGNER.pub [VALIDATOR...]".into());
    };

    let mut policy = Policy::new(Source::Offline);
    policy
        .signers
        .keys
        .push(PublicKey::from_pem(&std::fs::read(key)?)?);
    if !validators.is_empty() {
        policy.validators = Some(Validators::new(validators)?);
    }

    let mut results = Verifier::new(policy).verify_all(find_records(&[folder])?);
    while let Some(verification) = results.next().await {
        let line = match verification.verified() {
            Some(it) if it.conformant() => format!("conforms: {}", it.record().run.target),
            Some(it) => format!("not shown to conform: {}", it.record().run.target),
            None => format!(
                "{}: {}",
                verification.result(),
                verification.path().display()
            ),
        };
        // The target is a stranger's text.
        println!("{}", plain(&line));
    }
    Ok(())
}
