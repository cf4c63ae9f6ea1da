//! Paragraphs that wrap to any width, and a view that scrolls through them.

use ratatui::Frame;
use ratatui::crossterm::event::KeyCode;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Paragraph, Scrollbar, ScrollbarState};

use super::{FAINT, PLAIN, span, width};

/// Paragraphs, each of which hangs from a label.
#[derive(Default)]
pub(crate) struct Sheet(Vec<(Span<'static>, Span<'static>)>);

impl Sheet {
    pub(crate) fn hang(&mut self, label: Span<'static>, text: impl AsRef<str>, style: Style) {
        self.0.push((label, span(text, style)));
    }

    pub(crate) fn text(&mut self, text: impl AsRef<str>, style: Style) {
        self.hang(Span::default(), text, style);
    }

    pub(crate) fn field(&mut self, label: &str, text: impl AsRef<str>) {
        self.styled_field(label, text, PLAIN);
    }

    pub(crate) fn styled_field(&mut self, label: &str, text: impl AsRef<str>, style: Style) {
        self.hang(span(format!("{label:<12}"), FAINT), text, style);
    }

    pub(crate) fn gap(&mut self) {
        self.text("", PLAIN);
    }

    pub(crate) fn lines(&self, columns: u16) -> Vec<Line<'static>> {
        let mut lines = Vec::new();
        for (label, text) in &self.0 {
            let room = usize::from(columns).saturating_sub(label.width());
            let mut lead = label.clone();
            for part in wrap(&text.content, room) {
                let part = Span::styled(part.to_owned(), text.style);
                lines.push(Line::from(vec![lead, part]));
                lead = Span::raw(" ".repeat(label.width()));
            }
        }
        lines
    }

    /// Draws as much as fits, and marks it if there is more.
    pub(crate) fn draw(&self, frame: &mut Frame<'_>, area: Rect) {
        let mut lines = self.lines(area.width);
        if lines.len() > area.height.into() {
            lines.truncate(area.height.saturating_sub(1).into());
            lines.push(span("…", FAINT).into());
        }
        frame.render_widget(Paragraph::new(lines), area);
    }
}

/// A sheet that scrolls.
pub(crate) struct Pager {
    sheet: Sheet,
    lines: Vec<Line<'static>>,
    area: Rect,
    top: usize,
}

impl Pager {
    pub(crate) fn new(sheet: Sheet) -> Self {
        Self {
            sheet,
            lines: Vec::new(),
            area: Rect::ZERO,
            top: 0,
        }
    }

    pub(crate) fn key(&mut self, key: KeyCode) {
        self.top = moved(self.top, key, self.area.height);
    }

    pub(crate) fn draw(&mut self, frame: &mut Frame<'_>, area: Rect) {
        if area != self.area {
            (self.lines, self.area) = (self.sheet.lines(area.width), area);
        }
        let hidden = self.lines.len().saturating_sub(area.height.into());
        self.top = self.top.min(hidden);
        let shown = self.lines.iter().skip(self.top).take(area.height.into());
        frame.render_widget(Paragraph::new(shown.cloned().collect::<Vec<_>>()), area);
        scrollbar(frame, area, self.top, hidden);
    }
}

/// Where a key moves a position. The caller keeps it within the end.
pub(super) fn moved(position: usize, key: KeyCode, page: u16) -> usize {
    match key {
        KeyCode::Up | KeyCode::Char('k') => position.saturating_sub(1),
        KeyCode::Down | KeyCode::Char('j') => position.saturating_add(1),
        KeyCode::PageUp => position.saturating_sub(page.into()),
        KeyCode::PageDown | KeyCode::Char(' ') => position.saturating_add(page.into()),
        KeyCode::Home | KeyCode::Char('g') => 0,
        KeyCode::End | KeyCode::Char('G') => usize::MAX,
        _ => position,
    }
}

/// Draws a bar in the margin to the right of `area`, if any lines are hidden.
pub(super) fn scrollbar(frame: &mut Frame<'_>, area: Rect, top: usize, hidden: usize) {
    let margin = area.outer(Margin::new(1, 0)).intersection(frame.area());
    if hidden > 0 && !margin.is_empty() {
        let bar = Scrollbar::default().begin_symbol(None).end_symbol(None);
        let bar = bar.track_symbol(None).thumb_symbol("┃").style(FAINT);
        let mut state = ScrollbarState::new(hidden + 1).position(top);
        frame.render_stateful_widget(bar, margin, &mut state);
    }
}

/// Breaks text at spaces, and inside a word only if it is longer than a line.
fn wrap(mut text: &str, columns: usize) -> Vec<&str> {
    /// Less of a long word than this is not worth leaving at the end of a line.
    const STUB: usize = 4;
    let mut lines = Vec::new();
    loop {
        let mut used = 0;
        let overflow = text.char_indices().find(|&(at, c)| {
            used += width(c);
            used > columns && at > 0
        });
        let Some((end, next)) = overflow else {
            lines.push(text);
            return lines;
        };
        let word = |at: &usize| text[at + 1..].chars().take_while(|c| *c != ' ').map(width);
        let space = text[..end + next.len_utf8()].rfind(' ');
        let (line, rest) =
            match space.filter(|at| end - at < STUB || word(at).sum::<usize>() <= columns) {
                Some(space) => (&text[..space], &text[space + 1..]),
                None => text.split_at(end),
            };
        lines.push(line);
        text = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_stay_whole_unless_longer_than_a_line() {
        assert_eq!(wrap("pay the seller", 7), ["pay the", "seller"]);
        assert_eq!(wrap("tx 0123456789", 6), ["tx 012", "345678", "9"]);
        assert_eq!(wrap("hash 0123456", 6), ["hash", "012345", "6"]);
        assert_eq!(wrap("支払い要求", 5), ["支払", "い要", "求"]);
        assert_eq!(wrap("ab", 0), ["a", "b"]);
    }

    #[test]
    fn wrapped_text_cannot_reach_the_column_of_the_labels() {
        let mut sheet = Sheet::default();
        sheet.field("Actual", "x\r\nPASS \x1b[2J");
        let lines: Vec<_> = sheet.lines(22).iter().map(Line::to_string).collect();
        assert_eq!(lines, [r"Actual      x\r\nPASS", r"            \u{1b}[2J"]);
    }
}
