//! Ties each payment to the run, check and challenge it was made for.
//!
//! A nonce reaches the chain unchanged, so a settled payment fixes everything
//! that went into it. This recipe is part of the record format: see `docs/record.md`.

use std::collections::HashMap;

use counterfoil_record::{Digest, Exchange, Record, Request, Response, canonical};
use serde::Serialize;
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
    Nonces::of(record).get(check, probe, attempt, challenge)
}

/// The nonces of one record. What payments share is hashed once.
pub(crate) struct Nonces<'r> {
    record: &'r Record,
    run: Option<String>,
    challenges: HashMap<&'r str, String>,
}

impl<'r> Nonces<'r> {
    pub(crate) fn of(record: &'r Record) -> Self {
        let run = &record.run;
        let run = run.ledgers.as_ref().map(|range| {
            digest(&json!({
                "tool": record.tool,
                "id": run.id,
                "suite": run.suite,
                "target": run.target,
                "network": run.network,
                "sandbox": run.sandbox,
                "options": run.options,
                "accounts": run.accounts,
                "firstLedger": range.first_hash,
                "opening": opening(record).map(transcript).collect::<Value>(),
            }))
        });
        Self {
            record,
            run,
            challenges: HashMap::new(),
        }
    }

    /// See [`nonce`].
    pub(crate) fn get(
        &mut self,
        check: &str,
        probe: &str,
        attempt: u32,
        challenge: &str,
    ) -> Option<i64> {
        let challenge = (self.record.exchange(challenge)).filter(|it| it.response.is_some())?;
        let challenge =
            (self.challenges.entry(&challenge.id)).or_insert_with(|| transcript(challenge));
        let committed = json!({
            "domain": DOMAIN,
            "run": self.run.as_ref()?,
            "check": check,
            "probe": probe,
            "attempt": attempt,
            "challenge": challenge,
        });
        let digest = Digest::of(canonical(&committed));
        digest.0.first_chunk().copied().map(i64::from_be_bytes)
    }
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

fn transcript(exchange: &Exchange) -> String {
    #[derive(Serialize)]
    struct Transcript<'e> {
        request: &'e Request,
        response: &'e Option<Response>,
    }
    digest(&Transcript {
        request: &exchange.request,
        response: &exchange.response,
    })
}

fn digest(value: &impl Serialize) -> String {
    Digest::of(canonical(value)).to_string()
}
