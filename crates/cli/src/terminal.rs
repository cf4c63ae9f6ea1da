//! Output for people. Whatever a target or a record said stays plain text.

use std::fmt::Display;
use std::io::{IsTerminal, Write, stderr, stdout};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

pub(crate) use counterfoil_record::plain;
use counterfoil_record::{Status, is_unsafe};
use counterfoil_verify::Conclusion;
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

/// A colour with one meaning everywhere.
#[derive(Clone, Copy)]
pub(crate) enum Colour {
    Green = 32,
    Red = 31,
    Yellow = 33,
    Dim = 2,
}

impl From<Status> for Colour {
    fn from(status: Status) -> Self {
        match status {
            Status::Pass => Self::Green,
            Status::Fail => Self::Red,
            Status::Warn | Status::Error => Self::Yellow,
            Status::Skip => Self::Dim,
        }
    }
}

impl From<Conclusion> for Colour {
    fn from(conclusion: Conclusion) -> Self {
        match conclusion {
            Conclusion::Verified => Self::Green,
            Conclusion::Refuted => Self::Red,
            Conclusion::Inconclusive => Self::Yellow,
        }
    }
}

static PRINTED_JSON: AtomicBool = AtomicBool::new(false);

/// Prints a line to stdout. Pass outside text through [`plain`] first.
///
/// A closed pipe is no error: the exit code still has to be right.
pub(crate) fn print(line: impl Display) {
    let _ = writeln!(stdout(), "{line}");
}

/// Prints a value to stdout as indented JSON.
pub(crate) fn print_json(value: &impl Serialize) {
    print_encoded(serde_json::to_string_pretty(value));
}

/// Prints a value to stdout as one line of JSON.
pub(crate) fn print_json_line(value: &impl Serialize) {
    print_encoded(serde_json::to_string(value));
}

/// Prints `{"error": message}`, unless stdout has had its JSON already.
pub(crate) fn print_json_error(message: &str) {
    if !PRINTED_JSON.load(Ordering::Relaxed) {
        print_json(&serde_json::json!({"error": message}));
    }
}

fn print_encoded(json: serde_json::Result<String>) {
    PRINTED_JSON.store(true, Ordering::Relaxed);
    print(safe_json(&json.expect("output has a JSON form")));
}

/// JSON allows raw C1 controls and direction marks, which terminals obey. This escapes them.
pub(crate) fn safe_json(json: &str) -> String {
    let mut escaped = String::new();
    for c in json.chars() {
        match c != '\n' && is_unsafe(c) {
            true => escaped.push_str(&format!("\\u{:04x}", c as u32)),
            false => escaped.push(c),
        }
    }
    escaped
}

/// Prints a message to stderr, as plain text.
pub(crate) fn note(message: impl Display) {
    for line in message.to_string().lines() {
        let _ = writeln!(stderr(), "{}", plain(line));
    }
}

/// Text in colour, if stdout wants it.
pub(crate) fn paint(text: impl Display, colour: Colour) -> String {
    let set = |name| std::env::var_os(name).is_some_and(|it| !it.is_empty() && it != "0");
    if !set("NO_COLOR") && (set("FORCE_COLOR") || stdout().is_terminal()) {
        format!("\x1b[{}m{text}\x1b[0m", colour as u8)
    } else {
        text.to_string()
    }
}

/// A word as it must be typed in a shell.
pub(crate) fn quoted(word: &str) -> String {
    let word = plain(word);
    shlex::try_quote(&word).map_or_else(|_| word.clone(), Into::into)
}

/// A path as it must be typed in a shell.
pub(crate) fn quoted_path(path: &Path) -> String {
    quoted(&path.to_string_lossy())
}

/// A one-line progress display on stderr, hidden unless that is a terminal.
pub(crate) fn spinner() -> ProgressBar {
    // In raw mode, the dashboard has the screen.
    if ratatui::crossterm::terminal::is_raw_mode_enabled().unwrap_or(false) {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template("{spinner} {prefix}{wide_msg}");
    let spinner = ProgressBar::new_spinner().with_style(style.expect("a valid template"));
    if !spinner.is_hidden() {
        spinner.enable_steady_tick(Duration::from_millis(100));
    }
    spinner
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_line_breaks_are_spelled_out() {
        assert_eq!(
            plain("é\x1b[2J\r\nPASS\u{9b}\u{202e}"),
            r"é\u{1b}[2J\r\nPASS\u{9b}\u{202e}"
        );
    }

    #[test]
    fn a_quoted_word_cannot_run_a_command() {
        let word = "a b; $(c) 'd'";
        assert_eq!(shlex::split(&quoted(word)).unwrap(), [word]);
    }
}
