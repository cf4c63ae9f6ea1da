//! The dashboard: what `counterfoil` shows on a terminal when it is given no arguments.
//!
//! It is a stack of screens. Forms are read by the parsers of the commands that they stand for,
//! and work is done in the background by the same functions that those commands call.

mod catalogue;
mod home;
mod results;
mod screen;
mod service;
mod setup;
mod tty;
mod verify;
mod wallet;
mod widgets;

use std::io::{IsTerminal, stdin, stdout};
use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use counterfoil_network::{Rpc, RpcError, TESTNET_RPC_URL};
use ratatui::crossterm::event::{Event, KeyCode, KeyEventKind, KeyModifiers};
use ratatui::layout::{Constraint, Layout, Margin};
use ratatui::text::Line;
use ratatui::widgets::{Block, Borders};
use ratatui::{DefaultTerminal, Frame};
use tokio::sync::Mutex;

use self::screen::{Move, Screen};
use self::widgets::{ACCENT, FAINT, PLAIN, STRONG, Sheet, span};
use crate::environment::{load_dotenv, variable};
use crate::exit::Exit;
use crate::runs::{Turns, interruption, rpc_url};
use crate::terminal;

const SPINNER: [char; 8] = ['⠋', '⠙', '⠸', '⠴', '⠦', '⠇', '⠏', '⠉'];
const BUSY_FRAME: Duration = Duration::from_millis(120);
const IDLE_FRAME: Duration = Duration::from_secs(1);
const SMALLEST: (u16, u16) = (40, 12);

/// What outlives any one screen.
#[derive(Default)]
struct Session {
    turns: Turns,
    records: Mutex<Vec<PathBuf>>,
}

/// Whether there is a person at a terminal that can show it.
pub(crate) fn is_possible() -> bool {
    stdin().is_terminal() && stdout().is_terminal() && variable("TERM").as_deref() != Some("dumb")
}

pub(crate) async fn run() -> anyhow::Result<Exit> {
    load_dotenv()?;
    let session = Arc::new(Session::default());
    let interrupted = interruption()?;
    let mut stack: Vec<Box<dyn Screen>> = vec![Box::new(home::Home::new(session.clone()))];
    let outcome =
        tty::take_over(async |terminal| interact(terminal, &mut stack, interrupted).await);
    let outcome = outcome.await;
    // The stack is still whole, so a run in progress can close its record.
    session.turns.close().await;
    for path in session.records.lock().await.iter() {
        terminal::print(format!("Record: {}", terminal::quoted_path(path)));
    }
    outcome.map(|()| Exit::Success)
}

async fn interact(
    terminal: &mut DefaultTerminal,
    stack: &mut Vec<Box<dyn Screen>>,
    interrupted: impl Future<Output = ()>,
) -> anyhow::Result<()> {
    let (mut events, mut interrupted) = (tty::events(), pin!(interrupted));
    let started = Instant::now();
    while let Some(top) = stack.last_mut() {
        let mut next = top.update();
        if matches!(next, Move::Stay) {
            let beat = (started.elapsed().as_millis() / BUSY_FRAME.as_millis()) as usize;
            let spinner = top.is_busy().then(|| SPINNER[beat % SPINNER.len()]);
            terminal.draw(|frame| draw(frame, top.as_mut(), spinner))?;
            let event = tokio::select! {
                event = events.recv() => event,
                () = &mut interrupted => None,
                () = tokio::time::sleep(spinner.map_or(IDLE_FRAME, |_| BUSY_FRAME)) => continue,
            };
            match event {
                None => break,
                Some(Event::Paste(text)) => top.paste(&text),
                Some(Event::Key(key)) if key.kind == KeyEventKind::Press => {
                    if (key.modifiers, key.code) == (KeyModifiers::CONTROL, KeyCode::Char('c')) {
                        break;
                    }
                    next = top.key(key);
                }
                Some(_) => {}
            }
        }
        match next {
            Move::Stay => {}
            Move::Open(screen) => stack.push(screen),
            Move::Replace(screen) => *top = screen,
            Move::Back => drop(stack.pop()),
        }
    }
    Ok(())
}

fn draw(frame: &mut Frame<'_>, screen: &mut dyn Screen, spinner: Option<char>) {
    let (whole, (columns, rows)) = (frame.area(), SMALLEST);
    if whole.width < columns || whole.height < rows {
        let mut sheet = Sheet::default();
        let need = format!("The dashboard needs {columns} columns and {rows} rows. Ctrl-C quits.");
        sheet.text(need, PLAIN);
        return sheet.draw(frame, whole);
    }
    let bar = Constraint::Length(2);
    let [header, body, footer] =
        Layout::vertical([bar, Constraint::Fill(1), bar]).areas(whole.inner(Margin::new(1, 0)));
    let title = Line::from(vec![
        span("Counterfoil", ACCENT),
        span(" › ", FAINT),
        span(screen.title(), STRONG),
        span(
            spinner.map(|it| format!(" {it}")).unwrap_or_default(),
            ACCENT,
        ),
    ]);
    let hints = screen.hints().into_iter().chain([("Ctrl-C", "quit")]);
    let hints =
        hints.flat_map(|(key, does)| [span(key, STRONG), span(format!(" {does}  "), FAINT)]);
    for (line, area, side) in [
        (title, header, Borders::BOTTOM),
        (hints.collect(), footer, Borders::TOP),
    ] {
        let rule = Block::new().borders(side).border_style(FAINT);
        frame.render_widget(line, rule.inner(area));
        frame.render_widget(rule, area);
    }
    screen.draw(frame, body);
}

/// The RPC that runs and the wallet use unless told otherwise.
fn default_rpc() -> Result<Rpc, RpcError> {
    Rpc::new(rpc_url(variable).as_deref().unwrap_or(TESTNET_RPC_URL))
}

/// An RPC without the path and query of its URL, which may hold a key.
fn rpc_name(url: Option<&str>) -> String {
    match url.map(Rpc::new) {
        None => "the public testnet's".to_owned(),
        Some(Ok(rpc)) => rpc.origin(),
        Some(Err(_)) => "not a valid URL".to_owned(),
    }
}
