//! Real testnet and pubnet data, against values computed with the Python SDK.

use std::path::PathBuf;

use counterfoil_ledger::archive::{Category, Checkpoint, Slot};
use counterfoil_ledger::seal::{self, Writer};
use counterfoil_ledger::{
    Anchor, Applied, EventsError, Ledger, LedgerError, Parts, TransferEvent, Validators,
    direct_transfer, transfers,
};
use counterfoil_wire::stellar::{Network, decode_xdr, decode_xdr_bytes, xdr_bytes};
use serde_json::{Value, json};
use stellar_xdr::LedgerCloseMeta;

fn read(name: &str) -> Vec<u8> {
    let folder = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../../../shared/chain-data");
    std::fs::read(folder.join(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
}

fn read_json(name: &str) -> Value {
    serde_json::from_slice(&read(name)).unwrap()
}

/// Each file of one kind, with its network and expected values.
fn cases(kind: &str, count: usize) -> Vec<(String, Network, Value)> {
    let Value::Object(expected) = read_json("expected.json") else {
        panic!("not an object")
    };
    let cases: Vec<_> = (expected.into_iter())
        .filter(|(_, values)| values["kind"] == kind)
        .map(|(name, values)| {
            let network = Network::from_passphrase(text(&values["networkPassphrase"])).unwrap();
            (name, network, values)
        })
        .collect();
    assert_eq!(cases.len(), count);
    cases
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn number(value: &Value) -> u32 {
    value.as_u64().unwrap().try_into().unwrap()
}

fn assert_transfers(found: &[TransferEvent], expected: &Value) {
    let found = found.iter().map(|event| {
        let id = event.to_muxed_id.map(|id| id.to_string());
        let addresses = [&event.contract, &event.from, &event.to].map(ToString::to_string);
        json!([addresses, event.amount.to_string(), id])
    });
    let expected = expected.as_array().unwrap().iter().map(|one| {
        json!([
            [one["contract"], one["from"], one["to"]],
            one["amount"],
            one["toMuxedId"]["u64"]
        ])
    });
    assert_eq!(found.collect::<Vec<_>>(), expected.collect::<Vec<_>>());
}

fn slots(name: &str, expected: &Value) -> Vec<Slot> {
    let (first, last) = (
        number(&expected["firstSequence"]),
        number(&expected["lastSequence"]),
    );
    let file = |category: Category| read(&format!("{name}/{}", category.path(last)));
    let mut checkpoint = Checkpoint::new(
        file(Category::Ledger),
        file(Category::Transactions),
        file(Category::Results),
        file(Category::Scp),
    );
    (first..=last)
        .map(|sequence| checkpoint.slot(sequence).unwrap().unwrap())
        .collect()
}

#[test]
#[ignore = "needs ../shared"]
fn every_transaction_gives_its_hashes_and_transfers() {
    let mut rebuilt = 0;
    for (name, network, expected) in cases("tx", 17) {
        let reply = read_json(&name);
        let result = decode_xdr(text(&reply["resultXdr"])).unwrap();
        let meta = decode_xdr(text(&reply["resultMetaXdr"])).unwrap();
        let found = transfers(&result, &meta);
        let envelope = decode_xdr(text(&reply["envelopeXdr"])).unwrap();
        let applied = Applied::new(envelope, result, None, network);

        assert_eq!(expected["txHash"], hex::encode(applied.hash), "{name}");
        assert_eq!(
            expected["innerTxHash"],
            json!(applied.inner_hash.map(hex::encode)),
            "{name}"
        );
        assert_eq!(expected["success"], applied.succeeded(), "{name}");
        if expected["eventHashMatches"] == false {
            assert_eq!(found, Err(EventsError::HashMismatch), "{name}");
        } else {
            assert_transfers(&found.unwrap(), &expected["transfers"]);
        }
        let direct = direct_transfer(&applied);
        assert_eq!(
            direct.is_some(),
            expected["function"] == "transfer",
            "{name}"
        );
        if let Some(event) = direct {
            assert_transfers(&[event], &expected["transfers"]);
            rebuilt += 1;
        }
    }
    assert_eq!(rebuilt, 3, "native, custom token and muxed recipient");
}

#[test]
#[ignore = "needs ../shared"]
fn every_full_ledger_matches_its_hashes() {
    let mut ledgers: Vec<(LedgerCloseMeta, Value)> = (cases("ledger", 3).into_iter())
        .map(|(name, _, expected)| (decode_xdr_bytes(&read(&name)).unwrap(), expected))
        .collect();
    for (name, _, expected) in cases("getledgers", 1) {
        for (index, entry) in read_json(&name)["ledgers"]
            .as_array()
            .unwrap()
            .iter()
            .enumerate()
        {
            let meta = decode_xdr(text(&entry["metadataXdr"])).unwrap();
            ledgers.push((meta, expected["ledgers"][index].clone()));
        }
    }
    for (meta, expected) in ledgers {
        let parts = Parts::from(meta.clone());
        let ledger = Ledger::from_meta(meta, Network::Pubnet).unwrap();
        assert_eq!(expected["ledgerHash"], hex::encode(ledger.hash));
        assert_eq!(
            expected["previousLedgerHash"],
            hex::encode(ledger.previous_hash)
        );
        assert_eq!(expected["closeTime"], ledger.close_time);
        assert_eq!(expected["txCount"], ledger.transactions.len());
        let mismatches: Vec<_> = (ledger.transactions.iter())
            .filter(|one| transfers(&one.result, one.meta.as_ref().unwrap()).is_err())
            .map(|one| hex::encode(one.hash))
            .collect();
        assert_eq!(expected["eventHashMismatches"], json!(mismatches));

        // The sizes that docs/record.md gives.
        let mut writer = Writer::new(Vec::new()).unwrap();
        writer.push(&parts).unwrap();
        let nothing = Anchor {
            set: None,
            statements: Vec::new(),
        };
        let kilobytes = writer.finish(&nothing).unwrap().len() / 1000;
        assert!((50..=90).contains(&kilobytes), "{kilobytes}");

        let elsewhere = Ledger::from_parts(parts, Network::Testnet);
        assert_eq!(elsewhere, Err(LedgerError::Unpaired(ledger.sequence)));
    }
}

#[test]
#[ignore = "needs ../shared"]
fn every_archived_ledger_is_chained_and_vouched_for() {
    for (name, network, expected) in cases("archive", 3) {
        let validators = match network {
            Network::Testnet => Validators::testnet(),
            Network::Pubnet => {
                Validators::new(expected["scpSigners"].as_object().unwrap().keys()).unwrap()
            }
        };
        let slots = slots(&name, &expected);
        let (mut previous, mut transactions) = (None, 0);
        for (index, slot) in slots.iter().enumerate() {
            let ledger = Ledger::from_parts(slot.parts.clone(), network).unwrap();
            ledger
                .follows(number(&expected["firstSequence"]) + index as u32, previous)
                .unwrap();
            if let Some(next) = slots.get(index + 1) {
                let signers =
                    next.anchor()
                        .check(ledger.sequence, ledger.hash, &validators, network);
                // On old pubnet the third validator is only preparing, which must not count.
                assert_eq!(
                    signers,
                    Ok(if network == Network::Testnet { 3 } else { 2 }),
                    "{name}"
                );
            }
            previous = Some(ledger.hash);
            transactions += ledger.transactions.len();
        }
        assert_eq!(expected["lastLedgerHash"], hex::encode(previous.unwrap()));
        assert_eq!(expected["txCount"], transactions);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn real_transfers_are_proved_and_one_changed_byte_is_refused() {
    let mut proved = 0;
    for (name, network, expected) in cases("archive", 3) {
        let slots = slots(&name, &expected);
        for case in expected["endToEndTransfers"]
            .as_array()
            .into_iter()
            .flatten()
        {
            let index =
                (number(&case["anchor"]["sequence"]) - number(&expected["firstSequence"])) as usize;
            let prove = |parts: &Parts| {
                let mut writer = Writer::new(Vec::new()).unwrap();
                writer.push(parts).unwrap();
                let file = writer.finish(&slots[index + 1].anchor()).unwrap();
                let mut found = Vec::new();
                seal::read(&file[..], network, &Validators::testnet(), 1, |ledger| {
                    found = ledger.transactions;
                })
                .map(|_| found)
            };
            let parts = &slots[index].parts;
            let applied = (prove(parts).unwrap().into_iter())
                .find(|applied| case["txHash"] == hex::encode(applied.hash))
                .unwrap();
            assert_transfers(&[direct_transfer(&applied).unwrap()], &case["transfers"]);
            proved += 1;

            for header in one_byte_changes(&parts.header) {
                assert!(
                    prove(&Parts {
                        header,
                        ..parts.clone()
                    })
                    .is_err()
                );
            }
            for results in one_byte_changes(&parts.results) {
                assert!(
                    prove(&Parts {
                        results,
                        ..parts.clone()
                    })
                    .is_err()
                );
            }
            let Some(counterfoil_ledger::TransactionSet::Generalized(set)) = &parts.set else {
                panic!("protocol 22 has generalized sets")
            };
            for set in one_byte_changes(set) {
                let set = Some(counterfoil_ledger::TransactionSet::Generalized(set));
                assert!(
                    prove(&Parts {
                        set,
                        ..parts.clone()
                    })
                    .is_err()
                );
            }
        }
    }
    assert_eq!(proved, 9);
}

/// The value with one byte changed, at some forty places, where it still decodes.
fn one_byte_changes<T: stellar_xdr::ReadXdr + stellar_xdr::WriteXdr>(value: &T) -> Vec<T> {
    let bytes = xdr_bytes(value);
    let changes: Vec<T> = (0..bytes.len())
        .step_by((bytes.len() / 40) | 1)
        .filter_map(|at| {
            let mut changed = bytes.clone();
            changed[at] ^= 1;
            decode_xdr_bytes(&changed).ok()
        })
        .collect();
    assert!(changes.len() > 5);
    changes
}
