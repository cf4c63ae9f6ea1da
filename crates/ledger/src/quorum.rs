//! What makes a ledger hash genuine: validators' signatures on the slot after it.
//!
//! Validators agree on a ledger's inputs before applying it, so nobody signs a header or a
//! result. But the value they sign for slot N+1 names a transaction set, that set names the
//! hash of ledger N, and they accept no set built on another ledger than their own last.

use std::collections::BTreeSet;

use counterfoil_wire::stellar::{Network, verify_signature, xdr_bytes};
use stellar_xdr::{
    EnvelopeType, NodeId, PublicKey, ScpEnvelope, ScpStatementPledges, StellarValue, Value,
};

use crate::frames::decode;
use crate::ledger::built_on_without_set;
use crate::{Sha256Hash, TransactionSet};

/// The validators of the public testnet. All three are run by the Stellar Development
/// Foundation, and their keys survive a reset.
const TESTNET: [&str; 3] = [
    "GDKXE2OZMJIPOSLNA6N6F2BVCI3O777I2OOC4BV7VOYUEHYX7RTRYA7Y",
    "GCUCJTIYXSOXKBSNFGNFWW5MUQ54HKRPGJUTQFJ5RQXZXNOLNXYDHRAP",
    "GC2V2EFSXN6SQTWVYA5EPJPBWWIMSD2XQNKUOHGEKB535AQE2I6IXV2Z",
];

/// The validators that a reader trusts. More than half of them must sign.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Validators(BTreeSet<[u8; 32]>);

/// A validator's key that is not a `G...` address.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a validator is named by its public key: 56 characters that start with G")]
pub struct InvalidValidator;

/// The evidence for one slot, which vouches for the ledger before it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Anchor {
    /// The slot's transaction set, unless it was empty.
    pub set: Option<TransactionSet>,
    /// The validators' signed statements.
    pub statements: Vec<ScpEnvelope>,
}

/// Too few trusted validators vouch for a ledger.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("ledger {ledger} is vouched for by {signed} of the trusted validators, and needs {needed}")]
pub struct AnchorError {
    /// The ledger in question.
    pub ledger: u32,
    /// Distinct trusted validators with a valid statement.
    pub signed: usize,
    /// How many must sign.
    pub needed: usize,
}

impl Validators {
    /// Two of the three validators of the public testnet.
    pub fn testnet() -> Self {
        Self::new(TESTNET).expect("the pinned keys are valid")
    }

    /// The built-in validators of `network`. Pubnet has none: whom to trust there is a choice.
    pub fn pinned(network: Network) -> Option<Self> {
        (network == Network::Testnet).then(Self::testnet)
    }

    /// The reader's own choice of `G...` keys. A key given twice counts once.
    pub fn new(keys: impl IntoIterator<Item: AsRef<str>>) -> Result<Self, InvalidValidator> {
        keys.into_iter()
            .map(|key| {
                key.as_ref()
                    .trim()
                    .parse::<NodeId>()
                    .map(|node| key_of(&node))
            })
            .collect::<Result<_, _>>()
            .map(Self)
            .map_err(|_| InvalidValidator)
    }

    /// How many must sign.
    pub fn threshold(&self) -> usize {
        self.0.len() / 2 + 1
    }

    /// Their `G…` addresses.
    pub fn addresses(&self) -> impl Iterator<Item = String> {
        self.0
            .iter()
            .map(|key| PublicKey::PublicKeyTypeEd25519((*key).into()).to_string())
    }
}

impl Anchor {
    /// Checks that enough of `validators` committed to one value for slot `ledger + 1`, and
    /// that the value is built on `hash`. Returns how many did.
    pub fn check(
        &self,
        ledger: u32,
        hash: Sha256Hash,
        validators: &Validators,
        network: Network,
    ) -> Result<usize, AnchorError> {
        let set_hashes = match &self.set {
            Some(set) if set.previous_hash() == hash => vec![set.hash()],
            Some(_) => Vec::new(),
            None => TransactionSet::empty_layouts(hash)
                .iter()
                .map(TransactionSet::hash)
                .collect(),
        };
        let builds_on_ledger = |value: &Value| {
            decode::<StellarValue>(value).is_ok_and(|value| match built_on_without_set(&value) {
                Some(previous) => previous == hash,
                None => set_hashes.contains(&value.tx_set_hash.0),
            })
        };
        let votes: BTreeSet<(&Value, [u8; 32])> = self
            .statements
            .iter()
            .filter_map(|envelope| {
                let value = committed_value(envelope)?;
                let key = key_of(&envelope.statement.node_id);
                (envelope.statement.slot_index == u64::from(ledger) + 1
                    && validators.0.contains(&key)
                    && builds_on_ledger(value)
                    && is_signed(envelope, network))
                .then_some((value, key))
            })
            .collect();
        let agreeing = |value| votes.iter().filter(|(other, _)| *other == value).count();
        let signed = votes
            .iter()
            .map(|(value, _)| agreeing(*value))
            .max()
            .unwrap_or(0);
        let needed = validators.threshold();
        if signed < needed {
            return Err(AnchorError {
                ledger,
                signed,
                needed,
            });
        }
        Ok(signed)
    }
}

/// The value that a statement commits to. PREPARE and NOMINATE commit to nothing.
pub(crate) fn committed_value(envelope: &ScpEnvelope) -> Option<&Value> {
    match &envelope.statement.pledges {
        ScpStatementPledges::Externalize(statement) => Some(&statement.commit.value),
        ScpStatementPledges::Confirm(statement) => Some(&statement.ballot.value),
        ScpStatementPledges::Prepare(_) | ScpStatementPledges::Nominate(_) => None,
    }
}

fn is_signed(envelope: &ScpEnvelope, network: Network) -> bool {
    let message = [
        network.id().to_vec(),
        xdr_bytes(&EnvelopeType::Scp),
        xdr_bytes(&envelope.statement),
    ]
    .concat();
    verify_signature(
        &key_of(&envelope.statement.node_id),
        &message,
        &envelope.signature,
    )
}

fn key_of(NodeId(PublicKey::PublicKeyTypeEd25519(key)): &NodeId) -> [u8; 32] {
    key.0
}
