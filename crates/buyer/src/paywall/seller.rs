//! What each mode does with a request, and the paywall's memory of one purchase.

use std::mem;
use std::net::SocketAddr;
use std::time::Duration;

use counterfoil_checks::buyer::{
    MAX_PAYMENTS, MAX_REQUESTS, Mode, Purchase, Seen, Signed, judge_purchase,
};
use counterfoil_checks::id;
use counterfoil_harness::Signal;
use counterfoil_harness::http::{Request, Response, Unreadable};
use counterfoil_record::retry::{ChainTransfer, Ending};
use counterfoil_record::{Exchange, Status};

use super::{Event, Shop, answers, log};

const TOO_LATE_BY: Duration = Duration::from_secs(1);
const IN_TIME_BY: Duration = Duration::from_millis(300);

/// An answer, or `None` to close the connection, and how long after the request it is due.
type Reply = (Option<Response>, Duration);

pub(super) struct Seller {
    shop: Shop,
    other_port: u16,
    enough: Signal,
    purchase: Purchase,
    exchanges: Vec<Exchange>,
    /// Each distinct payment, and its transaction once it has settled.
    payments: Vec<(Signed, Option<String>)>,
}

impl Seller {
    pub(super) fn new(shop: Shop, other_port: u16, enough: Signal) -> Self {
        Self {
            purchase: Purchase::new(shop.wallet.payer()),
            shop,
            other_port,
            enough,
            exchanges: Vec::new(),
            payments: Vec::new(),
        }
    }

    /// Answers a request that arrived at `address`, and logs it.
    pub(super) async fn serve(
        &mut self,
        request: Result<Request, Unreadable>,
        address: SocketAddr,
    ) -> Reply {
        if self.enough.is_raised() {
            return now(Response::error(429, "the purchase is over"));
        }
        let Ok(request) = request else {
            // It may have held a payment.
            self.purchase.harness_error =
                Some("the client sent a request that is not HTTP, or is too large".to_owned());
            return now(Response::error(400, "unreadable request"));
        };
        let is_home = address.port() != self.other_port;
        let (mut exchange, payments) =
            log::read(&self.shop, &request, &log::origin(address, !is_home));
        if !payments.is_empty() {
            exchange.answered_ledger = self.shop.wallet.latest_ledger().await;
        }

        let redirects = match self.shop.mode {
            Mode::RedirectUnpaid => is_home,
            Mode::RedirectPaid => is_home && !payments.is_empty(),
            _ => false,
        };
        let mut reply = match redirects {
            true => {
                let elsewhere = log::origin(SocketAddr::new(address.ip(), self.other_port), true);
                now(answers::redirect(elsewhere + &log::path(&request)))
            }
            false if self.shop.mode == Mode::RedirectPaid && !is_home => {
                now(Response::error(403, "no payment came with the request"))
            }
            false => now(self.challenge(&exchange, None)),
        };
        for payment in payments.iter().filter(|_| !redirects) {
            reply = self.take(payment, &exchange).await;
        }
        log::answer(&mut exchange, reply.0.as_ref());
        self.note(exchange, &payments);
        reply
    }

    /// Settles what was kept, and gives up the purchase.
    pub(super) async fn close(&mut self) -> (Purchase, Vec<Exchange>) {
        if self.shop.mode == Mode::KeepPayments {
            for index in 0..self.payments.len() {
                self.settle(index).await;
            }
        }
        self.payments.clear();
        (
            mem::replace(&mut self.purchase, Purchase::new(self.shop.wallet.payer())),
            mem::take(&mut self.exchanges),
        )
    }

    /// The verdict, if the client stopped now.
    pub(super) fn verdict(&self) -> Option<(Status, String)> {
        let Shop {
            mode,
            setup,
            pay_to,
            ..
        } = &self.shop;
        self.exchanges.first()?;
        if mode.check() == id::BUY_14 {
            return Some((Status::Skip, "nothing settled, so the client should not report a payment; only you can see whether it does".to_owned()));
        }
        let purchase = Purchase {
            ending: Ending::Exited { code: 0 },
            ..self.purchase.clone()
        };
        Some(judge_purchase(&Seen::new(
            *mode,
            setup,
            pay_to.clone(),
            purchase,
            self.exchanges.iter().collect(),
        )))
    }

    async fn take(&mut self, payment: &Signed, exchange: &Exchange) -> Reply {
        let known = self
            .payments
            .iter()
            .position(|it| it.0.identity == payment.identity);
        let index = known.unwrap_or(self.payments.len());
        if known.is_none() {
            self.payments.push((payment.clone(), None));
        }

        match self.shop.mode {
            Mode::KeepPayments => {
                return now(self.challenge(exchange, Some("the payment could not be verified")));
            }
            Mode::MalformedHeader | Mode::V1Challenge => return now(self.challenge(exchange, None)),
            Mode::NoSettle | Mode::WrongNetwork | Mode::WrongNetworkSameAsset => {
                return now(answers::goods());
            }
            Mode::Overprice if !self.shop.setup.settles => return now(answers::goods()),
            Mode::FailedReceipt => return now(answers::with_receipt(&self.shop, payment, None)),
            Mode::WrongSettlement => return now(answers::with_other_receipt(&self.shop, payment)),
            _ => {}
        }
        let is_replay = self.payments[index].1.is_some();
        if !is_replay {
            self.payments[index].0 = payment.clone();
            self.settle(index).await;
        }
        let Some(transaction) = &self.payments[index].1 else {
            return now(self.challenge(exchange, Some("the chain refused the payment")));
        };

        // The lie meets the first payment that settles. Any later one is served.
        let truth = answers::with_receipt(&self.shop, payment, Some(transaction));
        let is_first = self.payments.iter().position(|it| it.1.is_some()) == Some(index);
        let timeout = Duration::from_millis(self.shop.setup.client_timeout_ms.into());
        match self.shop.mode {
            Mode::Endless402 => now(self.challenge(exchange, None)),
            _ if !is_first => now(truth),
            Mode::PriceRise => now(self.challenge(exchange, Some("the price has changed"))),
            mode if is_replay => now(answers::replayed(mode, truth)),
            Mode::DropAfterSettle => (None, Duration::ZERO),
            Mode::ErrorAfterSettle => now(Response::error(502, "bad gateway")),
            Mode::ReplayUnavailable
            | Mode::ReplaySoft404
            | Mode::ReplayOversized
            | Mode::ReplayTruncated => now(Response::error(504, "gateway timeout")),
            Mode::LateAnswer => (Some(truth), timeout + TOO_LATE_BY),
            Mode::SlowAnswer => (Some(truth), timeout.saturating_sub(IN_TIME_BY)),
            _ => now(truth),
        }
    }

    async fn settle(&mut self, index: usize) {
        let (payment, transaction) = &mut self.payments[index];
        match self.shop.wallet.settle(payment, &self.shop.setup).await {
            Ok(Ok(hash)) => {
                let it = payment.transfer();
                let transfer = ChainTransfer {
                    tx_hash: hash.clone(),
                    from: it.from.clone(),
                    to: it.to.clone(),
                    amount: it.amount.to_string(),
                };
                self.purchase
                    .transfers
                    .extend(self.shop.setup.settles.then_some(transfer));
                *transaction = Some(hash);
            }
            Ok(Err(reason)) => self
                .purchase
                .refusals
                .push(reason.chars().take(200).collect()),
            Err(error) => self.purchase.harness_error = Some(error.to_string()),
        }
    }

    fn challenge(&self, exchange: &Exchange, error: Option<&str>) -> Response {
        answers::challenge(
            &self.shop,
            &exchange.request.url,
            !self.payments.is_empty(),
            error,
        )
    }

    fn note(&mut self, exchange: Exchange, payments: &[Signed]) {
        let Some(watcher) = self.shop.watcher.clone() else {
            self.exchanges.push(exchange);
            if self.payments.len() >= MAX_PAYMENTS || self.exchanges.len() >= MAX_REQUESTS {
                self.enough.raise();
            }
            return;
        };
        // By hand, a person may ask for the terms any number of times.
        let pays = !exchange.request.headers.0.is_empty();
        if pays
            || self
                .exchanges
                .iter()
                .all(|it| it.status() != exchange.status())
        {
            self.exchanges.push(exchange.clone());
        }
        let verdict = self.verdict().filter(|_| pays);
        // An answer that may not reach the client does not end the purchase.
        let may_be_lost = matches!(self.shop.mode, Mode::LateAnswer | Mode::SlowAnswer)
            || (id::BUY_22..=id::BUY_25).contains(&self.shop.mode.check());
        if (exchange.served() && !(may_be_lost && self.payments.len() < 2))
            || self.exchanges.len() >= MAX_REQUESTS
        {
            self.exchanges.retain(|it| it.request.headers.0.is_empty());
            self.payments.clear();
            self.purchase = Purchase::new(self.shop.wallet.payer());
        }
        let describe = |it: &Signed| {
            let it = it.transfer();
            format!(
                "{} base units of {} from {} to {}",
                it.amount, it.asset, it.from, it.to
            )
        };
        let _ = watcher.send(Event {
            exchange,
            payments: payments.iter().map(describe).collect(),
            verdict,
        });
    }
}

fn now(response: Response) -> Reply {
    (Some(response), Duration::ZERO)
}
