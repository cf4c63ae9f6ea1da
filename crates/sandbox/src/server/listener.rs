//! One port for HTTP and HTTPS. The official x402 buyer and the MPP SDK refuse
//! an `http://` RPC, and everything else is simpler with one.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;

/// The first byte of a TLS handshake. No HTTP method starts with it.
const TLS_HANDSHAKE: u8 = 0x16;
const HANDSHAKE_LIMIT: Duration = Duration::from_secs(120);

/// A certificate for 127.0.0.1 and localhost, and the authority that issued it.
struct Identity {
    ca_pem: String,
    acceptor: TlsAcceptor,
}

/// Made once in a process, so that one file lets a client trust all its sandboxes,
/// and only when first needed: seeding the key generator takes longer than all of start-up.
static IDENTITY: LazyLock<Identity> =
    LazyLock::new(|| issue().expect("fixed parameters always make a certificate"));

pub(crate) fn ca_pem() -> &'static str {
    &IDENTITY.ca_pem
}

fn issue() -> Result<Identity, Box<dyn std::error::Error>> {
    let mut authority = CertificateParams::default();
    let name = &mut authority.distinguished_name;
    name.push(DnType::CommonName, "Counterfoil sandbox CA");
    authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    authority.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;

    let mut server = CertificateParams::new(["127.0.0.1".to_owned(), "localhost".to_owned()])?;
    let name = &mut server.distinguished_name;
    name.push(DnType::CommonName, "Counterfoil sandbox");
    server.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    server.use_authority_key_identifier_extension = true;
    let key = KeyPair::generate()?;
    let certificate = server.signed_by(&key, &authority)?;

    let config = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(
            vec![certificate.der().clone()],
            PrivatePkcs8KeyDer::from(key.serialize_der()).into(),
        )?;
    Ok(Identity {
        ca_pem: authority.pem(),
        acceptor: Arc::new(config).into(),
    })
}

pub(super) trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

type Connection = (Box<dyn Stream>, SocketAddr);

pub(super) struct Listener {
    socket: TcpListener,
    /// Apart from the accept loop, so that a silent client delays no other.
    opening: JoinSet<Option<Connection>>,
}

impl Listener {
    pub(super) fn new(socket: TcpListener) -> Self {
        Self {
            socket,
            opening: JoinSet::new(),
        }
    }
}

impl axum::serve::Listener for Listener {
    type Io = Box<dyn Stream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> Connection {
        loop {
            tokio::select! {
                (stream, peer) = axum::serve::Listener::accept(&mut self.socket) => {
                    let opened = tokio::time::timeout(HANDSHAKE_LIMIT, open(stream));
                    self.opening.spawn(async move { Some((opened.await.ok()?.ok()?, peer)) });
                }
                Some(opened) = self.opening.join_next() => {
                    if let Ok(Some(connection)) = opened {
                        return connection;
                    }
                }
            }
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }
}

async fn open(stream: TcpStream) -> io::Result<Box<dyn Stream>> {
    stream.set_nodelay(true)?;
    let mut first = [0];
    stream.peek(&mut first).await?;
    Ok(if first == [TLS_HANDSHAKE] {
        Box::new(IDENTITY.acceptor.accept(stream).await?)
    } else {
        Box::new(stream)
    })
}
