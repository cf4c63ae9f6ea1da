//! How many requests a run sends, for a dry run.

use counterfoil_checks::{Check, Cost, id, plan_with_needs};
use counterfoil_record::{Record, Suite};

/// The requests of every check that can run.
pub(crate) fn requests(record: &Record) -> u32 {
    let (run, options) = (&record.run, &record.run.options);
    let can_run = |check: &&Check| match check.cost {
        Cost::Free => true,
        Cost::Destructive(_) if !options.channel.allow_destructive => false,
        _ => !options.read_only,
    };
    let checks = plan_with_needs(record).into_iter().filter(can_run);
    checks.map(|check| of(check, run.suite)).sum()
}

fn of(check: &Check, suite: Suite) -> u32 {
    // A seller is asked for terms before each payment, and for its total after each voucher.
    let each = match suite {
        Suite::Facilitator => 1,
        Suite::MppChannel => 3,
        _ => 2,
    };
    let others = match check.id {
        id::X402_01
        | id::X402_08
        | id::X402_28
        | id::X402_32
        | id::X402_33
        | id::FAC_01
        | id::MPP_20
        | id::MPP_40 => 1,
        // Each sends payments that can cost nothing, beside those that its cost counts.
        id::FAC_02 | id::FAC_07 | id::FAC_08 | id::FAC_09 | id::FAC_11 => 3,
        id::X402_10 | id::X402_35 | id::FAC_13 | id::MPP_41 => 2,
        id::MPP_31 | id::MPP_14 => 3,
        id::X402_23 | id::X402_29 => 4,
        id::FAC_12 => 5,
        id::MPP_25 | id::MPP_38 => 6,
        id::X402_24 | id::MPP_39 | id::MPP_54 => 8,
        // Each of their payments goes twice.
        id::MPP_35 => 4,
        id::MPP_33 => 10,
        id::MPP_34 => 14,
        id::MPP_36 => 20,
        id::MPP_24 | id::MPP_32 => 12,
        _ => 0,
    };
    each * check.cost.prices() + others
}
