//! Why a probe stopped early.

use std::fmt::Display;

use counterfoil_network::{Fault, RpcError, SubmitError};
use counterfoil_record::ErrorKind;

/// A step of a probe.
pub(crate) type Step<T = ()> = Result<T, Halt>;

#[derive(Clone, Debug)]
pub(crate) enum Halt {
    /// The target's answer ended it. That is in the record, for the judge to read.
    Answered,
    /// Something on the tester's side ended it. This becomes an obstacle in the record.
    Obstacle(ErrorKind, String),
}

impl Halt {
    pub(crate) fn configuration(detail: impl Display) -> Self {
        Self::Obstacle(ErrorKind::Configuration, detail.to_string())
    }

    pub(crate) fn setup(detail: impl Display) -> Self {
        Self::Obstacle(ErrorKind::Setup, detail.to_string())
    }

    pub(crate) fn harness(detail: impl Display) -> Self {
        Self::Obstacle(ErrorKind::Harness, detail.to_string())
    }
}

impl From<RpcError> for Halt {
    /// A record never names the tester's RPC, so only the fault is kept.
    fn from(error: RpcError) -> Self {
        let detail = format!("the tester's RPC {}", error.fault);
        match error.fault {
            Fault::InvalidUrl | Fault::WrongNetwork { .. } => Self::configuration(detail),
            _ => Self::harness(detail),
        }
    }
}

impl From<SubmitError> for Halt {
    fn from(error: SubmitError) -> Self {
        match error {
            SubmitError::Rpc(error) => error.into(),
            other => Self::setup(other),
        }
    }
}
