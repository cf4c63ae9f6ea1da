//! The misbehaving facilitator: it settles every new payment, then lies about it or says nothing.

mod answers;
mod payment;
mod state;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use counterfoil_harness::{Connection, Server};
use counterfoil_record::retry::{Mode, Route};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::time::Instant;

pub(crate) use self::payment::Payment;
pub use self::state::Log;
use self::state::State;
use crate::Error;
use crate::chain::Wallet;

/// A facilitator in one mode, listening on loopback. It counts the payments of one purchase.
pub struct Facilitator {
    address: SocketAddr,
    state: Arc<State>,
    server: Server,
}

impl Facilitator {
    /// Starts a facilitator that settles nothing for real. Port 0 picks a free port.
    pub async fn start(mode: Mode, client_timeout: Duration, port: u16) -> Result<Self, Error> {
        Self::settling(mode, client_timeout, port, Arc::new(Wallet::Pretend)).await
    }

    pub(crate) async fn settling(
        mode: Mode,
        client_timeout: Duration,
        port: u16,
        wallet: Arc<Wallet>,
    ) -> Result<Self, Error> {
        let failed = |cause| Error::Listen { port, cause };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
        let listener = listener.map_err(failed)?;
        let address = listener.local_addr().map_err(failed)?;
        let state = Arc::new(State::new(mode, client_timeout, wallet));
        let shared = state.clone();
        let server = Server::start(listener, move |it| serve(it, shared.clone()));
        Ok(Self {
            address,
            state,
            server,
        })
    }

    /// The base URL to give a client.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub(crate) fn address(&self) -> SocketAddr {
        self.address
    }

    /// The log, as it grows.
    pub fn watch(&self) -> watch::Receiver<Log> {
        self.state.log.subscribe()
    }

    /// Resolves once a payment has been presented for settlement.
    pub(crate) async fn first_settle(&self) {
        let settled = |log: &Log| log.calls.iter().any(|call| call.route == Route::Settle);
        // The sender lives as long as `self`, so this cannot fail.
        let _ = self.watch().wait_for(settled).await;
    }

    /// Stops listening. A request that was sent is counted even if its sender did not wait for it
    /// to be read; answers that are being held back are dropped.
    pub async fn stop(self) -> Log {
        let crashed = !self.server.stop().await;
        let mut log = self.state.log.borrow().clone();
        if crashed {
            log.harness_error = Some("the facilitator crashed".to_owned());
        }
        log
    }
}

async fn serve(mut connection: Connection, state: Arc<State>) {
    let Some(request) = connection.request().await else {
        return;
    };
    let arrived = Instant::now();
    let (reply, index) = state.serve(request).await;
    let hung_up = || state.stamp(index, |call| &mut call.hung_up_ms);
    if reply.delay.is_zero() || connection.hold(arrived + reply.delay, hung_up).await {
        state.stamp(index, |call| &mut call.answered_ms);
        connection.answer(&reply.response).await;
    }
}
