//! A local Stellar ledger on the real Soroban host, behind JSON-RPC.
