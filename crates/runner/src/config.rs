//! What to test, and how.

use std::time::Duration;

use counterfoil_checks::find;
use counterfoil_checks::rail::Rail;
use counterfoil_record::{ChannelOptions, Options, RequestShape, Suite};
use counterfoil_wire::channel::CommitmentKey;
use counterfoil_wire::stellar::{Keypair, Network, parse_address};
use counterfoil_wire::{evm, solana};
use reqwest::header::{HeaderName, HeaderValue};
use url::Url;

use crate::SpendCap;
use crate::halt::{Halt, Step};

const MAX_JOBS: usize = 256;
const MAX_BODY_BYTES: usize = 64 << 10;
const MAX_PRICE: i128 = i64::MAX as i128;

/// One run's settings. It has no `Debug`, since several of them are secret.
#[derive(Clone)]
#[non_exhaustive]
pub struct Config {
    /// The checks to run.
    pub suite: Suite,
    /// The URL to test.
    pub target: String,
    /// The CAIP-2 network.
    pub network: String,
    /// The RPC to use in place of the public testnet's.
    pub rpc_url: Option<String>,
    /// The keys to sign with.
    pub keys: Keys,
    /// The options that go in the record. The runner redacts them, and sets
    /// `keyless` and `chainless` itself.
    pub options: Options,
    /// Names of the headers and query parameters whose values may be recorded, and `body`.
    pub public: Vec<String>,
    /// The most that may be spent.
    pub cap: SpendCap,
    /// The most requests in flight at once. A race always takes at least two.
    pub jobs: usize,
    /// How long an unpaid request may take. A paid one, which waits for a ledger, gets three times this.
    pub timeout: Duration,
    /// How many ledgers a payment lives, in place of the runner's own choice.
    pub lifetime: Option<u32>,
    /// The token that a seller must ask for, or that a facilitator run's terms name in place of USDC.
    pub asset: Option<String>,
    /// The price of a facilitator run's terms in base units, in place of 100000.
    pub price: Option<i128>,
    /// Whether a facilitator run on an EVM chain pays by Permit2, in place of EIP-3009.
    pub permit2: bool,
    /// The recipient that a seller must name. Nothing is signed for another.
    pub pay_to: Option<String>,
    /// Where the request that must be refused goes, if not to the target: a URL or path on its origin.
    pub reject_url: Option<String>,
    /// Text that a paid answer must hold. It is not recorded.
    pub expect_body: Option<String>,
    /// The most requests a second. A run slows down further if it meets a rate limit.
    pub rate: Option<f64>,
    /// How long one request may wait for a rate limit to pass.
    pub max_wait: Duration,
}

/// The keys of a run. Without the one that its suite pays with, paying checks are skipped.
#[derive(Clone, Default)]
pub struct Keys {
    /// The paying account, or in a channel run the channel's funder.
    pub payer: Option<Keypair>,
    /// The key that signs a channel's vouchers.
    pub commitment: Option<CommitmentKey>,
    /// The paying account on an EVM chain.
    pub evm: Option<evm::Key>,
    /// The paying account on Solana.
    pub solana: Option<solana::Key>,
}

/// A setting that cannot work. Messages never repeat a value that may be secret.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidConfig(pub(crate) String);

impl Config {
    /// The default number of requests in flight at once.
    pub const JOBS: usize = 8;
    /// The default time for an unpaid request, in seconds.
    pub const TIMEOUT_SECONDS: u64 = 20;
    /// The default wait for a rate limit, in seconds: enough for one that counts by the minute.
    pub const MAX_WAIT_SECONDS: u64 = 90;

    /// The default settings: testnet, no keys.
    pub fn new(suite: Suite, target: impl Into<String>) -> Self {
        Self {
            suite,
            target: target.into(),
            network: Network::Testnet.caip2().to_owned(),
            rpc_url: None,
            keys: Keys::default(),
            options: Options::default(),
            public: Vec::new(),
            cap: SpendCap::default(),
            jobs: Self::JOBS,
            timeout: Duration::from_secs(Self::TIMEOUT_SECONDS),
            lifetime: None,
            asset: None,
            price: None,
            permit2: false,
            pay_to: None,
            reject_url: None,
            expect_body: None,
            rate: None,
            max_wait: Duration::from_secs(Self::MAX_WAIT_SECONDS),
        }
    }

    /// Whether the settings can work. A run checks this too, before it sends anything.
    pub fn check(&self) -> Result<(), InvalidConfig> {
        self.clone().settle().map(drop)
    }

    /// The rail of its network, if the suite runs there.
    pub fn rail(&self) -> Option<Rail> {
        Rail::of(&self.network)
            .filter(|it| it.has_seals() || matches!(self.suite, Suite::X402 | Suite::Facilitator))
    }

    /// The address of the account that pays on its network. Where nothing is ever paid, any key counts,
    /// so that the run says why it does not pay.
    pub(crate) fn payer_address(&self) -> Option<String> {
        let Keys {
            payer, evm, solana, ..
        } = &self.keys;
        let stellar = payer.as_ref().map(Keypair::address);
        let (evm, solana) = (
            evm.as_ref().map(|it| it.address().to_string()),
            solana.as_ref().map(|it| it.address().to_string()),
        );
        match self.rail() {
            Some(Rail::Stellar(_)) => stellar,
            Some(Rail::Evm(_)) => evm,
            Some(Rail::Solana(_)) => solana,
            None => evm.or(solana).or(stellar),
        }
    }

    /// Stops if a seller's terms are not those that the tester pinned.
    pub(crate) fn admit_terms(&self, asset: &str, pay_to: &str) -> Step {
        for (what, pinned, asked) in [
            ("asset", &self.asset, asset),
            ("recipient", &self.pay_to, pay_to),
        ] {
            // Only an EVM address has more than one spelling.
            let is_same =
                |it: &str| it == asked || (it.starts_with("0x") && it.eq_ignore_ascii_case(asked));
            if let Some(pinned) = pinned.as_deref().map(str::trim).filter(|it| !is_same(it)) {
                return Err(Halt::configuration(format!(
                    "the target names the {what} {asked}, not the pinned {pinned}, so nothing was signed; correct the service, or the pin"
                )));
            }
        }
        Ok(())
    }

    /// Checks the settings, puts them in the form that the record uses, and returns the target.
    pub(crate) fn settle(&mut self) -> Result<Url, InvalidConfig> {
        let target = Url::parse(self.target.trim())
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| invalid("the target is not an http:// or https:// URL"))?;
        let rail = self.rail();
        if rail.is_none() && (self.network.starts_with("stellar") || !self.network.contains(':')) {
            return Err(invalid(
                "the network is not CAIP-2; use stellar:testnet, eip155:84532 or another that `counterfoil test --help` lists",
            ));
        }
        if !(1..=MAX_JOBS).contains(&self.jobs)
            || self.timeout.is_zero()
            || self.lifetime.is_some_and(|it| it < 2)
        {
            return Err(invalid(format!(
                "jobs must be from 1 to {MAX_JOBS}, the timeout above 0, and a lifetime at least 2 ledgers"
            )));
        }
        if let (Some(asset), Some(rail)) = (&mut self.asset, rail) {
            let form = if rail.has_seals() {
                "a token contract's C address".to_owned()
            } else {
                format!("a token's address on {}", rail.name())
            };
            *asset = rail
                .token(asset.trim())
                .ok_or_else(|| invalid(format!("the asset is not {form}")))?;
        }
        if let (Some(pay_to), Some(rail)) = (&mut self.pay_to, rail) {
            *pay_to = (rail.address(pay_to.trim())).ok_or_else(|| {
                invalid(format!(
                    "the recipient is not an address on {}",
                    rail.name()
                ))
            })?;
        }
        if self.permit2 && !matches!(rail, Some(Rail::Evm(_))) {
            return Err(invalid(
                "Permit2 exists only on EVM chains; add --network eip155:84532",
            ));
        }
        let has_payer = self.payer_address().is_some();
        // Probes pay half the price and 1 less, and ask for 2^64 more.
        if self.price.is_some_and(|it| !(2..=MAX_PRICE).contains(&it)) {
            return Err(invalid(format!(
                "the price must be from 2 to {MAX_PRICE} base units"
            )));
        }
        if self.rate.is_some_and(|it| !(0.01..=10_000.0).contains(&it)) {
            return Err(invalid(
                "the rate must be from 0.01 to 10000 requests a second",
            ));
        }
        if self.expect_body.as_deref() == Some("") {
            return Err(invalid(
                "the expected text is empty, and every answer holds that",
            ));
        }
        if let Some(reject) = &mut self.reject_url {
            let url = target
                .join(reject.trim())
                .ok()
                .filter(|it| it.origin() == target.origin());
            *reject = url.ok_or_else(|| invalid("the URL of the request to be refused must be a path, or on the target's own origin"))?.into();
            let request = self.options.request.clone().unwrap_or_default();
            self.options.reject.get_or_insert(request);
        }

        let options = &mut self.options;
        for id in &mut options.only {
            let check = find(id.trim()).filter(|check| check.suites.contains(&self.suite));
            let unknown = || {
                invalid(format!(
                    "{id:?} is not a check of the {} suite; see `counterfoil checks`",
                    self.suite
                ))
            };
            *id = check.ok_or_else(unknown)?.id.to_string();
        }
        options.only.sort();
        options.only.dedup();
        for shape in options.request.iter_mut().chain(&mut options.reject) {
            settle_request(shape)?;
        }
        check_channel(&options.channel)?;
        options.keyless = match self.suite {
            Suite::MppChannel => self.keys.commitment.is_none(),
            _ => !has_payer,
        };
        let pays = !options.read_only && !options.keyless;
        // A channel's free checks are about its state on chain, so they always read it.
        let needs_chain = pays || self.suite == Suite::MppChannel;
        options.chainless = !needs_chain && (self.rpc_url.is_none() || rail.is_none());
        Ok(target)
    }
}

/// A slip here would be held against the seller, and a pasted key would enter the record.
fn check_channel(options: &ChannelOptions) -> Result<(), InvalidConfig> {
    const CONTRACT: (&str, &[char]) = ("a contract address (C...)", &['C']);
    const PARTY: (&str, &[char]) = ("an account or contract address (G... or C...)", &['G', 'C']);
    let addresses = [
        (&options.contract, "--channel or CHANNEL_CONTRACT", CONTRACT),
        (
            &options.destructive_channel,
            "--destructive-channel or CHANNEL_CONTRACT_DISPOSABLE",
            CONTRACT,
        ),
        (&options.expect_token, "--expect-token", CONTRACT),
        (&options.expect_from, "--expect-from", PARTY),
        (&options.expect_to, "--expect-to", PARTY),
    ];
    for (given, name, (wanted, prefixes)) in addresses {
        let is_valid = |text: &str| text.starts_with(prefixes) && parse_address(text).is_ok();
        if given.as_deref().is_some_and(|it| !is_valid(it)) {
            return Err(invalid(format!(
                "{name} is not {wanted}; check it for a typing error"
            )));
        }
    }
    Ok(())
}

fn settle_request(shape: &mut RequestShape) -> Result<(), InvalidConfig> {
    shape.method = shape.method.trim().to_uppercase();
    if reqwest::Method::from_bytes(shape.method.as_bytes()).is_err() {
        return Err(invalid("the method is not an HTTP method"));
    }
    for (name, value) in &shape.headers.0 {
        if HeaderName::try_from(name).is_err() {
            return Err(invalid("a header's name is not a valid HTTP header name"));
        }
        if HeaderValue::try_from(value).is_err() {
            return Err(invalid(format!(
                "the value of header {name} has a line break or control character"
            )));
        }
    }
    match &shape.body {
        Some(_) if matches!(shape.method.as_str(), "GET" | "HEAD") => Err(invalid(format!(
            "a {} request cannot have a body; add --method POST",
            shape.method
        ))),
        Some(body) if body.len() > MAX_BODY_BYTES => Err(invalid(format!(
            "the body is larger than the limit of {} KiB",
            MAX_BODY_BYTES >> 10
        ))),
        _ => Ok(()),
    }
}

fn invalid(message: impl Into<String>) -> InvalidConfig {
    InvalidConfig(message.into())
}
