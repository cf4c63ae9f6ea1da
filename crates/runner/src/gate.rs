//! Unpaid requests that every seller gets, whatever its protocol.

use counterfoil_checks::CheckId;
use counterfoil_checks::paywall::{HeaderSize, ORIGIN, path_variants, probe};
use futures::future::join_all;

use crate::halt::Step;
use crate::session::{Answer, Outgoing, Probe, Session};

/// Requests that a router may treat like the configured one, and a paywall may not.
pub(crate) async fn variants(session: &Session<'_>, check: CheckId, request: &Outgoing) -> Step {
    let browser = request
        .with_header("accept", "text/html,application/xhtml+xml,*/*;q=0.8")
        .with_header(
            "user-agent",
            "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0",
        );
    let mut requests = vec![(probe::BROWSER, browser)];
    for (label, url) in path_variants(&request.url) {
        requests.push((
            label,
            Outgoing {
                url,
                ..request.clone()
            },
        ));
    }
    if request.method == "GET" {
        requests.push((
            probe::HEAD,
            Outgoing {
                method: "HEAD".to_owned(),
                ..request.clone()
            },
        ));
    }
    join_all(
        requests
            .into_iter()
            .map(|(label, it)| session.ask(Probe::new(check, label), it)),
    )
    .await;
    Ok(())
}

/// The request that was just paid for, without its payment.
pub(crate) async fn after_sale(session: &Session<'_>, check: CheckId, request: &Outgoing) -> Step {
    session
        .ask(Probe::new(check, probe::AFTER_SALE), request.clone())
        .await;
    Ok(())
}

/// What a page on another origin would send, before it pays in the header `payment`.
pub(crate) async fn as_a_stock_client(
    session: &Session<'_>,
    check: CheckId,
    opening: &Answer,
    payment: &str,
) -> Step {
    let lines = opening.response()?.headers.0.iter();
    let bytes = lines.map(|(name, value)| name.len() + value.len()).sum();
    session.record_reading(Probe::new(check, probe::HEADER_SIZE), &HeaderSize { bytes });

    let request = opening.request.with_header("origin", ORIGIN);
    let preflight = Outgoing {
        method: "OPTIONS".to_owned(),
        url: request.url.clone(),
        headers: Default::default(),
        body: None,
    };
    let preflight = preflight
        .with_header("origin", ORIGIN)
        .with_header("access-control-request-method", &request.method)
        .with_header("access-control-request-headers", payment);
    let answer = session
        .ask(Probe::new(check, probe::CROSS_ORIGIN), request)
        .await;
    if answer
        .response()?
        .headers
        .get("access-control-allow-origin")
        .is_some()
    {
        session
            .ask(Probe::new(check, probe::PREFLIGHT), preflight)
            .await;
    }
    Ok(())
}
