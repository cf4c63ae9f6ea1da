//! A bare MCP client: JSON-RPC, one message a line.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::Desk;

const PATIENCE: Duration = Duration::from_secs(300);

pub(crate) struct Client {
    pub(super) server: Child,
    lines: Receiver<String>,
    requests: u32,
    /// Every message from the server so far.
    pub(crate) received: Vec<Value>,
}

impl Client {
    pub(crate) fn start(desk: &Desk, flags: &[&str]) -> Self {
        let mut command = desk.command(&[&["mcp"], flags].concat());
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = command.stderr(Stdio::null()).spawn().unwrap();
        let stdout = BufReader::new(server.stdout.take().unwrap());
        let (sender, lines) = channel();
        std::thread::spawn(move || stdout.lines().try_for_each(|it| sender.send(it.ok()?).ok()));
        let mut client = Self {
            server,
            lines,
            requests: 0,
            received: Vec::new(),
        };
        let me = json!({"name": "test", "version": "1"});
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": me});
        client.ask("initialize", hello);
        client.notify("notifications/initialized", json!({}));
        client
    }

    pub(super) fn ask(&mut self, method: &str, params: Value) -> Value {
        let id = self.request(method, params);
        self.until(|message| message["id"] == id)
    }

    pub(super) fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({"jsonrpc": "2.0", "method": method, "params": params}));
    }

    /// Calls a tool without waiting. The id that it returns is the progress token too.
    pub(super) fn begin(&mut self, tool: &str, arguments: Value) -> u32 {
        let meta = json!({"progressToken": self.requests + 1});
        let call = json!({"name": tool, "arguments": arguments, "_meta": meta});
        self.request("tools/call", call)
    }

    /// The structured result of a call, which its text must repeat.
    #[track_caller]
    pub(super) fn result(&mut self, id: u32) -> Value {
        let result = &self.until(|message| message["id"] == id)["result"];
        assert_eq!(result["isError"], false, "{result:#}");
        let text = result["content"][0]["text"].as_str().unwrap();
        let structured = &result["structuredContent"];
        assert_eq!(&serde_json::from_str::<Value>(text).unwrap(), structured);
        structured.clone()
    }

    #[track_caller]
    pub(crate) fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let id = self.begin(tool, arguments);
        self.result(id)
    }

    /// Asserts that a call is an error with this in its text, and returns the text.
    #[track_caller]
    pub(crate) fn refuses(&mut self, tool: &str, arguments: Value, because: &str) -> String {
        let id = self.begin(tool, arguments);
        let result = &self.until(|message| message["id"] == id)["result"];
        let text = result["content"][0]["text"].as_str().unwrap();
        assert_eq!(result["isError"], true, "{text}");
        assert!(text.contains(because), "{because:?} is not in {text:?}");
        text.to_owned()
    }

    pub(super) fn tools(&mut self) -> Vec<Value> {
        let listed = self.ask("tools/list", json!({}));
        listed["result"]["tools"].as_array().unwrap().clone()
    }

    /// The first message that fits. Any line on stdout that is not JSON fails the test.
    pub(super) fn until(&mut self, fits: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(message) = self.received.iter().find(|it| fits(it)) {
                return message.clone();
            }
            let line = self.lines.recv_timeout(PATIENCE).expect("a message");
            self.received.push(serde_json::from_str(&line).unwrap());
        }
    }

    fn request(&mut self, method: &str, params: Value) -> u32 {
        self.requests += 1;
        let id = self.requests;
        self.send(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        id
    }

    fn send(&mut self, message: Value) {
        let stdin = self.server.stdin.as_mut().unwrap();
        stdin.write_all(format!("{message}\n").as_bytes()).unwrap();
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
