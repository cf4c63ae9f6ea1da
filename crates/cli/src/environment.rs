//! Variables and the `.env` file: the only places that keys come from.

use std::path::PathBuf;
use std::sync::{PoisonError, RwLock};

use anyhow::{Context, anyhow};

use crate::files;

pub(crate) const MAX_DOTENV_BYTES: usize = 256 << 10;

/// What [`load_dotenv`] found.
static FROM_FILE: RwLock<Vec<(String, String)>> = RwLock::new(Vec::new());

/// Where `.env` is: `DOTENV_CONFIG_PATH`, or else the working directory.
pub(crate) fn dotenv_path() -> PathBuf {
    inherited("DOTENV_CONFIG_PATH").map_or_else(|| ".env".into(), PathBuf::from)
}

/// Reads `.env`, if there is one, for [`variable`]. It never enters the process's environment, so
/// a stranger's file cannot choose a proxy, a certificate authority or whom to trust.
pub(crate) fn load_dotenv() -> anyhow::Result<()> {
    let path = dotenv_path();
    if path.is_file() {
        let found = parse(&files::read_text(&path, MAX_DOTENV_BYTES)?);
        let found = found.with_context(|| path.display().to_string())?;
        *FROM_FILE.write().unwrap_or_else(PoisonError::into_inner) = found;
    }
    Ok(())
}

/// The settings in a `.env` file's text, where `$` is an ordinary character.
pub(crate) fn parse(text: &str) -> anyhow::Result<Vec<(String, String)>> {
    // The library always expands `$NAME`, by which a file could put any of the shell's secrets in
    // an RPC's URL. A NUL after each `$` leaves it no name, and marks the place.
    let text = text.replace('$', "$\0");
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let restore = |value: String| value.replace("$\0", "$").replace('\0', "$");
    let settings = dotenvy::from_read_iter(text.as_bytes());
    let settings = settings.map(|it| it.map(|(name, value)| (name, restore(value))));
    // The library's own message quotes the line, which may hold a key.
    settings.collect::<Result<_, _>>().map_err(|error| {
        let line = match &error {
            dotenvy::Error::LineParse(content, _) => {
                let start = content.lines().next().unwrap_or_default().trim();
                text.lines().position(|line| line.contains(start))
            }
            _ => None,
        };
        let place = line.map_or("a line".to_owned(), |it| format!("line {}", it + 1));
        anyhow!("{place} is not NAME=value; quote a value that has spaces, and close its quotes")
    })
}

/// A variable, or else its value in `.env`, without surrounding space. Empty counts as unset.
pub(crate) fn variable(name: &str) -> Option<String> {
    if std::env::var_os(name).is_some() {
        return inherited(name);
    }
    let from_file = FROM_FILE.read().unwrap_or_else(PoisonError::into_inner);
    // The last line wins, as in a shell: people add a key below the template's empty one.
    trimmed(&from_file.iter().rfind(|(key, _)| key == name)?.1)
}

/// Like [`variable`], but blind to `.env`.
pub(crate) fn inherited(name: &str) -> Option<String> {
    trimmed(&std::env::var(name).ok()?)
}

fn trimmed(value: &str) -> Option<String> {
    Some(value.trim().to_owned()).filter(|it| !it.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dollar_sign_names_no_variable() {
        let text = r#"
            A=http://rpc.test/${PATH}?$PATH$
            B="$A \\$PATH"
            C='pa$$word'
            D=pa\$word
        "#;
        let values: Vec<_> = parse(text).unwrap().into_iter().map(|it| it.1).collect();
        let literal = [
            "http://rpc.test/${PATH}?$PATH$",
            r"$A \$PATH",
            "pa$$word",
            "pa$word",
        ];
        assert_eq!(values, literal);
    }
}
