//! From the URLs and documents that the user named to the routes worth testing.

use std::path::Path;

use anyhow::{Context, ensure};
use counterfoil_record::Suite;
use futures::{StreamExt, TryStreamExt};
use url::Url;

use super::asker::{Asker, MAX_DOCUMENT_BYTES, Route, Terms};
use super::{Candidate, documents};
use crate::files;
use crate::service::config::web_url;

const MAX_ROUTES: usize = 1000;
const AT_ONCE: usize = 4;

/// A search in progress.
pub(super) struct Search {
    pub(super) asker: Asker,
    /// Whether a POST may go to a route that nothing marks as paid.
    pub(super) may_post: bool,
    pub(super) routes: Vec<Route>,
    pub(super) notes: Vec<String>,
}

impl Search {
    /// A route, a document that lists routes, or the root of a service that has such a document.
    pub(super) async fn add_url(
        &mut self,
        named: Candidate,
        may_discover: bool,
    ) -> anyhow::Result<()> {
        let (url, is_plain) = (named.url.clone(), named.method.is_none());
        let route = self.asker.ask(named).await?;
        if route.status == 402 || !route.terms.is_empty() || !is_plain {
            self.routes.push(route);
            return Ok(());
        }
        let root = url.join("/")?;
        let is_document = |it: &&serde_json::Value| {
            it["paths"].is_object()
                || url.path().contains("/.well-known/")
                || url.path().contains("/discovery/")
        };
        match route
            .document
            .as_ref()
            .filter(is_document)
            .and_then(|it| documents::routes(it, &root))
        {
            Some(listed) => self.add_listed(listed).await,
            None if !may_discover && (url == root || route.status == 404) => Ok(()),
            None if url == root => {
                let listed = self.asker.discover(&root).await?;
                if listed.is_empty() {
                    self.notes.push(format!("{root} lists no routes at /.well-known/x402 or /openapi.json; name each with --url, or give --openapi"));
                }
                self.add_listed(listed).await
            }
            None => {
                self.routes.push(route);
                Ok(())
            }
        }
    }

    /// `base` is where the service is, if the user said. A fetched document's own server is never used.
    pub(super) async fn add_openapi(
        &mut self,
        place: &str,
        base: Option<Url>,
    ) -> anyhow::Result<()> {
        let (document, base) = match web_url(place) {
            Ok(url) => {
                let answer = self.asker.send(Candidate::at(url.clone()), "GET").await?;
                let document = answer.document.with_context(|| {
                    format!(
                        "--openapi answered {}, with no JSON or YAML document",
                        answer.status
                    )
                })?;
                (document, base.unwrap_or(url.join("/")?))
            }
            Err(_) => {
                let document =
                    documents::parse(&files::read_text(Path::new(place), MAX_DOCUMENT_BYTES)?)
                        .with_context(|| format!("{place} is not JSON or YAML"))?;
                let own = documents::server(&document).and_then(|it| web_url(&it).ok());
                (
                    document,
                    base.or(own).with_context(|| {
                        format!("{place} names no server; say where the service is with --url")
                    })?,
                )
            }
        };
        let listed = documents::routes(&document, &base)
            .context("--openapi is not an OpenAPI document: it has no `paths`")?;
        self.add_listed(listed).await
    }

    /// The routes to test, and what the user should know of the search.
    pub(super) fn finish(mut self) -> (Vec<Found>, Vec<String>) {
        let usual = self
            .routes
            .iter()
            .flat_map(|it| &it.terms)
            .map(|it| Terms {
                suite: it.suite,
                network: it.network.clone(),
                ..Terms::default()
            })
            .next();
        let mut found = Vec::new();
        for Route {
            request,
            status,
            terms,
            ..
        } in self.routes
        {
            let described = format!(
                "{} {}",
                request.method.as_deref().unwrap_or_default(),
                request.url.path()
            );
            // A route that should charge and does not is the very thing to test.
            let is_broken = status == 402 || (usual.is_some() && (200..300).contains(&status));
            match terms.as_slice() {
                [] if is_broken => found.push((request, usual.clone().unwrap_or(Terms { suite: Some(Suite::X402), ..Terms::default() }), vec![format!("It answered {status} with no challenge. Remove it if it is meant to be free.")])),
                [] => self.notes.push(format!("{described} answered {status}, not 402, and was not added")),
                _ => found.extend(terms.into_iter().map(|it| (request.clone(), it, Vec::new()))),
            }
        }
        (found, self.notes)
    }

    /// An unpaid request to a free route does whatever that route does, so only a GET goes unasked.
    async fn add_listed(&mut self, listed: Vec<Candidate>) -> anyhow::Result<()> {
        ensure!(
            listed.len() <= MAX_ROUTES,
            "the document lists more than the limit of {MAX_ROUTES} routes; name the paid ones with --url"
        );
        let marks_paid = listed.iter().any(|it| it.is_listed_as_paid);
        let is_safe = |it: &Candidate| {
            it.is_listed_as_paid
                || match it.method.as_deref() {
                    Some("GET") => true,
                    Some("POST") => self.may_post && !marks_paid,
                    _ => false,
                }
        };
        let (safe, unasked): (Vec<_>, Vec<_>) = listed.into_iter().partition(is_safe);
        if !marks_paid && !unasked.is_empty() {
            self.notes.push(format!("{} routes that could change data were not asked, since nothing marks them as paid; name one with --url 'POST URL'", unasked.len()));
        }
        let routes: Vec<_> = futures::stream::iter(safe)
            .map(|it| self.asker.ask(it))
            .buffered(AT_ONCE)
            .try_collect()
            .await?;
        self.routes.extend(
            routes.into_iter().filter(|it| {
                it.request.is_listed_as_paid || it.status == 402 || !it.terms.is_empty()
            }),
        );
        Ok(())
    }
}

/// A route to test, its terms, and what the user should know of it.
type Found = (Candidate, Terms, Vec<String>);
