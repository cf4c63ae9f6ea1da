//! The limits of `docs/limits.md`. Every command here runs with its memory capped.

use std::fs::File;
use std::io::Write;

use axum::Router;
use axum::body::Body;
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use counterfoil_checks::envelope_of;
use counterfoil_ledger::archive::{Category, checkpoint_of};
use counterfoil_record::{Instrument, Record};
use counterfoil_wire::stellar::{decode_xdr, encode_xdr, xdr_bytes};
use stellar_xdr::{
    HostFunction, InvokeContractArgs, InvokeHostFunctionOp, LedgerHeader, OperationBody, ScVal,
    StellarValueExt, TransactionEnvelope, TransactionMeta, TransactionResultSet,
};

use super::forger::xdr_hash;
use super::{SEAL_MAGIC, X402, pack, unpack};
use crate::support::{Desk, Output, serve};

const MIB: usize = 1 << 20;

/// Runs `counterfoil` with so many MiB for its heap and stacks.
pub(super) fn capped(desk: &Desk, mib: usize, args: &[&str]) -> Output {
    crate::support::cases::keep_command(&desk.path(""), args);
    let script = format!("ulimit -d {} && exec \"$@\"", mib << 10);
    let mut shell = desk.program("sh");
    // Each worker has a stack, and their number would otherwise follow the machine's cores.
    shell.env("TOKIO_WORKER_THREADS", "2");
    Output::of(
        shell
            .args(["-c", &script, "sh", env!("CARGO_BIN_EXE_counterfoil")])
            .args(args),
    )
}

fn verify(desk: &Desk) -> Output {
    let validator = X402.world.sandbox.validator();
    capped(
        desk,
        512,
        &[
            "verify",
            "run.json",
            "--offline",
            "--trust-validator",
            validator,
        ],
    )
}

/// True evidence with one file replaced.
fn with_file(name: &str, content: impl AsRef<[u8]>) -> Output {
    let desk = Desk::new();
    X402.short.publish(&desk, "run");
    desk.write(name, content);
    verify(&desk)
}

/// An unsigned record with one edit, beside its true seal.
fn with_record(edit: impl FnOnce(&mut Record)) -> Output {
    let desk = Desk::new();
    desk.write(
        "run.json",
        serde_json::to_vec(&X402.short.edited(edit).record).unwrap(),
    );
    desk.write("run.seal", &X402.short.seal);
    verify(&desk)
}

fn with_seal(packed: &[u8]) -> Output {
    with_file("run.seal", [SEAL_MAGIC, packed].concat())
}

/// XDR that is as cheap to send and as costly to hold as any: a vector of voids.
fn voids(bytes: usize) -> ScVal {
    ScVal::Vec(Some(vec![ScVal::Void; bytes / 4].try_into().unwrap()))
}

fn payment_with(edit: impl FnOnce(&mut InvokeHostFunctionOp)) -> TransactionEnvelope {
    let mut envelope = envelope_of(&X402.short.record.payments[0]).unwrap();
    if let TransactionEnvelope::Tx(plain) = &mut envelope
        && let Some(OperationBody::InvokeHostFunction(call)) =
            plain.tx.operations.iter_mut().map(|it| &mut it.body).next()
    {
        edit(call);
    }
    envelope
}

fn endless() -> Body {
    let chunks = std::iter::repeat_with(|| Ok::<_, std::io::Error>(vec![b' '; MIB]));
    Body::from_stream(futures::stream::iter(chunks))
}

/// A list of one transaction of nearly 4 MiB, which packs to a thousandth of that.
fn one_large_upload() -> Vec<u8> {
    one_call(|call| {
        let zeros = vec![0; 4 * MIB - 2000].try_into().unwrap();
        call.host_function = HostFunction::UploadContractWasm(zeros);
    })
}

fn one_call(edit: impl FnOnce(&mut InvokeHostFunctionOp)) -> Vec<u8> {
    [vec![0, 0, 0, 1], xdr_bytes(&payment_with(edit))].concat()
}

#[test]
fn files_of_gigabytes_are_refused_unread() {
    for (name, words) in [
        ("run.json", "the 16 MiB limit for a record"),
        ("run.sigstore.json", "larger than"),
        ("run.seal", "it is not a seal"),
    ] {
        let desk = Desk::new();
        X402.short.publish(&desk, "run");
        File::create(desk.path(name))
            .unwrap()
            .set_len(8 << 30)
            .unwrap();
        verify(&desk).exits(2).says(words);
    }
}

#[test]
fn json_that_is_deep_or_all_crumbs() {
    for name in ["run.json", "run.sigstore.json"] {
        let deep = format!("{{\"a\":{}{}}}", "[".repeat(200_000), "]".repeat(200_000));
        with_file(name, deep).exits(2).says("inconclusive");
    }
    with_file("run.json", "[".repeat(129))
        .exits(2)
        .says("recursion limit");
    let crumbs = format!("[{}0]", "{\"\":0},".repeat(2 * MIB));
    with_file("run.json", crumbs)
        .exits(2)
        .says("limit of 500000 values");
}

#[test]
fn a_record_that_asks_for_too_much_work() {
    let many = with_record(|record| record.payments = vec![record.payments[0].clone(); 1001]);
    many.exits(2).says("limit of 1000 payments");
    let same_nonce = with_record(|record| {
        record.payments = vec![record.payments[0].clone(); 50];
        record.settlements = vec![record.settlements[0].clone(); 50];
    });
    same_nonce.exits(2).says("limit of 2000 uses of its nonces");
    let wordy = with_record(|record| {
        let answer = record.exchanges[0].response.as_mut().unwrap();
        answer.headers.set("www-authenticate", "A".repeat(MIB));
    });
    wordy.exits(2).says("limit of 256 KiB of headers");
    let long = with_record(|record| record.settlements[0].envelope_xdr = "A".repeat(MIB));
    long.exits(2).says("limit of 256 KiB in one transaction");
    let heavy = with_record(|record| record.settlements[0].result_meta_xdr = "A".repeat(6 * MIB));
    heavy.exits(2).says("limit of 4096 KiB of XDR");
}

#[test]
fn xdr_in_a_record_that_is_deep_or_as_heavy_as_allowed() {
    let with_return_value = |value: &[u8]| {
        with_record(|record| {
            let mut meta = decode_xdr(&record.settlements[0].result_meta_xdr).unwrap();
            let TransactionMeta::V4(v4) = &mut meta else {
                panic!("{meta:?}")
            };
            let marker = ScVal::U64(0x1122_3344_5566_7788);
            v4.soroban_meta.as_mut().unwrap().return_value = Some(marker.clone());
            let (bytes, marker) = (xdr_bytes(&meta), xdr_bytes(&marker));
            let at = bytes
                .windows(marker.len())
                .position(|it| it == marker)
                .unwrap();
            let bytes = [&bytes[..at], value, &bytes[at + marker.len()..]].concat();
            record.settlements[0].result_meta_xdr = STANDARD.encode(bytes);
        })
    };
    let one_level = [0, 0, 0, 16, 0, 0, 0, 1, 0, 0, 0, 1];
    let nested = |levels| [one_level.repeat(levels), xdr_bytes(&ScVal::Void)].concat();
    with_return_value(&nested(100_000))
        .exits(2)
        .says("depth limit exceeded");
    // These two are read to the end, and found not to be what the chain holds.
    with_return_value(&nested(240))
        .exits(1)
        .says("do not match the hash");
    with_return_value(&xdr_bytes(&voids(4 * MIB - 40_000)))
        .exits(1)
        .says("do not match the hash");
}

#[test]
fn payments_as_heavy_as_allowed() {
    let envelope = payment_with(|call| {
        call.auth = Default::default();
        call.host_function = HostFunction::InvokeContract(InvokeContractArgs {
            args: [voids(250_000)].try_into().unwrap(),
            ..Default::default()
        });
    });
    let heavy = with_record(|record| {
        let envelope_xdr = encode_xdr(&envelope);
        record.payments[1].instrument = Instrument::Transaction { envelope_xdr };
        record.payments.extend(vec![record.payments[1].clone(); 15]);
    });
    heavy.exits(1).says("refuted");
}

#[test]
fn a_seal_with_a_part_that_is_too_long_or_as_heavy_as_allowed() {
    with_seal(&pack(&[vec![0; 4 * MIB + 1]]))
        .exits(2)
        .says("longer than the limit of 4 MiB");

    let transactions = one_call(|call| {
        let entry = call.auth.iter_mut().next().unwrap();
        let credentials = counterfoil_wire::authorization::address_credentials_mut(entry);
        credentials.unwrap().signature = voids(4 * MIB - 2000);
    });
    let set = [vec![0; 33], transactions].concat();
    // One failed transaction, with a million operations that each failed in four bytes.
    let count = MIB as u32 - 20;
    let results = [
        &[0, 0, 0, 1][..],
        &[0; 40],
        &[255; 4],
        &count.to_be_bytes(),
        &vec![255; count as usize * 4],
        &[0; 4],
    ];
    let header = unpack(&X402.short.seal).remove(0);
    with_seal(&pack(&[header, set, results.concat()]))
        .exits(2)
        .says("do not match its header");
}

#[test]
fn a_small_seal_that_unpacks_to_gigabytes() {
    let set = pack(&[[vec![0; 33], one_large_upload()].concat()]);
    let no_results = TransactionResultSet::default();
    let mut header = LedgerHeader {
        ledger_seq: 2,
        tx_set_result_hash: xdr_hash(&no_results),
        ..LedgerHeader::default()
    };
    header.scp_value.ext = StellarValueExt::EmptyTxSet(Default::default());
    let mut packed = Vec::new();
    for _ in 0..600 {
        packed.extend(
            [
                pack(&[xdr_bytes(&header)]),
                set.clone(),
                pack(&[xdr_bytes(&no_results)]),
            ]
            .concat(),
        );
        header.previous_ledger_hash = xdr_hash(&header);
        header.ledger_seq += 1;
    }
    with_seal(&packed)
        .exits(2)
        .says("unpacks to more than the limit of 1024 MiB");
}

#[test]
fn an_archive_file_that_is_too_large_packed_or_unpacked() {
    let desk = Desk::new();
    desk.write("run.json", X402.short.record.to_bytes());
    let checkpoint = checkpoint_of(X402.short.record.run.ledgers.as_ref().unwrap().first);
    let create = |kind: Category| {
        let path = desk.path("archive").join(kind.path(checkpoint));
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        File::create(path).unwrap()
    };
    let validator = X402.world.sandbox.validator();
    let args = [
        "seal",
        "run.json",
        "--archive",
        "archive",
        "--trust-validator",
        validator,
    ];
    create(Category::Ledger).set_len(8 << 30).unwrap();
    capped(&desk, 512, &args)
        .exits(2)
        .says("over the limit of 64 MiB");

    // The wanted header, and then no end of sets of an earlier ledger.
    let header = [&[0; 32][..], &unpack(&X402.short.seal)[0], &[0; 4]].concat();
    create(Category::Ledger)
        .write_all(&pack(&[header]))
        .unwrap();
    let entry = [vec![0; 36], one_large_upload(), vec![0; 4]].concat();
    create(Category::Transactions)
        .write_all(&pack(&[entry]).repeat(300))
        .unwrap();
    drop([Category::Results, Category::Scp].map(create));
    capped(&desk, 512, &args)
        .exits(2)
        .says("unpacks to more than the limit of 512 MiB");
}

#[test]
fn an_rpc_whose_answer_never_ends() {
    let rpc = serve(Router::new().fallback(async || endless()));
    let desk = Desk::new();
    desk.write("run.json", X402.short.record.to_bytes());
    let output = capped(&desk, 512, &["verify", "run.json", "--rpc-url", &rpc]);
    output
        .exits(2)
        .says("sent more than the limit of 49152 KiB");
}

#[test]
fn a_targets_endless_body_and_oversized_header() {
    let answer = || async {
        let header = [("payment-required", "A".repeat(100 << 10))];
        (axum::http::StatusCode::PAYMENT_REQUIRED, header, endless())
    };
    let (desk, target) = (Desk::new(), serve(Router::new().fallback(answer)));
    let args = [
        "test",
        "--target",
        &target,
        "--read-only",
        "--only",
        "X402-03",
        "--out",
        "run.json",
    ];
    let output = capped(&desk, 512, &args);
    assert_ne!(output.code, 0, "{output:?}");
    output.says("64 KiB");
    assert!(desk.read("run.json").len() < 200 << 10);
}
