//! An SVG badge. It holds no text from the record.

use counterfoil_record::Record;
use counterfoil_verify::Verification;

use crate::headline::Headline;
use crate::html::Tone;
use crate::words::{NOT_AN_AUDIT, specifications, tested, xml_text};

/// Fonts differ, so each text is stretched to a width worked out from its length.
const CHARACTER_WIDTH: usize = 6;
const PADDING: usize = 7;

/// A badge that is green only for a verified, conformant run from a trusted signer.
pub fn badge(verification: &Verification) -> String {
    let headline = Headline::of(verification);
    let record = verification.record();
    let label = record.map_or("counterfoil", tested);
    draw(
        label,
        &headline.phrase(),
        headline.tone,
        &record.map(small_print).unwrap_or_default(),
    )
}

fn small_print(record: &Record) -> String {
    let no_seal = counterfoil_checks::rail::no_seal(&record.run).map(|it| it + " ");
    no_seal.unwrap_or_default() + &specifications(record)
}

/// `label` and `message` must be our own words.
pub(crate) fn draw(label: &str, message: &str, tone: Tone, specifications: &str) -> String {
    let colour = match tone {
        Tone::Good => "#1a7f37",
        Tone::Bad => "#c62828",
        Tone::Caution => "#9a6700",
        Tone::Neutral => "#6e7781",
    };
    let specifications = xml_text(specifications);
    let [label_width, message_width] = [label, message].map(|it| it.len() * CHARACTER_WIDTH);
    let split = label_width + 2 * PADDING;
    let (message_start, width) = (split + PADDING, split + message_width + 2 * PADDING);
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="20" role="img" aria-label="{label}: {message}">
<title>{label}: {message}</title>
<desc>{NOT_AN_AUDIT} {specifications}</desc>
<rect width="{width}" height="20" rx="3" fill="{colour}"/>
<path d="M3 0H{split}V20H3A3 3 0 0 1 0 17V3A3 3 0 0 1 3 0" fill="#3d444d"/>
<g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11">
<text x="{PADDING}" y="14" textLength="{label_width}" lengthAdjust="spacingAndGlyphs">{label}</text>
<text x="{message_start}" y="14" textLength="{message_width}" lengthAdjust="spacingAndGlyphs">{message}</text>
</g>
</svg>
"##
    )
}
