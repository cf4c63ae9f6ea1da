//! `counterfoil action`: the logic of the GitHub Action. It runs the ordinary commands in
//! turn, then publishes what `verify` finds.

mod comment;
mod inputs;
mod service;

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use counterfoil_attest::{MAX_BUNDLE_BYTES, Signer};
use counterfoil_checks::buyer::Setup;
use counterfoil_record::{Document, MAX_RECORD_BYTES};
use counterfoil_report::{Page, badge, brief_page, evidence_page, junit};
use counterfoil_verify::{Conclusion, Verification, bundle_path};
use counterfoil_wire::stellar::random_bytes;
use tokio::process::Command;

use self::comment::PullRequest;
use self::inputs::Inputs;
use crate::environment::variable;
use crate::exit::Exit;
use crate::secrets::JOB_CREDENTIALS;
use crate::verifying::VerifyArgs;
use crate::{files, terminal};

/// GitHub drops a longer job summary.
const MAX_SUMMARY_BYTES: usize = 1 << 20;

/// The exit code is the run's, unless the record is refuted or could not be signed.
pub(crate) async fn run() -> anyhow::Result<Exit> {
    let inputs = Inputs::read()?;
    let temporary = variable("RUNNER_TEMP").context("this runs only as a GitHub Action")?;
    let folder = tempfile::Builder::new()
        .prefix("counterfoil-")
        .tempdir_in(temporary)?;
    let folder = std::path::absolute(folder.keep())?;
    let record = folder.join(format!("{}.json", inputs.name));
    // First, so that a run that has paid leaves its artifact whatever happens next.
    set_output("folder", folder.display())?;

    // The runner obeys `::commands::` in a step's output, and that output quotes the target.
    let resume = hex::encode(random_bytes::<16>());
    terminal::print(format!("::stop-commands::{resume}"));
    let mut warnings = Vec::new();
    let exit = match inputs.is_whole_service() {
        true => service::steps(&inputs, &folder, &mut warnings).await,
        false => steps(&inputs, &record, &mut warnings).await,
    };
    terminal::print(format!("::{resume}::"));
    for warning in warnings {
        let warning = terminal::plain(&warning).replace('%', "%25");
        terminal::print(format!("::warning title=Counterfoil::{warning}"));
    }
    exit
}

async fn steps(inputs: &Inputs, record: &Path, warnings: &mut Vec<String>) -> anyhow::Result<Exit> {
    let path = record.to_str().context("RUNNER_TEMP is not UTF-8")?;
    let mut exit = finish(&mut test_command(inputs, path)?).await?;
    ensure!(
        record.exists(),
        "the run left no record; its error is above"
    );
    let document = Document::parse(&files::read(record, MAX_RECORD_BYTES)?)?;
    let (run, summary) = (&document.record.run, &document.record.summary);
    set_output("record", path)?;
    set_output("outcome", summary.outcome)?;
    set_output("narrowed", !summary.narrowed.is_empty())?;
    if inputs.pay && run.options.keyless {
        warnings.push(format!(
            "`pay` is true, but {} is not set",
            run.suite.key_variable()
        ));
        exit = exit.max(Exit::NoVerdict);
    }

    let rests_on_chain = run.ledgers.is_some()
        && !document.record.payments.is_empty()
        && !run.is_buyer()
        && counterfoil_checks::rail::no_seal(run).is_none();
    let flags = certify(inputs, record, record, rests_on_chain, warnings, &mut exit).await?;
    // From its own folder, so that the pages name the record as the artifact does.
    std::env::set_current_dir(record.parent().unwrap_or(record))?;
    let name = PathBuf::from(record.file_name().unwrap_or_default());
    let verify = VerifyArgs::of(&flags)?;
    let verification = verify.verify_one(&name).await?;
    if verification.result() == Conclusion::Refuted {
        exit = Exit::Failure;
    }
    let command = verify.command_for(&verification);
    write_renderings(&verification, &command)?;
    comment(inputs, &brief_page(&verification, &command), warnings).await;
    Ok(exit)
}

/// The test itself. It is not given the job's credentials, and so nor is a client or service that it starts.
fn test_command(inputs: &Inputs, out: &str) -> anyhow::Result<Command> {
    let mut run = counterfoil(inputs, inputs.run_arguments(out))?;
    for name in JOB_CREDENTIALS {
        run.env_remove(name);
    }
    Ok(run)
}

/// Seals and signs a record or a folder of them, as asked, and returns the flags that verify them.
/// `sample` is one of the records.
async fn certify(
    inputs: &Inputs,
    path: &Path,
    sample: &Path,
    rests_on_chain: bool,
    warnings: &mut Vec<String>,
    exit: &mut Exit,
) -> anyhow::Result<Vec<String>> {
    let path = path.to_str().context("RUNNER_TEMP is not UTF-8")?;
    if inputs.seal && rests_on_chain {
        let mut seal = counterfoil(inputs, ["seal", path, "--wait"])?;
        if finish(&mut seal).await? != Exit::Success {
            warnings.push("the record is not sealed; run `counterfoil seal` on it".into());
        }
    }
    let mut flags = Vec::new();
    let document = Document::parse(&files::read(sample, MAX_RECORD_BYTES)?)?;
    match Setup::of(&document.record) {
        // A buyer run sealed its own sandbox, which this job started and has stopped.
        Some(setup) => {
            flags.push("--offline".to_owned());
            flags.extend(
                setup
                    .validator
                    .map(|key| format!("--trust-validator={key}")),
            );
        }
        None => flags.extend(inputs.rpc_url.iter().map(|url| format!("--rpc-url={url}"))),
    }
    if let Some(root) = &inputs.trusted_root {
        flags.push(format!(
            "--trusted-root={}",
            std::path::absolute(root)?.display()
        ));
    }
    if let Some(services) = &inputs.sign {
        let mut attest = counterfoil(inputs, ["attest", path, "--keyless", "--yes"])?;
        if finish(attest.args(services)).await? == Exit::Success {
            flags.extend(own_identity(sample, &document, &VerifyArgs::of(&flags)?)?);
        } else {
            warnings.push("the record could not be signed".into());
            *exit = (*exit).max(Exit::NoVerdict);
        }
    }

    Ok(flags)
}

/// This program again. The RPC's URL may hold a key, so it is passed as a variable.
fn counterfoil(
    inputs: &Inputs,
    arguments: impl IntoIterator<Item = impl AsRef<std::ffi::OsStr>>,
) -> anyhow::Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(arguments).stdin(std::process::Stdio::null());
    command.envs(
        inputs
            .rpc_url
            .iter()
            .map(|url| ("COUNTERFOIL_RPC_URL", url)),
    );
    // The runner reads the two streams apart, so only stdout is surely inside `stop-commands`.
    command.stderr(std::io::stdout());
    Ok(command)
}

async fn finish(command: &mut Command) -> anyhow::Result<Exit> {
    Ok(Exit::of_process(command.status().await?))
}

/// The flags that trust whoever signed. This job made the bundle a moment ago, and only the
/// certificate knows what the job is called when one workflow runs inside another.
fn own_identity(
    record: &Path,
    document: &Document,
    verify: &VerifyArgs,
) -> anyhow::Result<Vec<String>> {
    let bundle = files::read(&bundle_path(record), MAX_BUNDLE_BYTES)?;
    let checked = counterfoil_attest::check(&bundle, &document.digest.0, &verify.policy()?.signers);
    Ok(match checked.map(|it| it.signature.signer) {
        Ok(Signer::Identity(it)) => vec![
            format!("--identity={}", it.subject),
            format!("--issuer={}", it.issuer),
        ],
        // The page will give the cause.
        _ => Vec::new(),
    })
}

fn write_renderings(verification: &Verification, command: &str) -> anyhow::Result<()> {
    let page = evidence_page(verification, command);
    for (extension, content) in [
        ("md", page.markdown().to_owned()),
        ("html", page.html()),
        ("xml", junit(verification)),
        ("svg", badge(verification)),
    ] {
        let path = verification.path().with_extension(extension);
        files::replace(&path, content.as_bytes())?;
    }
    let summary = match page.markdown().len() {
        ..MAX_SUMMARY_BYTES => page,
        _ => brief_page(verification, command),
    };
    append("GITHUB_STEP_SUMMARY", summary.markdown())
}

async fn comment(inputs: &Inputs, page: &Page, warnings: &mut Vec<String>) {
    if let Err(error) = try_comment(inputs, page).await {
        warnings.push(format!("no comment on the pull request: {error:#}"));
    }
}

async fn try_comment(inputs: &Inputs, page: &Page) -> anyhow::Result<()> {
    let pull_request = inputs.comment.clone().map(PullRequest::of_this_job);
    let Some(pull_request) = pull_request.transpose()?.flatten() else {
        return Ok(());
    };
    let mut body = page.markdown().to_owned();
    if let [Some(server), Some(repository), Some(run)] =
        ["GITHUB_SERVER_URL", "GITHUB_REPOSITORY", "GITHUB_RUN_ID"].map(variable)
    {
        body +=
            &format!("\n[Every check, and the record]({server}/{repository}/actions/runs/{run})\n");
    }
    pull_request.comment(&inputs.name, &body).await
}

fn set_output(name: &str, value: impl std::fmt::Display) -> anyhow::Result<()> {
    append("GITHUB_OUTPUT", &format!("{name}={value}\n"))
}

/// Adds to one of the files that the runner reads after the step.
fn append(file_variable: &str, text: &str) -> anyhow::Result<()> {
    let path = variable(file_variable).with_context(|| format!("{file_variable} is not set"))?;
    let file = File::options().create(true).append(true).open(&path);
    file.and_then(|mut file| file.write_all(text.as_bytes()))
        .with_context(|| format!("cannot write {path}"))
}
