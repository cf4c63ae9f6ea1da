//! The judges that x402 and MPP sellers share. They are about HTTP, and read no payment.

mod clients;
mod delivery;
mod variants;

pub use clients::{HeaderSize, ORIGIN};
pub(crate) use clients::{Headers, usable};
pub(crate) use delivery::{arrives, stays_paid};
pub(crate) use variants::holds;
pub use variants::path_variants;

/// The labels under which these checks' probes file their evidence.
pub mod probe {
    /// An unpaid request with a browser's headers.
    pub const BROWSER: &str = "browser";
    /// An unpaid `HEAD`, which many routers send to the handler of `GET`.
    pub const HEAD: &str = "head";
    /// Unpaid requests whose path a router may treat like the configured one.
    pub const PATHS: [&str; 6] = [
        "doubled-slash",
        "trailing-slash",
        "encoded-letter",
        "encoded-slash",
        "encoded-backslash",
        "upper-case",
    ];
    /// A request that was just paid for, without its payment.
    pub const AFTER_SALE: &str = "after-sale";
    /// The size of the 402's headers, before redaction.
    pub const HEADER_SIZE: &str = "header-size";
    /// An unpaid request from a page on another origin.
    pub const CROSS_ORIGIN: &str = "cross-origin";
    /// What a browser asks before such a page may send a payment.
    pub const PREFLIGHT: &str = "preflight";
}
