//! Where a run's throwaway accounts come from.

use counterfoil_network::{Rpc, SubmitError};
use counterfoil_wire::stellar::Keypair;
use stellar_xdr::{CreateAccountOp, Operation, OperationBody};
use tokio::sync::Mutex;

use super::{NETWORK, OwnSandbox};
use crate::Error;

/// Friendbot's 10,000 XLM make this many accounts, which is enough for a whole battery.
const BATCH: usize = 80;
/// 100 XLM.
const STARTING_BALANCE: i64 = 1_000_000_000;

pub(super) enum Faucet {
    Own(OwnSandbox),
    /// Friendbot is rate limited, so it funds one account, and that creates the others.
    Friendbot {
        url: String,
        unused: Mutex<Vec<Keypair>>,
    },
}

impl Faucet {
    pub(super) fn friendbot(url: String) -> Self {
        Self::Friendbot {
            url,
            unused: Mutex::default(),
        }
    }

    /// A new funded account.
    pub(super) async fn account(&self, rpc: &Rpc) -> Result<Keypair, Error> {
        match self {
            Self::Own(own) => {
                let account = Keypair::random();
                (own.fund)(account.address()).await.map_err(Error::Chain)?;
                Ok(account)
            }
            Self::Friendbot { url, unused } => {
                let mut unused = unused.lock().await;
                if unused.is_empty() {
                    let created = create_batch(rpc, url).await;
                    *unused = created.map_err(|error| {
                        Error::Chain(format!("cannot create throwaway accounts: {error}"))
                    })?;
                }
                Ok(unused.pop().expect("a batch is not empty"))
            }
        }
    }
}

async fn create_batch(rpc: &Rpc, friendbot: &str) -> Result<Vec<Keypair>, SubmitError> {
    let funder = Keypair::random();
    rpc.fund(friendbot, &funder.address()).await?;
    let accounts: Vec<_> = (0..BATCH).map(|_| Keypair::random()).collect();
    let create = |account: &Keypair| Operation {
        source_account: None,
        body: OperationBody::CreateAccount(CreateAccountOp {
            destination: account.account_id(),
            starting_balance: STARTING_BALANCE,
        }),
    };
    rpc.submit_operations(&funder, accounts.iter().map(create).collect(), NETWORK)
        .await?;
    Ok(accounts)
}
