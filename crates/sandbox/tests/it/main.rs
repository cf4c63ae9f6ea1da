//! The sandbox as a client sees it: over HTTP, with XDR built by hand.

mod admission;
mod archive;
mod classic;
mod contracts;
mod control;
mod ledgers;
mod python_sdk;
mod rpc;
mod support;
