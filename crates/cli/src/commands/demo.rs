//! `counterfoil demo`: the whole pipeline on a sandbox, ending with a forgery that is caught.

use std::future::pending;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use counterfoil_checks::{Fate, fate, judge};
use counterfoil_ledger::Validators;
use counterfoil_network::{Archive, Rpc, Sealer};
use counterfoil_record::{Record, Suite};
use counterfoil_report::evidence_page;
use counterfoil_runner::Config;
use counterfoil_verify::{Conclusion, Source, Verifier, seal_path};
use serde_json::json;

use super::seal;
use crate::exit::Exit;
use crate::files;
use crate::local::Local;
use crate::runs::{Finished, execute};
use crate::terminal::{self, Colour, paint, plain, quoted_path};
use crate::throwaway::Throwaway;

const UNDERPAYMENT: &str = "X402-09";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The folder for the records and pages [default: a new temporary one, which is kept]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print what `verify` found as JSON
    #[arg(long)]
    json: bool,
}

/// Exits 0 only if the true records verify as conformant and the forged one is refuted.
pub(crate) async fn run(args: Args) -> anyhow::Result<Exit> {
    let say = |text: String| match args.json {
        true => {}
        false => terminal::print(text),
    };
    let folder = match args.out.clone() {
        Some(folder) => folder,
        None => tempfile::TempDir::with_prefix("counterfoil-demo-")?.keep(),
    };
    let (signer, key) = (Throwaway::new()?, folder.join("demo.pub"));
    files::create(&key, signer.public_pem().as_bytes()).context("give --out a new folder")?;
    let local = Local::start(Default::default()).await?;
    let validator = local.sandbox.validator().to_owned();

    say("1. Pay three correct sellers on a local Stellar network".into());
    let pay = async |suite: Suite| {
        let config = local.config(suite, suite.as_str())?;
        test(config, folder.join(format!("{suite}.json"))).await
    };
    let x402 = pay(Suite::X402).await?;
    // Each MPP suite waits a second to compare two challenges. They can wait together because
    // vouchers close no ledger, which would age the other's payments.
    let (charge, channel) = tokio::try_join!(pay(Suite::MppCharge), pay(Suite::MppChannel))?;
    let runs = [x402, charge, channel];
    for Finished { record, .. } in &runs {
        let suite = record.run.suite.as_str();
        say(format!("   {suite:<12} {}", counts(record)));
    }

    say("2. Pay a broken seller, then forge the record as its operator might".into());
    let mut config = local.config(Suite::X402, "x402-any-amount")?;
    config.options.only = ["X402-06", "X402-07", UNDERPAYMENT].map(Into::into).into();
    let mut forged = test(config, folder.join("forged/x402.json")).await?;
    say(format!("   true         {}", underpayment(&forged.record)));
    hide_underpayment(&mut forged.record);
    files::replace(&forged.path, &forged.record.to_bytes())?;
    say(format!("   forged       {}", underpayment(&forged.record)));

    say("3. Sign all four records with one key, seal their ledgers, and stop the network".into());
    let validators = Validators::new([validator.clone()])?;
    let sealer = Sealer {
        archive: Archive::new(local.sandbox.archive_url())?,
        validators: validators.clone(),
        instant_sandbox: Some(Rpc::new(local.sandbox.rpc_url())?),
        wait: true,
    };
    for run in runs.iter().chain([&forged]) {
        signer.sign(run)?;
        seal::write(&sealer, &run.record.run, &seal_path(&run.path)).await?;
    }
    local.stop().await;

    say("4. Verify them offline, trusting that key".into());
    let mut policy = signer.policy(Source::Offline);
    policy.validators = Some(validators);
    let verifier = Verifier::new(policy);
    let command = |record: &Path| {
        let (record, key) = (quoted_path(record), quoted_path(&key));
        format!("counterfoil verify {record} --offline --key {key} --trust-validator {validator}")
    };
    let (mut reports, mut as_expected) = (Vec::new(), true);
    for Finished { path, .. } in runs.iter().chain([&forged]) {
        let verification = verifier.verify(path).await;
        let page = evidence_page(&verification, &command(path));
        files::create(&path.with_extension("html"), page.html().as_bytes())?;
        files::create(&path.with_extension("md"), page.markdown().as_bytes())?;
        let result = verification.result();
        as_expected &= match *path == forged.path {
            true => result == Conclusion::Refuted,
            false => verification.conformant(),
        };
        let name = path.strip_prefix(&folder)?.display();
        let result = paint(format!("{result:<12}"), result.into());
        say(format!("   {result} {name}"));
        for problem in verification.problems() {
            let detail = format!("{:16}{}: {}", "", problem.step, plain(&problem.detail));
            say(paint(detail, Colour::Dim));
        }
        reports.push(verification.report());
    }

    let first = &runs[0].path;
    say(format!(
        "\nRead the evidence:\n  {}\nCheck it yourself:\n  {}",
        quoted_path(&first.with_extension("html")),
        command(first)
    ));
    if args.json {
        terminal::print_json(&json!({
            "folder": folder.to_string_lossy(), "key": key.to_string_lossy(),
            "validator": validator, "command": command(first), "verifications": reports,
        }));
    }
    ensure!(as_expected, "the demo did not end as it should");
    Ok(Exit::Success)
}

async fn test(config: Config, out: PathBuf) -> anyhow::Result<Finished> {
    execute(config, Some(out), |_| {}, pending()).await
}

fn counts(record: &Record) -> String {
    let summary = &record.summary;
    format!(
        "{}: {} checks passed, {} skipped; {} payments signed, {} settled on chain",
        summary.outcome,
        summary.passed,
        summary.skipped,
        record.payments.len(),
        record.settlements.len()
    )
}

fn underpayment(record: &Record) -> String {
    let verdict = record.check(UNDERPAYMENT).expect("the check was selected");
    let status = paint(verdict.status, verdict.status.into());
    format!("{status} {UNDERPAYMENT} {}", plain(&verdict.detail))
}

/// Rewrites an accepted underpayment as a refused one, and judges the record again. The result
/// agrees with itself in every way, so only the chain can contradict it.
fn hide_underpayment(record: &mut Record) {
    let payments = record.payments.iter();
    let hidden: Vec<String> = (payments.filter(|it| it.check == UNDERPAYMENT))
        .filter_map(|payment| match fate(record, payment) {
            Fate::Spent(settlement) => Some(settlement.tx_hash.clone()),
            _ => None,
        })
        .collect();
    record
        .settlements
        .retain(|it| !hidden.contains(&it.tx_hash));
    let refusal = record.exchanges[0].response.clone();
    for exchange in &mut record.exchanges {
        if exchange.check == UNDERPAYMENT && exchange.payment.is_some() {
            exchange.response = refusal.clone();
        }
    }
    judge(record).store(record);
}
