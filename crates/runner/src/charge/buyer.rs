//! Builds charge payments: valid ones, and the raw material for bad ones.
//!
//! Every payment holds a signed authorization entry, even where the payer is the
//! transaction's source and would need none. Its nonce ties the payment to the
//! run, and its expiry ends the payment long before the challenge does.

use chrono::{DateTime, TimeDelta, Utc};
use counterfoil_checks::charge::{Flow, Offer};
use counterfoil_checks::mpp::time_left;
use counterfoil_wire::authorization::{
    Transfer, envelope, invoke_transaction, sign_entry, sign_envelope, sponsored_transaction,
    valid_until,
};
use counterfoil_wire::mpp::{
    ChargePayload, Credential, PushType, last_ledger, payer_did, push_message,
};
use counterfoil_wire::stellar::{Keypair, Network};
use stellar_xdr::{
    AccountEntry, ScAddress, SorobanAuthorizationEntry, Transaction, TransactionEnvelope,
};

use crate::halt::{Halt, Step};
use crate::mpp::{Challenges, presenting};
use crate::session::{Answer, Draft, INCLUSION_FEE, Outgoing, Probe, Session, Signed};
use counterfoil_checks::CheckId;

/// How long a challenge with no `expires` is taken to last (Stellar charge §6).
pub(super) const DEFAULT_EXPIRY: TimeDelta = TimeDelta::minutes(5);

/// What each entry of an account locks up, in stroops.
const BASE_RESERVE: i64 = 5_000_000;

pub(super) struct Buyer<'a> {
    pub(super) session: &'a Session<'a>,
    challenges: &'a Challenges<'a>,
    /// What the first challenge offered.
    pub(super) offer: Offer,
    /// How many ledgers a challenge lasts.
    pub(super) window: u32,
    /// How many ledgers each payment lives.
    pub(super) lifetime: u32,
}

/// A 402 and the offer in it. A probe may alter either before answering.
#[derive(Clone)]
pub(super) struct Quote {
    pub(super) answer: Answer,
    pub(super) offer: Offer,
}

/// The payment that would answer a quote, for a probe to alter.
pub(super) struct Order {
    pub(super) probe: Probe,
    pub(super) quote: Quote,
    pub(super) flow: Flow,
    pub(super) signer: Keypair,
    pub(super) transfer: Transfer,
    /// The transaction's time bound. The official buyer sets one even for a sponsor.
    pub(super) max_time: Option<DateTime<Utc>>,
    pub(super) lifetime: u32,
}

/// An order that is within the cap, with the entries that will authorize it.
pub(super) struct Authorized {
    pub(super) order: Order,
    pub(super) draft: Draft,
    pub(super) entries: Vec<SorobanAuthorizationEntry>,
}

/// A payment in the record.
pub(super) struct Prepared {
    pub(super) order: Order,
    pub(super) payment: Signed,
    pub(super) envelope: TransactionEnvelope,
    /// The last ledger in which it is valid, unless that is its fault.
    pub(super) expiry: u32,
}

impl Quote {
    pub(super) fn read(session: &Session<'_>, answer: Answer) -> Step<Self> {
        let response = Some(answer.response()?).filter(|it| it.status == 402);
        let headers = &response.ok_or(Halt::Answered)?.headers;
        let offer = Offer::read(headers, session.network()).map_err(Halt::configuration)?;
        Ok(Self { answer, offer })
    }

    /// Stops if the tester's own header sits where the credential must go.
    pub(super) fn has_room_for_a_credential(&self) -> Step {
        presenting(&self.answer, &self.offer.challenge, String::new()).map(drop)
    }

    /// The request that answers this quote with a payload of `payer`'s.
    pub(super) fn answered(&self, payload: &ChargePayload, payer: &ScAddress) -> Step<Outgoing> {
        let Offer {
            challenge, terms, ..
        } = &self.offer;
        let source = payer_did(terms.network.caip2(), &payer.to_string());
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

impl Authorized {
    /// Replaces the entry with one that has this expiry, signed for this network.
    pub(super) fn sign_again(&mut self, expiry: u32, network: Network) {
        let (call, signer) = (self.order.transfer.invocation(), &self.order.signer);
        self.entries = vec![sign_entry(call, signer, self.draft.nonce, expiry, network)];
    }
}

impl<'a> Buyer<'a> {
    pub(super) fn new(
        session: &'a Session<'a>,
        challenges: &'a Challenges<'a>,
        first: &Quote,
    ) -> Self {
        let left = session.with_record(|record| {
            let expires = first.offer.challenge.expires_at()?;
            Some(time_left(record.exchange(&first.answer.id)?, expires))
        });
        let window = last_ledger(0, left.unwrap_or(DEFAULT_EXPIRY));
        Self {
            session,
            challenges,
            offer: first.offer.clone(),
            window,
            lifetime: session.lifetime(window),
        }
    }

    /// A challenge that no other probe has.
    pub(super) async fn quote(&self, check: CheckId) -> Step<Quote> {
        let (answer, _) = self.challenges.fresh(check).await?;
        let quote = Quote::read(self.session, answer)?;
        if quote.offer.terms.currency != self.offer.terms.currency {
            return Err(Halt::configuration(
                "the target changed its currency during the run, and the spend cap was set for the first",
            ));
        }
        quote.has_room_for_a_credential()?;
        Ok(quote)
    }

    /// A valid order under a fresh challenge.
    pub(super) async fn order(&self, check: CheckId, label: &'static str) -> Step<Order> {
        self.order_under(Probe::new(check, label), self.quote(check).await?)
    }

    pub(super) fn order_under(&self, probe: Probe, quote: Quote) -> Step<Order> {
        let (signer, offer) = (self.session.payer()?.clone(), &quote.offer);
        let expires = offer.challenge.expires_at();
        Ok(Order {
            probe,
            flow: offer.flow,
            transfer: offer.terms.transfer(signer.sc_address()),
            max_time: Some(expires.unwrap_or(Utc::now() + DEFAULT_EXPIRY)),
            lifetime: self.lifetime,
            signer,
            quote,
        })
    }

    /// Signs an order as it stands.
    pub(super) async fn sign(&self, order: Order) -> Step<Prepared> {
        let at_risk = order.transfer.amount;
        self.complete(self.authorize(order, at_risk).await?).await
    }

    /// Counts what an order puts at risk against the cap, and signs its one entry.
    pub(super) async fn authorize(&self, order: Order, at_risk: i128) -> Step<Authorized> {
        let challenge = &order.quote.answer;
        let draft = self.session.draft(order.probe, challenge, at_risk).await?;
        let entry = draft.sign(&order.signer, order.transfer.invocation(), order.lifetime);
        Ok(Authorized {
            order,
            draft,
            entries: vec![entry],
        })
    }

    /// Finishes a payment that the chain would take.
    pub(super) async fn complete(&self, authorized: Authorized) -> Step<Prepared> {
        let transaction = self.simulated(&authorized).await?;
        Ok(self.commit(authorized, transaction, self.session.network()))
    }

    /// Finishes a payment that the chain would not take, signing it for `network`.
    pub(super) async fn forge(&self, authorized: Authorized, network: Network) -> Step<Prepared> {
        let (unpriced, account) = self.unpriced(&authorized).await?;
        let priced = self.session.priced_alike(unpriced, &authorized.draft)?;
        Ok(self.commit(authorized, with_bid(priced, account)?, network))
    }

    /// The transaction of a payment, shown by simulation to be one that the chain would take.
    pub(super) async fn simulated(&self, authorized: &Authorized) -> Step<Transaction> {
        let (unpriced, account) = self.unpriced(authorized).await?;
        with_bid(self.session.priced(unpriced).await?, account)
    }

    /// Records a transaction as the payment, signed for `network` unless it is sponsored.
    pub(super) fn commit(
        &self,
        authorized: Authorized,
        transaction: Transaction,
        network: Network,
    ) -> Prepared {
        let envelope = match authorized.order.flow {
            Flow::Sponsored => envelope(transaction),
            _ => sign_envelope(envelope(transaction), &authorized.order.signer, network),
        };
        self.commit_envelope(authorized, envelope)
    }

    pub(super) fn commit_envelope(
        &self,
        Authorized { order, draft, .. }: Authorized,
        envelope: TransactionEnvelope,
    ) -> Prepared {
        Prepared {
            expiry: draft.ledger.saturating_add(order.lifetime),
            payment: self.session.commit(draft, &envelope),
            envelope,
            order,
        }
    }

    /// A transaction with no resources yet, and the tester's account that is its source, if one is.
    async fn unpriced(&self, authorized: &Authorized) -> Step<(Transaction, Option<AccountEntry>)> {
        let Authorized { order, entries, .. } = authorized;
        let (call, entries) = (order.transfer.to_call(), entries.clone());
        let bounded = |transaction| match order.max_time {
            Some(max_time) => valid_until(transaction, max_time.timestamp()),
            None => transaction,
        };
        if order.flow == Flow::Sponsored {
            return Ok((bounded(sponsored_transaction(call, entries)), None));
        }
        let address = order.signer.address();
        let account = self.session.rpc()?.account(&address).await?;
        let account =
            account.ok_or_else(|| Halt::setup(format!("the account {address} does not exist")))?;
        let sequence = account.seq_num.0.saturating_add(1);
        let transaction = invoke_transaction(order.signer.muxed_account(), sequence, call, entries);
        Ok((bounded(transaction), Some(account)))
    }
}

/// Bids for inclusion where the tester pays the fee. A seller's refusal of a
/// transaction whose source cannot afford it must not be taken for its fault.
fn with_bid(mut transaction: Transaction, source: Option<AccountEntry>) -> Step<Transaction> {
    let Some(account) = source else {
        return Ok(transaction);
    };
    transaction.fee = transaction.fee.saturating_add(INCLUSION_FEE);
    let spare = account.balance - (2 + i64::from(account.num_sub_entries)) * BASE_RESERVE;
    if spare < transaction.fee.into() {
        return Err(Halt::setup(format!(
            "the seller sponsors no fees, and {} has too little XLM above its reserve to pay them; see `counterfoil wallet fund`",
            account.account_id
        )));
    }
    Ok(transaction)
}
