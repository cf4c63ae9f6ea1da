//! What a certificate says of the job that signed.

use std::fmt;

use serde::Serialize;
use sigstore_verify::crypto::CertificateInfo;

/// The repository whose job ran the workflow that signed, as its certificate authority saw it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Caller {
    /// The repository's URL.
    pub repository: String,
    /// Its commit.
    pub commit: String,
    /// Whose machine ran the job, such as `github-hosted` or `self-hosted`.
    pub runner: Option<String>,
    /// The URL of the job's log.
    pub run: Option<String>,
}

impl Caller {
    pub(crate) fn of(certificate: &CertificateInfo) -> Option<Self> {
        let claims = &certificate.ci_claims;
        Some(Self {
            repository: claims.source_repository_uri.clone()?,
            commit: claims.source_repository_digest.clone()?,
            runner: claims.runner_environment.clone(),
            run: claims.run_invocation_uri.clone(),
        })
    }
}

impl fmt::Display for Caller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at commit {}", self.repository, self.commit)?;
        match &self.runner {
            Some(runner) => write!(f, ", on a {runner} runner"),
            None => Ok(()),
        }
    }
}
