//! Ties each payment to the run, check and challenge it was made for.
//!
//! A nonce reaches the chain unchanged, so a settled payment fixes everything
//! that went into it. This recipe is part of the record format.

use counterfoil_record::{Digest, Exchange, Record, canonical};
use serde_json::{Value, json};

const DOMAIN: &str = "counterfoil.nonce/v1";

/// The nonce of a payment's first authorization entry; later entries count up from it.
///
/// `None` until the record has its first ledger and the challenge's answer.
pub fn nonce(
    record: &Record,
    check: &str,
    probe: &str,
    attempt: u32,
    challenge: &str,
) -> Option<i64> {
    let run = &record.run;
    let challenge = record
        .exchange(challenge)
        .filter(|it| it.response.is_some())?;
    let committed = json!({
        "domain": DOMAIN,
        "tool": record.tool,
        "id": run.id,
        "suite": run.suite,
        "target": run.target,
        "network": run.network,
        "sandbox": run.sandbox,
        "options": run.options,
        "accounts": run.accounts,
        "firstLedger": run.ledgers.as_ref()?.first_hash,
        "opening": opening(record).map(transcript).collect::<Value>(),
        "check": check,
        "probe": probe,
        "attempt": attempt,
        "challenge": transcript(challenge),
    });
    let digest = Digest::of(canonical(&committed));
    digest.0.first_chunk().copied().map(i64::from_be_bytes)
}

/// The run's first probe, with its retries and redirects. The free checks are
/// judged on it and no payment answers it, so every nonce covers it.
fn opening(record: &Record) -> impl Iterator<Item = &Exchange> {
    let label = |it: &Exchange| (it.check.clone(), it.probe.clone());
    let first = record.exchanges.first().map(label);
    record
        .exchanges
        .iter()
        .take_while(move |it| Some(label(it)) == first)
}

fn transcript(exchange: &Exchange) -> Value {
    let parts = json!({"request": exchange.request, "response": exchange.response});
    Digest::of(canonical(&parts)).to_string().into()
}
