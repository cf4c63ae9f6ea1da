//! Sorting a reader's files. They are matched by name, as in a folder: a bundle set beside the wrong record would refute it.

use std::collections::BTreeMap;
use std::io::{self, Cursor};
use std::path::{Path, PathBuf};

use counterfoil_record::plain;
use counterfoil_verify::{Archive, Input, MAX_ARCHIVE_BYTES, PublicKey, bundle_path, seal_path};
use serde::Serialize;

#[derive(Default)]
pub(crate) struct Files {
    /// By name. A file from an archive is `ARCHIVE/NAME`.
    all: BTreeMap<String, File>,
    /// The size of the evidence among them.
    bytes: usize,
}

enum File {
    Evidence(Kind, Vec<u8>),
    Key(PublicKey),
    /// It plays no part, for this reason.
    Ignored(&'static str),
    /// It was meant to play a part and cannot.
    Unusable(String),
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Record,
    Bundle,
    Seal,
}

/// What became of one file.
#[derive(Serialize)]
pub(crate) struct Listed {
    name: String,
    role: String,
    /// Whether the reader should look at it.
    trouble: bool,
}

impl Files {
    pub(crate) fn add(&mut self, name: &str, bytes: Vec<u8>) {
        let file = match (extension(name).as_str(), kind(name)) {
            ("zip", _) => match self.unpack(name, &bytes) {
                Ok(()) => return,
                Err(error) => File::Unusable(error.to_string()),
            },
            (_, Some(kind)) => self.evidence(kind, bytes),
            ("pub" | "pem" | "key", _) => PublicKey::from_pem(&bytes)
                .map_or_else(|error| File::Unusable(error.to_string()), File::Key),
            _ => File::Ignored("it is not a .json, .seal, .zip or .pub file"),
        };
        self.all.insert(name.to_owned(), file);
    }

    /// The keys that the reader gave as files of their own.
    pub(crate) fn keys(&self) -> Vec<PublicKey> {
        let keys = self.all.values().filter_map(|file| match file {
            File::Key(key) => Some(key.clone()),
            _ => None,
        });
        keys.collect()
    }

    /// Each record with its bundle and seal.
    pub(crate) fn inputs(&self) -> Vec<Input<'_>> {
        let input = |(name, record)| {
            let mut input = Input::new(name, record);
            input.bundle = self.beside(name, Kind::Bundle).map(|it| it.1);
            input.seal = self.beside(name, Kind::Seal).map(|it| it.1);
            input
        };
        self.of(Kind::Record).map(input).collect()
    }

    pub(crate) fn require_usable(&self) -> Result<(), String> {
        self.all.iter().try_for_each(|(name, file)| match file {
            File::Unusable(why) => Err(format!("{name} cannot be used: {why}.")),
            _ => Ok(()),
        })
    }

    pub(crate) fn list(&self) -> Vec<Listed> {
        let beside = |(record, _)| [Kind::Bundle, Kind::Seal].map(|kind| self.beside(record, kind));
        let used: Vec<_> = self
            .of(Kind::Record)
            .flat_map(beside)
            .flatten()
            .map(|it| it.0)
            .collect();
        let listed = |(name, file): (&String, &File)| {
            let (role, trouble) = match file {
                File::Evidence(Kind::Record, _) => ("the record".into(), false),
                File::Evidence(..) if !used.contains(&name.as_str()) => (
                    "not used yet: add the record of the same name, which ends in .json".into(),
                    true,
                ),
                File::Evidence(Kind::Bundle, _) => {
                    ("the bundle, which says who signed".into(), false)
                }
                File::Evidence(Kind::Seal, _) => {
                    ("the seal, which holds the ledgers".into(), false)
                }
                File::Key(key) => (
                    format!("a key that you trust, {}", key.fingerprint()),
                    false,
                ),
                File::Ignored(why) => (format!("not used: {why}"), false),
                File::Unusable(why) => (format!("cannot be used: {why}"), true),
            };
            Listed {
                name: plain(name),
                role: plain(&role),
                trouble,
            }
        };
        self.all.iter().map(listed).collect()
    }

    fn evidence(&mut self, kind: Kind, bytes: Vec<u8>) -> File {
        if self.bytes + bytes.len() > MAX_ARCHIVE_BYTES {
            let limit = MAX_ARCHIVE_BYTES >> 20;
            return File::Unusable(format!(
                "with it the files pass the limit of {limit} MiB; use the `counterfoil` command"
            ));
        }
        self.bytes += bytes.len();
        File::Evidence(kind, bytes)
    }

    /// Takes all of an archive's evidence, or none of it.
    fn unpack(&mut self, name: &str, bytes: &[u8]) -> io::Result<()> {
        let mut archive = Archive::new(Cursor::new(bytes))?;
        if archive.records().next().is_none() {
            return Err(io::Error::other("the archive holds no .json record"));
        }
        let mut files = Vec::new();
        for inside in archive.files().map(str::to_owned).collect::<Vec<_>>() {
            let file = match (kind(&inside), extension(&inside).as_str()) {
                (Some(kind), _) => self.evidence(kind, archive.read(&inside)?),
                (None, "pub" | "pem") => {
                    File::Ignored("a key that came with the evidence is never trusted")
                }
                (None, _) => continue,
            };
            files.push((format!("{name}/{inside}"), file));
        }
        self.all.extend(files);
        Ok(())
    }

    fn of(&self, wanted: Kind) -> impl Iterator<Item = (&str, &[u8])> {
        self.all.iter().filter_map(move |(name, file)| match file {
            File::Evidence(kind, bytes) if *kind == wanted => Some((name.as_str(), &bytes[..])),
            _ => None,
        })
    }

    /// A record's bundle or seal. Where only one record has its name, a browser's ` (1)` is passed over, and a file that an archive lacks may be added on its own.
    fn beside(&self, record: &str, kind: Kind) -> Option<(&str, &[u8])> {
        let path_for: fn(&Path) -> PathBuf = if kind == Kind::Bundle {
            bundle_path
        } else {
            seal_path
        };
        let exact = path_for(Path::new(record));
        self.of(kind)
            .find(|it| Path::new(it.0) == exact)
            .or_else(|| {
                let bare = |name: &str| original(name.rsplit('/').next().unwrap_or(name));
                let record = bare(record);
                only(self.of(Kind::Record).filter(|it| bare(it.0) == record))?;
                let wanted = path_for(Path::new(&record));
                only(
                    self.of(kind)
                        .filter(|it| Path::new(&original(it.0)) == wanted),
                )
            })
    }
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

fn extension(name: &str) -> String {
    name.rsplit_once('.')
        .map_or("", |it| it.1)
        .to_ascii_lowercase()
}

fn kind(name: &str) -> Option<Kind> {
    match extension(name).as_str() {
        "json" if original(name).ends_with(".sigstore.json") => Some(Kind::Bundle),
        "json" => Some(Kind::Record),
        "seal" => Some(Kind::Seal),
        _ => None,
    }
}

/// A name without the number that a browser gives to a second download: `run (1).json`.
fn original(name: &str) -> String {
    let unnumbered = || {
        let (stem, extension) = name.rsplit_once(").")?;
        let (stem, number) = stem.rsplit_once('(')?;
        number
            .parse::<u16>()
            .ok()
            .map(|_| format!("{}.{extension}", stem.trim_end()))
    };
    unnumbered().unwrap_or_else(|| name.to_owned())
}
