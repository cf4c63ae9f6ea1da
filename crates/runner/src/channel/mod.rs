//! Probes of an MPP channel seller.
//!
//! Every voucher builds on the total that the one before left, so the paying probes run one at a
//! time. Those that can end the channel come last, the mildest first.

mod closing;
mod funder;
mod totals;

use counterfoil_checks::WHOLE_RUN;
use counterfoil_checks::channel::probe;
use counterfoil_network::ChannelState;
use counterfoil_wire::channel::Terms;
use counterfoil_wire::mpp::Challenge;

use crate::halt::{Halt, Step};
use crate::mpp::{self, Challenges};
use crate::session::{Identity, Probe, Session};
use counterfoil_checks::{CheckId, id};
use funder::{Funder, read_state};

/// The checks that sign vouchers, or that MPP-56 follows.
const PAYING: [CheckId; 11] = [
    id::MPP_11,
    id::MPP_12,
    id::MPP_13,
    id::MPP_14,
    id::MPP_26,
    id::MPP_51,
    id::MPP_52,
    id::MPP_53,
    id::MPP_54,
    id::MPP_55,
    id::MPP_57,
];

pub(crate) async fn probe(session: &Session<'_>) {
    let opening = mpp::opening(session).await;
    let challenges = Challenges::new(session, &opening);
    let purchases = async {
        let terms = mpp::chosen_in(session, &opening)
            .and_then(|it| terms_of(&it))
            .ok()?;
        let state = session.probe(id::MPP_10, inspect(session, &terms)).await?;
        PAYING.into_iter().find(|check| session.awaits(*check))?;
        let funder = async {
            session
                .config
                .admit_terms(&state.token.to_string(), &state.recipient.to_string())?;
            session.admit(&state.token, terms.price).await?;
            session.open_range().await?;
            Funder::new(session, &challenges, terms.channel.clone(), &state)
        };
        let mut funder = session.attempt(WHOLE_RUN, funder.await)?;
        session.stage("sending vouchers");
        totals::probe(&mut funder).await;
        Some((funder, state))
    };
    // The free probes need a seller that still offers its channel, so they end before any close.
    let (paid, ()) = tokio::join!(purchases, mpp::free_probes(&challenges, &opening));
    if let Some((mut funder, state)) = paid {
        closing::probe(&mut funder, &state).await;
    }
}

/// The advertised price. The token is the contract's to say, and a dry run reads no chain.
pub(crate) async fn price(session: &Session<'_>) -> Step<Option<(i128, String)>> {
    let answer = session.fetch(mpp::unpaid(), session.request()).await;
    let terms = terms_of(&mpp::chosen_in(session, &answer)?)?;
    Ok(Some((
        terms.price,
        format!("the token of channel {}", terms.channel),
    )))
}

async fn inspect(session: &Session<'_>, terms: &Terms) -> Step<ChannelState> {
    if let Some(key) = &session.config.keys.commitment {
        let probe = Probe::new(id::MPP_10, probe::KEY);
        session.record_reading(probe, &Identity(Some(hex::encode(key.public_key()))));
    }
    read_state(session, id::MPP_10, &terms.channel).await
}

fn terms_of(challenge: &Challenge) -> Step<Terms> {
    let request = challenge.terms().map_err(Halt::configuration)?;
    Terms::from_json(&request).map_err(Halt::configuration)
}
