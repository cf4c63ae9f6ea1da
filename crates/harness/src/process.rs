//! Running someone else's program: in a process group of its own, for a limited time, and leaving
//! nothing of it behind.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use counterfoil_record::retry::{ClientOutput, Ending};
use rustix::process::{self, Pid, Signal as Kill};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{Child, Command};
use tokio::time::{sleep, timeout};

use crate::Signal;

/// How much of the end of each output stream is kept.
const KEPT_BYTES: usize = 8 << 10;

/// How long a program that is asked to stop has, to release its locks.
const GRACE: Duration = Duration::from_secs(1);

/// Variables to add to a program's environment.
pub type Variables = Vec<(String, String)>;

/// Runs `command` until it exits, `limit` passes or `stop` is raised, then ends its children.
pub async fn run(
    command: &[OsString],
    variables: Variables,
    limit: Duration,
    stop: &Signal,
) -> (Ending, ClientOutput) {
    let mut group = match Group::start(command, variables) {
        Ok(group) => group,
        Err(error) => {
            let reason = match error.kind() {
                std::io::ErrorKind::NotFound => "command not found".to_owned(),
                _ => error.to_string(),
            };
            return (Ending::NotStarted { reason }, ClientOutput::default());
        }
    };
    let (stdout, stderr) = (group.leader.stdout.take(), group.leader.stderr.take());
    let ended = Signal::default();
    let supervise = async {
        let ending = tokio::select! {
            biased;
            Ok(status) = group.leader.wait() => ending(status),
            () = stop.raised() => Ending::Interrupted,
            () = sleep(limit) => Ending::TimedOut,
        };
        group.end().await;
        ended.raise();
        ending
    };
    let (ending, stdout, stderr) =
        tokio::join!(supervise, tail(stdout, &ended), tail(stderr, &ended));
    (ending, ClientOutput { stdout, stderr })
}

/// A program and everything it started. Dropping it kills them.
pub struct Group {
    /// The program itself.
    pub leader: Child,
    /// `None` once the group has been ended, since its number may then be given out again.
    id: Option<Pid>,
}

impl Group {
    /// Starts it, with its output piped.
    pub fn start(command: &[OsString], variables: Variables) -> std::io::Result<Self> {
        let (program, arguments) = command.split_first().ok_or(std::io::ErrorKind::NotFound)?;
        Self::of(
            Command::new(program)
                .args(arguments)
                .envs(variables)
                .stdin(Stdio::null())
                .stdout(Stdio::piped())
                .stderr(Stdio::piped()),
        )
    }

    /// Starts a command in a process group of its own.
    pub fn of(command: &mut Command) -> std::io::Result<Self> {
        let leader = command.process_group(0).spawn()?;
        let id = leader.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        Ok(Self { leader, id })
    }

    /// Asks politely, then insists.
    pub async fn end(&mut self) {
        let Some(id) = self.id else { return };
        if process::test_kill_process_group(id).is_ok() {
            let strays = strays(id);
            signal(id, &strays, Kill::TERM);
            let gone = async {
                let _ = self.leader.wait().await;
                while process::test_kill_process_group(id).is_ok() {
                    sleep(Duration::from_millis(10)).await;
                }
            };
            let _ = timeout(GRACE, gone).await;
            signal(id, &strays, Kill::KILL);
        }
        self.id = None;
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(id) = self.id {
            signal(id, &strays(id), Kill::KILL);
        }
    }
}

/// Failures are ignored: they mean that the process has gone already.
fn signal(group: Pid, strays: &[Pid], signal: Kill) {
    let _ = process::kill_process_group(group, signal);
    for stray in strays {
        let _ = process::kill_process(*stray, signal);
    }
}

/// Descendants of a group's members that left it, as `timeout` and `setsid` make them do. They are
/// found through `/proc`, so only on Linux.
fn strays(group: Pid) -> Vec<Pid> {
    let lineage = |entry: std::fs::DirEntry| {
        let id: i32 = entry.file_name().to_str()?.parse().ok()?;
        let stat = std::fs::read_to_string(entry.path().join("stat")).ok()?;
        // "id (name) state parent group ...", where the name may hold anything.
        let mut fields = stat.rsplit_once(')')?.1.split_whitespace().skip(1);
        let mut number = || fields.next()?.parse::<i32>().ok();
        Some((id, number()?, number()?))
    };
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let (members, mut others): (Vec<_>, Vec<_>) = entries
        .filter_map(lineage)
        .partition(|(_, _, its_group)| *its_group == group.as_raw_nonzero().get());
    let mut family: Vec<i32> = members.iter().map(|(id, ..)| *id).collect();
    while let Some(child) = others.iter().position(|(_, of, _)| family.contains(of)) {
        family.push(others.swap_remove(child).0);
    }
    let strays = family.split_off(members.len());
    strays.into_iter().filter_map(Pid::from_raw).collect()
}

fn ending(status: ExitStatus) -> Ending {
    match status.code() {
        Some(code) => Ending::Exited { code },
        None => Ending::Signalled {
            signal: status.signal().unwrap_or_default(),
        },
    }
}

/// The end of a stream. A daemon may hold the pipe open, so reading stops soon after `ended`.
async fn tail(stream: Option<impl AsyncRead + Unpin>, ended: &Signal) -> String {
    let mut kept = Vec::new();
    let read = async {
        let Some(mut stream) = stream else { return };
        let mut chunk = vec![0; KEPT_BYTES];
        while let Ok(length @ 1..) = stream.read(&mut chunk).await {
            kept.extend(&chunk[..length]);
            kept.drain(..kept.len().saturating_sub(KEPT_BYTES));
        }
    };
    tokio::select! {
        () = read => {}
        () = async { ended.raised().await; sleep(GRACE).await } => {}
    }
    String::from_utf8_lossy(&kept).into_owned()
}

/// A command with `value` wherever an argument has `placeholder`.
pub fn fill(command: &[OsString], placeholder: &str, value: &str) -> Vec<OsString> {
    let fill = |word: &OsString| {
        word.to_str()
            .map_or_else(|| word.clone(), |it| it.replace(placeholder, value).into())
    };
    command.iter().map(fill).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const LONG: Duration = Duration::from_secs(120);

    fn sh(script: &str) -> [OsString; 3] {
        ["sh", "-c", script].map(OsString::from)
    }

    #[tokio::test]
    async fn the_exit_code_and_the_end_of_the_output_are_kept() {
        let script = sh("yes | head -c 1000000; echo $WORD; echo oops >&2; exit 3");
        let variables = vec![("WORD".into(), "last".into())];
        let (ending, output) = run(&script, variables, LONG, &Signal::default()).await;
        assert_eq!(ending, Ending::Exited { code: 3 });
        assert_eq!(output.stdout.len(), KEPT_BYTES);
        assert!(output.stdout.ends_with("y\nlast\n"));
        assert_eq!(output.stderr, "oops\n");
    }

    #[tokio::test]
    async fn a_program_is_ended_at_the_limit() {
        let limit = Duration::from_millis(50);
        let (ending, _) = run(&sh("exec sleep 600"), vec![], limit, &Signal::default()).await;
        assert_eq!(ending, Ending::TimedOut);
    }

    /// Every child holds the test's socket open, so its closing shows that all of them died.
    #[cfg(target_os = "linux")]
    #[tokio::test]
    async fn children_are_ended_even_if_they_ignore_the_request_or_leave_the_group() {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let script = format!(
            "trap '' TERM; exec 3<>/dev/tcp/127.0.0.1/{port}
             sleep 600 & setsid sh -c 'echo >&3; exec sleep 600' & wait"
        );
        let command = ["bash", "-c", &script].map(OsString::from);
        let stop = Signal::default();
        let interrupt = async {
            let (mut socket, _) = listener.accept().await.unwrap();
            socket.read_u8().await.unwrap();
            stop.raise();
            timeout(LONG, socket.read_to_end(&mut Vec::new())).await
        };
        let ((ending, _), closed) = tokio::join!(run(&command, vec![], LONG, &stop), interrupt);
        assert_eq!(ending, Ending::Interrupted);
        assert!(closed.is_ok(), "a child outlived the run");
    }
}
