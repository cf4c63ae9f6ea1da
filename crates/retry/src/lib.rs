//! A misbehaving facilitator that shows whether a client pays twice.
