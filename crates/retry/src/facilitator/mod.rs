//! The misbehaving facilitator: it settles every new payment, then lies about it or says nothing.

mod answers;
mod http;
mod payment;
mod state;

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use counterfoil_record::retry::{Mode, Route};
use tokio::io::{AsyncRead, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use self::http::{Request, Unreadable};
pub(crate) use self::payment::Payment;
pub use self::state::Log;
use self::state::State;
use crate::chain::Wallet;
use crate::{Error, Signal};

/// How long a client has to send a request, and to take its answer.
const IO_LIMIT: Duration = Duration::from_secs(60);

/// How long a connection that outlives the client is given to finish its request.
const CLOSING_GRACE: Duration = Duration::from_secs(1);

/// A facilitator in one mode, listening on loopback. It counts the payments of one purchase.
pub struct Facilitator {
    address: SocketAddr,
    state: Arc<State>,
    closing: Signal,
    server: JoinHandle<()>,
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
        let closing = Signal::default();
        let server = tokio::spawn(accept(listener, state.clone(), closing.clone()));
        Ok(Self {
            address,
            state,
            closing,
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
    pub async fn stop(mut self) -> Log {
        self.closing.raise();
        let crashed = (&mut self.server).await.is_err();
        let mut log = self.state.log.borrow().clone();
        if crashed {
            log.harness_error = Some("the facilitator crashed".to_owned());
        }
        log
    }
}

impl Drop for Facilitator {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn accept(listener: TcpListener, state: Arc<State>, closing: Signal) {
    let mut connections = JoinSet::new();
    let serve = |stream| serve_connection(stream, state.clone(), closing.clone());
    loop {
        tokio::select! {
            () = closing.raised() => break,
            Some(done) = connections.join_next() => done.expect("a connection's task panicked"),
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => drop(connections.spawn(serve(stream))),
                // Out of descriptors, most likely: the backlog keeps the connection meanwhile.
                Err(_) => sleep(Duration::from_millis(50)).await,
            },
        }
    }
    // Ask the kernel itself for the backlog: the runtime may not have heard of it yet.
    if let Ok(listener) = listener.into_std() {
        while let Ok(stream) = take_waiting(&listener) {
            connections.spawn(serve(stream));
        }
    }
    connections.join_all().await;
}

fn take_waiting(listener: &std::net::TcpListener) -> io::Result<TcpStream> {
    let (stream, _) = listener.accept()?;
    stream.set_nonblocking(true)?;
    TcpStream::from_std(stream)
}

async fn serve_connection(mut stream: TcpStream, state: Arc<State>, closing: Signal) {
    let (reader, mut writer) = stream.split();
    let mut reader = BufReader::new(reader);
    let request = tokio::select! {
        biased;
        request = Request::read(&mut reader) => request,
        () = sleep(IO_LIMIT) => return,
        () = async { closing.raised().await; sleep(CLOSING_GRACE).await } => return,
    };
    if matches!(request, Err(Unreadable::Closed)) {
        return;
    }
    let arrived = Instant::now();
    let (reply, index) = state.serve(request).await;
    if !reply.delay.is_zero() {
        // A client that only shut its sending side still listens, so the answer goes out anyway.
        let note_hang_up = async {
            discard(&mut reader).await;
            state.stamp(index, |call| &mut call.hung_up_ms);
            std::future::pending().await
        };
        tokio::select! {
            biased;
            () = note_hang_up => {}
            () = closing.raised() => return,
            () = sleep_until(arrived + reply.delay) => {}
        }
    }
    state.stamp(index, |call| &mut call.answered_ms);
    let answer = async {
        // Closing with unread bytes would reset the connection and lose the answer.
        if reply.response.write(&mut writer).await.is_ok() {
            discard(&mut reader).await;
        }
    };
    tokio::select! {
        _ = timeout(IO_LIMIT, answer) => {}
        () = closing.raised() => {}
    }
}

/// Reads until the peer has gone. An error means the same as the end.
async fn discard(reader: &mut (impl AsyncRead + Unpin)) {
    let _ = tokio::io::copy(reader, &mut tokio::io::sink()).await;
}
