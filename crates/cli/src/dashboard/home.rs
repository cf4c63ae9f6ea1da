//! The first screen: everything that the dashboard can do.

use std::sync::Arc;

use counterfoil_checks::catalogue;
use counterfoil_record::{Subject, Suite};
use ratatui::Frame;
use ratatui::crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::catalogue::Catalogue;
use super::screen::{Hint, Move, Screen};
use super::wallet::Wallets;
use super::widgets::{Browser, DOUBTFUL, FAINT, PLAIN, Sheet, span};
use super::{Session, rpc_name, service, setup, verify};
use crate::environment::variable;
use crate::runs::rpc_url;

const ENTRIES: [(Entry, &str); 10] = [
    (
        Entry::Test(Suite::X402),
        "Reads the terms, pays, then tries forged, replayed and expired payments.",
    ),
    (
        Entry::Test(Suite::Facilitator),
        "Asks it to verify and settle good and bad payments, and watches the chain.",
    ),
    (
        Entry::Test(Suite::MppCharge),
        "Pays for one request at a time, then tries credentials that must be refused.",
    ),
    (
        Entry::Test(Suite::MppChannel),
        "Signs vouchers on a payment channel, then tries ones that must be refused.",
    ),
    (
        Entry::Test(Suite::Retry),
        "Runs your client against a local facilitator that loses answers, to see whether it pays \
         twice. No money moves.",
    ),
    (
        Entry::Checks,
        "What each check sends, the clause behind it, and how to fix a failure.",
    ),
    (
        Entry::Verify,
        "Re-checks a record's signature, evidence and verdicts against the chain.",
    ),
    (
        Entry::Wallet,
        "Makes and funds test keys, and opens a channel.",
    ),
    (
        Entry::Service,
        "Tests every endpoint in counterfoil.toml side by side, and writes one site.",
    ),
    (
        Entry::Buyer,
        "Runs your client against paywalls that lie, on a local chain, and judges what it signs. Your own keys are not used.",
    ),
];

#[derive(Clone, Copy)]
enum Entry {
    Test(Suite),
    Buyer,
    Checks,
    Verify,
    Wallet,
    Service,
}

pub(super) struct Home {
    session: Arc<Session>,
    browser: Browser,
}

impl Home {
    pub(super) fn new(session: Arc<Session>) -> Self {
        let browser = Browser::default();
        Self { session, browser }
    }

    fn open(&self) -> Move {
        match ENTRIES[self.browser.selected()].0 {
            Entry::Test(suite) => Move::open(setup::questions(suite, self.session.clone())),
            Entry::Buyer => Move::open(setup::buyer_questions(self.session.clone())),
            Entry::Checks => Move::open(Catalogue::default()),
            Entry::Verify => Move::open(verify::questions(verify::newest().as_deref(), None)),
            Entry::Service => Move::open(service::questions(self.session.clone())),
            Entry::Wallet => Move::open(Wallets::default()),
        }
    }

    fn preview(&self) -> Sheet {
        let (entry, about) = ENTRIES[self.browser.selected()];
        let mut sheet = Sheet::default();
        sheet.text(about, PLAIN);
        sheet.gap();
        let Entry::Test(suite) = entry else {
            return sheet;
        };
        let checks = catalogue().iter().filter(|it| it.is_in(suite));
        sheet.field("Checks", checks.count().to_string());
        if suite.subject() == Subject::Service {
            let name = suite.key_variable();
            match variable(name) {
                Some(_) => sheet.field("Key", format!("{name} is set")),
                None => sheet.styled_field(
                    "Key",
                    format!("{name} is not set, so only the free checks run. Wallet makes one."),
                    DOUBTFUL,
                ),
            }
            sheet.field("RPC", rpc_name(rpc_url(variable).as_deref()));
        }
        sheet
    }
}

impl Screen for Home {
    fn title(&self) -> String {
        "Evidence that a service supports x402 or MPP on Stellar".to_owned()
    }

    fn hints(&self) -> Vec<Hint> {
        vec![("↑↓", "move"), ("Enter", "open"), ("1-9", "open that one")]
    }

    fn draw(&mut self, frame: &mut Frame<'_>, area: Rect) {
        let rows = ENTRIES.iter().zip(1..).map(|((entry, _), number)| {
            let name = match entry {
                Entry::Test(suite) => setup::title(*suite),
                Entry::Buyer => setup::BUYER_TITLE,
                Entry::Checks => "Browse the checks",
                Entry::Verify => "Verify a record",
                Entry::Service => service::TITLE,
                Entry::Wallet => "Wallet",
            };
            Line::from(vec![span(format!("{number}  "), FAINT), span(name, PLAIN)])
        });
        let preview = self.preview();
        self.browser.draw(frame, area, rows.collect(), &preview);
    }

    fn key(&mut self, key: KeyEvent) -> Move {
        match key.code {
            KeyCode::Char('q') => return Move::Back,
            KeyCode::Enter => return self.open(),
            KeyCode::Char(digit @ '1'..='9') => {
                self.browser.select(digit as usize - '1' as usize);
                return self.open();
            }
            code => self.browser.key(code),
        }
        Move::Stay
    }
}
