//! Clients for Stellar RPC, Friendbot and history archives.
