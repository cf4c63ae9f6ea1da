//! The catalogue of Counterfoil checks and their judges.
