//! Small hand-built records, and the tables that hold each judge to them.
//!
//! A [`Script`] lists the steps of a run against a correct target. A row of a table changes the
//! script, and says what the check must then answer. The script is played into a record that
//! passes the audit: its payments are really signed, under nonces that bind them to the run.

pub(crate) mod channel;
pub(crate) mod charge;
pub(crate) mod facilitator;
pub(crate) mod flaws;
pub(crate) mod mpp;
mod payment;
mod recorder;
mod reply;
mod script;
pub(crate) mod seller;
mod table;

pub(crate) use payment::*;
pub(crate) use recorder::*;
pub(crate) use reply::*;
pub(crate) use script::*;
pub(crate) use table::*;
