//! Somebody else's server, started from a script that prints its URL.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

/// A server that runs until it is dropped.
pub(crate) struct Peer {
    process: Child,
    pub(crate) url: String,
}

impl Peer {
    pub(crate) fn start(command: &mut Command) -> Self {
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        let mut output = BufReader::new(process.stdout.as_mut().unwrap());
        output.read_line(&mut line).unwrap();
        let url = line.trim().to_owned();
        let peer = Self { process, url };
        assert!(peer.url.starts_with("http://127.0.0.1:"), "{line:?}");
        peer
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
