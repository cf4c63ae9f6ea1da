//! The inputs of `action.yml`, which arrive as variables and never pass through a shell.

use anyhow::{Context, bail, ensure};
use secrecy::SecretString;

use crate::environment::variable;

/// What the workflow asked for.
pub(super) struct Inputs {
    /// Safe as a file name and inside an HTML comment.
    pub(super) name: String,
    subject: Subject,
    arguments: Vec<String>,
    pub(super) pay: bool,
    pub(super) rpc_url: Option<String>,
    pub(super) seal: bool,
    /// The flags for `attest`, if the record is to be signed.
    pub(super) sign: Option<Vec<String>>,
    pub(super) trusted_root: Option<String>,
    /// The token, if there is to be a comment.
    pub(super) comment: Option<SecretString>,
}

enum Subject {
    Service {
        command: &'static str,
        url: String,
    },
    Client {
        command: &'static str,
        words: Vec<String>,
    },
    /// A whole service: the flags of `run` that say which.
    Config(Vec<String>),
}

impl Inputs {
    pub(super) fn read() -> anyhow::Result<Self> {
        let name = input("name").unwrap_or_else(|| "counterfoil".to_owned());
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
        ensure!(
            name.chars().all(is_plain) && !name.starts_with('-') && name.len() <= 64,
            "`name` must be up to 64 letters, digits, hyphens and underscores"
        );
        let subject = match (input("target"), words("client-command")?, input("config")) {
            (Some(url), client, None) if client.is_empty() => Subject::Service {
                command: command_of_suite()?,
                url,
            },
            (None, client, None) if !client.is_empty() => Subject::Client {
                command: match input("suite").as_deref() {
                    Some("buyer") => "buyer",
                    _ => "retry",
                },
                words: client,
            },
            (None, client, Some(_)) if client.is_empty() => Subject::Config(service_flags()),
            _ => bail!("give either `target` or `client-command` or `config`"),
        };
        let pay = switch("pay", false)?;
        ensure!(
            !(pay && matches!(subject, Subject::Client { .. })),
            "`pay` is for a target; a client is tested on no public chain"
        );
        let services = ["rekor-url", "fulcio-url"].into_iter();
        let services = services.filter_map(|name| Some(format!("--{name}={}", input(name)?)));
        let comment = switch("comment", true)?;
        Ok(Self {
            name,
            subject,
            arguments: words("arguments")?,
            pay,
            rpc_url: input("rpc-url"),
            seal: switch("seal", true)?,
            sign: switch("sign", false)?.then(|| services.collect()),
            trusted_root: input("trusted-root"),
            comment: input("github-token").filter(|_| comment).map(Into::into),
        })
    }

    pub(super) fn is_whole_service(&self) -> bool {
        matches!(self.subject, Subject::Config(_))
    }

    /// The arguments of the run. Ours come first, where nothing in `arguments` can undo them.
    pub(super) fn run_arguments(&self, out: &str) -> Vec<String> {
        let mut all = match &self.subject {
            Subject::Service { command, url } => vec![
                (*command).into(),
                format!("--target={url}"),
                "--require-pass".into(),
            ],
            Subject::Config(flags) => [&["run".into(), "--json".into()], &flags[..]].concat(),
            Subject::Client { command, .. } => vec![
                (*command).into(),
                "test".into(),
                format!("--name={}", self.name),
            ],
        };
        all.push(format!("--out={out}"));
        if !self.pay && !matches!(self.subject, Subject::Client { .. }) {
            all.push("--read-only".into());
        }
        all.extend_from_slice(&self.arguments);
        if let Subject::Client { words: client, .. } = &self.subject {
            all.push("--".into());
            all.extend_from_slice(client);
        }
        all
    }
}

fn input(name: &str) -> Option<String> {
    variable(&format!("INPUT_{}", name.to_uppercase().replace('-', "_")))
}

/// A slip such as `yes` must neither pay nor be passed over.
fn switch(name: &str, default: bool) -> anyhow::Result<bool> {
    let value = input(name).map_or(Ok(default), |value| value.to_lowercase().parse());
    value
        .ok()
        .with_context(|| format!("`{name}` must be true or false"))
}

fn words(name: &str) -> anyhow::Result<Vec<String>> {
    shlex::split(&input(name).unwrap_or_default())
        .with_context(|| format!("`{name}` has a quote that is not closed"))
}

fn command_of_suite() -> anyhow::Result<&'static str> {
    Ok(match input("suite").as_deref() {
        None | Some("x402") => "test",
        Some("mpp-charge") => "mpp-charge",
        Some("mpp-channel") => "mpp-channel",
        Some("facilitator") => "facilitator",
        Some("buyer") => bail!("`suite: buyer` takes `client-command`, not `target`"),
        Some(_) => bail!("`suite` must be x402, mpp-charge, mpp-channel or facilitator"),
    })
}

fn service_flags() -> Vec<String> {
    let flag = |(name, flag)| Some(format!("--{flag}={}", input(name)?));
    let mut flags: Vec<_> = [
        ("config", "config"),
        ("environment", "env"),
        ("baseline", "baseline"),
    ]
    .into_iter()
    .filter_map(flag)
    .collect();
    let endpoints = input("endpoints").unwrap_or_default().replace(',', " ");
    flags.extend(
        endpoints
            .split_whitespace()
            .map(|it| format!("--endpoint={it}")),
    );
    flags
}
