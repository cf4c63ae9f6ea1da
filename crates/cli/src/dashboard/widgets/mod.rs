//! What the screens are made of. Outside text reaches the terminal only through [`span`].

mod browser;
mod form;
mod sheet;

use counterfoil_record::{Status, plain};
use ratatui::style::Style;
use ratatui::text::Span;

pub(super) use browser::Browser;
pub(super) use form::{Field, Form};
pub(super) use sheet::{Pager, Sheet};

pub(super) const PLAIN: Style = Style::new();
pub(super) const STRONG: Style = Style::new().bold();
pub(super) const FAINT: Style = Style::new().dim();
pub(super) const ACCENT: Style = Style::new().cyan().bold();
pub(super) const GOOD: Style = Style::new().green().bold();
pub(super) const BAD: Style = Style::new().red().bold();
pub(super) const DOUBTFUL: Style = Style::new().yellow().bold();

/// Text with its control and direction characters spelled out.
pub(super) fn span(text: impl AsRef<str>, style: Style) -> Span<'static> {
    Span::styled(plain(text.as_ref()), style)
}

pub(super) fn style_of(status: Status) -> Style {
    match status {
        Status::Pass => GOOD,
        Status::Fail => BAD,
        Status::Warn | Status::Error => DOUBTFUL,
        Status::Skip => FAINT,
    }
}

/// The columns that a character takes.
fn width(c: char) -> usize {
    Span::raw(&*c.encode_utf8(&mut [0; 4])).width()
}
