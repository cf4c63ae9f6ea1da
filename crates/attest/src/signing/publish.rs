//! The two steps that use the network: entering a signature in a Rekor log, and signing
//! with a short-lived certificate from Fulcio.

use std::collections::BTreeMap;
use std::error::Error;
use std::time::Duration;

use sigstore_oidc::IdentityToken;
use sigstore_rekor::LogEntry;
use sigstore_sign::reqwest::{self, Client, Response, StatusCode, Url};
use sigstore_sign::{SigningContext, SigningServices};
use sigstore_verify::types::{KindVersion, PemContent, SignatureContent};

use super::bundle::statement;
use crate::{Bundle, Digest, MAX_BUNDLE_BYTES, Predicate, PublicKey};

/// The public Sigstore instance's log (Rekor v1).
pub const PUBLIC_REKOR: &str = "https://rekor.sigstore.dev";
/// The public Sigstore instance's certificate authority.
pub const PUBLIC_FULCIO: &str = "https://fulcio.sigstore.dev";
/// Holds an OpenID Connect token for keyless signing; cosign reads the same name.
pub const TOKEN_VARIABLE: &str = "SIGSTORE_ID_TOKEN";

const TIMEOUT: Duration = Duration::from_secs(30);
const QUOTED_CHARACTERS: usize = 300;

/// Why nothing was published.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
#[non_exhaustive]
pub enum PublishError {
    #[error(
        "keyless signing needs an identity: set {TOKEN_VARIABLE}, \
         or on GitHub Actions give the job the permission `id-token: write`"
    )]
    NoToken,
    #[error("this job was given no identity; on GitHub Actions it needs `id-token: write` ({0})")]
    CiToken(String),
    #[error("the identity token cannot be used: {0}")]
    Token(String),
    #[error("the log could not be reached: {0}")]
    Unreachable(String),
    #[error("the log refused the entry with HTTP {status}: {body}")]
    Refused { status: u16, body: String },
    #[error("the log's answer is not a Rekor v1 entry: {0}")]
    Answer(String),
    #[error("keyless signing failed: {0}")]
    Keyless(String),
}

/// Enters a bundle signed by `key` in a Rekor v1 log, and returns it with the proof.
/// An entry that is there already is fetched, so this can safely be repeated.
pub async fn anchor(bundle: Bundle, key: &PublicKey, rekor: &Url) -> Result<Bundle, PublishError> {
    let Bundle(mut bundle) = bundle;
    let SignatureContent::DsseEnvelope(envelope) = &bundle.content else {
        unreachable!("this crate makes only DSSE bundles");
    };
    let proposal = serde_json::json!({
        "apiVersion": "0.0.1",
        "kind": "dsse",
        "spec": {"proposedContent": {
            "envelope": serde_json::json!(envelope).to_string(),
            "verifiers": [PemContent::new(key.to_pem().into_bytes())],
        }},
    });
    let client = client(rekor)?;
    let entries = format!("{}/api/v1/log/entries", base(rekor));
    let request = client.post(&entries).json(&proposal);
    let mut response = request.send().await.map_err(unreachable)?;
    if let Some(uuid) = existing_entry(&response) {
        let request = client.get(format!("{entries}/{uuid}"));
        response = request.send().await.map_err(unreachable)?;
    }
    let entry = read_entry(response)
        .await?
        .to_bundle_entry(KindVersion::DsseV001)
        .map_err(answer)?;
    if entry.inclusion_proof.is_none() {
        return Err(answer("it has no inclusion proof"));
    }
    bundle.verification_material.tlog_entries = vec![entry];
    Ok(Bundle(bundle))
}

/// The token in [`TOKEN_VARIABLE`], or else the one that a CI system offers this job.
pub async fn identity_token() -> Result<String, PublishError> {
    match std::env::var(TOKEN_VARIABLE) {
        Ok(token) if !token.trim().is_empty() => Ok(token),
        _ => match IdentityToken::detect_ambient().await {
            Ok(Some(token)) => Ok(token.expose_secret().to_owned()),
            Ok(None) => Err(PublishError::NoToken),
            Err(error) => Err(PublishError::CiToken(causes(&error))),
        },
    }
}

/// Signs with a throwaway key that Fulcio certifies for the token's identity. The
/// certificate lasts minutes, so the signature is always logged, which dates it.
pub async fn sign_keyless(
    digest: &Digest,
    predicate: &Predicate,
    token: &str,
    fulcio: &Url,
    rekor: &Url,
) -> Result<Bundle, PublishError> {
    // The parser's own message can quote the token.
    let token = IdentityToken::from_jwt(token.trim())
        .map_err(|_| PublishError::Token("it is not a JWT with iss, sub and exp".into()))?;
    if token.is_expired() {
        return Err(PublishError::Token("it has expired".into()));
    }
    let secret = token.expose_secret().to_owned();
    SigningContext::new(SigningServices::new(base(fulcio), base(rekor)))
        .with_http_client(client(fulcio)?)
        .signer(token)
        .sign_raw_statement(&statement(digest, predicate, None))
        .await
        .map(Bundle)
        .map_err(|error| PublishError::Keyless(clip(&causes(&error).replace(&secret, "[token]"))))
}

/// Redirects are not followed: one could carry an identity token to another host.
fn client(service: &Url) -> Result<Client, PublishError> {
    let mut builder = Client::builder()
        .timeout(TIMEOUT)
        .redirect(reqwest::redirect::Policy::none());
    if matches!(
        service.host_str(),
        Some("localhost" | "127.0.0.1" | "[::1]")
    ) {
        builder = builder.no_proxy();
    }
    builder.build().map_err(unreachable)
}

fn base(service: &Url) -> &str {
    service.as_str().trim_end_matches('/')
}

/// Rekor answers a repeat with 409 and the entry's address. Only the identifier is taken
/// from it, so the follow-up goes to the same log.
fn existing_entry(response: &Response) -> Option<String> {
    let location = response.headers().get("location")?.to_str().ok()?;
    let uuid = location.rsplit('/').next()?;
    let is_uuid = !uuid.is_empty() && uuid.bytes().all(|byte| byte.is_ascii_hexdigit());
    (response.status() == StatusCode::CONFLICT && is_uuid).then(|| uuid.to_owned())
}

async fn read_entry(mut response: Response) -> Result<LogEntry, PublishError> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_BUNDLE_BYTES {
            return Err(answer(format!("it exceeds {MAX_BUNDLE_BYTES} bytes")));
        }
    }
    if !response.status().is_success() {
        return Err(PublishError::Refused {
            status: response.status().as_u16(),
            body: clip(&String::from_utf8_lossy(&body)),
        });
    }
    let entries: BTreeMap<String, LogEntry> = serde_json::from_slice(&body).map_err(answer)?;
    let entry = entries.into_values().next();
    entry.ok_or_else(|| answer("it is empty"))
}

fn unreachable(error: reqwest::Error) -> PublishError {
    PublishError::Unreachable(causes(&error.without_url()))
}

fn answer(reason: impl ToString) -> PublishError {
    PublishError::Answer(clip(&reason.to_string()))
}

/// An error and its root cause, which is where an HTTP client keeps the useful part.
fn causes(error: &(dyn Error + 'static)) -> String {
    let message = error.to_string();
    match std::iter::successors(error.source(), |&cause| cause.source()).last() {
        Some(root) if !message.contains(&root.to_string()) => format!("{message}: {root}"),
        _ => message,
    }
}

fn clip(text: &str) -> String {
    text.trim().chars().take(QUOTED_CHARACTERS).collect()
}
