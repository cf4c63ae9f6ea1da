//! Variables and the `.env` file: the only places that keys come from.

use std::path::PathBuf;

use anyhow::anyhow;

use crate::files;

pub(crate) const MAX_DOTENV_BYTES: usize = 256 << 10;

/// Where `.env` is: `DOTENV_CONFIG_PATH`, or else the working directory.
pub(crate) fn dotenv_path() -> PathBuf {
    variable("DOTENV_CONFIG_PATH").map_or_else(|| ".env".into(), PathBuf::from)
}

/// Loads `.env` if there is one. A variable that is already set wins.
pub(crate) fn load_dotenv() -> anyhow::Result<()> {
    let path = dotenv_path();
    if !path.is_file() {
        return Ok(());
    }
    let text = files::read_text(&path, MAX_DOTENV_BYTES)?;
    // The library's own message quotes the line, which may hold a key.
    dotenvy::from_read(text.as_bytes()).map_err(|error| {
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
    let value = std::env::var(name).ok()?;
    Some(value.trim().to_owned()).filter(|it| !it.is_empty())
}
