//! The screen that lists every check.

use counterfoil_checks::{Check, catalogue};
use ratatui::Frame;
use ratatui::crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Line;

use super::screen::{BACK, Hint, Move, Page, Screen, leaves};
use super::widgets::{ACCENT, Browser, FAINT, PLAIN, STRONG, Sheet, span};
use crate::commands::checks::facts;

#[derive(Default)]
pub(super) struct Catalogue {
    browser: Browser,
    search: String,
    typing: bool,
}

impl Catalogue {
    fn shown(&self) -> Vec<&'static Check> {
        let search = self.search.to_lowercase();
        let matches = |check: &&Check| {
            let suites = check.suite_names().into_iter();
            let texts = [check.id.as_str(), check.name, check.summary, check.clause];
            (texts.into_iter().chain(suites)).any(|text| text.to_lowercase().contains(&search))
        };
        catalogue().iter().copied().filter(matches).collect()
    }

    fn edit_search(&mut self, edit: impl FnOnce(&mut String)) {
        edit(&mut self.search);
        self.browser.select(0);
    }
}

impl Screen for Catalogue {
    fn title(&self) -> String {
        "Checks".to_owned()
    }

    fn hints(&self) -> Vec<Hint> {
        match self.typing {
            true => vec![("Enter", "done"), ("Esc", "clear")],
            false => vec![("↑↓", "move"), ("Enter", "open"), ("/", "search"), BACK],
        }
    }

    fn draw(&mut self, frame: &mut Frame<'_>, area: Rect) {
        let shown = self.shown();
        let [top, rest] =
            Layout::vertical([Constraint::Length(2), Constraint::Fill(1)]).areas(area);
        let count = format!("{} of {} checks", shown.len(), catalogue().len());
        let mut heading = Line::from(span(count, FAINT));
        if self.typing || !self.search.is_empty() {
            heading.push_span(span(format!("  /{}", self.search), ACCENT));
        }
        if self.typing {
            frame
                .set_cursor_position((top.x + heading.width().min(top.width.into()) as u16, top.y));
        }
        frame.render_widget(heading, top);
        let row = |check: &&Check| {
            Line::from(vec![
                span(format!("{:<9}{:<43} ", check.id, check.name), PLAIN),
                span(check.cost.as_str(), FAINT),
            ])
        };
        let preview = shown.get(self.browser.selected()).map(|it| describe(it));
        let rows = shown.iter().map(row).collect();
        self.browser
            .draw(frame, rest, rows, &preview.unwrap_or_default());
    }

    fn key(&mut self, key: KeyEvent) -> Move {
        match (key.code, self.typing) {
            (KeyCode::Char(c), true) => self.edit_search(|it| it.push(c)),
            (KeyCode::Backspace, true) => self.edit_search(|it| _ = it.pop()),
            (KeyCode::Enter, true) => self.typing = false,
            (KeyCode::Esc, true) => *self = Self::default(),
            (KeyCode::Char('/'), false) => self.typing = true,
            (KeyCode::Enter, false) => {
                if let Some(check) = self.shown().get(self.browser.selected()) {
                    return Move::open(Page::new(check.id.as_str(), describe(check)));
                }
            }
            _ if leaves(key) => return Move::Back,
            (code, _) => self.browser.key(code),
        }
        Move::Stay
    }
}

fn describe(check: &Check) -> Sheet {
    let mut sheet = Sheet::default();
    sheet.text(format!("{} {}", check.id, check.name), STRONG);
    for (label, text) in facts(check) {
        sheet.field(label, text);
    }
    sheet
}
