//! A judge's view of a record. Whatever it looks at is cited in its verdict.

use std::cell::RefCell;

use counterfoil_record::{ErrorKind, Exchange, Options, Payment, Record, SkipKind};
use counterfoil_wire::stellar::Network;
use serde::de::DeserializeOwned;
use stellar_xdr::TransactionEnvelope;

use crate::CHALLENGE;
use crate::causes::was_held_back;
use crate::evidence::Evidence;
use crate::goods::{Delivered, Goods};
use crate::id::CheckId;
use crate::label::Mismatch;
use crate::rail::{Authorization, Fate, Rail, Settled, Signed};
use crate::refusal::answer;
use crate::verdict::{Verdict, quote};

/// What one verdict rests on.
#[derive(Default)]
pub(crate) struct Grounds {
    pub(crate) cited: Vec<String>,
    pub(crate) chain_facts: Vec<String>,
    pub(crate) witnessed: bool,
    pub(crate) narrowed: Vec<String>,
    pub(crate) newest_rule: u32,
}

/// The evidence of one check.
#[derive(Clone, Copy)]
pub(crate) struct Case<'r> {
    check: CheckId,
    pub(crate) evidence: &'r Evidence<'r>,
    grounds: &'r RefCell<Grounds>,
}

impl<'r> Case<'r> {
    pub(crate) fn new(
        check: CheckId,
        evidence: &'r Evidence<'r>,
        grounds: &'r RefCell<Grounds>,
    ) -> Self {
        Self {
            check,
            evidence,
            grounds,
        }
    }

    /// Another check's evidence, cited in this check's verdict.
    pub(crate) fn of(&self, check: CheckId) -> Self {
        Self { check, ..*self }
    }

    /// The check whose evidence this is.
    pub(crate) fn id(&self) -> CheckId {
        self.check
    }

    /// The whole record. Nothing read through it is cited.
    pub(crate) fn record(&self) -> &'r Record {
        self.evidence.record
    }

    pub(crate) fn options(&self) -> &'r Options {
        &self.record().run.options
    }

    /// What the run's valid payments bought.
    pub(crate) fn goods(&self) -> &'r Goods<'r> {
        &self.evidence.goods
    }

    /// How the run pays.
    pub(crate) fn rail(&self) -> Result<Rail, Verdict> {
        self.evidence.rail().ok_or_else(|| {
            let network = quote(&self.record().run.network);
            let detail =
                format!("this build does not know the network {network}; upgrade Counterfoil");
            Verdict::error(ErrorKind::Configuration, detail)
        })
    }

    /// The run's network, for a check that is about Stellar.
    pub(crate) fn network(&self) -> Result<Network, Verdict> {
        match self.rail()? {
            Rail::Stellar(network) => Ok(network),
            other => Err(Verdict::error(
                ErrorKind::Configuration,
                format!("this suite does not run on {}", other.name()),
            )),
        }
    }

    /// The run's payer.
    pub(crate) fn payer(&self) -> Result<&'r str, Verdict> {
        let account = self.record().run.accounts.first();
        account
            .map(|it| it.address.as_str())
            .ok_or_else(Verdict::unprobed)
    }

    /// Every request of a probe, retries and redirects included.
    pub(crate) fn exchanges(&self, probe: &str) -> Vec<&'r Exchange> {
        let all = self.record().exchanges.iter();
        all.filter(|it| it.check == self.check && it.probe == probe)
            .map(|it| self.cite(it))
            .collect()
    }

    /// The last request of a probe, which is the one that counts.
    pub(crate) fn exchange(&self, probe: &str) -> Result<&'r Exchange, Verdict> {
        self.exchanges(probe).pop().ok_or_else(|| self.unprobed())
    }

    /// Every payment signed for a probe. Pass each through [`Self::as_labelled`] before ruling on it.
    pub(crate) fn payments(&self, probe: &str) -> Vec<&'r Payment> {
        let all = self.record().payments.iter();
        all.filter(|it| it.check == self.check && it.probe == probe)
            .inspect(|it| self.note(&it.id))
            .collect()
    }

    /// The payment that counts for a probe: one that was spent, or else the last. A forger
    /// could otherwise bury a settled payment under a later attempt that never was.
    pub(crate) fn payment(&self, probe: &str) -> Result<&'r Payment, Verdict> {
        let payments = self.payments(probe);
        let (last, earlier) = payments.split_last().ok_or_else(|| self.unprobed())?;
        self.as_labelled(earlier.iter().find(|it| self.is_spent(it)).unwrap_or(last))
    }

    /// The payment, if it has its probe's defect and no other. Otherwise neither taking nor
    /// refusing it says anything about the target.
    pub(crate) fn as_labelled(&self, payment: &'r Payment) -> Result<&'r Payment, Verdict> {
        let Err(Mismatch::Contradiction(words) | Mismatch::Doubt(words)) =
            self.evidence.matches_label(payment)
        else {
            return Ok(payment);
        };
        self.new_in(2);
        let detail = format!(
            "payment {} {words}, so its answer proves nothing",
            quote(&payment.id)
        );
        Err(Verdict::error(ErrorKind::Harness, detail))
    }

    /// What a payment authorizes, unless it is a voucher or the chain contradicts it.
    pub(crate) fn authorization(&self, payment: &Payment) -> Option<Authorization> {
        match self.evidence.signed(payment)? {
            Signed::AsRecorded(it) | Signed::OnChain(it) => Some(it),
            Signed::Misstated => None,
        }
    }

    /// See [`Evidence::expiration`].
    pub(crate) fn expiration(&self, payment: &Payment) -> Option<i64> {
        self.evidence.expiration(payment)
    }

    /// See [`Evidence::answered_at`].
    pub(crate) fn answered_at(&self, exchange: &Exchange) -> Option<i64> {
        self.evidence.answered_at(exchange)
    }

    /// For choosing among payments. Unlike [`Self::fate`], it cites nothing.
    pub(crate) fn is_spent(&self, payment: &Payment) -> bool {
        matches!(self.evidence.fate(payment), Fate::Spent(_))
    }

    /// A payment's transaction, unless it is a voucher.
    pub(crate) fn envelope(&self, payment: &Payment) -> Option<&'r TransactionEnvelope> {
        self.evidence.envelope(payment)
    }

    /// The requests by which a payment's own check sent it. Replays by other checks are left out,
    /// and so are requests that a rate limit held back.
    pub(crate) fn sendings(&self, payment: &Payment) -> Vec<&'r Exchange> {
        let all = self.record().exchanges.iter();
        all.filter(|it| it.check == payment.check && it.payment.as_ref() == Some(&payment.id))
            .filter(|it| !was_held_back(it))
            .map(|it| self.cite(it))
            .collect()
    }

    /// The requests of any check that were sent after this one. None is cited.
    pub(crate) fn later_than(&self, exchange: &Exchange) -> impl Iterator<Item = &'r Exchange> {
        let all = self.record().exchanges.iter();
        all.skip_while(|it| it.id != exchange.id).skip(1)
    }

    /// The exchange whose terms a payment answers.
    pub(crate) fn challenge_of(&self, payment: &Payment) -> Result<&'r Exchange, Verdict> {
        let exchange = self.record().exchange(&payment.challenge);
        exchange
            .map(|it| self.cite(it))
            .ok_or_else(Verdict::unprobed)
    }

    /// The last state that a probe read.
    pub(crate) fn reading<T: DeserializeOwned>(&self, probe: &str) -> Result<T, Verdict> {
        let mut all = self.record().readings.iter();
        let reading = all.rfind(|it| it.check == self.check && it.probe == probe);
        let reading = reading.ok_or_else(|| self.unprobed())?;
        self.note(&reading.id);
        self.grounds.borrow_mut().witnessed = true;
        T::deserialize(&reading.value).map_err(|_| {
            Verdict::error(
                ErrorKind::Harness,
                format!("the reading of {probe} is malformed"),
            )
        })
    }

    /// What became of a payment. A verifier confirms this against the chain.
    pub(crate) fn fate(&self, payment: &Payment) -> Fate<'r> {
        let fate = self.evidence.fate(payment);
        self.note(&payment.id);
        match fate {
            Fate::Spent(settlement) => {
                self.note(&settlement.tx_hash);
                let (hash, ledger) = (&settlement.tx_hash, settlement.ledger);
                let unit = self.evidence.rail().map_or("ledger", Rail::height_unit);
                self.rests_on_chain(format!("{} settled in {hash}, {unit} {ledger}", payment.id));
            }
            Fate::Dead => {
                self.rests_on_chain(format!("{} never settled and no longer can", payment.id))
            }
            Fate::Open => {}
        }
        fate
    }

    /// The transaction that spent a payment, or `None` if it is dead.
    pub(crate) fn spender(&self, payment: &Payment) -> Result<Option<&'r Settled<'r>>, Verdict> {
        match self.fate(payment) {
            Fate::Spent(stored) => Ok(self.evidence.settled(stored)),
            Fate::Dead => Ok(None),
            Fate::Open => Err(Verdict::unresolved()),
        }
    }

    /// Every recorded transaction. Pair a use of these with [`Self::rests_on_chain`].
    pub(crate) fn settlements(&self) -> &'r [crate::rail::stellar::Settled<'r>] {
        &self.evidence.settled
    }

    /// States a fact that follows from `settlements` being exactly what the chain holds.
    pub(crate) fn rests_on_chain(&self, fact: String) {
        let facts = &mut self.grounds.borrow_mut().chain_facts;
        if !facts.contains(&fact) {
            facts.push(fact);
        }
    }

    /// Cites an exchange found through [`Self::record`].
    pub(crate) fn cite(&self, exchange: &'r Exchange) -> &'r Exchange {
        self.note(&exchange.id);
        self.grounds.borrow_mut().witnessed = true;
        if exchange.delivered() && !exchange.served() {
            self.new_in(2);
        }
        exchange
    }

    /// Why a probe is missing: the target would not give it terms, or it was never made.
    pub(crate) fn unprobed(&self) -> Verdict {
        let Some(challenge) = self.exchanges(CHALLENGE).pop() else {
            return Verdict::unprobed();
        };
        if !self.goods().answers.is_empty()
            && challenge.status() != Some(402)
            && self.gives_goods(challenge)
        {
            let reason = "once it has been bought, the resource is served without payment, so nothing more can be tried";
            return Verdict::skip(SkipKind::Dependency, reason);
        }
        match answer(challenge).map(|response| response.status) {
            Err(verdict) => verdict,
            Ok(402) => Verdict::unprobed(),
            Ok(status @ (409 | 410)) if !self.record().payments.is_empty() => Verdict::skip(
                SkipKind::ResourceConsumed,
                format!(
                    "the resource answers {status} once it has been bought; put {{{{unique}}}} in the URL, a header or the body to vary the request"
                ),
            ),
            Ok(status) => Verdict::error(
                ErrorKind::Configuration,
                format!("the target answered {status}, not 402, when asked for fresh terms"),
            ),
        }
    }

    /// Cites something, found through [`Self::record`], that only the signer vouches for.
    pub(crate) fn witness(&self, id: &str) {
        self.note(id);
        self.grounds.borrow_mut().witnessed = true;
    }

    /// Says that the check did less than it would by default, so that the run shows as narrowed.
    pub(crate) fn narrows(&self, reason: impl Into<String>) {
        self.grounds.borrow_mut().narrowed.push(reason.into());
    }

    /// Says that the verdict fails, or does not fail, by a rule that this catalogue brought in.
    /// An older record may state the opposite. Without this, it would be refuted.
    pub(crate) fn new_in(&self, catalogue: u32) {
        let newest = &mut self.grounds.borrow_mut().newest_rule;
        *newest = catalogue.max(*newest);
    }

    /// Cites something by its id.
    pub(crate) fn note(&self, id: &str) {
        let cited = &mut self.grounds.borrow_mut().cited;
        if !cited.iter().any(|known| known == id) {
            cited.push(id.to_owned());
        }
    }
}
