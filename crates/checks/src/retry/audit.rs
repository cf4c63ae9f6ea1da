//! Whether a record's retry section agrees with the rest of it.

use counterfoil_record::Record;
use counterfoil_record::retry::{Answer, Attempt, RetryChain};

/// Something in the retry section that no honest run could have written.
///
/// Judges count an attempt's own list of transfers, so on Stellar those lists must be exactly the
/// settlements' transfers, which a verifier confirms.
pub(crate) fn contradiction(record: &Record) -> Option<&'static str> {
    let retry = record.retry.as_ref()?;
    let attempts = || retry.attempts.iter().chain(&retry.control);
    let mut counted: Vec<_> = attempts()
        .flat_map(|attempt| &attempt.transfers)
        .map(|it| (&it.tx_hash, &it.from, &it.to, &it.amount))
        .collect();
    let mut settled = Vec::new();
    for settlement in &record.settlements {
        let transfers = settlement.transfers.iter();
        settled.extend(transfers.map(|it| (&settlement.tx_hash, &it.from, &it.to, &it.amount)));
    }
    counted.sort();
    settled.sort();
    let refused = |it: &Attempt| it.calls.iter().any(|call| call.answer == Answer::Refused);
    match retry.chain {
        RetryChain::Stellar if counted != settled => {
            Some("the transfers counted in its attempts are not those of its settlements")
        }
        RetryChain::None | RetryChain::Evm if !record.settlements.is_empty() => {
            Some("it has settlements, yet says that nothing settled on Stellar")
        }
        RetryChain::None if !counted.is_empty() || attempts().any(refused) => {
            Some("it has a chain's answers, yet says that there was no chain")
        }
        _ => None,
    }
}
