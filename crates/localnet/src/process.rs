//! An engine's process, which cannot outlive ours.

use std::ffi::OsStr;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader, copy, sink};
use tokio::process::{Child, Command};
use tokio::time::timeout;

/// Runs its arguments, and ends its own process group when its input closes. That happens however
/// we end, even by SIGKILL, and it reaches an engine that a wrapper script started.
const WATCHDOG: &str = r#""$@" </dev/null & exec >/dev/null 2>&1; read -r _; kill 0"#;
/// What an engine prints, before its port, once it is ready.
const READY: &str = "Listening on 127.0.0.1:";
const START_LIMIT: Duration = Duration::from_secs(60);
/// How much of an engine's first output is read.
const MAX_BANNER_BYTES: u64 = 64 << 10;

/// A server on loopback. Dropping it ends the process.
pub struct Engine {
    /// Where it listens.
    pub url: String,
    _watchdog: Child,
}

impl Engine {
    /// Starts `command` and waits until it listens. The error is why it does not.
    pub async fn start(command: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<Self, String> {
        let mut shell = Command::new("/bin/sh");
        shell
            .args(["-c", WATCHDOG, "engine"])
            .args(command)
            .process_group(0);
        shell
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut watchdog = shell.spawn().map_err(|error| error.to_string())?;
        let port = timeout(START_LIMIT, listening_port(&mut watchdog)).await;
        let port = port.map_err(|_| format!("it was not ready within {START_LIMIT:?}"))??;
        Ok(Self {
            url: format!("http://127.0.0.1:{port}"),
            _watchdog: watchdog,
        })
    }
}

/// Whether a program is installed.
pub fn is_on_path(program: &str) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path).any(|folder| folder.join(program).is_file())
}

async fn listening_port(process: &mut Child) -> Result<u16, String> {
    let pipes = process.stdout.take().zip(process.stderr.take());
    let (stdout, mut stderr) = pipes.expect("the output is piped");
    let mut lines = BufReader::new(stdout.take(MAX_BANNER_BYTES)).lines();
    while let Ok(Some(line)) = lines.next_line().await {
        if let Some(Ok(port)) = line.trim().strip_prefix(READY).map(str::parse) {
            // An engine that logs would stall on a full pipe.
            let mut stdout = lines.into_inner().into_inner().into_inner();
            tokio::spawn(async move { copy(&mut stdout, &mut sink()).await });
            tokio::spawn(async move { copy(&mut stderr, &mut sink()).await });
            return Ok(port);
        }
    }
    let mut cause = String::new();
    // With nothing to read, the default below stands.
    let _ = stderr
        .take(MAX_BANNER_BYTES)
        .read_to_string(&mut cause)
        .await;
    let first = cause.lines().map(str::trim).find(|line| !line.is_empty());
    Err(first.unwrap_or("it stopped without a word").to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn an_engine_that_stops_is_quoted() {
        let failed = Engine::start(["sh", "-c", "echo no such port >&2"]).await;
        assert_eq!(failed.err().as_deref(), Some("no such port"));
    }
}
