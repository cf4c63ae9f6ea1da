//! The disclosure file: whose operator has agreed to be named.

use counterfoil_record::retry::UNNAMED_CLIENT;
use counterfoil_record::{Run, Subject};
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

/// The largest disclosure file that is read.
pub const MAX_DISCLOSURE_BYTES: usize = 1 << 20;

/// The services and clients that findings may name. The default names none.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Disclosure {
    /// For editors; not read.
    #[serde(default, rename = "$schema")]
    _schema: Option<String>,
    /// One entry for each operator's permission.
    pub(super) services: Vec<Permission>,
}

/// One operator's permission.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Permission {
    /// The name to show.
    pub(super) name: String,
    /// A URL, which covers itself and every path below it, or a client as its record names it.
    pub(super) target: String,
    /// Who agreed, when and how. It is published with the name.
    pub(super) permission: String,
}

/// Why a disclosure file cannot be used.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum DisclosureError {
    #[error("it is larger than the limit of {MAX_DISCLOSURE_BYTES} bytes")]
    TooLarge,
    #[error("it is not UTF-8 text; save it as UTF-8")]
    NotText,
    #[error(r#"{0}; the form is {{"services": [{{"name": …, "target": …, "permission": …}}]}}"#)]
    Malformed(serde_json::Error),
    #[error("entry {entry} has an empty {field:?}")]
    Empty { entry: usize, field: &'static str },
    #[error("entries {0} and {1} have the same target")]
    Repeated(usize, usize),
}

impl Disclosure {
    /// Reads the contents of a disclosure file.
    pub fn parse(file: &[u8]) -> Result<Self, DisclosureError> {
        if file.len() > MAX_DISCLOSURE_BYTES {
            return Err(DisclosureError::TooLarge);
        }
        let (text, _, malformed) = encoding_rs::UTF_8.decode(file);
        if malformed {
            return Err(DisclosureError::NotText);
        }
        let mut disclosure: Self =
            serde_json::from_str(&text).map_err(DisclosureError::Malformed)?;
        let mut entries = std::collections::BTreeMap::new();
        for (entry, service) in (1..).zip(&mut disclosure.services) {
            for (field, value) in [
                ("name", &mut service.name),
                ("target", &mut service.target),
                ("permission", &mut service.permission),
            ] {
                *value = value.trim().to_owned();
                if value.is_empty() {
                    return Err(DisclosureError::Empty { entry, field });
                }
            }
            if let Some(earlier) = entries.insert(Address::of_url(&service.target), entry) {
                return Err(DisclosureError::Repeated(earlier, entry));
            }
        }
        Ok(disclosure)
    }

    /// The JSON Schema of the file.
    pub fn json_schema() -> schemars::Schema {
        schemars::schema_for!(Self)
    }

    /// The place in the file of the narrowest entry that covers an address.
    pub(super) fn covering(&self, address: &Address) -> Option<usize> {
        let entries = self.services.iter().enumerate();
        entries
            .map(|(place, service)| (place, Address::of_url(&service.target)))
            .filter(|(_, named)| named.host == address.host)
            .filter(|(_, named)| address.path.starts_with(&named.path))
            .max_by_key(|(_, named)| named.path.len())
            .map(|(place, _)| place)
    }
}

/// A target without what does not tell two targets apart: scheme, query, letter case of the
/// host, and a trailing slash.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Address {
    host: String,
    path: Vec<String>,
    loopback: bool,
}

impl Address {
    /// Clients with no name cannot be told to be the same, and one must not clear another.
    pub(super) fn of(run: &Run) -> Self {
        match run.suite.subject() {
            Subject::Client if run.target == UNNAMED_CLIENT => Self::verbatim(&run.id),
            _ => Self::of_url(&run.target),
        }
    }

    /// What counts as one service: a host. Loopback is everybody's host, so there it is the path.
    pub(super) fn service(mut self) -> Self {
        if !self.loopback {
            self.path.clear();
        }
        self
    }

    fn of_url(target: &str) -> Self {
        let Some(url) = Url::parse(target).ok().filter(Url::has_host) else {
            return Self::verbatim(target);
        };
        let host = url.host_str().unwrap_or_default().trim_end_matches('.');
        let segments = url.path().split('/').filter(|segment| !segment.is_empty());
        Self {
            loopback: matches!(host, "localhost" | "127.0.0.1" | "[::1]"),
            host: match url.port() {
                Some(port) => format!("{host}:{port}"),
                None => host.to_owned(),
            },
            path: segments.map(str::to_owned).collect(),
        }
    }

    fn verbatim(target: &str) -> Self {
        Self {
            host: target.trim().to_owned(),
            path: Vec::new(),
            loopback: false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: &str = r#"{"services": [
        {"name": " Tides ", "target": " HTTPS://Api.Tides.example:443/v1/ ", "permission": "Ana"}
    ]}"#;

    #[test]
    fn a_permission_covers_its_own_paths_however_the_file_was_saved() {
        let windows = format!("\u{feff}{}", FILE.replace('\n', "\r\n"));
        let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for file in [FILE.into(), windows.into_bytes(), utf16] {
            let disclosure = Disclosure::parse(&file).unwrap();
            assert_eq!(disclosure.services[0].name, "Tides");
            for (target, covered) in [
                ("https://api.tides.example/v1", true),
                ("https://api.tides.example/v1/today?key=[redacted]", true),
                ("https://api.tides.example/v10", false),
                ("https://api.tides.example/", false),
                ("https://api.tides.example:8443/v1", false),
                ("https://api.tides.example.org/v1", false),
            ] {
                let entry = disclosure.covering(&Address::of_url(target));
                assert_eq!(entry.is_some(), covered, "{target}");
            }
        }
    }

    #[test]
    fn a_slip_is_named() {
        let twice =
            r#"}, {"name": "T", "target": "https://api.tides.example/v1", "permission": "A"}"#;
        for (file, cause) in [
            (FILE.replace("\"}", "\"},"), "trailing comma at line 3"),
            (
                FILE.replace("permission", "permit"),
                "unknown field `permit`",
            ),
            (
                FILE.replace("Ana", " "),
                "entry 1 has an empty \"permission\"",
            ),
            (FILE.replacen('}', twice, 1), "entries 1 and 2"),
        ] {
            let message = Disclosure::parse(file.as_bytes()).unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
    }
}
