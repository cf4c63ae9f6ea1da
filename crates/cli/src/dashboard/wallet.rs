//! The test keys and their balances. Changes are made by running `counterfoil wallet`.

use std::process::Stdio;

use anyhow::Context;
use counterfoil_record::Suite;
use ratatui::Frame;
use ratatui::crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::screen::{BACK, Confirm, Hint, Job, Move, Page, Questions, Screen, Waiting, leaves};
use super::widgets::{BAD, Browser, FAINT, Field, Form, PLAIN, STRONG, Sheet, span};
use super::{default_rpc, rpc_name};
use crate::commands::wallet::Payer;
use crate::commands::wallet::status::{Row, rows};
use crate::environment::{dotenv_path, load_dotenv, variable};
use crate::runs::rpc_url;
use crate::runs::settings::commitment_key;
use crate::terminal::quoted;

/// In the order of [`Payer::ALL`], then the role that has no account.
const ROLES: [Suite; 3] = [Suite::X402, Suite::MppCharge, Suite::MppChannel];

#[derive(Default)]
pub(super) struct Wallets {
    /// `None` when the keys and balances must be read again.
    reading: Option<Job<anyhow::Result<Vec<Row>>>>,
    payers: Vec<Row>,
    browser: Browser,
}

impl Wallets {
    fn role(&self) -> Suite {
        ROLES[self.browser.selected()]
    }

    fn has_key(&self) -> bool {
        variable(self.role().key_variable()).is_some()
    }

    fn holdings(&self, index: usize) -> String {
        if variable(ROLES[index].key_variable()).is_none() {
            return "no key".to_owned();
        }
        match self.payers.get(index).map(|row| &row.status) {
            _ if ROLES[index] == Suite::MppChannel => "signs vouchers".to_owned(),
            _ if self.is_busy() => "…".to_owned(),
            None | Some(None) => "could not check".to_owned(),
            Some(Some(account)) if !account.exists => "not funded yet".to_owned(),
            Some(Some(account)) => {
                let balances = account.balances.iter();
                let balances = balances.map(|it| format!("{} {}", it.balance, it.code));
                balances.collect::<Vec<_>>().join("   ")
            }
        }
    }

    fn preview(&self) -> Sheet {
        let (mut sheet, name) = (Sheet::default(), self.role().key_variable());
        let state = if self.has_key() { "set" } else { "not set" };
        sheet.field("Key", format!("{name} is {state}"));
        if let Some(row) = self.payers.get(self.browser.selected()) {
            (row.public_key.iter()).for_each(|it| sheet.field("Address", it));
            (row.error.iter()).for_each(|it| sheet.styled_field("Problem", it, BAD));
        }
        if self.role() == Suite::MppChannel {
            match commitment_key(variable).transpose() {
                Some(Ok(key)) => sheet.field("Public key", hex::encode(key.public_key())),
                Some(Err(error)) => sheet.styled_field("Problem", format!("{error:#}"), BAD),
                None => {}
            }
            let channel = variable("CHANNEL_CONTRACT");
            sheet.field("Channel", channel.as_deref().unwrap_or("none named"));
        }
        sheet.field("RPC", rpc_name(rpc_url(variable).as_deref()));
        sheet.gap();
        sheet.text(
            "For the testnet and the sandbox only. A secret is never shown.",
            FAINT,
        );
        sheet
    }
}

impl Screen for Wallets {
    fn title(&self) -> String {
        "Wallet".to_owned()
    }

    fn hints(&self) -> Vec<Hint> {
        let actions: &[Hint] = match self.role() {
            _ if !self.has_key() => &[("c", "create a key")],
            Suite::MppChannel => &[("o", "open a channel")],
            _ => &[("x", "get XLM"), ("u", "get USDC")],
        };
        [&[("↑↓", "move")], actions, &[("r", "refresh"), BACK]].concat()
    }

    fn draw(&mut self, frame: &mut Frame<'_>, area: Rect) {
        let row = |(index, role)| {
            let name = span(format!("{role:<14}"), STRONG);
            Line::from(vec![name, span(self.holdings(index), PLAIN)])
        };
        let rows = ROLES.into_iter().enumerate().map(row).collect();
        let preview = self.preview();
        self.browser.draw(frame, area, rows, &preview);
    }

    fn key(&mut self, key: KeyEvent) -> Move {
        let role = self.role().as_str();
        let offered = |c: char| self.hints().iter().any(|(key, _)| *key == c.to_string());
        let ask = |question: &str, words: &[&str]| {
            confirm(question, words.iter().map(|it| it.to_string()).collect())
        };
        let next = match key.code {
            KeyCode::Char(c) if offered(c) => match c {
                'c' => ask(
                    &format!("Make a key, and save it in {}?", dotenv_path().display()),
                    &["create", "--role", role, "--save"],
                ),
                'x' => ask("Ask Friendbot for test XLM?", &["fund", "--role", role]),
                'u' => ask(
                    "Add a USDC trustline, and get test USDC from your distributor or the sandbox?",
                    &["fund", "--role", role, "--asset", "usdc"],
                ),
                'o' => Move::open(channel_questions()),
                _ => Move::Stay,
            },
            _ if leaves(key) => return Move::Back,
            code => {
                self.browser.key(code);
                return Move::Stay;
            }
        };
        self.reading = None;
        next
    }

    fn update(&mut self) -> Move {
        let read = async {
            load_dotenv()?;
            Ok(rows(&Payer::ALL, &default_rpc()?).await)
        };
        match self.reading.get_or_insert_with(|| Job::start(read)).take() {
            Some(Ok(payers)) => self.payers = payers,
            Some(Err(error)) => return Move::open(Page::error(&error)),
            None => {}
        }
        Move::Stay
    }

    fn is_busy(&self) -> bool {
        self.reading.as_ref().is_some_and(Job::is_running)
    }
}

fn channel_questions() -> Questions {
    #[rustfmt::skip]
    let fields = vec![
        Field::value("Seller", "to", "The account that the channel pays.")
            .or(variable("MPP_RECIPIENT").unwrap_or("G…".into())),
        Field::value("Deposit", "deposit", "In whole tokens, from the mpp-charge payer.").holding("5"),
        Field::value("Token", "token", "usdc, xlm, or a token's contract address.").or("usdc"),
        Field::switch("Disposable", "disposable", "Name it as the channel that a run may close."),
    ];
    Questions::new("Open a channel", Form::new(fields), |form| {
        let question = "Open this channel? Its deposit leaves the funder's account.";
        Ok(confirm(
            question,
            form.arguments(&["open-channel", "--save"])?,
        ))
    })
}

fn confirm(question: &str, arguments: Vec<String>) -> Move {
    let words: Vec<_> = arguments.iter().map(|word| quoted(word)).collect();
    let mut sheet = Sheet::default();
    sheet.text(question, STRONG);
    sheet.gap();
    sheet.field("Runs", format!("counterfoil wallet {}", words.join(" ")));
    sheet.field("RPC", rpc_name(rpc_url(variable).as_deref()));
    let agreed = || Waiting::new("Working… If you go back, it carries on.", run(arguments));
    Move::open(Confirm::new(sheet, agreed))
}

/// The command runs as a process of its own, so quitting cannot cut it off between making a key
/// or a channel and saving it.
async fn run(arguments: Vec<String>) -> anyhow::Result<Page> {
    let mut command = tokio::process::Command::new(std::env::current_exe()?);
    command.arg("wallet").args(arguments).stdin(Stdio::null());
    command.process_group(0);
    let output = command.output().await.context("cannot start counterfoil")?;
    let mut sheet = Sheet::default();
    let failed = !output.status.success();
    for (bytes, style) in [
        (output.stdout, PLAIN),
        (output.stderr, if failed { BAD } else { FAINT }),
    ] {
        let text = String::from_utf8_lossy(&bytes);
        text.lines().for_each(|line| sheet.text(line, style));
    }
    Ok(Page::new(if failed { "Failed" } else { "Done" }, sheet))
}
