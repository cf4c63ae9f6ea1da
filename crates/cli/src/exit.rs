//! Exit codes, which mean the same in every command.

use std::process::ExitCode;

/// How a command ended. A later variant outranks an earlier one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Exit {
    /// 0: done, passed or verified.
    #[default]
    Success,
    /// 2: bad usage, or something could not be run or checked.
    NoVerdict,
    /// 1: the evidence shows a failure or a contradiction.
    Failure,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::Success => 0,
            Exit::Failure => 1,
            Exit::NoVerdict => 2,
        })
    }
}

impl Exit {
    /// The same code as another process gave, and 2 for any other ending.
    pub(crate) fn of_process(status: std::process::ExitStatus) -> Self {
        match status.code() {
            Some(0) => Self::Success,
            Some(1) => Self::Failure,
            _ => Self::NoVerdict,
        }
    }
}
