//! Tests of the clients against scripted servers on loopback.

mod ledgers;
mod requests;
mod rough;
mod server;
