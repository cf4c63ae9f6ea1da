//! The five classic operations that paying needs. Any other is `opNOT_SUPPORTED`.

use stellar_xdr::{
    AccountEntry, AccountEntryExt, AccountEntryExtensionV1, AccountEntryExtensionV1Ext,
    AccountEntryExtensionV2, AccountEntryExtensionV2Ext, AccountEntryExtensionV3, AccountId,
    AccountMergeResult, Asset, BumpSequenceResult, ChangeTrustAsset, ChangeTrustOp,
    ChangeTrustResult, ContractEvent, CreateAccountOp, CreateAccountResult, ExtensionPoint,
    Liabilities, Memo, OperationBody, OperationResult, OperationResultTr, PaymentOp, PaymentResult,
    SequenceNumber, TimePoint, TrustLineEntry, TrustLineFlags,
};

use super::events;
use crate::assets;
use crate::settings::{MAX_SUBENTRIES, Moment};
use crate::state::{State, new_account, new_trustline, reserve, spendable};

/// An operation's result: `Ok` if it is a success.
pub(super) type Outcome = Result<OperationResult, OperationResult>;

/// The checks that need no ledger.
pub(super) fn check(body: &OperationBody, source: &AccountId) -> Outcome {
    let (valid, success, failure) = match body {
        OperationBody::CreateAccount(op) => (
            op.starting_balance >= 0 && op.destination != *source,
            created(CreateAccountResult::Success),
            created(CreateAccountResult::Malformed),
        ),
        OperationBody::Payment(op) => (
            op.amount > 0 && assets::is_well_formed(&op.asset),
            paid(PaymentResult::Success),
            paid(PaymentResult::Malformed),
        ),
        OperationBody::ChangeTrust(op) => {
            let asset = trusted_asset(op)?;
            let foreign = assets::issuer(&asset).is_some_and(|issuer| issuer != source);
            (
                op.limit >= 0 && foreign && assets::is_well_formed(&asset),
                trusted(ChangeTrustResult::Success),
                trusted(ChangeTrustResult::Malformed),
            )
        }
        OperationBody::BumpSequence(op) => (
            op.bump_to.0 >= 0,
            bumped(BumpSequenceResult::Success),
            bumped(BumpSequenceResult::BadSeq),
        ),
        OperationBody::AccountMerge(to) => (
            to.clone().account_id() != *source,
            merged(AccountMergeResult::Success(0)),
            merged(AccountMergeResult::Malformed),
        ),
        _ => return Err(OperationResult::OpNotSupported),
    };
    if valid { Ok(success) } else { Err(failure) }
}

/// Runs an operation that passed [`check`]. The caller undoes a failure's writes.
pub(super) fn apply(
    state: &mut State,
    at: Moment,
    mut source: AccountEntry,
    body: &OperationBody,
    memo: &Memo,
) -> Result<(OperationResult, Option<ContractEvent>), OperationResult> {
    let from = source.account_id.clone();
    match body {
        OperationBody::CreateAccount(op) => {
            create_account(state, at, source, op).map_err(created)?;
            let to = op.destination.clone().into();
            let event = events::payment(&Asset::Native, &from, &to, op.starting_balance, memo);
            Ok((created(CreateAccountResult::Success), Some(event)))
        }
        OperationBody::Payment(op) => {
            pay(state, &from, op).map_err(paid)?;
            let event = events::payment(&op.asset, &from, &op.destination, op.amount, memo);
            Ok((paid(PaymentResult::Success), Some(event)))
        }
        OperationBody::ChangeTrust(op) => {
            change_trust(state, source, op)?;
            Ok((trusted(ChangeTrustResult::Success), None))
        }
        OperationBody::BumpSequence(op) => {
            let sequence = source.seq_num.0.max(op.bump_to.0);
            set_sequence(&mut source, sequence, at);
            state.put_account(source);
            Ok((bumped(BumpSequenceResult::Success), None))
        }
        OperationBody::AccountMerge(to) => {
            let amount = merge(state, at, source, &to.clone().account_id()).map_err(merged)?;
            let event = events::payment(&Asset::Native, &from, to, amount, memo);
            Ok((merged(AccountMergeResult::Success(amount)), Some(event)))
        }
        _ => Err(OperationResult::OpNotSupported),
    }
}

/// Also notes when, which the `minSeqAge` and `minSeqLedgerGap` conditions read.
pub(super) fn set_sequence(account: &mut AccountEntry, sequence: i64, at: Moment) {
    account.seq_num = SequenceNumber(sequence);
    account.ext = AccountEntryExt::V1(AccountEntryExtensionV1 {
        liabilities: Liabilities::default(),
        ext: AccountEntryExtensionV1Ext::V2(AccountEntryExtensionV2 {
            ext: AccountEntryExtensionV2Ext::V3(AccountEntryExtensionV3 {
                ext: ExtensionPoint::V0,
                seq_ledger: at.sequence,
                seq_time: TimePoint(at.close_time),
            }),
            ..AccountEntryExtensionV2::default()
        }),
    });
}

fn create_account(
    state: &mut State,
    at: Moment,
    mut source: AccountEntry,
    op: &CreateAccountOp,
) -> Result<(), CreateAccountResult> {
    if state.account(&op.destination).is_some() {
        return Err(CreateAccountResult::AlreadyExist);
    }
    if op.starting_balance < reserve(0) {
        return Err(CreateAccountResult::LowReserve);
    }
    if spendable(&source) < op.starting_balance {
        return Err(CreateAccountResult::Underfunded);
    }
    source.balance -= op.starting_balance;
    state.put_account(source);
    let account = new_account(op.destination.clone(), op.starting_balance, at.sequence);
    state.put_account(account);
    Ok(())
}

/// Credits before it debits, as core does, so the recipient's faults are reported first.
fn pay(state: &mut State, from: &AccountId, op: &PaymentOp) -> Result<(), PaymentResult> {
    let to = op.destination.clone().account_id();
    let mut recipient = state.account(&to).ok_or(PaymentResult::NoDestination)?;
    let Some(issuer) = assets::issuer(&op.asset) else {
        if to == *from {
            return Ok(());
        }
        let raised = recipient.balance.checked_add(op.amount);
        recipient.balance = raised.ok_or(PaymentResult::LineFull)?;
        state.put_account(recipient);
        let payer = state.account(from).filter(|it| spendable(it) >= op.amount);
        let mut payer = payer.ok_or(PaymentResult::Underfunded)?;
        payer.balance -= op.amount;
        state.put_account(payer);
        return Ok(());
    };
    let authorized =
        |line: &TrustLineEntry| line.flags & TrustLineFlags::AuthorizedFlag as u32 != 0;
    if to != *issuer {
        let mut line = state
            .trustline(&to, &op.asset)
            .ok_or(PaymentResult::NoTrust)?;
        if !authorized(&line) {
            return Err(PaymentResult::NotAuthorized);
        }
        if line.limit - line.balance < op.amount {
            return Err(PaymentResult::LineFull);
        }
        line.balance += op.amount;
        state.put_trustline(line);
    }
    if from != issuer {
        let line = state.trustline(from, &op.asset);
        let mut line = line.ok_or(PaymentResult::SrcNoTrust)?;
        if !authorized(&line) {
            return Err(PaymentResult::SrcNotAuthorized);
        }
        if line.balance < op.amount {
            return Err(PaymentResult::Underfunded);
        }
        line.balance -= op.amount;
        state.put_trustline(line);
    }
    Ok(())
}

/// Removes an account, and returns the balance that went to `to`.
fn merge(
    state: &mut State,
    at: Moment,
    source: AccountEntry,
    to: &AccountId,
) -> Result<i64, AccountMergeResult> {
    let mut heir = state.account(to).ok_or(AccountMergeResult::NoAccount)?;
    if source.num_sub_entries > 0 {
        return Err(AccountMergeResult::HasSubEntries);
    }
    // Made again, the account would accept sequence numbers that it has used.
    if source.seq_num.0 >= i64::from(at.sequence) << 32 {
        return Err(AccountMergeResult::SeqnumTooFar);
    }
    heir.balance = heir
        .balance
        .checked_add(source.balance)
        .ok_or(AccountMergeResult::DestFull)?;
    state.put_account(heir);
    state.remove(source.to_key().into());
    Ok(source.balance)
}

fn change_trust(
    state: &mut State,
    mut source: AccountEntry,
    op: &ChangeTrustOp,
) -> Result<(), OperationResult> {
    let asset = trusted_asset(op)?;
    let issuer = assets::issuer(&asset).and_then(|issuer| state.account(issuer));
    match state.trustline(&source.account_id, &asset) {
        Some(line) if op.limit < line.balance => Err(trusted(ChangeTrustResult::InvalidLimit)),
        Some(line) if op.limit == 0 => {
            state.remove(line.to_key().into());
            source.num_sub_entries -= 1;
            state.put_account(source);
            Ok(())
        }
        Some(line) => {
            let limit = op.limit;
            state.put_trustline(TrustLineEntry { limit, ..line });
            Ok(())
        }
        None if op.limit == 0 => Err(trusted(ChangeTrustResult::InvalidLimit)),
        None if issuer.is_none() => Err(trusted(ChangeTrustResult::NoIssuer)),
        None if source.num_sub_entries >= MAX_SUBENTRIES => {
            Err(OperationResult::OpTooManySubentries)
        }
        None if source.balance < reserve(source.num_sub_entries + 1) => {
            Err(trusted(ChangeTrustResult::LowReserve))
        }
        None => {
            state.put_trustline(new_trustline(source.account_id.clone(), &asset, op.limit));
            source.num_sub_entries += 1;
            state.put_account(source);
            Ok(())
        }
    }
}

fn trusted_asset(op: &ChangeTrustOp) -> Result<Asset, OperationResult> {
    match op.line.clone() {
        ChangeTrustAsset::Native => Ok(Asset::Native),
        ChangeTrustAsset::CreditAlphanum4(credit) => Ok(Asset::CreditAlphanum4(credit)),
        ChangeTrustAsset::CreditAlphanum12(credit) => Ok(Asset::CreditAlphanum12(credit)),
        ChangeTrustAsset::PoolShare(_) => Err(OperationResult::OpNotSupported),
    }
}

fn created(result: CreateAccountResult) -> OperationResult {
    OperationResult::OpInner(OperationResultTr::CreateAccount(result))
}

fn paid(result: PaymentResult) -> OperationResult {
    OperationResult::OpInner(OperationResultTr::Payment(result))
}

fn trusted(result: ChangeTrustResult) -> OperationResult {
    OperationResult::OpInner(OperationResultTr::ChangeTrust(result))
}

fn bumped(result: BumpSequenceResult) -> OperationResult {
    OperationResult::OpInner(OperationResultTr::BumpSequence(result))
}

fn merged(result: AccountMergeResult) -> OperationResult {
    OperationResult::OpInner(OperationResultTr::AccountMerge(result))
}
