//! Makes payments, sound or with one defect. A probe says what it wants in an [`Order`], and the
//! run's rail decides what that looks like.

mod stellar;
pub(crate) mod tamper;

use chrono::{DateTime, Utc};
use counterfoil_checks::charge::Flow;
use counterfoil_checks::rail::{Defect, Transfer};
use counterfoil_wire::x402::{Object, Requirements};

use crate::halt::Step;
use crate::session::{Answer, Probe, Session, Signed};

/// A payment to be made.
#[derive(Clone)]
pub(crate) struct Order {
    pub(crate) probe: Probe,
    /// The answer whose terms it meets. Its nonce commits to this.
    pub(crate) challenge: Answer,
    /// The transfer, from the payer or a helper. It has the defect already, if that is in its terms.
    pub(crate) transfer: Transfer,
    /// The one thing that is to be wrong with it.
    pub(crate) defect: Option<Defect>,
    /// The most that it can cost, if that is not its amount.
    pub(crate) at_risk: Option<i128>,
    /// How many ledgers it lives.
    pub(crate) lifetime: u32,
    /// How many ledgers its terms let it live.
    pub(crate) window: u32,
    /// When its terms run out.
    pub(crate) max_time: Option<DateTime<Utc>>,
    /// Who submits it.
    pub(crate) flow: Flow,
    /// The x402 option that it answers.
    pub(crate) terms: Option<Requirements>,
    /// The account from which the seller submits payments, for the defects that name it.
    pub(crate) sponsor: Option<String>,
}

/// A payment that is in the record, and so may be sent.
#[derive(Clone)]
pub(crate) struct Prepared {
    pub(crate) order: Order,
    pub(crate) payment: Signed,
    /// The payment as x402's `payload` carries it.
    pub(crate) payload: Object,
    /// The last ledger in which it is valid, unless that is its defect.
    pub(crate) expiry: u32,
}

/// The payer of one rail.
#[derive(Clone, Copy)]
pub(crate) enum Payer {
    Stellar,
}

impl Payer {
    /// The payer of a run.
    pub(crate) fn of(_: &Session<'_>) -> Self {
        Self::Stellar
    }

    /// Counts an order against the cap, signs it and records it.
    pub(crate) async fn prepare(self, session: &Session<'_>, order: Order) -> Step<Prepared> {
        match self {
            Self::Stellar => stellar::prepare(session, order).await,
        }
    }

    /// The payer's address.
    pub(crate) fn address(self, session: &Session<'_>) -> Step<String> {
        match self {
            Self::Stellar => Ok(session.payer()?.address()),
        }
    }

    /// Another token in which the payer can make this transfer, within the cap.
    pub(crate) async fn other_asset(
        self,
        session: &Session<'_>,
        transfer: &Transfer,
    ) -> Step<Option<String>> {
        match self {
            Self::Stellar => stellar::other_asset(session, transfer).await,
        }
    }

    /// Whether every account holds some of this asset, as it does of the one that pays fees.
    pub(crate) fn is_native(self, session: &Session<'_>, asset: &str) -> bool {
        match self {
            Self::Stellar => asset == session.network().xlm(),
        }
    }
}
