//! A verification in a few words. Every rendering takes its words and colour from here, so
//! that none can be greener than another.

use counterfoil_record::{Record, Summary};
use counterfoil_verify::{Chain, Conclusion, Verification};

use crate::html::Tone;
use crate::words::conformant_to;

/// What a reader should take away.
pub(crate) struct Headline {
    pub(crate) tone: Tone,
    /// `conformant to catalogue 2`, `refuted` and so on.
    pub(crate) verdict: String,
    /// What limits it.
    pub(crate) caveats: Vec<&'static str>,
}

impl Headline {
    pub(crate) fn of(verification: &Verification) -> Self {
        let (record, signer) = (verification.record(), verification.signer());
        let summary = record.map(|record| &record.summary);
        let conformant = conformant_to(verification);
        let (tone, verdict) = match (verification.result(), summary) {
            (Conclusion::Refuted, _) => (Tone::Bad, "refuted"),
            (Conclusion::Inconclusive, _) => (Tone::Neutral, "inconclusive"),
            _ if let Some(words) = conformant.as_deref() => match signer.is_trusted() {
                true => (Tone::Good, words),
                false => (Tone::Caution, words),
            },
            (_, Some(it)) if it.failed > 0 => (Tone::Bad, "not conformant"),
            (_, Some(it)) if it.errored == 0 && it.passed + it.warned > 0 => {
                (Tone::Caution, "partly tested")
            }
            _ => (Tone::Neutral, "no verdict"),
        };
        let verified = verification.verified().is_some();
        let sandbox = record.is_some_and(|record| record.run.sandbox);
        let supplied = matches!(verification.chain(), Chain::Supplied(_));
        let caveats = [
            (record.is_some_and(is_narrowed), "narrowed"),
            (record.is_some_and(|it| it.run.incomplete), "incomplete"),
            (verified && !signer.is_trusted(), "no trusted signer"),
            (sandbox, "sandbox"),
            // It could be a sandbox under another label.
            (supplied && !sandbox, "supplied chain"),
        ];
        let caveats = caveats.into_iter().filter(|(applies, _)| *applies);
        Self {
            tone,
            verdict: verdict.to_owned(),
            caveats: caveats.map(|(_, caveat)| caveat).collect(),
        }
    }

    /// "Verified record: not conformant (narrowed, sandbox)".
    pub(crate) fn sentence(&self, verification: &Verification) -> String {
        match verification.verified() {
            Some(_) => format!("Verified record: {}", self.phrase()),
            None => format!("Not verified: {}", self.phrase()),
        }
    }

    /// "not conformant (narrowed, sandbox)".
    pub(crate) fn phrase(&self) -> String {
        match self.caveats.as_slice() {
            [] => self.verdict.clone(),
            caveats => format!("{} ({})", self.verdict, caveats.join(", ")),
        }
    }
}

/// The record, unless it is refuted: a forgery's verdicts are not worth repeating.
pub(crate) fn showable(verification: &Verification) -> Option<&Record> {
    let refuted = verification.result() == Conclusion::Refuted;
    verification.record().filter(|_| !refuted)
}

/// "17 passed, 1 failed".
pub(crate) fn counts(summary: &Summary) -> String {
    let others = [
        (summary.failed, "failed"),
        (summary.warned, "warned"),
        (summary.errored, "could not run"),
        (summary.skipped, "skipped"),
    ];
    let others = others.into_iter().filter(|(count, _)| *count > 0);
    let all = [(summary.passed, "passed")].into_iter().chain(others);
    let phrases: Vec<_> = all.map(|(count, word)| format!("{count} {word}")).collect();
    phrases.join(", ")
}

fn is_narrowed(record: &Record) -> bool {
    !record.summary.narrowed.is_empty()
}
