//! The variants of a probe that a run did not send. None of them counts as refused.

use counterfoil_record::SkipKind;
use serde::{Deserialize, Serialize};

use crate::case::Case;
use crate::verdict::{Kind, Ruling, Verdict, shorten};

/// From this catalogue on, a variant that was not sent narrows the run. An earlier run was
/// whole without it, and stays so.
const NARROWS_SINCE: u32 = 2;

/// The reading that a probe leaves, under a variant's own label, when it cannot send that variant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Unsent(String);

impl Unsent {
    /// The reason completes "it was not tried, as …".
    pub fn because(reason: impl Into<String>) -> Self {
        Self(reason.into())
    }
}

impl Case<'_> {
    /// Judges a variant that cannot be built for every price, token and cap. It is unprobed if
    /// it has neither a payment nor a reason, and a reason never hides a payment.
    pub(crate) fn if_sent(&self, label: &str, what: &str, judge: impl Fn() -> Ruling) -> Ruling {
        if !self.payments(label).is_empty() {
            return judge();
        }
        let Unsent(reason) = self.reading(label)?;
        Err(self.unsent(what, &shorten(&reason)))
    }

    /// The SKIP for a variant, described as `what`, that was not sent. It narrows the run.
    pub(crate) fn unsent(&self, what: &str, reason: &str) -> Verdict {
        if self.record().tool.catalogue >= NARROWS_SINCE {
            self.leaves_out_a_probe();
        }
        let detail = format!("{what} was not tried, as {reason}");
        Verdict::skip(SkipKind::NotApplicable, detail)
    }

    /// Shows the run as narrowed, whatever its catalogue.
    pub(crate) fn leaves_out_a_probe(&self) {
        self.narrows(format!("{} left out a probe", self.id()));
    }
}

impl Verdict {
    /// Like [`Self::worst_of`], but it goes on to name the variants that were not sent.
    pub(crate) fn of_variants(parts: impl IntoIterator<Item = Ruling>) -> Self {
        let (unsent, sent): (Vec<_>, Vec<_>) = (parts.into_iter().map(Self::of))
            .partition(|it| it.kind == Kind::Skip(SkipKind::NotApplicable));
        if sent.is_empty() {
            return Self::worst_of(unsent.into_iter().map(Err));
        }
        let verdict = Self::worst_of(sent.into_iter().map(Ok));
        unsent.iter().fold(verdict, |all, it| all.and(&it.detail))
    }
}
