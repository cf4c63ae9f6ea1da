//! Writing Markdown in which text from a record stays text.
//!
//! Every page is built from [`Inline`] values, and the only ways to make one from a string
//! that is not a literal are [`text`] and [`code`], which escape it.

use std::fmt::Write as _;
use std::ops::Add;

use counterfoil_record::plain;

/// The only raw HTML that a page holds. The HTML rendering drops any other.
pub(crate) const FOLD_OPEN: &str = "<details><summary>The exchange behind it</summary>\n";
pub(crate) const FOLD_CLOSE: &str = "</details>\n";

/// A word at least this long is an address or a hash, and reads better as code.
const LONG_WORD: usize = 40;

/// One line of Markdown that is safe in a paragraph, a list or a table cell.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Inline(String);

/// Our own words, which may hold markup.
impl From<&'static str> for Inline {
    fn from(markup: &'static str) -> Self {
        Self(markup.to_owned())
    }
}

impl<T: Into<Inline>> Add<T> for Inline {
    type Output = Self;

    fn add(self, next: T) -> Self {
        Self(self.0 + &next.into().0)
    }
}

impl Inline {
    pub(crate) fn strong(self) -> Self {
        Self(format!("**{}**", self.0))
    }

    /// A link to another file in the same folder.
    pub(crate) fn link(self, file: &str) -> Self {
        let mut target = String::new();
        for byte in file.bytes() {
            if byte.is_ascii_alphanumeric() || b"-_.".contains(&byte) {
                target.push(byte.into());
            } else {
                let _ = write!(target, "%{byte:02X}");
            }
        }
        Self(format!("[{}]({target})", self.0))
    }

    /// A link to the heading on this page that has these words.
    pub(crate) fn link_to_heading(self, words: &str) -> Self {
        Self(format!("[{}](#{})", self.0, anchor(words)))
    }

    pub(crate) fn join(parts: impl IntoIterator<Item = Inline>, separator: &'static str) -> Self {
        let parts: Vec<_> = parts.into_iter().map(|part| part.0).collect();
        Self(parts.join(separator))
    }
}

/// The name that GitHub gives to a heading.
pub(crate) fn anchor(words: &str) -> String {
    let kept = |c: &char| c.is_alphanumeric() || "-_ ".contains(*c);
    let kept: String = words.chars().filter(kept).collect();
    kept.to_lowercase().replace(' ', "-")
}

/// Anybody's words. GitHub turns URLs, `@names` and `#numbers` into links and notifications
/// even when they are escaped, so such words become code.
pub(crate) fn text(words: impl ToString) -> Inline {
    let line = plain(&words.to_string());
    let words = line.split_whitespace().enumerate().map(|(place, word)| {
        let linked = word.contains(['@', '#'])
            || word.contains("://")
            || word.to_ascii_lowercase().contains("www.");
        if linked || word.chars().count() >= LONG_WORD {
            let bare = word.trim_end_matches(['.', ',', ';', ':', ')']);
            span(bare) + escape(&word[bare.len()..], false)
        } else {
            escape(word, place == 0)
        }
    });
    Inline::join(words, " ")
}

/// A value shown exactly, in a fixed-width face.
pub(crate) fn code(value: impl ToString) -> Inline {
    span(&plain(&value.to_string()))
}

/// A bar ends a table cell even inside code, so bars stand between spans.
fn span(value: &str) -> Inline {
    let spans = value.split('|').map(|part| {
        let fence = fence(part, 1);
        let pad = if part.contains('`') { " " } else { "" };
        match part {
            "" => Inline::default(),
            _ => Inline(format!("{fence}{pad}{part}{pad}{fence}")),
        }
    });
    Inline::join(spans, "\\|")
}

/// `first` marks the word that may begin a line, where `-` or `1.` would start a list.
fn escape(word: &str, first: bool) -> Inline {
    let marker = word.trim_start_matches(|c: char| c.is_ascii_digit());
    let starts_block = first && (word.starts_with(['-', '+', '=']) || matches!(marker, "." | ")"));
    let mut escaped = String::new();
    for character in word.chars() {
        if "\\`*_[]<>|&~!$".contains(character) || starts_block && character.is_ascii_punctuation()
        {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    Inline(escaped)
}

/// A run of backticks longer than any in the content.
fn fence(content: &str, shortest: usize) -> String {
    let longest = content.split(|c| c != '`').map(str::len).max();
    "`".repeat(shortest.max(longest.unwrap_or(0) + 1))
}

/// A page being written.
#[derive(Debug, Default)]
pub(crate) struct Document(String);

impl Document {
    pub(crate) fn heading(&mut self, level: usize, title: impl Into<Inline>) {
        self.block(format!("{} {}\n", "#".repeat(level), title.into().0));
    }

    pub(crate) fn paragraph(&mut self, line: impl Into<Inline>) {
        self.block(line.into().0 + "\n");
    }

    /// Paragraphs set apart from the page.
    pub(crate) fn quote(&mut self, lines: impl IntoIterator<Item = Inline>) {
        self.block(format!("> {}\n", Inline::join(lines, "\n>\n> ").0));
    }

    pub(crate) fn list(&mut self, items: impl IntoIterator<Item = Inline>) {
        let items = items.into_iter().map(|item| format!("- {}\n", item.0));
        self.block(items.collect());
    }

    pub(crate) fn table<const N: usize>(
        &mut self,
        header: [&'static str; N],
        rows: impl IntoIterator<Item = [Inline; N]>,
    ) {
        self.grid(
            header.map(Inline::from).into(),
            rows.into_iter().map(Vec::from),
        );
    }

    /// A table whose columns are known only at run time.
    pub(crate) fn grid(
        &mut self,
        header: Vec<Inline>,
        rows: impl IntoIterator<Item = Vec<Inline>>,
    ) {
        let row = |cells| format!("| {} |\n", Inline::join(cells, " | ").0);
        let rule = vec![Inline::from("---"); header.len()];
        self.block([header, rule].into_iter().chain(rows).map(row).collect());
    }

    /// Lines shown exactly, whoever wrote them.
    pub(crate) fn listing(&mut self, language: &'static str, content: &str) {
        let lines = content.lines().map(|line| format!("{}\n", plain(line)));
        let (lines, fence) = (lines.collect::<String>(), fence(content, 3));
        self.block(format!("{fence}{language}\n{lines}{fence}\n"));
    }

    /// Blocks that the reader opens with a click.
    pub(crate) fn fold(&mut self, write: impl FnOnce(&mut Self)) {
        self.block(FOLD_OPEN.to_owned());
        write(self);
        self.block(FOLD_CLOSE.to_owned());
    }

    pub(crate) fn finish(self) -> String {
        self.0
    }

    fn block(&mut self, block: String) {
        if !self.0.is_empty() && !block.is_empty() {
            self.0.push('\n');
        }
        self.0.push_str(&block);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use pulldown_cmark::{Event, Options, Parser, Tag};

    use super::*;

    fn markup() -> impl Strategy<Value = String> {
        let pieces = "\\ ` ``` * ** _ [a](b) ![ <b> </details> <!-- | & &lt; ~~ # - + = 1. 2) > $ \
                      @me http://a.b x \n \r \t \u{1b}[2J \u{202e} : ---";
        let pieces: Vec<_> = pieces.split(' ').chain([" ", "    "]).collect();
        prop::collection::vec(prop::sample::select(pieces), 0..8).prop_map(|it| it.concat())
    }

    /// The elements of a page, and its characters other than spaces.
    fn parse(document: Document) -> (Vec<String>, String) {
        let (mut elements, mut characters) = (Vec::new(), String::new());
        let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_MATH;
        for event in Parser::new_ext(&document.finish(), options) {
            match event {
                Event::Text(it) | Event::Code(it) => characters.extend(it.split_whitespace()),
                Event::Start(Tag::Paragraph) | Event::End(_) => {}
                other => elements.push(format!("{other:?}")),
            }
        }
        (elements, characters)
    }

    fn page(value: &str) -> Document {
        let mut document = Document::default();
        document.paragraph(text(value));
        document.list([text(value) + " ."]);
        document.table(["", ""], [[text(value), code(value)]]);
        document.listing("text", value);
        document
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), cases: 2000, ..Config::default() })]

        #[test]
        fn any_text_adds_no_element_and_loses_no_character(value in markup()) {
            let (elements, characters) = parse(page(&value));
            prop_assert_eq!(elements, parse(page("plain")).0);
            let shown = |line: &str| plain(line).split_whitespace().collect::<String>();
            let (inline, listed) = (shown(&value), value.lines().map(shown).collect::<String>());
            prop_assert_eq!(characters, format!("{inline}{inline}.{inline}{inline}{listed}"));
        }
    }

    #[test]
    fn what_github_would_link_becomes_code() {
        let line = text("ask @octocat about #12 at https://a.example/x.");
        assert_eq!(
            line.0,
            "ask `@octocat` about `#12` at `https://a.example/x`."
        );
    }
}
