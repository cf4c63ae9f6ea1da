//! Evidence that a service supports x402 or MPP on Stellar.

fn main() {}
