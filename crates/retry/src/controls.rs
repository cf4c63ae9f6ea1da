//! Controls for a client's "did it land?" checker. One that was only ever tried on payments that
//! did not settle cannot be told from a function that returns a constant.

use std::ffi::OsString;
use std::fmt;
use std::time::Duration;

use counterfoil_harness::process;
use counterfoil_record::retry::{ClientOutput, Ending, Mode};
use serde::Serialize;

use crate::chain::Wallet;
use crate::clients::Connection;
use crate::{Battery, Error, Facilitator};

/// The variable that holds the nonce to ask about.
const NONCE_VARIABLE: &str = "RECONCILE_NONCE";

/// In an argument, this stands for the nonce.
const NONCE_PLACEHOLDER: &str = "{nonce}";

/// Something that asks a facilitator whether a payment settled.
pub enum Checker {
    /// The user's program.
    Command(Vec<OsString>),
    /// The safe client's checker.
    Reference,
    /// One that always says the same, which the controls must catch.
    Constant(Said),
}

/// A checker's answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Said {
    /// The payment landed.
    Settled,
    /// It did not.
    NotSettled,
    /// It could not tell.
    Unknown,
}

impl fmt::Display for Said {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Settled => "settled",
            Self::NotSettled => "not settled",
            Self::Unknown => "unknown",
        })
    }
}

/// One question put to a checker.
#[derive(Debug, Serialize)]
pub struct Control {
    /// How the facilitator answered the checker.
    pub mode: Mode,
    /// What was true of the payment.
    pub truth: Said,
    /// What the checker said.
    pub said: Said,
    /// Whether that is the truth, or "unknown" where the answer was broken.
    pub passed: bool,
    /// What the checker printed.
    #[serde(skip)]
    pub output: ClientOutput,
}

impl Control {
    /// The two controls with a clean answer decide; those with a broken one are warnings.
    pub fn is_required(&self) -> bool {
        self.mode == Mode::Clean
    }
}

/// Asks about a payment that settled and one that did not, then about a settled one through each
/// broken answer.
pub async fn run(battery: &Battery, checker: &Checker) -> Result<Vec<Control>, Error> {
    let broken = Mode::ALL
        .into_iter()
        .filter(|it| it.breaks_reconciliation());
    let cases = [
        (Mode::Clean, Said::Settled),
        (Mode::Clean, Said::NotSettled),
    ]
    .into_iter()
    .chain(broken.map(|mode| (mode, Said::Settled)));
    let mut controls = Vec::new();
    for (mode, truth) in cases.take_while(|_| !battery.stop.is_raised()) {
        controls.push(ask(battery, checker, mode, truth).await?);
    }
    Ok(controls)
}

async fn ask(
    battery: &Battery,
    checker: &Checker,
    mode: Mode,
    truth: Said,
) -> Result<Control, Error> {
    let facilitator = Facilitator::start(mode, Duration::ZERO, 0).await?;
    let connection = Connection::new(facilitator.address(), mode, Duration::ZERO);
    // Something has always settled, and both nonces are random: only asking tells them apart.
    let (settled, other) = (Wallet::Pretend.sign().await?, Wallet::Pretend.sign().await?);
    connection.settle(&settled).await;
    let nonce = match truth {
        Said::Settled => settled.nonce,
        _ => other.nonce,
    };
    let (said, output) = match checker {
        Checker::Constant(said) => (*said, ClientOutput::default()),
        Checker::Reference => (connection.reconcile(&nonce).await, ClientOutput::default()),
        Checker::Command(command) => {
            let command = process::fill(command, NONCE_PLACEHOLDER, &nonce);
            let mut variables = battery.variables(&facilitator);
            variables.push((NONCE_VARIABLE.to_owned(), nonce));
            let limit = battery.time_limit;
            let (ending, output) = process::run(&command, variables, limit, &battery.stop).await;
            if let Ending::NotStarted { reason } = ending {
                return Err(Error::Checker(reason));
            }
            (understand(&ending, &output.stdout), output)
        }
    };
    Ok(Control {
        mode,
        truth,
        said,
        passed: said == truth || (said == Said::Unknown && mode.breaks_reconciliation()),
        output,
    })
}

/// A checker answers in its last line of output or, if it prints nothing, in its exit code.
fn understand(ending: &Ending, stdout: &str) -> Said {
    let last_line = stdout.trim().lines().last().unwrap_or_default();
    let word = last_line.trim().to_lowercase().replace(['_', '-'], " ");
    match (word.as_str(), ending) {
        ("settled" | "found" | "found once" | "true", _) | ("", Ending::Exited { code: 0 }) => {
            Said::Settled
        }
        ("not settled" | "not found" | "absent" | "false", _)
        | ("", Ending::Exited { code: 1 }) => Said::NotSettled,
        _ => Said::Unknown,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_outranks_the_exit_code() {
        for (stdout, code, said) in [
            ("asking\r\nfound_once\r\n", 1, Said::Settled),
            (" Not settled \n\n", 0, Said::NotSettled),
            ("could not determine\n", 0, Said::Unknown),
            ("", 0, Said::Settled),
            ("\n", 1, Said::NotSettled),
            ("", 2, Said::Unknown),
        ] {
            assert_eq!(understand(&Ending::Exited { code }, stdout), said);
        }
    }
}
