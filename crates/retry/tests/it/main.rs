//! The facilitator, over real sockets.

mod facilitator;
mod peers;
mod socket;
