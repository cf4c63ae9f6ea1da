//! A judge's sentence for someone who has not read the record: amounts in tokens, and payments by what they were rather than by id. The JSON keeps the judge's own words.

use counterfoil_record::{Payment, Record};

use crate::money::{self, Amount};
use crate::words::{clip, count};

/// How a judge ends its sentence about a payment that is dead.
const DEAD: &str = " never settled and no longer can";

/// A longer list of payments is counted instead.
const LISTED: usize = 3;

/// The most of a sentence that is read.
const CHARACTERS: usize = 20_000;

pub(crate) struct Wording<'r> {
    record: &'r Record,
    /// The run's token.
    asset: Option<String>,
}

impl<'r> Wording<'r> {
    pub(crate) fn of(record: &'r Record) -> Self {
        Self {
            record,
            asset: money::price(record).map(|it| it.asset),
        }
    }

    /// A verdict's detail, which may quote the target.
    pub(crate) fn detail(&self, sentence: &str) -> String {
        let sentence = clip(sentence, CHARACTERS);
        let all: Vec<_> = sentence.split(' ').collect();
        let (mut rest, mut words) = (&all[..], Vec::new());
        while let [word, after @ ..] = rest {
            let reworded = self
                .amount(rest)
                .or_else(|| Some((self.payment_word(word)?, after)));
            let (word, after) = reworded.unwrap_or(((*word).to_owned(), after));
            words.push(word);
            rest = after;
        }
        words.join(" ")
    }

    /// What a verdict claims of the chain: facts with semicolons between them.
    pub(crate) fn facts(&self, facts: &str) -> String {
        let is_dead = |fact: &&str| {
            fact.strip_suffix(DEAD)
                .and_then(|id| self.payment(id))
                .is_some()
        };
        let (dead, others): (Vec<_>, Vec<_>) = facts.split("; ").partition(is_dead);
        if dead.len() <= LISTED {
            return self.detail(facts);
        }
        let counted = count(
            dead.len() as u32,
            if others.is_empty() {
                "payment"
            } else {
                "other payment"
            },
        ) + DEAD;
        self.detail(&[&others[..], &[&counted]].concat().join("; "))
    }

    /// The amount that these words begin with, and the words after it.
    fn amount<'a, 'w>(&self, words: &'a [&'w str]) -> Option<(String, &'a [&'w str])> {
        let (units, (asset, ending), rest) = match words {
            [units, "base", "units", "of", asset, rest @ ..] => (units, unpunctuated(asset), rest),
            // These two are said only of the run's own token.
            [units, "base", "units", rest @ ..]
                if matches!(rest, ["reached", ..] | ["a", "request", ..]) =>
            {
                (units, (self.asset.as_deref()?, ""), rest)
            }
            _ => return None,
        };
        let amount = Amount {
            units: (*units).to_owned(),
            asset: asset.to_owned(),
        };
        Some((amount.in_tokens(self.record)? + ending, rest))
    }

    /// "payment 3 (0.005 USDC)" for `p3`.
    fn payment_word(&self, word: &str) -> Option<String> {
        let (opening, word) = word.split_at(usize::from(word.starts_with('(')));
        let (id, ending) = unpunctuated(word);
        let (number, payment) = (id.strip_prefix('p')?, self.payment(id)?);
        let amount =
            money::authorized(self.record, payment).and_then(|it| it.in_tokens(self.record));
        let amount = amount.map(|it| format!(" ({it})")).unwrap_or_default();
        Some(format!("{opening}payment {number}{amount}{ending}"))
    }

    fn payment(&self, id: &str) -> Option<&'r Payment> {
        self.record.payments.iter().find(|it| it.id == id)
    }
}

/// A word, and the punctuation after it.
fn unpunctuated(word: &str) -> (&str, &str) {
    word.split_at(word.trim_end_matches([',', ';', ':', '.', ')']).len())
}
