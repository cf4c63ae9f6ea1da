//! The Action with a `config`: `counterfoil run`, then one site, one summary and one comment.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, ensure};
use counterfoil_verify::{Conclusion, Verification};
use serde::Deserialize;

use super::inputs::Inputs;
use super::{append, certify, comment, set_output, test_command};
use crate::exit::Exit;
use crate::service::{Change, Gate, remarks};
use crate::verifying::VerifyArgs;
use crate::{site, terminal};

/// What `run --json` printed.
#[derive(Deserialize)]
struct Printed {
    outcome: String,
    endpoints: Vec<Endpoint>,
    changes: Vec<Change>,
    gate: Gate,
    notes: Vec<String>,
}

#[derive(Deserialize)]
struct Endpoint {
    record: Option<PathBuf>,
    #[serde(default)]
    narrowed: Vec<String>,
}

pub(super) async fn steps(
    inputs: &Inputs,
    folder: &Path,
    warnings: &mut Vec<String>,
) -> anyhow::Result<Exit> {
    let mut run = test_command(inputs, folder.to_str().context("RUNNER_TEMP is not UTF-8")?)?;
    let output = run
        .stdout(Stdio::piped())
        .spawn()?
        .wait_with_output()
        .await?;
    let mut exit = Exit::of_process(output.status);
    let printed: Printed = serde_json::from_slice(&output.stdout)
        .ok()
        .context("the run gave no result; its error is above")?;
    let records: Vec<_> = printed
        .endpoints
        .iter()
        .filter_map(|it| it.record.clone())
        .collect();
    ensure!(
        !records.is_empty(),
        "the run left no record; its error is above"
    );
    set_output("outcome", &printed.outcome)?;
    set_output(
        "narrowed",
        printed.endpoints.iter().any(|it| !it.narrowed.is_empty()),
    )?;
    let mut lines = remarks(&printed.changes, &printed.gate, &printed.notes);
    lines.insert(0, printed.gate.to_string());
    lines
        .iter()
        .for_each(|it| terminal::print(terminal::plain(it)));

    let mut flags = certify(inputs, folder, &records[0], inputs.pay, warnings, &mut exit).await?;
    let public_key = folder.join(crate::service::PUBLIC_KEY);
    flags.extend(
        public_key
            .exists()
            .then(|| format!("--key={}", public_key.display())),
    );
    let weigh = |it: &Verification| {
        if it.result() == Conclusion::Refuted {
            exit = Exit::Failure;
        }
    };
    let (service, _) =
        site::write(&VerifyArgs::of(&flags)?, records, folder, folder, weigh).await?;
    let page = service.brief(&lines);
    append("GITHUB_STEP_SUMMARY", page.markdown())?;
    comment(inputs, &page, warnings).await;
    Ok(exit)
}
