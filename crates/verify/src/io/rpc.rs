//! The reader's RPC as a view of the chain.

use std::sync::OnceLock;

use counterfoil_ledger::Ledger;
use counterfoil_network::{Rpc, TESTNET_RPC_URL};
use counterfoil_wire::stellar::Network;

use super::live::Live;
use crate::chain::{Extent, Reading};
use crate::{Chain, Policy, Source, Via};

/// How far the reading of one record's range from an RPC has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// Ledgers read so far.
    pub read: u32,
    /// Ledgers in the range.
    pub total: u32,
}

/// The reader's RPC, set up on first use for each network that records name.
#[derive(Default)]
pub(super) struct Rpcs {
    testnet: OnceLock<Live>,
    pubnet: OnceLock<Live>,
}

impl Rpcs {
    /// Reads the range from the reader's RPC. `None` if the reader is offline.
    pub(super) async fn read(
        &self,
        extent: Extent<'_>,
        policy: &Policy,
        share: bool,
        progress: impl Fn(Progress),
    ) -> Option<Reading> {
        let public = || Rpc::new(TESTNET_RPC_URL).expect("the built-in URL is valid");
        let rpc = match &policy.source {
            Source::Offline => return None,
            Source::PublicTestnet => public(),
            Source::Rpc(rpc) => rpc.clone(),
        };
        let chain = match rpc.origin() == TESTNET_RPC_URL {
            false => Chain::Supplied(Via::Rpc),
            true if extent.record.run.sandbox => {
                let why = "it was made on a sandbox, which no public RPC knows; name the \
                           sandbox's with --rpc-url";
                return Some(Err(why.to_owned()));
            }
            true if extent.network == Network::Pubnet => {
                return Some(Err(
                    "pubnet has no default RPC; name one with --rpc-url".to_owned()
                ));
            }
            true => Chain::PublicTestnet(Via::Rpc),
        };
        let live = match extent.network {
            Network::Testnet => &self.testnet,
            Network::Pubnet => &self.pubnet,
        };
        let live = live.get_or_init(|| Live::new(rpc, extent.network));

        let (first, last) = (extent.range.first, extent.range.last);
        let mut comparison = extent.comparison();
        let visit = |ledger: &Ledger| {
            progress(Progress {
                read: ledger.sequence - first + 1,
                total: last - first + 1,
            });
            comparison.see(ledger)
        };
        Some(match live.read(first..=last, share, visit).await {
            Err(error) => Err(error.to_string()),
            Ok(()) => match comparison.finish(first) {
                Ok(findings) => Ok((chain, findings)),
                Err(why) => Err(format!("the RPC at {} {why}", live.rpc.origin())),
            },
        })
    }
}
