//! Signs vouchers under the spend cap, and sends them with the total read on either side.

use counterfoil_checks::channel::{Forgery, Found, State, probe};
use counterfoil_network::{ChannelError, ChannelState};
use counterfoil_record::Instrument;
use counterfoil_wire::channel::{Action, Commitment, CommitmentKey, Payload, Terms};
use counterfoil_wire::mpp::{Challenge, Credential};
use counterfoil_wire::stellar::to_decimal;
use stellar_xdr::ScAddress;

use super::terms_of;
use crate::halt::{Halt, Step};
use crate::mpp::{Challenges, presenting};
use crate::session::{Answer, Outgoing, Probe, Session, Signed};
use counterfoil_checks::CheckId;

pub(super) struct Funder<'a> {
    pub(super) session: &'a Session<'a>,
    pub(super) channel: ScAddress,
    challenges: &'a Challenges<'a>,
    key: &'a CommitmentKey,
    deposited: i128,
    /// The last total that the seller served.
    accepted: i128,
    /// The highest total that is already counted against the cap, or already paid out. A seller's
    /// word that it is owed more counts for nothing: signing would make it true.
    counted: i128,
}

/// A fresh challenge, and the voucher that would pay it.
pub(super) struct Order {
    pub(super) probe: Probe,
    pub(super) challenge: Challenge,
    pub(super) price: i128,
    pub(super) action: Action,
    pub(super) amount: i128,
    pub(super) forgery: Option<Forgery>,
    pub(super) answer: Answer,
}

/// A voucher that is in the record.
pub(super) struct Voucher {
    pub(super) payment: Signed,
    pub(super) payload: Payload,
}

/// A valid voucher that was served.
pub(super) struct Purchase {
    pub(super) order: Order,
    pub(super) voucher: Voucher,
}

impl Order {
    /// The request that presents a voucher under this order's challenge.
    pub(super) fn carrying(&self, voucher: &Voucher) -> Step<Outgoing> {
        let credential = Credential::new(self.challenge.clone(), &voucher.payload.to_json(), None);
        presenting(&self.answer, &self.challenge, credential.to_header())
    }
}

impl<'a> Funder<'a> {
    pub(super) fn new(
        session: &'a Session<'a>,
        challenges: &'a Challenges<'a>,
        channel: ScAddress,
        state: &ChannelState,
    ) -> Step<Self> {
        Ok(Self {
            session,
            channel,
            challenges,
            key: session
                .config
                .keys
                .commitment
                .as_ref()
                .ok_or(Halt::Answered)?,
            deposited: state.deposited(),
            accepted: state.withdrawn,
            counted: state.withdrawn,
        })
    }

    pub(super) async fn order(&self, check: CheckId, label: &'static str) -> Step<Order> {
        let (answer, challenge) = self.challenges.fresh(check).await?;
        let terms = terms_of(&challenge).map_err(|_| {
            Halt::setup("a later challenge had no usable channel terms, so it was not paid")
        })?;
        let Terms {
            price,
            total,
            network,
            channel,
            ..
        } = terms;
        if channel != self.channel || network.is_some_and(|it| it != self.session.network()) {
            return Err(Halt::setup(
                "the seller changed its channel or network during the run, so nothing more was signed",
            ));
        }
        Ok(Order {
            probe: Probe::new(check, label),
            challenge,
            price,
            action: Action::Voucher,
            amount: total.unwrap_or(0).max(self.accepted).saturating_add(price),
            forgery: None,
            answer,
        })
    }

    /// Pays once. A refusal ends the check, and is never answered with a second voucher.
    pub(super) async fn buy(&mut self, check: CheckId, label: &'static str) -> Step<Purchase> {
        let order = self.order(check, label).await?;
        let (voucher, answer) = self.pay(&order).await?;
        match answer.served() {
            true => Ok(Purchase { order, voucher }),
            false => Err(Halt::Answered),
        }
    }

    /// Signs an order and sends it once.
    pub(super) async fn pay(&mut self, order: &Order) -> Step<(Voucher, Answer)> {
        let voucher = self.sign(order).await?;
        let sent = self
            .session
            .send(order.probe, order.carrying(&voucher)?, &voucher.payment);
        let answer = sent.await?;
        self.conclude(order, answer.served()).await;
        Ok((voucher, answer))
    }

    /// Sends an order that a correct seller refuses.
    pub(super) async fn tempt(&mut self, order: Order) -> Step {
        self.pay(&order).await.map(drop)
    }

    /// Notes what the seller took, and asks for its total.
    pub(super) async fn conclude(&mut self, order: &Order, served: bool) {
        if served {
            self.accepted = self.accepted.max(order.amount);
        }
        let probe = Probe::new(order.probe.check, probe::TOTAL);
        self.session
            .fetch(probe, order.answer.request.clone())
            .await;
    }

    pub(super) async fn sign(&mut self, order: &Order) -> Step<Voucher> {
        let amount = order.amount;
        if amount > self.deposited && order.probe.label != probe::OVERDRAWN {
            return Err(Halt::setup(format!(
                "the channel is used up: the next voucher would be for {amount}, and {} was \
                 deposited; top it up or open another",
                self.deposited
            )));
        }
        // A forgery counts too: a flipped bit can be found by trial.
        let rise = amount.saturating_sub(self.counted).max(0);
        self.session.charge_voucher(order.price, rise).map_err(|halt| match halt {
            Halt::Obstacle(kind, cause) if rise > order.price => {
                let cause = format!(
                    "a voucher covers all that the seller has not withdrawn, so this one would put \
                     {} more at risk: {cause}",
                    to_decimal(rise)
                );
                Halt::Obstacle(kind, cause)
            }
            other => other,
        })?;
        self.counted = self.counted.max(amount);

        let draft = self.session.draft(order.probe, &order.answer, 0).await?;
        let commitment = Commitment {
            channel: self.channel.clone(),
            network: self.session.network(),
            amount,
        };
        let signature = match order.forgery {
            Some(forgery) => forgery.sign(&commitment, self.key),
            None => commitment.sign(self.key),
        };
        let instrument = Instrument::Voucher {
            channel: self.channel.to_string(),
            amount: amount.to_string(),
            key: hex::encode(self.key.public_key()),
            signature: hex::encode(signature),
        };
        Ok(Voucher {
            payment: self.session.commit_instrument(draft, instrument),
            payload: Payload {
                action: order.action,
                amount,
                signature,
            },
        })
    }

    /// Records the channel's state for a check.
    pub(super) async fn read_state(&self, check: CheckId) -> Step<ChannelState> {
        read_state(self.session, check, &self.channel).await
    }
}

/// Records what is at a channel's address. A fault of the RPC's own is never held against it.
pub(super) async fn read_state(
    session: &Session<'_>,
    check: CheckId,
    channel: &ScAddress,
) -> Step<ChannelState> {
    let read = session.rpc()?.channel_state(channel).await;
    let found = match &read {
        Ok(state) => Found::Channel(State {
            ledger: state.ledger,
            token: state.token.to_string(),
            from: state.funder.to_string(),
            to: state.recipient.to_string(),
            commitment_key: hex::encode(state.storage.commitment_key),
            refund_waiting_period: state.refund_waiting_period,
            balance: state.balance,
            withdrawn: state.withdrawn,
            close_ledger: state.storage.close_ledger,
        }),
        Err(ChannelError::Rpc(error)) => return Err(error.clone().into()),

        Err(error) => Found::NoChannel(error.to_string()),
    };
    session.record_reading(Probe::new(check, probe::STATE), &found);
    read.map_err(|_| Halt::Answered)
}
