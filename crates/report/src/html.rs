//! A Markdown page as one HTML file that runs no script and makes no request.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd, html};

use crate::markdown::{FOLD_CLOSE, FOLD_OPEN, anchor};
use crate::words::xml_text;

/// The style sheet of every page.
pub const STYLE: &str = include_str!("page.css");

/// A chart's bar is a run of one character and then of another, so that it shows in Markdown too.
pub(crate) const BAR: &str = "█";
pub(crate) const TRACK: &str = "░";
/// The last column of a table that has bars.
pub(crate) const BAR_COLUMN: &str = "Share";

/// The colour of a page's opening block, or of its badge.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tone {
    Good,
    Bad,
    Caution,
    Neutral,
}

impl Tone {
    pub(crate) fn class(self) -> &'static str {
        match self {
            Self::Good => "good",
            Self::Bad => "bad",
            Self::Caution => "caution",
            Self::Neutral => "neutral",
        }
    }
}

/// The policy forbids scripts and requests, should anything ever get past the escaping.
pub(crate) fn render(title: &str, tone: Tone, markdown: &str) -> String {
    let mut page = format!(
        "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" \
         content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <link rel=\"icon\" href=\"data:,\">\n\
         <title>{}</title>\n<style>\n{}</style>\n</head>\n<body>\n<main class=\"{}\">\n",
        xml_text(title),
        STYLE,
        tone.class(),
    );
    let events: Vec<_> = Parser::new_ext(markdown, Options::ENABLE_TABLES).collect();
    html::push_html(&mut page, decorate(&events).into_iter());
    page + "</main>\n</body>\n</html>\n"
}

/// Adds the hooks that the style sheet needs. Each body cell is given its column's name,
/// so that a phone can show a row as a card.
fn decorate<'a>(events: &[Event<'a>]) -> Vec<Event<'a>> {
    let raw = |html: String| Event::InlineHtml(html.into());
    let (mut columns, mut column, mut in_head) = (Vec::new(), 0, false);
    let mut decorated = Vec::with_capacity(events.len());
    for (place, event) in events.iter().enumerate() {
        let next_text = match events.get(place + 1) {
            Some(Event::Text(text)) => text.as_ref(),
            _ => "",
        };
        match event {
            Event::Start(Tag::TableHead) => (columns, in_head) = (Vec::new(), true),
            Event::End(TagEnd::TableHead) => in_head = false,
            Event::End(TagEnd::Table) => columns.clear(),
            Event::Start(Tag::TableRow) => column = 0,
            Event::Start(Tag::TableCell) if in_head => columns.push(xml_text(next_text)),
            _ => {}
        }
        decorated.push(match event {
            Event::Start(Tag::TableCell) if !in_head => {
                column += 1;
                raw(format!("<td data-column=\"{}\">", columns[column - 1]))
            }
            Event::Start(Tag::Heading { level, .. }) => {
                let id = anchor(&heading_words(&events[place..]));
                raw(format!("<{level} id=\"{id}\">"))
            }
            Event::Text(text)
                if columns.last().is_some_and(|it| it == BAR_COLUMN) && is_bar(text) =>
            {
                let share = 100 * text.matches(BAR).count() / text.chars().count();
                raw(format!(
                    "<span class=\"bar\" style=\"--share: {share}%\"></span>"
                ))
            }
            Event::Start(Tag::Strong) => match class_of(next_text) {
                Some(class) => raw(format!("<strong class=\"{class}\">")),
                None => event.clone(),
            },
            Event::Html(html) if [FOLD_OPEN, FOLD_CLOSE].contains(&html.as_ref()) => event.clone(),
            Event::Html(html) | Event::InlineHtml(html) => Event::Text(html.clone()),
            _ => event.clone(),
        });
    }
    decorated
}

fn is_bar(text: &str) -> bool {
    let rest = text.trim_start_matches(BAR).trim_start_matches(TRACK);
    rest.is_empty() && !text.is_empty()
}

fn heading_words(from_start: &[Event<'_>]) -> String {
    let events = from_start.iter();
    let inside = events.take_while(|it| !matches!(it, Event::End(TagEnd::Heading(_))));
    let words = inside.filter_map(|event| match event {
        Event::Text(words) | Event::Code(words) => Some(words.as_ref()),
        _ => None,
    });
    words.collect()
}

fn class_of(strong_text: &str) -> Option<&'static str> {
    Some(match strong_text {
        "PASS" => "verdict good",
        "FAIL" => "verdict bad",
        "WARN" | "ERROR" => "verdict caution",
        "SKIP" => "verdict neutral",
        _ => return None,
    })
}
