//! `counterfoil settlement`: what one transaction transferred.

use anyhow::{Context, bail, ensure};
use chrono::DateTime;
use counterfoil_checks::rail::Rail;
use counterfoil_ledger::{Applied, Sha256Hash, TransferEvent, direct_transfer, transfers};
use counterfoil_network::evm::EvmRpc;
use counterfoil_network::solana::SolanaRpc;
use counterfoil_network::{History, Rpc, TESTNET_RPC_URL};
use counterfoil_wire::stellar::Network;
use serde::Serialize;

use crate::anchors::{ArchiveArg, RpcArg, ValidatorArgs};
use crate::environment::inherited;
use crate::exit::Exit;
use crate::runs::networks;
use crate::terminal;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The transaction's hash, or on Solana its signature; for a fee bump, the outer or the inner one
    #[arg(value_name = "TX_HASH")]
    hash: String,
    /// The network that the transaction is on
    #[arg(long, value_name = "CAIP2", default_value = "stellar:testnet", value_parser = networks::known)]
    network: Rail,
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
    let (rail, id) = (args.network, args.hash.trim());
    let finding = match rail.stellar() {
        Some(network) => {
            let hash = hex::FromHex::from_hex(id).ok().context("a transaction hash on Stellar is 64 hexadecimal digits; for another chain, add --network")?;
            match args.ledger {
                Some(ledger) => from_archive(&args, &hash, network, ledger).await?,
                None if !args.archive.archive.is_empty() => {
                    bail!("--archive needs --ledger N: an archive has no index of transactions")
                }
                None => from_rpc(&args, &hash, network).await?,
            }
        }
        None => from_history(&args, id).await?,
    };
    if args.json {
        terminal::print_json(&finding);
    } else {
        finding.print(rail);
    }
    Ok(finding.exit)
}

async fn from_rpc(args: &Args, hash: &Sha256Hash, network: Network) -> anyhow::Result<Finding> {
    let rpc = match (args.rpc.supplied()?, network) {
        (Some(rpc), _) => rpc,
        (None, Network::Testnet) => Rpc::new(TESTNET_RPC_URL)?,
        (None, Network::Pubnet) => bail!("pubnet has no default RPC; name one with --rpc-url"),
    };
    let included = match rpc.transaction(hash, network).await {
        Ok(Some(included)) => included,
        Ok(None) => {
            let detail = format!(
                "the RPC at {} does not have it: it may be pending, never sent, or older than \
                 the week that an RPC remembers. For an old one, give --ledger N",
                rpc.origin()
            );
            return Ok(Finding::nothing(
                hex::encode(hash),
                "NOT_FOUND",
                detail,
                Exit::NoVerdict,
            ));
        }
        Err(error) => return Ok(Finding::unknown(hex::encode(hash), error)),
    };
    let applied = &included.applied;
    let meta = applied.meta.as_ref().context("the RPC gave no meta")?;
    let events = transfers(&applied.result, meta)
        .map_err(|error| format!("in the RPC's answer, {error}; some rewrite old events"));
    let basis = format!("on the word of the RPC at {}", rpc.origin());
    Ok(Finding::of(applied, included.ledger, events, basis))
}

async fn from_archive(
    args: &Args,
    hash: &Sha256Hash,
    network: Network,
    sequence: u32,
) -> anyhow::Result<Finding> {
    let archive = args.archive.or_default(network)?;
    let validators = args.validators.or_default(network)?;
    let mut wanted = None;
    let sealing = archive.seal(
        sequence..=sequence,
        network,
        &validators,
        std::io::sink(),
        |ledger| {
            wanted.get_or_insert(ledger);
        },
    );
    let sealed = match sealing.await {
        Ok(sealed) => sealed,
        Err(error) => return Ok(Finding::unknown(hex::encode(hash), error)),
    };
    let ledger = wanted.context("the archive gave no ledger")?;
    let closed = DateTime::from_timestamp(ledger.close_time as i64, 0).unwrap_or_default();
    let basis = format!(
        "ledger {} closed at {closed}, and {} of the trusted validators vouch for it",
        hex::encode(ledger.hash),
        sealed.signers
    );
    let Some(applied) = ledger.transactions.iter().find(|it| it.is_named(hash)) else {
        let detail = format!("it is not in ledger {sequence} of this chain: {basis}");
        return Ok(Finding::nothing(
            hex::encode(hash),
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

/// On EVM and Solana, where there is only an RPC to ask.
async fn from_history(args: &Args, id: &str) -> anyhow::Result<Finding> {
    let rail = args.network;
    ensure!(
        rail.is_transaction_id(id),
        "a transaction's id on {} is {}",
        rail.name(),
        rail.transaction_id_form()
    );
    ensure!(
        args.ledger.is_none() && args.archive.archive.is_empty(),
        "{} has no history archives, so --ledger and --archive do not apply",
        rail.name()
    );
    let url = args
        .rpc
        .rpc_url
        .clone()
        .or_else(|| inherited(rail.rpc_variable()));
    let rpc = Rpc::new(url.as_deref().unwrap_or(networks::public_rpc(Some(rail))))?;
    let origin = rpc.origin();
    let history =
        networks::history(rpc, rail).context("the network is not one that is searched")?;
    let found = async {
        history.require_network(rail.caip2()).await?;
        let succeeded = match history.clone() {
            History::Evm(rpc) => EvmRpc::from(rpc)
                .receipt(id.parse()?)
                .await?
                .map(|it| it.succeeded),
            History::Solana(rpc) => SolanaRpc::from(rpc)
                .status(id.parse()?)
                .await?
                .map(|it| !it.failed),
        };
        let Some(succeeded) = succeeded else {
            let detail = format!(
                "the RPC at {origin} does not have it: it may be pending, never sent, or older than the RPC remembers"
            );
            return Ok(Finding::nothing(
                id.to_owned(),
                "NOT_FOUND",
                detail,
                Exit::NoVerdict,
            ));
        };
        let transaction = history.transaction(id).await?;
        let moved = rail.transfers(&transaction).map_err(anyhow::Error::msg)?;
        let transfer = |it: counterfoil_checks::rail::Transfer| Transfer {
            contract: it.asset,
            from: it.from,
            to: it.to,
            amount: it.amount.to_string(),
        };
        let is_final = history.finalized().await? >= transaction.ledger;
        anyhow::Ok(Finding {
            tx_hash: id.to_owned(),
            status: if succeeded { "SUCCESS" } else { "FAILED" },
            ledger: Some(transaction.ledger),
            transfers: moved.into_iter().map(transfer).collect(),
            detail: format!(
                "on the word of the RPC at {origin}{}",
                if is_final {
                    ""
                } else {
                    "; its block is not final yet"
                }
            ),
            exit: if succeeded {
                Exit::Success
            } else {
                Exit::Failure
            },
        })
    };
    Ok(found
        .await
        .unwrap_or_else(|error| Finding::unknown(id.to_owned(), error)))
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

    fn nothing(tx_hash: String, status: &'static str, detail: String, exit: Exit) -> Self {
        Self {
            tx_hash,
            status,
            ledger: None,
            transfers: Vec::new(),
            detail,
            exit,
        }
    }

    fn unknown(hash: String, error: impl ToString) -> Self {
        Self::nothing(hash, "UNKNOWN", error.to_string(), Exit::NoVerdict)
    }

    fn print(&self, rail: Rail) {
        let place = self
            .ledger
            .map(|ledger| format!(" in {} {ledger}", rail.height_unit()))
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
            terminal::print(match rail.stellar() {
                Some(_) => "  no transfer by a contract call; classic payments are not listed",
                None => "  no token transfer",
            });
        }
        terminal::print(format!("  {}", terminal::plain(&self.detail)));
    }
}
