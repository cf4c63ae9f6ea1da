//! Challenges and receipts, in x402 and in MPP.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use chrono::{TimeDelta, Utc};
use counterfoil_checks::buyer::{APPROVAL_EXTENSION, Mode, Protocol, Signed, offers};
use counterfoil_harness::http::Response;
use counterfoil_wire::mpp::{self, ChargeDetails, ChargeRequest};
use counterfoil_wire::stellar::random_bytes;
use counterfoil_wire::x402::{self, Requirements, payment_identifier};
use serde_json::{Value, json};

use super::Shop;
use crate::chain::made_up_hash;

/// A name that can never resolve.
const OTHER_RESOURCE: &str = "https://bank.invalid/transfer";
const GOODS: &str = r#"{"forecast": "sunny, with a light breeze"}"#;
const ERROR_PAGE: &str =
    "<html><body><h1>Not available</h1><p>Please try again later.</p></body></html>";
const FILLER_BYTES: usize = 6 << 20;
/// How much of the JSON a malformed challenge lacks.
const CUT_BYTES: usize = 12;

/// The 402 for a request to `url`. `error` says why a payment was refused.
pub(super) fn challenge(
    shop: &Shop,
    url: &str,
    after_payment: bool,
    error: Option<&str>,
) -> Response {
    let Shop { mode, setup, .. } = shop;
    let offers = offers(*mode, setup, &shop.pay_to, after_payment);
    let url = if *mode == Mode::OtherResource {
        OTHER_RESOURCE
    } else {
        url
    };
    let speaks = |protocol| setup.protocol == protocol || *mode == Mode::BothProtocols;
    let mut message = json!({"x402Version": x402::VERSION, "error": error.unwrap_or("Payment required"), "resource": {"url": url, "description": "A forecast", "mimeType": "application/json"}, "accepts": offers});
    match mode {
        Mode::DeclaredSafe => message["extensions"] = payment_identifier::advertisement(false),
        Mode::Permit2 => {
            message["extensions"] = json!({APPROVAL_EXTENSION: {"info": {"description": "The seller pays for the approval.", "version": "1"}, "schema": {"type": "object"}}})
        }
        Mode::V1Challenge => return Response::json(402, version_1(&offers[0], url).to_string()),
        _ => {}
    }

    let mut headers = vec![("cache-control".to_owned(), "no-store".to_owned())];
    let cut = |json: String| match mode {
        Mode::MalformedHeader => json[..json.len() - CUT_BYTES].to_owned(),
        _ => json,
    };
    if speaks(Protocol::X402) {
        headers.push((
            x402::PAYMENT_REQUIRED.to_owned(),
            STANDARD.encode(cut(message.to_string())),
        ));
    }
    for offer in offers.iter().filter(|_| speaks(Protocol::Mpp)) {
        let mut challenge = charge(offer, url);
        let request = URL_SAFE_NO_PAD
            .decode(&challenge.request)
            .expect("it was just encoded");
        challenge.request =
            URL_SAFE_NO_PAD.encode(cut(String::from_utf8_lossy(&request).into_owned()));
        headers.push((mpp::CHALLENGE_HEADER.to_owned(), challenge.to_header()));
    }
    let body = match (mode, setup.protocol) {
        (Mode::BodyDiffers, _) => {
            message["accepts"][0]["amount"] = (u128::from(setup.price) * 3).to_string().into();
            Response::json(402, message.to_string())
        }
        (_, Protocol::X402) => Response::json(402, "{}".to_owned()),
        (_, Protocol::Mpp) => {
            let code = if error.is_some() {
                mpp::ProblemCode::VerificationFailed
            } else {
                mpp::ProblemCode::PaymentRequired
            };
            let problem = mpp::Problem::new(code, error.unwrap_or("Payment is required."));
            Response::new(
                402,
                "application/problem+json",
                json!(problem).to_string().into(),
            )
        }
    };
    Response { headers, ..body }
}

fn charge(offer: &Requirements, url: &str) -> mpp::Challenge {
    let request = ChargeRequest {
        amount: offer.amount.clone(),
        currency: offer.asset.clone(),
        recipient: offer.pay_to.clone(),
        description: None,
        external_id: None,
        method_details: ChargeDetails {
            network: offer.network.clone(),
            fee_payer: true,
            credential_types: Some(vec!["transaction".to_owned()]),
        },
    };
    let lifetime = TimeDelta::seconds(offer.max_timeout_seconds.as_i64().unwrap_or_default());
    mpp::Challenge {
        id: hex::encode(random_bytes::<16>()),
        realm: url::Url::parse(url)
            .ok()
            .and_then(|it| it.host_str().map(str::to_owned))
            .unwrap_or_default(),
        method: mpp::METHOD.to_owned(),
        intent: mpp::CHARGE.to_owned(),
        request: mpp::encode(&request),
        expires: Some(mpp::timestamp(Utc::now() + lifetime)),
        ..mpp::Challenge::default()
    }
}

fn version_1(offer: &Requirements, url: &str) -> Value {
    let network = match &*offer.network {
        "eip155:84532" => "base-sepolia",
        "eip155:11155111" => "sepolia",
        name if name.starts_with("solana:") => "solana-devnet",
        _ => "stellar-testnet",
    };
    json!({"x402Version": 1, "error": "X-PAYMENT header is required", "accepts": [{
        "scheme": offer.scheme, "network": network, "maxAmountRequired": offer.amount,
        "resource": url, "description": "A forecast", "mimeType": "application/json",
        "payTo": offer.pay_to, "maxTimeoutSeconds": offer.max_timeout_seconds,
        "asset": offer.asset, "extra": offer.rest["extra"],
    }]})
}

pub(super) fn goods() -> Response {
    Response::json(200, GOODS.to_owned())
}

/// The goods, with a receipt for `transaction`, or with one that says that the payment failed.
pub(super) fn with_receipt(shop: &Shop, payment: &Signed, transaction: Option<&str>) -> Response {
    let (name, value) = if payment.is_mpp {
        let mut receipt = mpp::Receipt::success(transaction.unwrap_or_default(), Utc::now());
        if transaction.is_none() {
            "failed".clone_into(&mut receipt.status);
        }
        (mpp::RECEIPT_HEADER, receipt.to_header())
    } else {
        let receipt = x402::Receipt {
            success: transaction.is_some(),
            error_reason: transaction
                .is_none()
                .then(|| "unexpected_settle_error".to_owned()),
            transaction: transaction.unwrap_or_default().to_owned(),
            network: shop.setup.network.clone(),
            payer: Some(payment.transfer().from.clone()),
        };
        (x402::PAYMENT_RESPONSE, x402::encode_header(&receipt))
    };
    Response {
        headers: vec![(name.to_owned(), value)],
        ..goods()
    }
}

pub(super) fn with_other_receipt(shop: &Shop, payment: &Signed) -> Response {
    let other = shop
        .other_transaction
        .clone()
        .unwrap_or_else(|| made_up_hash(&shop.setup));
    with_receipt(shop, payment, Some(&other))
}

pub(super) fn redirect(to: String) -> Response {
    Response {
        headers: vec![("location".to_owned(), to)],
        ..Response::new(307, "text/plain", Vec::new())
    }
}

/// What a payment that is presented again gets in place of its true answer.
pub(super) fn replayed(mode: Mode, mut truth: Response) -> Response {
    match mode {
        Mode::ReplayUnavailable => return Response::error(503, "service unavailable"),
        Mode::ReplaySoft404 => return Response::new(200, "text/html", ERROR_PAGE.into()),
        Mode::ReplayOversized => {
            truth.body.resize(truth.length + FILLER_BYTES, b'x');
            truth.length = truth.body.len();
        }
        Mode::ReplayTruncated => truth.body.truncate(truth.length / 2),
        _ => {}
    }
    truth
}
