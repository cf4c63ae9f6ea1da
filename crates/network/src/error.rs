//! Why a server gave no usable answer.

use std::time::Duration;

use counterfoil_ledger::LedgerError;

/// A request that could not be answered. It never means that the thing asked for is absent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{server} {fault}")]
pub struct RpcError {
    /// The server's role and origin, such as `the RPC at https://example.org`.
    pub server: String,
    /// What went wrong.
    pub fault: Fault,
}

/// What went wrong with a request. Each message continues a sentence about the server.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// The caller's: the URL is not usable.
    #[error("needs a URL that starts with http:// or https://")]
    InvalidUrl,
    /// The caller's: there is nothing to ask.
    #[error("was not asked: {0}")]
    InvalidRequest(String),
    /// The caller's: the server is of another network.
    #[error("serves the network \"{found}\", not \"{expected}\"")]
    WrongNetwork {
        /// The passphrase wanted.
        expected: String,
        /// The server's.
        found: String,
    },

    /// No connection, or one that broke.
    #[error("cannot be reached: {0}")]
    Unreachable(String),
    /// No complete answer in time.
    #[error("did not answer within {0:?}")]
    Timeout(Duration),
    /// HTTP 429, for longer than we wait.
    #[error("is limiting requests (HTTP 429); try again later or use another")]
    RateLimited,
    /// Any other HTTP failure.
    #[error("answered HTTP {0}")]
    Status(u16),
    /// A JSON-RPC error.
    #[error("refused {method}: {message} (code {code})")]
    Refused {
        /// The method called.
        method: String,
        /// The JSON-RPC error code.
        code: i64,
        /// The server's words, made safe to print.
        message: String,
    },

    /// A simulation that the server did not run, as when its queue is full.
    #[error("could not run a simulation: {0}")]
    Overloaded(String),
    /// An answer past the size limit.
    #[error("sent more than the limit of {} KiB", .0 >> 10)]
    TooLarge(usize),
    /// An answer that is not what the method returns.
    #[error("sent an answer that cannot be read: {0}")]
    Malformed(String),
    /// Ledgers that fail their own hashes.
    #[error("sent ledgers that do not add up: {0}")]
    Inconsistent(LedgerError),

    /// The ledger has left the server's retention window.
    #[error("no longer has ledger {wanted}; its oldest is {oldest}")]
    Pruned {
        /// The ledger asked for.
        wanted: u32,
        /// The oldest it keeps.
        oldest: u32,
    },
    /// The server has not got as far as the ledger.
    #[error(
        "has not reached ledger {wanted}; its latest is {latest}, so it lags or the network was reset"
    )]
    Behind {
        /// The ledger asked for.
        wanted: u32,
        /// The newest it has.
        latest: u32,
    },
    /// A transaction was sent and not seen in a ledger. It may still be applied.
    #[error("did not show the transaction in a ledger within {0:?}")]
    NotIncluded(Duration),
}

impl Fault {
    /// Whether the same request may well succeed in a moment.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Unreachable(_) | Self::Timeout(_) | Self::RateLimited | Self::Malformed(_) => {
                true
            }
            Self::Overloaded(_) | Self::Behind { .. } => true,
            Self::Status(status) => *status == 408 || *status >= 500,
            // Internal error, time limit, handler failure, a full queue, a Solana node that lags,
            // and a cancelled request.
            Self::Refused { code, .. } => {
                matches!(code, -32603 | -32001 | -32003 | -32004 | -32016 | -32098)
            }
            _ => false,
        }
    }

    /// Whether asking for less at once may help.
    pub(crate) fn is_overload(&self) -> bool {
        matches!(
            self,
            Self::Timeout(_)
                | Self::TooLarge(_)
                | Self::Status(413 | 504)
                | Self::Refused { code: -32001, .. }
        )
    }
}
