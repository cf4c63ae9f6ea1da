//! `counterfoil mpp-charge`. That each check passes and fails where it should is `selftest`'s to show.

mod bad_input;
mod flows;
mod safety;
mod verdicts;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use counterfoil_wire::mpp::{self, Challenge, Problem, ProblemCode};
use counterfoil_wire::stellar::{Keypair, random_bytes};
use serde_json::Value;

use crate::support::{Output, Target, World, record};

/// The fixtures' price, in base units.
const PRICE: i128 = 100_000;
const KEY: &str = "MPP_PAYER_SECRET";
const ONLY_PURCHASE: [&str; 2] = ["--only", "MPP-01"];

fn charge(world: &World, target: &str, flags: &[&str]) -> Output {
    world.test("mpp-charge", target, flags)
}

/// A fixture's challenge, with its terms edited.
fn challenge(world: &World, fixture: &str, edit: impl FnOnce(&mut Value)) -> Challenge {
    let response = world.runtime.block_on(reqwest::get(world.url(fixture)));
    let header = response.unwrap().headers()[mpp::CHALLENGE_HEADER].clone();
    let mut challenges = Challenge::parse_all([header.to_str().unwrap()]);
    let mut challenge = challenges.remove(0).unwrap();
    let mut terms = challenge.terms().unwrap();
    edit(&mut terms);
    challenge.request = mpp::encode(&terms);
    challenge
}

/// A well-formed refusal that holds the challenge, under a new id.
fn refuse(challenge: &Challenge, code: ProblemCode) -> Response {
    let fresh = Challenge {
        id: hex::encode(random_bytes::<8>()),
        ..challenge.clone()
    };
    let headers = [
        (mpp::CHALLENGE_HEADER, fresh.to_header()),
        ("cache-control", "no-store".to_owned()),
    ];
    let body = serde_json::to_string(&Problem::new(code, "no")).unwrap();
    (StatusCode::from_u16(code.status()).unwrap(), headers, body).into_response()
}

/// A seller that issues this challenge, and gives `answer` to every credential.
fn answering(
    challenge: Challenge,
    answer: impl Fn(&Challenge) -> Response + Clone + Send + Sync + 'static,
) -> Target {
    Target::new(move |paid| match paid {
        true => answer(&challenge),
        false => refuse(&challenge, ProblemCode::PaymentRequired),
    })
}

fn refusing(challenge: Challenge) -> Target {
    answering(challenge, |it| refuse(it, ProblemCode::VerificationFailed))
}

fn payer(world: &World) -> Keypair {
    Keypair::from_secret(&world.fixtures.env()[KEY]).unwrap()
}

/// The USDC that a fixture's recipient holds, by the sandbox and not by a record.
fn earned(world: &World, fixture: &str) -> i128 {
    let recipient = world.fixtures.context(fixture).key("recipient").address();
    let balance = world.sandbox.balance(&recipient, world.sandbox.usdc());
    world.runtime.block_on(balance).unwrap()
}

/// How many payments a run signed.
fn signed(world: &World, run: &Output) -> usize {
    record(world, run)["payments"].as_array().unwrap().len()
}
