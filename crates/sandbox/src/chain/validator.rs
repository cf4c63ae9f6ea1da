//! The sandbox's one validator: it proposes each ledger's value and signs for it.

use ed25519_dalek::{Signer, SigningKey};
use stellar_xdr::{
    EnvelopeType, GeneralizedTransactionSet, Hash, LedgerCloseValueSignature, LedgerHeader,
    LedgerScpMessages, NodeId, ScpBallot, ScpEnvelope, ScpHistoryEntry, ScpHistoryEntryV0,
    ScpQuorumSet, ScpStatement, ScpStatementExternalize, ScpStatementPledges, Signature,
    StellarValue, StellarValueExt, StellarValueProposedMsValue, StellarValueProposedValue,
    StellarValueSignedMsValue, TimePoint, TimePointMs, TransactionSetV1, VecM,
};

use crate::encoding::{account_of, hash_of, list, random_bytes, random_key, to_bytes};
use crate::settings::{NETWORK_ID, PROTOCOL};

pub(crate) struct Validator {
    key: SigningKey,
    milliseconds: bool,
}

impl Validator {
    /// The key never leaves memory, so nothing can be signed once the sandbox stops.
    pub(super) fn new(milliseconds: bool) -> Self {
        Self {
            key: random_key(),
            milliseconds,
        }
    }

    pub(crate) fn id(&self) -> NodeId {
        NodeId(account_of(&self.key).0)
    }

    pub(super) fn propose(&self, set: &TransactionSetV1, close_time_ms: u64) -> StellarValue {
        let set_hash = hash_of(&GeneralizedTransactionSet::V1(set.clone()));
        let lc_value_signature = self.nominate(&set_hash, close_time_ms);
        let ext = if self.milliseconds {
            StellarValueExt::SignedMs(StellarValueSignedMsValue {
                close_time_ms: TimePointMs(close_time_ms),
                lc_value_signature,
            })
        } else {
            StellarValueExt::Signed(lc_value_signature)
        };
        value(set_hash, close_time_ms, ext)
    }

    /// CAP-83: the value names no set, so it carries the previous ledger's hash itself.
    pub(super) fn propose_empty_set(
        &self,
        set: &TransactionSetV1,
        close_time_ms: u64,
    ) -> StellarValue {
        // The set that was proposed and never arrived.
        let tx_set_hash = Hash(random_bytes());
        let lc_value_signature = self.nominate(&tx_set_hash, close_time_ms);
        let previous_ledger_hash = set.previous_ledger_hash.clone();
        let ext = if self.milliseconds {
            StellarValueExt::EmptyTxSetMs(StellarValueProposedMsValue {
                close_time_ms: TimePointMs(close_time_ms),
                tx_set_hash,
                previous_ledger_hash,
                previous_ledger_version: PROTOCOL,
                lc_value_signature,
            })
        } else {
            StellarValueExt::EmptyTxSet(StellarValueProposedValue {
                tx_set_hash,
                previous_ledger_hash,
                previous_ledger_version: PROTOCOL,
                lc_value_signature,
            })
        };
        value(Hash([0; 32]), close_time_ms, ext)
    }

    /// The archive's record of consensus on a ledger: one EXTERNALIZE, by a quorum of one.
    pub(crate) fn externalize(&self, header: &LedgerHeader) -> ScpHistoryEntry {
        let quorum_set = ScpQuorumSet {
            threshold: 1,
            validators: list([self.id()]),
            inner_sets: VecM::default(),
        };
        let value = to_bytes(&header.scp_value).try_into();
        let statement = ScpStatement {
            node_id: self.id(),
            slot_index: header.ledger_seq.into(),
            pledges: ScpStatementPledges::Externalize(ScpStatementExternalize {
                commit: ScpBallot {
                    counter: 1,
                    value: value.expect("a value of any length fits"),
                },
                n_h: 1,
                commit_quorum_set_hash: hash_of(&quorum_set),
            }),
        };
        let signature = self.sign(EnvelopeType::Scp, &to_bytes(&statement));
        ScpHistoryEntry::V0(ScpHistoryEntryV0 {
            quorum_sets: list([quorum_set]),
            ledger_messages: LedgerScpMessages {
                ledger_seq: header.ledger_seq,
                messages: list([ScpEnvelope {
                    statement,
                    signature,
                }]),
            },
        })
    }

    fn nominate(&self, set_hash: &Hash, close_time_ms: u64) -> LedgerCloseValueSignature {
        let mut payload = set_hash.0.to_vec();
        payload.extend((close_time_ms / 1000).to_be_bytes());
        if self.milliseconds {
            payload.extend(close_time_ms.to_be_bytes());
        }
        LedgerCloseValueSignature {
            node_id: self.id(),
            signature: self.sign(EnvelopeType::Scpvalue, &payload),
        }
    }

    fn sign(&self, kind: EnvelopeType, payload: &[u8]) -> Signature {
        let message = [NETWORK_ID.as_slice(), &to_bytes(&kind), payload].concat();
        let signature = self.key.sign(&message).to_vec();
        signature.try_into().expect("64 bytes fit")
    }
}

fn value(tx_set_hash: Hash, close_time_ms: u64, ext: StellarValueExt) -> StellarValue {
    StellarValue {
        tx_set_hash,
        close_time: TimePoint(close_time_ms / 1000),
        upgrades: VecM::default(),
        ext,
    }
}
