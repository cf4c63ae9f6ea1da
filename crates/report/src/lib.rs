//! Renderings of verified Counterfoil records.
