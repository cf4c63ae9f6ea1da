//! A history archive in stellar-core's layout, without buckets.
//!
//! `<kind>/ww/xx/yy/<kind>-wwxxyyzz.xdr.gz` holds the 64 ledgers that end at
//! the checkpoint `wwxxyyzz`. It exists only once all of them have closed.

use std::io::{self, Write};
use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Json, Response};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;
use stellar_xdr::{
    TransactionHistoryEntry, TransactionHistoryEntryExt, TransactionHistoryResultEntry,
    TransactionHistoryResultEntryExt, TransactionSet,
};

use super::App;
use crate::Error;
use crate::chain::{Chain, ClosedLedger, Validator, result_set};
use crate::encoding::{length, to_bytes};
use crate::rpc::VERSION;
use crate::settings::PASSPHRASE;

const CHECKPOINT_LEDGERS: u32 = 64;
/// XDR record marking (RFC 5531): the top bit of the length says "last fragment".
const LAST_FRAGMENT: u32 = 1 << 31;

#[derive(Clone, Copy)]
enum Kind {
    History,
    Ledger,
    Transactions,
    Results,
    Scp,
}

/// On a rough network the first mirror has no SCP files, and the second is down.
pub(super) async fn mirrored_file(
    State(app): State<App>,
    Path((mirror, path)): Path<(u8, String)>,
) -> Result<Response, Error> {
    match (mirror, app.roughness.with(|_| ()).is_some()) {
        (1, true) if path.starts_with("scp/") => Ok(StatusCode::NOT_FOUND.into_response()),
        (2, true) => Ok(StatusCode::BAD_GATEWAY.into_response()),
        (1..=3, _) => file(State(app), Path(path)).await,
        _ => Ok(StatusCode::NOT_FOUND.into_response()),
    }
}

pub(super) async fn file(
    State(app): State<App>,
    Path(path): Path<String>,
) -> Result<Response, Error> {
    if path == ".well-known/stellar-history.json" {
        return Ok(archive_state(app.node.run(|it| published(it)).await?));
    }
    let Some((kind, checkpoint)) = parse_path(&path) else {
        return Ok(StatusCode::NOT_FOUND.into_response());
    };
    let read = move |chain: &mut Chain| {
        let first = checkpoint - (CHECKPOINT_LEDGERS - 1);
        let ledgers = chain.history.range(first..=checkpoint).to_vec();
        (ledgers, Arc::clone(&chain.validator))
    };
    let (ledgers, validator) = app.node.run(read).await?;
    if length(&ledgers) < CHECKPOINT_LEDGERS {
        return Ok(StatusCode::NOT_FOUND.into_response());
    }
    if let Kind::History = kind {
        return Ok(archive_state(checkpoint));
    }
    match tokio::task::spawn_blocking(move || compress(kind, &ledgers, &validator)).await {
        Ok(Ok(bytes)) => Ok(bytes.into_response()),
        _ => Err(Error::Stopped),
    }
}

/// The latest complete checkpoint; 0, as in a new archive, before there is one.
fn published(chain: &Chain) -> u32 {
    let next = chain.history.latest().sequence() + 1;
    let checkpoint = next - next % CHECKPOINT_LEDGERS - 1;
    let ledger = chain.history.range(checkpoint..=checkpoint).first();
    ledger.map_or(0, |ledger| ledger.sequence())
}

fn archive_state(checkpoint: u32) -> Response {
    let no_bucket = "0".repeat(64);
    let level = json!({"curr": no_bucket, "next": {"state": 0}, "snap": no_bucket});
    Json(json!({
        "version": 1,
        "server": VERSION,
        "currentLedger": checkpoint,
        "networkPassphrase": PASSPHRASE,
        "currentBuckets": vec![level; 11],
    }))
    .into_response()
}

fn parse_path(path: &str) -> Option<(Kind, u32)> {
    let (name, _) = path.split_once('/')?;
    let (kind, extension) = match name {
        "history" => (Kind::History, "json"),
        "ledger" => (Kind::Ledger, "xdr.gz"),
        "transactions" => (Kind::Transactions, "xdr.gz"),
        "results" => (Kind::Results, "xdr.gz"),
        "scp" => (Kind::Scp, "xdr.gz"),
        _ => return None,
    };
    let digits = path.rsplit_once('-')?.1.get(..8)?;
    let checkpoint = u32::from_str_radix(digits, 16).ok()?;
    let [w, x, y, _] = checkpoint.to_be_bytes();
    let proper = format!("{name}/{w:02x}/{x:02x}/{y:02x}/{name}-{checkpoint:08x}.{extension}");
    let ends_checkpoint = checkpoint % CHECKPOINT_LEDGERS == CHECKPOINT_LEDGERS - 1;
    (path == proper && ends_checkpoint).then_some((kind, checkpoint))
}

fn compress(
    kind: Kind,
    ledgers: &[Arc<ClosedLedger>],
    validator: &Validator,
) -> io::Result<Vec<u8>> {
    let mut file = GzEncoder::new(Vec::new(), Compression::fast());
    for record in ledgers.iter().filter_map(|it| record(kind, it, validator)) {
        file.write_all(&(length(&record) | LAST_FRAGMENT).to_be_bytes())?;
        file.write_all(&record)?;
    }
    file.finish()
}

/// A ledger with no transactions has neither a set nor results in the archive.
fn record(kind: Kind, ledger: &ClosedLedger, validator: &Validator) -> Option<Vec<u8>> {
    let applied = &ledger.meta.tx_processing;
    match kind {
        Kind::Ledger => Some(to_bytes(&ledger.meta.ledger_header)),
        Kind::Scp => Some(to_bytes(&validator.externalize(ledger.header()))),
        Kind::Transactions if !applied.is_empty() => Some(to_bytes(&TransactionHistoryEntry {
            ledger_seq: ledger.sequence(),
            tx_set: TransactionSet::default(),
            ext: TransactionHistoryEntryExt::V1(ledger.meta.tx_set.clone()),
        })),
        Kind::Results if !applied.is_empty() => Some(to_bytes(&TransactionHistoryResultEntry {
            ledger_seq: ledger.sequence(),
            tx_result_set: result_set(applied),
            ext: TransactionHistoryResultEntryExt::V0,
        })),
        Kind::Transactions | Kind::Results | Kind::History => None,
    }
}
