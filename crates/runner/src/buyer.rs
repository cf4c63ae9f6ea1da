//! The buyer of the suites that pay for each request: it asks for terms, has the [`Payer`] meet
//! them or miss them in one way, and sends the payment. A [`Protocol`] says how those travel.

use chrono::{DateTime, Utc};
use counterfoil_checks::charge::Flow;
use counterfoil_checks::rail::{Defect, Transfer};
use counterfoil_checks::{CheckId, Unsent, intended_defect};
use counterfoil_record::Response;
use counterfoil_wire::x402::Requirements;

use crate::halt::{Halt, Step};
use crate::payer::{Order, Payer, Prepared};
use crate::session::{Answer, Outgoing, Probe, Session};

/// The role of [`Helpers::bystander`].
pub(crate) const BYSTANDER: &str = "bystander";
const VALID: &str = counterfoil_checks::x402::probe::VALID;
/// How many payments one probe signs while the terms keep changing under it.
const QUOTES: usize = 3;

/// How a protocol carries terms and payments.
pub(crate) trait Protocol {
    /// The part of a challenge that is paid.
    type Offer: Clone;

    /// The offer in a 402.
    fn offer(session: &Session<'_>, response: &Response) -> Step<Self::Offer>;
    /// What an offer asks for.
    fn terms(offer: &Self::Offer) -> Asked;
    /// A 402 that no other probe has.
    async fn challenge(&self, session: &Session<'_>, check: CheckId) -> Step<Answer>;
    /// The request that presents a payment under a quote.
    fn request(
        session: &Session<'_>,
        quote: &Quote<Self::Offer>,
        prepared: &Prepared,
    ) -> Step<Outgoing>;
    /// Sends a valid payment, and the same one again where that is safe and may help.
    async fn deliver(
        buyer: &Buyer<'_, Self>,
        paying: Paying<Self::Offer>,
    ) -> Step<Purchase<Self::Offer>>
    where
        Self: Sized;
    /// Sends a payment that must be refused.
    async fn tempt(buyer: &Buyer<'_, Self>, paying: &Paying<Self::Offer>) -> Step<Answer>
    where
        Self: Sized;
}

/// An offer, in the same words for every protocol.
pub(crate) struct Asked {
    pub(crate) asset: String,
    pub(crate) pay_to: String,
    pub(crate) price: i128,
    pub(crate) flow: Flow,
    pub(crate) max_time: DateTime<Utc>,
    pub(crate) x402: Option<Requirements>,
}

/// A 402 and the offer in it. A probe may alter either before answering.
#[derive(Clone)]
pub(crate) struct Quote<O> {
    pub(crate) answer: Answer,
    pub(crate) offer: O,
}

/// A payment in the record, and the quote that it is to be sent under.
pub(crate) struct Paying<O> {
    pub(crate) quote: Quote<O>,
    pub(crate) prepared: Prepared,
}

/// A valid payment, and the last quote and answer that it met.
pub(crate) struct Purchase<O> {
    pub(crate) quote: Quote<O>,
    pub(crate) prepared: Prepared,
    pub(crate) answer: Answer,
}

/// The addresses of the helper accounts. Each holds the reason it is missing, which stops only the
/// probes that need it.
pub(crate) struct Helpers {
    /// Can receive the asset, so that paying it is wrong in one way only.
    pub(crate) bystander: Step<String>,
    /// Can hold the asset, and has too little of it.
    pub(crate) poor: Step<String>,
}

pub(crate) struct Buyer<'a, P> {
    pub(crate) session: &'a Session<'a>,
    pub(crate) protocol: P,
    pub(crate) helpers: Helpers,
    /// The seller's own account, once a purchase has shown it.
    pub(crate) sponsor: Option<String>,
    /// The asset of the first offer, for which the spend cap was set.
    asset: String,
    /// How many ledgers the terms let a payment live, and how many it does.
    window: u32,
    lifetime: u32,
}

impl Helpers {
    pub(crate) fn set(&mut self, role: &str, address: Step<String>) {
        match role {
            BYSTANDER => self.bystander = address,
            _ => self.poor = address,
        }
    }
}

impl Default for Helpers {
    fn default() -> Self {
        Self {
            bystander: Err(Halt::Answered),
            poor: Err(Halt::Answered),
        }
    }
}

impl<O> Quote<O> {
    pub(crate) fn read<P: Protocol<Offer = O>>(
        session: &Session<'_>,
        answer: Answer,
    ) -> Step<Self> {
        let response = Some(answer.response()?).filter(|it| it.status == 402);
        let offer = P::offer(session, response.ok_or(Halt::Answered)?)?;
        Ok(Self { answer, offer })
    }
}

impl<'a, P: Protocol> Buyer<'a, P> {
    pub(crate) fn new(
        session: &'a Session<'a>,
        protocol: P,
        first: &P::Offer,
        window: u32,
        helpers: Helpers,
    ) -> Self {
        Self {
            session,
            protocol,
            helpers,
            sponsor: None,
            asset: P::terms(first).asset,
            window,
            lifetime: session.lifetime(window),
        }
    }

    /// Fresh terms for a check.
    pub(crate) async fn quote(&self, check: CheckId) -> Step<Quote<P::Offer>> {
        self.quote_in(self.protocol.challenge(self.session, check).await?)
    }

    /// The terms in a 402, if the run may pay them.
    pub(crate) fn quote_in(&self, answer: Answer) -> Step<Quote<P::Offer>> {
        let quote = Quote::read::<P>(self.session, answer)?;
        let asked = P::terms(&quote.offer);
        if asked.asset != self.asset {
            return Err(Halt::configuration(
                "the target changed its asset during the run, and the spend cap was set for the first",
            ));
        }
        self.session
            .config
            .admit_terms(&asked.asset, &asked.pay_to)?;
        Ok(quote)
    }

    /// The order that meets a quote, but for the defect that the probe's label names. The transfer
    /// does not have that defect yet.
    pub(crate) fn order(&self, probe: Probe, quote: &Quote<P::Offer>) -> Step<Order> {
        let Asked {
            asset,
            pay_to,
            price,
            flow,
            max_time,
            x402,
        } = P::terms(&quote.offer);
        let from = Payer::of(self.session).address(self.session)?;
        Ok(Order {
            probe,
            challenge: quote.answer.clone(),
            transfer: Transfer {
                asset,
                from,
                to: pay_to,
                amount: price,
            },
            defect: intended_defect(self.session.config.suite, probe.label),
            at_risk: None,
            lifetime: self.lifetime,
            window: self.window,
            max_time: Some(max_time),
            flow,
            terms: x402,
            sponsor: self.sponsor.clone(),
        })
    }

    /// Signs an order as it stands.
    pub(crate) async fn sign(
        &self,
        quote: Quote<P::Offer>,
        order: Order,
    ) -> Step<Paying<P::Offer>> {
        let prepared = Payer::of(self.session).prepare(self.session, order).await?;
        Ok(Paying { quote, prepared })
    }

    /// Signs a valid payment under fresh terms.
    pub(crate) async fn valid(&self, probe: Probe) -> Step<Paying<P::Offer>> {
        let quote = self.quote(probe.check).await?;
        let order = self.order(probe, &quote)?;
        self.sign(quote, order).await
    }

    /// Sends a payment once, under its quote.
    pub(crate) async fn send(&self, Paying { quote, prepared }: &Paying<P::Offer>) -> Step<Answer> {
        let request = P::request(self.session, quote, prepared)?;
        self.session
            .send(prepared.order.probe, request, &prepared.payment)
            .await
    }

    /// Makes one valid payment. If the seller turns it down and names other terms, those are paid.
    pub(crate) async fn buy(&self, check: CheckId) -> Step<Purchase<P::Offer>> {
        let mut quotes = 1;
        loop {
            let purchase = P::deliver(self, self.valid(Probe::new(check, VALID)).await?).await?;
            let Purchase {
                quote,
                prepared,
                answer,
            } = &purchase;
            if quotes == QUOTES
                || !self.was_overtaken(quote, prepared, answer)
                || self.session.is_spent(&prepared.payment).await?
            {
                return Ok(purchase);
            }
            quotes += 1;
        }
    }

    /// Pays with a short lifetime. If that payment dies unserved, the seller may only be slow, so
    /// one more gets as long as the terms allow.
    pub(crate) async fn first_purchase(&mut self, check: CheckId) -> Step<Purchase<P::Offer>> {
        let first = self.buy(check).await?;
        if !matches!(first.answer.status(), Some(402 | 500..)) {
            return Ok(first);
        }
        match self.session.longer_lifetime(self.window, self.lifetime) {
            Some(longer) if !self.session.resolve(&first.prepared.payment).await? => {
                self.lifetime = longer;
                self.buy(check).await
            }
            _ => Ok(first),
        }
    }

    /// Sends the payment with the defect that a probe's label names, after `alter` has had its way
    /// with the quote. `None` if that payment cannot be made, and the record then says why.
    pub(crate) async fn tempt(
        &self,
        probe: Probe,
        alter: fn(&mut Quote<P::Offer>, &mut Order),
    ) -> Step<Option<(Paying<P::Offer>, Answer)>> {
        let mut quotes = 1;
        loop {
            let issued = self.quote(probe.check).await?;
            let (mut quote, mut order) = (issued.clone(), self.order(probe, &issued)?);
            if let Some(reason) = self.spoil(&mut order).await? {
                self.session.record_reading(probe, &Unsent::because(reason));
                return Ok(None);
            }
            alter(&mut quote, &mut order);
            let paying = self.sign(quote, order).await?;
            let answer = P::tempt(self, &paying).await?;
            let is_moot = self.was_overtaken(&issued, &paying.prepared, &answer)
                && !self.session.honours_old_quotes();
            if quotes == QUOTES || !is_moot {
                return Ok(Some((paying, answer)));
            }
            quotes += 1;
        }
    }

    /// Gives an order's transfer its defect, or says why it cannot have it.
    async fn spoil(&self, order: &mut Order) -> Step<Option<&'static str>> {
        let (session, transfer) = (self.session, &mut order.transfer);
        let payer = Payer::of(session);
        match order.defect {
            Some(Defect::Underpaid) => transfer.amount /= 2,
            Some(Defect::Overpaid) => {
                transfer.amount = transfer.amount.saturating_add(1);
                if !session.affords(transfer.amount) {
                    return Ok(Some("it is above --max-payment"));
                }
            }
            Some(Defect::WrongRecipient) => transfer.to = self.helpers.bystander.clone()?,
            Some(Defect::WrongAsset) => match payer.other_asset(session, transfer).await? {
                Some(asset) => transfer.asset = asset,
                None => {
                    return Ok(Some(
                        "no other token can be paid to this recipient within the cap",
                    ));
                }
            },
            Some(Defect::NoBalance) if payer.is_native(session, &transfer.asset) => {
                return Ok(Some("every account holds XLM"));
            }
            Some(Defect::NoBalance) => transfer.from = self.helpers.poor.clone()?,
            _ => {}
        }
        Ok(None)
    }

    /// Whether a refusal may be for something that happened after the payment was signed: the terms
    /// changed, or a rate limit held it back until it expired.
    fn was_overtaken(&self, quote: &Quote<P::Offer>, prepared: &Prepared, answer: &Answer) -> bool {
        if answer.status() != Some(402) || prepared.order.flow == Flow::Push {
            return false;
        }
        let essence = |offer| {
            let it = P::terms(offer);
            (it.asset, it.pay_to, it.price)
        };
        let now = Quote::read::<P>(self.session, answer.clone());
        let ledger = self
            .session
            .with_record(|record| record.exchange(&answer.id)?.answered_ledger);
        now.as_ref()
            .is_ok_and(|now| essence(&now.offer) != essence(&quote.offer))
            || (answer.was_held_back && ledger >= Some(prepared.expiry))
    }
}
