//! What `attest` and `verify` make of a channel's record, true or forged.

use counterfoil_checks::judge;
use counterfoil_record::{Document, Instrument, Record};
use counterfoil_wire::channel::{Commitment, CommitmentKey, parse_channel};
use counterfoil_wire::mpp::Credential;
use counterfoil_wire::stellar::Network;
use serde_json::{Value, json};

use super::{PRICE, destroy, record_path, test};
use crate::support::{Output, World};

const CLOSER: &str = "mpp-channel-to-close";

#[test]
fn attest_warns_of_a_voucher_until_the_record_shows_it_redeemed() {
    let world = World::new();
    let warnings = |run: Output| world.attest(&record_path(&run)).stderr;
    let refused = warnings(test(&world, "mpp-channel-refusing", "--only MPP-51"));
    assert!(
        refused.contains(&format!("a voucher for {PRICE} base units")),
        "{refused}"
    );
    let closed = warnings(destroy(&world, CLOSER, "--only MPP-13"));
    assert!(!closed.contains("voucher"), "{closed}");
    // The contract honours a voucher after a close too, if it is topped up.
    let overdrawn = warnings(destroy(&world, "mpp-channel", "--only MPP-13,MPP-53"));
    assert!(
        overdrawn.contains("a voucher for 50000001 base units"),
        "{overdrawn}"
    );
}

#[test]
fn vouchers_alone_need_a_trusted_signer_and_a_close_rests_on_the_chain() {
    let world = World::new();
    let vouchers = record_of(
        &world,
        &destroy(&world, CLOSER, "--only MPP-51,MPP-55").exits(0),
    );
    verify(&world, &vouchers)
        .exits(2)
        .says("nothing outside the file supports it");

    let close = record_of(&world, &destroy(&world, CLOSER, "--only MPP-13").exits(0));
    let claims = verify(&world, &close).exits(0).json()["claims"].clone();
    let bases: Vec<_> = claims
        .as_array()
        .unwrap()
        .iter()
        .map(|it| &it["basis"])
        .collect();
    assert_eq!(bases, ["witnessed", "chain"]);
}

#[test]
fn true_records_of_faulty_closes_verify() {
    let world = World::new();
    for (fixture, check) in [
        ("mpp-channel-cannot-close", "MPP-13"),
        ("mpp-channel-settles-only", "MPP-13"),
        ("mpp-channel-stale-close", "MPP-55"),
    ] {
        world.verifies(&destroy(&world, fixture, &format!("--only {check}")).exits(1));
    }
}

#[test]
fn an_edited_voucher_is_refuted() {
    let world = World::new();
    let record = record_of(
        &world,
        &test(&world, "mpp-channel", "--only MPP-52").exits(0),
    );
    let refutes = |edit: &dyn Fn(&mut Record), words| {
        let mut forged = record.clone();
        edit(&mut forged);
        judge(&forged).store(&mut forged);
        verify(&world, &forged).exits(1).says(words);
    };
    let key = CommitmentKey::random();
    refutes(
        &|it| rewrite(it, 0, |amount, _| *amount += 1),
        "has a signature that does not hold",
    );
    refutes(&|it| sign_again(it, 0, &key), "names another key");
    refutes(
        &|it| rewrite(it, 1, |_, signature| signature[0] ^= 1),
        "is not the forgery that its probe sends",
    );
    // A valid voucher that was refused would pass for a refused forgery.
    let own = CommitmentKey::from_hex(&world.fixtures.env()["COMMITMENT_SECRET_HEX"]).unwrap();
    refutes(
        &|it| sign_again(it, 1, &own),
        "is not the forgery that its probe sends",
    );
    let unsent = |it: &mut Record| {
        let mut exchanges = it.exchanges.iter_mut();
        exchanges.rfind(|it| it.payment.is_some()).unwrap().payment = None;
    };
    refutes(&unsent, "does not carry the voucher");
}

#[test]
fn a_close_cannot_be_hidden_moved_or_borrowed() {
    let world = World::new();
    let closed = record_of(&world, &destroy(&world, CLOSER, "--only MPP-13").exits(0));

    let stale = destroy(&world, "mpp-channel-stale-close", "--only MPP-55").exits(1);
    let mut hidden = record_of(&world, &stale);
    hidden.settlements.clear();
    judge(&hidden).store(&mut hidden);
    verify(&world, &hidden).exits(1).says("leaves it out");

    let open = destroy(&world, "mpp-channel-cannot-close", "--only MPP-13").exits(1);
    let mut moved = record_of(&world, &open);
    moved.settlements.clone_from(&closed.settlements);
    moved.settlements[0].ledger = moved.run.ledgers.as_ref().unwrap().last;
    judge(&moved).store(&mut moved);
    verify(&world, &moved)
        .exits(1)
        .says("uses none of the run's payments");

    // A stranger sees the close on chain, and writes a record around it with a key of his own.
    let (mut borrowed, stranger) = (closed.clone(), CommitmentKey::random());
    (0..borrowed.payments.len()).for_each(|index| sign_again(&mut borrowed, index, &stranger));
    let key = json!(hex::encode(stranger.public_key()));
    for reading in &mut borrowed.readings {
        let stated = match &mut reading.value {
            Value::Object(found) => &mut found["channel"]["commitmentKey"],
            key => key,
        };
        stated.clone_from(&key);
    }
    verify(&world, &borrowed)
        .exits(1)
        .says("nothing ties it to the run");
}

fn record_of(world: &World, run: &Output) -> Record {
    let text = world.read(&record_path(run));
    Document::parse(text.as_bytes()).unwrap().record
}

/// Verifies a record that nobody has signed, against the sandbox.
fn verify(world: &World, record: &Record) -> Output {
    world.write("unsigned.json", record.to_bytes());
    world.run(&[
        "verify",
        "unsigned.json",
        "--json",
        "--rpc-url",
        world.sandbox.rpc_url(),
    ])
}

/// Changes a voucher, in the list of payments and in the requests that carried it.
fn rewrite(record: &mut Record, index: usize, edit: impl FnOnce(&mut i128, &mut [u8; 64])) {
    let payment = &mut record.payments[index];
    let Instrument::Voucher {
        amount, signature, ..
    } = &mut payment.instrument
    else {
        panic!("not a voucher");
    };
    let (mut total, mut bytes) = (
        amount.parse().unwrap(),
        hex::FromHex::from_hex(&signature).unwrap(),
    );
    edit(&mut total, &mut bytes);
    (*amount, *signature) = (total.to_string(), hex::encode(bytes));
    for exchange in &mut record.exchanges {
        if exchange.payment.as_ref() == Some(&payment.id) {
            let headers = &mut exchange.request.headers;
            let mut credential =
                Credential::from_header(headers.get("authorization").unwrap()).unwrap();
            credential.payload["amount"] = json!(amount);
            credential.payload["signature"] = json!(signature);
            headers.set("authorization", credential.to_header());
        }
    }
}

fn sign_again(record: &mut Record, index: usize, signer: &CommitmentKey) {
    let Instrument::Voucher { channel, key, .. } = &mut record.payments[index].instrument else {
        panic!("not a voucher");
    };
    *key = hex::encode(signer.public_key());
    let (channel, network) = (parse_channel(channel).unwrap(), Network::Testnet);
    rewrite(record, index, |&mut amount, signature| {
        *signature = Commitment {
            channel,
            network,
            amount,
        }
        .sign(signer);
    });
}
