//! The tester as both parties to a sale: its accounts, its terms and its valid payments.

use counterfoil_checks::charge::Flow;
use counterfoil_checks::facilitator::{Endpoint, Listing, may_be_outage, probe};
use counterfoil_checks::rail::{Defect, Transfer};
use counterfoil_record::Exchange;
use counterfoil_wire::x402::{FacilitatorRequest, Requirements};

use super::{message, own_price, post, terms};
use crate::buyer::BYSTANDER;
use crate::halt::{Halt, Step};
use crate::payer::{self, Order, Payer};
use crate::session::{Answer, Draft, Probe, Session, Signed};
use crate::x402::max_time;
use counterfoil_checks::id;

/// A correct facilitator settles two payments, and a third price must be left to verify against.
const PRICES_HELD: i128 = 3;

/// How far behind the tester's RPC a facilitator's may be.
const LAG_LEDGERS: u32 = 3;

const PAYEE: &str = "payee";

pub(super) struct Parties<'a> {
    pub(super) session: &'a Session<'a>,

    /// Can receive the asset and holds none. It is missing unless a check needs it.
    pub(super) bystander: Step<String>,
    pub(super) terms: Requirements,
    /// The transfer that meets the terms.
    pub(super) transfer: Transfer,
    /// How many ledgers each payment lives.
    pub(super) lifetime: u32,
    /// The answer to `/supported`, which stands where a seller's challenge would.
    opening: Answer,
    /// The payment that shows the facilitator to be up, and the ledger it was signed at.
    witness: Option<(Prepared, u32)>,
}

/// A payment in the record, and the body that carries it.
#[derive(Clone)]
pub(super) struct Prepared {
    pub(super) probe: Probe,
    pub(super) payment: Signed,
    pub(super) message: FacilitatorRequest,
}

impl<'a> Parties<'a> {
    /// Readies the accounts and opens the ledger range.
    pub(super) async fn prepare(
        session: &'a Session<'a>,
        opening: Answer,
        listing: &Listing,
    ) -> Step<Self> {
        let (payer, price, mut terms) = (
            Payer::of(session),
            own_price(session)?,
            terms(session, listing)?,
        );
        let (buyer, asset) = (payer.address(session)?, terms.asset.clone());
        payer.admit(session, &asset, price).await?;
        payer.require_funds(session, &asset, 0).await?;
        if matches!(payer, Payer::Evm) && !session.config.permit2 {
            let domain = payer::evm::domain(session, &asset).await?;
            let (name, version) = domain.ok_or_else(|| Halt::configuration("the token does not give the name and version that EIP-3009 needs; add --permit2"))?;
            (terms.rest["extra"]["name"], terms.rest["extra"]["version"]) =
                (name.into(), version.into());
        }
        let is_new = payer.lacks_helper(session, PAYEE, &asset).await?;
        let needs_bystander = [id::FAC_06, id::FAC_10, id::FAC_11]
            .iter()
            .any(|it| session.plans(*it));
        let helpers = [(PAYEE, 0), (BYSTANDER, 0)];
        // Preparing a helper takes back what earlier runs paid it, so funds are counted after.
        session
            .prepare_together(&asset, &helpers[..1 + usize::from(needs_bystander)])
            .await;
        terms.pay_to = payer.helper(session, PAYEE, &terms, 0).await?;
        let mut bystander = Err(Halt::Answered);
        if needs_bystander {
            bystander = payer.helper(session, BYSTANDER, &terms, 0).await;
        }
        payer
            .require_funds(session, &asset, price.saturating_mul(PRICES_HELD))
            .await?;
        payer.enrol(session, &terms).await?;
        session.open_range().await?;
        if is_new && !session.is_instant() {
            // A facilitator whose RPC lags would not find the new accounts, and refuse for that.
            let ready = session.latest_ledger().await? + LAG_LEDGERS;
            session.wait_for_ledger(ready).await?;
        }
        Ok(Self {
            session,
            bystander,
            transfer: Transfer {
                asset,
                from: buyer,
                to: terms.pay_to.clone(),
                amount: price,
            },
            lifetime: session.lifetime(terms.window_ledgers()),
            terms,
            opening,
            witness: None,
        })
    }

    pub(super) async fn draft(&self, probe: Probe, at_risk: i128) -> Step<Draft> {
        self.session.draft(probe, &self.opening, at_risk).await
    }

    /// A payment with nothing wrong.
    pub(super) async fn valid(&self, probe: Probe) -> Step<Prepared> {
        self.sound(probe, &self.transfer).await
    }

    /// A transfer that the chain would take, offered against the terms whether or not it meets them.
    pub(super) async fn sound(&self, probe: Probe, transfer: &Transfer) -> Step<Prepared> {
        self.pay(probe, transfer, None).await
    }

    /// A transfer with a defect that its rail's payer knows how to give it.
    pub(super) async fn pay(
        &self,
        probe: Probe,
        transfer: &Transfer,
        defect: Option<Defect>,
    ) -> Step<Prepared> {
        let order = Order {
            probe,
            challenge: self.opening.clone(),
            transfer: transfer.clone(),
            defect,
            at_risk: None,
            lifetime: self.lifetime,
            window: self.terms.window_ledgers(),
            max_time: Some(max_time(&self.terms)),
            flow: Flow::Sponsored,
            terms: Some(self.terms.clone()),
            sponsor: None,
        };
        let made = Payer::of(self.session).prepare(self.session, order).await?;
        Ok(Prepared {
            probe,
            payment: made.payment,
            message: message(made.payload, self.terms.clone()),
        })
    }

    /// Sends a payment that must not settle. Only `/verify` can be asked again for a lost answer.
    pub(super) async fn offer(&self, endpoint: Endpoint, it: &Prepared) -> Step<Answer> {
        let request = post(self.session, endpoint, &it.message);
        match endpoint {
            Endpoint::Verify => self.session.show(it.probe, request, &it.payment).await,
            Endpoint::Settle => self.session.send(it.probe, request, &it.payment).await,
        }
    }

    /// If an outage would explain the answer to a bad payment, sends that payment again alone,
    /// and then a valid one, so that a judge can tell which of the two was the cause.
    pub(super) async fn rule_out_outage(
        &mut self,
        endpoint: Endpoint,
        bad: &Prepared,
        answer: &Answer,
    ) -> Step {
        let session = self.session;
        if !recorded(session, answer, may_be_outage)
            || !recorded(session, &self.offer(endpoint, bad).await?, may_be_outage)
        {
            return Ok(());
        }
        let ledger = session.latest_ledger().await?;
        let witness = match self.witness.take() {
            Some(known) if ledger + 2 < known.1 + self.lifetime => known,
            _ => {
                let probe = Probe::new(id::FAC_02, probe::STILL_UP);
                (self.valid(probe).await?, ledger)
            }
        };
        self.offer(Endpoint::Verify, &witness.0).await?;
        self.witness = Some(witness);
        Ok(())
    }
}

impl Prepared {
    /// Changes the terms on both sides, as if the seller had asked for others.
    pub(super) fn asking(mut self, change: impl FnOnce(&mut Requirements)) -> Self {
        change(&mut self.message.payment_requirements);
        self.message.payment_payload.accepted = self.message.payment_requirements.clone();
        self
    }
}

/// Reads an answer as the judges will: from the record.
pub(super) fn recorded(session: &Session<'_>, answer: &Answer, is: fn(&Exchange) -> bool) -> bool {
    session.with_record(|record| record.exchange(&answer.id).is_some_and(is))
}
