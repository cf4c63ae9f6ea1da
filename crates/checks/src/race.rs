//! One payment, sent several times at once, must win once. Every suite's race is judged here.

use counterfoil_record::{Exchange, Payment, SkipKind};

use crate::case::Case;
use crate::rail::Settled;
use crate::refusal::answer;
use crate::verdict::{Ruling, Verdict};

/// How to read the answers of a race.
#[derive(Clone, Copy)]
pub(crate) struct Prize {
    /// What happened to the winner, such as "was served".
    pub(crate) wording: &'static str,
    pub(crate) won: fn(&Case<'_>, &Exchange) -> bool,
    /// Requires an answer of the target's own.
    pub(crate) answered: fn(&Exchange) -> Result<(), Verdict>,
}

/// What a seller gives.
pub(crate) const SERVICE: Prize = Prize {
    wording: "was served",
    won: |case, it| case.served(it),
    answered: |it| answer(it).map(drop),
};

/// The requests that carried one payment.
pub(crate) struct Race<'r> {
    case: Case<'r>,
    what: &'static str,
    prize: Prize,
    pub(crate) payment: &'r Payment,
    racers: Vec<&'r Exchange>,
    /// The payment again, once the race was over, if the check sends it so.
    afterwards: Option<Vec<&'r Exchange>>,
}

impl<'r> Race<'r> {
    /// The race of a probe, described as `what`. A request takes part if it carried the same
    /// signed payment, whatever its label says.
    pub(crate) fn of(
        case: &Case<'r>,
        probe: &str,
        what: &'static str,
        prize: Prize,
    ) -> Result<Self, Verdict> {
        let payment = case.payment(probe)?;
        let mut copies = case.payments(probe);
        copies.retain(|it| it.instrument == payment.instrument);
        Ok(Self {
            case: *case,
            what,
            prize,
            payment,
            racers: copies.iter().flat_map(|it| case.sendings(it)).collect(),
            afterwards: None,
        })
    }

    /// The requests of this probe came after the race. They are required, and must not win too.
    pub(crate) fn followed_by(self, probe: &str) -> Self {
        let (later, racers) = self.racers.into_iter().partition(|it| it.probe == probe);
        Self {
            racers,
            afterwards: Some(later),
            ..self
        }
    }

    /// Every request, in the race or after it.
    pub(crate) fn requests(&self) -> impl Iterator<Item = &'r Exchange> {
        let later = self.afterwards.iter().flatten();
        self.racers.iter().chain(later).copied()
    }

    /// The racer that won, if any did. A FAIL if the payment won more than once.
    pub(crate) fn winner(&self) -> Result<Option<&'r Exchange>, Verdict> {
        let Prize { won, answered, .. } = self.prize;
        let winners: Vec<_> = self.requests().filter(|it| won(&self.case, it)).collect();
        if let [_, .., last] = winners[..] {
            let wins = winners.len();
            let sent = self.requests().count();
            let detail = format!("{} {wins} times in {sent} requests", self.outcome());
            return Err(Verdict::fail(detail).versus(1, wins).seen_in(last));
        }
        // A request that was lost may have won, and one turned away at the door took no part.
        let last_word = self.afterwards.as_ref().map(|it| it.last());
        let mut counted = self.racers.iter().chain(last_word.flatten());
        counted.try_for_each(|it| answered(it).and_then(|()| self.case.rpc_was_up(it)))?;
        if self.racers.len() < 2 || matches!(last_word, Some(None)) {
            return Err(self.case.unprobed());
        }
        Ok(self.racers.iter().copied().find(|it| won(&self.case, it)))
    }

    /// The winner, and the transaction that paid for it. A FAIL if none did.
    pub(crate) fn paid_winner(&self) -> Result<Option<(&'r Exchange, &'r Settled<'r>)>, Verdict> {
        match (self.winner()?, self.case.spender(self.payment)?) {
            (Some(_), None) => Err(Verdict::fail(format!(
                "{}, but never settled",
                self.outcome()
            ))),
            (winner, settled) => Ok(winner.zip(settled)),
        }
    }

    /// The verdict on a race whose payment settles on chain.
    pub(crate) fn settled_once(&self) -> Ruling {
        let Some((_, settled)) = self.paid_winner()? else {
            let in_time = |it: &&Exchange| self.case.answered_before_expiry(self.payment, it);
            self.racers.iter().try_for_each(in_time)?;
            return Err(self.not_exercised());
        };
        Ok(self.held("settled").referring_to(&settled.stored.tx_hash))
    }

    /// The PASS for a payment that won once and was `charged` once.
    pub(crate) fn held(&self, charged: &str) -> Verdict {
        let (outcome, sent) = (self.outcome(), self.requests().count());
        Verdict::pass(format!(
            "{outcome} once in {sent} requests, and {charged} once"
        ))
    }

    /// A race that nobody won shows nothing either way.
    pub(crate) fn not_exercised(&self) -> Verdict {
        let (what, wording) = (self.what, self.prize.wording);
        let reason = format!("no request with {what} {wording}, so the race was not exercised");
        Verdict::skip(SkipKind::NotApplicable, reason)
    }

    fn outcome(&self) -> String {
        format!("{} {}", self.what, self.prize.wording)
    }
}
