//! Seals of a chain that never was, beside a record that hides a settled underpayment.

use counterfoil_ledger::Validators;
use counterfoil_verify::Conclusion::Inconclusive;
use counterfoil_verify::{Step, Verification};
use counterfoil_wire::stellar::{Keypair, Network, decode_xdr_bytes, xdr_bytes};
use stellar_xdr::{
    EnvelopeType, LedgerHeader, NodeId, ScpEnvelope, ScpStatementPledges, StellarValue,
    StellarValueExt, StellarValueProposedValue, TransactionResultResult, TransactionResultSet,
};

use super::forger::{embarrassing, settlement_of, xdr_hash};
use super::laundering::hidden;
use super::{Evidence, SEAL_MAGIC, X402, concludes, live, offline, pack, unpack, verify};
use crate::support::Desk;

/// A seal taken apart, and the record that it is to support.
#[derive(Clone)]
struct Forgery {
    evidence: Evidence,
    ledgers: Vec<(LedgerHeader, Vec<u8>, TransactionResultSet)>,
    next_set: Vec<u8>,
    statements: Vec<ScpEnvelope>,
}

impl Forgery {
    fn of(evidence: Evidence) -> Self {
        let frames = unpack(&evidence.seal);
        let count = frames.chunks(3).position(|it| it[0].is_empty()).unwrap();
        let (ledgers, anchor) = frames.split_at(count * 3);
        let ledger = |it: &[Vec<u8>]| {
            let (header, results) = (decode_xdr_bytes(&it[0]), decode_xdr_bytes(&it[2]));
            (header.unwrap(), it[1].clone(), results.unwrap())
        };
        Self {
            evidence,
            ledgers: ledgers.chunks(3).map(ledger).collect(),
            next_set: anchor[1].clone(),
            statements: (anchor[2..].iter().map(|it| decode_xdr_bytes(it).unwrap())).collect(),
        }
    }

    /// The true seal with the underpayments' results taken out, and nothing recomputed.
    fn without_underpayments() -> Self {
        let mut forgery = Self::of(hidden(&X402.any_amount, &X402.good));
        let bad = &X402.any_amount.record;
        for payment in embarrassing(bad) {
            let hash = settlement_of(bad, &payment).unwrap().tx_hash;
            for (.., set) in &mut forgery.ledgers {
                let mut results = set.results.to_vec();
                results.retain(|it| hex::encode(&it.transaction_hash) != hash);
                set.results = results.try_into().unwrap();
            }
        }
        forgery
    }

    /// Recomputes every hash, in the headers and in the record.
    fn relinked(mut self) -> Self {
        let (record, mut previous) = (&mut self.evidence.record, None);
        for (header, _, results) in &mut self.ledgers {
            header.tx_set_result_hash = xdr_hash(results);
            header.previous_ledger_hash = previous.unwrap_or(header.previous_ledger_hash.clone());
            previous = Some(xdr_hash(header));
            let hash = hex::encode(xdr_hash(header));
            for settlement in &mut record.settlements {
                if settlement.ledger == header.ledger_seq {
                    settlement.ledger_hash.clone_from(&hash);
                }
            }
            record.run.ledgers.as_mut().unwrap().last_hash = hash;
        }
        self
    }

    /// With statements by these keys on the slot after its last ledger.
    fn signed_by(mut self, keys: &[&Keypair]) -> Self {
        let value = StellarValue {
            ext: StellarValueExt::EmptyTxSet(StellarValueProposedValue {
                previous_ledger_hash: xdr_hash(&self.ledgers.last().unwrap().0),
                ..Default::default()
            }),
            ..Default::default()
        };
        let sign = |(key, counter): (&&Keypair, u32)| {
            let mut statement = self.statements[0].statement.clone();
            statement.node_id = NodeId(key.account_id().0);
            if let ScpStatementPledges::Externalize(it) = &mut statement.pledges {
                it.commit.value = xdr_bytes(&value).try_into().unwrap();
                it.commit.counter = counter;
            }
            let parts = [
                Network::Testnet.id().to_vec(),
                xdr_bytes(&EnvelopeType::Scp),
            ];
            let signature = key.sign(&[parts.concat(), xdr_bytes(&statement)].concat());
            ScpEnvelope {
                statement,
                signature: signature.to_vec().try_into().unwrap(),
            }
        };
        self.statements = keys.iter().zip(1..).map(sign).collect();
        self
    }

    /// What a live and an offline reader make of it, trusting the true validator and `others`.
    fn read(&self, others: &[&Keypair]) -> [Verification; 2] {
        let ledgers = self.ledgers.iter();
        let frames: Vec<_> = ledgers
            .flat_map(|(header, set, results)| [xdr_bytes(header), set.clone(), xdr_bytes(results)])
            .chain([Vec::new(), self.next_set.clone()])
            .chain(self.statements.iter().map(xdr_bytes))
            .collect();
        let mut evidence = self.evidence.flawless();
        evidence.seal = [SEAL_MAGIC, &pack(&frames)].concat();

        let (world, desk) = (&X402.world, Desk::new());
        let path = evidence.publish(&desk, "run");
        [live(world), offline(world)].map(|mut policy| {
            let keys = others.iter().map(|it| it.address());
            let keys = keys.chain([world.sandbox.validator().to_owned()]);
            policy.validators = Some(Validators::new(keys).unwrap());
            verify(world, policy, &path)
        })
    }

    /// Anyone can put a seal beside a record, so a bad one proves nothing either way.
    #[track_caller]
    fn proves_nothing(&self, others: &[&Keypair], words: &str) {
        let [live, offline] = self.read(others);
        assert!(live.verified().is_none());
        concludes(&offline, Inconclusive, Step::Chain, words);
    }
}

const UNSIGNED: &str = "by 0 of the trusted validators";

#[test]
fn a_ledger_missing() {
    let bad = &X402.any_amount.record;
    let awkward = settlement_of(bad, &embarrassing(bad)[0]).unwrap().ledger;
    let whole = Forgery::of(hidden(&X402.any_amount, &X402.good));
    let keeping = |keep: &dyn Fn(u32) -> bool| {
        let mut forgery = whole.clone();
        forgery
            .ledgers
            .retain(|(header, ..)| keep(header.ledger_seq));
        forgery
    };
    let gap = format!("expected ledger {awkward}");
    keeping(&|it| it != awkward).proves_nothing(&[], &gap);
    keeping(&|it| it > awkward).proves_nothing(&[], "does not hold all of ledgers");
    keeping(&|it| it < awkward).proves_nothing(&[], UNSIGNED);
}

#[test]
fn a_changed_result() {
    let changed = Forgery::without_underpayments();
    changed.proves_nothing(&[], "do not match its header");
    changed.relinked().proves_nothing(&[], UNSIGNED);

    let mut failed = Forgery::of(hidden(&X402.any_amount, &X402.good));
    for (.., results) in &mut failed.ledgers {
        (results.results.iter_mut())
            .for_each(|it| it.result.result = TransactionResultResult::TxBadAuth);
    }
    failed.relinked().proves_nothing(&[], UNSIGNED);
}

#[test]
fn an_untrusted_or_repeated_signer() {
    let [one, two] = [1, 2].map(|seed| Keypair::from_seed([seed; 32]));
    let forged = Forgery::without_underpayments().relinked();
    forged
        .clone()
        .signed_by(&[&one, &two])
        .proves_nothing(&[], UNSIGNED);
    let repeated = forged.clone().signed_by(&[&one, &one, &one]);
    repeated.proves_nothing(&[&one, &two], "by 1 of the trusted validators, and needs 2");

    // Signatures were all that it lacked: a reader who trusts a lying majority is deceived.
    let [_, offline] = forged.signed_by(&[&one, &two]).read(&[&one, &two]);
    assert!(offline.conformant(), "{:#?}", offline.report());
}

#[test]
fn signatures_on_the_wrong_slot() {
    // Statements on the last ledger's own slot hold whatever its results are said to be.
    let range = X402.any_amount.record.run.ledgers.as_ref().unwrap();
    let own_slot = Forgery::of(X402.any_amount.ending_at(&X402.world, range.last - 1));
    assert_eq!(
        own_slot.statements[0].statement.slot_index,
        u64::from(range.last)
    );

    let mut forged = Forgery::without_underpayments().relinked();
    (forged.next_set, forged.statements) = (own_slot.next_set, own_slot.statements);
    forged.proves_nothing(&[], UNSIGNED);

    // A trusted majority on the right value counts only on the right slot.
    let [one, two] = [1, 2].map(|seed| Keypair::from_seed([seed; 32]));
    forged
        .signed_by(&[&one, &two])
        .proves_nothing(&[&one, &two], UNSIGNED);
}

#[test]
fn the_seal_of_another_run() {
    let mut forged = hidden(&X402.any_amount, &X402.good);
    forged.seal.clone_from(&X402.good.seal);
    Forgery::of(forged).proves_nothing(&[], "does not hold all of ledgers");
}
