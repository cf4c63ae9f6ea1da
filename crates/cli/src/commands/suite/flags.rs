//! The flags of the four commands that test a service.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, ensure};
use counterfoil_record::{RequestShape, Suite};
use counterfoil_runner::Config;
use counterfoil_wire::stellar::parse_amount;

use crate::environment::variable;
use crate::runs::{CapArgs, body_file, configure, networks};

/// What every suite takes.
#[derive(clap::Args)]
pub(crate) struct Shared {
    /// The URL to test. Test only what you own or have permission to test
    #[arg(long, value_name = "URL")]
    target: String,
    /// The network: stellar:testnet, eip155:84532, eip155:11155111 or solana:EtWTRABZaYq6iMfeYKouRu166VU2xqa1
    /// [default: for x402, each that is offered and has a key; for MPP, MPP_STELLAR_NETWORK; else stellar:testnet]
    #[arg(long, value_name = "CAIP2")]
    pub(super) network: Option<String>,
    /// The RPC [default: COUNTERFOIL_RPC_URL or WASIT_RPC_URL, EVM_RPC_URL or SVM_RPC_URL; else the network's public one]
    #[arg(long, value_name = "URL")]
    pub(super) rpc_url: Option<String>,
    /// Run only the checks that sign nothing
    #[arg(long)]
    read_only: bool,
    /// Run only these checks
    #[arg(long, value_name = "ID,...", value_delimiter = ',')]
    only: Vec<String>,
    /// Also run the checks that wait minutes
    #[arg(long)]
    slow: bool,
    /// Print the plan and the most it could spend. Sends one unpaid request, and needs no key
    #[arg(long)]
    pub(crate) dry_run: bool,
    /// Exit 1 on a warning too
    #[arg(long)]
    pub(super) strict: bool,
    /// Exit 2 if the run could not pay, as when its key is not set, unless --read-only was given
    #[arg(long)]
    pub(super) require_pass: bool,
    /// Where to write the record [default: under evidence/]
    #[arg(long, value_name = "FILE")]
    pub(crate) out: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    pub(super) json: bool,
    /// Who permitted the test, for the record
    #[arg(long, value_name = "TEXT")]
    authorized_by: Option<String>,
    #[command(flatten)]
    cap: CapArgs,
    /// The most requests in flight at once
    #[arg(long, value_name = "N", default_value_t = Config::JOBS)]
    jobs: usize,
    /// Seconds to wait for an unpaid request; a paid one gets three times as long
    #[arg(long, value_name = "S", default_value_t = Config::TIMEOUT_SECONDS,
        value_parser = clap::value_parser!(u64).range(1..=3600))]
    timeout: u64,
    /// The most requests a second; a run slows down by itself when it meets a rate limit
    #[arg(long, value_name = "N")]
    rate: Option<f64>,
    /// Seconds that one request may wait for a rate limit to pass
    #[arg(long, value_name = "S", default_value_t = Config::MAX_WAIT_SECONDS, value_parser = clap::value_parser!(u64).range(0..=3600))]
    max_wait: u64,
    /// How many ledgers a payment lives [default: about 30 s]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..=720))]
    lifetime: Option<u32>,
    /// Send this header with every request; repeat for more. Its value is not recorded
    #[arg(long, value_name = "NAME: VALUE", help_heading = REQUEST)]
    header: Vec<String>,
    /// Like --header, with the value taken from a variable. Use this for a secret
    #[arg(long, value_name = "NAME: VARIABLE", help_heading = REQUEST)]
    header_env: Vec<String>,
    /// Let the record show the value of this header or query parameter, or of `body`
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', help_heading = REQUEST)]
    public: Vec<String>,
    #[arg(long, hide = true, allow_hyphen_values = true)]
    payer_key: Option<String>,
    #[arg(long, hide = true, allow_hyphen_values = true)]
    commitment_key: Option<String>,
}

const REQUEST: &str = "The request";
const TERMS: &str = "The terms";
const CHANNEL: &str = "The channel";

/// What every suite that buys a resource takes.
#[derive(clap::Args)]
pub(crate) struct Seller {
    #[command(flatten)]
    pub(super) shared: Shared,
    /// The HTTP method
    #[arg(long, default_value = "GET", help_heading = REQUEST)]
    method: String,
    /// The body, sent as given; JSON unless a Content-Type header is given. It is not recorded.
    /// {{unique}} here, in a header or in the URL becomes a new value for each purchase
    #[arg(long, value_name = "TEXT", help_heading = REQUEST)]
    body: Option<String>,
    /// Like --body, from a text file
    #[arg(long, value_name = "FILE", conflicts_with = "body", help_heading = REQUEST)]
    body_file: Option<PathBuf>,
    /// Fail unless every paid answer holds this text. It is not recorded
    #[arg(long, value_name = "TEXT", help_heading = REQUEST, allow_hyphen_values = true)]
    expect_body: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct X402 {
    #[command(flatten)]
    pub(super) seller: Seller,
    /// For X402-11: a header that makes the service refuse the request; repeat for more
    #[arg(long, value_name = "NAME: VALUE", help_heading = REQUEST)]
    reject_header: Vec<String>,
    /// For X402-11: a body that makes the service refuse the request
    #[arg(long, value_name = "TEXT", help_heading = REQUEST)]
    reject_body: Option<String>,
    /// For X402-11: another URL or path of the service that it must refuse, such as an unknown id
    #[arg(long, value_name = "URL", help_heading = REQUEST)]
    reject_url: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct Facilitator {
    #[command(flatten)]
    pub(super) shared: Shared,
    /// The token to pay in [default: USDC]
    #[arg(long, value_name = "ADDRESS", help_heading = TERMS)]
    asset: Option<String>,
    /// The price in base units, as in x402's `amount` [default: 0.01 USDC]
    #[arg(long, value_name = "UNITS", help_heading = TERMS)]
    price: Option<String>,
    /// On an EVM chain, pay by Permit2 and not by EIP-3009
    #[arg(long, help_heading = TERMS)]
    permit2: bool,
}

#[derive(clap::Args)]
#[group(id = "channel-flags")]
pub(crate) struct Channel {
    #[command(flatten)]
    pub(super) seller: Seller,
    /// The channel that the seller should advertise [default: CHANNEL_CONTRACT]
    #[arg(long, value_name = "C...", help_heading = CHANNEL)]
    channel: Option<String>,
    /// The token that it should hold
    #[arg(long, value_name = "C...", help_heading = CHANNEL)]
    expect_token: Option<String>,
    /// Its expected funder
    #[arg(long, value_name = "G...", help_heading = CHANNEL)]
    expect_from: Option<String>,
    /// Its expected recipient
    #[arg(long, value_name = "G...", help_heading = CHANNEL)]
    expect_to: Option<String>,
    /// Its expected refund waiting period
    #[arg(long, value_name = "LEDGERS", help_heading = CHANNEL)]
    expect_refund_period: Option<u32>,
    /// Allow the checks that end the channel. They also need --destructive-channel
    #[arg(long, help_heading = CHANNEL)]
    allow_destructive: bool,
    /// The one channel that may be ended [default: CHANNEL_CONTRACT_DISPOSABLE]
    #[arg(long, value_name = "C...", help_heading = CHANNEL)]
    destructive_channel: Option<String>,
}

impl Shared {
    pub(super) fn config(&self, suite: Suite) -> anyhow::Result<Config> {
        let payer = match suite {
            Suite::MppChannel => "CHANNEL_FUNDER_SECRET",
            _ => suite.key_variable(),
        };
        let commitment = Suite::MppChannel.key_variable();
        for (given, name) in [(&self.payer_key, payer), (&self.commitment_key, commitment)] {
            ensure!(
                given.is_none(),
                "a key is never taken as a flag, where other users and the shell's history can \
                 read it; set {name} in the environment or in .env"
            );
        }
        let mut config = configure(suite, &self.target)?;
        if let Some(network) = given(&self.network) {
            config = networks::on_network(config, &network, variable)?;
        }
        config.rpc_url = given(&self.rpc_url).or(config.rpc_url);
        config.public = self.public.clone();
        config.cap = self.cap.cap();
        config.jobs = self.jobs;
        config.timeout = Duration::from_secs(self.timeout);
        config.lifetime = self.lifetime;
        config.rate = self.rate;
        config.max_wait = Duration::from_secs(self.max_wait);

        let mut request = RequestShape::default();
        for line in &self.header {
            request.headers.0.push(header("--header", line)?);
        }
        for line in &self.header_env {
            request.headers.0.push(header_from_variable(line)?);
        }
        let options = &mut config.options;
        options.request = Some(request);
        options.read_only = self.read_only;
        options.only = self.only.clone();
        options.slow = self.slow;
        options.authorized_by = given(&self.authorized_by);
        Ok(config)
    }
}

impl Seller {
    pub(super) fn config(&self, suite: Suite) -> anyhow::Result<Config> {
        let mut config = self.shared.config(suite)?;
        let request = config.options.request.get_or_insert_default();
        request.method = self.method.clone();
        request.body = self
            .body_file
            .as_deref()
            .map(body_file)
            .transpose()?
            .or(self.body.clone());

        config.expect_body = self.expect_body.clone();
        Ok(config)
    }
}

impl X402 {
    pub(super) fn config(&self) -> anyhow::Result<Config> {
        let mut config = self.seller.config(Suite::X402)?;
        config.reject_url = given(&self.reject_url);
        if !self.reject_header.is_empty() || self.reject_body.is_some() || self.reject_url.is_some()
        {
            let mut reject = config.options.request.clone().unwrap_or_default();
            for line in &self.reject_header {
                let (name, value) = header("--reject-header", line)?;
                reject.headers.set(&name, value);
            }
            reject.body = self.reject_body.clone().or(reject.body);
            config.options.reject = Some(reject);
        }
        Ok(config)
    }
}

impl Facilitator {
    pub(super) fn config(&self) -> anyhow::Result<Config> {
        let mut config = self.shared.config(Suite::Facilitator)?;
        config.permit2 = self.permit2;
        config.asset = given(&self.asset);
        let price = given(&self.price).map(|it| parse_amount(&it)).transpose();
        config.price = price.context("--price is in base units, so 100000 for 0.01 USDC")?;
        Ok(config)
    }
}

impl Channel {
    pub(super) fn config(&self) -> anyhow::Result<Config> {
        let mut config = self.seller.config(Suite::MppChannel)?;
        let channel = &mut config.options.channel;
        channel.contract = given(&self.channel).or(channel.contract.take());
        channel.expect_token = given(&self.expect_token);
        channel.expect_from = given(&self.expect_from);
        channel.expect_to = given(&self.expect_to);
        channel.expect_refund_period = self.expect_refund_period;
        channel.allow_destructive = self.allow_destructive;
        channel.destructive_channel =
            given(&self.destructive_channel).or(channel.destructive_channel.take());
        Ok(config)
    }
}

fn given(flag: &Option<String>) -> Option<String> {
    flag.as_deref().map(|it| it.trim().to_owned())
}

/// The message never repeats the line, which may be a secret.
pub(crate) fn header(flag: &str, line: &str) -> anyhow::Result<(String, String)> {
    let (name, value) = line
        .split_once(':')
        .with_context(|| format!("{flag} needs a colon after the name, as in \"Name: value\""))?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

/// The header that a `--header-env` stands for.
pub(crate) fn header_from_variable(line: &str) -> anyhow::Result<(String, String)> {
    let (name, source) = header("--header-env", line)?;
    // The variable goes unnamed: a slip may have put the secret itself in its place.
    let unset = || format!("--header-env: the variable for {name} is not set");
    let value = variable(&source).with_context(unset)?;
    Ok((name, value))
}
