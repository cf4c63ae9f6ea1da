//! Gets a payment to the seller: pulled or pushed, valid or bad.

use counterfoil_checks::charge::{Flow, Overtaken, probe};
use counterfoil_network::Submitted;
use counterfoil_wire::authorization::{inner_transaction, transaction_hash};
use counterfoil_wire::mpp::ChargePayload;
use counterfoil_wire::stellar::encode_xdr;
use futures::future::{BoxFuture, join_all};

use super::buyer::{Buyer, Prepared, Quote};
use crate::halt::{Halt, Step};
use crate::session::{Answer, Outgoing};
use counterfoil_checks::CheckId;

/// A valid payment, and the last quote and answer that it met.
pub(super) struct Purchase {
    pub(super) prepared: Prepared,
    pub(super) quote: Quote,
    pub(super) answer: Answer,
}

/// Builds one bad payment, or records why it cannot be built and gives `None`.
pub(super) type Bad<'a> = BoxFuture<'a, Step<Option<Prepared>>>;

impl Prepared {
    /// The transaction's hash, in hex.
    pub(super) fn hash(&self) -> String {
        let network = self.order.quote.offer.terms.network;
        hex::encode(transaction_hash(&self.envelope, network))
    }

    /// The request that presents this payment under a quote.
    pub(super) fn under(&self, quote: &Quote) -> Step<Outgoing> {
        let payload = match self.order.flow {
            Flow::Push => quote.push_proof(quote.push_type()?, &self.hash(), &self.order.signer),
            _ => ChargePayload::Transaction {
                transaction: encode_xdr(&self.envelope),
            },
        };
        quote.answered(&payload, &self.order.transfer.from)
    }
}

impl Buyer<'_> {
    /// Makes one valid payment, as the challenge asks.
    pub(super) async fn buy(&self, check: CheckId) -> Step<Purchase> {
        let prepared = self.sign(self.order(check, probe::VALID).await?).await?;
        self.submit_if_pushed(&prepared).await?;
        self.deliver(prepared).await
    }

    /// Presents a valid payment. One that is turned away goes once more under a
    /// new challenge: it is the same payment, so it cannot be paid twice.
    pub(super) async fn deliver(&self, prepared: Prepared) -> Step<Purchase> {
        let mut quote = prepared.order.quote.clone();
        let mut answer = self.present(&prepared, &quote).await?;
        if self.deserves_another_try(&prepared, &answer).await? {
            quote = self.quote(prepared.order.probe.check).await?;
            answer = self.present(&prepared, &quote).await?;
        }
        if answer.served() {
            self.session.let_land(&prepared.payment).await?;
        } else {
            self.note_if_overtaken(&prepared).await?;
        }
        Ok(Purchase {
            prepared,
            quote,
            answer,
        })
    }

    /// Sends one check's bad payments. They go together if they are sponsored:
    /// one can cost another its turn only by being submitted, which is the fault
    /// they look for. Otherwise each needs the payer's next sequence number.
    pub(super) async fn send_all(&self, payments: Vec<Bad<'_>>) -> Step {
        let mut sends = Vec::new();
        for payment in payments {
            sends.push(async {
                match payment.await? {
                    Some(prepared) => self.send_bad(&prepared).await,
                    None => Ok(()),
                }
            });
        }
        let mut outcomes = Vec::new();
        if self.offer.flow == Flow::Sponsored {
            outcomes = join_all(sends).await;
        } else {
            for send in sends {
                outcomes.push(send.await);
            }
        }
        // An obstacle is kept in preference to an answer, which is in the record already.
        let halts = outcomes.into_iter().filter_map(Result::err);
        halts
            .min_by_key(|it| matches!(it, Halt::Answered))
            .map_or(Ok(()), Err)
    }

    /// Sends a payment that must be refused.
    pub(super) async fn send_bad(&self, prepared: &Prepared) -> Step {
        let Prepared { order, payment, .. } = prepared;
        self.submit_if_pushed(prepared).await?;
        let request = prepared.under(&order.quote)?;
        let answer = self.session.send(order.probe, request, payment).await?;
        match answer.served() {
            true => Ok(()),
            false => self.note_if_overtaken(prepared).await,
        }
    }

    /// Puts a pushed payment on chain, and waits until an RPC that is a ledger behind has it too.
    pub(super) async fn submit_if_pushed(&self, prepared: &Prepared) -> Step {
        if prepared.order.flow != Flow::Push {
            return Ok(());
        }
        let session = self.session;
        session.store_payments()?;
        let submitted = (session.rpc()?).submit_and_wait(&prepared.envelope, session.network());
        let result = match submitted.await? {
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

    async fn present(&self, prepared: &Prepared, quote: &Quote) -> Step<Answer> {
        let (probe, request) = (prepared.order.probe, prepared.under(quote)?);
        self.session.send(probe, request, &prepared.payment).await
    }

    /// A seller's RPC may have failed it for a moment. A pulled payment goes again only if it has
    /// stayed off the chain, and only after the seller's own answer: a lost one may have been a 2xx.
    async fn deserves_another_try(&self, prepared: &Prepared, answer: &Answer) -> Step<bool> {
        let session = self.session;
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
    async fn note_if_overtaken(&self, prepared: &Prepared) -> Step {
        let (session, order) = (self.session, &prepared.order);
        let ours = inner_transaction(&prepared.envelope).map(|it| &it.seq_num);
        let Some(ours) = ours.filter(|_| order.flow == Flow::Unsponsored) else {
            return Ok(());
        };
        let (rpc, network) = (session.rpc()?, session.network());
        let account = rpc.account(&order.signer.address()).await?;
        let hash = transaction_hash(&prepared.envelope, network);
        if account.is_some_and(|it| it.seq_num >= *ours)
            && rpc.transaction(&hash, network).await?.is_none()
        {
            let ledger = session.latest_ledger().await?;
            session.record_reading(order.probe, &Overtaken { ledger });
        }
        Ok(())
    }
}
