//! Probes that pay a service and record what happened.
