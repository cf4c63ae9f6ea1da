//! Throwaway payers, so that runs can go side by side: a record must explain every transfer of its
//! own accounts, so no two runs may share one.
//!
//! Their keys are derived from the owner's and a number, so they can be found again after a crash
//! with nothing but the owner's key. An account exists only while it is lent, and creating it is
//! what claims its number.

use counterfoil_network::SubmitError;
use counterfoil_wire::stellar::Keypair;
use futures::StreamExt;
use stellar_xdr::{CreateAccountOp, Operation, OperationBody};

use super::classic::{Held, existing, operation, pay, trust};
use super::{NETWORK, Wallet, WalletError};

/// How many throwaway payers one key has.
pub const MAX_THROWAWAYS: usize = 200;
/// Every helper account that a run derives from its payer.
pub(crate) const HELPER_ROLES: [&str; 4] = ["bystander", "one-price", "penniless", "payee"];

/// Stroops for a payer's reserves and fees, and for the helpers that it creates.
const WORKING_XLM: i64 = 150_000_000;
/// A transaction takes 20 signatures, and one is the owner's.
const PAYERS_AT_ONCE: usize = 19;
const SWEEPS_AT_ONCE: usize = 20;
const ATTEMPTS: usize = 4;

/// What one throwaway payer may spend, in stroops.
#[derive(Clone, Copy, Debug)]
pub enum Allowance {
    /// Test USDC.
    Usdc(i64),
    /// Test XLM.
    Xlm(i64),
}

/// The payers that [`Wallet::lend`] made. Give them to [`Wallet::sweep`], even after an error.
#[derive(Default)]
pub struct Lent {
    /// One for each allowance, in order.
    pub payers: Vec<Keypair>,
    /// How many other throwaway payers exist: another run's, or left by one that was killed.
    pub others: usize,
}

/// What a sweep brought back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Swept {
    /// How many accounts were closed.
    pub accounts: usize,
    /// Stroops of USDC.
    pub usdc: i128,
    /// Stroops of XLM, before the sweep's own fees.
    pub xlm: i128,
}

impl Wallet {
    /// Creates and funds a payer for each allowance, adding each to `lent` once it exists.
    pub async fn lend(
        &self,
        owner: &Keypair,
        allowances: &[Allowance],
        lent: &mut Lent,
    ) -> Result<(), WalletError> {
        self.require_means(owner, allowances).await?;
        for batch in allowances.chunks(PAYERS_AT_ONCE) {
            for attempt in 1.. {
                let all = throwaways(owner);
                let taken = existing(&self.rpc, &all).await?;
                lent.others = taken.len().saturating_sub(lent.payers.len());
                let is_free = |key: &Keypair| {
                    taken
                        .iter()
                        .all(|it| it.key.public_key() != key.public_key())
                };
                let payers: Vec<_> = all.into_iter().filter(is_free).take(batch.len()).collect();
                if payers.len() < batch.len() {
                    return Err(WalletError::NoThrowaways);
                }
                let operations = payers
                    .iter()
                    .zip(batch)
                    .flat_map(|(key, it)| opening(key, *it))
                    .collect();
                // A signature that no operation needs fails the transaction.
                let trusting = payers
                    .iter()
                    .zip(batch)
                    .filter(|(_, it)| matches!(it, Allowance::Usdc(_)));
                let signers: Vec<_> = trusting.map(|(key, _)| key.clone()).collect();
                match self
                    .rpc
                    .submit_jointly(owner, &signers, operations, NETWORK)
                    .await
                {
                    Ok(_) => {
                        lent.payers.extend(payers);
                        break;
                    }
                    // Another run may have claimed the same numbers first.
                    Err(SubmitError::Failed(_)) if attempt < ATTEMPTS => {}
                    Err(error) => return Err(error.into()),
                }
            }
        }
        Ok(())
    }

    /// Closes these payers and their helpers, and gives `owner` all that they held.
    pub async fn sweep(&self, owner: &Keypair, payers: &[Keypair]) -> Result<Swept, WalletError> {
        let sweeps: Vec<_> = payers
            .iter()
            .map(|payer| self.sweep_one(owner, payer))
            .collect();
        let results: Vec<_> = futures::stream::iter(sweeps)
            .buffer_unordered(SWEEPS_AT_ONCE)
            .collect()
            .await;
        results
            .into_iter()
            .try_fold(Swept::default(), |sum, it| Ok(sum.plus(it?)))
    }

    /// Like [`Self::sweep`], for every throwaway payer that `owner` can have.
    pub async fn sweep_all(&self, owner: &Keypair) -> Result<Swept, WalletError> {
        let mut payers = throwaways(owner);
        let families: Vec<_> = payers.iter().flat_map(family).collect();
        let held = existing(&self.rpc, &families).await?;
        let exists = |key: &Keypair| {
            held.iter()
                .any(|it| it.key.public_key() == key.public_key())
        };
        let mut in_use = families
            .chunks(HELPER_ROLES.len() + 1)
            .map(|it| it.iter().any(exists));
        payers.retain(|_| in_use.next() == Some(true));
        self.sweep(owner, &payers).await
    }

    /// A payment or a helper's set-up may still be on its way, so it looks again until nothing is left.
    async fn sweep_one(&self, owner: &Keypair, payer: &Keypair) -> Result<Swept, WalletError> {
        let (mut swept, mut failure) = (Swept::default(), None);
        for attempt in 0.. {
            let held = existing(&self.rpc, &family(payer)).await?;
            let Some((source, others)) = held.split_last() else {
                break;
            };
            if attempt == ATTEMPTS {
                return Err(failure.map_or(WalletError::StillInUse, WalletError::Submit));
            }
            let others: Vec<_> = others.iter().map(|it| it.key.clone()).collect();
            let operations = held.iter().flat_map(|it| closing(it, owner)).collect();
            match self
                .rpc
                .submit_jointly(&source.key, &others, operations, NETWORK)
                .await
            {
                Ok(_) => {
                    swept = held.iter().fold(swept, |sum, it| {
                        sum.plus(Swept {
                            accounts: 1,
                            usdc: it.usdc.unwrap_or(0).into(),
                            xlm: it.xlm.into(),
                        })
                    })
                }
                Err(error @ SubmitError::Rpc(_)) => return Err(error.into()),
                Err(error) => failure = Some(error),
            }
        }
        Ok(swept)
    }

    async fn require_means(
        &self,
        owner: &Keypair,
        allowances: &[Allowance],
    ) -> Result<(), WalletError> {
        let held = existing(&self.rpc, std::slice::from_ref(owner))
            .await?
            .pop();
        let held = held.ok_or_else(|| SubmitError::NoAccount(owner.address()))?;
        let sum = |part: fn(&Allowance) -> i64| {
            allowances
                .iter()
                .map(|it| i128::from(part(it)))
                .sum::<i128>()
        };
        for (code, held, needed) in [
            ("USDC", held.usdc.unwrap_or(0), sum(Allowance::usdc)),
            ("XLM", held.xlm, sum(Allowance::xlm)),
        ] {
            if i128::from(held) < needed {
                let holder = format!("for {code}, the payer {}", owner.address());
                return Err(WalletError::TooPoor {
                    holder,
                    held: held.into(),
                    needed,
                });
            }
        }
        Ok(())
    }
}

impl Allowance {
    fn usdc(&self) -> i64 {
        match self {
            Self::Usdc(amount) => *amount,
            Self::Xlm(_) => 0,
        }
    }

    fn xlm(&self) -> i64 {
        match self {
            Self::Usdc(_) => WORKING_XLM,
            Self::Xlm(amount) => amount.saturating_add(WORKING_XLM),
        }
    }
}

impl Swept {
    fn plus(self, other: Self) -> Self {
        Self {
            accounts: self.accounts + other.accounts,
            usdc: self.usdc + other.usdc,
            xlm: self.xlm + other.xlm,
        }
    }
}

fn throwaways(owner: &Keypair) -> Vec<Keypair> {
    (0..MAX_THROWAWAYS)
        .map(|number| owner.derive(&format!("throwaway-{number}")))
        .collect()
}

/// A payer's helpers, then the payer.
fn family(payer: &Keypair) -> Vec<Keypair> {
    HELPER_ROLES
        .iter()
        .map(|role| payer.derive(role))
        .chain([payer.clone()])
        .collect()
}

fn opening(payer: &Keypair, allowance: Allowance) -> Vec<Operation> {
    let create = CreateAccountOp {
        destination: payer.account_id(),
        starting_balance: allowance.xlm(),
    };
    let mut operations = vec![operation(None, OperationBody::CreateAccount(create))];
    if let Allowance::Usdc(amount) = allowance {
        operations.extend([
            operation(Some(payer), trust(i64::MAX)),
            operation(None, pay(payer, amount)),
        ]);
    }
    operations
}

fn closing(held: &Held, owner: &Keypair) -> impl Iterator<Item = Operation> {
    let bodies = [
        held.usdc
            .filter(|it| *it > 0)
            .map(|amount| pay(owner, amount)),
        held.usdc.map(|_| trust(0)),
        Some(OperationBody::AccountMerge(owner.muxed_account())),
    ];
    bodies
        .into_iter()
        .flatten()
        .map(|body| operation(Some(&held.key), body))
}
