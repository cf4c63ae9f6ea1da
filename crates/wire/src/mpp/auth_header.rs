//! The grammar of `WWW-Authenticate` (RFC 9110, section 11.6.1).
//!
//! Commas separate both challenges and the parameters of one challenge, and may also sit inside
//! a quoted value. So the line is first cut at the commas outside quotes, and each piece then
//! either starts a challenge or adds a parameter to the one before it.

/// One challenge of any scheme.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Offer<'a> {
    pub(super) scheme: &'a str,
    /// Names are in lower case and values are unescaped.
    pub(super) parameters: Vec<(String, String)>,
    /// The first piece that is not a parameter. It spoils this challenge and no other.
    pub(super) unreadable: Option<&'a str>,
}

/// Splits one header line into its challenges.
pub(super) fn offers(line: &str) -> Vec<Offer<'_>> {
    let mut offers: Vec<Offer> = Vec::new();
    for piece in pieces(line) {
        let (word, rest) = leading_token(piece);
        let starts_challenge = !word.is_empty()
            && (rest.is_empty() || rest.starts_with(is_space))
            && !trim(rest).starts_with('=');
        let text = if starts_challenge {
            offers.push(Offer {
                scheme: word,
                parameters: Vec::new(),
                unreadable: None,
            });
            trim(rest)
        } else {
            piece
        };
        let Some(offer) = offers.last_mut().filter(|_| !text.is_empty()) else {
            continue;
        };
        match parameter(text) {
            Some(parameter) => offer.parameters.push(parameter),
            None => offer.unreadable = offer.unreadable.or(Some(text)),
        }
    }
    offers
}

/// Writes `value` as a quoted string. Characters that no header can carry become spaces.
pub(super) fn quote(value: &str) -> String {
    let mut quoted = String::from('"');
    for character in value.chars() {
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            control if is_forbidden(control) => quoted.push(' '),
            other => quoted.push(other),
        }
    }
    quoted.push('"');
    quoted
}

/// Whether `text` is a token, which is also what a header's name must be.
pub(super) fn is_token(text: &str) -> bool {
    !text.is_empty() && leading_token(text).1.is_empty()
}

fn pieces(line: &str) -> impl Iterator<Item = &str> {
    let (mut quoted, mut escaped) = (false, false);
    let is_separator = move |character| {
        match character {
            _ if escaped => escaped = false,
            '\\' if quoted => escaped = true,
            '"' => quoted = !quoted,
            ',' => return !quoted,
            _ => {}
        }
        false
    };
    line.split(is_separator)
        .map(trim)
        .filter(|piece| !piece.is_empty())
}

fn parameter(text: &str) -> Option<(String, String)> {
    let (name, rest) = leading_token(text);
    let value = trim(trim(rest).strip_prefix('=')?);
    let value = match value.strip_prefix('"') {
        Some(inside) => unquote(inside)?,
        None => is_token(value).then(|| value.to_owned())?,
    };
    (!name.is_empty()).then(|| (name.to_ascii_lowercase(), value))
}

/// Reads what follows an opening quote. The closing quote must end the text.
fn unquote(inside: &str) -> Option<String> {
    if inside.contains(is_forbidden) {
        return None;
    }
    let mut value = String::new();
    let mut characters = inside.chars();
    loop {
        match characters.next()? {
            '"' => return characters.next().is_none().then_some(value),
            '\\' => value.push(characters.next()?),
            other => value.push(other),
        }
    }
}

fn leading_token(text: &str) -> (&str, &str) {
    let in_token = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
    text.split_at(text.find(|c| !in_token(c)).unwrap_or(text.len()))
}

/// What a quoted string cannot hold, even escaped (RFC 9110, section 5.6.4).
fn is_forbidden(character: char) -> bool {
    character.is_ascii_control() && character != '\t'
}

fn is_space(character: char) -> bool {
    matches!(character, ' ' | '\t')
}

fn trim(text: &str) -> &str {
    text.trim_matches(is_space)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summary(line: &str) -> Vec<String> {
        let describe = |offer: Offer| {
            let parameters = offer.parameters.iter().map(|(k, v)| format!(" {k}=<{v}>"));
            let unreadable = offer.unreadable.map(|text| format!(" !{text}"));
            let rest: String = parameters.chain(unreadable).collect();
            format!("{}{rest}", offer.scheme)
        };
        offers(line).into_iter().map(describe).collect()
    }

    #[test]
    fn reads_the_example_of_rfc_9110() {
        let line =
            r#"Basic realm="simple", Newauth realm="apps", type=1, title="Login to \"apps\"""#;
        assert_eq!(
            summary(line),
            [
                "Basic realm=<simple>",
                r#"Newauth realm=<apps> type=<1> title=<Login to "apps">"#
            ]
        );
    }

    #[test]
    fn a_scheme_inside_quotes_starts_nothing() {
        let line = r#"Payment description="Fee, Payment id=\"x\"", id=a"#;
        assert_eq!(
            summary(line),
            [r#"Payment description=<Fee, Payment id="x"> id=<a>"#]
        );
    }

    #[test]
    fn spaces_case_and_empty_pieces_do_not_matter() {
        assert_eq!(
            summary(" ,Negotiate,, Payment\tID = \"a\" ,\trealm =b , "),
            ["Negotiate", "Payment id=<a> realm=<b>"]
        );
    }

    #[test]
    fn an_unreadable_piece_spoils_only_its_own_challenge() {
        assert_eq!(
            summary(r#"Bearer YWJj==, Payment id=a, Other b="x"y, c=1, Last d="open, e=1"#),
            [
                "Bearer !YWJj==",
                "Payment id=<a>",
                r#"Other c=<1> !b="x"y"#,
                r#"Last !d="open, e=1"#
            ]
        );
    }

    #[test]
    fn a_quoted_value_that_is_read_is_written_back_unchanged() {
        assert_eq!(summary("Payment id=\"a\0\""), ["Payment !id=\"a\0\""]);
        let odd = "\"a\t\u{85}\"";
        assert_eq!(quote(&unquote(&odd[1..]).unwrap()), odd);
    }

    #[test]
    fn a_line_break_cannot_be_smuggled_into_a_header() {
        assert_eq!(quote("a\r\nb: \"c\\"), r#""a  b: \"c\\""#);
    }
}
