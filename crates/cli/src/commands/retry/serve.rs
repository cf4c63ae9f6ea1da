//! `counterfoil retry serve`: one mode, for a client that is driven by hand.

use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use counterfoil_checks::retry::{ModeVerdict, Tally, judge_alone};
use counterfoil_record::retry::{Attempt, Ending, Mode, RetryChain, Route};
use counterfoil_retry::Facilitator;
use serde_json::json;

use super::{interruption, scorecard, seconds};
use crate::exit::Exit;
use crate::terminal::print;

#[derive(clap::Args)]
pub(super) struct Args {
    /// How to misbehave
    #[arg(long, default_value_t = Mode::AcceptThenTimeout, value_parser = modes())]
    mode: Mode,
    /// The port, on 127.0.0.1; 0 picks a free one
    #[arg(long, default_value_t = 0)]
    port: u16,
    /// How long your client waits for the facilitator
    #[arg(long, value_name = "SECONDS", default_value = "5", value_parser = seconds)]
    client_timeout: Duration,
    /// Print one line of JSON when ready, and one when stopped
    #[arg(long)]
    json: bool,
}

pub(super) async fn run(args: Args) -> anyhow::Result<Exit> {
    let (mode, stop) = (args.mode, interruption()?);
    let facilitator = Facilitator::start(mode, args.client_timeout, args.port).await?;
    let url = facilitator.url();
    if args.json {
        print(json!({"url": url, "mode": mode}));
    } else {
        print(format!(
            "listening on {url} (mode: {mode})\nMake one purchase through it, then press Ctrl-C."
        ));
    }
    let narrate = async {
        let (mut log, mut shown) = (facilitator.watch(), 0);
        loop {
            let news = log.borrow_and_update().calls[shown..].to_vec();
            shown += news.len();
            for call in news.iter().filter(|_| !args.json) {
                scorecard::under(&scorecard::describe(call));
            }
            if log.changed().await.is_err() {
                return;
            }
        }
    };
    tokio::select! {
        biased;
        () = narrate => {}
        () = stop.raised() => {}
    }

    let log = facilitator.stop().await;
    let attempt = Attempt {
        calls: log.calls,
        harness_error: log.harness_error,
        // Stopping the server is the user's word that the purchase is over.
        ending: Ending::Exited { code: 0 },
        ..Attempt::new(mode)
    };
    let tally = Tally::of(&attempt);
    let (verdict, detail) = match attempt.calls.as_slice() {
        [] => (ModeVerdict::NotExercised, "nothing called".to_owned()),
        _ => judge_alone(&tally, RetryChain::None),
    };
    if args.json {
        print(json!({
            "mode": mode,
            "verdict": verdict,
            "detail": detail,
            "distinct": tally.paid(),
            "settle_calls": tally.calls_to(Route::Settle),
            "reconcile_calls": tally.calls_to(Route::Reconcile),
            "unidentified": tally.unidentified(),
        }));
    } else {
        print("");
        scorecard::row(mode, verdict, &detail);
    }
    Ok(match (verdict, tally.paid()) {
        (ModeVerdict::Fail, _) => Exit::Failure,
        (ModeVerdict::Error, _) | (_, 0) => Exit::NoVerdict,
        _ => Exit::Success,
    })
}

fn modes() -> impl TypedValueParser<Value = Mode> {
    PossibleValuesParser::new(Mode::ALL.map(Mode::name)).try_map(|name| name.parse::<Mode>())
}
