//! Probes that need no key: X402-22 to -24 and -35 to -37.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use counterfoil_checks::x402::{Offer, Simulation, probe};
use counterfoil_wire::authorization::Transfer;
use counterfoil_wire::x402::{PAYMENT_SIGNATURE, VERSION, encode_header};

use serde_json::json;
use stellar_xdr::{ContractDataDurability, LedgerKey, LedgerKeyContractData, ScVal};

use super::extensions;
use crate::gate;
use crate::halt::{Halt, Step};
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
    let offer = offer.ok_or(Halt::Answered)?;
    let instance = LedgerKey::ContractData(LedgerKeyContractData {
        contract: offer.token.clone(),
        key: ScVal::LedgerKeyContractInstance,
        durability: ContractDataDurability::Persistent,
    });
    let simulation = if let Err(failure) = session.balance(&offer.token, &offer.pay_to).await? {
        let found = session.rpc()?.ledger_entries(&[instance]).await?;
        match found.entries.is_empty() {
            true => Simulation::NoToken,
            false => Simulation::Fails(failure.error),
        }
    } else if let Ok(payer) = session.payer() {
        // Paying oneself shows up whatever is wrong on the payer's side.
        session.require_funds(&offer.token, offer.price).await?;
        let transfer = offer.transfer_from(payer.sc_address());
        let to_self = Transfer {
            to: payer.sc_address(),
            ..transfer.clone()
        };
        session.query(to_self.to_call()).await?.map_err(|failure| {
            Halt::setup(format!(
                "the payer {} cannot spend the asset: {failure}",
                payer.address()
            ))
        })?;
        match session.query(transfer.to_call()).await? {
            Ok(_) => Simulation::Succeeds,
            Err(failure) => Simulation::Fails(failure.error),
        }
    } else {
        Simulation::Receivable
    };
    let simulation = match simulation {
        // The rest is an event log.
        Simulation::Fails(error) => Simulation::Fails(error.chars().take(200).collect()),
        other => other,
    };
    session.record_reading(Probe::new(id::X402_22, probe::SIMULATION), &simulation);
    Ok(())
}

async fn malformed(session: &Session<'_>, request: &Outgoing, offer: Option<&Offer>) -> Step {
    let junk_transaction = offer.map(|offer| {
        encode_header(&json!({
            "x402Version": VERSION,
            "resource": offer.challenge.resource,
            "accepted": offer.terms,
            "payload": {"transaction": STANDARD.encode("not a transaction")},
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
