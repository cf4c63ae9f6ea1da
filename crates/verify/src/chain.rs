//! Step 5: reading a record's ledgers from the reader's RPC, or else from its seal.

use std::io::{self, BufReader};
use std::path::Path;
use std::sync::OnceLock;

use counterfoil_ledger::seal::{self, SealError};
use counterfoil_ledger::{Ledger, Validators};
use counterfoil_network::{Rpc, TESTNET_RPC_URL};
use counterfoil_record::{LedgerRange, Record};
use counterfoil_wire::stellar::Network;

use crate::live::Live;
use crate::survey::{Findings, Survey};
use crate::{Chain, Policy, Source, Via, files};

/// A seal may run past its record's range, to the first slot of a checkpoint with a quorum.
const SEAL_OVERRUN: u32 = 64;

/// The chain's word on a record, or why it could not be had.
pub(crate) type Reading = Result<(Chain, Findings), String>;

/// A record's claim on a stretch of chain.
#[derive(Clone, Copy)]
pub(crate) struct Extent<'r> {
    record: &'r Record,
    pub(crate) range: &'r LedgerRange,
    network: Network,
}

impl<'r> Extent<'r> {
    pub(crate) fn of(record: &'r Record, policy: &Policy) -> Result<Self, String> {
        let range = record.run.ledgers.as_ref().ok_or("it names no ledgers")?;
        let network = record
            .run
            .network
            .parse()
            .map_err(|_| "it names no Stellar network")?;
        let later = range
            .last
            .checked_sub(range.first)
            .ok_or("its ledger range is empty")?;
        if later >= policy.max_ledgers {
            return Err(format!(
                "it covers {} ledgers, more than the limit of {}; raise --max-ledgers to read them",
                u64::from(later) + 1,
                policy.max_ledgers
            ));
        }
        Ok(Self {
            record,
            range,
            network,
        })
    }

    /// Reads the seal at `path`. `None` if there is no such file.
    pub(crate) fn read_seal(self, path: &Path, policy: &Policy) -> Option<Reading> {
        let name = path.display();
        let file = match files::open(path) {
            Ok(file) => BufReader::new(file),
            Err(error) if error.kind() == io::ErrorKind::NotFound => return None,
            Err(error) => return Some(Err(format!("cannot read {name}: {error}"))),
        };
        let pinned = Validators::pinned(self.network);
        let supplied = policy
            .validators
            .as_ref()
            .filter(|it| Some(*it) != pinned.as_ref());
        let (validators, chain) = match (supplied, &pinned) {
            (Some(supplied), _) => (supplied, Chain::Supplied(Via::Seal)),
            (None, Some(pinned)) => (pinned, Chain::PublicTestnet(Via::Seal)),
            (None, None) => {
                return Some(Err(format!(
                    "to use {name}, name validators with --trust-validator"
                )));
            }
        };

        let mut survey = Survey::new(self.record, self.range);
        let limit = policy.max_ledgers.saturating_add(SEAL_OVERRUN);
        let sealed = seal::read(file, self.network, validators, limit, |ledger| {
            survey.see(&ledger);
        });
        Some(match sealed {
            Ok(sealed) => match survey.finish(sealed.first) {
                Ok(findings) => Ok((chain, findings)),
                Err(why) => Err(format!("{name} {why}")),
            },
            Err(error @ SealError::Untrusted(_))
                if supplied.is_none() && self.record.run.sandbox =>
            {
                Err(format!(
                    "{name} proves nothing: {error}. A sandbox has its own validator; if you \
                     trust it, name it with --trust-validator"
                ))
            }
            Err(error) => Err(format!("{name} proves nothing: {error}")),
        })
    }
}

/// The reader's RPC, set up on first use for each network that records name.
#[derive(Default)]
pub(crate) struct Rpcs {
    testnet: OnceLock<Live>,
    pubnet: OnceLock<Live>,
}

impl Rpcs {
    /// Reads the range from the reader's RPC. `None` if the reader is offline.
    pub(crate) async fn read(
        &self,
        extent: Extent<'_>,
        policy: &Policy,
        share: bool,
        progress: impl Fn(&Ledger),
    ) -> Option<Reading> {
        let public = || Rpc::new(TESTNET_RPC_URL).expect("the built-in URL is valid");
        let rpc = match &policy.source {
            Source::Offline => return None,
            Source::PublicTestnet => public(),
            Source::Rpc(rpc) => rpc.clone(),
        };
        let Extent {
            record,
            range,
            network,
        } = extent;
        let chain = match rpc.origin() == TESTNET_RPC_URL {
            false => Chain::Supplied(Via::Rpc),
            true if record.run.sandbox => {
                let why = "it was made on a sandbox, which no public RPC knows; name the \
                           sandbox's with --rpc-url";
                return Some(Err(why.to_owned()));
            }
            true if network == Network::Pubnet => {
                return Some(Err(
                    "pubnet has no default RPC; name one with --rpc-url".to_owned()
                ));
            }
            true => Chain::PublicTestnet(Via::Rpc),
        };
        let live = match network {
            Network::Testnet => &self.testnet,
            Network::Pubnet => &self.pubnet,
        };
        let live = live.get_or_init(|| Live::new(rpc, network));

        let mut survey = Survey::new(record, range);
        let visit = |ledger: &Ledger| {
            progress(ledger);
            survey.see(ledger)
        };
        Some(
            match live.read(range.first..=range.last, share, visit).await {
                Err(error) => Err(error.to_string()),
                Ok(()) => match survey.finish(range.first) {
                    Ok(findings) => Ok((chain, findings)),
                    Err(why) => Err(format!("the RPC at {} {why}", live.rpc.origin())),
                },
            },
        )
    }
}
