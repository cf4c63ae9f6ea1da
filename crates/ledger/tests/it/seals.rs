//! Seals over a made-up chain, so that every header kind and every fault can be arranged.

use std::io::Write;

use counterfoil_ledger::seal::{self, SealError, Sealed, Writer};
use counterfoil_ledger::{
    Anchor, AnchorError, FrameError, Ledger, LedgerError, Parts, TransactionSet, Validators,
};
use counterfoil_wire::authorization::{envelope, transaction, transaction_hash};
use counterfoil_wire::stellar::{Keypair, Network, xdr_bytes};
use sha2::{Digest, Sha256};
use stellar_xdr::{
    self as xdr, Hash, LedgerHeader, ScpBallot, ScpEnvelope, ScpStatement, ScpStatementPledges,
    StellarValue, StellarValueExt, TransactionResultPair, TransactionResultSet,
};

const NETWORK: Network = Network::Testnet;
const FIRST: u32 = 10;

#[derive(Clone, Copy, Debug)]
enum Kind {
    Signed,
    SignedMs,
    EmptySet,
    EmptySetMs,
}
const KINDS: [Kind; 4] = [
    Kind::Signed,
    Kind::SignedMs,
    Kind::EmptySet,
    Kind::EmptySetMs,
];

fn hash(value: &impl xdr::WriteXdr) -> Hash {
    Hash(Sha256::digest(xdr_bytes(value)).into())
}

fn validator(index: u8) -> Keypair {
    Keypair::from_seed([index; 32])
}

fn trusted() -> Validators {
    Validators::new([1, 2, 3].map(|index| validator(index).address())).unwrap()
}

/// Consecutive ledgers from `FIRST`. Each that has a set holds one transaction.
fn chain(kinds: &[Kind]) -> Vec<Parts> {
    let mut previous = Hash([7; 32]);
    let close = |(kind, sequence): (&Kind, u32)| {
        let sent = envelope(transaction(
            validator(9).muxed_account(),
            sequence.into(),
            Vec::new(),
        ));
        let pair = TransactionResultPair {
            transaction_hash: Hash(transaction_hash(&sent, NETWORK)),
            result: xdr::TransactionResult {
                result: xdr::TransactionResultResult::TxBadAuth,
                ..Default::default()
            },
        };
        let set = TransactionSet::Classic(xdr::TransactionSet {
            previous_ledger_hash: previous.clone(),
            txs: [sent].try_into().unwrap(),
        });
        let previous_ledger_hash = previous.clone();
        let (ext, set) = match kind {
            Kind::Signed => (StellarValueExt::Signed(Default::default()), Some(set)),
            Kind::SignedMs => (StellarValueExt::SignedMs(Default::default()), Some(set)),
            Kind::EmptySet => {
                let value = xdr::StellarValueProposedValue {
                    previous_ledger_hash,
                    ..Default::default()
                };
                (StellarValueExt::EmptyTxSet(value), None)
            }
            Kind::EmptySetMs => {
                let value = xdr::StellarValueProposedMsValue {
                    previous_ledger_hash,
                    ..Default::default()
                };
                (StellarValueExt::EmptyTxSetMs(value), None)
            }
        };
        let results: Vec<_> = set.iter().map(|_| pair.clone()).collect();
        let results = TransactionResultSet {
            results: results.try_into().unwrap(),
        };
        let header = LedgerHeader {
            ledger_seq: sequence,
            previous_ledger_hash: previous.clone(),
            tx_set_result_hash: hash(&results),
            scp_value: StellarValue {
                tx_set_hash: Hash(set.as_ref().map_or([0; 32], TransactionSet::hash)),
                ext,
                ..Default::default()
            },
            ..Default::default()
        };
        previous = hash(&header);
        Parts {
            header,
            set,
            results,
        }
    };
    kinds.iter().zip(FIRST..).map(close).collect()
}

fn ballot(slot: &Parts) -> ScpBallot {
    ScpBallot {
        counter: 1,
        value: xdr_bytes(&slot.header.scp_value).try_into().unwrap(),
    }
}

fn statement(signer: u8, slot: u32, pledges: ScpStatementPledges) -> ScpEnvelope {
    let key = validator(signer);
    let statement = ScpStatement {
        node_id: xdr::NodeId(key.account_id().0),
        slot_index: slot.into(),
        pledges,
    };
    let message = [&NETWORK.id()[..], &[0, 0, 0, 1], &xdr_bytes(&statement)].concat();
    ScpEnvelope {
        statement,
        signature: key.sign(&message).to_vec().try_into().unwrap(),
    }
}

fn externalize(slot: &Parts) -> ScpStatementPledges {
    ScpStatementPledges::Externalize(xdr::ScpStatementExternalize {
        commit: ballot(slot),
        ..Default::default()
    })
}

fn anchor(slot: &Parts, signers: &[u8]) -> Anchor {
    let sign = |signer: &u8| statement(*signer, slot.header.ledger_seq, externalize(slot));
    Anchor {
        set: slot.set.clone(),
        statements: signers.iter().map(sign).collect(),
    }
}

fn write(ledgers: &[Parts], anchor: &Anchor) -> Vec<u8> {
    let mut writer = Writer::new(Vec::new()).unwrap();
    ledgers.iter().for_each(|parts| writer.push(parts).unwrap());
    writer.finish(anchor).unwrap()
}

fn read(file: &[u8]) -> Result<(Sealed, Vec<Ledger>), SealError> {
    let mut ledgers = Vec::new();
    let sealed = seal::read(file, NETWORK, &trusted(), 5, |ledger| ledgers.push(ledger))?;
    Ok((sealed, ledgers))
}

fn signers_counted(ledgers: &[Parts], anchor: &Anchor) -> usize {
    match read(&write(ledgers, anchor)) {
        Err(SealError::Untrusted(AnchorError {
            signed, needed: 2, ..
        })) => signed,
        other => panic!("not refused for its signatures: {other:?}"),
    }
}

#[test]
fn every_kind_of_header_holds_in_the_range_and_as_the_signed_slot() {
    for slot in KINDS {
        let chain = chain(&[&KINDS[..], &[slot]].concat());
        let (sealed, ledgers) = read(&write(&chain[..4], &anchor(&chain[4], &[1, 3]))).unwrap();
        assert_eq!(
            sealed,
            Sealed {
                first: 10,
                last: 13,
                signers: 2
            }
        );
        let counts: Vec<_> = ledgers
            .iter()
            .map(|ledger| ledger.transactions.len())
            .collect();
        assert_eq!(counts, [1, 1, 0, 0]);
    }
}

#[test]
fn only_distinct_trusted_commitments_to_one_value_count() {
    let chain = chain(&[Kind::Signed; 3]);
    let (range, slot) = (&chain[..1], &chain[1]);
    let with = |extra| {
        let mut anchor = anchor(slot, &[1]);
        anchor.statements.push(extra);
        signers_counted(range, &anchor)
    };
    let prepare = xdr::ScpStatementPrepare {
        ballot: ballot(slot),
        ..Default::default()
    };
    let mut later = slot.clone();
    later.header.scp_value.close_time.0 += 1;
    let mut unsigned = statement(2, 11, externalize(slot));
    unsigned.signature = statement(3, 11, externalize(slot)).signature;

    assert_eq!(with(statement(1, 11, externalize(slot))), 1, "repeated");
    assert_eq!(with(statement(4, 11, externalize(slot))), 1, "untrusted");
    assert_eq!(with(statement(2, 12, externalize(slot))), 1, "another slot");
    assert_eq!(
        with(statement(2, 11, externalize(&later))),
        1,
        "another value"
    );
    assert_eq!(
        with(statement(2, 11, ScpStatementPledges::Prepare(prepare))),
        1,
        "preparing"
    );
    assert_eq!(with(unsigned), 1, "another's signature");
    assert_eq!(
        signers_counted(range, &anchor(&chain[0], &[1, 2, 3])),
        0,
        "its own slot"
    );
    assert_eq!(
        signers_counted(range, &anchor(&chain[2], &[1, 2, 3])),
        0,
        "a later slot"
    );
}

#[test]
fn results_rewritten_along_with_their_header_lose_their_signatures() {
    for slot in KINDS {
        let mut chain = chain(&[Kind::Signed, slot]);
        let signed = anchor(&chain[1], &[1, 2, 3]);
        chain[0].results = TransactionResultSet::default();
        let refusal = read(&write(&chain[..1], &signed));
        assert!(matches!(
            refusal,
            Err(SealError::Ledger(LedgerError::Results(10)))
        ));

        chain[0].header.tx_set_result_hash = hash(&chain[0].results);
        assert_eq!(signers_counted(&chain[..1], &signed), 0, "{slot:?}");
        assert_eq!(
            signers_counted(
                &chain[..1],
                &Anchor {
                    set: None,
                    ..signed
                }
            ),
            0,
            "{slot:?}"
        );
    }
}

#[test]
fn a_broken_chain_is_refused() {
    let chain = chain(&[Kind::Signed; 7]);
    let signed = anchor(&chain[3], &[1, 2]);
    let error = |ledgers: &[Parts]| match read(&write(ledgers, &signed)) {
        Err(SealError::Ledger(error)) => error,
        other => panic!("{other:?}"),
    };
    let gap = [chain[0].clone(), chain[2].clone()];
    assert_eq!(
        error(&gap),
        LedgerError::Sequence {
            expected: 11,
            found: 12
        }
    );
    let mut edited = chain[..3].to_vec();
    edited[0].header.fee_pool = 1;
    assert_eq!(error(&edited), LedgerError::Link(11));
    edited[0].set = chain[1].set.clone();
    assert_eq!(error(&edited), LedgerError::Set(10));
    edited[0].set = None;
    assert_eq!(error(&edited), LedgerError::Unpaired(10));

    assert!(matches!(read(&write(&[], &signed)), Err(SealError::Empty)));
    let long = write(&chain[..6], &anchor(&chain[6], &[1, 2]));
    assert!(matches!(read(&long), Err(SealError::TooManyLedgers(5))));
}

#[test]
fn a_damaged_file_never_gives_other_ledgers() {
    let chain = chain(&[Kind::Signed; 3]);
    let file = write(&chain[..2], &anchor(&chain[2], &[1, 2]));
    let truth = read(&file).unwrap();
    for at in 0..file.len() {
        assert!(read(&file[..at]).is_err(), "cut at {at}");
        let mut changed = file.clone();
        changed[at] ^= 0x10;
        // A few bytes of gzip's own header, such as its date, mean nothing.
        assert!(
            read(&changed).ok().is_none_or(|found| found == truth),
            "changed at {at}"
        );
    }
    assert!(read(&[&file[..], b"more"].concat()).is_err());
}

#[test]
fn other_files_and_oversized_ones_are_named() {
    assert!(matches!(read(b""), Err(SealError::NotASeal)));
    assert!(matches!(
        read(b"{\"schema\": \"something else\"}"),
        Err(SealError::NotASeal)
    ));
    assert!(matches!(
        read(b"counterfoil.seal/v2\n..."),
        Err(SealError::UnknownVersion)
    ));

    assert!(matches!(
        read(b"counterfoil.seal/v1\r\n..."),
        Err(SealError::LineEnds)
    ));

    let mut huge = flate2::write::GzEncoder::new(b"counterfoil.seal/v1\n".to_vec(), <_>::default());
    huge.write_all(&[0xff; 4]).unwrap();
    let refusal = read(&huge.finish().unwrap());
    assert!(matches!(
        refusal,
        Err(SealError::Unreadable(FrameError::FrameTooLarge))
    ));

    let chain = chain(&[Kind::Signed; 2]);
    let crowd = write(&chain[..1], &anchor(&chain[1], &[1; 257]));
    assert!(matches!(read(&crowd), Err(SealError::TooManyStatements)));
}

#[test]
fn a_majority_of_distinct_validators_must_sign() {
    let threshold = |keys: &[u8]| {
        Validators::new(keys.iter().map(|key| validator(*key).address()))
            .unwrap()
            .threshold()
    };
    let sets: [&[u8]; 5] = [&[], &[1, 1, 1], &[1, 2], &[1, 2, 3], &[1, 2, 3, 4]];
    assert_eq!(sets.map(threshold), [1, 1, 2, 2, 3]);
    assert!(Validators::new([validator(1).expose_secret()]).is_err());
}
