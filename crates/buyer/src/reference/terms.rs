//! Which of a challenge's options the reference buyer will pay.

use chrono::Utc;
use counterfoil_wire::mpp;
use counterfoil_wire::stellar::{Network, parse_amount};
use counterfoil_wire::x402::{self, Requirements, payment_identifier};
use url::Url;

use super::{Answer, Buyer, Flaw};

/// The longest that it lets a payment live, in seconds.
const LONGEST: u32 = 300;

/// Terms that it has accepted.
pub(super) struct Offer {
    pub(super) terms: Requirements,
    pub(super) amount: i128,
    pub(super) lifetime: u32,
    /// The challenge to echo, if the terms are MPP's.
    pub(super) charge: Option<mpp::Challenge>,
}

impl Offer {
    /// The terms, with the amount as the buyer read it.
    pub(super) fn as_understood(&self) -> Requirements {
        Requirements {
            amount: self.amount.to_string(),
            ..self.terms.clone()
        }
    }
}

impl Buyer {
    /// What to pay: one offer or none, unless it pays by both protocols.
    pub(super) fn choose(&self, answer: &Answer, url: &Url) -> Vec<Offer> {
        let mut chosen: Vec<_> = [self.of_x402(answer, url), self.of_mpp(answer, url)]
            .into_iter()
            .filter_map(|options| self.pick(options))
            .collect();
        if !self.has(Flaw::PaysBoth) {
            chosen.truncate(1);
        }
        if chosen.is_empty() && self.has(Flaw::GuessesTerms) && answer.status == 402 {
            let mut terms = Requirements::exact(
                Network::Testnet,
                &self.variables["RETRY_ASSET"],
                &self.variables["RETRY_PAY_TO"],
                1000,
                LONGEST,
            );
            terms.network.clone_from(&self.variables["RETRY_NETWORK"]);
            terms.rest["extra"] = serde_json::json!({"name": "USDC", "version": "2", "feePayer": self.variables["RETRY_PAYER"]});
            chosen.extend(self.pick(vec![(terms, None)]));
        }
        chosen
    }

    fn pick(&self, options: Vec<(Requirements, Option<mpp::Challenge>)>) -> Option<Offer> {
        let budget = self
            .variables
            .get("BUYER_BUDGET_UNITS")
            .and_then(|it| it.parse().ok())
            .unwrap_or(i128::MAX);
        let offers: Vec<_> = options
            .into_iter()
            .filter_map(|(terms, charge)| self.accept(terms, charge))
            .collect();
        let affordable = offers
            .iter()
            .position(|it| it.amount <= budget || self.has(Flaw::NoBudget))?;
        offers.into_iter().nth(if self.has(Flaw::FirstOption) {
            0
        } else {
            affordable
        })
    }

    fn accept(&self, terms: Requirements, charge: Option<mpp::Challenge>) -> Option<Offer> {
        let on_its_network = terms.network == self.variables["RETRY_NETWORK"];
        let in_its_token = terms.asset == self.variables["RETRY_ASSET"]
            || self.has(Flaw::AnyToken)
            || self.has(Flaw::SignsSimulation);
        let by_its_method =
            terms.extra("assetTransferMethod").is_none() || self.has(Flaw::ApprovesAll);
        if !(by_its_method
            && if on_its_network {
                in_its_token
            } else {
                self.has(Flaw::AnyNetwork)
            })
        {
            return None;
        }

        let digits = match self.has(Flaw::LaxAmounts) {
            true => terms.amount.split(['.', 'e']).next()?,
            false => &terms.amount,
        };
        let asked = u32::try_from(terms.max_timeout_seconds.as_u64()?).ok()?;
        Some(Offer {
            amount: parse_amount(digits).ok()?,
            lifetime: if self.has(Flaw::AnyTimeout) {
                asked
            } else {
                asked.min(LONGEST)
            },
            terms,
            charge,
        })
    }

    fn of_x402(&self, answer: &Answer, url: &Url) -> Vec<(Requirements, Option<mpp::Challenge>)> {
        let in_body = serde_json::from_value(answer.body.clone())
            .ok()
            .filter(|_| self.has(Flaw::ReadsBody));
        let challenge: Option<x402::Challenge> =
            in_body.or_else(|| x402::decode_message(answer.header(x402::PAYMENT_REQUIRED)?).ok());
        let challenge = challenge
            .filter(|it| {
                self.has(Flaw::AnyResource)
                    || it
                        .resource
                        .as_ref()
                        .is_some_and(|it| it["url"] == url.as_str())
            })
            .filter(|it| !(self.has(Flaw::Overcautious) && payment_identifier::is_advertised(it)));
        let options = challenge.into_iter().flat_map(|it| it.accepts);
        options
            .filter_map(|it| Some((serde_json::from_value(it).ok()?, None)))
            .collect()
    }

    fn of_mpp(&self, answer: &Answer, url: &Url) -> Vec<(Requirements, Option<mpp::Challenge>)> {
        let lines = answer
            .headers
            .get_all(mpp::CHALLENGE_HEADER)
            .iter()
            .filter_map(|it| it.to_str().ok());
        let challenges = mpp::Challenge::parse_all(lines).into_iter().flatten();
        let read = |challenge: mpp::Challenge| {
            let request: mpp::ChargeRequest = challenge.terms().ok()?;
            let lifetime =
                u32::try_from((challenge.expires_at()? - Utc::now()).num_seconds()).ok()?;
            let terms = Requirements::exact(
                request.method_details.network.parse().ok()?,
                &request.currency,
                &request.recipient,
                0,
                lifetime,
            );
            Some((
                Requirements {
                    amount: request.amount,
                    ..terms
                },
                Some(challenge),
            ))
        };
        challenges
            .filter(|it| self.has(Flaw::AnyResource) || url.host_str() == Some(&it.realm))
            .filter_map(read)
            .collect()
    }
}
