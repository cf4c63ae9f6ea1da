//! Friendbot, the faucet of a test network.

use std::time::Duration;

use serde_json::Value;

use crate::endpoint::Endpoint;
use crate::outage::Outage;
use crate::{Fault, Rpc, RpcError};

const MAX_RESPONSE: usize = 1 << 20;
/// How long to put up with its rate limit, and to wait for the account to show.
const WAIT: Duration = Duration::from_secs(30);

/// What Friendbot did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Funded {
    /// It created the account, or topped it up to the starting balance.
    Now,
    /// The account has that much already.
    Already,
}

impl Rpc {
    /// Asks the Friendbot at `url`, which `getNetwork` names, to fund `address` with test XLM, and
    /// returns once this server shows the account.
    pub async fn fund(&self, url: &str, address: &str) -> Result<Funded, RpcError> {
        let (funded, ledger) = ask(url, address).await?;
        self.wrote_in(ledger.unwrap_or(0));
        match self.expected_account(address, WAIT).await? {
            Some(_) => Ok(funded),
            None => Err(self.error(Fault::NotIncluded(WAIT))),
        }
    }
}

/// What Friendbot did, and in which ledger if it says.
async fn ask(url: &str, address: &str) -> Result<(Funded, Option<u32>), RpcError> {
    let mut endpoint = Endpoint::new("Friendbot", url)?;
    let mut url = endpoint.url.clone();
    url.query_pairs_mut().append_pair("addr", address);
    endpoint.outage = Outage::of_at_most(WAIT);
    let attempt = || endpoint.exchange(|client| client.get(url.clone()), MAX_RESPONSE);
    let (status, body) = endpoint.persist(Fault::is_transient, attempt).await?;
    if status.is_success() {
        let answer: Value = serde_json::from_slice(&body).unwrap_or_default();
        return Ok((
            Funded::Now,
            answer["ledger"].as_u64().and_then(|it| it.try_into().ok()),
        ));
    }
    // There is no code for it: "account already funded", or "createAccountAlreadyExist".
    if status == 400
        && String::from_utf8_lossy(&body)
            .to_lowercase()
            .contains("already")
    {
        return Ok((Funded::Already, None));
    }
    Err(endpoint.error(Fault::Status(status.as_u16())))
}
