//! `counterfoil retry controls`: can the user's "did it land?" checker give both answers?

use std::ffi::OsString;
use std::num::NonZeroUsize;

use anyhow::ensure;
use counterfoil_retry::controls::{self, Checker, Control};
use serde_json::json;

use super::{DEFAULT_CLIENT_TIMEOUT, ProgramArgs, interruption, scorecard};
use crate::exit::Exit;
use crate::terminal::{Colour, paint, print, print_json};

const CONTRACT: &str = "The checker gets the facilitator's URL in FACILITATOR_URL and a nonce in \
    RECONCILE_NONCE, which also replaces {nonce} in its arguments. Its last line of output is \
    `settled`, `not settled` or `unknown`; if it prints nothing, exit 0, 1 and 2 mean those.";

#[derive(clap::Args)]
#[command(after_help = CONTRACT)]
pub(super) struct Args {
    #[command(flatten)]
    program: ProgramArgs,
    /// Also fail if a broken answer is read as "not settled"
    #[arg(long)]
    strict: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// The command that asks whether one payment settled
    #[arg(required = true, trailing_var_arg = true, value_name = "CMD")]
    command: Vec<OsString>,
}

pub(super) async fn run(args: Args) -> anyhow::Result<Exit> {
    let stop = interruption()?;
    let battery = (args.program).battery(DEFAULT_CLIENT_TIMEOUT, NonZeroUsize::MIN, stop);
    let controls = controls::run(&battery, &Checker::Command(args.command)).await?;
    ensure!(!battery.stop.is_raised(), "interrupted");
    let fails = |it: &Control| !it.passed && (args.strict || it.is_required());
    let passed = !controls.iter().any(fails);
    if args.json {
        print_json(&json!({"passed": passed, "controls": controls}));
    } else {
        for control in &controls {
            show(control, fails(control));
        }
        if controls.iter().any(|it| it.is_required() && !it.passed) {
            print(format!(
                "\nThe checker cannot give both answers.\n{CONTRACT}"
            ));
        } else if controls.iter().any(|it| !it.passed) {
            print("\nThe checker gives both answers, but takes a broken one for \"not settled\".");
        } else {
            print("\nThe checker gives both answers, and is not misled by a broken one.");
        }
    }
    Ok(if passed { Exit::Success } else { Exit::Failure })
}

fn show(control: &Control, fails: bool) {
    let mark = match (control.passed, fails) {
        (true, _) => paint("[PASS]", Colour::Green),
        (false, true) => paint("[FAIL]", Colour::Red),
        (false, false) => paint("[WARN]", Colour::Yellow),
    };
    let (mode, truth, said) = (control.mode, control.truth, control.said);
    print(format!(
        "  {mark} {mode:<22} the payment was {truth}; the checker said {said}"
    ));
    if fails {
        scorecard::stderr(&control.output.stderr);
    }
}
