//! Just enough HTTP, by hand: the modes need to cut a body short, to see a client hang up, and to
//! speak HTTP/1.0 as hostile-facilitator does. Each connection carries one request.

use std::fmt::Write as _;

use chrono::Utc;
use serde_json::Value;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt};

const MAX_HEAD_BYTES: u64 = 64 << 10;
const MAX_HEADERS: usize = 100;
const MAX_BODY_BYTES: u64 = 1 << 20;

/// A request, as it came.
#[derive(Debug, Default)]
#[allow(missing_docs, reason = "HTTP names them")]
pub struct Request {
    pub method: String,
    pub target: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

/// Why a connection yielded no request.
#[derive(Debug, PartialEq, Eq)]
pub enum Unreadable {
    /// The peer left before the request was whole.
    Closed,
    /// It is not HTTP.
    Malformed,
    /// It is past a limit.
    TooLarge,
}

impl From<std::io::Error> for Unreadable {
    fn from(_: std::io::Error) -> Self {
        Self::Closed
    }
}

impl Request {
    pub(crate) async fn read(stream: &mut (impl AsyncBufRead + Unpin)) -> Result<Self, Unreadable> {
        let mut head = Vec::new();
        while !read_line(stream, &mut head).await?.trim_ascii().is_empty() {}
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut parsed = httparse::Request::new(&mut headers);
        if !parsed.parse(&head).is_ok_and(|status| status.is_complete()) {
            return Err(Unreadable::Malformed);
        }
        let pair = |header: &httparse::Header| {
            let value = String::from_utf8_lossy(header.value);
            (header.name.to_owned(), value.into_owned())
        };
        let mut request = Self {
            method: parsed.method.unwrap_or_default().to_owned(),
            target: parsed.path.unwrap_or_default().to_owned(),
            headers: parsed.headers.iter().map(pair).collect(),
            body: Vec::new(),
        };
        if request.header("transfer-encoding").is_some() {
            request.read_chunks(stream).await?;
        } else if let Some(length) = request.header("content-length") {
            let length = length.parse().map_err(|_| Unreadable::Malformed)?;
            request.read_more(stream, length).await?;
        }
        Ok(request)
    }

    /// The first header of this name that is not empty.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .iter()
            .find(|(key, value)| key.eq_ignore_ascii_case(name) && !value.is_empty())
            .map(|(_, value)| value.as_str())
    }

    /// The body, or null if it is not JSON.
    pub fn json(&self) -> Value {
        let text = self.body.strip_prefix("\u{feff}".as_bytes());
        serde_json::from_slice(text.unwrap_or(&self.body)).unwrap_or_default()
    }

    async fn read_chunks(
        &mut self,
        stream: &mut (impl AsyncBufRead + Unpin),
    ) -> Result<(), Unreadable> {
        let mut framing = Vec::new();
        loop {
            let line = read_line(stream, &mut framing).await?;
            let Ok(httparse::Status::Complete((_, size))) = httparse::parse_chunk_size(line) else {
                return Err(Unreadable::Malformed);
            };
            self.read_more(stream, size).await?;
            read_line(stream, &mut framing).await?;
            if size == 0 {
                return Ok(());
            }
        }
    }

    async fn read_more(
        &mut self,
        stream: &mut (impl AsyncBufRead + Unpin),
        length: u64,
    ) -> Result<(), Unreadable> {
        if length > MAX_BODY_BYTES - self.body.len() as u64 {
            return Err(Unreadable::TooLarge);
        }
        let read = stream.take(length).read_to_end(&mut self.body).await?;
        if (read as u64) < length {
            return Err(Unreadable::Closed);
        }
        Ok(())
    }
}

/// Appends one line to `lines`, which may not outgrow [`MAX_HEAD_BYTES`], and returns it.
async fn read_line<'a>(
    stream: &mut (impl AsyncBufRead + Unpin),
    lines: &'a mut Vec<u8>,
) -> Result<&'a [u8], Unreadable> {
    let start = lines.len();
    let room = MAX_HEAD_BYTES - start as u64;
    let read = stream.take(room).read_until(b'\n', lines).await?;
    match &lines[start..] {
        line if line.ends_with(b"\n") => Ok(line),
        _ if read as u64 == room => Err(Unreadable::TooLarge),
        _ => Err(Unreadable::Closed),
    }
}

/// An answer.
#[derive(Debug)]
#[allow(missing_docs, reason = "HTTP names them")]
pub struct Response {
    /// Headers beside those that every answer has.
    pub headers: Vec<(String, String)>,
    pub status: u16,
    pub content_type: &'static str,
    pub body: Vec<u8>,
    /// What `Content-Length` promises, which is more than the body when it is cut short.
    pub length: usize,
}

impl Response {
    /// An answer whose length is true.
    pub fn new(status: u16, content_type: &'static str, body: Vec<u8>) -> Self {
        Self {
            status,
            content_type,
            length: body.len(),
            headers: Vec::new(),
            body,
        }
    }

    /// An answer that is JSON.
    pub fn json(status: u16, text: String) -> Self {
        Self::new(status, "application/json", text.into_bytes())
    }

    /// An answer of `{"error": message}`.
    pub fn error(status: u16, message: &str) -> Self {
        Self::json(status, object(&[("error", message.into())]))
    }

    pub(crate) async fn write(
        &self,
        stream: &mut (impl AsyncWrite + Unpin),
    ) -> std::io::Result<()> {
        let reason = http::StatusCode::from_u16(self.status)
            .ok()
            .and_then(|status| status.canonical_reason());
        let more: String = self
            .headers
            .iter()
            .map(|(name, value)| format!("{name}: {value}\r\n"))
            .collect();
        let head = format!(
            "HTTP/1.0 {} {}\r\nServer: counterfoil\r\nDate: {}\r\n\
             Content-Type: {}\r\nContent-Length: {}\r\n{more}\r\n",
            self.status,
            reason.unwrap_or_default(),
            Utc::now().format("%a, %d %b %Y %H:%M:%S GMT"),
            self.content_type,
            self.length,
        );
        stream
            .write_all(&[head.as_bytes(), &self.body].concat())
            .await?;
        stream.shutdown().await
    }
}

/// A JSON object spelled as Python's `json.dumps` spells it: keys in order, a space after each
/// separator, ASCII only. Shell clients grep for `"found": true`, so the spelling is interface.
pub fn object(fields: &[(&str, Value)]) -> String {
    let fields: Vec<_> = fields
        .iter()
        .map(|(key, value)| format!("\"{key}\": {value}"))
        .collect();
    let mut ascii = String::new();
    for unit in format!("{{{}}}", fields.join(", ")).encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ ..0x7f) => ascii.push(byte.into()),
            _ => write!(ascii, "\\u{unit:04x}").expect("writing to a string cannot fail"),
        }
    }
    ascii
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn read(text: &str) -> Result<Request, Unreadable> {
        Request::read(&mut text.as_bytes()).await
    }

    #[tokio::test]
    async fn a_body_arrives_by_length_or_in_chunks() {
        for rest in [
            "content-length: 7\r\n\r\n{\"a\":1}",
            "Content-Length: 7\n\n{\"a\":1}",
            "Transfer-Encoding: chunked\r\n\r\n3\r\n{\"a\r\n4\r\n\":1}\r\n0\r\n\r\n",
        ] {
            let request = read(&format!("POST /settle HTTP/1.1\r\n{rest}")).await;
            assert_eq!(request.unwrap().json()["a"], 1);
        }
    }

    #[tokio::test]
    async fn bad_requests_are_told_apart() {
        let long = format!("X: {}\r\n\r\n", "x".repeat(70_000));
        for (rest, why) in [
            ("Content-Length: 9\r\n\r\n{}", Unreadable::Closed),
            ("Content-Le", Unreadable::Closed),
            ("Content-Length: -1\r\n\r\n", Unreadable::Malformed),
            ("no colon\r\n\r\n", Unreadable::Malformed),
            ("Content-Length: 1048577\r\n\r\n", Unreadable::TooLarge),
            (&long, Unreadable::TooLarge),
        ] {
            let request = read(&format!("POST / HTTP/1.1\r\n{rest}")).await;
            assert_eq!(request.unwrap_err(), why);
        }
    }

    #[test]
    fn objects_are_spelled_as_python_spells_them() {
        let text = object(&[("z", true.into()), ("a", "é\n😀".into())]);
        assert_eq!(text, r#"{"z": true, "a": "\u00e9\n\ud83d\ude00"}"#);
    }
}
