//! Small phrases that several renderings share.

use chrono::{DateTime, Utc};
use counterfoil_checks::buyer::{Protocol, Setup};
use counterfoil_checks::rail::Rail;
use counterfoil_record::{Record, Suite, plain};
use counterfoil_verify::Verification;

use crate::markdown::{Inline, text};

/// Every rendering of a run says this.
pub(crate) const NOT_AN_AUDIT: &str = "A pass is not an audit. It covers the listed checks, \
    against one target, at the time of the run.";

/// The most of a sentence from a record that is shown.
const SENTENCE: usize = 600;

/// "1 record", "2 records".
pub(crate) fn count(amount: u32, noun: &str) -> String {
    format!("{amount} {noun}{}", if amount == 1 { "" } else { "s" })
}

/// "catalogue 1; 3 newer checks not covered": what a record is conformant to.
pub(crate) fn coverage(catalogue: u32, not_covered: usize) -> String {
    match not_covered as u32 {
        0 => format!("catalogue {catalogue}"),
        newer => format!(
            "catalogue {catalogue}; {} not covered",
            count(newer, "newer check")
        ),
    }
}

/// "conformant to catalogue 1; 3 newer checks not covered", if the record is conformant.
pub fn conformant_to(verification: &Verification) -> Option<String> {
    let catalogue = verification
        .catalogue()
        .filter(|_| verification.conformant())?;
    let coverage = coverage(catalogue, verification.not_covered().len());
    Some(format!("conformant to {coverage}"))
}

pub(crate) fn minute(time: DateTime<Utc>) -> Inline {
    text(time.format("%Y-%m-%d %H:%M UTC"))
}

/// What a suite tests.
pub(crate) fn subject(suite: Suite) -> &'static str {
    match suite {
        Suite::X402 => "x402 seller",
        Suite::Facilitator => "x402 facilitator",
        Suite::MppCharge => "MPP charge seller",
        Suite::MppChannel => "MPP channel seller",
        Suite::Retry => "x402 client",
    }
}

/// The specifications behind a run's verdicts. They are this version's, whatever the record
/// says, because this version judged it again.
pub fn specifications(record: &Record) -> String {
    let (family, other_intent) = match record.run.suite {
        Suite::Retry if speaks_mpp(record) => ("mpp", "mpp-channel"),
        Suite::X402 | Suite::Facilitator | Suite::Retry => ("x402", ""),
        Suite::MppCharge => ("mpp", "mpp-channel"),
        Suite::MppChannel => ("mpp", "mpp-charge"),
    };
    let all = counterfoil_checks::tool().specs.into_iter();
    let relevant = all.filter(|(name, _)| name.starts_with(family) && name != other_intent);
    let named = relevant.map(|(name, revision)| format!("{name} {revision}"));
    named.collect::<Vec<_>>().join("; ")
}

/// "ledgers 7 to 19", in the word that the run's chain uses. Empty if the run read none.
pub(crate) fn range(record: &Record) -> String {
    let (unit, ranges) = (height_unit(record), record.run.ledgers.iter());
    ranges
        .map(|it| format!("{unit}s {} to {}", it.first, it.last))
        .collect()
}

pub(crate) fn height_unit(record: &Record) -> &'static str {
    Rail::of(&record.run.network).map_or("ledger", Rail::height_unit)
}

/// A word that begins a sentence or heads a column.
pub(crate) fn capitalised(words: &str) -> String {
    let mut letters = words.chars();
    letters
        .next()
        .into_iter()
        .flat_map(char::to_uppercase)
        .chain(letters)
        .collect()
}

/// The start of a text, marked if there was more.
pub(crate) fn clip(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// A sentence that may quote a record, at a length that cannot swamp the page.
pub(crate) fn quoted(sentence: &str) -> Inline {
    text(clip(sentence, SENTENCE))
}

/// Text for an XML or HTML element or attribute.
pub(crate) fn xml_text(text: &str) -> String {
    quick_xml::escape::escape(plain(text)).into_owned()
}

/// What a run tested.
pub(crate) fn tested(record: &Record) -> &'static str {
    match (record.run.is_buyer(), speaks_mpp(record)) {
        (true, true) => "MPP buyer",
        (true, false) => "x402 buyer",
        _ => subject(record.run.suite),
    }
}

fn speaks_mpp(buyer: &Record) -> bool {
    Setup::of(buyer).is_some_and(|it| it.protocol == Protocol::Mpp)
}

#[cfg(test)]
mod tests {
    use super::coverage;

    #[test]
    fn newer_checks_are_counted_if_there_are_any() {
        assert_eq!(coverage(2, 0), "catalogue 2");
        assert_eq!(coverage(1, 1), "catalogue 1; 1 newer check not covered");
        assert_eq!(coverage(1, 3), "catalogue 1; 3 newer checks not covered");
    }
}
