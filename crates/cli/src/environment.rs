//! Variables and the `.env` file: the only places that keys come from.

use std::path::PathBuf;
use std::sync::{PoisonError, RwLock};

use anyhow::anyhow;

use crate::files;

pub(crate) const MAX_DOTENV_BYTES: usize = 256 << 10;

/// What [`consult_dotenv`] found.
static CONSULTED: RwLock<Vec<(String, String)>> = RwLock::new(Vec::new());

/// Where `.env` is: `DOTENV_CONFIG_PATH`, or else the working directory.
pub(crate) fn dotenv_path() -> PathBuf {
    inherited("DOTENV_CONFIG_PATH").map_or_else(|| ".env".into(), PathBuf::from)
}

/// Loads `.env` if there is one. A variable that is already set wins.
pub(crate) fn load_dotenv() -> anyhow::Result<()> {
    with_dotenv(|text| dotenvy::from_read(text))
}

/// Reads `.env` for [`variable`] alone, in a process that both pays and verifies. The file then
/// gives keys, but cannot choose whom a verification trusts, nor a proxy to put in between.
pub(crate) fn consult_dotenv() -> anyhow::Result<()> {
    let found = with_dotenv(|text| dotenvy::from_read_iter(text).collect())?;
    *CONSULTED.write().unwrap_or_else(PoisonError::into_inner) = found;
    Ok(())
}

fn with_dotenv<T: Default>(parse: impl FnOnce(&[u8]) -> dotenvy::Result<T>) -> anyhow::Result<T> {
    let path = dotenv_path();
    if !path.is_file() {
        return Ok(T::default());
    }
    let text = files::read_text(&path, MAX_DOTENV_BYTES)?;
    // The library's own message quotes the line, which may hold a key.
    parse(text.as_bytes()).map_err(|error| {
        let line = match &error {
            dotenvy::Error::LineParse(content, _) => {
                let start = content.lines().next().unwrap_or_default().trim();
                text.lines().position(|line| line.contains(start))
            }
            _ => None,
        };
        let place = line.map_or("a line".to_owned(), |it| format!("line {}", it + 1));
        anyhow!(
            "{}: {place} is not NAME=value; quote a value that has spaces, and close its quotes",
            path.display()
        )
    })
}

/// A variable's value without surrounding space. Empty counts as unset.
pub(crate) fn variable(name: &str) -> Option<String> {
    if std::env::var_os(name).is_some() {
        return inherited(name);
    }
    let consulted = CONSULTED.read().unwrap_or_else(PoisonError::into_inner);
    trimmed(&consulted.iter().find(|(key, _)| key == name)?.1)
}

/// Like [`variable`], but blind to what [`consult_dotenv`] found.
pub(crate) fn inherited(name: &str) -> Option<String> {
    trimmed(&std::env::var(name).ok()?)
}

fn trimmed(value: &str) -> Option<String> {
    Some(value.trim().to_owned()).filter(|it| !it.is_empty())
}
