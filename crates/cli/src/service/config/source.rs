//! A config file's text, and errors that say where in it they are.

use std::path::{Path, PathBuf};

use anyhow::anyhow;
use toml_edit::{Document, Item};

use super::{file, wasit};
use crate::secrets::holds_key;

/// The text of a file, for naming lines.
#[derive(Clone)]
pub(super) struct Source {
    pub(super) path: PathBuf,
    text: String,
}

impl Source {
    pub(super) fn new(path: &Path, text: &str) -> Self {
        Self {
            path: path.to_owned(),
            text: text.replace("\r\n", "\n").replace('\r', "\n"),
        }
    }

    /// Reads TOML, or Wasit's JSON if the name says so. No message quotes a value.
    pub(super) fn parse(&self) -> anyhow::Result<file::File> {
        if let Some(line) = self.text.lines().position(holds_key) {
            return Err(self.on_line(Some(line + 1), "this is a secret key. Move it to .env or the environment, and replace it if the file was ever shared"));
        }
        if !super::is_wasit(&self.path) {
            return toml_edit::de::from_str(&self.text).map_err(|error| {
                self.on_line(
                    error.span().map(|it| self.line_of(it.start)),
                    explain(error.message()),
                )
            });
        }
        let parsed: wasit::File = serde_json::from_str(&self.text).map_err(|error| {
            let message = error.to_string();
            self.on_line(
                Some(error.line()),
                explain(message.rsplit_once(" at line ").map_or(&message, |it| it.0)),
            )
        })?;
        parsed.convert().map_err(|error| self.on_line(None, error))
    }

    /// An error at the key that these steps lead to, or as far along them as the file goes.
    pub(super) fn at(&self, steps: &[&str], message: impl std::fmt::Display) -> anyhow::Error {
        let document = Document::parse(self.text.as_str()).ok();
        let (mut item, mut line) = (document.as_ref().map(|it| it.as_item()), None);
        for step in steps {
            item = item.and_then(|it| child(it, step));
            line = item
                .and_then(Item::span)
                .map(|it| self.line_of(it.start))
                .or(line);
        }
        self.on_line(line, message)
    }

    /// Whether the file has the key that these steps lead to.
    pub(super) fn has(&self, steps: &[&str]) -> bool {
        Document::parse(self.text.as_str()).is_ok_and(|it| {
            steps
                .iter()
                .try_fold(it.as_item(), |item, step| child(item, step))
                .is_some()
        })
    }

    fn line_of(&self, offset: usize) -> usize {
        self.text
            .bytes()
            .take(offset)
            .filter(|it| *it == b'\n')
            .count()
            + 1
    }

    fn on_line(&self, line: Option<usize>, message: impl std::fmt::Display) -> anyhow::Error {
        let text = line.and_then(|it| self.text.lines().nth(it.checked_sub(1)?));
        // A web page or a word processor puts these in, and they look like what belongs there.
        let hint = match text.is_some_and(|it| it.contains(['\u{a0}', '“', '”'])) {
            true => " (the line has a no-break space or a curly quote; type it again)",
            false => "",
        };
        let line = line.map(|it| format!(", line {it}")).unwrap_or_default();
        anyhow!("{}{line}: {message:#}{hint}", self.path.display())
    }
}

/// "Did you mean" the nearest of the choices, or else all of them.
pub(crate) fn suggest<'a>(given: &str, choices: impl IntoIterator<Item = &'a str>) -> String {
    let bare = |it: &str| it.to_lowercase().replace(['-', '_'], "");
    let likeness =
        |choice: &str| strsim::normalized_damerau_levenshtein(&bare(given), &bare(choice));
    let choices: Vec<_> = choices.into_iter().collect();
    match choices
        .iter()
        .rev()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
    {
        Some(nearest) if likeness(nearest) >= 0.5 => format!("did you mean `{nearest}`?"),
        Some(_) => format!("the choices are {}", choices.join(", ")),
        None => "there are none".to_owned(),
    }
}

/// Serde's message, with the nearest key in place of its list, and without any string that it quotes.
fn explain(message: &str) -> String {
    let mut names = message.split('`').skip(1).step_by(2);
    for (start, noun) in [("unknown field", "key"), ("unknown variant", "suite")] {
        if message.starts_with(start)
            && let Some(given) = names.next()
        {
            let choices: Vec<_> = names.collect();
            let is_outer =
                noun == "key" && choices.contains(&"known") && super::is_top_level(given);
            return match is_outer {
                true => {
                    format!("`{given}` is not a key of an endpoint; move it above the first table")
                }
                false => format!(
                    "there is no {noun} `{given}` here; {}",
                    suggest(given, choices)
                ),
            };
        }
    }
    match (
        message.split_once(": string \""),
        message.rsplit_once("\", expected"),
    ) {
        (Some((before, _)), Some((_, after))) => format!("{before}: a string, expected{after}"),
        _ => message.trim().to_owned(),
    }
}

fn child<'a>(item: &'a Item, step: &str) -> Option<&'a Item> {
    item.get(step)
        .or_else(|| item.get(step.parse::<usize>().ok()?))
}

#[test]
fn a_character_that_cannot_be_seen_is_named() {
    let source = Source::new(
        Path::new("counterfoil.toml"),
        "\nstart =\u{a0}\"npm start\"\n",
    );
    let error = source.parse().err().unwrap().to_string();
    assert!(
        error.contains("line 2") && error.contains("no-break space"),
        "{error}"
    );
}
