//! One `[[endpoint]]` as the settings of a run.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use counterfoil_checks::{catalogue, find};
use counterfoil_record::{Headers, RequestShape, Suite};
use counterfoil_runner::Config;
use serde_json::Value;

use super::{Endpoint, Place, Written, expand, expand_some, file, seconds, suggest, web_url};
use crate::environment::variable;
use crate::runs::{body_file, body_text, configure, networks};

/// An endpoint being read.
struct Reading<'a> {
    written: &'a Written,
    place: &'a Place,
    index: String,
    own: &'a file::Endpoint,
}

impl Written {
    pub(super) fn endpoint(&self, index: usize, place: &Place) -> anyhow::Result<Endpoint> {
        let own = &self.file.endpoint[index];
        let reading = Reading {
            written: self,
            place,
            index: index.to_string(),
            own,
        };
        let config = reading.config()?;
        let known = own
            .known
            .iter()
            .map(|(id, reason)| Ok((check_of(config.suite, id)?, reason.clone())));
        Ok(Endpoint {
            name: own.name.clone(),
            known: reading.at("known", known.collect())?,
            config,
        })
    }
}

impl Reading<'_> {
    fn config(&self) -> anyhow::Result<Config> {
        let (own, outer) = (self.own, &self.place.settings);
        let suite = own.suite.map_or(Suite::X402, Suite::from);
        self.refuse_keys_of_other_suites(suite)?;
        let target = self.url(&own.path, &own.url, ["path", "url"])?;
        let target = self.at("", target.context("it needs a `path` or a `url`"))?;
        let mut config = configure(suite, &target)?;
        let text = |key, own: &Option<String>, outer: &Option<String>| {
            self.at(key, expand_some(&own.clone().or(outer.clone())))
        };
        if let Some(network) = text("network", &own.network, &outer.network)? {
            config = networks::on_network(config, &network, variable)?;
        }
        config.asset = text("asset", &own.asset, &outer.asset)?;
        // A facilitator is paid at an account of the tester's own.
        config.pay_to =
            text("pay_to", &own.pay_to, &outer.pay_to)?.filter(|_| suite != Suite::Facilitator);
        config.price = own.price.map(Into::into);
        config.public = own
            .public
            .clone()
            .or(outer.public.clone())
            .unwrap_or_default();
        config.jobs = own.jobs.or(outer.jobs).unwrap_or(config.jobs);
        config.rate = outer.rate;
        config.max_wait = own
            .max_wait
            .or(outer.max_wait)
            .map_or(config.max_wait, |it| Duration::from_secs(it.min(3600)));
        config.expect_body = self.at(
            "expect_body",
            own.expect_body.as_deref().map(expand).transpose(),
        )?;
        config.lifetime = own.lifetime.or(outer.lifetime);
        config.timeout = self.at(
            "timeout",
            own.timeout
                .or(outer.timeout)
                .map_or(Ok(config.timeout), seconds),
        )?;
        let request = self.request()?;
        if let Some(reject) = &own.reject {
            config.reject_url = self.url(&reject.path, &reject.url, ["reject"; 2])?;
            let shape = self.at("reject", rejected(reject, &request))?;
            self.at("reject", (config.reject_url.is_some() || shape != request).then_some(()).context("it must differ from the endpoint's own request in its path, method, headers or body"))?;
            config.options.reject = Some(shape);
        }
        let options = &mut config.options;
        options.request = Some(request);
        options.only = self.at(
            "only",
            own.only.iter().map(|id| check_of(suite, id)).collect(),
        )?;
        options.slow = own.slow.or(outer.slow).unwrap_or(false);
        options.authorized_by = text("authorized_by", &None, &outer.authorized_by)?;
        let channel = &mut options.channel;
        channel.contract = text("channel", &own.channel, &None)?.or(channel.contract.take());
        channel.expect_token = text("expect_token", &own.expect_token, &None)?;
        channel.expect_from = text("expect_from", &own.expect_from, &None)?;
        channel.expect_to = text("expect_to", &own.expect_to, &None)?;
        channel.expect_refund_period = own.expect_refund_period;
        if suite == Suite::MppChannel {
            channel.expect_to = channel.expect_to.take().or(config.pay_to.take());
            channel.expect_token = channel.expect_token.take().or(config.asset.take());
        }
        self.at(
            "",
            config.check().map_err(|error| {
                anyhow!(
                    error
                        .to_string()
                        .replace("add --method POST", "set `method`")
                )
            }),
        )?;
        Ok(config)
    }

    fn refuse_keys_of_other_suites(&self, suite: Suite) -> anyhow::Result<()> {
        let own = self.own;
        let keys = [
            ("reject", own.reject.is_some(), Suite::X402),
            ("price", own.price.is_some(), Suite::Facilitator),
            ("channel", own.channel.is_some(), Suite::MppChannel),
            (
                "expect_token",
                own.expect_token.is_some(),
                Suite::MppChannel,
            ),
            ("expect_from", own.expect_from.is_some(), Suite::MppChannel),
            ("expect_to", own.expect_to.is_some(), Suite::MppChannel),
            (
                "expect_refund_period",
                own.expect_refund_period.is_some(),
                Suite::MppChannel,
            ),
        ];
        match keys
            .into_iter()
            .find(|(_, given, of)| *given && *of != suite)
        {
            Some((key, _, of)) => self.at(key, Err(anyhow!("it is only for the suite {of}"))),
            None => Ok(()),
        }
    }

    /// `keys` are where to place an error in the path, and in the URL.
    fn url(
        &self,
        path: &Option<String>,
        url: &Option<String>,
        keys: [&str; 2],
    ) -> anyhow::Result<Option<String>> {
        let url = match (
            self.at(keys[0], expand_some(path))?,
            self.at(keys[1], expand_some(url))?,
        ) {
            (None, None) => return Ok(None),
            (Some(_), Some(_)) => {
                return self.at(keys[1], Err(anyhow!("give a `path` or a `url`, not both")));
            }
            (None, Some(url)) => url,
            (Some(path), None) if path.contains("://") && !path.starts_with('/') => {
                return self.at(keys[0], Err(anyhow!("a whole URL goes in `url`")));
            }
            (Some(path), None) => {
                let base = self.at("base_url", expand_some(&self.place.settings.base_url))?;
                let base = self.at(
                    keys[0],
                    base.context("a path needs `base_url`, above the first table"),
                )?;
                let has_no_query = |it: url::Url| {
                    (it.query().is_none() && it.fragment().is_none())
                        .then_some(())
                        .context("a query goes in each endpoint's `path`")
                };
                self.at("base_url", web_url(&base).and_then(has_no_query))?;
                format!(
                    "{}/{}",
                    base.trim_end_matches('/'),
                    path.strip_prefix('/').unwrap_or(&path)
                )
            }
        };
        Ok(Some(self.at(keys[1], web_url(&url))?.into()))
    }

    fn request(&self) -> anyhow::Result<RequestShape> {
        let (own, mut request) = (self.own, RequestShape::default());
        for headers in [
            &self.place.outer_headers,
            &self.place.settings.headers,
            &own.headers,
        ] {
            self.at("headers", add_headers(&mut request.headers, headers))?;
        }
        request.method = own.method.clone().unwrap_or(request.method);
        request.body = match (
            &own.body,
            self.at("body_file", expand_some(&own.body_file))?,
        ) {
            (Some(_), Some(_)) => {
                return self.at(
                    "body_file",
                    Err(anyhow!("give `body` or `body_file`, not both")),
                );
            }
            (Some(given), None) => Some(self.at("body", body(given))?),
            (None, Some(path)) => {
                Some(self.at("body_file", body_file(&self.written.folder().join(path)))?)
            }
            (None, None) => None,
        };
        Ok(request)
    }

    /// Places an error at a key, wherever that was inherited from, or else at the endpoint.
    fn at<T>(&self, key: &str, result: anyhow::Result<T>) -> anyhow::Result<T> {
        result.map_err(|error| {
            let (source, own) = (&self.written.source, vec!["endpoint", &self.index, key]);
            let inherited = self.written.steps_to(self.place, key);
            let steps = if !source.has(&own) && source.has(&inherited) {
                inherited
            } else {
                own
            };
            let key = if key.is_empty() {
                String::new()
            } else {
                format!("`{key}` of ")
            };
            source.at(
                &steps,
                format!("{key}endpoint {}: {error:#}", self.own.name),
            )
        })
    }
}

fn rejected(reject: &file::Reject, request: &RequestShape) -> anyhow::Result<RequestShape> {
    let mut shape = request.clone();
    add_headers(&mut shape.headers, &reject.headers)?;
    shape.method = reject.method.clone().unwrap_or(shape.method);
    let takes_body = !["GET", "HEAD"]
        .iter()
        .any(|it| shape.method.eq_ignore_ascii_case(it));
    shape.body = reject
        .body
        .as_ref()
        .map(body)
        .transpose()?
        .or(shape.body.filter(|_| takes_body));
    Ok(shape)
}

fn add_headers(headers: &mut Headers, more: &BTreeMap<String, String>) -> anyhow::Result<()> {
    for (name, value) in more {
        headers.set(name.trim(), expand(value)?.trim());
    }
    Ok(())
}

/// Variables are expanded before JSON is written, so that a quote in one stays inside its string.
fn body(given: &Value) -> anyhow::Result<String> {
    fn expand_all(value: &mut Value) -> anyhow::Result<()> {
        match value {
            Value::String(text) => *text = expand(text)?,
            Value::Array(items) => items.iter_mut().try_for_each(expand_all)?,
            Value::Object(fields) => {
                ensure!(
                    !fields.keys().any(|it| it.starts_with("$__toml")),
                    "JSON has no dates, so put the date in quotes"
                );
                fields.values_mut().try_for_each(expand_all)?;
            }
            _ => {}
        }
        Ok(())
    }
    let mut body = given.clone();
    expand_all(&mut body)?;
    Ok(body_text(body))
}

/// A check's id as the catalogue spells it.
fn check_of(suite: Suite, id: &str) -> anyhow::Result<String> {
    if let Some(check) = find(id.trim()).filter(|it| it.suites.contains(&suite)) {
        return Ok(check.id.to_string());
    }
    let ids = catalogue()
        .iter()
        .filter(|it| it.suites.contains(&suite))
        .map(|it| &*it.id);
    bail!(
        "`{id}` is not a check of the {suite} suite; {}",
        suggest(id, ids)
    )
}
