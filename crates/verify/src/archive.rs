//! Records with their bundles and seals in one zip file.

use std::collections::BTreeMap;
use std::io::{self, Cursor, Read, Seek, SeekFrom, Write};
use std::path::Path;

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, ZipArchive, ZipWriter};

use crate::names::is_record;
use crate::{Input, bundle_path, seal_path};

/// The most files and folders in an archive.
const MAX_ENTRIES: usize = 1000;

/// The largest archive that is read, and the most that its files may add up to.
pub const MAX_ARCHIVE_BYTES: usize = 128 << 20;

/// A stranger's zip file, within the limits. Nothing in it is ever written to disk, and nothing in it says whom to trust.
#[derive(Debug)]
pub struct Archive<R> {
    zip: ZipArchive<R>,
    /// Each file's place, by its name with `/` between folders.
    files: BTreeMap<String, usize>,
}

impl<R: Read + Seek> Archive<R> {
    /// Reads the list of files. An archive that two programs could unpack differently is refused.
    pub fn new(mut reader: R) -> io::Result<Self> {
        let megabytes = MAX_ARCHIVE_BYTES >> 20;
        let too_large = || {
            io::Error::other(format!(
                "the archive, packed or unpacked, is larger than the limit of {megabytes} MiB"
            ))
        };
        if reader.seek(SeekFrom::End(0))? > MAX_ARCHIVE_BYTES as u64 {
            return Err(too_large());
        }
        let mut zip = ZipArchive::new(reader).map_err(damaged)?;
        if zip.len() > MAX_ENTRIES {
            return Err(io::Error::other(format!(
                "the archive has more than the limit of {MAX_ENTRIES} entries"
            )));
        }
        let mut ambiguous = zip.has_duplicate_names();
        let (mut files, mut unpacked) = (BTreeMap::new(), 0u64);
        for index in 0..zip.len() {
            let entry = zip.by_index_raw(index).map_err(damaged)?;
            unpacked = unpacked.saturating_add(entry.size());
            let name = entry.name().map_err(damaged)?.replace('\\', "/");
            let parts: Vec<_> = name
                .split('/')
                .filter(|it| !matches!(*it, "" | "."))
                .collect();
            if parts.contains(&"..") {
                return Err(io::Error::other(
                    "the archive has an entry outside its own folder",
                ));
            }
            // macOS adds a hidden file for each real one.
            if entry.is_file() && !parts.iter().any(|it| it.starts_with('.')) {
                ambiguous |= files.insert(parts.join("/"), index).is_some();
            }
        }
        if unpacked > MAX_ARCHIVE_BYTES as u64 {
            return Err(too_large());
        }
        if ambiguous {
            return Err(io::Error::other("the archive has two entries of one name"));
        }
        Ok(Self { zip, files })
    }

    /// The names of its files, in order.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    /// Those of them that are named like records.
    pub fn records(&self) -> impl Iterator<Item = &str> {
        self.files().filter(|name| is_record(Path::new(name)))
    }

    /// The contents of one file.
    pub fn read(&mut self, name: &str) -> io::Result<Vec<u8>> {
        let index = *self.files.get(name).ok_or(io::ErrorKind::NotFound)?;
        if self.zip.by_index_raw(index).map_err(damaged)?.encrypted() {
            return Err(io::Error::other(
                "the archive is encrypted; unpack it first",
            ));
        }
        let entry = self.zip.by_index(index).map_err(damaged)?;
        let (stated, mut bytes) = (entry.size(), Vec::new());
        entry
            .take(stated + 1)
            .read_to_end(&mut bytes)
            .map_err(damaged)?;
        match bytes.len() as u64 == stated {
            true => Ok(bytes),
            false => Err(damaged("a file is not of the size that it states")),
        }
    }
}

impl Input<'_> {
    /// The record, bundle and seal as a zip file. The same files always give the same bytes.
    pub fn to_zip(&self) -> io::Result<Vec<u8>> {
        let stem = Path::new(self.name)
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy();
        // Any other name would not be found again.
        let record = format!("{}.json", stem.trim_start_matches('.').replace('\\', "-"));
        let record = Path::new(&record);
        let options = SimpleFileOptions::default().last_modified_time(DateTime::default());
        let options = options.compression_method(CompressionMethod::Deflated);
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        for (path, bytes) in [
            (record.to_owned(), Some(self.record)),
            (bundle_path(record), self.bundle),
            (seal_path(record), self.seal),
        ] {
            if let Some(bytes) = bytes {
                zip.start_file(path.to_string_lossy(), options)?;
                zip.write_all(bytes)?;
            }
        }
        let packed = zip.finish()?.into_inner();
        Archive::new(Cursor::new(&packed))?;
        Ok(packed)
    }
}

fn damaged(cause: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!(
        "it is not a sound zip file ({cause}); get it again"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        for (name, bytes) in files {
            zip.start_file(*name, SimpleFileOptions::default()).unwrap();
            zip.write_all(bytes).unwrap();
        }
        zip.finish().unwrap().into_inner()
    }

    fn refusal(bytes: Vec<u8>) -> String {
        let read = Archive::new(Cursor::new(bytes)).and_then(|mut it| it.read("a.json"));
        read.unwrap_err().to_string()
    }

    /// With the size that the last entry states in the list of files replaced.
    fn stating(size: u32, mut bytes: Vec<u8>) -> Vec<u8> {
        let entry = bytes
            .windows(4)
            .rposition(|it| it == b"PK\x01\x02")
            .unwrap();
        bytes[entry + 24..entry + 28].copy_from_slice(&size.to_le_bytes());
        bytes
    }

    #[test]
    fn what_is_packed_is_found_again() {
        let mut input = Input::new("runs/v1.2.json", b"record");
        input.seal = Some(b"seal");
        let mut archive = Archive::new(Cursor::new(input.to_zip().unwrap())).unwrap();
        assert!(archive.files().eq(["v1.2.json", "v1.2.seal"]));
        assert_eq!(archive.read("v1.2.seal").unwrap(), b"seal");
        let absent = archive.read("v1.2.sigstore.json").unwrap_err();
        assert_eq!(absent.kind(), io::ErrorKind::NotFound);
    }

    #[test]
    fn what_macos_and_windows_add_changes_nothing() {
        let names = [
            "run\\a.json",
            "./b.JSON",
            "__MACOSX/run/._a.json",
            "run/a.sigstore.json",
            "a.md",
        ];
        let archive = Archive::new(Cursor::new(zip(&names.map(|it| (it, &b""[..]))))).unwrap();
        assert!(archive.records().eq(["b.JSON", "run/a.json"]));
    }

    #[test]
    fn an_unsound_or_oversized_archive_is_refused_by_name() {
        let sound = zip(&[("a.json", &[b' '; 5000])]);
        let many: Vec<_> = (0..=MAX_ENTRIES).map(|it| it.to_string()).collect();
        let many: Vec<_> = many.iter().map(|it| (it.as_str(), &b""[..])).collect();
        let mut twice = zip(&[("a.json", b"1"), ("b.json", b"2")]);
        while let Some(at) = twice.windows(6).position(|it| it == b"b.json") {
            twice[at] = b'a';
        }
        for (bytes, words) in [
            (Vec::new(), "not a sound zip"),
            (sound[..sound.len() / 2].to_vec(), "not a sound zip"),
            (stating(10, sound.clone()), "not a sound zip"),
            (stating(1 << 30, sound), "128 MiB"),
            (zip(&many), "1000 entries"),
            (twice, "two entries"),
            (zip(&[("a.json", b"1"), ("./a.json", b"2")]), "two entries"),
            (zip(&[("../a.json", b"1")]), "outside"),
        ] {
            let refusal = refusal(bytes);
            assert!(refusal.contains(words), "{words}: {refusal}");
        }
    }
}
