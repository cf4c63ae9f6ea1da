//! A list with a preview of the selected row: beside it on a wide terminal, else below.

use ratatui::Frame;
use ratatui::crossterm::event::KeyCode;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Line;
use ratatui::widgets::{Block, Borders, List, ListState, Padding};

use super::sheet::{moved, scrollbar};
use super::{FAINT, PLAIN, Sheet};

const WIDE: u16 = 124;
const LIST_COLUMNS: u16 = 72;

#[derive(Default)]
pub(crate) struct Browser {
    state: ListState,
    rows: usize,
    page: u16,
}

impl Browser {
    pub(crate) fn selected(&self) -> usize {
        self.state.selected().unwrap_or(0)
    }

    pub(crate) fn select(&mut self, index: usize) {
        self.state.select(Some(index));
    }

    pub(crate) fn key(&mut self, key: KeyCode) {
        self.select(moved(self.selected(), key, self.page).min(self.rows.saturating_sub(1)));
    }

    pub(crate) fn draw(
        &mut self,
        frame: &mut Frame<'_>,
        area: Rect,
        rows: Vec<Line<'static>>,
        preview: &Sheet,
    ) {
        let divider = Block::new().border_style(FAINT);
        let (layout, divider) = if area.width >= WIDE {
            (
                Layout::horizontal([Constraint::Length(LIST_COLUMNS), Constraint::Fill(1)])
                    .spacing(1),
                divider.borders(Borders::LEFT).padding(Padding::left(1)),
            )
        } else {
            let height = (area.height * 3 / 5).min(rows.len() as u16);
            (
                Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]),
                divider.borders(Borders::TOP),
            )
        };
        let [list_area, preview_area] = layout.areas(area);
        (self.rows, self.page) = (rows.len(), list_area.height);
        self.select(self.selected());
        let list = List::new(rows).highlight_symbol("› ");
        let list = list.highlight_style(PLAIN.reversed());
        frame.render_stateful_widget(list, list_area, &mut self.state);
        let hidden = self.rows.saturating_sub(self.page.into());
        scrollbar(frame, list_area, self.state.offset(), hidden);
        preview.draw(frame, divider.inner(preview_area));
        frame.render_widget(divider, preview_area);
    }
}
