//! A loopback HTTP proxy that works on raw bytes, so that a test can break what a server would not.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use serde_json::Value;
use url::{Position, Url};

/// A request or a response.
#[derive(Clone, Debug)]
pub(crate) struct Message {
    pub(crate) first_line: String,
    /// With names in lower case, and without those that frame the message.
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) body: Vec<u8>,
}

/// One request that has reached the proxy.
pub(crate) struct Call {
    pub(crate) request: Message,
    client: TcpStream,
    upstream: SocketAddr,
}

/// It stops when dropped, after finishing every call: nothing reaches the server later.
pub(crate) struct Proxy {
    /// The server's URL, at the proxy's port.
    pub(crate) url: String,
    address: SocketAddr,
    closing: Arc<AtomicBool>,
    listener: Option<JoinHandle<()>>,
}

impl Proxy {
    /// Each connection gets the bytes that `answer` returns for its request, and is closed.
    pub(crate) fn start(
        server: &str,
        answer: impl Fn(&Call) -> Vec<u8> + Send + Sync + 'static,
    ) -> Self {
        let server = Url::parse(server).unwrap();
        assert_eq!(server.host_str(), Some("127.0.0.1"));
        let upstream = server.socket_addrs(|| None).unwrap()[0];
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let closing = Arc::new(AtomicBool::new(false));
        let open = closing.clone();
        let converse = move |client: TcpStream| {
            let request = Message::read(&client, true)?;
            let mut call = Call {
                request,
                client,
                upstream,
            };
            let bytes = answer(&call);
            call.client.write_all(&bytes).ok()
        };
        let listener = thread::spawn(move || {
            thread::scope(|scope| {
                let clients = listener.incoming().flatten();
                for client in clients.take_while(|_| !open.load(Ordering::SeqCst)) {
                    scope.spawn(|| converse(client));
                }
            });
        });
        Self {
            url: format!("http://{address}{}", &server[Position::BeforePath..]),
            address,
            closing,
            listener: Some(listener),
        }
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.closing.store(true, Ordering::SeqCst);
        // This wakes the listener.
        let _ = TcpStream::connect(self.address);
        let finished = self.listener.take().unwrap().join();
        assert!(finished.is_ok() || thread::panicking(), "a call panicked");
    }
}

impl Call {
    /// The server's answer to the request.
    pub(crate) fn forward(&self) -> Message {
        self.forward_as(&self.request)
    }

    /// The server's answer to another request.
    pub(crate) fn forward_as(&self, request: &Message) -> Message {
        let mut server = TcpStream::connect(self.upstream).unwrap();
        server.write_all(&request.to_bytes()).unwrap();
        Message::read(&server, !request.first_line.starts_with("HEAD "))
            .expect("the server answers")
    }

    /// Says nothing until the client hangs up, or for `limit`.
    pub(crate) fn stall(&self, limit: Duration) {
        self.client.set_read_timeout(Some(limit)).unwrap();
        let _ = self.client.peek(&mut [0]);
    }
}

impl Message {
    pub(crate) fn response(status: u16, body: impl ToString) -> Self {
        Self {
            first_line: format!("HTTP/1.1 {status} From the proxy"),
            headers: Vec::new(),
            body: body.to_string().into_bytes(),
        }
    }

    pub(crate) fn with_header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|(key, _)| key == name);
        found.map(|(_, value)| value.as_str())
    }

    /// The body, or null if it is not JSON.
    pub(crate) fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let mut head = format!("{}\r\nconnection: close\r\n", self.first_line);
        for (name, value) in &self.headers {
            head += &format!("{name}: {value}\r\n");
        }
        head += &format!("content-length: {}\r\n\r\n", self.body.len());
        [head.as_bytes(), &self.body].concat()
    }

    /// `None` if the peer left before the message was whole.
    fn read(stream: &TcpStream, has_body: bool) -> Option<Self> {
        let mut reader = BufReader::new(stream);
        let mut lines = reader.by_ref().lines();
        let first_line = lines.next()?.ok()?;
        let (mut headers, mut length) = (Vec::new(), 0);
        while let Some((name, value)) = lines.next()?.ok()?.split_once(':') {
            match (name.to_lowercase().as_str(), value.trim()) {
                ("content-length", value) => length = value.parse().ok()?,
                ("transfer-encoding", _) => panic!("the proxy does not read chunks"),
                ("connection", _) => {}
                (name, value) => headers.push((name.to_owned(), value.to_owned())),
            }
        }
        let mut body = vec![0; if has_body { length } else { 0 }];
        reader.read_exact(&mut body).ok()?;
        Some(Self {
            first_line,
            headers,
            body,
        })
    }
}
