//! Adding variables to `.env` without losing what is there.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use crate::environment::{MAX_DOTENV_BYTES, dotenv_path, inherited, parse};
use crate::{files, terminal};

/// A variable to be set.
pub(super) struct Setting {
    pub(super) name: &'static str,
    pub(super) value: String,
    pub(super) is_secret: bool,
}

impl Setting {
    pub(super) fn secret(name: &'static str, value: String) -> Self {
        Self {
            name,
            value,
            is_secret: true,
        }
    }

    pub(super) fn public(name: &'static str, value: String) -> Self {
        Self {
            name,
            value,
            is_secret: false,
        }
    }
}

/// Writes the settings in one step, and leaves the file readable by its owner alone.
pub(super) fn save(settings: &[Setting]) -> anyhow::Result<PathBuf> {
    let named = dotenv_path();
    // A link stays a link: its target is what changes.
    let path = named.canonicalize().unwrap_or_else(|_| named.clone());
    let folder = path.parent().filter(|it| !it.as_os_str().is_empty());
    let folder = folder.unwrap_or(Path::new("."));
    // Two commands saving at once would lose a key. Not every system can lock a folder.
    let _lock = File::open(folder).and_then(|folder| folder.lock().map(|()| folder));

    let mut text = match path.exists() {
        true => files::read_text(&path, MAX_DOTENV_BYTES)?,
        false => String::new(),
    };
    for setting in settings {
        let name = setting.name;
        if inherited(name).is_some_and(|live| Some(live) != value(&text, name)) {
            terminal::note(format!(
                "warning: {name} is set in this shell, which overrides the file"
            ));
        }
        text = with(&text, setting).with_context(|| format!("{} is unchanged", named.display()))?;
    }

    files::replace_private(&path, text.as_bytes())?;
    Ok(named)
}

/// The text with one more setting. Earlier lines for that name become comments, so that every
/// program that reads the file takes the same one.
fn with(text: &str, setting: &Setting) -> anyhow::Result<String> {
    let name = setting.name;
    let holds_value = |(key, value): &(String, String)| key == name && !value.trim().is_empty();
    ensure!(
        !(setting.is_secret && parse(text).iter().any(holds_value)),
        "it has a {name} already, which may hold funds; remove that line to make a new key"
    );
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let mut updated = String::new();
    for line in text.split_inclusive('\n') {
        if parse(line).iter().any(|(key, _)| key == name) {
            updated.push_str("# ");
        }
        updated.push_str(line);
    }
    if !updated.is_empty() && !updated.ends_with('\n') {
        updated.push_str(newline);
    }
    updated.push_str(&format!("{name}={}{newline}", setting.value));

    let others = |text| parse(text).into_iter().filter(|(key, _)| key != name);
    ensure!(
        value(&updated, name).as_ref() == Some(&setting.value) && others(text).eq(others(&updated)),
        "setting {name} would change another variable in it; edit the file yourself"
    );
    Ok(updated)
}

fn value(text: &str, name: &str) -> Option<String> {
    let (_, value) = parse(text).into_iter().rfind(|(key, _)| key == name)?;
    Some(value.trim().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key() -> Setting {
        Setting::secret("KEY", "new".into())
    }

    #[test]
    fn every_line_is_kept() {
        for (before, after) in [
            ("", "KEY=new\n"),
            ("# note\nA=1", "# note\nA=1\nKEY=new\n"),
            ("A=1\r\n\r\n", "A=1\r\n\r\nKEY=new\r\n"),
            ("# KEY=old\nMY_KEY=1\n", "# KEY=old\nMY_KEY=1\nKEY=new\n"),
            ("KEY=\nA=1\n", "# KEY=\nA=1\nKEY=new\n"),
            (
                "export KEY = \"\"\r\n",
                "# export KEY = \"\"\r\nKEY=new\r\n",
            ),
        ] {
            assert_eq!(with(before, &key()).unwrap(), after);
        }
    }

    #[test]
    fn a_secret_is_never_replaced() {
        for before in ["KEY=old", "export KEY='old'\r\n", "KEY=\nKEY=old\n"] {
            let error = with(before, &key()).unwrap_err().to_string();
            assert!(
                error.contains("already") && !error.contains("=old"),
                "{error}"
            );
        }
    }

    #[test]
    fn an_earlier_address_is_kept_as_a_comment() {
        let setting = Setting::public("CHANNEL", "C2".into());
        assert_eq!(
            with("CHANNEL=C1\n", &setting).unwrap(),
            "# CHANNEL=C1\nCHANNEL=C2\n"
        );
    }

    #[test]
    fn a_line_inside_another_value_is_not_touched() {
        assert!(with("NOTE=\"one\nKEY=\ntwo\"\n", &key()).is_err());
    }
}
