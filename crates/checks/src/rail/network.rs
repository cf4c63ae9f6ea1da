//! What each rail calls things, and how it writes them.

use counterfoil_wire::stellar::parse_address;
use counterfoil_wire::{evm, solana, stellar};
use stellar_xdr::ScAddress;

use super::Rail;
use super::stellar::is_hash;

impl Rail {
    /// Every rail on which Counterfoil pays. The first of each kind is the usual one.
    pub const TEST_NETWORKS: [Self; 4] = [
        Self::Stellar(stellar::Network::Testnet),
        Self::Evm(evm::Network::BaseSepolia),
        Self::Evm(evm::Network::Sepolia),
        Self::Solana(solana::Network::Devnet),
    ];

    /// The rail of a CAIP-2 network, if this build knows it.
    pub fn of(caip2: &str) -> Option<Self> {
        Self::known().find(|it| it.caip2() == caip2)
    }

    /// The known networks of its kind of chain, its own among them.
    pub(crate) fn kin(self) -> impl Iterator<Item = Self> {
        Self::known().filter(move |it| self.is_kin(it.caip2()))
    }

    /// Whether those are all that x402 defines. Anyone can start an EVM chain or a Solana cluster.
    pub(crate) fn knows_every_kin(self) -> bool {
        matches!(self, Self::Stellar(_))
    }

    fn known() -> impl Iterator<Item = Self> {
        Self::TEST_NETWORKS
            .into_iter()
            .chain([Self::Stellar(stellar::Network::Pubnet)])
    }

    /// Its network's CAIP-2 identifier.
    pub fn caip2(self) -> &'static str {
        match self {
            Self::Stellar(network) => network.caip2(),
            Self::Evm(network) => network.caip2(),
            Self::Solana(network) => network.caip2(),
        }
    }

    /// Its network, if that is Stellar's.
    pub fn stellar(self) -> Option<stellar::Network> {
        match self {
            Self::Stellar(network) => Some(network),
            Self::Evm(_) | Self::Solana(_) => None,
        }
    }

    /// The name of its kind of chain.
    pub fn name(self) -> &'static str {
        match self {
            Self::Stellar(_) => "Stellar",
            Self::Evm(_) => "EVM",
            Self::Solana(_) => "Solana",
        }
    }

    /// The CAIP-2 namespace of its kind of chain.
    pub fn namespace(self) -> &'static str {
        self.caip2().split(':').next().unwrap_or_default()
    }

    /// Whether a network is of its kind of chain.
    pub fn is_kin(self, caip2: &str) -> bool {
        caip2.split(':').next() == Some(self.namespace())
    }

    /// Whether its money is worthless.
    pub fn is_test(self) -> bool {
        Self::TEST_NETWORKS.contains(&self)
    }

    /// Whether a record's ledgers can be kept in a seal, which proves them with no RPC.
    pub fn has_seals(self) -> bool {
        matches!(self, Self::Stellar(_))
    }

    /// Whether its payments expire at a time, and not at a height.
    pub fn expires_by_time(self) -> bool {
        matches!(self, Self::Evm(_))
    }

    /// What the chain calls the unit of its height.
    pub fn height_unit(self) -> &'static str {
        match self {
            Self::Stellar(_) => "ledger",
            Self::Evm(_) => "block",
            Self::Solana(_) => "slot",
        }
    }

    /// The variable that holds the key of its x402 payer.
    pub fn key_variable(self) -> &'static str {
        match self {
            Self::Stellar(_) => "STELLAR_PRIVATE_KEY",
            Self::Evm(_) => "EVM_PRIVATE_KEY",
            Self::Solana(_) => "SVM_PRIVATE_KEY",
        }
    }

    /// The variable that names its RPC.
    pub fn rpc_variable(self) -> &'static str {
        match self {
            Self::Stellar(_) => "COUNTERFOIL_RPC_URL",
            Self::Evm(_) => "EVM_RPC_URL",
            Self::Solana(_) => "SVM_RPC_URL",
        }
    }

    /// Circle's USDC.
    pub fn usdc(self) -> String {
        match self {
            Self::Stellar(network) => network.usdc().to_owned(),
            Self::Evm(network) => network.usdc().to_string(),
            Self::Solana(network) => network.usdc().to_string(),
        }
    }

    /// The decimal places of its USDC.
    pub fn usdc_decimals(self) -> u32 {
        match self {
            Self::Stellar(_) => stellar::DECIMALS,
            Self::Evm(_) => evm::DECIMALS,
            Self::Solana(_) => solana::DECIMALS,
        }
    }

    /// A token other than `asset` that a tester can have for the asking: USDC, or else XLM or EURC.
    pub fn other_token(self, asset: &str) -> String {
        match self {
            _ if asset != self.usdc() => return self.usdc(),
            Self::Stellar(network) => network.xlm(),
            Self::Evm(evm::Network::BaseSepolia) => "0x808456652fdb597867f38412077A9182bf77359F",
            Self::Evm(evm::Network::Sepolia) => "0x08210F9170F89Ab7658F0B5E3fF39b0E02C594D4",
            Self::Solana(_) => "HzwqbKZw8HxMN6bF2yFZNrht3c2iXXzpKcFu7uBEDKtr",
        }
        .to_owned()
    }

    /// Whether every account holds some of this token, as it does of the one that pays fees.
    pub fn is_native(self, asset: &str) -> bool {
        matches!(self, Self::Stellar(network) if asset == network.xlm())
    }

    /// An address in the rail's one spelling. `None` if the text is no address.
    pub fn address(self, text: &str) -> Option<String> {
        match self {
            Self::Stellar(_) => parse_address(text).ok().map(|it| it.to_string()),
            Self::Evm(_) => evm::parse_address(text).ok().map(|it| it.to_string()),
            Self::Solana(_) => text.parse().ok().map(|it: solana::Address| it.to_string()),
        }
    }

    /// The same, for an address that can be a token's.
    pub fn token(self, text: &str) -> Option<String> {
        match self {
            Self::Stellar(_) if !matches!(parse_address(text), Ok(ScAddress::Contract(_))) => None,
            _ => self.address(text),
        }
    }

    /// Whether a target's JSON names this address.
    pub(crate) fn names(self, value: &serde_json::Value, address: &str) -> bool {
        value.as_str().is_some_and(|text| match self {
            Self::Evm(_) => text.eq_ignore_ascii_case(address),
            Self::Stellar(_) | Self::Solana(_) => text == address,
        })
    }

    /// Whether text has the form of a transaction's id.
    pub fn is_transaction_id(self, text: &str) -> bool {
        match self {
            Self::Stellar(_) => is_hash(text),
            Self::Evm(_) => text.strip_prefix("0x").is_some_and(is_hash),
            Self::Solana(_) => text.parse::<solana::Signature>().is_ok(),
        }
    }

    /// That form, in words.
    pub fn transaction_id_form(self) -> &'static str {
        match self {
            Self::Stellar(_) => "64 hex digits",
            Self::Evm(_) => "0x and 64 hex digits",
            Self::Solana(_) => "a signature in base58",
        }
    }
}

/// Whether a payment names this address in place of whoever will submit it.
pub(crate) fn stands_for_the_sponsor(address: &str) -> bool {
    address == stellar::ZERO_ACCOUNT
}

/// What keeps a network's name from being a valid CAIP-2 identifier.
pub(crate) fn caip2_problem(network: &str) -> Option<&'static str> {
    let (namespace, reference) = network.split_once(':').unwrap_or_default();
    let is_caip2 = (3..=8).contains(&namespace.len())
        && namespace
            .bytes()
            .all(|b| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'-')
        && (1..=32).contains(&reference.len())
        && reference
            .bytes()
            .all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b));
    let is_base58 = |b: u8| b.is_ascii_alphanumeric() && !b"0OIl".contains(&b);
    match namespace {
        _ if !is_caip2 => Some("is not CAIP-2 (namespace:reference)"),
        "stellar" if Rail::of(network).is_none() => {
            Some("is neither stellar:testnet nor stellar:pubnet")
        }
        "eip155" if !reference.bytes().all(|b| b.is_ascii_digit()) => {
            Some("has no decimal chain id")
        }
        "solana" if reference.len() != 32 || !reference.bytes().all(is_base58) => {
            Some("does not end in 32 base58 characters of a genesis hash")
        }
        _ => None,
    }
}

/// What it costs that a run's chain has no seal, if it has none and the run paid there.
pub fn no_seal(run: &counterfoil_record::Run) -> Option<String> {
    let rail = Rail::of(&run.network).filter(|it| !it.has_seals() && run.ledgers.is_some())?;
    Some(format!(
        "{} records have no seal: their payments can be confirmed only through an RPC that you trust, never offline, and only while one keeps those {}s.",
        rail.name(),
        rail.height_unit()
    ))
}
