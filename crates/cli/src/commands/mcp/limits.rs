//! What was fixed at start-up, and holding each call's arguments to it.

use std::path::{Component, Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, bail, ensure};
use counterfoil_checks::rail::Rail;
use counterfoil_network::http::is_loopback;
use counterfoil_record::RequestShape;
use counterfoil_runner::SpendCap;
use counterfoil_verify::Policy;
use schemars::JsonSchema;
use serde::Serialize;
use url::Url;

use crate::environment::inherited;
use crate::runs::networks::public_rpc;
use crate::service::config::Service;

const METHODS: [&str; 6] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"];

/// These would send a request somewhere other than its URL says, or split it in two.
const ROUTING_HEADERS: [&str; 5] = [
    "host",
    "connection",
    "content-length",
    "transfer-encoding",
    "upgrade",
];

pub(super) struct Limits {
    /// Every run gets a clone, and clones share one total.
    pub(super) cap: SpendCap,
    pub(super) destructive: bool,
    /// The one client that may be run. No argument can name a program.
    pub(super) buyer: Option<Vec<String>>,
    /// The RPC that every run must use, if one was named.
    pub(super) rpc_url: Option<String>,
    /// What may be tested. Empty means anything.
    pub(super) sites: Vec<Site>,
    /// Where records may be read.
    pub(super) folders: Vec<PathBuf>,
    pub(super) policy: Policy,
    /// What `service_run` tests.
    pub(super) service: Option<Service>,
}

/// Who chose a run's RPC.
#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(super) enum RpcSource {
    Default,
    Argument,
    StartUp,
}

/// An origin, or every port of one.
#[derive(Clone)]
pub(super) struct Site {
    url: Url,
    any_port: bool,
}

impl Limits {
    pub(super) fn admit_target(&self, target: &str) -> anyhow::Result<()> {
        let url = Url::parse(target.trim()).context("target is not a URL")?;
        ensure!(
            self.sites.is_empty() || self.sites.iter().any(|site| site.holds(&url)),
            "the server was started with --allow-target or --config, and this target is not among them"
        );
        Ok(())
    }

    /// An RPC states a token's decimals and a transaction's fee, so a hostile one could undo the
    /// cap. A run that signs takes only the default or a local one from an argument.
    pub(super) fn choose_rpc(
        &self,
        rail: Option<Rail>,
        asked: Option<&str>,
        signs: bool,
    ) -> anyhow::Result<(Option<String>, RpcSource)> {
        let asked = asked.map(Url::parse).transpose();
        let asked = asked.context("rpcUrl is not a URL")?;
        let is = |url: &Url, other| Url::parse(other).is_ok_and(|other| *url == other);
        let own = rail
            .filter(|it| !it.has_seals())
            .and_then(|it| inherited(it.rpc_variable()));
        match (own.as_ref().or(self.rpc_url.as_ref()), asked) {
            (Some(fixed), Some(url)) if !is(&url, fixed) => {
                bail!("the RPC was fixed when the server started; leave out rpcUrl")
            }
            (Some(fixed), _) => Ok((Some(fixed.clone()), RpcSource::StartUp)),
            (None, Some(url)) if signs && !is_loopback(&url) && !is(&url, public_rpc(rail)) => {
                bail!(
                    "a run that pays takes only a loopback rpcUrl; set readOnly, or have the user \
                 start the server with --rpc-url"
                )
            }
            (None, Some(url)) => {
                ensure!(
                    self.admit_target(url.as_str()).is_ok() || is(&url, public_rpc(rail)),
                    "the server was started with --allow-target, and this rpcUrl is not among them"
                );
                Ok((Some(url.into()), RpcSource::Argument))
            }
            (None, None) => Ok((None, RpcSource::Default)),
        }
    }

    pub(super) fn admit_record(&self, path: &Path) -> anyhow::Result<PathBuf> {
        self.admit(path, Path::is_file, "record is not a file")
    }

    pub(super) fn admit_folder(&self, path: &Path) -> anyhow::Result<PathBuf> {
        self.admit(path, Path::is_dir, "baseline is not a folder")
    }

    /// The path, with links followed. The refusal is the same whether or not it exists.
    fn admit(
        &self,
        path: &Path,
        fits: fn(&Path) -> bool,
        refusal: &str,
    ) -> anyhow::Result<PathBuf> {
        // A way in through `..` would show whether the folder before it exists.
        let climbs = path.components().any(|part| part == Component::ParentDir);
        let real = path.canonicalize().ok().filter(|it| fits(it) && !climbs);
        let within = |folder: &PathBuf| {
            let inner = real.as_ref()?.strip_prefix(folder.canonicalize().ok()?);
            Some(folder.join(inner.ok()?))
        };
        self.folders.iter().find_map(within).with_context(|| format!("{refusal} under evidence/, or under a folder that the server was given with --allow-read"))
    }
}

pub(super) fn admit_request(request: &RequestShape) -> anyhow::Result<()> {
    let is = |given: &str, name: &str| given.trim().eq_ignore_ascii_case(name);
    ensure!(
        METHODS.iter().any(|it| is(&request.method, it)),
        "method must be one of {}",
        METHODS.join(", ")
    );
    for name in ROUTING_HEADERS {
        let given = request.headers.0.iter().any(|(it, _)| is(it, name));
        ensure!(!given, "headers cannot set {name}");
    }
    Ok(())
}

impl Site {
    /// The origin of a URL.
    pub(super) fn of(url: &str) -> anyhow::Result<Self> {
        Ok(Self {
            url: url.parse()?,
            any_port: false,
        })
    }

    fn holds(&self, url: &Url) -> bool {
        match self.any_port {
            true => (url.scheme(), url.host()) == (self.url.scheme(), self.url.host()),
            false => url.origin() == self.url.origin(),
        }
    }
}

impl FromStr for Site {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().trim_end_matches('/');
        let origin = text.strip_suffix(":*");
        // A path or a wildcard would look like a narrower or wider limit than it is.
        let is_origin = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && url.as_str() == url.origin().ascii_serialization() + "/"
                && !url.as_str().contains('*')
        };
        let url = Url::parse(origin.unwrap_or(text)).ok().filter(is_origin);
        Ok(Self {
            url: url.ok_or("expected an origin with no path, such as https://api.example.org")?,
            any_port: origin.is_some(),
        })
    }
}

#[cfg(test)]
mod tests {
    use counterfoil_verify::Source;

    use super::*;

    #[test]
    fn a_site_holds_its_own_origin_and_nothing_that_resembles_it() {
        let holds = |site: &str, url: &str| {
            let site: Site = site.parse().unwrap();
            site.holds(&url.parse().unwrap())
        };
        assert!(holds(" https://API.test/ ", "https://api.test:443/a?b"));
        assert!(holds("http://localhost:*", "http://localhost:4021/a"));
        for other in [
            "http://api.test",
            "https://api.test:8443",
            "https://api.test.evil.test",
            "https://api.test@evil.test",
            r"https://evil.test\@api.test",
        ] {
            assert!(!holds("https://api.test", other), "{other}");
        }
        for text in [
            "api.test",
            "https://api.test/v1",
            "https://*.test",
            "file:///",
        ] {
            assert!(text.parse::<Site>().is_err(), "{text}");
        }
    }

    #[test]
    fn only_a_run_that_signs_nothing_takes_a_remote_rpc_from_an_argument() {
        let limits = Limits {
            buyer: None,
            cap: SpendCap::default(),
            destructive: false,
            service: None,
            rpc_url: None,
            sites: Vec::new(),
            folders: Vec::new(),
            policy: Policy::new(Source::Offline),
        };
        let allows = |url, signs| limits.choose_rpc(None, Some(url), signs).is_ok();
        assert!(allows("https://rpc.test", false));
        assert!(!allows("https://rpc.test", true));
        assert!(!allows("http://localhost.rpc.test", true));
        assert!(allows("http://[::1]:8000", true));
        assert!(allows(public_rpc(None), true));
    }
}
