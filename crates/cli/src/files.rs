//! Reading files within a limit, and writing them whole or not at all.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use anyhow::{Context, ensure};
use tempfile::NamedTempFile;

/// Reads a file, refusing one larger than `limit` bytes.
pub(crate) fn read(path: &Path, limit: usize) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(
        bytes.len() <= limit,
        "{} is larger than the limit of {} KiB",
        path.display(),
        limit >> 10
    );
    Ok(bytes)
}

/// Reads a text file as an editor saved it: UTF-8, or UTF-16 with a byte-order mark.
pub(crate) fn read_text(path: &Path, limit: usize) -> anyhow::Result<String> {
    let bytes = read(path, limit)?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!malformed, "{} is not UTF-8 text", path.display());
    Ok(text.into_owned())
}

/// Writes a file that must not exist yet, creating its folder.
pub(crate) fn create(path: &Path, bytes: &[u8]) -> anyhow::Result<()> {
    let written = staged(path, bytes).and_then(|file| Ok(file.persist_noclobber(path)?));
    match written {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists && path.exists() => {
            anyhow::bail!(
                "{} exists already, and is never overwritten",
                path.display()
            )
        }
        other => other
            .map(drop)
            .with_context(|| format!("cannot write {}", path.display())),
    }
}

/// Writes a file, replacing any earlier one in a single step.
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> anyhow::Result<()> {
    staged(path, bytes)
        .and_then(|file| Ok(file.persist(path)?))
        .map(drop)
        .with_context(|| format!("cannot write {}", path.display()))
}

/// The content, safely on disk under a temporary name beside `path`.
fn staged(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let folder = path.parent().filter(|it| !it.as_os_str().is_empty());
    let folder = folder.unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    // Opened like any other file, so that the umask decides who may read it.
    let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    Ok(file)
}
