//! How an MPP charge carries terms and payments: pulled or pushed, valid or bad.

use std::sync::Mutex;

use chrono::{TimeDelta, Utc};
use counterfoil_checks::CheckId;
use counterfoil_checks::charge::{Flow, Offer, Overtaken};
use counterfoil_network::Submitted;
use counterfoil_record::Response;
use counterfoil_wire::authorization::{inner_transaction, transaction_hash};
use counterfoil_wire::mpp::{ChargePayload, Credential, PushType, payer_did, push_message};
use counterfoil_wire::stellar::{Keypair, Network, decode_xdr, encode_xdr};
use stellar_xdr::TransactionEnvelope;

use crate::buyer::{Asked, Buyer, Paying, Protocol, Purchase, Quote};
use crate::halt::{Halt, Step};
use crate::mpp::{Challenges, presenting};
use crate::payer::Prepared;
use crate::session::{Answer, Outgoing, Session};

/// How long a challenge with no `expires` is taken to last (Stellar charge §6).
pub(super) const DEFAULT_EXPIRY: TimeDelta = TimeDelta::minutes(5);

pub(super) struct Charge<'a> {
    pub(super) challenges: &'a Challenges<'a>,
    /// Bad payments that were refused under a true challenge, and the answer to each.
    pub(super) refused: Mutex<Vec<(Paying<Offer>, Answer)>>,
}

impl Protocol for Charge<'_> {
    type Offer = Offer;

    fn offer(session: &Session<'_>, response: &Response) -> Step<Offer> {
        Offer::read(&response.headers, session.network()).map_err(Halt::configuration)
    }

    /// The official buyer sets a time bound even for a sponsor.
    fn terms(
        Offer {
            challenge,
            terms,
            flow,
        }: &Offer,
    ) -> Asked {
        Asked {
            asset: terms.currency.to_string(),
            pay_to: terms.recipient.to_string(),
            price: terms.amount,
            flow: *flow,
            max_time: challenge
                .expires_at()
                .unwrap_or(Utc::now() + DEFAULT_EXPIRY),
            x402: None,
        }
    }

    async fn challenge(&self, _: &Session<'_>, check: CheckId) -> Step<Answer> {
        let (answer, challenge) = self.challenges.fresh(check).await?;
        // Nothing is signed if the tester's own header sits where the credential must go.
        presenting(&answer, &challenge, String::new())?;
        Ok(answer)
    }

    fn request(session: &Session<'_>, quote: &Quote<Offer>, prepared: &Prepared) -> Step<Outgoing> {
        let payload = match prepared.order.flow {
            Flow::Push => quote.push_proof(
                quote.push_type()?,
                &hash(prepared, session.network()),
                session.payer()?,
            ),
            _ => ChargePayload::Transaction {
                transaction: encode_xdr(&envelope(prepared)),
            },
        };
        quote.answered(&payload, &prepared.order.transfer.from)
    }

    async fn deliver(buyer: &Buyer<'_, Self>, paying: Paying<Offer>) -> Step<Purchase<Offer>> {
        submit_if_pushed(buyer.session, &paying.prepared).await?;
        present(buyer, paying).await
    }

    async fn tempt(buyer: &Buyer<'_, Self>, paying: &Paying<Offer>) -> Step<Answer> {
        submit_if_pushed(buyer.session, &paying.prepared).await?;
        let answer = buyer.send(paying).await?;
        if !answer.served() {
            note_if_overtaken(buyer.session, &paying.prepared).await?;
        }
        Ok(answer)
    }
}

impl Quote<Offer> {
    /// The request that answers this quote with a payload of `payer`'s.
    pub(super) fn answered(&self, payload: &ChargePayload, payer: &str) -> Step<Outgoing> {
        let Offer {
            challenge, terms, ..
        } = &self.offer;
        let source = payer_did(terms.network.caip2(), payer);
        let credential = Credential::new(challenge.clone(), payload, Some(source));
        presenting(&self.answer, challenge, credential.to_header())
    }

    /// The payload that presents a transaction's hash, as spelled, under this quote.
    pub(super) fn push_proof(&self, kind: PushType, hash: &str, signer: &Keypair) -> ChargePayload {
        let message = push_message(&self.offer.challenge.id, hash);
        let hash = hash.to_owned();
        match kind {
            PushType::Hash => ChargePayload::Hash { hash },
            PushType::SignedHash => ChargePayload::SignedHash {
                hash,
                source_signature: hex::encode(signer.sign(message.as_bytes())),
            },
        }
    }

    /// The push proof that the seller asks for.
    pub(super) fn push_type(&self) -> Step<PushType> {
        self.offer.terms.details.push_type().ok_or_else(|| {
            Halt::configuration("the target stopped taking pushed payments during the run")
        })
    }
}

/// The hash of a payment's transaction, in hex.
pub(super) fn hash(prepared: &Prepared, network: Network) -> String {
    hex::encode(transaction_hash(&envelope(prepared), network))
}

/// Presents a valid payment. One that is turned away goes once more under a new challenge, if that
/// has the same terms: it is the same payment, so it cannot be paid twice.
pub(super) async fn present(
    buyer: &Buyer<'_, Charge<'_>>,
    mut paying: Paying<Offer>,
) -> Step<Purchase<Offer>> {
    let session = buyer.session;
    let mut answer = buyer.send(&paying).await?;
    if deserves_another_try(session, &paying.prepared, &answer).await? {
        let quote = buyer.quote(paying.prepared.order.probe.check).await?;
        if quote.offer.terms == paying.quote.offer.terms {
            paying.quote = quote;
            answer = buyer.send(&paying).await?;
        }
    }
    let Paying { quote, prepared } = paying;
    match answer.served() {
        true => _ = session.let_land(&prepared.payment).await?,
        false => note_if_overtaken(session, &prepared).await?,
    }
    Ok(Purchase {
        quote,
        prepared,
        answer,
    })
}

/// Puts a pushed payment on chain, and waits until an RPC that is a ledger behind has it too.
pub(super) async fn submit_if_pushed(session: &Session<'_>, prepared: &Prepared) -> Step {
    if prepared.order.flow != Flow::Push {
        return Ok(());
    }
    session.store_payments()?;
    let envelope = envelope(prepared);
    let result = match session
        .rpc()?
        .submit_and_wait(&envelope, session.network())
        .await?
    {
        Submitted::Included(included) if included.applied.succeeded() => {
            return match session.is_instant() {
                true => session.follow().await.map(drop),
                false => session.wait_for_ledger(included.ledger + 1).await,
            };
        }
        Submitted::Included(included) => included.applied.result,
        Submitted::Rejected(result) => result,
    };
    Err(Halt::setup(format!(
        "the tester's own pushed payment failed with {}; give this run a funded key that nothing else is using",
        result.result.name()
    )))
}

/// A seller's RPC may have failed it for a moment. A pulled payment goes again only if it has
/// stayed off the chain, and only after the seller's own answer: a lost one may have been a 2xx.
async fn deserves_another_try(
    session: &Session<'_>,
    prepared: &Prepared,
    answer: &Answer,
) -> Step<bool> {
    Ok(match (prepared.order.flow, answer.status()) {
        (Flow::Push, Some(402 | 500..)) => true,
        (_, Some(402 | 500)) => {
            !session.let_land(&prepared.payment).await?
                && session.latest_ledger().await? + 2 < prepared.expiry
        }
        _ => false,
    })
}

/// Records that another transaction took a payment's sequence number, which alone explains a refusal.
async fn note_if_overtaken(session: &Session<'_>, prepared: &Prepared) -> Step {
    let (order, envelope) = (&prepared.order, envelope(prepared));
    let ours = inner_transaction(&envelope).map(|it| &it.seq_num);
    let Some(ours) = ours.filter(|_| order.flow == Flow::Unsponsored) else {
        return Ok(());
    };
    let (rpc, network) = (session.rpc()?, session.network());
    let account = rpc.account(&order.transfer.from).await?;
    let hash = transaction_hash(&envelope, network);
    if account.is_some_and(|it| it.seq_num >= *ours)
        && rpc.transaction(&hash, network).await?.is_none()
    {
        let ledger = session.latest_ledger().await?;
        session.record_reading(order.probe, &Overtaken { ledger });
    }
    Ok(())
}

fn envelope(prepared: &Prepared) -> TransactionEnvelope {
    let text = prepared.payload["transaction"].as_str().unwrap_or_default();
    decode_xdr(text).expect("a charge is paid on Stellar")
}
