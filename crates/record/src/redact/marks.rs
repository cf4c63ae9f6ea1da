//! Where the marks go, so that JSON is still JSON once its secrets are hidden.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde::de::IgnoredAny;

use super::{REDACTED, pattern};

type Span = Range<usize>;

static STRING_OR_NUMBER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#""(?:[^"\\]|\\.)*"|[-0-9][-+.0-9eE]*"#));

static ESCAPE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\\(?:u[0-9a-fA-F]{4}|.)"));

/// The replacements that hide these spans of a text.
///
/// In a JSON object or array, a number is replaced whole, by a string. A string keeps its quotes,
/// and no escape is cut in two.
pub(super) fn marks(text: &str, hidden: Vec<Span>) -> Vec<(Span, String)> {
    let mark = |span| (span, REDACTED.to_owned());
    if hidden.is_empty()
        || !text.trim_start().starts_with(['{', '['])
        || serde_json::from_str::<IgnoredAny>(text).is_err()
    {
        return hidden.into_iter().map(mark).collect();
    }
    let spans = |of: &Regex| of.find_iter(text).map(|it| it.range()).collect::<Vec<_>>();
    let (values, escapes) = (spans(&STRING_OR_NUMBER), spans(&ESCAPE));
    let mut marks = Vec::new();
    for span in hidden {
        let cut = overlapping(&escapes, &span);
        let start = cut
            .first()
            .map_or(span.start, |it| it.start.min(span.start));
        let end = cut.last().map_or(span.end, |it| it.end.max(span.end));
        for value in overlapping(&values, &span) {
            let inside = start.max(value.start + 1)..end.min(value.end - 1);
            if !text[value.clone()].starts_with('"') {
                marks.push((value.clone(), format!("\"{REDACTED}\"")));
            } else if !inside.is_empty() {
                marks.push(mark(inside));
            }
        }
    }
    marks
}

fn overlapping<'a>(in_order: &'a [Span], span: &Span) -> &'a [Span] {
    let rest = &in_order[in_order.partition_point(|it| it.end <= span.start)..];
    &rest[..rest.partition_point(|it| it.start < span.end)]
}
