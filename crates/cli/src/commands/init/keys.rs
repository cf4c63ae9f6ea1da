//! `--setup-keys`: a key to sign with, and a funded payer for each suite that was found.

use counterfoil_record::Suite;

use super::draft::Entry;
use super::ignore::keep_out_of_git;
use super::{Args, SIGNER, folder};
use crate::commands::keygen;
use crate::commands::wallet::{self, Payer};

pub(super) async fn set_up_keys(
    args: &Args,
    entries: &[Entry],
    done: &mut Vec<String>,
) -> anyhow::Result<()> {
    let key = folder(args).join(SIGNER);
    done.extend(keep_out_of_git(&key)?);
    if !key.exists() {
        keygen::generate(&key, counterfoil_attest::Algorithm::Ed25519)?;
        done.push(format!(
            "Made {}, which signs the records. Give readers {}.",
            key.display(),
            key.with_extension("pub").display()
        ));
    }
    let on_stellar = |it: &&Entry| {
        it.terms
            .network
            .as_ref()
            .is_none_or(|it| it.starts_with("stellar:"))
    };
    let suites: Vec<_> = entries
        .iter()
        .filter(on_stellar)
        .map(Entry::suite)
        .collect();
    for (suite, payer) in [
        (Suite::X402, Payer::X402),
        (Suite::MppCharge, Payer::MppCharge),
    ] {
        if suites.contains(&suite) || (entries.is_empty() && payer == Payer::X402) {
            done.push(wallet::set_up(payer, args.rpc_url.clone()).await?);
        }
    }
    Ok(())
}
