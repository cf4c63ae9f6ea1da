//! MPP-26's changes to a challenge or its request, each of one thing.

use chrono::TimeDelta;
use counterfoil_wire::mpp::{self, Challenge};
use serde_json::Value;

use crate::session::Outgoing;

pub(crate) fn set_amount(challenge: &mut Challenge, amount: i128) {
    if let Ok(Value::Object(mut terms)) = challenge.terms() {
        terms.insert("amount".to_owned(), amount.to_string().into());
        challenge.request = mpp::encode(&terms);
    }
}

pub(crate) fn put_off(challenge: &mut Challenge) {
    let later = challenge.expires_at().map(|it| it + TimeDelta::minutes(1));
    challenge.expires = later.map(mpp::timestamp);
}

/// The id keeps its length and alphabet, so that only a check of its binding can refuse it.
pub(crate) fn invent_id(challenge: &mut Challenge) {
    let mut rest = challenge.id.chars();
    let first = if rest.next() == Some('a') { 'b' } else { 'a' };
    challenge.id = format!("{first}{}", rest.as_str());
}

/// A trailing space changes the digest, and leaves JSON meaning the same.
pub(crate) fn other_body(request: &mut Outgoing) {
    request.body.get_or_insert_default().push(' ');
}
