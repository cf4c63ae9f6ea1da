//! Makes payments, sound or with one defect. A probe says what it wants in an [`Order`], and the
//! run's rail decides what that looks like.

pub(crate) mod evm;
mod solana;
pub(crate) mod stellar;
pub(crate) mod tamper;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use chrono::{DateTime, Utc};
use counterfoil_checks::charge::Flow;
use counterfoil_checks::rail::{Defect, Rail, Transfer};
use counterfoil_checks::x402::{Offer, Simulation};
use counterfoil_record::Instrument;
use counterfoil_wire::x402::{Object, Requirements};

use crate::halt::{Halt, Step};
use crate::session::{Answer, Draft, Probe, Session, Signed};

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
    Evm,
    Solana,
}

impl Payer {
    /// The payer of a run. On a network that has none, nothing gets as far as being signed.
    pub(crate) fn of(session: &Session<'_>) -> Self {
        match session.config.rail() {
            Some(Rail::Evm(_)) => Self::Evm,
            Some(Rail::Solana(_)) => Self::Solana,
            Some(Rail::Stellar(_)) | None => Self::Stellar,
        }
    }

    /// Counts an order against the cap, signs it and records it.
    pub(crate) async fn prepare(self, session: &Session<'_>, order: Order) -> Step<Prepared> {
        match self {
            Self::Stellar => stellar::prepare(session, order).await,
            Self::Evm => evm::prepare(session, order).await,
            Self::Solana => solana::prepare(session, order).await,
        }
    }

    /// The payer's address.
    pub(crate) fn address(self, session: &Session<'_>) -> Step<String> {
        let address = session
            .config
            .payer_address()
            .filter(|_| !session.config.options.read_only);
        address.ok_or_else(no_key)
    }

    /// Checks the whole plan under these terms against the spend cap, before anything is signed.
    pub(crate) async fn admit(self, session: &Session<'_>, asset: &str, price: i128) -> Step {
        session.refuse_real_money()?;
        match self {
            Self::Stellar => session.admit(&stellar::address(asset)?, price).await,
            Self::Evm => session.admit_at(price, evm::decimals(session, asset).await?),
            Self::Solana => {
                session.admit_at(price, solana::mint(session, asset).await?.decimals.into())
            }
        }
    }

    /// Stops unless the payer holds at least `amount`. An empty wallet is never the target's fault.
    pub(crate) async fn require_funds(
        self,
        session: &Session<'_>,
        asset: &str,
        amount: i128,
    ) -> Step {
        let payer = self.address(session)?;
        let held = match self {
            Self::Stellar => {
                return session
                    .require_funds(&stellar::address(asset)?, amount)
                    .await;
            }
            Self::Evm => evm::balance(session, asset, &payer).await?,
            Self::Solana => solana::balance(session, asset, &payer).await?.unwrap_or(0),
        };
        match held >= amount {
            true => Ok(()),
            false => Err(Halt::setup(format!(
                "the payer {payer} is not funded: its balance is {held} base units of {asset}, and {amount} are needed; see `counterfoil wallet fund`"
            ))),
        }
    }

    /// Does what the payer must do once, before it can pay under such terms.
    pub(crate) async fn enrol(self, session: &Session<'_>, terms: &Requirements) -> Step {
        match self {
            Self::Evm => evm::enrol(session, terms).await,
            Self::Stellar | Self::Solana => Ok(()),
        }
    }

    /// The address of an account that can pay and be paid under such terms, and holds `balance`.
    /// Call this before the range is opened.
    pub(crate) async fn helper(
        self,
        session: &Session<'_>,
        role: &'static str,
        terms: &Requirements,
        balance: i128,
    ) -> Step<String> {
        let provided = match self {
            Self::Stellar => {
                return Ok(session
                    .prepare_helper(role, &stellar::address(&terms.asset)?, balance)
                    .await?
                    .address());
            }
            Self::Evm => evm::helper(session, role, terms, balance).await,
            Self::Solana => solana::helper(session, role, &terms.asset, balance).await,
        };
        let (address, setup) = provided.map_err(|halt| match halt {
            Halt::Obstacle(_, cause) => Halt::setup(format!("the helper account {role}, whose fees the payer pays, is not ready: {cause}; see `counterfoil wallet fund`")),
            Halt::Answered => halt,
        })?;
        session.add_account(address.clone(), role, setup);
        Ok(address)
    }

    /// Whether a helper has yet to be made on chain.
    pub(crate) async fn lacks_helper(
        self,
        session: &Session<'_>,
        role: &str,
        asset: &str,
    ) -> Step<bool> {
        Ok(match self {
            Self::Stellar => session
                .balance(
                    &stellar::address(asset)?,
                    &session.payer()?.derive(role).sc_address(),
                )
                .await?
                .is_err(),
            Self::Evm => false,
            Self::Solana => solana::lacks_helper(session, role, asset).await?,
        })
    }

    /// What would become of the advertised transfer. Nothing is signed.
    pub(crate) async fn simulate(self, session: &Session<'_>, offer: &Offer) -> Step<Simulation> {
        match self {
            Self::Stellar => stellar::simulate(session, offer).await,
            Self::Evm => evm::simulate(session, offer).await,
            Self::Solana => solana::simulate(session, offer).await,
        }
    }

    /// Another token in which the payer can make this transfer, within the cap.
    pub(crate) async fn other_asset(
        self,
        session: &Session<'_>,
        transfer: &Transfer,
    ) -> Step<Option<String>> {
        let other = session.rail()?.other_token(&transfer.asset);
        let possible = match self {
            Self::Stellar => return stellar::other_asset(session, transfer).await,
            Self::Evm => evm::can_pay_in(session, &other, transfer).await?,
            Self::Solana => solana::can_pay_in(session, &other, transfer).await?,
        };
        Ok((possible && session.affords(transfer.amount)).then_some(other))
    }

    /// Whether every account holds some of this asset, as it does of the one that pays fees.
    pub(crate) fn is_native(self, session: &Session<'_>, asset: &str) -> bool {
        session.rail().is_ok_and(|it| it.is_native(asset))
    }

    /// A payload of the right shape, whose signed part is junk.
    pub(crate) fn junk(self, terms: &Requirements) -> Object {
        match self {
            Self::Evm => evm::junk(terms),
            Self::Stellar | Self::Solana => Object::from_iter([(
                "transaction".to_owned(),
                STANDARD.encode("not a transaction").into(),
            )]),
        }
    }

    /// An address that is nobody's.
    pub(crate) fn nobody(self) -> &'static str {
        match self {
            Self::Stellar => counterfoil_wire::stellar::ZERO_ACCOUNT,
            Self::Evm => "0x000000000000000000000000000000000000dEaD",
            Self::Solana => "1nc1nerator11111111111111111111111111111111",
        }
    }

    /// A network of the same kind that is not the run's.
    pub(crate) fn other_network(self, session: &Session<'_>) -> &'static str {
        match self {
            Self::Stellar => counterfoil_wire::stellar::Network::Pubnet.caip2(),
            Self::Evm => evm::other_network(session).caip2(),
            Self::Solana => "solana:4uhcVJyU9pJkvQyS88uRDiswHXSCkY3z",
        }
    }
}

impl Order {
    /// What it can cost. These defects keep a payment from ever settling. One flipped bit can be
    /// repaired by trial, so a bad signature is not among them.
    fn cost(&self) -> i128 {
        use Defect::*;
        let is_inert = matches!(
            self.defect,
            Some(
                WrongNetwork
                    | Expired
                    | NoBalance
                    | SponsorPays
                    | Unsigned
                    | NeverValid
                    | WrongSpender
            )
        );
        self.at_risk
            .unwrap_or(if is_inert { 0 } else { self.transfer.amount })
    }

    fn terms(&self) -> Step<&Requirements> {
        self.terms.as_ref().ok_or(Halt::Answered)
    }

    /// Puts the payment that was made for it in the record.
    fn commit(
        self,
        session: &Session<'_>,
        draft: Draft,
        text: String,
        payload: Object,
        expiry: u32,
    ) -> Prepared {
        let payment =
            session.commit_instrument(draft, Instrument::Transaction { envelope_xdr: text });
        Prepared {
            order: self,
            payment,
            payload,
            expiry,
        }
    }
}

/// The role of one of the run's helper accounts, from which its key is derived. `None` for the payer.
fn role_of(session: &Session<'_>, address: &str) -> Step<Option<String>> {
    session.with_record(|record| {
        let place = record
            .run
            .accounts
            .iter()
            .position(|it| it.address == address);
        let place = place
            .ok_or_else(|| Halt::harness("a payment names an account that is not the tester's"))?;
        Ok((place > 0).then(|| record.run.accounts[place].role.clone()))
    })
}

fn no_key() -> Halt {
    Halt::configuration("there is no account key to sign with")
}

fn unsent(failure: impl std::fmt::Display) -> Halt {
    Halt::setup(format!(
        "the tester's own payment fails in simulation, so it was not sent: {failure}"
    ))
}

fn cannot_spend(payer: &str, failure: impl std::fmt::Display) -> Halt {
    Halt::setup(format!(
        "the payer {payer} cannot spend the asset: {failure}"
    ))
}
