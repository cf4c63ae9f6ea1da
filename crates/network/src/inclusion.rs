//! Waiting for a transaction that was sent to an EVM chain or to Solana.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::{Fault, Rpc, RpcError};

/// A local chain answers at the first look, and a public one must not be asked too often.
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// Repeats `look` until it finds something, or `limit` has passed.
pub(crate) async fn await_inclusion<T, F: Future<Output = Result<Option<T>, RpcError>>>(
    rpc: &Rpc,
    limit: Duration,
    look: impl Fn() -> F,
) -> Result<T, RpcError> {
    let (deadline, mut pause) = (Instant::now() + limit, FIRST_PAUSE);
    loop {
        if let Some(found) = look().await? {
            return Ok(found);
        }
        if Instant::now() >= deadline {
            return Err(rpc.error(Fault::NotIncluded(limit)));
        }
        sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}
