//! What a call does: arguments to settings, then the same functions as the commands use.

use std::time::Duration;

use anyhow::ensure;
use counterfoil_checks::rail::Rail;
use counterfoil_network::Rpc;
use counterfoil_record::{ChannelOptions, CheckResult, Headers, RequestShape, Suite};
use counterfoil_runner::{Config, Progress, forecast};
use counterfoil_verify::{Source, Verifier};
use counterfoil_wire::stellar::to_decimal;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::arguments::Arguments;
use super::limits::{Limits, RpcSource, admit_request};
use super::progress::Reporter;
use crate::commands::buyer;
use crate::commands::suite::dry_run;
use crate::environment::variable;
use crate::runs::{Report, Turns, body_text, configure, execute, networks};

/// The result of one run.
#[derive(Serialize, JsonSchema)]
pub(super) struct Outcome {
    #[serde(flatten)]
    report: Report,
    /// The RPC that the verdicts rest on. Absent if the run did not use one.
    #[serde(skip_serializing_if = "Option::is_none")]
    rpc: Option<RpcUsed>,
    /// What has been signed, in whole tokens, whether or not a target took it.
    spend: Spend,
    /// For a dry run: the plan, and the most that it could spend in base units.
    #[serde(skip_serializing_if = "Option::is_none", rename = "dryRun")]
    #[schemars(with = "Option<rmcp::model::JsonObject>")]
    dry_run: Option<Value>,
    /// Other networks that the target offers, and for which the server has a key. To test one, call again with it as `network`.
    #[serde(
        rename = "otherNetworks",
        skip_serializing_if = "Vec::is_empty",
        default
    )]
    other_networks: Vec<&'static str>,
    /// On EVM and Solana: what it costs that the record cannot be sealed.
    #[serde(rename = "noSeal", skip_serializing_if = "Option::is_none")]
    no_seal: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct RpcUsed {
    /// Its scheme, host and port.
    origin: String,
    /// Who chose it.
    source: RpcSource,
    /// Whether it is the public testnet's.
    is_default: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Spend {
    /// By this call.
    signed: String,
    /// By all calls since the server started.
    process_signed: String,
    /// The most that the server will sign before it is restarted.
    process_cap: String,
}

pub(super) async fn test(
    suite: Suite,
    arguments: Arguments,
    limits: &Limits,
    turns: &Turns,
    reporter: &Reporter,
    cancelled: impl Future<Output = ()>,
) -> anyhow::Result<Outcome> {
    let is_dry = arguments.dry_run;
    let (config, source, other_networks) = settings(suite, arguments, limits).await?;
    if is_dry {
        let forecast = tokio::select! {
            forecast = forecast(config) => forecast?,
            () = cancelled => anyhow::bail!("cancelled"),
        };
        return Ok(Outcome {
            report: Report::empty(),
            rpc: None,
            spend: Spend::since(limits.cap.signed(), limits),
            dry_run: Some(dry_run::json(&forecast)),
            other_networks,
            no_seal: None,
        });
    }
    let public = networks::public_rpc(config.rail());
    let url = config.rpc_url.as_deref().unwrap_or(public);
    let rpc = RpcUsed {
        origin: Rpc::new(url)?.origin(),
        source,
        is_default: url.trim_end_matches('/') == public,
    };
    let mut cancelled = std::pin::pin!(cancelled);
    let _turn = take_turn(turns, reporter, &mut cancelled).await?;
    let before = limits.cap.signed();
    let tell = |progress: Progress<'_>| match progress {
        Progress::Stage(stage) => reporter.tell(stage),
        Progress::Verdict(it) => reporter.tell(format!("{} {} {}", it.status, it.id, it.name)),
        _ => {}
    };
    let finished = execute(config, None, tell, turns.closing_or(cancelled)).await?;
    Ok(Outcome {
        report: Report::of(&finished),
        other_networks,
        no_seal: counterfoil_checks::rail::no_seal(&finished.record.run),
        rpc: (!finished.record.run.options.chainless).then_some(rpc),
        spend: Spend::since(before, limits),
        dry_run: None,
    })
}

pub(super) async fn take_turn<'a>(
    turns: &'a Turns,
    reporter: &Reporter,
    cancelled: impl Future<Output = ()>,
) -> anyhow::Result<tokio::sync::MutexGuard<'a, ()>> {
    reporter.tell("waiting for any earlier run to end");
    tokio::select! { biased; () = cancelled => anyhow::bail!("cancelled"), turn = turns.take() => turn }
}

impl Spend {
    /// `before` is what the cap had counted when the call began.
    pub(super) fn since(before: i128, limits: &Limits) -> Self {
        Self {
            signed: to_decimal(limits.cap.signed() - before),
            process_signed: to_decimal(limits.cap.signed()),
            process_cap: to_decimal(limits.cap.total()),
        }
    }
}

pub(super) async fn buyer(
    given: Arguments,
    limits: &Limits,
    turns: &Turns,
    reporter: &Reporter,
    cancelled: impl Future<Output = ()>,
) -> anyhow::Result<Report> {
    let named = [
        ("network", given.network),
        ("protocol", given.protocol),
        ("budget", given.budget),
    ]
    .into_iter()
    .filter_map(|(name, value)| Some(format!("--{name}={}", value?)));
    let only = given.only.iter().map(|id| format!("--only={id}"));
    let command = limits.buyer.iter().flatten().cloned();
    let args = buyer::TestArgs::parse(named.chain(only).chain(["--".to_owned()]).chain(command))?;
    let _turn = turns.take().await?;
    let tell = |it: CheckResult| reporter.tell(format!("{} {} {}", it.status, it.id, it.name));
    Ok(buyer::quietly(&args, tell, turns.closing_or(cancelled))
        .await?
        .report())
}

pub(super) async fn verify(
    arguments: Arguments,
    limits: &Limits,
    reporter: &Reporter,
) -> anyhow::Result<counterfoil_verify::Report> {
    let path = limits.admit_record(arguments.record.as_ref())?;
    let mut policy = limits.policy.clone();
    if arguments.offline {
        policy.source = Source::Offline;
    }
    let reporter = reporter.clone();
    let verifier = Verifier::new(policy)
        .on_progress(move |it| reporter.tell(format!("read {} of {} ledgers", it.read, it.total)));
    Ok(verifier.verify(path).await.report())
}

async fn settings(
    suite: Suite,
    given: Arguments,
    limits: &Limits,
) -> anyhow::Result<(Config, RpcSource, Vec<&'static str>)> {
    limits.admit_target(&given.target)?;
    let mut config = configure(suite, &given.target)?;
    let has_key = match suite {
        Suite::MppChannel => config.keys.commitment.is_some(),
        _ => config.keys.payer.is_some(),
    };
    ensure!(
        has_key
            || given.read_only
            || given.dry_run
            || matches!(suite, Suite::X402 | Suite::Facilitator),
        "{} is not set in the server's environment or its .env; the user can make one with \
         `counterfoil wallet create --role {suite} --save`, or set readOnly for the free checks",
        suite.key_variable(),
    );

    config.cap = limits.cap.clone();

    ensure!(
        given.body.is_none() || given.json_body.is_none(),
        "give body or jsonBody, not both"
    );
    let request = RequestShape {
        method: given.method.unwrap_or(RequestShape::default().method),
        headers: Headers(given.headers.into_iter().collect()),
        body: given
            .json_body
            .map(Value::Object)
            .or(given.body)
            .map(body_text),
    };
    admit_request(&request)?;
    config.reject_url = given.reject_url;
    if config.reject_url.is_some()
        || given.reject_body.is_some()
        || !given.reject_headers.is_empty()
    {
        let mut reject = request.clone();
        given
            .reject_headers
            .into_iter()
            .for_each(|(name, value)| reject.headers.set(&name, value));
        reject.body = given.reject_body.map(body_text).or(reject.body);
        admit_request(&reject)?;
        config.options.reject = Some(reject);
    }
    ensure!(
        given.timeout.is_none_or(|it| it <= 3600) && given.lifetime.is_none_or(|it| it <= 720),
        "timeout may be up to 3600 seconds, and lifetime up to 720 ledgers"
    );
    config.timeout = given.timeout.map_or(config.timeout, Duration::from_secs);
    config.max_wait = given
        .max_wait
        .map_or(config.max_wait, |it| Duration::from_secs(it.min(3600)));
    (config.rate, config.expect_body) = (given.rate, given.expect_body);
    config.jobs = given.jobs.unwrap_or(config.jobs);
    (config.lifetime, config.public) = (given.lifetime, given.public);
    (config.pay_to, config.asset, config.price) =
        (given.pay_to, given.asset, given.price.map(Into::into));
    let options = &mut config.options;
    (options.slow, options.authorized_by) = (given.slow, given.authorized_by);
    options.request = Some(request);
    options.read_only = given.read_only;
    options.only = given.only;

    // Only the close tool has this argument, and that tool needs the opt-in.
    let (doomed, disposable) = (
        given.destructive_channel,
        &options.channel.destructive_channel,
    );
    ensure!(
        doomed.is_none() || disposable.is_none() || doomed == *disposable,
        "destructiveChannel is not the channel that CHANNEL_CONTRACT_DISPOSABLE names, which is \
         the only one that this server may close"
    );
    options.channel = ChannelOptions {
        contract: given.channel.or(options.channel.contract.take()),
        expect_token: given.expect_token,
        expect_from: given.expect_from,
        expect_to: given.expect_to,
        expect_refund_period: given.expect_refund_period,
        allow_destructive: doomed.is_some(),
        destructive_channel: doomed,
    };
    let payable = match given.network {
        Some(_) => Vec::new(),
        None => networks::payable(&config, variable).await?,
    };
    let mut payable = payable.into_iter().map(Rail::caip2);
    if let Some(network) = given.network.as_deref().or(payable.next()) {
        config = networks::on_network(config, network.trim(), variable)?;
    }
    let rail = config.rail().filter(|it| !it.has_seals());
    let has_key = rail.map_or(has_key, |it| variable(it.key_variable()).is_some());
    let source;
    (config.rpc_url, source) =
        limits.choose_rpc(rail, given.rpc_url.as_deref(), has_key && !given.read_only)?;
    config.check()?;
    Ok((config, source, payable.collect()))
}
