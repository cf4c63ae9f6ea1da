//! Re-check a Counterfoil record against the chain.
