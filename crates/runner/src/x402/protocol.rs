//! How x402 carries terms and payments.

use chrono::{DateTime, TimeDelta, Utc};
use counterfoil_checks::CheckId;
use counterfoil_checks::charge::Flow;
use counterfoil_checks::x402::{Offer, failed_at_settlement};
use counterfoil_record::Response;
use counterfoil_wire::authorization::{envelope, valid_until};
use counterfoil_wire::stellar::random_bytes;
use counterfoil_wire::x402::{
    PAYMENT_SIGNATURE, Payment, Requirements, VERSION, encode_header, payment_identifier,
};
use stellar_xdr::{Transaction, TransactionEnvelope};

use crate::buyer::{Asked, Buyer, Paying, Protocol, Purchase, Quote};
use crate::halt::{Halt, Step};
use crate::payer::Prepared;
use crate::session::{Answer, Outgoing, Session};

/// How often one valid payment is sent while the seller turns it away.
const TRIES: usize = 3;

pub(super) struct X402 {
    /// The configured request, at the URL that answered it.
    pub(super) request: Outgoing,
}

impl Protocol for X402 {
    type Offer = Offer;

    fn offer(session: &Session<'_>, response: &Response) -> Step<Offer> {
        Offer::read(&response.headers, session.rail()?).map_err(Halt::configuration)
    }

    fn terms(offer: &Offer) -> Asked {
        Asked {
            asset: offer.token.clone(),
            pay_to: offer.pay_to.clone(),
            price: offer.price,
            flow: Flow::Sponsored,
            max_time: max_time(&offer.terms),
            x402: Some(offer.terms.clone()),
        }
    }

    async fn challenge(&self, session: &Session<'_>, check: CheckId) -> Step<Answer> {
        session.challenge(check, session.again(&self.request)).await
    }

    /// A seller that requires a payment identifier gets a new one each time.
    fn request(_: &Session<'_>, quote: &Quote<Offer>, prepared: &Prepared) -> Step<Outgoing> {
        let identifier =
            payment_identifier::is_required(&quote.offer.challenge).then(new_identifier);
        Ok(identified(quote, prepared, identifier.as_deref()))
    }

    async fn deliver(buyer: &Buyer<'_, Self>, paying: Paying<Offer>) -> Step<Purchase<Offer>> {
        let request = Self::request(buyer.session, &paying.quote, &paying.prepared)?;
        deliver_in(buyer.session, paying, request).await
    }

    async fn tempt(buyer: &Buyer<'_, Self>, paying: &Paying<Offer>) -> Step<Answer> {
        buyer.send(paying).await
    }
}

/// The request that presents a payment under this identifier, or under none.
pub(super) fn identified(
    Quote { answer, offer }: &Quote<Offer>,
    prepared: &Prepared,
    identifier: Option<&str>,
) -> Outgoing {
    let mut message = Payment {
        x402_version: VERSION,
        resource: offer.challenge.resource.clone(),
        accepted: offer.terms.clone(),
        payload: prepared.payload.clone(),
        extensions: offer.challenge.extensions.clone(),
    };
    if let Some(identifier) = identifier {
        payment_identifier::set_id(&mut message, identifier);
    }
    answer
        .request
        .with_header(PAYMENT_SIGNATURE, encode_header(&message))
}

/// Sends a valid payment. The seller's RPC may fail it for a moment, so one that is turned away on
/// unchanged terms goes again, which cannot cost more than it already might.
pub(super) async fn deliver_in(
    session: &Session<'_>,
    Paying { quote, prepared }: Paying<Offer>,
    request: Outgoing,
) -> Step<Purchase<Offer>> {
    let (probe, payment) = (prepared.order.probe, &prepared.payment);
    let mut tries = 1;
    loop {
        let answer = session.send(probe, request.clone(), payment).await?;
        let failed = settlement_failed(&answer);
        let now = Quote::read::<X402>(session, answer.clone());
        let turned_away = failed || now.is_ok_and(|it| it.offer.terms == quote.offer.terms);
        let landed = match answer.served() || failed {
            true => session.let_land(payment).await?,
            false => turned_away && session.is_spent(payment).await?,
        };
        if !turned_away || answer.served() || landed || tries == TRIES {
            return Ok(Purchase {
                quote,
                prepared,
                answer,
            });
        }
        session.pause().await;
        tries += 1;
    }
}

/// The envelope of a payment, with time bounds, as the official client's has. The scheme asks for
/// none, but the official facilitator cannot verify a transaction without them.
pub(crate) fn envelope_under(
    terms: &Requirements,
    transaction: Transaction,
) -> TransactionEnvelope {
    envelope(valid_until(transaction, max_time(terms).timestamp()))
}

pub(crate) fn max_time(terms: &Requirements) -> DateTime<Utc> {
    // The cast saturates, and a timeout beyond 32 bits of seconds is as good as endless.
    let seconds = terms
        .max_timeout_seconds
        .as_f64()
        .unwrap_or_default()
        .ceil() as u32;
    Utc::now() + TimeDelta::seconds(seconds.into())
}

pub(super) fn settlement_failed(answer: &Answer) -> bool {
    answer
        .response()
        .is_ok_and(|it| failed_at_settlement(&it.headers))
}

pub(super) fn new_identifier() -> String {
    format!("counterfoil_{}", hex::encode(random_bytes::<16>()))
}
