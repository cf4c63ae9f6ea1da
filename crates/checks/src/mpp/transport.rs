//! MPP-23 and -24: a challenge reaches one buyer, and no cache or eavesdropper.

use std::collections::BTreeMap;

use counterfoil_record::{ErrorKind, Exchange, Response};
use counterfoil_wire::mpp::Challenge;
use url::{Host, Url};

use super::challenge::AFTER_CHALLENGE;
use super::choice::{opening, subject};
use super::{SUITES, probe};
use crate::case::Case;
use crate::id;
use crate::refusal::answer;
use crate::verdict::{Ruling, Verdict, quote};
use crate::{Check, Cost, Level};

id::checks! {
    MPP_23: SAFE,
    MPP_24: UNIQUE,
}

pub(super) const SAFE: Check = Check {
    id: id::MPP_23,
    name: "Challenges Travel Safely",
    suites: SUITES,
    clause: "Payment scheme §11.2, §11.10",
    level: Level::Must,
    summary: "Every 402 of the run has Cache-Control: no-store, and the target uses HTTPS unless it is on loopback.",
    fix: "Send Cache-Control: no-store with every 402, and issue challenges only over TLS.",
    cost: Cost::Free,
    negative: false,
    needs: AFTER_CHALLENGE,
    since: 1,
    revised_in: &[],
    fixtures: &["mpp-charge-cacheable"],
    judge: safe,
};

fn safe(case: &Case<'_>) -> Ruling {
    let url = Url::parse(&opening(case)?.request.url)
        .map_err(|_| Verdict::error(ErrorKind::Harness, "the recorded URL cannot be read"))?;
    let challenges = case.record().exchanges.iter();
    let challenges = challenges.filter(|it| it.status() == Some(402));
    let (stored, kept): (Vec<&Exchange>, Vec<_>) = challenges
        .partition(|it| (it.response.as_ref()).is_some_and(|it| !has_directive(it, "no-store")));
    let mut problems = Vec::new();
    if let Some(first) = stored.first() {
        problems.push(format!(
            "{} of {} answers with status 402 lack Cache-Control: no-store, first {}",
            stored.len(),
            stored.len() + kept.len(),
            case.cite(first).id
        ));
    }
    let transport = match url.scheme() {
        "https" => "they travel over HTTPS",
        _ if is_loopback(&url) => "TLS was not tested, as the target is on loopback",
        _ => {
            problems.push("challenges are issued over plain HTTP".to_owned());
            ""
        }
    };
    let pass = format!("every 402 has Cache-Control: no-store; {transport}");
    Ok(Verdict::from_findings(&problems, &[], pass))
}

/// Whether `Cache-Control` holds this directive, for the whole response.
pub(crate) fn has_directive(response: &Response, directive: &str) -> bool {
    let mut directives = (response.headers.all("cache-control")).flat_map(|line| line.split(','));
    // A lifetime for shared caches has a value, and none is no lifetime.
    let lifetime = |it: &str| {
        it.split_once('=')
            .is_some_and(|(name, seconds)| name.eq_ignore_ascii_case("s-maxage") && seconds != "0")
    };
    directives.any(|it| {
        it.trim().eq_ignore_ascii_case(directive)
            || (directive == "s-maxage" && lifetime(it.trim()))
    })
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        None => false,
    }
}

pub(super) const UNIQUE: Check = Check {
    id: id::MPP_24,
    name: "Challenge Ids Are Unique",
    suites: SUITES,
    clause: "Payment scheme §5.1.1; charge intent §8.3",
    level: Level::Required,
    summary: "Ten unpaid requests at once, and two more a second apart, all get different ids. Ids shared within one millisecond pass with a note.",
    fix: "Put a random value in each challenge's opaque, so that the id bound to it never repeats.",
    cost: Cost::Free,
    negative: false,
    needs: AFTER_CHALLENGE,
    since: 1,
    revised_in: &[],
    fixtures: &["mpp-charge-same-id"],
    judge: unique,
};

fn unique(case: &Case<'_>) -> Ruling {
    let issued = |exchange: &Exchange| match answer(exchange)?.status {
        402 => subject(case, exchange),
        status => Err(Verdict::error(
            ErrorKind::Unreachable,
            format!("one of several unpaid requests got {status}, so it has no id to compare"),
        )),
    };
    let [earlier, later] = probe::APART.map(|label| issued(case.exchange(label)?));
    let (earlier, later) = (earlier?, later?);
    if earlier.id == later.id {
        let detail = format!(
            "requests a second apart both got the id {}",
            quote(&later.id)
        );
        return Ok(Verdict::fail(detail));
    }
    // A request that was told to wait was sent again, and only its second answer has an id.
    let mut together = case.exchanges(probe::TOGETHER);
    let limited = together.iter().copied().find(|it| it.status() == Some(429));
    together.retain(|it| it.status() != Some(429));
    if together.len() < probe::TOGETHER_COUNT {
        limited.map(answer).transpose()?;
        return Err(case.unprobed());
    }
    let mut by_id: BTreeMap<String, Vec<Challenge>> = BTreeMap::new();
    for challenge in together
        .into_iter()
        .map(issued)
        .chain([Ok(earlier), Ok(later)])
    {
        let challenge = challenge?;
        by_id
            .entry(challenge.id.clone())
            .or_default()
            .push(challenge);
    }
    let (ids, sent) = (by_id.len(), by_id.values().map(Vec::len).sum::<usize>());
    let count = format!("{sent} requests got {ids} different ids");
    Ok(if ids == sent {
        Verdict::pass(count)
    } else if by_id
        .values()
        .all(|it| it.len() == 1 || same_millisecond(it))
    {
        Verdict::pass(count)
            .and("challenges issued in the same millisecond share one, as with mppx before 0.13.4")
    } else {
        Verdict::fail(count).versus(sent, ids)
    })
}

/// Whether these all expire at one instant, given to the millisecond and not rounded.
fn same_millisecond(challenges: &[Challenge]) -> bool {
    let first = &challenges[0];
    let rounded = challenges.len() >= probe::TOGETHER_COUNT
        && first
            .expires_at()
            .is_some_and(|it| it.timestamp_subsec_millis() == 0);
    first.expires.as_ref().is_some_and(|it| it.contains('.'))
        && !rounded
        && challenges.iter().all(|it| it.expires == first.expires)
}
