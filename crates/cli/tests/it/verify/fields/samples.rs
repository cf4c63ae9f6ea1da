//! True records to edit: a passing and a failing one of each suite, and runs that went wrong.
//!
//! Each holds a few checks, since the time to try every edit grows with the square of its size.

use counterfoil_record::Outcome::{Conformant, NoVerdict, NonConformant};
use counterfoil_record::retry::Mode;
use counterfoil_record::{Document, Outcome};

use crate::support::{World, closed_port};
use crate::verify::Evidence;

pub(super) fn samples(world: &World) -> Vec<Evidence> {
    let run = |command, target: &str, flags: &str| {
        let flags: Vec<_> = flags.split_whitespace().collect();
        Evidence::of(world, command, target, &flags)
    };
    let x402 = "--only X402-06,X402-08,X402-09,X402-11,X402-22 --reject-header X-Reject:1 \
                --public X-Reject";
    let facilitator = "--only FAC-01,FAC-03,FAC-11";
    let charge = "--only MPP-01,MPP-20,MPP-31,MPP-35";
    let close = |fixture| {
        let channel = world.fixtures.channel(fixture).unwrap();
        let flags = format!("--only MPP-13 --allow-destructive --destructive-channel {channel}");
        run("mpp-channel", fixture, &flags)
    };
    let samples: [(Outcome, Evidence); _] = [
        (Conformant, run("test", "x402", x402)),
        (
            NonConformant,
            run("test", "x402-any-amount", "--only X402-06,X402-09"),
        ),
        (
            NonConformant,
            run("test", "x402-never-settles", "--only X402-06"),
        ),
        (Conformant, run("facilitator", "facilitator", facilitator)),
        (
            NonConformant,
            run("facilitator", "facilitator-settle-unchecked", facilitator),
        ),
        (Conformant, run("mpp-charge", "mpp-charge", charge)),
        (
            NonConformant,
            run("mpp-charge", "mpp-charge-skips-amount", "--only MPP-33"),
        ),
        (Conformant, close("mpp-channel-to-close")),
        (NonConformant, close("mpp-channel-never-closes")),
        (NoVerdict, stopped(world, closed_port())),
        (NoVerdict, stopped(world, &world.url("x402"))),
        (NonConformant, naive_client(world)),
        (Conformant, safe_client(world)),
    ];
    let checked = |(outcome, it): (Outcome, Evidence)| {
        assert_eq!(
            it.record.summary.outcome, outcome,
            "{:#?}",
            it.record.checks
        );
        it
    };
    samples.map(checked).into()
}

/// The record of a command, which has no chain to seal.
fn unsealed(world: &World, args: &[&str]) -> Evidence {
    let run = world.run(args).json();
    let text = world.read(run["record"].as_str().unwrap());
    Evidence {
        record: Document::parse(text.as_bytes()).unwrap().record,
        seal: Vec::new(),
    }
}

/// A run that its spend cap stops, if the target answers at all.
fn stopped(world: &World, target: &str) -> Evidence {
    let flags = "test --json --only X402-06 --max-total 0 --target";
    unsealed(world, &Vec::from_iter(flags.split(' ').chain([target])))
}

fn safe_client(world: &World) -> Evidence {
    let rpc = world.sandbox.rpc_url();
    let args = ["retry", "proof", "--json", "--rpc-url", rpc];
    let it = unsealed(world, &args);
    world
        .runtime
        .block_on(world.sandbox.close_ledgers(128))
        .unwrap();
    it.ending_at(world, it.record.run.ledgers.as_ref().unwrap().last)
}

fn naive_client(world: &World) -> Evidence {
    let client = format!("{}\nnaive", include_str!("../../retry/client.sh"));
    let flags = "retry test --json --client-timeout 0.01 --record-command --record-output";
    let args: Vec<_> = flags
        .split(' ')
        .chain(["--", "bash", "-c", &client])
        .collect();
    // The timeout decides only if one copy of the client seems to have paid for another. That
    // takes a race, so it is staged.
    let staged = unsealed(world, &args).edited(|record| {
        for attempt in &mut record.retry.as_mut().unwrap().attempts {
            match attempt.mode {
                Mode::SlowAnswer => attempt.calls.clear(),
                Mode::Double402 => (attempt.calls.iter_mut())
                    .for_each(|it| (it.at_ms, it.answered_ms, it.hung_up_ms) = (0, None, None)),
                _ => continue,
            }
            attempt.alone = false;
        }
    });
    staged.rejudged()
}
