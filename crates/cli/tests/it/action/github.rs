//! A loopback stand-in for the part of GitHub's API that the Action uses.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::{get, patch};
use axum::{Json, Router};
use serde_json::{Value, json};

use crate::signing::identity_token;
use crate::support::serve;

/// A job's own token, which belongs to no user.
pub(super) const JOB_TOKEN: &str = "job-token-4711";
/// Ana's personal token.
pub(super) const USER_TOKEN: &str = "user-token-4711";
/// The token of a job on a fork's pull request, which can only read.
pub(super) const FORK_TOKEN: &str = "fork-token-4711";
/// What a job with `id-token: write` exchanges for its identity.
pub(super) const REQUEST_TOKEN: &str = "request-token-4711";

type Answer = Result<Json<Value>, StatusCode>;

/// The comments on pull request 7 of `tides/api`. A comment's id is its place.
#[derive(Clone, Default)]
pub(super) struct GitHub(Arc<Mutex<Vec<Value>>>);

impl GitHub {
    pub(super) fn serve(&self) -> String {
        let routes = Router::new()
            .route("/user", get(user))
            .route("/identity", get(identity))
            .route("/repos/tides/api/issues/7/comments", get(list).post(create))
            .route("/repos/tides/api/issues/comments/{id}", patch(update));
        serve(routes.with_state(self.clone()))
    }

    pub(super) fn add(&self, user: Value, body: &Value) -> Value {
        let mut comments = self.comments();
        let comment = json!({"id": comments.len(), "user": user, "body": body});
        comments.push(comment.clone());
        comment
    }

    pub(super) fn bodies(&self) -> Vec<String> {
        let body = |comment: &Value| comment["body"].as_str().unwrap().to_owned();
        self.comments().iter().map(body).collect()
    }

    fn comments(&self) -> MutexGuard<'_, Vec<Value>> {
        self.0.lock().unwrap()
    }
}

fn token(headers: &HeaderMap) -> &str {
    let header = headers.get("authorization").and_then(|it| it.to_str().ok());
    header.unwrap_or_default().trim_start_matches("Bearer ")
}

/// Whom a request writes as. GitHub refuses a request with no user agent.
fn author(headers: &HeaderMap) -> Result<Value, StatusCode> {
    match (token(headers), headers.contains_key("user-agent")) {
        (JOB_TOKEN, true) => Ok(json!({"login": "github-actions[bot]", "type": "Bot"})),
        (USER_TOKEN, true) => Ok(json!({"login": "ana", "type": "User"})),
        _ => Err(StatusCode::FORBIDDEN),
    }
}

async fn user(headers: HeaderMap) -> Answer {
    let user = author(&headers).ok().filter(|it| it["type"] == "User");
    user.map(Json).ok_or(StatusCode::FORBIDDEN)
}

async fn identity(headers: HeaderMap) -> Answer {
    let identity = || Json(json!({"value": identity_token(u32::MAX.into())}));
    let allowed = token(&headers) == REQUEST_TOKEN;
    allowed.then(identity).ok_or(StatusCode::UNAUTHORIZED)
}

async fn list(State(github): State<GitHub>, Query(query): Query<HashMap<String, usize>>) -> Answer {
    let comments = github.comments();
    let page = comments.chunks(query["per_page"]).nth(query["page"] - 1);
    Ok(Json(json!(page.unwrap_or_default())))
}

async fn create(
    State(github): State<GitHub>,
    headers: HeaderMap,
    Json(new): Json<Value>,
) -> Answer {
    Ok(Json(github.add(author(&headers)?, &new["body"])))
}

/// Whoever may write to the repository may edit anyone's comment.
async fn update(
    State(github): State<GitHub>,
    Path(id): Path<usize>,
    headers: HeaderMap,
    Json(new): Json<Value>,
) -> Answer {
    author(&headers)?;
    let comment = &mut github.comments()[id];
    comment["body"] = new["body"].clone();
    Ok(Json(comment.clone()))
}
