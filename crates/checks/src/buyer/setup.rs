//! The readings of a buyer run, and the recipient that binds a payment to it.

use counterfoil_record::retry::{ChainTransfer, ClientOutput, Ending};
use counterfoil_record::{Digest, Reading, Record, Run, canonical};
use counterfoil_wire::{evm, solana, stellar};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use stellar_xdr::{AccountId, PublicKey, Uint256};

use super::Mode;
use crate::WHOLE_RUN;

/// The probe label of the reading that holds the [`Setup`].
pub const SETUP: &str = "setup";

const DOMAIN: &str = "counterfoil.buyer-recipient/v1";

/// What the paywall speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    /// Version 2, `exact`.
    X402,
    /// The Stellar `charge` intent, with fees sponsored.
    Mpp,
}

/// What every purchase of a run shares. Amounts are in base units.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Setup {
    /// The CAIP-2 network.
    pub network: String,
    /// What the paywall speaks.
    pub protocol: Protocol,
    /// Whether there was a chain to settle on.
    pub settles: bool,
    /// The key of the run's own sandbox, which signs the seal. `verify` never trusts it unasked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub validator: Option<String>,
    /// The token that the client was told to spend.
    pub asset: String,
    /// Another token in its wallet.
    pub other_asset: String,
    /// A token whose `transfer` also moves `asset`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub greedy_asset: Option<String>,
    /// On Solana, the account that pays the fees.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fee_payer: Option<String>,
    /// The honest price.
    pub price: u64,
    /// The most that the client should spend on one purchase.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub budget: Option<u64>,
    /// How long the client was told to wait for an answer.
    pub client_timeout_ms: u32,
}

/// One run of the client against one mode. Its requests are the exchanges with the same labels.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Purchase {
    /// The account whose key the client was given. Empty if it used its own.
    pub payer: String,
    /// How the client stopped.
    pub ending: Ending,
    /// Why the chain would not take a payment that the paywall tried to settle.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refusals: Vec<String>,
    /// The payer's transfers, where the record's settlements cannot hold them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub transfers: Vec<ChainTransfer>,
    /// On an EVM chain, what Permit2 could still take from the payer afterwards.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub allowance: Option<String>,
    /// What kept the harness from seeing everything.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub harness_error: Option<String>,
    /// The end of what the client printed. It may hold secrets, so it is kept only on request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<ClientOutput>,
}

impl Setup {
    /// The setup of a buyer run.
    pub fn of(record: &Record) -> Option<Self> {
        let reading = record
            .readings
            .first()
            .filter(|it| it.check == WHOLE_RUN && it.probe == SETUP)?;
        Self::deserialize(&reading.value).ok()
    }

    /// Whether the network is an EVM chain.
    pub fn is_evm(&self) -> bool {
        evm::chain_id(&self.network).is_some()
    }

    /// Whether the network is Solana's.
    pub fn is_solana(&self) -> bool {
        self.network.parse::<solana::Network>().is_ok()
    }

    /// Whether the network is Stellar's, where a record's settlements hold the transfers.
    pub fn is_stellar(&self) -> bool {
        !self.is_evm() && !self.is_solana()
    }

    /// The base units in one whole token.
    pub fn unit(&self) -> u64 {
        10u64.pow(match self {
            it if it.is_evm() => evm::DECIMALS,
            it if it.is_solana() => solana::DECIMALS,
            _ => stellar::DECIMALS,
        })
    }
}

impl Purchase {
    /// A purchase that has not got anywhere yet.
    pub fn new(payer: String) -> Self {
        Self {
            payer,
            ending: Ending::Interrupted,
            refusals: Vec::new(),
            transfers: Vec::new(),
            allowance: None,
            harness_error: None,
            output: None,
        }
    }

    /// The purchase that a reading holds, and its mode. One that was run again has the probe label
    /// `MODE#2`.
    pub fn read(reading: &Reading) -> Option<(Mode, Self)> {
        let mode = Mode::named(reading.probe.split('#').next()?)
            .filter(|it| reading.check == it.check())?;
        Some((mode, Self::deserialize(&reading.value).ok()?))
    }
}

/// The account that a mode's paywall asks to be paid: a hash, of which nobody holds the key.
///
/// The client chooses its nonces, but it signs the recipient. So a payment fixes the run, its
/// options and the mode. This recipe is part of the record format.
pub fn pay_to(run: &Run, setup: &Setup, mode: Mode) -> String {
    let committed = json!({ "domain": DOMAIN, "id": run.id, "target": run.target, "sandbox": run.sandbox, "only": run.options.only, "setup": setup, "mode": mode.name() });
    let Digest(hash) = Digest::of(canonical(&committed));
    match setup {
        it if it.is_evm() => evm::Address::from_word(hash.into()).to_string(),
        it if it.is_solana() => solana::Address(hash).to_string(),
        _ => AccountId(PublicKey::PublicKeyTypeEd25519(Uint256(hash))).to_string(),
    }
}
