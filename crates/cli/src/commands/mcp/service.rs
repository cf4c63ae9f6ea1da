//! `service_run`. The config was read when the server started, because it can hold a shell command:
//! no argument names it, and an edit to the file changes nothing.

use anyhow::Context;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::arguments::Arguments;
use super::calls::{Spend, take_turn};
use super::limits::Limits;
use super::progress::Reporter;
use crate::runs::Turns;
use crate::service::{self, Baseline, Event, Request};

/// The result of testing the service, or of a dry run.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Outcome {
    #[serde(flatten)]
    run: Option<service::Outcome>,
    /// For a dry run: the plan, and the most that it could spend in base units.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<rmcp::model::JsonObject>")]
    dry_run: Option<Value>,
    /// What has been signed, in whole tokens, whether or not the service took it.
    spend: Spend,
}

pub(super) async fn run(
    given: Arguments,
    limits: &Limits,
    turns: &Turns,
    reporter: &Reporter,
    cancelled: impl Future<Output = ()> + Send,
) -> anyhow::Result<Outcome> {
    let mut service = limits
        .service
        .clone()
        .context("the server was started without --config")?;
    service.choose(&given.endpoints)?;
    service.rpc_url = limits.rpc_url.clone().or(service.rpc_url);
    let baseline = given
        .baseline
        .map(|it| Baseline::read(&limits.admit_folder(it.as_ref())?))
        .transpose()?;
    let request = Request {
        service,
        read_only: given.read_only,
        baseline,
        out: None,
        shared_cap: Some(limits.cap.clone()),
    };
    let mut cancelled = std::pin::pin!(cancelled);
    let _turn = take_turn(turns, reporter, &mut cancelled).await?;
    let (before, stop) = (limits.cap.signed(), turns.closing_or(cancelled));
    let tell = |event: Event<'_>| match event {
        Event::Stage(stage) => reporter.tell(stage),
        Event::Tested(name, it) => reporter.tell(format!("{name}: {}", it.record.summary.outcome)),
        Event::Failed(_) => {}
    };
    let (run, dry_run) = match given.dry_run {
        true => (None, Some(request.plan(&tell, stop).await?.json())),
        false => (Some(request.run(&tell, stop).await?), None),
    };
    Ok(Outcome {
        run,
        dry_run,
        spend: Spend::since(before, limits),
    })
}
