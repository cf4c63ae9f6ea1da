//! What the page tells a reader to do next, and what the reader's choices have changed.

use counterfoil_record::plain;
use counterfoil_report::Explanation;
use counterfoil_verify::{Chain, Conclusion, Policy, Signer, Step, Verification, seal_path};

pub(crate) fn next_steps(verification: &Verification, policy: &Policy) -> Vec<String> {
    let Some(record) = verification
        .record()
        .filter(|_| verification.result() != Conclusion::Refuted)
    else {
        return Vec::new();
    };
    let seal = seal_path(verification.path());
    let name =
        |path: &std::path::Path| plain(&path.file_name().unwrap_or_default().to_string_lossy());
    let chain_in_doubt = verification.chain() == Chain::Unconfirmed
        && verification
            .problems()
            .iter()
            .any(|it| it.step == Step::Chain);

    let mut steps = Vec::new();
    if chain_in_doubt && !record.run.network.starts_with("stellar:") {
        steps.push("This chain has no seal. To confirm the payments, run `counterfoil verify` with an RPC that \
             you trust.".to_owned());
    } else if verification.missing().contains(&seal) {
        steps.push(format!(
            "Add the seal, {}. It holds the ledgers that show what was paid.",
            name(&seal)
        ));
    } else if chain_in_doubt && record.run.sandbox && policy.validators.is_none() {
        steps.push(
            "This run was made on a private test network. If you trust whoever ran it, name its \
             validator under “Whom you trust”."
                .to_owned(),
        );
    }
    match verification.signer() {
        Signer::Unsigned => {
            let bundle = counterfoil_verify::bundle_path(verification.path());
            steps.push(format!("Add the bundle, {}, if there is one. It says who signed.", name(&bundle)));
        }
        Signer::Signed(signature) if !signature.trusted => steps.push(
            "If you trust the signer, name their key or identity under “Whom you trust”. Get it from \
             them by a route that you trust, not from these files.".to_owned()),
        _ => {}
    }
    steps
}

/// `unaided` is the same record, verified with no key, identity or validator named.
pub(crate) fn effects(
    verification: &Verification,
    unaided: &Verification,
    policy: &Policy,
) -> Vec<String> {
    if verification.record().is_none() {
        return Vec::new();
    }
    let signer = match (
        policy.signers.names_a_signer(),
        verification.signer().is_trusted(),
    ) {
        (false, _) => None,
        (true, true) => Some(
            "The signer whom you named signed this record, so you are taking their word for what the \
             target answered.",
        ),
        (true, false) => Some(
            "Nobody whom you named is shown to have signed this record, so it cannot be verified.",
        ),
    };
    let validator = match (&policy.validators, verification.chain()) {
        (None, _) | (_, Chain::PublicTestnet(_)) => None,
        (Some(_), Chain::Supplied(_)) => Some(
            "The validator that you named signed these ledgers, in place of the public testnet's. \
             Whoever holds its key could have made them up.",
        ),
        (Some(_), Chain::Unconfirmed) => {
            Some("The validator that you named confirms nothing here.")
        }
    };
    let seller = (!policy.seller_keys.is_empty()).then(|| {
        let more = verification
            .seller_claims()
            .len()
            .saturating_sub(unaided.seller_claims().len());
        format!("Claims that bear the signature of a seller's key that you named: {more}.")
    });
    let (with, without) = (
        Explanation::headline(verification),
        Explanation::headline(unaided),
    );
    let outcome = match with == without {
        true => "With nobody named, the result is the same.".to_owned(),
        false => format!("With nobody named, the result is “{without}”."),
    };
    signer
        .into_iter()
        .chain(validator)
        .map(str::to_owned)
        .chain(seller)
        .chain([outcome])
        .collect()
}
