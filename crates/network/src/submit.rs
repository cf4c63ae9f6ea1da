//! Transactions from an account of one's own: built, signed, sent and seen to succeed.

use std::time::Duration;

use counterfoil_wire::authorization::{
    envelope, invoke_operation, sign_envelope, transaction, with_resources,
};
use counterfoil_wire::stellar::{Keypair, Network};
use stellar_xdr::{
    HostFunction, Operation, Transaction, TransactionResult, TransactionResultResult,
};
use tokio::time::sleep;

use crate::transactions::is_bad_sequence;
use crate::{Included, Rpc, RpcError, SimulationFailure, Submitted};

/// The most bid for inclusion, per operation. The network charges only what it needs.
const INCLUSION_FEE: u32 = 10_000;

/// How often to start again when another transaction takes the sequence number.
const ATTEMPTS: usize = 20;

/// How much longer to wait before each new start than before the last.
const PAUSE: Duration = Duration::from_millis(50);

/// Why a transaction took no effect, or was not seen to.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SubmitError {
    /// The server's. The transaction may still be applied.
    #[error(transparent)]
    Rpc(#[from] RpcError),
    /// The source account does not exist.
    #[error("the account {0} does not exist on this network")]
    NoAccount(String),
    /// The call would fail, so nothing was sent.
    #[error("the call would fail: {0}")]
    WouldFail(#[from] SimulationFailure),
    /// The network refused the transaction, or applied it without success.
    #[error("the transaction failed: {:?}", .0.result)]
    Failed(Box<TransactionResult>),
}

impl Rpc {
    /// Runs classic operations from `source`, which signs and pays the fee.
    pub async fn submit_operations(
        &self,
        source: &Keypair,
        operations: Vec<Operation>,
        network: Network,
    ) -> Result<Included, SubmitError> {
        self.submit_jointly(source, &[], operations, network).await
    }

    /// Like [`Self::submit_operations`], where some operations have the `others` as their source.
    pub async fn submit_jointly(
        &self,
        source: &Keypair,
        others: &[Keypair],
        operations: Vec<Operation>,
        network: Network,
    ) -> Result<Included, SubmitError> {
        let mut unsigned = transaction(source.muxed_account(), 0, operations);
        unsigned.fee = INCLUSION_FEE * unsigned.operations.len() as u32;
        self.submit_signed_by(source, others, unsigned, network)
            .await
    }

    /// Runs a host function from `source`, which signs, pays the fee and authorizes the calls that
    /// simulation asks of it. So call only contracts that `source` trusts with its balances.
    pub async fn submit_host_function(
        &self,
        source: &Keypair,
        function: HostFunction,
        network: Network,
    ) -> Result<Included, SubmitError> {
        let with_auth = |auth| {
            let operation = invoke_operation(function.clone(), auth);
            transaction(source.muxed_account(), 1, vec![operation])
        };
        let simulated = self.simulate(&envelope(with_auth(Vec::new()))).await??;
        let unsigned = with_auth(simulated.auth);
        let unsigned = with_resources(unsigned, simulated.transaction_data, INCLUSION_FEE);
        self.submit_from(source, unsigned, network).await
    }

    /// Gives a transaction the next sequence number of `source`, signs it and waits for success.
    pub async fn submit_from(
        &self,
        source: &Keypair,
        unsigned: Transaction,
        network: Network,
    ) -> Result<Included, SubmitError> {
        self.submit_signed_by(source, &[], unsigned, network).await
    }

    async fn submit_signed_by(
        &self,
        source: &Keypair,
        others: &[Keypair],
        mut unsigned: Transaction,
        network: Network,
    ) -> Result<Included, SubmitError> {
        let mut attempts = 1;
        loop {
            let account = self
                .expected_account(&source.address(), self.endpoint.patience.pause * 6)
                .await?;
            let account = account.ok_or_else(|| SubmitError::NoAccount(source.address()))?;
            unsigned.seq_num.0 = account.seq_num.0.saturating_add(1);
            let signers = std::iter::once(source).chain(others);
            let signed = signers.fold(envelope(unsigned.clone()), |it, key| {
                sign_envelope(it, key, network)
            });
            let result = match self.submit_and_wait(&signed, network).await? {
                Submitted::Included(included) if included.applied.succeeded() => {
                    return Ok(*included);
                }
                Submitted::Rejected(result) if may_be_lag(&result) && attempts < ATTEMPTS => {
                    sleep(PAUSE * (attempts as u32 - 1)).await;
                    attempts += 1;
                    continue;
                }
                Submitted::Included(included) => included.applied.result,
                Submitted::Rejected(result) => result,
            };
            return Err(SubmitError::Failed(Box::new(result)));
        }
    }
}

/// Whether a lagging node explains the rejection: it gave an old sequence number, or lacks the account.
fn may_be_lag(result: &TransactionResult) -> bool {
    is_bad_sequence(result) || result.result == TransactionResultResult::TxNoAccount
}
