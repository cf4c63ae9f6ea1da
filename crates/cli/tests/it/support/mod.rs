//! Running the binary in a scratch folder, with no inherited settings.

pub(crate) mod cases;
pub(crate) mod generated;
mod peer;
pub(crate) mod proxy;
mod target;
mod world;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde_json::Value;
use tempfile::TempDir;
use tokio::net::TcpSocket;

pub(crate) use self::peer::Peer;
pub(crate) use self::target::{Target, record, undecided};
pub(crate) use self::world::World;

/// The repository's root.
pub(crate) fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Serves `routes` on loopback until the tests end, and returns the URL.
pub(crate) fn serve(routes: axum::Router) -> String {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap();
    let listener = runtime
        .block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))
        .unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || runtime.block_on(async { axum::serve(listener, routes).await }));
    url
}

/// The URL of a loopback port that refuses connections: it is ours, and never listens.
pub(crate) fn closed_port() -> &'static str {
    static HELD: LazyLock<(TcpSocket, String)> = LazyLock::new(|| {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
        let url = format!("http://{}", socket.local_addr().unwrap());
        (socket, url)
    });
    &HELD.1
}

/// A scratch folder to run `counterfoil` in.
pub(crate) struct Desk {
    folder: TempDir,
    variables: Vec<(String, String)>,
}

impl Desk {
    pub(crate) fn new() -> Self {
        Self {
            folder: TempDir::new().unwrap(),
            variables: Vec::new(),
        }
    }

    /// Sets a variable for every later command. An empty value counts as unset.
    pub(crate) fn set(&mut self, name: &str, value: impl ToString) -> &mut Self {
        self.variables.push((name.to_owned(), value.to_string()));
        self
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), content).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn read_json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// Any program, set up to run here.
    pub(crate) fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.folder.path())
            .stdin(Stdio::null())
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap_or_default())
            .env("HOME", self.folder.path())
            // Whatever would leave loopback meets a closed port instead.
            .env("HTTPS_PROXY", closed_port())
            .env("NO_PROXY", "127.0.0.1,localhost");
        for (name, value) in &self.variables {
            match value.as_str() {
                "" => command.env_remove(name),
                _ => command.env(name, value),
            };
        }
        command
    }

    /// `counterfoil` with these arguments, not yet started.
    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_counterfoil"));
        command.args(args);
        command
    }

    /// Runs `counterfoil` to its end.
    pub(crate) fn run(&self, args: &[&str]) -> Output {
        cases::keep_command(self.folder.path(), args);
        Output::of(&mut self.command(args))
    }
}

/// What a finished command left.
#[derive(Debug)]
pub(crate) struct Output {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Output {
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap_or_else(|error| {
            panic!("cannot start {:?}: {error}", command.get_program());
        });
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that stdout or stderr holds this text.
    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Self {
        let all = format!("{}\n{}", self.stdout, self.stderr);
        assert!(all.contains(text), "{text:?} is not in:\n{all}");
        self
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}:\n{}\n{}", self.stdout, self.stderr))
    }

    /// One row of a run's `--json` output.
    #[track_caller]
    pub(crate) fn row(&self, id: &str) -> Value {
        let json = self.json();
        let rows = json["results"].as_array().expect("results");
        let row = rows.iter().find(|row| row["id"] == id);
        row.unwrap_or_else(|| panic!("no {id} in {json:#}")).clone()
    }

    /// Asserts a check's status in a run's `--json` output, and a part of its detail.
    #[track_caller]
    pub(crate) fn judges(self, id: &str, status: &str, detail: &str) -> Self {
        let row = self.row(id);
        let shown = match row.get("warning") {
            Some(_) => "WARN",
            None => row["status"].as_str().unwrap(),
        };
        assert_eq!(shown, status, "{row:#}");
        assert!(row["detail"].as_str().unwrap().contains(detail), "{row:#}");
        self
    }
}
