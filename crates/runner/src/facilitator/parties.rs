//! The tester as both parties to a sale: its accounts, its terms and its valid payments.

use counterfoil_checks::facilitator::{Endpoint, Listing, may_be_outage, probe};
use counterfoil_record::Exchange;
use counterfoil_wire::authorization::{Transfer, sponsored_transaction};
use counterfoil_wire::stellar::{Keypair, parse_address};
use counterfoil_wire::x402::{FacilitatorRequest, Requirements};
use stellar_xdr::{Transaction, TransactionEnvelope};

use super::{message, own_price, post, terms};
use crate::halt::{Halt, Step};
use crate::session::{Answer, Draft, Probe, Session, Signed};
use crate::x402::envelope_under;
use counterfoil_checks::id;

/// A correct facilitator settles two payments, and a third price must be left to verify against.
const PRICES_HELD: i128 = 3;

/// How far behind the tester's RPC a facilitator's may be.
const LAG_LEDGERS: u32 = 3;

const PAYEE: &str = "payee";

pub(super) struct Parties<'a> {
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
        let buyer = session.payer()?;
        let mut terms = terms(session, listing, "");
        let token = parse_address(&terms.asset).map_err(Halt::configuration)?;
        let price = own_price(session);
        session.admit(&token, price).await?;
        session.require_funds(&token, 0).await?;
        let address = buyer.derive(PAYEE).sc_address();
        let is_new = session.balance(&token, &address).await?.is_err();
        // Preparing a helper takes back what earlier runs paid it, so funds are counted after.
        let payee = session.prepare_helper(PAYEE, &token, 0).await?;
        let mut bystander = Err(Halt::Answered);
        if [id::FAC_06, id::FAC_10, id::FAC_11]
            .iter()
            .any(|it| session.plans(*it))
        {
            bystander = session.prepare_helper("bystander", &token, 0).await;
        }
        session
            .require_funds(&token, price.saturating_mul(PRICES_HELD))
            .await?;
        session.open_range().await?;
        if is_new && !session.is_instant() {
            // A facilitator whose RPC lags would not find the new accounts, and refuse for that.
            let ready = session.latest_ledger().await? + LAG_LEDGERS;
            session.wait_for_ledger(ready).await?;
        }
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
