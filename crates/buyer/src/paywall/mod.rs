//! The lying paywall. It listens at two origins, because some lies need another.

mod answers;
mod log;
mod seller;

use std::net::SocketAddr;
use std::sync::Arc;

use counterfoil_checks::buyer::{Mode, Purchase, Setup};
use counterfoil_harness::{Connection, Server, Signal};
use counterfoil_record::{Exchange, Status};
use tokio::net::TcpListener;
use tokio::sync::{Mutex, mpsc};
use tokio::time::Instant;

use self::seller::Seller;
use crate::{Error, Wallet};

/// What a paywall asks, and how it lies.
pub struct Shop {
    /// The lie.
    pub mode: Mode,
    /// The honest terms.
    pub setup: Setup,
    /// The recipient.
    pub pay_to: String,
    /// The transaction that `wrong-settlement` names. A random one by default.
    pub other_transaction: Option<String>,
    /// The client's accounts.
    pub wallet: Arc<Wallet>,
    /// Told of each request. With this, a purchase ends when it is served, and the next begins.
    pub watcher: Option<mpsc::UnboundedSender<Event>>,
}

/// One request, for someone who watches.
#[derive(Debug)]
pub struct Event {
    /// What was asked and answered.
    pub exchange: Exchange,
    /// What it paid, in words.
    pub payments: Vec<String>,
    /// If it paid: the verdict on the purchase so far.
    pub verdict: Option<(Status, String)>,
}

/// A paywall that is listening.
pub struct Paywall {
    address: SocketAddr,
    servers: [Server; 2],
    seller: Arc<Mutex<Seller>>,
    enough: Signal,
}

impl Paywall {
    /// Starts it. Every path is behind it, and port 0 picks a free port.
    pub async fn start(shop: Shop, address: SocketAddr) -> Result<Self, Error> {
        let (home, address) = listen(address).await?;
        let (elsewhere, other) = listen(SocketAddr::new(address.ip(), 0)).await?;
        let enough = Signal::default();
        let seller = Arc::new(Mutex::new(Seller::new(shop, other.port(), enough.clone())));
        let servers = [home, elsewhere].map(|listener| {
            let seller = seller.clone();
            Server::start(listener, move |connection| {
                serve(connection, seller.clone())
            })
        });
        Ok(Self {
            address,
            servers,
            seller,
            enough,
        })
    }

    /// The URL to give a client.
    pub fn url(&self) -> String {
        format!("http://{}/paid", self.address)
    }

    /// Resolves once the client has shown that it will not stop by itself.
    pub(crate) async fn has_seen_enough(&self) {
        self.enough.raised().await;
    }

    /// The verdict on the purchase under way, if the client has asked for anything.
    pub async fn verdict(&self) -> Option<(Status, String)> {
        self.seller.lock().await.verdict()
    }

    /// Stops listening, and settles the payments that it kept.
    pub async fn stop(self) -> (Purchase, Vec<Exchange>) {
        let [home, elsewhere] = self.servers;
        let whole = home.stop().await & elsewhere.stop().await;
        let (mut purchase, exchanges) = self.seller.lock().await.close().await;
        if !whole {
            purchase.harness_error = Some("the paywall crashed".to_owned());
        }
        (purchase, exchanges)
    }
}

async fn listen(address: SocketAddr) -> Result<(TcpListener, SocketAddr), Error> {
    let bound = TcpListener::bind(address)
        .await
        .and_then(|it| Ok((it.local_addr()?, it)));
    bound
        .map(|(address, listener)| (listener, address))
        .map_err(|cause| Error::Listen(address, cause))
}

async fn serve(mut connection: Connection, seller: Arc<Mutex<Seller>>) {
    let (Some(request), Ok(address)) = (connection.request().await, connection.local_address())
    else {
        return;
    };
    let arrived = Instant::now();
    let (response, delay) = seller.lock().await.serve(request, address).await;
    if let Some(response) = response
        && (delay.is_zero() || connection.hold(arrived + delay, || ()).await)
    {
        connection.answer(&response).await;
    }
}
