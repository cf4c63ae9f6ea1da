//! Reading a stranger's files, and finding the records in a folder.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use super::packed;
use crate::names::{bundle_path, is_record, seal_path};

/// A folder that could not be listed.
#[derive(Debug, thiserror::Error)]
#[error("cannot list {}: {cause}", .folder.display())]
pub struct ListError {
    /// Which folder.
    pub folder: PathBuf,
    /// The system's reason.
    pub cause: io::Error,
}

/// The files to verify: each path that is not a folder, and in each folder, at any depth and in
/// order of name, every `.json` file but attestations.
///
/// Hidden entries are passed over, as are links to folders, which could form a loop. A file
/// named twice is listed once, and the attestation or seal of a listed record not at all, so
/// that `evidence/*` works.
///
/// A `.zip` file stands for the records in it, as `NAME.zip/RECORD.json`. In a folder, one that
/// holds none is passed over, as is `NAME.zip` beside `NAME.json`.
pub fn find_records(paths: &[impl AsRef<Path>]) -> Result<Vec<PathBuf>, ListError> {
    let mut found = Vec::new();
    for path in paths.iter().map(AsRef::as_ref) {
        if path.is_dir() {
            walk(path, &mut found)?;
        } else if packed::is_archive(path) {
            let records = packed::records(path).ok().filter(|it| !it.is_empty());
            // Verifying the archive itself says what is wrong with it.
            found.extend(records.unwrap_or_else(|| vec![path.to_owned()]));
        } else {
            found.push(path.to_owned());
        }
    }
    let beside = |record: &PathBuf| [bundle_path(record), seal_path(record)];
    let mut seen: HashSet<_> = found.iter().flat_map(beside).collect();
    found.retain(|path| seen.insert(path.clone()));
    Ok(found)
}

/// Opens a regular file. Opening a named pipe in a stranger's folder would block for ever.
pub(crate) fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    if let Some(bytes) = packed::read(path) {
        return Ok(Box::new(Cursor::new(bytes?)));
    }
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    Ok(Box::new(BufReader::new(File::open(path)?)))
}

/// At most one byte more than `limit`, so that the parser can refuse it by name.
pub(crate) fn read(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let file = open(path)?;
    let allowed = limit as u64 + 1;
    let mut bytes = Vec::with_capacity(
        path.metadata()
            .map_or(0, |it| it.len().min(allowed) as usize),
    );
    file.take(allowed).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub(super) fn if_present<T>(file: io::Result<T>) -> Option<io::Result<T>> {
    match file {
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        file => Some(file),
    }
}

fn walk(folder: &Path, found: &mut Vec<PathBuf>) -> Result<(), ListError> {
    let list = || -> io::Result<Vec<_>> {
        let entries = fs::read_dir(folder)?;
        entries
            .map(|entry| entry.and_then(|it| Ok((it.file_name(), it.file_type()?))))
            .collect()
    };
    let mut entries = list().map_err(|cause| ListError {
        folder: folder.to_owned(),
        cause,
    })?;
    entries.sort_by(|(a, _), (b, _)| a.cmp(b));
    for (name, kind) in entries {
        let path = folder.join(&name);
        let name = name.to_string_lossy();
        if name.starts_with('.') {
            continue;
        }
        if kind.is_dir() {
            walk(&path, found)?;
        } else if is_record(&path) {
            found.push(path);
        } else if packed::is_archive(&path) && !path.with_extension("json").exists() {
            found.extend(packed::records(&path).unwrap_or_else(|_| vec![path]));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_gives_its_records_once_and_in_order() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name| folder.path().join(name);
        fs::create_dir(path("b")).unwrap();
        for name in [
            "c.json",
            "b/x.JSON",
            "a.json",
            "a.sigstore.json",
            "a.seal",
            "._a.json",
        ] {
            fs::write(path(name), "").unwrap();
        }
        let named = ["", "c.json", "a.seal", "a.sigstore.json"].map(path);
        let found = find_records(&named).unwrap();
        assert_eq!(found, ["a.json", "b/x.JSON", "c.json"].map(path));
    }
}
