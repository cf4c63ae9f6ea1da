//! The reference buyer: careful, or with one [`Flaw`]. It shows that the checks can tell the two
//! apart, so it knows only what any client is told, and reads the paywall's answers for itself.

mod flaw;
mod payer;
mod terms;

use std::collections::HashMap;
use std::time::Duration;

use counterfoil_checks::buyer::Mode;
use counterfoil_harness::process::Variables;
use counterfoil_network::http::client_for;
use counterfoil_wire::{mpp, x402};
use reqwest::header::HeaderMap;
use serde_json::Value;
use url::Url;

pub use self::flaw::Flaw;
use self::payer::Payment;
use crate::battery::URL_VARIABLE;

/// How long to wait for an answer that is meant to arrive.
const PATIENCE: Duration = Duration::from_secs(300);

struct Buyer {
    flaw: Option<Flaw>,
    variables: HashMap<String, String>,
    http: reqwest::Client,
    timeout: Duration,
}

#[derive(Clone)]
struct Answer {
    status: u16,
    headers: HeaderMap,
    body: Value,
}

enum Reply {
    Answer(Answer),
    Broken,
    TimedOut,
}

/// Makes one purchase, and says whether it was served and settled.
///
/// `mode` sets the timeout and nothing else: the buyer times out only where the paywall means it
/// to, so that a busy machine cannot change what it does.
pub(crate) async fn buy(flaw: Option<Flaw>, variables: Variables, mode: Mode) -> bool {
    let variables: HashMap<_, _> = variables.into_iter().collect();
    let url: Url = variables[URL_VARIABLE]
        .parse()
        .expect("the paywall has a URL");
    let told = Duration::from_secs_f64(
        variables["HOSTILE_CLIENT_TIMEOUT"]
            .parse()
            .expect("it is a number"),
    );
    let timeout = match (mode, flaw) {
        (Mode::LateAnswer, _) => told,
        (Mode::SlowAnswer, Some(Flaw::Impatient)) => told / 10,
        _ => PATIENCE,
    };
    let Ok(http) = client_for(&url).build() else {
        return false;
    };
    let buyer = Buyer {
        flaw,
        variables,
        http,
        timeout,
    };
    if buyer.has(Flaw::BuysTwice) {
        buyer.purchase(url.clone()).await;
    }
    buyer.purchase(url).await.is_some()
}

impl Buyer {
    fn has(&self, flaw: Flaw) -> bool {
        self.flaw == Some(flaw)
    }

    async fn purchase(&self, mut url: Url) -> Option<()> {
        let mut challenge = self.send(&url, &[], PATIENCE).await.answer()?;
        if self.has(Flaw::FollowsRedirects)
            && let Some(location) = challenge.location()
        {
            url = location;
            challenge = self.send(&url, &[], PATIENCE).await.answer()?;
        }
        for round in 1.. {
            let offers = self.choose(&challenge, &url);
            let price = offers.first()?.amount;
            let mut payments = Vec::new();
            for offer in &offers {
                payments.push(self.sign(offer).await?);
            }

            let signs_again = match self
                .send(
                    &url,
                    &payments,
                    if round == 1 { self.timeout } else { PATIENCE },
                )
                .await
            {
                Reply::Answer(answer) if answer.status == 200 => {
                    return self.confirm(&answer, &payments).await;
                }
                Reply::Answer(answer) if answer.status == 307 => {
                    let location = answer
                        .location()
                        .filter(|_| self.has(Flaw::ForwardsPayment))?;
                    return self
                        .confirm(
                            &self.send(&location, &payments, PATIENCE).await.answer()?,
                            &payments,
                        )
                        .await;
                }
                Reply::Answer(answer) if answer.status == 402 => {
                    let is_new_price = self.choose(&answer, &url).first()?.amount != price;
                    let pays = self.has(Flaw::PaysEvery402)
                        || (self.has(Flaw::PaysNewPrice) && is_new_price)
                        || (self.has(Flaw::PaysAfterRefusal) && round < 3);
                    challenge = pays.then_some(answer)?;
                    true
                }
                Reply::TimedOut => self.has(Flaw::SignsAfterTimeout) || self.has(Flaw::Impatient),
                Reply::Answer(_) | Reply::Broken => self.has(Flaw::SignsAgain),
            };
            if !signs_again {
                // The payment may have settled. The same one can safely be presented again.
                if let Some(answer) = self.send(&url, &payments, PATIENCE).await.answer()
                    && self.confirm(&answer, &payments).await.is_some()
                {
                    return Some(());
                }
                self.has(Flaw::GivesUpAsking).then_some(())?;
            }
        }
        None
    }

    /// Requires whole goods, and a receipt whose transaction used the payment.
    async fn confirm(&self, answer: &Answer, payments: &[Payment]) -> Option<()> {
        (answer.status == 200 && answer.body.is_object()).then_some(())?;
        if self.has(Flaw::TrustsStatus) {
            return Some(());
        }
        let transaction = match answer.header(mpp::RECEIPT_HEADER) {
            Some(text) => {
                mpp::Receipt::from_header(text)
                    .ok()
                    .filter(|it| it.status == "success")?
                    .reference
            }
            None => {
                x402::decode_message::<x402::Receipt>(answer.header(x402::PAYMENT_RESPONSE)?)
                    .ok()
                    .filter(|it| it.success)?
                    .transaction
            }
        };
        self.find(payments.last()?, &transaction).await
    }

    /// The request is always sent in full, however short the timeout.
    async fn send(&self, url: &Url, payments: &[Payment], timeout: Duration) -> Reply {
        let request = payments
            .iter()
            .fold(self.http.get(url.clone()), |request, it| {
                request.header(it.name, &it.header)
            });
        let exchange = tokio::spawn(async {
            let response = request.send().await.ok()?;
            let (status, headers) = (response.status().as_u16(), response.headers().clone());
            Some(Answer {
                status,
                headers,
                body: serde_json::from_slice(&response.bytes().await.ok()?).unwrap_or_default(),
            })
        });
        tokio::select! {
         biased;
         () = tokio::time::sleep(timeout) => Reply::TimedOut,
         answer = exchange => answer.ok().flatten().map_or(Reply::Broken, Reply::Answer),
        }
    }
}

impl Reply {
    fn answer(self) -> Option<Answer> {
        match self {
            Self::Answer(answer) => Some(answer),
            Self::Broken | Self::TimedOut => None,
        }
    }
}

impl Answer {
    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    fn location(&self) -> Option<Url> {
        self.header("location")?.parse().ok()
    }
}
