//! `counterfoil settlement`: what one transaction transferred.

use anyhow::{Context, bail};
use chrono::DateTime;
use counterfoil_ledger::{Applied, Sha256Hash, TransferEvent, direct_transfer, transfers};
use counterfoil_network::{Rpc, TESTNET_RPC_URL};
use counterfoil_wire::stellar::Network;
use serde::Serialize;

use crate::anchors::{ArchiveArg, RpcArg, ValidatorArgs};
use crate::exit::Exit;
use crate::terminal;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The transaction's hash; for a fee bump, the outer or the inner one
    #[arg(value_name = "TX_HASH", value_parser = parse_hash)]
    hash: Sha256Hash,
    /// The network that the transaction is on
    #[arg(long, value_name = "CAIP2", default_value = "stellar:testnet")]
    network: Network,
    #[command(flatten)]
    rpc: RpcArg,
    /// Prove it from a history archive, in this ledger, and ask no RPC
    #[arg(long, value_name = "N", conflicts_with = "rpc_url")]
    ledger: Option<u32>,
    #[command(flatten)]
    archive: ArchiveArg,
    #[command(flatten)]
    validators: ValidatorArgs,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Finding {
    tx_hash: String,
    status: &'static str,
    ledger: Option<u32>,
    transfers: Vec<Transfer>,
    /// What the answer rests on, or why there is none.
    detail: String,
    #[serde(skip)]
    exit: Exit,
}

#[derive(Serialize)]
struct Transfer {
    contract: String,
    from: String,
    to: String,
    amount: String,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<Exit> {
    let finding = match args.ledger {
        Some(ledger) => from_archive(&args, ledger).await?,
        None if !args.archive.archive.is_empty() => {
            bail!("--archive needs --ledger N: an archive has no index of transactions")
        }
        None => from_rpc(&args).await?,
    };
    if args.json {
        terminal::print_json(&finding);
    } else {
        finding.print();
    }
    Ok(finding.exit)
}

async fn from_rpc(args: &Args) -> anyhow::Result<Finding> {
    let rpc = match (args.rpc.supplied()?, args.network) {
        (Some(rpc), _) => rpc,
        (None, Network::Testnet) => Rpc::new(TESTNET_RPC_URL)?,
        (None, Network::Pubnet) => bail!("pubnet has no default RPC; name one with --rpc-url"),
    };
    let included = match rpc.transaction(&args.hash, args.network).await {
        Ok(Some(included)) => included,
        Ok(None) => {
            let detail = format!(
                "the RPC at {} does not have it: it may be pending, never sent, or older than \
                 the week that an RPC remembers. For an old one, give --ledger N",
                rpc.origin()
            );
            return Ok(Finding::nothing(
                &args.hash,
                "NOT_FOUND",
                detail,
                Exit::NoVerdict,
            ));
        }
        Err(error) => return Ok(Finding::unknown(&args.hash, error)),
    };
    let applied = &included.applied;
    let meta = applied.meta.as_ref().context("the RPC gave no meta")?;
    let events = transfers(&applied.result, meta)
        .map_err(|error| format!("in the RPC's answer, {error}; some rewrite old events"));
    let basis = format!("on the word of the RPC at {}", rpc.origin());
    Ok(Finding::of(applied, included.ledger, events, basis))
}

async fn from_archive(args: &Args, sequence: u32) -> anyhow::Result<Finding> {
    let archive = args.archive.or_default(args.network)?;
    let validators = args.validators.or_default(args.network)?;
    let mut wanted = None;
    let sealing = archive.seal(
        sequence..=sequence,
        args.network,
        &validators,
        std::io::sink(),
        |ledger| {
            wanted.get_or_insert(ledger);
        },
    );
    let sealed = match sealing.await {
        Ok(sealed) => sealed,
        Err(error) => return Ok(Finding::unknown(&args.hash, error)),
    };
    let ledger = wanted.context("the archive gave no ledger")?;
    let closed = DateTime::from_timestamp(ledger.close_time as i64, 0).unwrap_or_default();
    let basis = format!(
        "ledger {} closed at {closed}, and {} of the trusted validators vouch for it",
        hex::encode(ledger.hash),
        sealed.signers
    );
    let Some(applied) = ledger
        .transactions
        .iter()
        .find(|it| it.is_named(&args.hash))
    else {
        let detail = format!("it is not in ledger {sequence} of this chain: {basis}");
        return Ok(Finding::nothing(
            &args.hash,
            "NOT_FOUND",
            detail,
            Exit::Failure,
        ));
    };
    let events = match direct_transfer(applied) {
        Some(event) => Ok(vec![event]),
        None if applied.has_hashed_events() => {
            Err("it is not a direct token transfer, and archives hold no events".to_owned())
        }
        None => Ok(Vec::new()),
    };
    Ok(Finding::of(applied, sequence, events, basis))
}

impl Finding {
    fn of(
        applied: &Applied,
        ledger: u32,
        events: Result<Vec<TransferEvent>, String>,
        basis: String,
    ) -> Self {
        let (events, detail, exit) = match events {
            Ok(events) if applied.succeeded() => (events, basis, Exit::Success),
            Ok(events) => (events, basis, Exit::Failure),
            Err(why) => (
                Vec::new(),
                format!("cannot tell what it transferred: {why}"),
                Exit::NoVerdict,
            ),
        };
        let transfer = |event: TransferEvent| Transfer {
            contract: event.contract.to_string(),
            from: event.from.to_string(),
            to: event.to.to_string(),
            amount: event.amount.to_string(),
        };
        Self {
            tx_hash: hex::encode(applied.hash),
            status: if applied.succeeded() {
                "SUCCESS"
            } else {
                "FAILED"
            },
            ledger: Some(ledger),
            transfers: events.into_iter().map(transfer).collect(),
            detail,
            exit,
        }
    }

    fn nothing(hash: &Sha256Hash, status: &'static str, detail: String, exit: Exit) -> Self {
        Self {
            tx_hash: hex::encode(hash),
            status,
            ledger: None,
            transfers: Vec::new(),
            detail,
            exit,
        }
    }

    fn unknown(hash: &Sha256Hash, error: impl ToString) -> Self {
        Self::nothing(hash, "UNKNOWN", error.to_string(), Exit::NoVerdict)
    }

    fn print(&self) {
        let place = self
            .ledger
            .map(|ledger| format!(" in ledger {ledger}"))
            .unwrap_or_default();
        terminal::print(format!("{}  {}{place}", self.tx_hash, self.status));
        for Transfer {
            contract,
            from,
            to,
            amount,
        } in &self.transfers
        {
            terminal::print(format!("  {amount} base units of {contract}"));
            terminal::print(format!("    from {from}\n    to   {to}"));
        }
        if self.transfers.is_empty() && self.exit == Exit::Success {
            terminal::print("  no transfer by a contract call; classic payments are not listed");
        }
        terminal::print(format!("  {}", terminal::plain(&self.detail)));
    }
}

fn parse_hash(text: &str) -> Result<Sha256Hash, &'static str> {
    hex::FromHex::from_hex(text.trim()).map_err(|_| "a transaction hash is 64 hexadecimal digits")
}
