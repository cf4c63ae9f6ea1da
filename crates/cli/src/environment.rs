//! Variables and the `.env` file: the only places that keys come from.

use std::path::PathBuf;
use std::sync::{PoisonError, RwLock};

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

        *FROM_FILE.write().unwrap_or_else(PoisonError::into_inner) = found;
    }
    Ok(())
}

/// The settings in a `.env` file's text, as Node's `dotenv` reads them. No `$NAME` is expanded, or
/// a file could put any of the shell's secrets in an RPC's URL.
pub(crate) fn parse(text: &str) -> Vec<(String, String)> {
    let lines: Vec<_> = text
        .replace("\r\n", "\n")
        .split(['\r', '\n'])
        .map(plain_line)
        .collect();
    let mut settings = Vec::new();
    deno_dotenv::parse_env_content_hook(&lines.join("\n"), &mut |name, value| {
        settings.extend(is_name(name).then(|| (name.to_owned(), value.to_owned())));
    });
    settings
}

/// Respells the two kinds of line that the library reads otherwise: after `NAME=` and a space it
/// takes the next line as the value, and it skips `NAME: value`.
fn plain_line(line: &str) -> String {
    match (line.split_once(": "), line.split_once('=')) {
        (Some((name, value)), _) if is_name(name) => plain_line(&format!("{name}={value}")),
        (_, Some((_, value))) if value.trim().is_empty() => line.trim_end().to_owned(),
        _ => line.to_owned(),
    }
}

fn is_name(text: &str) -> bool {
    !text.is_empty()
        && text
            .chars()
            .all(|it| it.is_ascii_alphanumeric() || "_.-".contains(it))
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

/// The name of every [`variable`] that is set.
pub(crate) fn variable_names() -> std::collections::BTreeSet<String> {
    let mut names: Vec<_> = std::env::vars_os()
        .filter_map(|(name, _)| name.into_string().ok())
        .collect();
    names.extend(
        FROM_FILE
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .iter()
            .map(|it| it.0.clone()),
    );
    names
        .into_iter()
        .filter(|name| variable(name).is_some())
        .collect()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::process::Command;

    use super::*;

    /// Lines as people write them, and the value of `A` in each.
    const LINES: [(&str, Option<&str>); 20] = [
        ("A=My Shop", Some("My Shop")),
        ("A=Bearer abc==", Some("Bearer abc==")),
        ("A=", Some("")),
        ("A= \t", Some("")),
        ("A= # none yet", Some("")),
        ("  export A = \"one two\"  # note", Some("one two")),
        ("A=one # note", Some("one")),
        ("A='one # two'", Some("one # two")),
        ("A=`it's \"so\"`", Some("it's \"so\"")),
        ("A=\"one\\ntwo\"", Some("one\ntwo")),
        ("A=\"one\ntwo\"", Some("one\ntwo")),
        ("A=it's", Some("it's")),
        ("A={\"a\": 1}", Some("{\"a\": 1}")),
        (
            "A=http://rpc.test/${PATH}?$PATH$",
            Some("http://rpc.test/${PATH}?$PATH$"),
        ),
        ("A=C:\\keys\\new", Some("C:\\keys\\new")),
        ("A: one", Some("one")),
        ("A=Zürich", Some("Zürich")),
        ("  # A=1", None),
        ("just words", None),
        ("", None),
    ];

    /// Each line between two others, with each kind of line end.
    fn files() -> impl Iterator<Item = (String, Option<&'static str>)> {
        let file = |end| {
            LINES.map(|(line, value)| (format!("B=1\n{line}\nC=2\n").replace('\n', end), value))
        };
        ["\n", "\r\n", "\r"].into_iter().flat_map(file)
    }

    #[test]
    fn a_line_gives_its_value_and_disturbs_no_other() {
        for (text, value) in files() {
            let expected = [
                Some(("B", "1")),
                value.map(|it| ("A", it)),
                Some(("C", "2")),
            ];
            let expected = expected
                .into_iter()
                .flatten()
                .map(|(name, value)| (name.to_owned(), value.to_owned()));
            assert_eq!(parse(&text), expected.collect::<Vec<_>>(), "{text:?}");
        }
    }

    #[test]
    #[ignore = "needs Node and the npm package dotenv"]
    fn node_reads_the_same() {
        let texts: Vec<_> = files().map(|it| it.0).collect();
        let script = "const { parse } = require('dotenv');
            console.log(JSON.stringify(JSON.parse(process.argv[1]).map((it) => parse(it))))";
        let mut node = Command::new("node");
        node.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/interop"));
        let output = node
            .args(["-e", script, &serde_json::to_string(&texts).unwrap()])
            .output()
            .unwrap();
        let theirs: Vec<BTreeMap<String, String>> = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(theirs.len(), texts.len());
        for (text, theirs) in texts.iter().zip(theirs) {
            assert_eq!(BTreeMap::from_iter(parse(text)), theirs, "{text:?}");
        }
    }
}
