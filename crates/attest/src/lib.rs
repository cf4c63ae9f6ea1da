//! Sigstore attestations of Counterfoil records.
