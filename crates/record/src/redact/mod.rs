//! Keeps secrets out of a record, even when the target echoes them.
//!
//! Judges read the redacted text, so redaction must not change a verdict. It
//! replaces bytes in place, re-encodes base64 in the style it was found in, and
//! leaves well-formed protocol terms alone: a price of 100000 is public even if
//! a query value happens to be 100000 too.

mod marks;

use std::ops::Range;
use std::sync::LazyLock;

use base64::Engine as _;
use base64::engine::GeneralPurpose;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD, URL_SAFE, URL_SAFE_NO_PAD};
use percent_encoding::percent_decode_str;
use regex::{Captures, Regex};
use serde_json::Value;
use url::Url;

use self::marks::marks;

/// What stands in a record where a secret was.
pub const REDACTED: &str = "[redacted]";

/// A value this long is replaced wherever it occurs. A shorter one is replaced
/// only as a whole word, since it also turns up inside unrelated text.
const DISTINCTIVE: usize = 8;

/// A value shorter than this (`1`, `en`) is hidden only where the tester put it.
const SHORTEST: usize = 4;

/// A longer value is matched in pieces, which keeps each pattern small.
const PIECE: usize = 128;

/// How many layers of base64 are opened: a credential holds an encoded request.
const LAYERS: u8 = 3;

/// JSON's escape character, also once that JSON has been put in a URL.
const BACKSLASH: &str = r"(?:\\|%(?:25)?5[cC])";

static STYLES: [GeneralPurpose; 4] = [STANDARD, URL_SAFE_NO_PAD, URL_SAFE, STANDARD_NO_PAD];

static BASE64_RUN: LazyLock<Regex> = LazyLock::new(|| pattern("[A-Za-z0-9+/_-]{6,}={0,2}"));

static PROTOCOL_TERMS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?x-u)
        "(asset|payTo|payer|currency|recipient|channel)"\s*:\s*"[GCM][A-Z2-7]{55,68}"
        | "(amount|maxAmountRequired|cumulativeAmount|maxTimeoutSeconds|x402Version)"\s*:\s*"?\d+
        | "(transaction|reference|hash|signature|sourceSignature)"\s*:\s*
            "([0-9a-fA-F]{64}|[0-9a-fA-F]{128}|AAAA[A-Za-z0-9+/=]{96,})"
        | "(accepts|accepted|resource|url|description|extra|extensions|info|schema|scheme|network
            |payload|challenge|request|opaque|source|method|intent|methodDetails|feePayer|amount
            |asset|payer|currency|recipient|channel|transaction|reference|status|success|type
            |timestamp|expires|realm|action|error|kinds|signers|areFeesSponsored)"\s*:
        | \b(realm|method|intent|request|expires|opaque|digest|description|header)=
        | ^Payment\ | \b(true|false|null)\b | stellar:(testnet|pubnet)
        | "(exact|stellar|charge|channel|success|transaction|hash|signedHash|voucher|close)"
        | "\d{4}-\d\d-\d\dT[0-9:.]+Z" | https://paymentauth\.org/problems/[a-z-]+
        | application/(problem\+)?json | \bno-store\b | \bprivate\b"#,
    )
});

/// The secrets of one run. It has no `Debug`, so it cannot reach a log.
#[derive(Clone, Default)]
pub struct Redactor {
    secrets: Vec<Secret>,
}

#[derive(Clone)]
struct Secret {
    pattern: Regex,
    distinctive: bool,
}

impl Redactor {
    /// Hides a value, however it is later escaped or encoded.
    pub fn hide(&mut self, value: &str) {
        let chars: Vec<char> = value.trim().chars().collect();
        if chars.len() < SHORTEST {
            return;
        }
        let distinctive = chars.len() >= DISTINCTIVE;
        let last = chars.len().saturating_sub(PIECE);
        for start in (0..last).step_by(PIECE).chain([last]) {
            let piece = &chars[start..chars.len().min(start + PIECE)];
            let spelled: String = piece.iter().copied().map(spellings).collect();
            let source = if distinctive {
                let in_hex = hex::encode(piece.iter().collect::<String>());
                format!("{spelled}|(?i-u:{in_hex})")
            } else {
                format!(r"(?-u:\b{{start-half}}){spelled}(?-u:\b{{end-half}})")
            };
            self.add(&source, distinctive);
        }
    }

    /// Hides a header's value and its parts: a bearer token, each cookie.
    pub fn hide_header(&mut self, value: &str) {
        self.hide(value);
        for part in value.split([';', ',']) {
            if let Some((_, secret)) = part.trim().split_once([' ', '=']) {
                self.hide(secret.trim_matches('"'));
            }
        }
        let basic = value.strip_prefix("Basic ").map(|it| STANDARD.decode(it));
        if let Some(Ok(login)) = basic {
            let login = String::from_utf8_lossy(&login);
            login.split(':').for_each(|part| self.hide(part));
        }
    }

    /// Hides a request body, and each value in it if it is JSON or a form.
    pub fn hide_body(&mut self, body: &str) {
        match serde_json::from_str(body) {
            Ok(json) => self.hide_leaves(&json),
            Err(_) => {
                self.hide(body);
                url::form_urlencoded::parse(body.as_bytes()).for_each(|(_, it)| self.hide(&it));
            }
        }
    }

    /// Hides a URL's credentials, and its query values except those named in `public`.
    pub fn hide_url(&mut self, url: &Url, public: &[String]) {
        let login = [url.username(), url.password().unwrap_or_default()];
        let login = login.map(|it| percent_decode_str(it).decode_utf8_lossy());
        // Joined is how they are sent.
        self.hide(&login.join(":"));
        login.iter().for_each(|it| self.hide(it));
        for (name, value) in url.query_pairs() {
            if value.is_empty() {
                // `?token` alone: the name is the value.
                self.hide(&name);
            } else if !public.iter().any(|it| *it == name) {
                self.hide(&value);
                if value.chars().count() < SHORTEST {
                    let spelled: String = value.chars().map(spellings).collect();
                    let name = regex::escape(&name);
                    self.add(
                        &format!(r"[?&]{name}=({spelled})(?-u:\b{{end-half}})"),
                        false,
                    );
                }
            }
        }
    }

    /// A URL without its credentials, fragment and hidden values.
    pub fn url(&self, url: &Url) -> String {
        let login = if url.authority().contains('@') {
            "redacted@"
        } else {
            ""
        };
        let host = &url[url::Position::BeforeHost..url::Position::AfterPort];
        let rest = self.text(&url[url::Position::BeforePath..url::Position::AfterQuery]);
        format!("{}://{login}{host}{rest}", url.scheme())
    }

    /// The text with every secret replaced by [`REDACTED`].
    pub fn text(&self, text: &str) -> String {
        if self.secrets.is_empty() {
            return text.to_owned();
        }
        self.scrub(text, LAYERS)
    }

    /// Rewrites the text in a run of base64, so that exactly the decoders that could read it still can.
    #[doc(hidden)]
    pub fn rewrite_encoded(run: &str, rewrite: impl Fn(&str) -> Option<String>) -> Option<String> {
        let (style, bytes) = STYLES
            .iter()
            .find_map(|style| Some((style, style.decode(run).ok()?)))?;
        let text = String::from_utf8_lossy(&bytes);
        let rewritten = rewrite(&text)?;
        Some(if rewritten == text {
            run.to_owned()
        } else {
            encode_like(run, style, &rewritten)
        })
    }

    fn add(&mut self, source: &str, distinctive: bool) {
        if !self.secrets.iter().any(|it| it.pattern.as_str() == source) {
            let pattern = pattern(source);
            self.secrets.push(Secret {
                pattern,
                distinctive,
            });
        }
    }

    fn hide_leaves(&mut self, json: &Value) {
        match json {
            Value::String(text) => self.hide(text),
            Value::Number(number) => self.hide(&number.to_string()),
            Value::Array(items) => items.iter().for_each(|it| self.hide_leaves(it)),
            Value::Object(fields) => fields.values().for_each(|it| self.hide_leaves(it)),
            Value::Null | Value::Bool(_) => {}
        }
    }

    fn scrub(&self, text: &str, layers: u8) -> String {
        let terms: Vec<_> = PROTOCOL_TERMS
            .find_iter(text)
            .map(|it| it.range())
            .collect();
        let is_term = |span: &Range<usize>| {
            terms
                .iter()
                .any(|it| it.start <= span.start && span.end <= it.end)
        };
        let found = self
            .secrets
            .iter()
            .flat_map(|it| it.pattern.captures_iter(text));
        let mut hidden: Vec<_> = found.map(secret_part).filter(|it| !is_term(it)).collect();
        let mut edits = Vec::new();
        let runs = BASE64_RUN.find_iter(text);
        for run in runs.filter(|it| !is_term(&it.range())) {
            match self.scrub_encoded(run.as_str(), layers) {
                Some(scrubbed) if scrubbed == REDACTED => hidden.push(run.range()),
                Some(scrubbed) => edits.push((run.range(), scrubbed)),
                None => {}
            }
        }
        edits.extend(marks(text, hidden));
        edits.sort_by_key(|(span, _)| (span.start, usize::MAX - span.end));

        let (mut result, mut done) = (String::new(), 0);
        for (span, replacement) in edits {
            if span.start >= done {
                result.push_str(&text[done..span.start]);
                result.push_str(&replacement);
            }
            done = done.max(span.end);
        }
        result + &text[done..]
    }

    /// What to put in place of a run of base64, if it holds a secret.
    fn scrub_encoded(&self, run: &str, layers: u8) -> Option<String> {
        let layers = layers.checked_sub(1)?;

        let decoded = STYLES
            .iter()
            .find_map(|style| Some((style, style.decode(run).ok()?)));
        if let Some((style, bytes)) = decoded
            && let Ok(text) = String::from_utf8(bytes)
        {
            let scrubbed = self.scrub(&text, layers);
            return (scrubbed != text).then(|| encode_like(run, style, &scrubbed));
        }
        // Not text as a whole: it may be binary, or glued to what precedes it.
        let plain = run
            .trim_end_matches('=')
            .replace('-', "+")
            .replace('_', "/");
        let holds_secret = (0..4).any(|skip| {
            let aligned = &plain[skip..];
            let aligned = format!("{aligned}{}", "A".repeat(3 - (aligned.len() + 3) % 4));
            let bytes = STANDARD.decode(aligned).unwrap_or_default();
            let text = String::from_utf8_lossy(&bytes);
            self.secrets
                .iter()
                .any(|it| it.distinctive && it.pattern.is_match(&text))
        });
        holds_secret.then(|| REDACTED.to_owned())
    }
}

/// Encodes text so that exactly the styles that could read `original` can read it.
///
/// Whether a header is padded base64 or bare base64url decides verdicts, and
/// that shows only in padding and symbols, which depend on the bytes. Filler
/// after the mark brings them back: spaces shift the length, and a row of
/// question marks always yields a symbol.
fn encode_like(original: &str, style: &GeneralPurpose, text: &str) -> String {
    let readers = |run: &str| STYLES.each_ref().map(|it| it.decode(run).is_ok());
    let fillers = ["", " ", "  ", "?????", "????? ", "?????  "];
    // In JSON, a last member holds the filler, and no judged value changes.
    let object = text.strip_suffix('}').filter(|it| it.starts_with("{\""));
    let filled = |filler: &&str| match object {
        Some(open) if filler.contains('?') => format!(r#"{open},"redacted":"{filler}"}}"#),
        Some(_) => format!("{text}{filler}"),
        None => text.replacen(REDACTED, &format!("{REDACTED}{filler}"), 1),
    };
    fillers
        .iter()
        .map(filled)
        .map(|filled| style.encode(filled))
        .find(|encoded| readers(encoded) == readers(original))
        .unwrap_or_else(|| style.encode(text))
}

fn secret_part(found: Captures<'_>) -> Range<usize> {
    found.get(1).unwrap_or(found.get_match()).range()
}

/// A pattern for one character as URLs, JSON and HTML may write it.
fn spellings(c: char) -> String {
    if c.is_ascii_alphanumeric() {
        return c.to_string();
    }
    let percent: String = c
        .to_string()
        .bytes()
        .map(|b| format!("%(?:25)?{b:02x}"))
        .collect();
    let units = c.encode_utf16(&mut [0; 2]).to_vec();
    let unicode: String = units
        .iter()
        .map(|it| format!("{BACKSLASH}+u{it:04x}"))
        .collect();
    let other = match c {
        // In a query a plus is a space, so it may have been meant, and echoed, as either.
        ' ' => format!("|{}", spellings('+')),
        '\n' | '\r' | '\t' => format!("|{BACKSLASH}+[nrt]"),
        _ => String::new(),
    };
    let literal = regex::escape(&c.to_string());
    format!(
        "(?:{BACKSLASH}*(?:{literal}|(?i-u:{percent})|&#?[0-9A-Za-z]+;)|(?i-u:{unicode}){other})"
    )
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("secrets are escaped and cut into small pieces")
}
