//! Showing what a target said, in a terminal or on a page.

/// Text on one line, with control and direction characters spelled out.
pub fn plain(text: &str) -> String {
    let mut spelled = String::with_capacity(text.len());
    for c in text.chars() {
        match is_unsafe(c) {
            true => spelled.extend(c.escape_default()),
            false => spelled.push(c),
        }
    }
    spelled
}

/// Whether a terminal or browser would obey this character, or XML refuse it.
pub fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}
