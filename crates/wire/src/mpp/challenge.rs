//! The `Payment` challenge: reading it from a 402, writing it, and binding its id.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use chrono::{DateTime, SecondsFormat, Utc};
use hmac::{Hmac, Mac};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::auth_header::{self, Offer};
use super::{CREDENTIAL_HEADER, DecodeError, MAX_HEADER_BYTES, METHOD, SCHEME, decode};

/// A challenge's parameters, exactly as sent. Its JSON form is the echo inside a credential.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Challenge {
    /// Names this challenge, and usually binds the other parameters.
    pub id: String,
    /// The protection space, usually a host name.
    pub realm: String,
    /// The payment method, such as `stellar`.
    pub method: String,
    /// What kind of payment is asked for, such as `charge`.
    pub intent: String,
    /// The terms, still encoded: see [`Challenge::terms`].
    pub request: String,
    /// When the challenge lapses, in RFC 3339 form.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires: Option<String>,
    /// The digest of the request body that the challenge is for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// Text for a person. The id does not bind it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// The request header to answer in. An `mppx` extension that draft 00 lacks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub header: Option<String>,
    /// The seller's own data, still encoded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opaque: Option<String>,
}

/// Why a `Payment` challenge cannot be used. Always the seller's fault.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ChallengeError {
    /// The header line is longer than [`MAX_HEADER_BYTES`].
    #[error("the header is {0} bytes long, and the limit is {MAX_HEADER_BYTES}")]
    TooLong(usize),
    /// The start of a piece that is not `name=token` or `name="quoted text"`.
    #[error("{0:?} is not a parameter")]
    Syntax(String),
    /// A required parameter is absent.
    #[error("`{0}` is missing")]
    Missing(&'static str),
    /// A parameter that must have a value is empty.
    #[error("`{0}` is empty")]
    Empty(&'static str),
    /// A parameter appears twice, so two readers could see different terms.
    #[error("`{0}` appears twice")]
    Repeated(&'static str),
    /// `header` cannot be the name of a header.
    #[error("`header` is not a header name")]
    HeaderName,
}

impl Challenge {
    /// Reads every `Payment` challenge in a response's `WWW-Authenticate` lines, in order.
    ///
    /// Other schemes and unknown parameters are ignored, and a broken challenge does not hide
    /// its neighbours.
    pub fn parse_all<'a>(
        lines: impl IntoIterator<Item = &'a str>,
    ) -> Vec<Result<Self, ChallengeError>> {
        let mut challenges = Vec::new();
        for line in lines {
            if line.len() > MAX_HEADER_BYTES {
                challenges.push(Err(ChallengeError::TooLong(line.len())));
                continue;
            }
            let offers = auth_header::offers(line);
            let payments = offers
                .iter()
                .filter(|offer| offer.scheme.eq_ignore_ascii_case(SCHEME));
            challenges.extend(payments.map(Self::from_offer));
        }
        challenges
    }

    /// The value of a `WWW-Authenticate` header.
    pub fn to_header(&self) -> String {
        let parameters = [
            ("id", Some(&self.id)),
            ("realm", Some(&self.realm)),
            ("method", Some(&self.method)),
            ("intent", Some(&self.intent)),
            ("request", Some(&self.request)),
            ("expires", self.expires.as_ref()),
            ("digest", self.digest.as_ref()),
            ("description", self.description.as_ref()),
            ("header", self.header.as_ref()),
            ("opaque", self.opaque.as_ref()),
        ];
        let written: Vec<String> = parameters
            .into_iter()
            .filter_map(|(name, value)| Some(format!("{name}={}", auth_header::quote(value?))))
            .collect();
        format!("{SCHEME} {}", written.join(", "))
    }

    /// Whether this asks for a Stellar payment with the given intent.
    pub fn is_stellar(&self, intent: &str) -> bool {
        self.method == METHOD && self.intent == intent
    }

    /// Decodes `request`.
    pub fn terms<T: DeserializeOwned>(&self) -> Result<T, DecodeError> {
        decode(&self.request)
    }

    /// `expires` as a time, or `None` if it is absent or not RFC 3339.
    pub fn expires_at(&self) -> Option<DateTime<Utc>> {
        let time = DateTime::parse_from_rfc3339(self.expires.as_deref()?).ok()?;
        Some(time.to_utc())
    }

    /// The request header in which the credential must travel.
    pub fn credential_header(&self) -> &str {
        self.header.as_deref().unwrap_or(CREDENTIAL_HEADER)
    }

    /// The id that the specification recommends: an HMAC of the other parameters.
    pub fn bound_id(&self, secret: &[u8]) -> String {
        URL_SAFE_NO_PAD.encode(self.binding(secret).finalize().into_bytes())
    }

    /// Whether `id` is [`Challenge::bound_id`], compared in constant time.
    pub fn is_bound(&self, secret: &[u8]) -> bool {
        URL_SAFE_NO_PAD
            .decode(&self.id)
            .is_ok_and(|id| self.binding(secret).verify_slice(&id).is_ok())
    }

    fn binding(&self, secret: &[u8]) -> Hmac<Sha256> {
        let mut slots = vec![
            self.realm.as_str(),
            &self.method,
            &self.intent,
            &self.request,
            self.expires.as_deref().unwrap_or_default(),
            self.digest.as_deref().unwrap_or_default(),
        ];
        // The default header takes no slot, which keeps the ids of draft 00 valid.
        let header = self.credential_header();
        if !header.eq_ignore_ascii_case(CREDENTIAL_HEADER) {
            slots.push(header);
        }
        slots.push(self.opaque.as_deref().unwrap_or_default());
        Hmac::new_from_slice(secret)
            .map(|mac: Hmac<Sha256>| mac.chain_update(slots.join("|")))
            .expect("HMAC takes a key of any length")
    }

    fn from_offer(offer: &Offer) -> Result<Self, ChallengeError> {
        if let Some(text) = offer.unreadable {
            return Err(ChallengeError::Syntax(text.chars().take(40).collect()));
        }
        let optional = |name: &'static str| {
            let mut found = offer.parameters.iter().filter(|(key, _)| key == name);
            match (found.next(), found.next()) {
                (first, None) => Ok(first.map(|(_, value)| value.clone())),
                _ => Err(ChallengeError::Repeated(name)),
            }
        };
        let present = |name| optional(name)?.ok_or(ChallengeError::Missing(name));
        let filled = |name| match present(name)? {
            value if value.is_empty() => Err(ChallengeError::Empty(name)),
            value => Ok(value),
        };
        let challenge = Self {
            id: filled("id")?,
            realm: present("realm")?,
            method: filled("method")?,
            intent: filled("intent")?,
            request: filled("request")?,
            expires: optional("expires")?,
            digest: optional("digest")?,
            description: optional("description")?,
            header: optional("header")?,
            opaque: optional("opaque")?,
        };
        if !auth_header::is_token(challenge.credential_header()) {
            return Err(ChallengeError::HeaderName);
        }
        Ok(challenge)
    }
}

/// The `digest` parameter for a request body (RFC 9530).
pub fn body_digest(body: &[u8]) -> String {
    format!("sha-256=:{}:", STANDARD.encode(Sha256::digest(body)))
}

/// A time as `expires` and a receipt's `timestamp` spell it.
pub fn timestamp(time: DateTime<Utc>) -> String {
    time.to_rfc3339_opts(SecondsFormat::Millis, true)
}

#[cfg(test)]
mod tests {
    use proptest::option;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const MINIMAL: &str = "Payment id=a, realm=r, method=stellar, intent=charge, request=e30";

    fn parse(line: &str) -> Result<Challenge, ChallengeError> {
        Challenge::parse_all([line]).remove(0)
    }

    fn vector() -> Challenge {
        Challenge {
            id: "OkSczeVYLGkn19rkoeJHzBZF0OfcITh4vjJH-Pyxu2U".into(),
            realm: "shop.test".into(),
            method: "stellar".into(),
            intent: "charge".into(),
            request: "eyJhbW91bnQiOiIxIiwiY3VycmVuY3kiOiJDIn0".into(),
            expires: Some("2030-01-01T00:00:00Z".into()),
            ..Challenge::default()
        }
    }

    #[test]
    fn the_id_matches_the_one_mppx_computes() {
        assert_eq!(vector().bound_id(b"test-secret"), vector().id);
        assert!(vector().is_bound(b"test-secret"));
        assert!(!vector().is_bound(b"other-secret"));
    }

    #[test]
    fn the_id_binds_everything_but_the_description_and_the_default_header() {
        let holds_after = |edit: fn(&mut Challenge)| {
            let mut challenge = vector();
            edit(&mut challenge);
            challenge.is_bound(b"test-secret")
        };
        assert!(holds_after(|c| c.description = Some("x".into())));
        assert!(holds_after(|c| c.header = Some("Authorization".into())));
        assert!(!holds_after(|c| c.realm.push('x')));
        assert!(!holds_after(|c| c.method.push('x')));
        assert!(!holds_after(|c| c.intent.push('x')));
        assert!(!holds_after(|c| c.request.push('x')));
        assert!(!holds_after(|c| c.expires = None));
        assert!(!holds_after(|c| c.digest = Some("x".into())));
        assert!(!holds_after(|c| c.header = Some("x".into())));
        assert!(!holds_after(|c| c.opaque = Some("x".into())));
        assert!(!holds_after(|c| c.id.truncate(8)));
    }

    #[test]
    fn each_defect_is_named() {
        use ChallengeError::*;
        for (from, to, error) in [
            ("id=a, ", "", Missing("id")),
            ("id=a", r#"id="""#, Empty("id")),
            ("realm=r, ", "", Missing("realm")),
            ("id=a", "id=a, ID=b", Repeated("id")),
            ("id=a", "id=a b", Syntax("id=a b".into())),
            ("id=a", r#"id=a, header="Host: x""#, HeaderName),
        ] {
            assert_eq!(parse(&MINIMAL.replace(from, to)), Err(error));
        }
        let long = format!("{MINIMAL}{}", "0".repeat(MAX_HEADER_BYTES));
        assert_eq!(parse(&long), Err(TooLong(long.len())));
    }

    #[test]
    fn challenges_are_found_among_other_schemes_and_broken_neighbours() {
        let first = format!("Bearer abc==, payment id=x, {MINIMAL}, later=1, Basic realm=b");
        let found = Challenge::parse_all([&first, "Digest realm=d", &vector().to_header()]);
        let expected = [
            Err(ChallengeError::Missing("realm")),
            parse(MINIMAL),
            Ok(vector()),
        ];
        assert_eq!(found, expected);
        assert_eq!(found[1].as_ref().unwrap().realm, "r");
    }

    #[test]
    fn the_digest_matches_the_example_of_rfc_9530() {
        assert_eq!(
            body_digest(br#"{"hello": "world"}"#),
            "sha-256=:X48E9qOokqqrvdts8nOJRJN3OWDUoyWxBf7kbu9DBPE=:"
        );
    }

    fn any_challenge() -> impl Strategy<Value = Challenge> {
        let text = || r#"([a-zé=, "\\]|, Payment id=){1,12}"#;
        let maybe = || option::of(text());
        let required = [text(), text(), text(), text(), text()];
        let optional = [maybe(), maybe(), maybe(), maybe()];
        (required, optional, option::of("[A-Za-z-]{1,9}")).prop_map(
            |([id, realm, method, intent, request], optional, header)| {
                let [expires, digest, description, opaque] = optional;
                Challenge {
                    id,
                    realm,
                    method,
                    intent,
                    request,
                    expires,
                    digest,
                    description,
                    header,
                    opaque,
                }
            },
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64,
            rng_seed: RngSeed::Fixed(402),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn challenges_sharing_a_line_come_back_unchanged(
            first in any_challenge(),
            second in any_challenge(),
        ) {
            let (a, b) = (first.to_header(), second.to_header());
            let line = format!(r#"Basic realm="x, y", {a}, Bearer dG9rZW4=, {b}"#);
            prop_assert_eq!(Challenge::parse_all([&*line]), [Ok(first), Ok(second)]);
        }

        #[test]
        fn a_line_cut_short_never_yields_other_values(
            whole in any_challenge(),
            keep in 0..200usize,
        ) {
            let line: String = whole.to_header().chars().take(keep).collect();
            for read in Challenge::parse_all([&*line]).into_iter().flatten() {
                prop_assert_eq!((&read.id, &read.request), (&whole.id, &whole.request));
                prop_assert!(read.expires.is_none() || read.expires == whole.expires);
            }
        }
    }
}
