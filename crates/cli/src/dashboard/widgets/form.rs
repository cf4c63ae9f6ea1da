//! A form whose fields are a command's flags, so that the command's own parser checks them.

use anyhow::{Context, anyhow, ensure};
use ratatui::Frame;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Line;
use ratatui::widgets::Paragraph;

use super::{ACCENT, BAD, FAINT, PLAIN, Sheet, span, width};

const LABEL_COLUMNS: u16 = 20;
const MAX_CHARACTERS: usize = 64 << 10;

pub(crate) struct Form {
    fields: Vec<Field>,
    focus: usize,
    /// How many characters are to the right of the cursor.
    behind: usize,
    error: Option<String>,
}

pub(crate) struct Field {
    label: &'static str,
    help: &'static str,
    kind: Kind,
    value: Vec<char>,
    placeholder: String,
    required: bool,
}

enum Kind {
    /// A flag and its value.
    Value(&'static str),
    /// A flag that is on or off.
    Switch(&'static str, bool),
    /// Arguments, split as a shell would.
    Words,
    /// One argument that is no flag, or with `split` several. It goes after all flags.
    Operand { split: bool },
}

impl Field {
    pub(crate) fn value(label: &'static str, flag: &'static str, help: &'static str) -> Self {
        Self::new(label, Kind::Value(flag), help)
    }

    pub(crate) fn switch(label: &'static str, flag: &'static str, help: &'static str) -> Self {
        Self::new(label, Kind::Switch(flag, false), help)
    }

    pub(crate) fn words(label: &'static str, help: &'static str) -> Self {
        Self::new(label, Kind::Words, help)
    }

    pub(crate) fn path(label: &'static str, help: &'static str) -> Self {
        Self::new(label, Kind::Operand { split: false }, help)
    }

    pub(crate) fn command(label: &'static str, help: &'static str) -> Self {
        Self::new(label, Kind::Operand { split: true }, help)
    }

    /// Says what an empty field stands for.
    pub(crate) fn or(mut self, placeholder: impl Into<String>) -> Self {
        self.placeholder = placeholder.into();
        self
    }

    pub(crate) fn required(mut self) -> Self {
        self.required = true;
        self
    }

    pub(crate) fn holding(mut self, text: &str) -> Self {
        self.value = text.chars().collect();
        self
    }

    fn new(label: &'static str, kind: Kind, help: &'static str) -> Self {
        Self {
            label,
            help,
            kind,
            value: Vec::new(),
            placeholder: String::new(),
            required: false,
        }
    }

    fn arguments(&self) -> anyhow::Result<Vec<String>> {
        let text = String::from_iter(&self.value);
        let lacking = self.required && text.trim().is_empty();
        ensure!(!lacking, "{} is empty", self.label);
        Ok(match (&self.kind, text.trim()) {
            (Kind::Switch(flag, true), _) => vec![format!("--{flag}")],
            (Kind::Switch(..), _) | (_, "") => Vec::new(),
            (Kind::Value(flag), text) => vec![format!("--{flag}={text}")],
            (Kind::Operand { split: false }, text) => vec![text.to_owned()],
            (Kind::Words | Kind::Operand { .. }, text) => shlex::split(text)
                .with_context(|| format!("{}: a quote is not closed", self.label))?,
        })
    }
}

impl Form {
    pub(crate) fn new(fields: Vec<Field>) -> Self {
        Self {
            fields,
            focus: 0,
            behind: 0,
            error: None,
        }
    }

    /// These words, and then the fields as flags.
    pub(crate) fn arguments(&self, leading: &[&str]) -> anyhow::Result<Vec<String>> {
        let mut arguments: Vec<_> = leading.iter().map(|word| word.to_string()).collect();
        let mut operands = Vec::new();
        for field in &self.fields {
            match field.kind {
                Kind::Operand { .. } => operands.extend(field.arguments()?),
                _ => arguments.extend(field.arguments()?),
            }
        }
        if !operands.is_empty() {
            arguments.push("--".to_owned());
        }
        Ok([arguments, operands].concat())
    }

    /// Parses [`Self::arguments`] as a command would.
    pub(crate) fn parse<T: clap::Args>(&self, leading: &[&str]) -> anyhow::Result<T> {
        let arguments = self.arguments(leading)?;
        let command = clap::Command::new("").no_binary_name(true);
        let command = T::augment_args(command.disable_help_flag(true));
        let parsed = command.try_get_matches_from(arguments);
        parsed
            .and_then(|it| T::from_arg_matches(&it))
            .map_err(|error| {
                // What follows the first paragraph is advice for a shell.
                let message = error.to_string();
                let cause = message.split("\n\n").next().unwrap_or_default();
                let words: Vec<_> = cause.split_whitespace().skip(1).collect();
                anyhow!(words.join(" "))
            })
    }

    /// Shows why the form was not accepted, until the next key.
    pub(crate) fn refuse(&mut self, error: &anyhow::Error) {
        self.error = Some(format!("{error:#}"));
    }

    pub(crate) fn key(&mut self, key: KeyEvent) {
        self.error = None;
        let count = self.fields.len();
        let Field { kind, value, .. } = &mut self.fields[self.focus];
        let cursor = value.len() - self.behind;
        let control = key.modifiers == KeyModifiers::CONTROL;
        match (key.code, kind) {
            (KeyCode::Down | KeyCode::Tab, _) => self.go_to((self.focus + 1) % count),
            (KeyCode::Up | KeyCode::BackTab, _) => self.go_to((self.focus + count - 1) % count),
            (KeyCode::Char(' '), Kind::Switch(_, on)) => *on = !*on,
            (KeyCode::Left, _) if cursor > 0 => self.behind += 1,
            (KeyCode::Right, _) => self.behind = self.behind.saturating_sub(1),
            (KeyCode::Home, _) => self.behind = value.len(),
            (KeyCode::End, _) => self.behind = 0,
            (KeyCode::Delete, _) if self.behind > 0 => {
                value.remove(cursor);
                self.behind -= 1;
            }
            (KeyCode::Backspace, _) if cursor > 0 => drop(value.drain(cursor - 1..cursor)),
            (KeyCode::Char(c), _) if control => match c {
                'a' => self.behind = value.len(),
                'e' => self.behind = 0,
                // Some terminals send this for Backspace.
                'h' => drop(value.drain(cursor.saturating_sub(1)..cursor)),
                'u' => drop(value.drain(..cursor)),
                _ => {}
            },
            (KeyCode::Char(c), _) => self.insert(&c.to_string()),
            _ => {}
        }
    }

    /// Types text at the cursor. A pasted line break is a space, and never submits the form.
    pub(crate) fn insert(&mut self, text: &str) {
        let Field { kind, value, .. } = &mut self.fields[self.focus];
        if value.len() + text.chars().count() > MAX_CHARACTERS {
            self.error = Some(format!("a field holds at most {MAX_CHARACTERS} characters"));
        } else if !matches!(kind, Kind::Switch(..)) {
            let visible = |c| match counterfoil_record::is_unsafe(c) {
                true => ' ',
                false => c,
            };
            let cursor = value.len() - self.behind;
            value.splice(cursor..cursor, text.chars().map(visible));
        }
    }

    pub(crate) fn draw(&self, frame: &mut Frame<'_>, area: Rect) {
        let rows = (self.fields.len() as u16).min(area.height.saturating_sub(4));
        let [fields, notes] = Layout::vertical([Constraint::Length(rows), Constraint::Fill(1)])
            .spacing(1)
            .areas(area);
        let first = (self.focus + 1).saturating_sub(rows.into());
        let room = usize::from(area.width.saturating_sub(LABEL_COLUMNS));
        let mut lines = Vec::new();
        for (index, field) in self.fields.iter().enumerate().skip(first) {
            let mut shown = &field.value[..];
            let (mark, style) = match index == self.focus {
                true => ('›', ACCENT),
                false => (' ', PLAIN),
            };
            if index == self.focus && !matches!(field.kind, Kind::Switch(..)) {
                let (start, column) = window(&shown[..shown.len() - self.behind], room);
                shown = &shown[start..];
                let row = fields.y + lines.len() as u16;
                frame.set_cursor_position((area.x + LABEL_COLUMNS + column as u16, row));
            }
            let value = match field.kind {
                Kind::Switch(_, true) => span("[x]", PLAIN),
                Kind::Switch(_, false) => span("[ ]", PLAIN),
                _ if field.value.is_empty() => span(&field.placeholder, FAINT),
                _ => span(String::from_iter(shown.iter().take(room)), PLAIN),
            };
            let padded = usize::from(LABEL_COLUMNS) - 2;
            let label = span(format!("{mark} {:<padded$}", field.label), style);
            lines.push(Line::from(vec![label, value]));
        }
        frame.render_widget(Paragraph::new(lines), fields);
        let mut sheet = Sheet::default();
        match &self.error {
            Some(error) => sheet.hang(span("! ", BAD), error, BAD),
            None => sheet.hang(span("  ", PLAIN), self.fields[self.focus].help, FAINT),
        }
        sheet.draw(frame, notes);
    }

    fn go_to(&mut self, index: usize) {
        (self.focus, self.behind) = (index, 0);
    }
}

/// Where to start showing the text before the cursor so that the cursor fits, and its column.
fn window(before: &[char], room: usize) -> (usize, usize) {
    let (mut start, mut column) = (before.len(), 0);
    while start > 0 && column + width(before[start - 1]) < room {
        start -= 1;
        column += width(before[start]);
    }
    (start, column)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(clap::Args, Debug)]
    struct Flags {
        #[arg(long)]
        name: String,
        #[arg(long)]
        on: bool,
        words: Vec<String>,
    }

    fn form() -> Form {
        Form::new(vec![
            Field::value("Name", "name", ""),
            Field::switch("On", "on", ""),
            Field::words("More", ""),
        ])
    }

    #[test]
    fn fields_become_flags_and_a_value_cannot_become_one() {
        let mut form = form();
        form.insert("--oéxn\r\n");
        let keys = [KeyCode::Left; 3].into_iter();
        let edits = [KeyCode::Backspace, KeyCode::Left, KeyCode::Delete];
        keys.chain(edits).for_each(|key| form.key(key.into()));
        form.key(KeyCode::Up.into());
        form.insert("a 'b c'");
        let flags: Flags = form.parse(&[]).unwrap();
        assert_eq!((&*flags.name, flags.on), ("--on", false));
        assert_eq!(flags.words, ["a", "b c"]);
    }

    #[test]
    fn a_refusal_names_the_flag_and_leaves_out_the_usage() {
        assert_eq!(
            form().parse::<Flags>(&[]).unwrap_err().to_string(),
            "the following required arguments were not provided: --name <NAME>"
        );
    }
}
