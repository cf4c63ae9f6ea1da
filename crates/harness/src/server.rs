//! A server that loses no request: one that was sent is read, even if its sender has gone.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use tokio::io::BufReader;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use crate::Signal;
use crate::http::{Request, Response, Unreadable};

/// How long a client has to send a request, and to take its answer.
const IO_LIMIT: Duration = Duration::from_secs(60);

/// How long a connection that outlives the client is given to finish its request.
const CLOSING_GRACE: Duration = Duration::from_secs(1);

/// Serves until it is stopped or dropped.
pub struct Server {
    closing: Signal,
    task: JoinHandle<()>,
}

/// A connection, which carries one request.
pub struct Connection {
    stream: BufReader<TcpStream>,
    closing: Signal,
}

impl Server {
    /// Hands each connection to `serve`.
    pub fn start<F: Future<Output = ()> + Send + 'static>(
        listener: TcpListener,
        serve: impl Fn(Connection) -> F + Send + Sync + 'static,
    ) -> Self {
        let closing = Signal::default();
        Self {
            task: tokio::spawn(accept(listener, serve, closing.clone())),
            closing,
        }
    }

    /// Stops listening, and drops the answers that are being held back. False if it had crashed.
    pub async fn stop(mut self) -> bool {
        self.closing.raise();
        (&mut self.task).await.is_ok()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Connection {
    /// The request, or `None` if no whole one came.
    pub async fn request(&mut self) -> Option<Result<Request, Unreadable>> {
        tokio::select! {
         biased;
         request = Request::read(&mut self.stream) => Some(request).filter(|it| !matches!(it, Err(Unreadable::Closed))),
         () = sleep(IO_LIMIT) => None,
         () = async { self.closing.raised().await; sleep(CLOSING_GRACE).await } => None,
        }
    }

    /// The address at which the client reached the server.
    pub fn local_address(&self) -> io::Result<SocketAddr> {
        self.stream.get_ref().local_addr()
    }

    /// Holds the answer back, and calls `hung_up` if the client leaves. False if the server stops first.
    pub async fn hold(&mut self, until: Instant, hung_up: impl FnOnce()) -> bool {
        // A client that only shut its sending side still listens, so the answer goes out anyway.
        let watch = async {
            discard(&mut self.stream).await;
            hung_up();
            std::future::pending().await
        };
        tokio::select! {
         biased;
         never = watch => never,
         () = self.closing.raised() => false,
         () = sleep_until(until) => true,
        }
    }

    /// Sends the answer, and closes.
    pub async fn answer(mut self, response: &Response) {
        // Closing with unread bytes would reset the connection and lose the answer.
        let answer = async {
            if response.write(&mut self.stream).await.is_ok() {
                discard(&mut self.stream).await;
            }
        };
        tokio::select! {
         _ = timeout(IO_LIMIT, answer) => {}
         () = self.closing.raised() => {}
        }
    }
}

async fn accept<F: Future<Output = ()> + Send + 'static>(
    listener: TcpListener,
    serve: impl Fn(Connection) -> F,
    closing: Signal,
) {
    let mut connections = JoinSet::new();
    let serve = |stream| {
        serve(Connection {
            stream: BufReader::new(stream),
            closing: closing.clone(),
        })
    };
    loop {
        tokio::select! {
         () = closing.raised() => break,
         Some(done) = connections.join_next() => done.expect("a connection's task panicked"),
         accepted = listener.accept() => match accepted {
             Ok((stream, _)) => drop(connections.spawn(serve(stream))),
             // Out of descriptors, most likely: the backlog keeps the connection meanwhile.
             Err(_) => sleep(Duration::from_millis(50)).await,
         }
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

/// Reads until the peer has gone. An error means the same as the end.
async fn discard(stream: &mut BufReader<TcpStream>) {
    let _ = tokio::io::copy(stream, &mut tokio::io::sink()).await;
}
