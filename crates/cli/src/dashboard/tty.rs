//! Taking over the terminal, and giving it back however the dashboard ends.

use std::io::stdout;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use anyhow::{Context, anyhow};
use futures::FutureExt;
use ratatui::DefaultTerminal;
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::cursor::Show;
use ratatui::crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste, Event};
use ratatui::crossterm::execute;
use ratatui::crossterm::terminal::{
    EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode,
};
use tokio::sync::{SetOnce, mpsc};

/// Runs `work` on the alternate screen in raw mode.
///
/// A panic on any thread ends it with an error. The usual message would be printed on the
/// alternate screen and vanish with it.
pub(super) async fn take_over(
    work: impl AsyncFnOnce(&mut DefaultTerminal) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let panicked = Arc::new(SetOnce::new());
    let (usual, message) = (panic::take_hook(), panicked.clone());
    panic::set_hook(Box::new(move |info| drop(message.set(info.to_string()))));
    let guarded = AssertUnwindSafe(async {
        let _restore = Restore;
        enable_raw_mode().context("cannot set up the terminal")?;
        execute!(stdout(), EnterAlternateScreen, EnableBracketedPaste)?;
        work(&mut DefaultTerminal::new(CrosstermBackend::new(stdout()))?).await
    });
    let outcome = tokio::select! {
        outcome = guarded.catch_unwind() => outcome.ok(),
        _ = panicked.wait() => None,
    };
    panic::set_hook(usual);
    let cause = panicked.get().map_or("panicked", String::as_str);
    outcome.unwrap_or_else(|| Err(anyhow!("a bug in Counterfoil: it {cause}")))
}

/// Keys, pastes and resizes. They are read on a thread of their own, because the read may never
/// return once the terminal has been closed.
pub(super) fn events() -> mpsc::Receiver<Event> {
    let (sender, receiver) = mpsc::channel(64);
    std::thread::spawn(move || {
        while event::read().is_ok_and(|event| sender.blocking_send(event).is_ok()) {}
    });
    receiver
}

struct Restore;

impl Drop for Restore {
    fn drop(&mut self) {
        // If the terminal is gone, there is nothing to restore and nobody to tell.
        let _ = disable_raw_mode();
        let _ = execute!(stdout(), DisableBracketedPaste, LeaveAlternateScreen, Show);
    }
}

#[cfg(test)]
#[path = "../../tests/it/dashboard/pty.rs"]
#[allow(dead_code, reason = "the tests of the whole binary use the rest")]
mod pty;

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    const WHERE: &str = "COUNTERFOIL_TEST_PANIC";

    /// Nothing in the product panics on request, so this starts itself again on a pseudo-terminal.
    #[tokio::test]
    async fn a_panic_anywhere_restores_the_terminal_and_is_shown() {
        if let Ok(place) = std::env::var(WHERE) {
            let outcome = take_over(async |terminal| {
                terminal.draw(|frame| frame.render_widget("taken over", frame.area()))?;
                events().recv().await;
                assert_eq!(place, "task", "on purpose");
                tokio::spawn(async { panic!("on purpose") });
                std::future::pending().await
            });
            return crate::terminal::note(outcome.await.unwrap_err());
        }
        for place in ["drawing", "task"] {
            let mut command = Command::new(std::env::current_exe().unwrap());
            command.arg("a_panic_anywhere").env(WHERE, place);
            let mut pty = pty::Pty::start(command, 200, 24);
            pty.sees("taken over").types("x");
            assert_eq!(pty.ends_restored(), 0);
            pty.sees("a bug in Counterfoil").sees("on purpose");
        }
    }
}
