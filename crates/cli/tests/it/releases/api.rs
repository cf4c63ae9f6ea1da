//! The released Rust API of the three stable crates, used as a caller uses it. If this file stops
//! compiling, so does a caller's program: lines are added to it, and none is changed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use chrono::{DateTime, Utc};
use counterfoil_record::retry::{
    Answer, Attempt, Call, ChainTransfer, ClientOutput, Ending, Mode, Presented, Retry, RetryChain,
    Route,
};
use counterfoil_record::{
    Account, ChannelOptions, CheckResult, Digest, Document, ErrorKind, Exchange, Failure,
    FailureKind, Headers, Instrument, LedgerRange, Obstacle, Options, Outcome, Payment, Reading,
    Record, Request, RequestShape, Response, Run, Settlement, SkipKind, Status, Suite, Summary,
    Tool, Transfer,
};
use counterfoil_sandbox::{Config, Sandbox};
use counterfoil_verify::{
    Basis, Chain, Claim, Conclusion, Identity, Policy, Problem, Progress, PublicKey, Rpc, Signer,
    Source, Step, Trust, TrustedRoot, Validators, Verification, Verifier, Via,
};
use futures::StreamExt;
use serde_json::Value;

use super::read_json;
use crate::support::repository;

/// A caller can build each struct from exactly these fields.
macro_rules! structs {
    ($($name:ident { $($field:ident: $type:ty),* })*) => {$(
        const _: fn(($($type,)*)) -> $name = |($($field,)*)| $name { $($field),* };
    )*};
}

/// A caller can build a variant from exactly these fields.
macro_rules! variant {
    ($name:ident::$variant:ident) => {};
    ($name:ident::$variant:ident { $($field:ident: $type:ty),* }) => {
        const _: fn(($($type,)*)) -> $name = |($($field,)*)| $name::$variant { $($field),* };
    };
}

/// A caller can match each enum with exactly these arms.
macro_rules! enums {
    ($($name:ident {
        $($variant:ident $(($inner:ty))? $({ $($field:ident: $type:ty),* })?),*
    })*) => {$(
        const _: fn($name) = |value| match value {$(
            $name::$variant { .. } => {}
        )*};
        $(
            $(const _: fn($inner) -> $name = $name::$variant;)?
            variant!($name::$variant $({ $($field: $type),* })?);
        )*
    )*};
}

structs! {
    Record {
        schema: String, tool: Tool, run: Run, exchanges: Vec<Exchange>, payments: Vec<Payment>,
        readings: Vec<Reading>, settlements: Vec<Settlement>, obstacles: Vec<Obstacle>,
        retry: Option<Retry>, checks: Vec<CheckResult>, summary: Summary
    }
    Tool { name: String, version: String, catalogue: u32, specs: BTreeMap<String, String> }
    Run {
        id: String, suite: Suite, target: String, network: String, sandbox: bool, options: Options,
        started_at: DateTime<Utc>, finished_at: DateTime<Utc>, incomplete: bool,
        accounts: Vec<Account>, ledgers: Option<LedgerRange>
    }
    Options {
        read_only: bool, keyless: bool, chainless: bool, only: Vec<String>, slow: bool,
        request: Option<RequestShape>, reject: Option<RequestShape>, channel: ChannelOptions,
        authorized_by: Option<String>
    }
    RequestShape { method: String, headers: Headers, body: Option<String> }
    ChannelOptions {
        contract: Option<String>, expect_token: Option<String>, expect_from: Option<String>,
        expect_to: Option<String>, expect_refund_period: Option<u32>, allow_destructive: bool,
        destructive_channel: Option<String>
    }
    Account { address: String, role: String, setup: Vec<String> }
    LedgerRange {
        first: u32, first_hash: String, last: u32, last_hash: String, last_closed_at: DateTime<Utc>
    }
    Exchange {
        id: String, check: String, probe: String, payment: Option<String>, request: Request,
        response: Option<Response>, failure: Option<Failure>, sent_at: DateTime<Utc>,
        answered_ledger: Option<u32>
    }
    Request { method: String, url: String, headers: Headers, body: Option<String> }
    Response {
        status: u16, headers: Headers, body_sha256: String, body_length: u32, body: Option<String>,
        truncated: bool
    }
    Failure { kind: FailureKind, detail: String }
    Payment {
        id: String, check: String, probe: String, attempt: u32, challenge: String,
        signed_ledger: u32, instrument: Instrument
    }
    Reading { id: String, check: String, probe: String, value: Value }
    Settlement {
        tx_hash: String, ledger: u32, ledger_hash: String, envelope_xdr: String, result_xdr: String,
        result_meta_xdr: String, transfers: Vec<Transfer>
    }
    Transfer {
        contract: String, from: String, to: String, to_muxed_id: Option<String>, amount: String
    }
    Obstacle { check: String, kind: ErrorKind, detail: String }
    CheckResult {
        id: String, name: String, status: Status, detail: String, revision: u32,
        evidence: Vec<String>, error_kind: Option<ErrorKind>, skip_kind: Option<SkipKind>,
        expected: Option<String>, actual: Option<String>, reference: Option<String>
    }
    Summary {
        outcome: Outcome, passed: u32, failed: u32, warned: u32, errored: u32, skipped: u32,
        narrowed: Vec<String>
    }
    Document { record: Record, digest: Digest, is_canonical: bool }
    Retry {
        chain: RetryChain, client_timeout_ms: u32, command: Option<Vec<String>>,
        attempts: Vec<Attempt>, control: Vec<Attempt>
    }
    Attempt {
        mode: Mode, alone: bool, calls: Vec<Call>, ending: Ending, payer: Option<String>,
        transfers: Vec<ChainTransfer>, harness_error: Option<String>, output: Option<ClientOutput>
    }
    ClientOutput { stdout: String, stderr: String }
    ChainTransfer { tx_hash: String, from: String, to: String, amount: String }
    Call {
        at_ms: u32, route: Route, payment: Option<Presented>, asked_sha256: Option<String>,
        answer: Answer, answered_ms: Option<u32>, hung_up_ms: Option<u32>
    }
    Presented {
        network: Option<String>, asset: Option<String>, payer: Option<String>,
        stellar_nonce: Option<String>, stellar_sequence: Option<String>, evm_nonce: Option<String>,
        transaction_sha256: Option<String>, nonce: Option<String>,
        idempotency_key_sha256: Option<String>, id_sha256: Option<String>
    }
    Problem { step: Step, result: Conclusion, detail: String }
    Claim { check: String, basis: Basis, status: Status, detail: String, confirmed: bool }
    Progress { read: u32, total: u32 }
    Trust { keys: Vec<PublicKey>, identity: Option<Identity>, root: TrustedRoot, require_log: bool }
    Identity { subject: String, issuer: String }
    Config {
        port: u16, ledger_ms: Option<u64>, signed_ms_headers: bool, retention_ledgers: u32,
        empty_set_every: Option<u32>, padded_ledgers: bool
    }
}

enums! {
    Suite { X402, Facilitator, MppCharge, MppChannel, Retry }
    FailureKind { Connect, Timeout, Dropped }
    Instrument {
        Transaction { envelope_xdr: String }, Voucher { channel: String, amount: String,
        key: String, signature: String }
    }
    Status { Pass, Fail, Warn, Error, Skip }
    ErrorKind { Unreachable, Configuration, Setup, Harness }
    SkipKind { Unsupported, ResourceConsumed, NeedsPayer, ReadOnly, NotApplicable, Dependency }
    Outcome { Conformant, NonConformant, NoVerdict }
    RetryChain { None, Stellar, Evm }
    Mode {
        AcceptThenTimeout, ErrorAfterSettle, Double402, SlowAnswer, ReconcileUnavailable,
        ReconcileSoft404, ReconcileOversized, ReconcileTruncated, DeclaredSafe, Clean
    }
    Ending {
        Exited { code: i32 }, Signalled { signal: i32 }, TimedOut, Interrupted, NotStarted {
        reason: String }
    }
    Route { Supported, Verify, Settle, Reconcile, Other }
    Answer { Ok, Replay, Refused, Fault, Found, Absent, Rejected }
    Conclusion { Verified, Inconclusive, Refuted }
    Step { File, Signature, Evidence, Verdicts, Chain, Support }
    Chain { PublicTestnet(Via), Supplied(Via), Unconfirmed }
    Via { Rpc, Seal }
    Basis { Chain, Witnessed }
    Source { PublicTestnet, Rpc(Rpc), Offline }
}

const _: fn(Vec<(String, String)>) -> Headers = Headers;
const _: fn([u8; 32]) -> Digest = Digest;
const _: fn(Signer) = |signer| match signer {
    Signer::Unsigned | Signer::Signed(_) | Signer::Broken | Signer::Unknown => {}
};

/// What a server needs of a future in order to spawn it.
fn spawnable<T: Future + Send>(future: T) -> T {
    future
}

#[tokio::test]
async fn a_caller_reads_and_verifies_a_record() {
    let folder = repository().join("tests/frozen/8b6a188");
    let path = folder.join("x402.json");
    let bytes = std::fs::read(&path).unwrap();
    let document = Document::parse(&bytes).unwrap();
    assert_eq!(document.digest, Digest::of(&bytes));
    assert_eq!(document.record.to_bytes(), bytes);
    let paid = document.record.check("X402-06").unwrap();
    let answers = paid
        .evidence
        .iter()
        .filter_map(|id| document.record.exchange(id));
    assert!(answers.filter_map(Exchange::status).any(|it| it == 200));

    let expected = read_json(&folder.join("expected.json"));
    let key = std::fs::read(folder.join("signer.pub")).unwrap();
    let mut policy = Policy::new(Source::Offline);
    policy.signers.keys = vec![PublicKey::from_pem(&key).unwrap()];
    policy.validators = Validators::new(expected[0]["validator"].as_str()).ok();
    policy.max_ledgers = counterfoil_verify::DEFAULT_MAX_LEDGERS;
    let verifier = Verifier::new(policy).on_progress(|it: Progress| assert!(it.read <= it.total));

    let found: Verification = spawnable(verifier.verify(&path)).await;
    assert_eq!(found.result(), Conclusion::Verified);
    assert!(found.conformant() && found.signer().is_trusted());
    assert_eq!(found.verified().unwrap().record().run, document.record.run);
    assert_eq!(found.record().unwrap().summary.outcome, Outcome::Conformant);
    assert_eq!(found.digest(), Some(document.digest));
    assert_eq!(found.chain().via(), Some(Via::Seal));
    assert_eq!(found.report().claims.len(), found.claims().len());
    let _: (&Path, &[Problem]) = (found.path(), found.problems());
    let _: (&[String], &[PathBuf]) = (found.notes(), found.missing());

    let paths = vec![path.clone(), counterfoil_verify::seal_path(&path)];
    let results = verifier.verify_all(paths).map(|it| it.verified().is_some());
    assert_eq!(results.collect::<Vec<_>>().await, [true, false]);
}

#[tokio::test]
async fn a_caller_drives_a_sandbox() {
    let sandbox = spawnable(Sandbox::start(Config::default())).await.unwrap();
    let (account, usdc) = (sandbox.validator(), sandbox.usdc());
    sandbox.create_account(account, 10_i64).await.unwrap();
    sandbox.set_balance(account, usdc, 7_i128).await.unwrap();
    assert_eq!(sandbox.balance(account, usdc).await.unwrap(), 7_i128);
    let before: u32 = sandbox.latest_ledger().await.unwrap();
    assert_eq!(sandbox.close_ledgers(2).await.unwrap(), before + 2);
    let _ = Policy::new(Source::Rpc(Rpc::new(sandbox.rpc_url()).unwrap()));
    let _ = TrustedRoot::from_json(b"{}").unwrap_err();

    sandbox.stop().await;
    let stopped = sandbox.latest_ledger().await;
    assert!(matches!(stopped, Err(counterfoil_sandbox::Error::Stopped)));
}
