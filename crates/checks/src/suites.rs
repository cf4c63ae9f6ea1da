//! What each suite brings to the core, which names no suite anywhere else.

use counterfoil_record::{Record, Suite};

use crate::catalogue::Check;
use crate::{buyer, channel, charge, facilitator, mpp, retry, x402};

struct Rules {
    /// The checks whose home it is, by folder and file.
    checks: &'static [&'static [&'static [&'static Check]]],
    /// What no honest run could have written in the evidence that only this suite makes.
    audit: fn(&Record) -> Vec<String>,
}

fn rules(suite: Suite) -> Rules {
    let plain = |checks| Rules {
        checks,
        audit: |_| Vec::new(),
    };
    match suite {
        Suite::X402 => plain(&[x402::CHECKS]),
        Suite::Facilitator => plain(&[facilitator::CHECKS]),
        Suite::MppCharge => plain(&[mpp::CHECKS, charge::CHECKS]),
        Suite::MppChannel => Rules {
            checks: &[channel::CHECKS],
            audit: |record| match record.run.network.parse() {
                Ok(network) => channel::contradictions(record, network),
                Err(_) => Vec::new(),
            },
        },
        Suite::Retry => Rules {
            checks: &[retry::CHECKS, buyer::CHECKS],
            audit: |record| {
                let found = [retry::contradiction(record), buyer::contradiction(record)];
                found.into_iter().flatten().map(str::to_owned).collect()
            },
        },
    }
}

/// The checks of every suite.
pub(crate) fn checks() -> Vec<&'static Check> {
    let folders = Suite::ALL.into_iter().flat_map(|it| rules(it).checks);
    folders.flat_map(|files| files.concat()).collect()
}

/// Every suite audits every record, since a forger can put one suite's evidence in another's.
pub(crate) fn contradictions(record: &Record) -> Vec<String> {
    let audits = Suite::ALL.into_iter().map(|it| rules(it).audit);
    audits.flat_map(|audit| audit(record)).collect()
}
