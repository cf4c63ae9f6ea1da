//! The one-way channel contract as its callers see it: deployment, calls and storage.

use sha2::{Digest, Sha256};
use stellar_xdr::{
    ContractDataDurability, ContractExecutable, ContractId, ContractIdPreimage,
    ContractIdPreimageFromAddress, CreateContractArgsV2, Hash, HashIdPreimage,
    HashIdPreimageContractId, HostFunction, InvokeContractArgs, LedgerEntryData, LedgerKey,
    LedgerKeyContractCode, LedgerKeyContractData, ScAddress, ScVal, Uint256,
};

use super::{bytes, symbol};
use crate::stellar::{Network, xdr_bytes};

/// Counterfoil's own channel contract, which `scripts/contract` builds from `contracts/channel`.
const WASM: &[u8] = include_bytes!("channel.wasm");

/// A channel to be opened on Counterfoil's own contract, by its funder.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Opening {
    /// The token that the channel holds.
    pub token: ScAddress,
    /// Who deposits, and gets back what is left.
    pub funder: ScAddress,
    /// The public key that signs commitments.
    pub commitment_key: [u8; 32],
    /// Who is paid.
    pub recipient: ScAddress,
    /// The first deposit, in base units.
    pub deposit: i128,
    /// How many ledgers the recipient has to collect once the funder starts a close.
    pub refund_waiting_period: u32,
    /// Tells apart the channels of one funder.
    pub salt: [u8; 32],
}

impl Opening {
    /// Puts the code on the network, which is needed once.
    pub fn upload() -> HostFunction {
        HostFunction::UploadContractWasm(WASM.try_into().expect("the contract is small"))
    }

    /// The ledger entry that exists once the code is uploaded.
    pub fn code_key() -> LedgerKey {
        LedgerKey::ContractCode(LedgerKeyContractCode { hash: wasm_hash() })
    }

    /// Deploys the channel and makes the deposit.
    pub fn deploy(&self) -> HostFunction {
        let arguments = [
            ScVal::Address(self.token.clone()),
            ScVal::Address(self.funder.clone()),
            bytes(&self.commitment_key),
            ScVal::Address(self.recipient.clone()),
            ScVal::from(self.deposit),
            ScVal::U32(self.refund_waiting_period),
        ];
        HostFunction::CreateContractV2(CreateContractArgsV2 {
            contract_id_preimage: self.preimage(),
            executable: ContractExecutable::Wasm(wasm_hash()),
            constructor_args: arguments.try_into().expect("six arguments fit"),
        })
    }

    /// Where the channel will be. It depends only on the funder and the salt.
    pub fn address(&self, network: Network) -> ScAddress {
        let preimage = HashIdPreimage::ContractId(HashIdPreimageContractId {
            network_id: Hash(network.id()),
            contract_id_preimage: self.preimage(),
        });
        let id = Sha256::digest(xdr_bytes(&preimage));
        ScAddress::Contract(ContractId(Hash(id.into())))
    }

    fn preimage(&self) -> ContractIdPreimage {
        ContractIdPreimage::Address(ContractIdPreimageFromAddress {
            address: self.funder.clone(),
            salt: Uint256(self.salt),
        })
    }
}

/// A call without arguments: a getter, `close_start` or `refund`.
pub fn call(channel: &ScAddress, function: &'static str) -> InvokeContractArgs {
    InvokeContractArgs {
        contract_address: channel.clone(),
        function_name: symbol(function),
        args: Default::default(),
    }
}

/// The recipient's `settle` or `close`, with a signed commitment.
pub fn redeem_call(
    channel: &ScAddress,
    function: &'static str,
    amount: i128,
    signature: &[u8; 64],
) -> InvokeContractArgs {
    let arguments = [ScVal::from(amount), bytes(signature)];
    InvokeContractArgs {
        args: arguments.try_into().expect("two arguments fit"),
        ..call(channel, function)
    }
}

/// The ledger entry that holds a contract's [`Storage`].
pub fn instance_key(channel: &ScAddress) -> LedgerKey {
    LedgerKey::ContractData(LedgerKeyContractData {
        contract: channel.clone(),
        key: ScVal::LedgerKeyContractInstance,
        durability: ContractDataDurability::Persistent,
    })
}

/// The parts of a channel's state that have no getter.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Storage {
    /// The public key that signs commitments.
    pub commitment_key: [u8; 32],
    /// The ledger from which the channel counts as closed, once either side has begun a close.
    pub close_ledger: Option<u32>,
}

/// A contract that lacks this storage key of a channel, or holds another type under it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the contract keeps no `{0}` of the right type, so it is not a one-way channel")]
pub struct NotAChannel(pub &'static str);

impl Storage {
    /// Reads the entry found under [`instance_key`].
    pub fn from_entry(entry: &LedgerEntryData) -> Result<Self, NotAChannel> {
        const KEY: &str = "CommitmentKey";
        const CLOSE: &str = "CloseEffectiveAtLedger";
        let Some(ScVal::Bytes(key)) = stored(entry, KEY) else {
            return Err(NotAChannel(KEY));
        };
        Ok(Self {
            commitment_key: key.as_slice().try_into().map_err(|_| NotAChannel(KEY))?,
            close_ledger: match stored(entry, CLOSE) {
                None => None,
                Some(ScVal::U32(ledger)) => Some(*ledger),
                Some(_) => return Err(NotAChannel(CLOSE)),
            },
        })
    }
}

/// Soroban stores a variant without data as a vector of its name.
fn stored<'a>(entry: &'a LedgerEntryData, variant: &'static str) -> Option<&'a ScVal> {
    let LedgerEntryData::ContractData(data) = entry else {
        return None;
    };
    let ScVal::ContractInstance(instance) = &data.val else {
        return None;
    };
    let name = [ScVal::Symbol(symbol(variant))];
    let mut items = instance.storage.as_ref()?.iter();
    items
        .find(|item| matches!(&item.key, ScVal::Vec(Some(key)) if key.as_slice() == name))
        .map(|item| &item.val)
}

fn wasm_hash() -> Hash {
    Hash(Sha256::digest(WASM).into())
}
