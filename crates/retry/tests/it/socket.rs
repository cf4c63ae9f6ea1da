//! Raw HTTP, so that tests see the very bytes.

use std::time::Duration;

use counterfoil_record::retry::Mode;
use counterfoil_retry::Facilitator;
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

/// So short that `slow_answer` does not wait, and `accept_then_timeout` little over a second.
pub(crate) const CLIENT_TIMEOUT: Duration = Duration::from_millis(10);

pub(crate) async fn start(mode: Mode) -> Facilitator {
    Facilitator::start(mode, CLIENT_TIMEOUT, 0).await.unwrap()
}

/// Sends a request without waiting for its answer. `head` is its line, then any headers.
pub(crate) async fn send(url: &str, head: &str, body: &str) -> TcpStream {
    let (line, headers) = head.split_once('\n').unwrap_or((head, "Accept: */*"));
    let length = body.len();
    let request = format!("{line} HTTP/1.1\r\n{headers}\r\nContent-Length: {length}\r\n\r\n{body}");
    let address = url.strip_prefix("http://").unwrap();
    let mut stream = TcpStream::connect(address).await.unwrap();
    stream.write_all(request.as_bytes()).await.unwrap();
    stream
}

/// The whole answer, up to the closing of the connection.
pub(crate) async fn ask(url: &str, head: &str, body: &str) -> String {
    let mut answer = String::new();
    let mut stream = send(url, head, body).await;
    stream.read_to_string(&mut answer).await.unwrap();
    answer
}

pub(crate) async fn ask_json(url: &str, head: &str, body: &str) -> Value {
    let answer = ask(url, head, body).await;
    serde_json::from_str(answer.split_once("\r\n\r\n").unwrap().1).unwrap()
}
