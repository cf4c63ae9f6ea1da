//! Probes of an x402 facilitator. The tester sets the terms, pays, and is paid.
//!
//! 1. `/supported`, and junk to both endpoints. These need no key.
//! 2. One valid payment to `/verify`, without which no refusal means anything.
//! 3. The bad payments to `/verify`, together.
//! 4. `/settle`, one payment at a time, while the others expire.

mod flaws;
mod parties;
mod settle;

use counterfoil_checks::WHOLE_RUN;
use counterfoil_checks::facilitator::{Endpoint, Flaw, Listing, listing, may_be_outage, probe};
use counterfoil_checks::rail::Rail;
use counterfoil_record::{ErrorKind, FailureKind, RequestShape};

use counterfoil_wire::x402::{EXACT, FacilitatorRequest, Object, Payment, Requirements, VERSION};
use futures::future::join_all;
use serde_json::{Value, json};

use url::Url;

use crate::halt::{Halt, Step};
use crate::payer::Payer;
use crate::session::{Outgoing, Probe, Session};
use counterfoil_checks::id;
use parties::{Parties, recorded};

/// The official SDK's default `maxTimeoutSeconds`.
const TIMEOUT_SECONDS: u32 = 300;

/// So many timeouts end the run, since each of the remaining probes would cost one more.
const MAX_SILENCES: usize = 3;

/// So many internal errors on a valid payment are no longer taken for chance.
const MAX_INTERNAL_ERRORS: usize = 3;

const SUPPORTED: &str = "supported";

pub(crate) async fn probe(session: &Session<'_>) {
    let (first, request) = supported(session);
    let opening = session.opening(first, request).await;
    let Some(listing) = session.with_record(listing) else {
        return;
    };
    session.probe(id::FAC_13, junk(session, &listing)).await;
    if !session.awaits(id::FAC_02) {
        return;
    }
    let parties = Parties::prepare(session, opening, &listing).await;
    let Some(mut parties) = session.attempt(WHOLE_RUN, parties) else {
        return;
    };
    session.stage("verifying a valid payment");
    session.probe(id::FAC_02, verify_twice(&parties)).await;
    session.stage("verifying bad payments");
    let answering = verify_flawed(&mut parties, &listing).await;
    if session.attempt(WHOLE_RUN, answering).is_some() {
        settle::probe(&mut parties).await;
    }
}

/// The price and asset that the tester would set.
pub(crate) async fn price(session: &Session<'_>) -> Step<Option<(i128, String)>> {
    let (first, request) = supported(session);
    session.fetch(first, request).await;
    let listing = session.with_record(listing).ok_or_else(|| {
        Halt::configuration(format!(
            "GET /supported did not list version 2 exact on {}",
            session.config.network
        ))
    })?;
    let asset = terms(session, &listing)?.asset;
    Ok(Some((own_price(session)?, asset)))
}

/// The networks, or patterns, for which the facilitator lists exact.
pub(crate) async fn networks(session: &Session<'_>) -> Vec<String> {
    let (first, request) = supported(session);
    let answer = session.fetch(first, request).await;
    let body = answer
        .response()
        .ok()
        .and_then(|it| serde_json::from_str(it.body.as_deref()?).ok());
    let body: Value = body.unwrap_or_default();
    let kinds = body["kinds"].as_array().into_iter().flatten();
    (kinds.filter(|it| it["x402Version"] == VERSION && it["scheme"] == EXACT))
        .filter_map(|it| it["network"].as_str().map(str::to_owned))
        .collect()
}

async fn junk(session: &Session<'_>, listing: &Listing) -> Step {
    let terms = terms(session, listing)?;
    let message = message(Payer::of(session).junk(&terms), terms);
    let sends = [Endpoint::Verify, Endpoint::Settle].map(|endpoint| {
        let request = post(session, endpoint, &message);
        session.ask(Probe::new(id::FAC_13, probe::JUNK), request)
    });
    join_all(sends).await;
    Ok(())
}

async fn verify_twice(parties: &Parties<'_>) -> Step {
    let valid = parties.valid(Probe::new(id::FAC_02, probe::VALID)).await?;
    let (mut decisions, mut errors) = (0, 0);
    while decisions < 2 && errors < MAX_INTERNAL_ERRORS {
        let answer = parties.offer(Endpoint::Verify, &valid).await?;
        // After a silence, asking again would only double the wait.
        answer.response()?;
        if recorded(parties.session, &answer, may_be_outage) {
            errors += 1;
            parties.session.pause().await;
        } else {
            decisions += 1;
        }
    }
    Ok(())
}

async fn verify_flawed(parties: &mut Parties<'_>, listing: &Listing) -> Step {
    let session = parties.session;
    let mut wanted = Vec::new();
    let rail = session.rail()?;
    let applies =
        |it: &&Flaw| rail.can_have(it.defect(), &parties.terms) && session.awaits(it.check());
    for flaw in Flaw::ALL.iter().filter(applies) {
        match flaw.names_signer() {
            true => wanted.extend(
                listing
                    .signers
                    .iter()
                    .map(|signer| (*flaw, Some(signer.as_str()))),
            ),
            false => wanted.push((*flaw, None)),
        }
    }
    let mut silences = 0;
    // Only as many are signed as can be sent at once, so that none expires in a queue.
    for batch in wanted.chunks(session.config.jobs) {
        let built = batch.iter().map(async |(flaw, signer)| {
            let built = flaws::build(parties, *flaw, *signer).await;
            session.attempt(flaw.check(), built).flatten()
        });
        let built: Vec<_> = join_all(built).await.into_iter().flatten().collect();
        let answers = join_all(built.iter().map(|it| parties.offer(Endpoint::Verify, it))).await;
        for (bad, answer) in built.iter().zip(answers) {
            let Some(answer) = session.attempt(bad.probe.check, answer) else {
                continue;
            };
            silences += usize::from(matches!(answer.result, Err(FailureKind::Timeout)));
            let step = parties
                .rule_out_outage(Endpoint::Verify, bad, &answer)
                .await;
            session.attempt(bad.probe.check, step);
        }
        if silences >= MAX_SILENCES {
            let detail = format!("the target stopped answering: {silences} requests timed out");
            return Err(Halt::Obstacle(ErrorKind::Unreachable, detail));
        }
    }
    Ok(())
}

/// The tester's price, or else 0.01 of a token with the decimals of USDC.
fn own_price(session: &Session<'_>) -> Step<i128> {
    Ok(session
        .config
        .price
        .unwrap_or(10i128.pow(session.rail()?.usdc_decimals() - 2)))
}

/// What a seller behind this facilitator would ask. The recipient is yet to be named.
fn terms(session: &Session<'_>, listing: &Listing) -> Step<Requirements> {
    let (config, rail) = (&session.config, session.rail()?);
    // A valid payment lives for half the window at most, at 5 seconds a ledger.
    let timeout = TIMEOUT_SECONDS.max(config.lifetime.unwrap_or(0).saturating_mul(10));
    let mut extra = match rail {
        Rail::Stellar(_) => json!({"areFeesSponsored": true}),
        Rail::Evm(_) if config.permit2 => json!({"assetTransferMethod": "permit2"}),
        // USDC's. Before it pays, the run asks the token for its own.
        Rail::Evm(_) => json!({"name": "USDC", "version": "2"}),
        Rail::Solana(_) => json!({}),
    };
    for (key, value) in listing.extra.as_object().into_iter().flatten() {
        extra[key] = value.clone();
    }
    Ok(Requirements {
        scheme: EXACT.to_owned(),
        network: rail.caip2().to_owned(),
        amount: own_price(session)?.to_string(),
        asset: config.asset.clone().unwrap_or_else(|| rail.usdc()),
        pay_to: Payer::of(session).nobody().to_owned(),
        max_timeout_seconds: timeout.into(),
        rest: Object::from_iter([("extra".to_owned(), extra)]),
    })
}

/// A payment that accepts these terms, as their seller would forward it.
fn message(payload: Object, terms: Requirements) -> FacilitatorRequest {
    let resource = Some(json!({"url": "https://counterfoil.invalid/probe"}));
    let payment = Payment {
        x402_version: VERSION,
        resource,
        accepted: terms.clone(),
        payload,
        extensions: None,
    };
    FacilitatorRequest::new(payment, terms)
}

fn supported(session: &Session<'_>) -> (Probe, Outgoing) {
    let request = request(session, "GET", SUPPORTED, None);
    (Probe::new(id::FAC_01, probe::SUPPORTED), request)
}

fn post(session: &Session<'_>, endpoint: Endpoint, message: &FacilitatorRequest) -> Outgoing {
    let body = serde_json::to_string(message).expect("a request has a JSON form");
    request(session, "POST", endpoint.path(), Some(body))
}

fn request(session: &Session<'_>, method: &str, path: &str, body: Option<String>) -> Outgoing {
    let shape = RequestShape {
        method: method.to_owned(),
        headers: session.request().headers,
        body,
    };
    Outgoing::new(&endpoint_url(&session.target, path), shape)
}

/// An endpoint below the target, or beside it if the target is itself one of the three.
fn endpoint_url(target: &Url, name: &str) -> Url {
    let path = target.path().trim_end_matches('/');
    let endpoints = [SUPPORTED, Endpoint::Verify.path(), Endpoint::Settle.path()];
    let base = match path.rsplit_once('/') {
        Some((parent, last)) if endpoints.contains(&last) => parent,
        _ => path,
    };
    let mut url = target.clone();
    url.set_path(&format!("{base}/{name}"));
    url
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_type_the_target_gives_one_endpoint() {
        for (typed, wanted) in [
            ("", "/verify"),
            ("/x402", "/x402/verify"),
            ("/x402/", "/x402/verify"),
            ("/x402/supported", "/x402/verify"),
            ("/x402/settle/", "/x402/verify"),
            ("/x402?key=1", "/x402/verify?key=1"),
        ] {
            let target = format!("http://127.0.0.1{typed}").parse().unwrap();
            let url = endpoint_url(&target, "verify");
            assert_eq!(&url[url::Position::BeforePath..], wanted);
        }
    }
}
