//! Probes that pay a service and record what happened.

pub mod wallet;
