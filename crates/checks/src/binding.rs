//! Ties each payment to the run, check and challenge it was made for.
//!
//! A nonce reaches the chain unchanged, so a settled payment fixes everything
//! that went into it. This recipe is part of the record format: see `docs/record.md`.

use std::collections::HashMap;

use counterfoil_record::{Digest, Exchange, Record, canonical_json};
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
    Nonces::of(record, None).get(check, probe, attempt, challenge)
}

/// The whole hash, of which that nonce is the first 8 bytes: an EVM payment's nonce, and in hex a
/// Solana payment's memo.
pub fn binding(
    record: &Record,
    check: &str,
    probe: &str,
    attempt: u32,
    challenge: &str,
) -> Option<[u8; 32]> {
    Nonces::of(record, None).binding(check, probe, attempt, challenge)
}

/// The nonces of one record. What payments share is hashed once.
pub(crate) struct Nonces<'r> {
    source: Source<'r>,
    run: Option<String>,
    challenges: HashMap<usize, String>,
}

/// A record, and the JSON that it was read from. That JSON is what gets hashed, so that no
/// field that these structs gain or lack can move a nonce. A run still under way has none.
#[derive(Clone, Copy)]
struct Source<'r> {
    record: &'r Record,
    json: Option<&'r Value>,
}

impl<'r> Nonces<'r> {
    pub(crate) fn of(record: &'r Record, json: Option<&'r Value>) -> Self {
        let (source, run) = (Source { record, json }, &record.run);
        let run = run.ledgers.as_ref().map(|range| {
            let opening = (0..opening(record).count()).map(|index| source.transcript(index));
            digest(&json!({
                "tool": source.part("/tool", &record.tool),
                "id": run.id,
                "suite": run.suite,
                "target": run.target,
                "network": run.network,
                "sandbox": run.sandbox,
                "options": source.part("/run/options", &run.options),
                "accounts": source.part("/run/accounts", &run.accounts),
                "firstLedger": range.first_hash,
                "opening": opening.collect::<Value>(),
            }))
        });
        Self {
            source,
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
        let binding = self.binding(check, probe, attempt, challenge)?;
        binding.first_chunk().copied().map(i64::from_be_bytes)
    }

    /// See [`binding`].
    pub(crate) fn binding(
        &mut self,
        check: &str,
        probe: &str,
        attempt: u32,
        challenge: &str,
    ) -> Option<[u8; 32]> {
        let exchanges = &self.source.record.exchanges;
        let index = exchanges.iter().position(|it| it.id == challenge)?;
        exchanges[index].response.as_ref()?;
        let challenge =
            (self.challenges.entry(index)).or_insert_with(|| self.source.transcript(index));
        let committed = json!({
            "domain": DOMAIN,
            "run": self.run.as_ref()?,
            "check": check,
            "probe": probe,
            "attempt": attempt,
            "challenge": challenge,
        });
        Some(Digest::of(canonical_json(&committed)).0)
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

impl Source<'_> {
    fn part(&self, pointer: &str, parsed: &impl Serialize) -> Value {
        match self.json {
            Some(json) => json.pointer(pointer).cloned().unwrap_or_default(),
            None => json!(parsed),
        }
    }

    fn transcript(&self, index: usize) -> String {
        let exchange = &self.record.exchanges[index];
        digest(&json!({
            "request": self.part(&format!("/exchanges/{index}/request"), &exchange.request),
            "response": self.part(&format!("/exchanges/{index}/response"), &exchange.response),
        }))
    }
}

fn digest(value: &Value) -> String {
    Digest::of(canonical_json(value)).to_string()
}
