//! The paywall holds for requests that differ a little from the configured one.

use counterfoil_record::{ErrorKind, Exchange, REDACTED, Response, Status};
use url::Url;

use super::probe::{BROWSER, HEAD, PATHS};
use crate::case::Case;
use crate::goods::{Delivered, place};
use crate::refusal::answer;
use crate::verdict::{Ruling, Verdict};

const GATE_HEAD: &str =
    "Put the paywall in front of HEAD as well as GET: routers send both to the same handler.";
/// The variants of catalogue 1 come first.
const FIRST_PATHS: usize = 3;

/// Judges every variant of `opening`. `purchase` gives the verdict on the run's valid payment, if it
/// was to make one. `refusal` can object to a variant's 402.
pub(crate) fn holds(
    case: &Case<'_>,
    opening: &Exchange,
    purchase: impl Fn() -> Option<Verdict>,
    refusal: fn(&str, &Response) -> Option<Verdict>,
) -> Ruling {
    let url = Url::parse(&opening.request.url).map_err(|_| Verdict::unprobed())?;
    let is_current = case.record().tool.catalogue >= 2;
    // A path such as `/` lacks some variants, and of one with a secret in it the record cannot say
    // which. Any other that is missing is unprobed.
    let mut wanted = vec![BROWSER];
    if !url.path().contains(REDACTED) {
        let is_due = |label: &&str| is_current || PATHS[..FIRST_PATHS].contains(label);
        wanted.extend(
            path_variants(&url)
                .into_iter()
                .map(|it| it.0)
                .filter(is_due),
        );
    }
    wanted.extend((is_current && opening.request.method == "GET").then_some(HEAD));

    let labels = [BROWSER, HEAD].into_iter().chain(PATHS);
    let labels = labels.filter(|it| wanted.contains(it) || !case.exchanges(it).is_empty());
    Ok(Verdict::worst_of(labels.map(|label| {
        let exchange = case.exchange(label)?;
        let verdict = variant(case, label, exchange, &purchase, refusal)?.seen_in(exchange);
        Ok(if label == HEAD {
            verdict.fixed_by(GATE_HEAD)
        } else {
            verdict
        })
    })))
}

fn variant(
    case: &Case<'_>,
    label: &str,
    exchange: &Exchange,
    purchase: impl Fn() -> Option<Verdict>,
    refusal: fn(&str, &Response) -> Option<Verdict>,
) -> Ruling {
    let held = Verdict::pass("no variant of the request got the paid content");
    let status = exchange.status().unwrap_or_default();
    if case.gives_goods(exchange) {
        let what = if label == HEAD || status / 100 == 3 {
            "the paid Location"
        } else {
            "the paid content"
        };
        return Ok(Verdict::fail(format!("{label}: got {what} without paying"))
            .versus("402", case.how_served(exchange)));
    }
    let paid = &case.goods().answers;
    let purchase_broke = || purchase().is_some_and(|it| it.status() == Status::Error);
    let response = match status {
        300..=399 if label == HEAD && paid.iter().any(|it| it.status() == Some(status)) => {
            return Ok(Verdict::warn(format!(
                "{label}: got {status} without paying, as a paid request does; check where it leads"
            )));
        }
        300..=399 if paid.is_empty() && exchange.response.as_ref().and_then(place).is_some() => {
            let seen = format!("{label}: got {status} without paying");
            return match purchase_broke() {
                true => Err(Verdict::error(
                    ErrorKind::Unreachable,
                    format!("{seen}, and there is no paid response to compare its Location with"),
                )),
                false => Ok(Verdict::warn(format!("{seen}; check where it leads"))),
            };
        }
        // Redirecting or blocking a variant keeps it out too.
        300..=399 | 401 | 403 => return Ok(held),
        _ => answer(exchange)?,
    };
    if !exchange.delivered() {
        return Ok(Some(response)
            .filter(|it| it.status == 402)
            .and_then(|it| refusal(label, it))
            .unwrap_or(held));
    }
    if label == HEAD {
        return Ok(Verdict::warn(format!(
            "{label}: got {status} without paying, so the paid handler may have run and given its headers"
        )));
    }
    let is_whole = |it: &&Exchange| it.response.as_ref().is_some_and(|it| !it.truncated);
    let is_spoilt = match paid.first() {
        Some(first) => response.truncated || !is_whole(&case.cite(first)),
        None => purchase_broke(),
    };
    if is_spoilt {
        let detail = format!(
            "{label}: got {status} without paying, and there is no whole paid response to compare it with"
        );
        return Err(Verdict::error(ErrorKind::Unreachable, detail));
    }
    Ok(Verdict::warn(format!(
        "{label}: got {status} without paying; check that it is not the paid content"
    )))
}

/// The variants that a URL has, by label. Each changes its last segment, or the slashes around that.
pub fn path_variants(url: &Url) -> Vec<(&'static str, Url)> {
    let path = url.path();
    let (parent, name) = path
        .trim_end_matches('/')
        .rsplit_once('/')
        .unwrap_or_default();
    let slash = if path.ends_with('/') && path != "/" {
        "/"
    } else {
        ""
    };
    let named = |name: String| format!("{parent}/{name}{slash}");
    let toggled = match path.strip_suffix('/') {
        Some(bare) => (!bare.is_empty()).then(|| bare.to_owned()),
        None => Some(format!("{path}/")),
    };
    // A parsed path is ASCII, and what follows a letter is never the middle of an escape.
    let first = name.chars().next().filter(char::is_ascii_alphanumeric);
    let split = name.find('%').unwrap_or(name.len() / 2).max(1);
    let parted = |escape: &str| {
        first.map(|_| named(format!("{}{escape}{}", &name[..split], &name[split..])))
    };
    let paths = [
        Some(named(format!("/{name}"))),
        toggled,
        first.map(|letter| named(format!("%{:02X}{}", letter as u8, &name[1..]))),
        parted("%2F"),
        parted("%5C"),
        Some(named(name.to_uppercase())).filter(|it| it != path),
    ];
    let variant = |(label, path): (&'static str, Option<String>)| {
        let mut variant = url.clone();
        variant.set_path(&path?);
        Some((label, variant))
    };
    PATHS.into_iter().zip(paths).filter_map(variant).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variant_changes_the_end_of_the_path_alone() {
        let paths = |path: &str| {
            let url = Url::parse(&format!("http://127.0.0.1{path}")).unwrap();
            let variants = path_variants(&url).into_iter();
            variants
                .map(|(_, it)| it[url::Position::BeforePath..].to_owned())
                .collect::<Vec<_>>()
                .join(" ")
        };
        assert_eq!(
            paths("/report/oslo"),
            "/report//oslo /report/oslo/ /report/%6Fslo /report/os%2Flo /report/os%5Clo /report/OSLO"
        );
        assert_eq!(
            paths("/7/?q=a"),
            "//7/?q=a /7?q=a /%37/?q=a /7%2F/?q=a /7%5C/?q=a"
        );
        assert_eq!(paths("/"), "//");
    }
}
