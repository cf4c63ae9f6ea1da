//! Applies one ledger's transactions: every fee, then every transaction, then
//! every refund. A failed transaction still pays and still uses its sequence number.

use stellar_xdr::{
    ContractEvent, ExtensionPoint, LedgerEntryChanges, Operation, OperationMetaV2, OperationResult,
    SorobanTransactionMetaExt, SorobanTransactionMetaExtV1, SorobanTransactionMetaV2,
    TransactionEventStage, TransactionMeta, TransactionMetaV4, TransactionResult,
    TransactionResultExt, TransactionResultMetaV1, TransactionResultPair,
    TransactionResultResult as Code,
};

use super::soroban::{Call, Effects};
use super::validate::has_next_sequence;
use super::{Tx, classic, events, resources};
use crate::encoding::list;
use crate::host::Modules;
use crate::settings::Moment;
use crate::state::State;

/// `transactions` have all passed validation for this ledger.
pub(crate) fn apply_all(
    state: &mut State,
    modules: &Modules,
    at: Moment,
    transactions: &[Tx],
) -> Vec<TransactionResultMetaV1> {
    let mut applying: Vec<_> = transactions
        .iter()
        .map(|tx| Applying::charge(state, tx, at))
        .collect();
    let outcomes: Vec<_> = applying
        .iter_mut()
        .map(|transaction| transaction.run(state, modules))
        .collect();
    let finished = applying.into_iter().zip(outcomes);
    finished
        .map(|(transaction, outcome)| transaction.refund(state, outcome))
        .collect()
}

struct Applying<'a> {
    tx: &'a Tx,
    at: Moment,
    fee_changes: LedgerEntryChanges,
    meta: TransactionMetaV4,
    /// Stays empty, and so free, unless a Soroban operation succeeds.
    effects: Effects,
}

impl<'a> Applying<'a> {
    fn charge(state: &mut State, tx: &'a Tx, at: Moment) -> Self {
        Self {
            tx,
            at,
            fee_changes: take_fee(state, tx, tx.fee_up_front()),
            meta: TransactionMetaV4::default(),
            effects: Effects::default(),
        }
    }

    fn run(&mut self, state: &mut State, modules: &Modules) -> Code {
        let tx = self.tx;
        // An earlier transaction in this ledger may have bumped the sequence.
        let source = state.account(&tx.source());
        let Some(mut source) = source.filter(|it| has_next_sequence(tx, it, self.at)) else {
            return Code::TxBadSeq;
        };
        let start = state.mark();
        classic::set_sequence(&mut source, tx.inner.seq_num.0, self.at);
        state.put_account(source);
        self.meta.tx_changes_before = state.changes_since(start);

        let before_all = state.mark();
        let (mut results, mut operations) = (Vec::new(), Vec::new());
        for operation in &tx.inner.operations {
            let before = state.mark();
            match self.run_operation(state, modules, operation) {
                Ok((result, events)) => {
                    results.push(result);
                    operations.push(OperationMetaV2 {
                        ext: ExtensionPoint::V0,
                        changes: state.changes_since(before),
                        events: list(events),
                    });
                }
                Err(failure) => {
                    results.push(failure);
                    state.roll_back(before);
                }
            }
        }
        if operations.len() < results.len() {
            state.roll_back(before_all);
            return Code::TxFailed(list(results));
        }
        self.meta.operations = list(operations);
        Code::TxSuccess(list(results))
    }

    fn run_operation(
        &mut self,
        state: &mut State,
        modules: &Modules,
        operation: &Operation,
    ) -> Result<(OperationResult, Vec<ContractEvent>), OperationResult> {
        let (tx, at) = (self.tx, self.at);
        let source = state.account(&tx.source_of(operation));
        let source = source.ok_or(OperationResult::OpNoAccount)?;
        let Some(data) = tx.soroban_data() else {
            let (result, event) =
                classic::apply(state, at, source, &operation.body, &tx.inner.memo)?;
            return Ok((result, event.into_iter().collect()));
        };
        let mut diagnostics = Vec::new();
        let call = Call {
            state,
            modules,
            at,
            tx,
            data,
            diagnostics: &mut diagnostics,
        };
        let outcome = call.apply(&source.account_id, &operation.body);
        self.meta.diagnostic_events = list(diagnostics);
        let (result, effects) = outcome?;
        self.effects = effects;
        Ok((result, std::mem::take(&mut self.effects.events)))
    }

    fn refund(mut self, state: &mut State, outcome: Code) -> TransactionResultMetaV1 {
        let tx = self.tx;
        let mut refund = 0;
        if let Some(data) = tx.soroban_data() {
            let (fixed_fee, _) = resources::fees(tx, data, 0);
            refund = data.resource_fee - fixed_fee - self.effects.refundable_fee;
            self.meta.soroban_meta = Some(SorobanTransactionMetaV2 {
                ext: SorobanTransactionMetaExt::V1(SorobanTransactionMetaExtV1 {
                    ext: ExtensionPoint::V0,
                    total_non_refundable_resource_fee_charged: fixed_fee,
                    total_refundable_resource_fee_charged: self.effects.refundable_fee,
                    rent_fee_charged: self.effects.rent_fee,
                }),
                return_value: self.effects.return_value,
            });
        }
        let fees = [
            (tx.fee_up_front(), TransactionEventStage::BeforeAllTxs),
            (-refund, TransactionEventStage::AfterAllTxs),
        ];
        let moved = fees.into_iter().filter(|(amount, _)| *amount != 0);
        self.meta.events =
            list(moved.map(|(amount, stage)| events::fee(tx.fee_source(), amount, stage)));
        TransactionResultMetaV1 {
            ext: ExtensionPoint::V0,
            result: TransactionResultPair {
                transaction_hash: tx.hash.clone(),
                result: TransactionResult {
                    fee_charged: tx.fee_up_front() - refund,
                    result: tx.wrap(outcome),
                    ext: TransactionResultExt::V0,
                },
            },
            fee_processing: self.fee_changes,
            tx_apply_processing: TransactionMeta::V4(self.meta),
            post_tx_apply_fee_processing: take_fee(state, tx, -refund),
        }
    }
}

fn take_fee(state: &mut State, tx: &Tx, amount: i64) -> LedgerEntryChanges {
    let before = state.mark();
    if let Some(mut payer) = state.account(&tx.fee_source()) {
        payer.balance = payer.balance.saturating_sub(amount);
        state.put_account(payer);
    }
    state.changes_since(before)
}
