//! Re-checks a Counterfoil record, assuming that whoever signed it may lie.
//!
//! 1. **File.** It is a record, in a format that this version knows.
//! 2. **Signature.** The attestation beside it holds, and is by whom the reader expects.
//! 3. **Evidence.** It agrees with itself: nonces bind payments to the run, and hashes and
//!    transfers follow from the XDR.
//! 4. **Verdicts.** The judges, run again, give the verdicts that it states.
//! 5. **Chain.** Over its whole ledger range, the chain holds its settlements and no others.
//! 6. **Support.** Something outside the file backs it: the chain, or a trusted signer.
//!
//! No URL, key or anchor is ever taken from a record, an attestation or a seal.
//!
//! ```no_run
//! # #[cfg(feature = "files")]
//! # async fn example() {
//! use counterfoil_verify::{Policy, Source, Verifier};
//!
//! let verifier = Verifier::new(Policy::new(Source::Offline));
//! let verification = verifier.verify("run.json").await;
//! if let Some(verified) = verification.verified() {
//!     println!("{}: {}", verified.record().run.target, verified.record().summary.outcome);
//! }
//! # }
//! ```
//!
//! [`Input`] does the same for bytes in memory. With `default-features = false` it is all there
//! is, and the crate builds for `wasm32-unknown-unknown`.
//!
//! ```
//! use counterfoil_verify::{Conclusion, Input, Policy, Source};
//!
//! let mut input = Input::new("run.json", b"not a record");
//! input.seal = Some(b"nor a seal");
//! let verification = input.verify(&Policy::new(Source::Offline));
//! assert_eq!(verification.result(), Conclusion::Inconclusive);
//! ```

mod archive;
mod chain;
mod comparison;
mod evidence;
#[cfg(feature = "files")]
mod io;
mod memory;
mod names;
mod others;
mod policy;
mod report;
mod seller;
mod signature;
mod steps;
mod verification;

pub use archive::{Archive, MAX_ARCHIVE_BYTES};
#[doc(inline)]
pub use counterfoil_attest::{Caller, Identity, PublicKey, Trust, TrustedRoot};
#[doc(inline)]
pub use counterfoil_ledger::Validators;
#[cfg(feature = "rpc")]
#[doc(inline)]
pub use counterfoil_network::Rpc;
#[doc(inline)]
pub use counterfoil_wire::x402::offer_receipt::SellerKey;
#[cfg(feature = "rpc")]
pub use io::Progress;
#[cfg(feature = "files")]
pub use io::{ListError, Verifier, find_records, pack};
pub use memory::Input;
pub use names::{bundle_path, seal_path};
pub use policy::{DEFAULT_MAX_LEDGERS, Policy, Source};
pub use report::{AnyClaim, Report};
pub use seller::SellerClaim;
pub use signature::Signer;
pub use verification::{
    Basis, Chain, Claim, Conclusion, Problem, Step, Verification, Verified, Via,
};
