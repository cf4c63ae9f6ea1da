//! Builds x402 payments: valid ones, and the raw material for bad ones.

use chrono::Utc;
use counterfoil_checks::x402::{Offer, failed_at_settlement, probe};
use counterfoil_wire::authorization::{Transfer, envelope, sponsored_transaction, valid_until};
use counterfoil_wire::stellar::{Keypair, random_bytes};
use counterfoil_wire::x402::{
    PAYMENT_SIGNATURE, Payment, Requirements, encode_header, payment_identifier,
};
use stellar_xdr::{ScAddress, Transaction, TransactionEnvelope};

use super::offer_in;
use crate::halt::{Halt, Step};
use crate::session::{Answer, Draft, Outgoing, Probe, Session, Signed};
use counterfoil_checks::CheckId;

/// How often one valid payment is sent when its settlement keeps failing.
const SETTLEMENT_TRIES: usize = 3;

pub(super) struct Buyer<'a> {
    pub(super) session: &'a Session<'a>,
    /// The configured request, at the URL that answered it.
    pub(super) request: Outgoing,
    /// How many ledgers each payment lives.
    pub(super) lifetime: u32,
    token: ScAddress,
}

/// A fresh challenge and the payment that would answer it, for a probe to alter.
pub(super) struct Order {
    pub(super) probe: Probe,
    pub(super) offer: Offer,
    pub(super) signer: Keypair,
    pub(super) transfer: Transfer,
    pub(super) accepted: Requirements,
    /// The payment identifier, which a seller that requires one always gets.
    pub(super) identifier: Option<String>,
    challenge: Answer,
}

/// A payment in the record, and the request that carries it.
pub(super) struct Prepared {
    pub(super) probe: Probe,
    pub(super) payment: Signed,
    pub(super) request: Outgoing,
}

/// A valid payment and its answer.
pub(super) struct Purchase {
    pub(super) payment: Signed,
    pub(super) answer: Answer,
}

impl<'a> Buyer<'a> {
    pub(super) fn new(session: &'a Session<'a>, request: Outgoing, offer: &Offer) -> Self {
        let lifetime = session.lifetime(offer.terms.window_ledgers());
        Self {
            session,
            request,
            lifetime,
            token: offer.token.clone(),
        }
    }

    pub(super) async fn order(&self, check: CheckId, label: &'static str) -> Step<Order> {
        self.order_for(Probe::new(check, label), self.request.clone())
            .await
    }

    pub(super) async fn order_for(&self, probe: Probe, request: Outgoing) -> Step<Order> {
        let challenge = self.session.challenge(probe.check, request).await?;
        let offer = offer_in(self.session, &challenge)?;
        if offer.token != self.token {
            return Err(Halt::configuration(
                "the target changed its asset during the run, and the spend cap was set for the first",
            ));
        }
        let signer = self.session.payer()?.clone();
        Ok(Order {
            probe,
            transfer: offer.transfer_from(signer.sc_address()),
            accepted: offer.terms.clone(),
            identifier: payment_identifier::is_required(&offer.challenge).then(new_identifier),
            signer,
            offer,
            challenge,
        })
    }

    pub(super) async fn draft(&self, order: &Order, at_risk: i128) -> Step<Draft> {
        self.session
            .draft(order.probe, &order.challenge, at_risk)
            .await
    }

    /// The order's transfer, signed and shown by simulation to be one that the chain would take.
    pub(super) async fn transaction(&self, order: &Order, draft: &Draft) -> Step<Transaction> {
        let entry = draft.sign(&order.signer, order.transfer.invocation(), self.lifetime);
        self.session
            .priced(sponsored_transaction(order.transfer.to_call(), vec![entry]))
            .await
    }

    pub(super) async fn sign(&self, order: Order) -> Step<Prepared> {
        let draft = self.draft(&order, order.transfer.amount).await?;
        let transaction = self.transaction(&order, &draft).await?;
        Ok(self.wrap(order, draft, transaction))
    }

    /// Records a transaction as the order's payment and puts it in a request.
    pub(super) fn wrap(&self, order: Order, draft: Draft, transaction: Transaction) -> Prepared {
        let envelope = envelope_under(&order.offer.terms, transaction);
        let mut message = Payment::answering(&order.offer.challenge, order.accepted, &envelope);
        if let Some(identifier) = &order.identifier {
            payment_identifier::set_id(&mut message, identifier);
        }
        Prepared {
            probe: order.probe,
            payment: self.session.commit(draft, &envelope),
            request: order
                .challenge
                .request
                .with_header(PAYMENT_SIGNATURE, encode_header(&message)),
        }
    }

    /// Makes one valid payment.
    pub(super) async fn buy(&self, check: CheckId) -> Step<Purchase> {
        self.deliver(self.sign(self.order(check, probe::VALID).await?).await?)
            .await
    }

    /// Sends a valid payment. If the seller could not get it on chain, the same
    /// payment goes again, which cannot cost more than it already might.
    pub(super) async fn deliver(
        &self,
        Prepared {
            probe,
            payment,
            request,
        }: Prepared,
    ) -> Step<Purchase> {
        let mut tries = 1;
        loop {
            let answer = self.session.send(probe, request.clone(), &payment).await?;
            let failed = settlement_failed(&answer);
            let landed = (answer.served() || failed) && self.session.let_land(&payment).await?;
            if answer.served() || !failed || landed || tries == SETTLEMENT_TRIES {
                return Ok(Purchase { payment, answer });
            }
            tries += 1;
        }
    }
}

/// The envelope of a payment, with time bounds, as the official client's has. The scheme
/// asks for none, but the official facilitator cannot verify a transaction without them.
pub(crate) fn envelope_under(
    terms: &Requirements,
    transaction: Transaction,
) -> TransactionEnvelope {
    // The cast saturates, and a timeout beyond 32 bits of seconds is as good as endless.
    let seconds = terms
        .max_timeout_seconds
        .as_f64()
        .unwrap_or_default()
        .ceil() as u32;
    let max_time = Utc::now().timestamp() + i64::from(seconds);
    envelope(valid_until(transaction, max_time))
}

pub(super) fn settlement_failed(answer: &Answer) -> bool {
    answer
        .result
        .as_ref()
        .is_ok_and(|it| failed_at_settlement(&it.headers))
}

pub(super) fn new_identifier() -> String {
    format!("counterfoil_{}", hex::encode(random_bytes::<16>()))
}
