//! Friendbot: creates an account in a real transaction, and answers once that is in a ledger.

use axum::extract::rejection::FormRejection;
use axum::extract::{Form, Query, State};
use axum::http::StatusCode;
use axum::http::header::RETRY_AFTER;
use axum::response::{IntoResponse, Json, Response};
use serde::Deserialize;
use serde_json::json;
use stellar_xdr::{
    AccountId, Asset, CreateAccountOp, Hash, OperationBody, PaymentOp, TransactionExt,
};

use super::App;
use super::rough::Rough;
use crate::Error;
use crate::chain::{Chain, Included};
use crate::encoding::to_base64;
use crate::settings::STROOPS_PER_XLM;

const STARTING_BALANCE: i64 = 10_000 * STROOPS_PER_XLM;

#[derive(Deserialize)]
pub(super) struct Request {
    addr: Option<String>,
}

pub(super) async fn fund(
    State(app): State<App>,
    Query(query): Query<Request>,
    form: Result<Form<Request>, FormRejection>,
) -> Result<Response, Error> {
    let address = query.addr.or_else(|| form.ok()?.0.addr);
    let Some(destination) = address.and_then(|it| it.trim().parse::<AccountId>().ok()) else {
        return Ok(bad_request("addr must be an account address (G…)"));
    };
    let limited = app.roughness.with(Rough::limits_friendbot);
    if limited == Some(true) {
        return Ok((StatusCode::TOO_MANY_REQUESTS, [(RETRY_AFTER, "1")]).into_response());
    }
    let job = move |chain: &mut Chain| {
        let held = chain.state.account(&destination).map(|it| it.balance);
        let top_up = app.roughness.with(|rough| match held {
            None => {
                rough.creates(destination.clone());
                None
            }
            Some(held) => Some(STARTING_BALANCE - held).filter(|it| *it > 0),
        });
        submit(chain, destination, top_up.flatten())
    };
    let hash = app.node.run(job).await?;
    loop {
        let hash = hash.clone();
        let look = move |chain: &mut Chain| match chain.history.transaction(&hash) {
            Some(tx) => Ok(answer(&tx)),
            None if chain.is_pending(&hash) => Err(chain.history.latest().sequence()),
            None => Ok(Error::Stopped.into_response()),
        };
        match app.node.run(look).await? {
            Ok(response) => return Ok(response),
            Err(latest) => app.node.wait_for_ledger_after(latest).await?,
        }
    }
}

fn submit(chain: &mut Chain, destination: AccountId, top_up: Option<i64>) -> Hash {
    let operation = match top_up {
        Some(amount) => OperationBody::Payment(PaymentOp {
            destination: destination.into(),
            asset: Asset::Native,
            amount,
        }),
        None => OperationBody::CreateAccount(CreateAccountOp {
            destination,
            starting_balance: STARTING_BALANCE,
        }),
    };
    let tx = chain.own_transaction(operation, TransactionExt::V0, STARTING_BALANCE);
    let hash = tx.hash.clone();
    chain.submit(tx);
    hash
}

fn answer(tx: &Included) -> Response {
    let pair = &tx.applied.result;
    let result = to_base64(&pair.result);
    if !tx.succeeded() {
        // The only way that it can fail. SDKs look for this word.
        return bad_request(&format!("createAccountAlreadyExist ({result})"));
    }
    Json(json!({
        "successful": true,
        "id": pair.transaction_hash.to_string(),
        "hash": pair.transaction_hash.to_string(),
        "ledger": tx.ledger.sequence(),
        "envelope_xdr": to_base64(tx.envelope),
        "result_xdr": result,
    }))
    .into_response()
}

fn bad_request(detail: &str) -> Response {
    let problem = json!({
        "type": "https://stellar.org/friendbot-errors/bad_request",
        "title": "Bad Request",
        "status": 400,
        "detail": detail,
    });
    (StatusCode::BAD_REQUEST, Json(problem)).into_response()
}
