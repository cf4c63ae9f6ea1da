//! MPP-24, -25, -39 and -41, which need no key. The other free checks are judged on the opening alone.

use std::time::Duration;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use counterfoil_checks::mpp::probe;
use counterfoil_wire::mpp::{Credential, SCHEME};
use futures::future::join_all;
use serde_json::json;
use tokio::time::sleep;

use super::{Challenges, chosen_in, presenting};
use crate::gate;
use crate::halt::Step;
use crate::session::{Answer, Probe, Session};
use counterfoil_checks::id;

/// Makes the probes that need no key.
pub(crate) async fn probe(challenges: &Challenges<'_>, opening: &Answer) {
    let session = challenges.session;
    let challenge = chosen_in(session, opening).unwrap_or_default();
    tokio::join!(
        session.probe(
            id::MPP_39,
            gate::variants(session, id::MPP_39, &opening.request)
        ),
        session.probe(
            id::MPP_41,
            gate::as_a_stock_client(session, id::MPP_41, opening, challenge.credential_header())
        ),
        session.probe(id::MPP_24, unique(session, opening)),
        session.probe(id::MPP_25, malformed(challenges, opening)),
    );
}

async fn unique(session: &Session<'_>, opening: &Answer) -> Step {
    let ask = |label| session.ask(Probe::new(id::MPP_24, label), opening.request.clone());
    join_all((0..probe::TOGETHER_COUNT).map(|_| ask(probe::TOGETHER))).await;
    let [earlier, later] = probe::APART;
    ask(earlier).await;
    sleep(Duration::from_secs(1)).await;
    ask(later).await;
    Ok(())
}

async fn malformed(challenges: &Challenges<'_>, opening: &Answer) -> Step {
    let session = challenges.session;
    let offered = chosen_in(session, opening).ok();
    let tokens = [
        "%not+base64url%".to_owned(),
        URL_SAFE_NO_PAD.encode("not JSON"),
        URL_SAFE_NO_PAD.encode("{}"),
        // With the scheme, exactly the size that a server must be able to handle.
        "junk".repeat((4096 - SCHEME.len() - 1) / 4),
    ];
    let mut requests = Vec::new();
    for (label, token) in probe::MALFORMED.into_iter().zip(tokens) {
        let challenge = offered.clone().unwrap_or_default();
        let request = presenting(opening, &challenge, format!("{SCHEME} {token}"))?;
        requests.push((label, request));
    }
    if offered.is_some() {
        let (answer, challenge) = challenges.fresh(id::MPP_25).await?;
        let payload = json!({"type": "counterfoil-unknown", "action": "counterfoil-unknown"});
        let credential = Credential::new(challenge.clone(), &payload, None);
        let request = presenting(&answer, &challenge, credential.to_header())?;
        requests.push((probe::UNKNOWN_PAYLOAD, request));
    }
    session
        .ask_malformed(id::MPP_25, &opening.request, requests)
        .await;
    Ok(())
}
