//! What earlier releases made and promised, held against today's build.
//!
//! A release is a folder named by its commit. `tests/frozen` has a few small records of each, and
//! `../shared/releases` has the full set, with its flags and schemas. No file in either is ever
//! made again: when a test here fails, the code is what must change.

mod api;
mod flags;
mod records;
mod schemas;
mod tools;
mod variables;

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::repository;

/// The releases in the repository.
fn frozen() -> Vec<PathBuf> {
    folders("tests/frozen")
}

/// The releases in `../shared`.
fn shared() -> Vec<PathBuf> {
    folders("../shared/releases")
}

fn folders(parent: &str) -> Vec<PathBuf> {
    let mut folders = entries(&repository().join(parent));
    folders.retain(|path| path.is_dir());
    assert!(!folders.is_empty(), "{parent} holds no release");
    folders
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir();
    let entries = entries.unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    entries.map(|entry| entry.unwrap().path()).collect()
}

fn read_json(path: &Path) -> Value {
    let bytes = std::fs::read(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    serde_json::from_slice(&bytes).unwrap()
}

/// The items of a JSON array, or none.
fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

#[track_caller]
fn assert_none(broken: &[String]) {
    assert!(broken.is_empty(), "{}", broken.join("\n"));
}
