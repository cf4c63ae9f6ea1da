//! Friendbot, the faucet of a test network.

use crate::endpoint::Endpoint;
use crate::{Fault, RpcError};

const MAX_RESPONSE: usize = 1 << 20;

/// What Friendbot did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Funded {
    /// It sent the account its starting balance.
    Now,
    /// The account has had it before.
    Already,
}

/// Asks the Friendbot at `url`, which `getNetwork` names, to fund `address` with test XLM.
pub async fn friendbot(url: &str, address: &str) -> Result<Funded, RpcError> {
    let endpoint = Endpoint::new("Friendbot", url)?;
    let mut url = endpoint.url.clone();
    url.query_pairs_mut().append_pair("addr", address);
    let attempt = || endpoint.exchange(|client| client.get(url.clone()), MAX_RESPONSE);
    let (status, body) = endpoint.persist(Fault::is_transient, attempt).await?;
    if status.is_success() {
        return Ok(Funded::Now);
    }
    // There is no code for it: "account already funded", or "createAccountAlreadyExist".
    if status == 400
        && String::from_utf8_lossy(&body)
            .to_lowercase()
            .contains("already")
    {
        return Ok(Funded::Already);
    }
    Err(endpoint.error(Fault::Status(status.as_u16())))
}
