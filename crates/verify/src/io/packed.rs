//! Archives on disk. A file in one has a path through it, such as `run.zip/run.json`, so the files beside a record are found as in any folder.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use super::files::{self, if_present};
use crate::{Archive, Input, MAX_ARCHIVE_BYTES, bundle_path, seal_path};

/// The record at `path` as a zip file, with the attestation and seal that are beside it. It verifies nothing.
pub fn pack(path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
    let path = only_record(path.as_ref().to_owned());
    let read = |path: &Path| files::read(path, MAX_ARCHIVE_BYTES);
    let (name, record) = (path.to_string_lossy(), read(&path)?);
    let bundle = if_present(read(&bundle_path(&path))).transpose()?;
    let seal = if_present(read(&seal_path(&path))).transpose()?;
    let mut input = Input::new(&name, &record);
    (input.bundle, input.seal) = (bundle.as_deref(), seal.as_deref());
    input.to_zip()
}

pub(super) fn is_archive(path: &Path) -> bool {
    path.extension()
        .is_some_and(|it| it.eq_ignore_ascii_case("zip"))
        && path.is_file()
}

/// The paths of the records in an archive.
pub(super) fn records(archive: &Path) -> io::Result<Vec<PathBuf>> {
    Ok(open(archive)?
        .records()
        .map(|name| archive.join(name))
        .collect())
}

/// The record in an archive that holds just one, and any other path as it is.
pub(super) fn only_record(path: PathBuf) -> PathBuf {
    match is_archive(&path).then(|| records(&path)) {
        Some(Ok(mut found)) if found.len() == 1 => found.remove(0),
        _ => path,
    }
}

/// The contents of a file in an archive. `None` if the path leads through none.
pub(super) fn read(path: &Path) -> Option<io::Result<Vec<u8>>> {
    let outer = path.ancestors().find(|it| is_archive(it))?;
    let name = path.strip_prefix(outer).ok()?.to_string_lossy();
    Some(
        open(outer).and_then(|mut archive| match (&*name, archive.records().count()) {
            ("", 0) => Err(io::Error::other("the archive holds no .json record")),
            ("", count) => Err(io::Error::other(format!(
                "the archive holds {count} records; name one, as in {}",
                outer.join("NAME.json").display()
            ))),
            (name, _) => archive.read(name),
        }),
    )
}

fn open(path: &Path) -> io::Result<Archive<BufReader<File>>> {
    Archive::new(BufReader::new(File::open(path)?))
}
