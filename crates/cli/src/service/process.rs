//! Starting the service under test, waiting until it is ready, and stopping it.

use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use counterfoil_harness::process::Group;
use counterfoil_network::http::client_for;
use tokio::process::{ChildStdin, Command};
use tokio::time::{Instant, sleep};
use url::Url;

use crate::secrets::{JOB_CREDENTIALS, KEY_VARIABLES, holds_own_key};

/// Runs `$1`. Our end of its stdin closes however we die, and that ends the whole group.
const WATCHED: &str = r#"exec 3<&0
(read -r _ <&3; trap '' TERM; kill -TERM 0; sleep 1; kill -KILL 0) &
exec sh -c "$1" </dev/null 3<&-"#;
const POLL: Duration = Duration::from_millis(100);
const ANSWER_TIME: Duration = Duration::from_secs(5);
const SHOWN_BYTES: u64 = 2 << 10;

/// How to start a service.
#[derive(Clone)]
pub(crate) struct Start {
    pub(crate) command: String,
    pub(crate) folder: PathBuf,
    pub(crate) ready_url: Url,
    pub(crate) patience: Duration,
}

/// A service that was started. Dropping it kills it.
pub(crate) struct Running {
    group: Group,
    output: std::fs::File,
    _lifeline: Option<ChildStdin>,
}

impl Start {
    pub(crate) async fn spawn(&self) -> anyhow::Result<Running> {
        // Else the tests would pass or fail on whatever was there before.
        ensure!(
            self.status().await.is_none(),
            "{} answers before `start` has run; stop what is there, or test it with --no-start",
            self.origin()
        );
        let output = tempfile::tempfile()?;
        let mut command = Command::new("sh");
        command
            .args(["-c", WATCHED, "sh", &self.command])
            .current_dir(&self.folder);
        command
            .stdin(Stdio::piped())
            .stdout(output.try_clone()?)
            .stderr(output.try_clone()?);
        for (name, value) in std::env::vars_os() {
            let text = name.to_string_lossy();
            let is_listed = KEY_VARIABLES.contains(&&*text) || JOB_CREDENTIALS.contains(&&*text);
            if is_listed || text.starts_with("WASIT_") || holds_own_key(&value.to_string_lossy()) {
                command.env_remove(&name);
            }
        }
        let mut group = Group::of(&mut command).context("cannot run `start`")?;
        Ok(Running {
            _lifeline: group.leader.stdin.take(),
            group,
            output,
        })
    }

    pub(crate) async fn await_ready(&self, running: &mut Running) -> anyhow::Result<()> {
        let deadline = Instant::now() + self.patience;
        loop {
            let status = self.status().await;
            if status.is_some_and(|it| it < 500) {
                return Ok(());
            }
            // A command that exits 0 may have left the service in the background.
            if let Some(ending) = running.group.leader.try_wait()?.filter(|it| !it.success()) {
                return Err(anyhow!(
                    "`start` ended before the service was ready ({ending})"
                ));
            }
            let answer = status.map_or("did not answer".to_owned(), |it| format!("answered {it}"));
            ensure!(
                Instant::now() < deadline,
                "the service was not ready after {} s: {} {answer}; check `ready_url`, or raise `ready_timeout`",
                self.patience.as_secs(),
                self.origin()
            );
            sleep(POLL).await;
        }
    }

    async fn status(&self) -> Option<u16> {
        let client = client_for(&self.ready_url)
            .timeout(ANSWER_TIME)
            .build()
            .ok()?;
        Some(
            client
                .get(self.ready_url.clone())
                .send()
                .await
                .ok()?
                .status()
                .as_u16(),
        )
    }

    fn origin(&self) -> String {
        self.ready_url.origin().ascii_serialization()
    }
}

impl Running {
    /// The end of what it has printed, if it has failed.
    pub(crate) fn last_words_if_failed(&mut self) -> Option<String> {
        self.group
            .leader
            .try_wait()
            .ok()?
            .filter(|it| !it.success())?;
        Some(self.last_words())
    }

    /// The end of what it has printed.
    pub(crate) fn last_words(&mut self) -> String {
        let (length, mut bytes) = (self.output.metadata().map_or(0, |it| it.len()), Vec::new());
        let _ = self
            .output
            .seek(SeekFrom::Start(length.saturating_sub(SHOWN_BYTES)));
        let _ = (&mut self.output).take(SHOWN_BYTES).read_to_end(&mut bytes);
        String::from_utf8_lossy(&bytes).trim_end().to_owned()
    }

    pub(crate) async fn stop(mut self) {
        self.group.end().await;
    }
}
