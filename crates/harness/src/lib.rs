//! What `retry` and `buyer` share to put a paying client under test: running its command, serving
//! it on loopback, and settling what it signs.
//!
//! Internal to Counterfoil: docs/architecture.md says which Rust API is stable.

#![doc(hidden)]

pub mod http;
pub mod process;
mod server;
mod signal;
mod slots;
pub mod stellar;

pub use server::{Connection, Server};
pub use signal::Signal;
pub use slots::Slots;
