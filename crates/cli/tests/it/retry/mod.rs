//! `counterfoil retry`.

mod battery;
mod peers;
mod proof;
mod record;
mod tools;

use serde_json::Value;

use crate::support::{Desk, Output};

/// The start of every `retry test` here. Only a hang reaches the limit.
const TEST: &[&str] = &[
    "retry",
    "test",
    "--client-timeout",
    "0.01",
    "--time-limit",
    "120",
];

/// A shell client, made of the functions in `client.sh`.
fn client(script: &str) -> String {
    format!("{}\n{script}", include_str!("client.sh"))
}

fn test(desk: &Desk, flags: &[&str], script: &str) -> Output {
    desk.run(&[TEST, flags, &["--", "bash", "-c", &client(script)]].concat())
}

/// One field of each row of a result file, in the order of the modes.
fn column(rows: &Value, field: &str) -> String {
    let cell = |row: &Value| row[field].to_string().replace('"', "");
    let cells: Vec<_> = rows.as_array().unwrap().iter().map(cell).collect();
    cells.join(" ")
}

fn interrupt(child: &std::process::Child) {
    use rustix::process::{Pid, Signal, kill_process};
    kill_process(Pid::from_child(child), Signal::INT).unwrap();
}
