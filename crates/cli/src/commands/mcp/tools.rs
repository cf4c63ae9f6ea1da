//! The tools, as a client lists them.

use std::sync::Arc;

use counterfoil_record::Suite;
use counterfoil_runner::SpendCap;
use counterfoil_wire::stellar::to_decimal;
use rmcp::model::ToolAnnotations;

use super::arguments::{Signature, schema};
use super::calls::Outcome;
use super::limits::Limits;

const SERVICE: &[&str] = &[
    "network",
    "rpcUrl",
    "readOnly",
    "dryRun",
    "only",
    "slow",
    "headers",
    "public",
    "authorizedBy",
    "timeout",
    "jobs",
    "rate",
    "maxWait",
    "lifetime",
];
const REQUEST: &[&str] = &["method", "body", "jsonBody", "expectBody"];
const PINS: &[&str] = &["payTo", "asset"];
const REJECT: &[&str] = &["rejectUrl", "rejectHeaders", "rejectBody"];
const CHANNEL: &[&str] = &[
    "channel",
    "expectToken",
    "expectFrom",
    "expectTo",
    "expectRefundPeriod",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tool {
    X402,
    Facilitator,
    MppCharge,
    MppChannel,
    MppChannelWithClose,
    Service,
    Buyer,
    Verify,
}

impl Tool {
    pub(super) fn offered(limits: &Limits) -> impl Iterator<Item = Self> {
        let all = [
            Self::X402,
            Self::Facilitator,
            Self::MppCharge,
            Self::MppChannel,
            Self::MppChannelWithClose,
            Self::Service,
            Self::Buyer,
            Self::Verify,
        ];
        (all.into_iter()).filter(move |tool| match tool {
            Self::MppChannelWithClose => limits.destructive,
            Self::Service => limits.service.is_some(),
            Self::Buyer => limits.buyer.is_some(),
            _ => true,
        })
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::X402 => "x402_test",
            Self::Facilitator => "facilitator_test",
            Self::MppCharge => "mpp_charge_test",
            Self::MppChannel => "mpp_channel_test",
            Self::MppChannelWithClose => "mpp_channel_test_with_close",
            Self::Service => "service_run",
            Self::Buyer => "buyer_test",
            Self::Verify => "verify_record",
        }
    }

    /// The suite that it runs, if it runs one.
    pub(super) fn suite(self) -> Option<Suite> {
        Some(match self {
            Self::X402 => Suite::X402,
            Self::Facilitator => Suite::Facilitator,
            Self::MppCharge => Suite::MppCharge,
            Self::MppChannel | Self::MppChannelWithClose => Suite::MppChannel,
            Self::Service | Self::Buyer | Self::Verify => return None,
        })
    }

    pub(super) fn signature(self) -> Signature {
        let channel: &[&[&str]] = &[SERVICE, REQUEST, CHANNEL];
        let (required, optional): (&[&str], &[&[&str]]) = match self {
            Self::X402 => (&["target"], &[SERVICE, REQUEST, PINS, REJECT]),
            Self::MppCharge => (&["target"], &[SERVICE, REQUEST, PINS]),
            Self::Facilitator => (&["target"], &[SERVICE, &["asset", "price"]]),
            Self::Service => (&[], &[&["endpoints", "readOnly", "dryRun", "baseline"]]),
            Self::MppChannel => (&["target"], channel),
            Self::MppChannelWithClose => (&["target", "destructiveChannel"], channel),
            Self::Buyer => (&[], &[&["network", "protocol", "budget", "only"]]),
            Self::Verify => (&["record"], &[&["offline"]]),
        };
        let optional = optional.concat();
        Signature { required, optional }
    }

    pub(super) fn listing(self, cap: &SpendCap) -> rmcp::model::Tool {
        let (title, about) = self.purpose();
        let cost = self.suite().map(|suite| {
            format!(
                " Unless readOnly is set, it SPENDS test funds with the server's {}, again on \
                 every call. The server signs at most {} a payment and {} over all calls, in \
                 whole tokens. It writes a record under evidence/. Test only what the user owns \
                 or has permission to test.",
                suite.key_variable(),
                to_decimal(cap.per_payment()),
                to_decimal(cap.total()),
            )
        });
        let reads = self == Self::Verify;
        let hints = ToolAnnotations::new()
            .read_only(reads)
            .idempotent(reads)
            .destructive(self == Self::MppChannelWithClose)
            .open_world(true);
        let description = about.to_owned() + &cost.unwrap_or_default();
        let tool = rmcp::model::Tool::new(self.name(), description, self.signature().schema());
        let tool = tool.with_title(title).annotate(hints);
        tool.with_raw_output_schema(Arc::new(match self {
            Self::Verify => schema::<counterfoil_verify::Report>(),
            Self::Service => schema::<super::service::Outcome>(),
            Self::Buyer => schema::<crate::runs::Report>(),
            _ => schema::<Outcome>(),
        }))
    }

    fn purpose(self) -> (&'static str, &'static str) {
        match self {
            Self::X402 => (
                "Test an x402 seller",
                "Tests an x402 seller on Stellar, EVM or Solana: reads its terms, pays, confirms settlement on \
                 the chain, and sends forged, replayed and expired payments.",
            ),
            Self::Facilitator => (
                "Test an x402 facilitator",
                "Tests an x402 facilitator on Stellar, EVM or Solana: asks it to verify and settle good and bad \
                 payments, and watches the chain. The target is its base URL.",
            ),
            Self::MppCharge => (
                "Test an MPP charge seller",
                "Tests an MPP seller that charges for each request: reads its challenge, pays, \
                 confirms settlement on the chain, and sends credentials that must be refused.",
            ),
            Self::MppChannel => (
                "Test an MPP channel seller",
                "Tests an MPP seller that takes vouchers on a payment channel. The checks that \
                 would end the channel show as SKIP.",
            ),
            Self::MppChannelWithClose => (
                "Test an MPP channel seller, and close the channel",
                "Like mpp_channel_test, and then CLOSES the channel named in destructiveChannel. \
                 That cannot be undone, so ask the user first.",
            ),
            Self::Service => (
                "Test the whole service",
                "Tests every endpoint in the config that the server was started with, starting the \
                 service if the config says how. `gate` says whether the run passes. Unless readOnly or \
                 dryRun is set, it SPENDS test funds with the server's keys, again on every call, within \
                 the server's cap. It writes the records and a site under evidence/.",
            ),
            Self::Buyer => (
                "Test whether a buyer can be cheated",
                "Runs the client that the server was started with against paywalls that lie, and judges what it signs. `network` is stellar:testnet, eip155:84532 or solana:EtWTRABZaYq6iMfeYKouRu166VU2xqa1; on each, the chain is local and the key is a throwaway, so no funds are spent. It writes a record under evidence/.",
            ),
            Self::Verify => (
                "Verify a record",
                "Re-checks a record's signature, evidence and verdicts against the chain, with \
                 the keys and RPC that the server was started with. `result` says whether it is \
                 authentic, and `conformant` whether the service passed the checks of its \
                 `catalogue`. `notCovered` lists newer checks, which were not run. Spends nothing.",
            ),
        }
    }
}
