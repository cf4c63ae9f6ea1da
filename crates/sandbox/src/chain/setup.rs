//! Privileged writes. They go straight into the state and close no ledger.

use soroban_env_host::e2e_invoke::{
    RecordingInvocationAuthMode, invoke_host_function_in_recording_mode,
};
use stellar_xdr::{
    AccountId, Asset, ContractDataDurability, ContractDataEntry, ContractExecutable,
    ContractIdPreimage, CreateContractArgs, ExtensionPoint, HostFunction, LedgerEntryData,
    LedgerKey, LedgerKeyContractData, Memo, Operation, OperationBody, Preconditions, ScAddress,
    ScMap, ScMapEntry, ScVal, ScVec, SequenceNumber, Transaction, TransactionExt,
};

use super::Chain;
use crate::Error;
use crate::assets::{self, Token};
use crate::encoding::{account_of, list, random_bytes, random_key, symbol};
use crate::settings::{self, MAX_INSTRUCTIONS, MAX_TTL, STROOPS_PER_XLM};
use crate::state::{new_account, new_trustline, reserve};
use crate::tx::Tx;

/// Covers any of the sandbox's own transactions.
const OWN_FEE: u32 = 1_000_000;

impl Chain {
    /// An account that already exists keeps its sequence number and trustlines.
    pub(crate) fn create_account(&mut self, id: AccountId, stroops: i64) {
        let existing = self.state.account(&id);
        let mut account = existing.unwrap_or_else(|| new_account(id, 0, self.now().sequence));
        account.balance = stroops;
        self.state.put_account(account);
    }

    pub(crate) fn balance(&self, holder: &ScAddress, asset: &Asset) -> Result<i128, Error> {
        let ScAddress::Account(id) = holder else {
            let stored = self.state.get(&balance_key(holder, asset).into());
            let amount = stored.and_then(|(entry, _)| stored_amount(&entry.data));
            return Ok(amount.unwrap_or(0));
        };
        let account = self.state.account(id);
        let account = account.ok_or_else(|| Error::NoAccount(id.to_string()))?;
        if *asset == Asset::Native {
            return Ok(account.balance.into());
        }
        let line = self.state.trustline(id, asset);
        line.map(|line| line.balance.into())
            .ok_or_else(|| Error::NoTrustline(id.to_string()))
    }

    /// Opens the trustline if there is none.
    pub(crate) fn set_balance(
        &mut self,
        holder: &ScAddress,
        asset: &Asset,
        amount: i128,
    ) -> Result<(), Error> {
        if amount < 0 {
            return Err(Error::Amount);
        }
        let ScAddress::Account(id) = holder else {
            let entry = balance_entry(balance_key(holder, asset), amount);
            self.state.put(entry, Some(self.longest_life()));
            return Ok(());
        };
        let amount = i64::try_from(amount).map_err(|_| Error::Amount)?;
        let account = self.state.account(id);
        let mut account = account.ok_or_else(|| Error::NoAccount(id.to_string()))?;
        if *asset == Asset::Native {
            account.balance = amount;
        } else {
            let mut line = self.state.trustline(id, asset).unwrap_or_else(|| {
                account.num_sub_entries += 1;
                new_trustline(id.clone(), asset, i64::MAX)
            });
            if amount > line.limit {
                return Err(Error::Amount);
            }
            line.balance = amount;
            self.state.put_trustline(line);
        }
        self.state.put_account(account);
        Ok(())
    }

    /// Runs a host function with every authorization taken as given, and no fee.
    pub(crate) fn execute(
        &mut self,
        function: &HostFunction,
        source: &AccountId,
    ) -> Result<ScVal, Error> {
        let output = invoke_host_function_in_recording_mode(
            &settings::budget(MAX_INSTRUCTIONS)?,
            true,
            function,
            source,
            RecordingInvocationAuthMode::recording(false, false),
            self.now().ledger_info(),
            self.state.snapshot(),
            random_bytes(),
            &mut Vec::new(),
        )?;
        let returned = output.invoke_result?;
        self.modules
            .commit(&mut self.state, &output.ledger_changes)?;
        Ok(returned)
    }

    /// A signed transaction from a fresh account that can spend `stroops`.
    /// A fresh one never has to wait behind another pending transaction.
    pub(crate) fn own_transaction(
        &mut self,
        body: OperationBody,
        ext: TransactionExt,
        stroops: i64,
    ) -> Tx {
        let key = random_key();
        let balance = reserve(0) + i64::from(OWN_FEE) + stroops;
        let account = new_account(account_of(&key), balance, self.now().sequence);
        let tx = Transaction {
            source_account: account.account_id.clone().into(),
            fee: OWN_FEE,
            seq_num: SequenceNumber(account.seq_num.0 + 1),
            cond: Preconditions::None,
            memo: Memo::None,
            operations: list([Operation {
                source_account: None,
                body,
            }]),
            ext,
        };
        self.state.put_account(account);
        Tx::signed(tx, &key)
    }

    pub(super) fn deploy_tokens(&mut self) -> Result<(), Error> {
        for Token { asset, .. } in Token::all() {
            // Paying a contract reads the issuer's account for its flags.
            if let Some(issuer) = assets::issuer(asset) {
                self.create_account(issuer.clone(), 100 * STROOPS_PER_XLM);
            }
            let deploy = HostFunction::CreateContract(CreateContractArgs {
                contract_id_preimage: ContractIdPreimage::Asset(asset.clone()),
                executable: ContractExecutable::StellarAsset,
            });
            self.execute(&deploy, &AccountId::default())?;
            // Otherwise some payment would be charged the contract's rent.
            let instance = data_key(asset, ScVal::LedgerKeyContractInstance);
            self.state
                .extend(&LedgerKey::from(instance), self.longest_life());
        }
        Ok(())
    }

    fn longest_life(&self) -> u32 {
        self.now().sequence + MAX_TTL - 1
    }
}

fn data_key(asset: &Asset, key: ScVal) -> LedgerKeyContractData {
    LedgerKeyContractData {
        contract: ScAddress::Contract(assets::contract_id(asset)),
        key,
        durability: ContractDataDurability::Persistent,
    }
}

/// Where the Stellar Asset Contract keeps what another contract holds.
fn balance_key(holder: &ScAddress, asset: &Asset) -> LedgerKeyContractData {
    let key = [symbol("Balance"), ScVal::Address(holder.clone())];
    data_key(asset, ScVal::Vec(Some(ScVec(list(key)))))
}

fn balance_entry(key: LedgerKeyContractData, amount: i128) -> LedgerEntryData {
    let fields = [
        ("amount", amount.into()),
        ("authorized", ScVal::Bool(true)),
        ("clawback", ScVal::Bool(false)),
    ];
    let fields = fields.map(|(name, val)| ScMapEntry {
        key: symbol(name),
        val,
    });
    LedgerEntryData::ContractData(ContractDataEntry {
        ext: ExtensionPoint::V0,
        contract: key.contract,
        key: key.key,
        durability: key.durability,
        val: ScVal::Map(Some(ScMap(list(fields)))),
    })
}

fn stored_amount(entry: &LedgerEntryData) -> Option<i128> {
    let LedgerEntryData::ContractData(ContractDataEntry {
        val: ScVal::Map(Some(fields)),
        ..
    }) = entry
    else {
        return None;
    };
    fields.first()?.val.clone().try_into().ok()
}
