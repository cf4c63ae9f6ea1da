//! What a record keeps of a client's request. A client may hold real keys, so it is very little:
//! the method, the path, and payments by the throwaway key.

use std::net::SocketAddr;

use chrono::Utc;
use counterfoil_checks::buyer::{FOREIGN, Signed, UNREADABLE, offers, payment_headers};
use counterfoil_harness::http;
use counterfoil_record::{Digest, Exchange, Failure, FailureKind, Headers, Request, Response};

use super::Shop;

/// Ten times an ordinary payment.
const MAX_PAYMENT_BYTES: usize = 12 << 10;
const MAX_PATH_CHARACTERS: usize = 200;
const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

/// A request as it will be recorded, and the payments in it.
pub(super) fn read(shop: &Shop, request: &http::Request, origin: &str) -> (Exchange, Vec<Signed>) {
    let (offers, payer) = (
        offers(shop.mode, &shop.setup, &shop.pay_to, false),
        shop.wallet.payer(),
    );
    let (mut headers, mut payments) = (Headers::default(), Vec::new());
    for (name, value) in payment_headers(&request.headers).take(2) {
        let kept = match Signed::read(value, &shop.setup, &offers)
            .filter(|it| it.header.len() <= MAX_PAYMENT_BYTES)
        {
            None => UNREADABLE.to_owned(),
            Some(it) if !payer.is_empty() && it.transfer().from != payer => FOREIGN.to_owned(),
            Some(it) => {
                let header = it.header.clone();
                payments.push(it);
                header
            }
        };
        headers.0.push((name.to_ascii_lowercase(), kept));
    }
    let method = METHODS
        .into_iter()
        .find(|it| *it == request.method)
        .unwrap_or("OTHER");
    let exchange = Exchange {
        id: String::new(),
        check: shop.mode.check().to_string(),
        probe: shop.mode.name().to_owned(),
        payment: None,
        request: Request {
            method: method.to_owned(),
            url: format!("{origin}{}", path(request)),
            headers,
            body: None,
        },
        response: None,
        failure: None,
        sent_at: Utc::now(),
        answered_ledger: None,
    };
    (exchange, payments)
}

/// Adds the answer. `None` is a connection closed without one.
pub(super) fn answer(exchange: &mut Exchange, response: Option<&http::Response>) {
    exchange.failure = response.is_none().then(|| Failure {
        kind: FailureKind::Dropped,
        detail: "the paywall closed the connection".to_owned(),
    });
    exchange.response = response.map(|it| Response {
        status: it.status,
        headers: Headers(it.headers.clone()),
        body_sha256: Digest::of(&it.body).to_string(),
        body_length: it.body.len() as u32,
        body: (it.status != 200).then(|| String::from_utf8_lossy(&it.body).into_owned()),
        truncated: it.body.len() < it.length,
    });
}

/// The path, without its query. It is sent back in headers, so it keeps only what is safe there.
pub(super) fn path(request: &http::Request) -> String {
    let path = request
        .target
        .split(['?', '#'])
        .next()
        .filter(|it| it.starts_with('/'))
        .unwrap_or("/");
    path.chars()
        .filter(char::is_ascii_graphic)
        .take(MAX_PATH_CHARACTERS)
        .collect()
}

/// The origin by which a client knows a listener. The other one has another host name too, so that
/// a list of allowed hosts is put to the test.
pub(super) fn origin(address: SocketAddr, is_elsewhere: bool) -> String {
    match is_elsewhere && address.ip().is_loopback() {
        true => format!("http://localhost:{}", address.port()),
        false => format!("http://{address}"),
    }
}
