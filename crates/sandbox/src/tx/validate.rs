//! Whether a transaction may enter a ledger. The checks run in stellar-core's
//! order, because the first one to fail chooses the result code.

use stellar_xdr::{
    AccountEntry, AccountEntryExt, AccountEntryExtensionV1Ext, AccountEntryExtensionV2Ext,
    FeeBumpTransactionEnvelope, Memo, MuxedAccount, OperationBody, OperationResult, SignerKey,
    TransactionResultResult as Code,
};

use super::signatures::Signatures;
use super::{Tx, classic, resources, soroban};
use crate::encoding::list;
use crate::settings::{BASE_FEE, Moment};
use crate::state::{State, spendable};

/// Why a transaction is not admitted. It pays nothing and uses no sequence number.
pub(crate) struct Refusal {
    pub(crate) code: Code,
    /// What core would say in a diagnostic event, where the code alone is vague.
    pub(crate) reason: Option<&'static str>,
}

impl From<Code> for Refusal {
    fn from(code: Code) -> Self {
        Self { code, reason: None }
    }
}

/// `committed` is what the fee source has already bid for other pending transactions.
pub(crate) fn validate(tx: &Tx, state: &State, at: Moment, committed: i64) -> Result<(), Refusal> {
    require(tx.bid() >= 0 && tx.inclusion_bid() >= 0, Code::TxMalformed)?;
    if let Some(bump) = tx.fee_bump() {
        check_fee_bump(tx, bump, state, committed)?;
    }
    check_inner(tx, state, at, committed).map_err(|refusal| Refusal {
        code: tx.wrap(refusal.code),
        ..refusal
    })
}

/// Whether the transaction is next in line for its source account.
pub(super) fn has_next_sequence(tx: &Tx, source: &AccountEntry, at: Moment) -> bool {
    let (wanted, current) = (tx.inner.seq_num.0, source.seq_num.0);
    // An account created in this ledger starts here, so nothing may use it.
    if wanted == i64::from(at.sequence) << 32 {
        return false;
    }
    match tx.conditions().min_seq_num {
        Some(lowest) => lowest.0 <= current && current < wanted,
        None => current.checked_add(1) == Some(wanted),
    }
}

fn require(holds: bool, otherwise: Code) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

fn check_fee_bump(
    tx: &Tx,
    bump: &FeeBumpTransactionEnvelope,
    state: &State,
    committed: i64,
) -> Result<(), Refusal> {
    check_bid(tx)?;
    let operations = i128::from(tx.billed_operations());
    let inner_bid = i128::from(tx.inner.fee) - i128::from(tx.resource_fee());
    let pays_inner_rate = tx.inclusion_bid() * (operations - 1) >= inner_bid * operations;
    require(pays_inner_rate, Code::TxInsufficientFee)?;

    let payer = state.account(&tx.fee_source()).ok_or(Code::TxNoAccount)?;
    let mut signatures = Signatures::new(&tx.hash, &bump.signatures);
    require(signatures.authorize(&payer.account_id), Code::TxBadAuth)?;
    check_balance(tx, &payer, committed)?;
    require(signatures.all_used(), Code::TxBadAuthExtra)
}

fn check_inner(tx: &Tx, state: &State, at: Moment, committed: i64) -> Result<(), Refusal> {
    let pays_own_fee = tx.fee_bump().is_none();
    check_shape(tx)?;
    check_bounds(tx, at)?;
    if pays_own_fee {
        check_bid(tx)?;
    }
    let source = state.account(&tx.source()).ok_or(Code::TxNoAccount)?;
    require(has_next_sequence(tx, &source, at), Code::TxBadSeq)?;
    check_sequence_age(tx, &source, at)?;

    let mut signatures = Signatures::new(&tx.inner_hash, &tx.inner_signatures);
    require(signatures.authorize(&source.account_id), Code::TxBadAuth)?;
    for signer in &tx.conditions().extra_signers {
        require(signatures.satisfy(signer), Code::TxBadAuth)?;
    }
    if pays_own_fee {
        check_balance(tx, &source, committed)?;
    }
    check_operations(tx, &mut signatures)?;
    require(signatures.all_used(), Code::TxBadAuthExtra)
}

fn check_shape(tx: &Tx) -> Result<(), Refusal> {
    let malformed = |reason| Refusal {
        code: Code::TxMalformed,
        reason: Some(reason),
    };
    let invalid = |reason| Refusal {
        code: Code::TxSorobanInvalid,
        reason: Some(reason),
    };
    let signers = tx.conditions().extra_signers;
    let repeated = matches!(signers.as_slice(), [first, second] if first == second);
    let empty_payload = signers.iter().any(
        |signer| matches!(signer, SignerKey::Ed25519SignedPayload(key) if key.payload.is_empty()),
    );
    require(!repeated && !empty_payload, Code::TxMalformed)?;

    let Some((first, others)) = tx.inner.operations.split_first() else {
        return Err(Code::TxMissingOperation.into());
    };
    let data = match (tx.is_soroban(), tx.soroban_data()) {
        (false, None) => return Ok(()),
        (false, Some(_)) => return Err(malformed("a classic transaction has Soroban data")),
        (true, None) => return Err(malformed("a Soroban transaction has no Soroban data")),
        (true, Some(data)) => data,
    };
    if !others.is_empty() {
        return Err(malformed("a Soroban operation must be the only one"));
    }
    let is_muxed = |account: &MuxedAccount| matches!(account, MuxedAccount::MuxedEd25519(_));
    let is_tagged = tx.inner.memo != Memo::None
        || is_muxed(&tx.inner.source_account)
        || first.source_account.as_ref().is_some_and(is_muxed);
    if is_tagged && matches!(first.body, OperationBody::InvokeHostFunction(_)) {
        return Err(invalid("a contract call has a memo or a muxed source"));
    }
    resources::check_declared(tx, data).map_err(invalid)
}

/// An upper bound of zero means none. `maxTime` is inclusive, `maxLedger` is not.
fn check_bounds(tx: &Tx, at: Moment) -> Result<(), Refusal> {
    let conditions = tx.conditions();
    let time = conditions.time_bounds.unwrap_or_default();
    let ledgers = conditions.ledger_bounds.unwrap_or_default();
    let has_begun = time.min_time.0 <= at.close_time && ledgers.min_ledger <= at.sequence;
    require(has_begun, Code::TxTooEarly)?;
    let in_time = time.max_time.0 == 0 || at.close_time <= time.max_time.0;
    let in_range = ledgers.max_ledger == 0 || at.sequence < ledgers.max_ledger;
    require(in_time && in_range, Code::TxTooLate)
}

fn check_bid(tx: &Tx) -> Result<(), Refusal> {
    let least = i128::from(BASE_FEE) * i128::from(tx.billed_operations());
    require(tx.inclusion_bid() >= least, Code::TxInsufficientFee)
}

fn check_balance(tx: &Tx, payer: &AccountEntry, committed: i64) -> Result<(), Refusal> {
    let covered = spendable(payer) >= tx.bid().saturating_add(committed);
    require(covered, Code::TxInsufficientBalance)
}

fn check_sequence_age(tx: &Tx, source: &AccountEntry, at: Moment) -> Result<(), Refusal> {
    let (mut used_at, mut used_in) = (0, 0);
    if let AccountEntryExt::V1(v1) = &source.ext
        && let AccountEntryExtensionV1Ext::V2(v2) = &v1.ext
        && let AccountEntryExtensionV2Ext::V3(v3) = &v2.ext
    {
        (used_at, used_in) = (v3.seq_time.0, v3.seq_ledger);
    }
    let conditions = tx.conditions();
    let waited = at.close_time.saturating_sub(used_at) >= conditions.min_seq_age.0
        && at.sequence.saturating_sub(used_in) >= conditions.min_seq_ledger_gap;
    require(waited, Code::TxBadMinSeqAgeOrGap)
}

fn check_operations(tx: &Tx, signatures: &mut Signatures) -> Result<(), Refusal> {
    let mut results = Vec::new();
    let mut valid = true;
    for operation in &tx.inner.operations {
        let source = tx.source_of(operation);
        let result = if source != tx.source() && !signatures.authorize(&source) {
            Err(OperationResult::OpBadAuth)
        } else if let Some(data) = tx.soroban_data() {
            soroban::check(&operation.body, data)
        } else {
            classic::check(&operation.body, &source)
        };
        valid &= result.is_ok();
        results.push(result.unwrap_or_else(|failure| failure));
    }
    require(valid, Code::TxFailed(list(results)))
}
