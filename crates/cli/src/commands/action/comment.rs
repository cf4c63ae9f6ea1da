//! One pull-request comment that each run rewrites.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use reqwest::{Client, Method, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::environment::variable;
use crate::files;

const TIMEOUT: Duration = Duration::from_secs(30);
const PAGE_SIZE: usize = 100;
const MAX_PAGES: usize = 30;
/// A page of the longest comments that GitHub allows, or its largest event.
const MAX_JSON_BYTES: usize = 32 << 20;

/// The pull request that this job runs for.
pub(super) struct PullRequest {
    client: Client,
    api: String,
    repository: String,
    number: u64,
    token: SecretString,
}

#[derive(Deserialize)]
struct Comment {
    id: u64,
    body: Option<String>,
    user: Option<User>,
}

#[derive(Deserialize)]
struct User {
    login: String,
    #[serde(rename = "type")]
    kind: String,
}

#[derive(Debug, thiserror::Error)]
#[error("GitHub answered {0}; commenting needs `pull-requests: write`, which a fork's job lacks")]
struct Forbidden(StatusCode);

impl PullRequest {
    /// From the variables that the runner sets; `None` for any other kind of event.
    pub(super) fn of_this_job(token: SecretString) -> anyhow::Result<Option<Self>> {
        let Some(event) = variable("GITHUB_EVENT_PATH") else {
            return Ok(None);
        };
        let event: Value = serde_json::from_slice(&files::read(Path::new(&event), MAX_JSON_BYTES)?)
            .context("the job's event is not JSON")?;
        let Some(number) = event["pull_request"]["number"].as_u64() else {
            return Ok(None);
        };
        let required = |name| variable(name).with_context(|| format!("{name} is not set"));
        let client = Client::builder()
            .timeout(TIMEOUT)
            .user_agent(concat!("counterfoil/", env!("CARGO_PKG_VERSION")));
        Ok(Some(Self {
            client: client.build()?,
            api: required("GITHUB_API_URL")?,
            repository: required("GITHUB_REPOSITORY")?,
            number,
            token,
        }))
    }

    /// Rewrites the comment that goes by `name`, or makes it.
    pub(super) async fn comment(&self, name: &str, markdown: &str) -> anyhow::Result<()> {
        let marker = format!("<!-- counterfoil:{name} -->");
        let issues = format!("/repos/{}/issues", self.repository);
        let comments = format!("{issues}/{}/comments", self.number);
        let (method, path) = match self.find(&comments, &marker).await? {
            Some(id) => (Method::PATCH, format!("{issues}/comments/{id}")),
            None => (Method::POST, comments),
        };
        let body = json!({"body": format!("{marker}\n\n{markdown}")});
        self.call::<Value>(method, &path, Some(body)).await?;
        Ok(())
    }

    /// Anyone can post the marker, and could then edit the results put into their comment,
    /// so the author has to be this token's user. A job's own token has none and is a bot.
    async fn find(&self, comments: &str, marker: &str) -> anyhow::Result<Option<u64>> {
        let me = match self.call::<User>(Method::GET, "/user", None).await {
            Ok(user) => Some(user.login),
            Err(error) if error.is::<Forbidden>() => None,
            Err(error) => return Err(error),
        };
        let is_me = |user: &User| match &me {
            Some(login) => user.login == *login,
            None => user.kind == "Bot",
        };
        for page in 1..=MAX_PAGES {
            let path = format!("{comments}?per_page={PAGE_SIZE}&page={page}");
            let listed: Vec<Comment> = self.call(Method::GET, &path, None).await?;
            let ours = listed.iter().find(|comment| {
                let body = comment.body.as_deref().unwrap_or_default();
                body.starts_with(marker) && comment.user.as_ref().is_some_and(is_me)
            });
            if ours.is_some() || listed.len() < PAGE_SIZE {
                return Ok(ours.map(|comment| comment.id));
            }
        }
        bail!("it has more than {} comments", MAX_PAGES * PAGE_SIZE)
    }

    async fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: Option<Value>,
    ) -> anyhow::Result<T> {
        let mut request = self
            .client
            .request(method, format!("{}{path}", self.api.trim_end_matches('/')))
            .bearer_auth(self.token.expose_secret())
            .header("accept", "application/vnd.github+json");
        if let Some(body) = body {
            request = request.json(&body);
        }
        let mut response = request.send().await.context("GitHub is unreachable")?;
        let status = response.status();
        if matches!(status, StatusCode::FORBIDDEN | StatusCode::NOT_FOUND) {
            return Err(Forbidden(status).into());
        }
        ensure!(status.is_success(), "GitHub answered {status}");
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            bytes.extend_from_slice(&chunk);
            ensure!(bytes.len() <= MAX_JSON_BYTES, "GitHub's answer is too long");
        }
        serde_json::from_slice(&bytes).context("GitHub's answer is not what its API describes")
    }
}
