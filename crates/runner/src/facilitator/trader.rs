//! The tester as both parties to a sale: its accounts, its terms and its valid payments.

use counterfoil_checks::facilitator::{Endpoint, Listing};
use counterfoil_wire::authorization::{Transfer, sponsored_transaction};
use counterfoil_wire::stellar::{Keypair, parse_address};
use counterfoil_wire::x402::{FacilitatorRequest, Requirements};
use stellar_xdr::{Transaction, TransactionEnvelope};

use super::{message, own_price, post, terms};
use crate::halt::{Halt, Step};
use crate::session::{Answer, Draft, Probe, Session, Signed};
use crate::x402::envelope_under;

/// A correct facilitator settles two payments, and a third price must be left to verify against.
const PRICES_HELD: i128 = 3;

pub(super) struct Trader<'a> {
    pub(super) session: &'a Session<'a>,
    pub(super) buyer: &'a Keypair,
    /// The `payTo` of the terms.
    pub(super) payee: Keypair,
    /// Can receive the asset and holds none. It is missing unless a check needs it.
    pub(super) bystander: Step<Keypair>,
    pub(super) terms: Requirements,
    /// The transfer that meets the terms.
    pub(super) transfer: Transfer,
    /// How many ledgers each payment lives.
    pub(super) lifetime: u32,
    /// The answer to `/supported`, which stands where a seller's challenge would.
    opening: Answer,
}

/// A payment in the record, and the body that carries it.
#[derive(Clone)]
pub(super) struct Prepared {
    pub(super) probe: Probe,
    pub(super) payment: Signed,
    pub(super) message: FacilitatorRequest,
}

impl<'a> Trader<'a> {
    /// Readies the accounts and opens the ledger range.
    pub(super) async fn prepare(
        session: &'a Session<'a>,
        opening: Answer,
        listing: &Listing,
    ) -> Step<Self> {
        let buyer = session.payer()?;
        let mut terms = terms(session, listing, "");
        let token = parse_address(&terms.asset).map_err(Halt::configuration)?;
        let price = own_price(session);
        session.admit(&token, price).await?;
        session.require_funds(&token, 0).await?;
        // Preparing a helper takes back what earlier runs paid it, so funds are counted after.
        let payee = session.prepare_helper("payee", &token, 0).await?;
        let mut bystander = Err(Halt::Answered);
        if ["FAC-06", "FAC-10", "FAC-11"]
            .iter()
            .any(|it| session.plans(it))
        {
            bystander = session.prepare_helper("bystander", &token, 0).await;
        }
        session
            .require_funds(&token, price.saturating_mul(PRICES_HELD))
            .await?;
        session.open_range().await?;
        terms.pay_to = payee.address();
        Ok(Self {
            session,
            buyer,
            bystander,
            transfer: Transfer {
                token,
                from: buyer.sc_address(),
                to: payee.sc_address(),
                amount: price,
            },
            lifetime: session.lifetime(terms.window_ledgers()),
            payee,
            terms,
            opening,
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
        let draft = self.draft(probe, transfer.amount).await?;
        let entry = draft.sign(self.buyer, transfer.invocation(), self.lifetime);
        let transaction = sponsored_transaction(transfer.to_call(), vec![entry]);
        let priced = self.session.priced(transaction).await?;
        Ok(self.wrap(probe, draft, &self.envelope(priced)))
    }

    pub(super) fn envelope(&self, transaction: Transaction) -> TransactionEnvelope {
        envelope_under(&self.terms, transaction)
    }

    /// Records an envelope as a payment, and puts it in a body with the terms.
    pub(super) fn wrap(
        &self,
        probe: Probe,
        draft: Draft,
        envelope: &TransactionEnvelope,
    ) -> Prepared {
        Prepared {
            probe,
            payment: self.session.commit(draft, envelope),
            message: message(self.terms.clone(), envelope),
        }
    }

    /// Sends a payment that must not settle, so that a lost answer can be asked for again.
    pub(super) async fn offer(&self, endpoint: Endpoint, it: &Prepared) -> Step<Answer> {
        let request = post(self.session, endpoint, &it.message);
        self.session.send_bad(it.probe, request, &it.payment).await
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
