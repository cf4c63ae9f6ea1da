//! Running, sealing and verifying on chains that are awkward to read.

use std::sync::Mutex;

use counterfoil_sandbox::Config;
use counterfoil_wire::stellar::decode_xdr_bytes;
use counterfoil_wire::x402::PAYMENT_RESPONSE;
use stellar_xdr::{LedgerHeader, ScpEnvelope, ScpStatementPledges, StellarValue};

use super::{Evidence, X402, unpack, verify_command};
use crate::support::proxy::Proxy;
use crate::support::{Desk, World};

const ONE_OF_EACH: [&str; 2] = ["--only", "X402-06,X402-09"];

/// The kinds of value in a seal's headers, and the kind that its validator signed.
fn kinds(seal: &[u8]) -> (Vec<&'static str>, &'static str) {
    let frames = unpack(seal);
    let headers = frames.iter().step_by(3).take_while(|it| !it.is_empty());
    let headers = headers.map(|it| decode_xdr_bytes::<LedgerHeader>(it).unwrap());
    let mut in_range: Vec<_> = headers.map(|it| it.scp_value.ext.name()).collect();
    in_range.sort_unstable();
    in_range.dedup();
    let envelope: ScpEnvelope = decode_xdr_bytes(frames.last().unwrap()).unwrap();
    let ScpStatementPledges::Externalize(pledge) = envelope.statement.pledges else {
        panic!("{envelope:?}")
    };
    let value: StellarValue = decode_xdr_bytes(&pledge.commit.value).unwrap();
    (in_range, value.ext.name())
}

#[test]
fn every_kind_of_header_holds_in_the_range_and_as_the_signed_slot() {
    for (signed_ms_headers, full, empty) in [
        (true, "SignedMs", "EmptyTxSetMs"),
        (false, "Signed", "EmptyTxSet"),
    ] {
        let world = World::with(Config {
            signed_ms_headers,
            empty_set_every: Some(2),
            ..Config::default()
        });
        // A payment settles in an odd ledger, and a refused one's lifetime decides the last.
        let mut slots = ["10", "11"].map(|lifetime| {
            let flags = [&ONE_OF_EACH[..], &["--lifetime", lifetime]].concat();
            let evidence = Evidence::of(&world, "test", "x402", &flags);
            assert_eq!(
                evidence.record.summary.passed, 2,
                "{:#?}",
                evidence.record.checks
            );
            evidence.is_verified(&world, false);
            let (in_range, slot) = kinds(&evidence.seal);
            assert_eq!(in_range, [empty, full]);
            slot
        });
        slots.sort_unstable();
        assert_eq!(slots, [empty, full]);
    }
}

/// Stands before a seller, and holds back its first sale's answer until `meanwhile` has run.
pub(super) fn before_seller(seller: &str, meanwhile: impl FnOnce() + Send + 'static) -> Proxy {
    let meanwhile = Mutex::new(Some(meanwhile));
    Proxy::start(seller, move |call| {
        let answer = call.forward();
        let sold = answer.header(PAYMENT_RESPONSE).is_some();
        let due = meanwhile.lock().unwrap().take_if(|_| sold);
        due.into_iter().for_each(|meanwhile| meanwhile());
        answer.to_bytes()
    })
}

#[test]
fn a_range_of_150_ledgers_of_1_mb_each() {
    let world = World::new();
    let flags = [&ONE_OF_EACH[..], &["--timeout", "200"]].concat();
    let (sandbox, runtime) = (world.sandbox.clone(), world.runtime.handle().clone());
    let seller = before_seller(&world.url("x402"), move || {
        runtime.block_on(sandbox.close_padded_ledgers(150)).unwrap();
    });
    let evidence = Evidence::of(&world, "test", &seller.url, &flags);
    assert_eq!(
        evidence.record.summary.passed, 2,
        "{:#?}",
        evidence.record.checks
    );
    let frames = unpack(&evidence.seal);
    assert_eq!(frames.iter().filter(|it| it.len() > 1_000_000).count(), 150);

    // Less than the range takes, so it must be streamed.
    evidence.publish(&world, "run");
    let (rpc, validator) = (world.sandbox.rpc_url(), world.sandbox.validator());
    for (source, via) in [
        (&["--rpc-url", rpc][..], "rpc"),
        (&["--offline", "--trust-validator", validator], "seal"),
    ] {
        let args = [&["verify", "run.json", "--json"], source].concat();
        let output = super::limits::capped(&world, 128, &args).exits(0);
        assert_eq!(output.json()["via"], via);
    }
}

#[test]
fn a_range_past_max_ledgers_is_inconclusive_until_that_is_raised() {
    let desk = Desk::new();
    X402.short.publish(&desk, "run");
    let range = X402.short.record.run.ledgers.as_ref().unwrap();
    let count = range.last - range.first + 1;
    let with_limit =
        |limit: u32| verify_command(&desk, &["run.json", "--max-ledgers", &limit.to_string()]);
    let refusal = with_limit(count - 1).exits(2);
    refusal
        .says(&format!("it covers {count} ledgers"))
        .says("raise --max-ledgers");
    with_limit(count).exits(0);

    let endless = X402
        .short
        .edited(|record| record.run.ledgers.as_mut().unwrap().last = u32::MAX);
    endless.publish(&desk, "run");
    let rpc = X402.world.sandbox.rpc_url();
    let live = desk.run(&["verify", "run.json", "--rpc-url", rpc]).exits(2);
    live.says("more than the limit of 1000");
    desk.run(&["seal", "run.json"])
        .exits(2)
        .says("raise --max-ledgers");
}
