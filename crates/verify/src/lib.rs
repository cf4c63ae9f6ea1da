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

mod chain;
mod evidence;
mod files;
mod live;
mod others;
mod policy;
mod signature;
mod survey;
mod verification;
mod verifier;

#[doc(inline)]
pub use counterfoil_attest::{Identity, PublicKey, Trust, TrustedRoot};
#[doc(inline)]
pub use counterfoil_ledger::Validators;
#[doc(inline)]
pub use counterfoil_network::Rpc;
pub use files::{ListError, bundle_path, find_records, seal_path};
pub use policy::{DEFAULT_MAX_LEDGERS, Policy, Source};
pub use signature::Signer;
pub use verification::{
    Basis, Chain, Claim, Conclusion, Problem, Report, Step, Verification, Verified, Via,
};
pub use verifier::{Progress, Verifier};
