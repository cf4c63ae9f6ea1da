//! Reading files within a limit, and writing them whole or not at all.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use anyhow::{Context, ensure};
use tempfile::NamedTempFile;

/// The umask decides who may read the file.
const ANYONE: u32 = 0o666;
const OWNER_ONLY: u32 = 0o600;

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

/// Reads the file given to `--key`. Its name goes into messages, so a key pasted in its place
/// must stop here. The flag takes values that start with a hyphen, or clap would quote that key.
pub(crate) fn read_key(path: &Path) -> anyhow::Result<Vec<u8>> {
    ensure!(
        !path.to_string_lossy().contains("-----BEGIN"),
        "--key takes the name of a file, never the key itself"
    );
    read(path, counterfoil_attest::MAX_KEY_BYTES)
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
    create_with_mode(path, bytes, ANYONE)
}

/// Like [`create`], for a file that only its owner may ever read.
pub(crate) fn create_private(path: &Path, bytes: &[u8]) -> anyhow::Result<()> {
    create_with_mode(path, bytes, OWNER_ONLY)
}

fn create_with_mode(path: &Path, bytes: &[u8], mode: u32) -> anyhow::Result<()> {
    create_from(path, staged(path, bytes, mode))
}

/// An empty file beside `path`, for content too large to hold in memory. It vanishes unless it
/// is given to [`create_from_draft`].
pub(crate) fn draft(path: &Path) -> anyhow::Result<NamedTempFile> {
    staged(path, &[], ANYONE).with_context(|| format!("cannot write {}", path.display()))
}

/// Like [`create`], with the content of a [`draft`].
pub(crate) fn create_from_draft(path: &Path, draft: NamedTempFile) -> anyhow::Result<()> {
    create_from(path, draft.as_file().sync_all().map(|()| draft))
}

fn create_from(path: &Path, staged: io::Result<NamedTempFile>) -> anyhow::Result<()> {
    match staged.and_then(|file| Ok(file.persist_noclobber(path)?)) {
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
    replace_with_mode(path, bytes, ANYONE)
}

/// Like [`replace`], for a file that only its owner may ever read.
pub(crate) fn replace_private(path: &Path, bytes: &[u8]) -> anyhow::Result<()> {
    replace_with_mode(path, bytes, OWNER_ONLY)
}

fn replace_with_mode(path: &Path, bytes: &[u8], mode: u32) -> anyhow::Result<()> {
    staged(path, bytes, mode)
        .and_then(|file| Ok(file.persist(path)?))
        .map(drop)
        .with_context(|| format!("cannot write {}", path.display()))
}

/// The content, safely on disk under a temporary name beside `path`.
fn staged(path: &Path, bytes: &[u8], mode: u32) -> io::Result<NamedTempFile> {
    let folder = path.parent().filter(|it| !it.as_os_str().is_empty());
    let folder = folder.unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mut options = File::options();
    options.write(true).create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode);
    let mut file = tempfile::Builder::new().make_in(folder, |path| options.open(path))?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    Ok(file)
}
