//! Stellar ledgers as evidence: transfers, the chain view and seals.
