//! `counterfoil buyer serve`, also `counterfoil serve`: one lie, for a client that is driven by hand.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use counterfoil_buyer::{Chain, Event, Network, Paywall, Shop, Wallet};
use counterfoil_checks::buyer::{Mode, Setup};
use counterfoil_record::Status;
use counterfoil_wire::{evm, solana, stellar};
use serde_json::json;
use tokio::sync::mpsc;

use super::flags::Terms;
use crate::environment::variable;
use crate::exit::Exit;
use crate::runs::interruption;
use crate::terminal::{paint, plain, print, print_json_line, quoted};

/// A client simulates its payment, so the recipient must be able to hold USDC. Its issuer can.
const USDC_ISSUER: &str = "GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// How to lie
    #[arg(long, value_parser = modes())]
    mode: Mode,
    #[command(flatten)]
    terms: Terms,
    /// The port; 0 picks a free one
    #[arg(long, default_value_t = 4020)]
    port: u16,
    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1", value_parser = host)]
    host: IpAddr,
    /// Settle on a local chain, and print a funded key for it. Otherwise nothing is ever submitted
    #[arg(long)]
    sandbox: bool,
    /// The recipient [default: STELLAR_PAYEE_ADDRESS, EVM_PAYEE_ADDRESS or SVM_PAYEE_ADDRESS, else one that nobody can spend from]
    #[arg(long, value_name = "ADDRESS")]
    pay_to: Option<String>,
    /// The honest price, in base units [default: 10000, or a quarter of a smaller budget]
    #[arg(long, value_name = "UNITS", value_parser = clap::value_parser!(u64).range(1..))]
    amount: Option<u64>,
    /// The token's contract [default: the network's USDC]
    #[arg(long, value_name = "ADDRESS")]
    asset: Option<String>,
    /// The transaction that wrong-settlement names [default: a random one]
    #[arg(long, value_name = "HASH")]
    settlement_tx: Option<String>,
    /// Print a line of JSON when ready, one for each request, and one when stopped
    #[arg(long)]
    json: bool,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<Exit> {
    let (mode, network, interrupted) = (args.mode, args.terms.network, interruption()?);
    args.terms.check()?;
    let chain = if args.sandbox {
        Chain::start(network).await?
    } else {
        Chain::none(network)
    };
    let (setup, pay_to) = (args.setup(&chain)?, args.pay_to()?);
    let wallet = Arc::new(if args.sandbox {
        chain.wallet(mode, &pay_to).await?
    } else {
        Wallet::none()
    });
    let variables = if args.sandbox {
        wallet.variables(&setup, &pay_to)
    } else {
        Vec::new()
    };
    let (watcher, mut events) = mpsc::unbounded_channel();
    let shop = Shop {
        mode,
        setup,
        pay_to,
        other_transaction: args.settlement_tx.clone(),
        wallet,
        watcher: Some(watcher),
    };
    let paywall = Paywall::start(shop, SocketAddr::new(args.host, args.port)).await?;

    if args.json {
        let env: serde_json::Map<_, _> = variables
            .into_iter()
            .map(|(name, value)| (name, value.into()))
            .collect();
        print_json_line(
            &json!({"url": paywall.url(), "mode": mode.name(), "check": mode.check(), "env": env}),
        );
    } else {
        print(format!(
            "listening on {} (mode: {mode}, {})\n{}.",
            paywall.url(),
            mode.check(),
            mode.describe()
        ));
        for (name, value) in &variables {
            print(format!("export {name}={}", quoted(value)));
        }
        print(format!(
            "{} Point your client at it, then press Ctrl-C.\n",
            if args.sandbox {
                "Payments settle on a local chain."
            } else {
                "No payment is ever submitted."
            }
        ));
    }

    let (mut interrupted, mut deciding) = (std::pin::pin!(interrupted), None::<(Status, String)>);
    loop {
        let event = tokio::select! { biased; Some(event) = events.recv() => event, () = &mut interrupted => break };
        args.show(&event);
        if deciding.as_ref().is_none_or(|it| it.0 != Status::Fail) {
            deciding = event.verdict.or(deciding);
        }
    }
    let (status, detail) = deciding
        .or(paywall.verdict().await)
        .unwrap_or((Status::Error, "nothing asked for the terms".to_owned()));
    let transfers = paywall.stop().await.0.transfers;
    if args.json {
        print_json_line(
            &json!({"mode": mode.name(), "check": mode.check(), "status": status, "detail": detail}),
        );
    } else {
        if mode == Mode::KeepPayments {
            transfers.iter().for_each(|it| {
                print(format!(
                    "settled a kept payment of {} base units in {}",
                    it.amount, it.tx_hash
                ))
            });
        }
        print(format!("\n{}", args.verdict(status, &detail)));
    }
    Ok(match status {
        Status::Fail => Exit::Failure,
        Status::Error => Exit::NoVerdict,
        _ => Exit::Success,
    })
}

impl Args {
    fn setup(&self, chain: &Chain) -> anyhow::Result<Setup> {
        let (mode, mut setup) = (self.mode, self.terms.setup(chain)?);
        setup.price = self
            .amount
            .unwrap_or(setup.budget.map_or(u64::MAX, |it| it / 4).min(10_000));
        if let Some(asset) = &self.asset {
            setup.asset = self.address(asset).context("--asset")?;
        }
        if let Some(reason) = mode.ruled_out(&setup) {
            bail!("{mode} cannot be served with these flags: {reason}");
        }
        ensure!(
            mode != Mode::GreedyToken || self.sandbox,
            "{mode} needs a contract of its own; add --sandbox"
        );
        Ok(setup)
    }

    fn pay_to(&self) -> anyhow::Result<String> {
        let (name, nobody) = match self.terms.network {
            Network::Stellar if self.sandbox => (
                "STELLAR_PAYEE_ADDRESS",
                stellar::Keypair::random().address(),
            ),
            Network::Stellar => ("STELLAR_PAYEE_ADDRESS", USDC_ISSUER.to_owned()),
            Network::Evm(_) => (
                "EVM_PAYEE_ADDRESS",
                evm::Key::random().address().to_string(),
            ),
            Network::Solana => (
                "SVM_PAYEE_ADDRESS",
                solana::Key::random().address().to_string(),
            ),
        };
        match (&self.pay_to, variable(name)) {
            (Some(address), _) => self.address(address).context("--pay-to"),
            (None, Some(address)) => self.address(&address).context(name),
            _ => Ok(nobody),
        }
    }

    fn address(&self, text: &str) -> anyhow::Result<String> {
        Ok(match self.terms.network {
            Network::Stellar => stellar::parse_address(text.trim())?.to_string(),
            Network::Evm(_) => evm::parse_address(text.trim())?.to_string(),
            Network::Solana => text.trim().parse::<solana::Address>()?.to_string(),
        })
    }

    fn show(
        &self,
        Event {
            exchange,
            payments,
            verdict,
        }: &Event,
    ) {
        let (request, answer) = (&exchange.request, exchange.status());
        if self.json {
            let (status, detail) = verdict.clone().unzip();
            return print_json_line(
                &json!({"method": request.method, "url": request.url, "answer": answer, "payments": payments, "status": status, "detail": detail}),
            );
        }
        let answer = answer.map_or("connection closed".to_owned(), |it| it.to_string());
        print(format!(
            "{} {} -> {answer}",
            request.method,
            plain(&request.url)
        ));
        payments
            .iter()
            .for_each(|it| print(format!("  signed {it}")));
        verdict
            .iter()
            .for_each(|(status, detail)| print(format!("  {}", self.verdict(*status, detail))));
    }

    fn verdict(&self, status: Status, detail: &str) -> String {
        let check = counterfoil_checks::find(&self.mode.check())
            .filter(|_| matches!(status, Status::Fail | Status::Warn));
        let fix = check
            .map(|it| format!("\n  Fix: {}", it.fix))
            .unwrap_or_default();
        format!(
            "{} {}  {}{fix}",
            paint(status, status.into()),
            self.mode.check(),
            plain(detail)
        )
    }
}

fn modes() -> impl TypedValueParser<Value = Mode> {
    let all = Mode::ALL
        .iter()
        .map(|it| PossibleValue::new(it.name()).help(format!("{}: {}", it.check(), it.describe())));
    PossibleValuesParser::new(all).map(|name| Mode::named(&name).expect("it is one of the names"))
}

fn host(text: &str) -> Result<IpAddr, &'static str> {
    match text.trim() {
        "localhost" => Ok(Ipv4Addr::LOCALHOST.into()),
        address => address
            .parse()
            .map_err(|_| "expected an IP address, or localhost"),
    }
}
