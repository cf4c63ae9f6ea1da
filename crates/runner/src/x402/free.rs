//! Probes that need no key: X402-22 to -24 and -35 to -37.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use counterfoil_checks::x402::{Offer, probe};

use counterfoil_wire::x402::{PAYMENT_SIGNATURE, VERSION, encode_header};

use serde_json::json;

use super::extensions;
use crate::gate;
use crate::halt::{Halt, Step};
use crate::payer::Payer;
use crate::session::{Answer, Outgoing, Probe, Session};
use counterfoil_checks::id;

pub(super) async fn probe(session: &Session<'_>, opening: &Answer, offer: Option<&Offer>) {
    session.stage("probing the paywall");
    tokio::join!(
        session.probe(id::X402_22, simulate(session, offer)),
        session.probe(id::X402_23, malformed(session, &opening.request, offer)),
        session.probe(
            id::X402_24,
            gate::variants(session, id::X402_24, &opening.request)
        ),
        session.probe(
            id::X402_35,
            gate::as_a_stock_client(session, id::X402_35, opening, PAYMENT_SIGNATURE)
        ),
        session.probe(id::X402_36, async {
            extensions::discovery(session, opening)
        }),
        session.probe(id::X402_37, async { extensions::offers(session, opening) }),
    );
}

async fn simulate(session: &Session<'_>, offer: Option<&Offer>) -> Step {
    let simulation = Payer::of(session)
        .simulate(session, offer.ok_or(Halt::Answered)?)
        .await?;
    session.record_reading(Probe::new(id::X402_22, probe::SIMULATION), &simulation);
    Ok(())
}

async fn malformed(session: &Session<'_>, request: &Outgoing, offer: Option<&Offer>) -> Step {
    let junk_transaction = offer.map(|offer| {
        encode_header(&json!({
            "x402Version": VERSION,
            "resource": offer.challenge.resource,
            "accepted": offer.terms,
            "payload": Payer::of(session).junk(&offer.terms),
        }))
    });
    let headers = [
        "not base64!".to_owned(),
        STANDARD.encode("not JSON"),
        STANDARD.encode("{}"),
    ];
    let headers = headers.into_iter().chain(junk_transaction);
    let requests = headers.map(|header| request.with_header(PAYMENT_SIGNATURE, header));
    let requests = probe::MALFORMED.into_iter().zip(requests);
    session.ask_malformed(id::X402_23, request, requests).await;
    Ok(())
}
