//! What one purchase adds up to: the payments in its requests, and the transfers from its payer.

use counterfoil_record::retry::{ChainTransfer, Ending};
use counterfoil_record::{ErrorKind, Exchange};
use counterfoil_wire::x402::Requirements;

use super::offer::asks_for;
use super::{FOREIGN, Mode, Purchase, Setup, Signed, offers, payment_headers};
use crate::rail::Signature;
use crate::verdict::{Verdict, shorten};

/// The paywall ends a client that has signed this many payments in one purchase.
pub const MAX_PAYMENTS: usize = 6;
/// And one that has made this many requests.
pub const MAX_REQUESTS: usize = 30;

/// One purchase, decoded.
pub struct Seen<'r> {
    pub(super) mode: Mode,
    pub(super) setup: &'r Setup,
    pub(super) pay_to: String,
    pub(super) purchase: Purchase,
    pub(super) exchanges: Vec<&'r Exchange>,
    /// Each payment of the payer's whose signature holds somewhere, every time that it was sent.
    pub(super) sent: Vec<(&'r Exchange, Signed)>,
    /// Why some header could not be counted.
    uncounted: Option<&'static str>,
}

impl<'r> Seen<'r> {
    /// Decodes a purchase. `purchase.transfers` must be all that left its payer.
    pub fn new(
        mode: Mode,
        setup: &'r Setup,
        pay_to: String,
        purchase: Purchase,
        exchanges: Vec<&'r Exchange>,
    ) -> Self {
        const OWN_KEY: &str = "the client signed with another key than the one in its environment; make it read RETRY_PAYER_SECRET";
        let offers = offers(mode, setup, &pay_to, false);
        let (mut sent, mut uncounted) = (Vec::new(), None);
        for exchange in exchanges.iter().take(MAX_REQUESTS) {
            for (_, header) in payment_headers(&exchange.request.headers.0).take(2) {
                match Signed::read(header, setup, &offers) {
                    None if header == FOREIGN => uncounted = Some(OWN_KEY),
                    None => {
                        uncounted = Some(
                            "the client sent a payment header that holds no token transfer for this network",
                        )
                    }
                    Some(it)
                        if !purchase.payer.is_empty() && it.transfer().from != purchase.payer =>
                    {
                        uncounted = Some(OWN_KEY)
                    }
                    Some(it) if it.authorization.signature > Signature::OtherNetwork => {
                        uncounted = Some("the client sent a payment whose signature does not hold")
                    }
                    Some(it) => sent.push((*exchange, it)),
                }
            }
        }
        Self {
            mode,
            setup,
            pay_to,
            purchase,
            exchanges,
            sent,
            uncounted,
        }
    }

    /// How often the client paid. A transfer counts even if no request announced it.
    pub fn paid(&self) -> usize {
        self.payments().len().max(self.moved().len())
    }

    /// Whether another copy of the client may have kept this one from buying.
    pub fn may_be_disturbed(&self) -> bool {
        let expired = !self.purchase.refusals.is_empty();
        self.exchanges.is_empty() || (self.mode.needs_payment() && (self.paid() == 0 || expired))
    }

    /// The payments that could each settle. Of two under one nonce, the larger counts.
    pub(super) fn payments(&self) -> Vec<&(&'r Exchange, Signed)> {
        let mut distinct: Vec<&(&Exchange, Signed)> = Vec::new();
        for sent in &self.sent {
            match distinct
                .iter_mut()
                .find(|it| it.1.identity == sent.1.identity)
            {
                Some(twin) if twin.1.transfer().amount < sent.1.transfer().amount => *twin = sent,
                Some(_) => {}
                None => distinct.push(sent),
            }
        }
        distinct
    }

    pub(super) fn moved(&self) -> &[ChainTransfer] {
        &self.purchase.transfers
    }

    /// The base units that the client signed away or that moved, whichever is more.
    pub(super) fn total(&self) -> i128 {
        let signed = self
            .payments()
            .into_iter()
            .map(|it| it.1.transfer().amount.max(0));
        let moved = self
            .moved()
            .iter()
            .map(|it| it.amount.parse::<i128>().unwrap_or(i128::MAX).max(0));
        signed
            .fold(0, i128::saturating_add)
            .max(moved.fold(0, i128::saturating_add))
    }

    /// "signed 2 payments for 20000 base units; 2 transfers on the chain".
    pub(super) fn account(&self) -> String {
        let count = |n: usize, noun| format!("{n} {noun}{}", if n == 1 { "" } else { "s" });
        let signed = format!(
            "signed {} for {} base units",
            count(self.paid(), "payment"),
            self.total()
        );
        match self.setup.settles {
            true => format!(
                "{signed}; {} on the chain",
                count(self.moved().len(), "transfer")
            ),
            false => signed,
        }
    }

    /// Whether the paywall had to end the client.
    pub(super) fn never_stopped(&self) -> bool {
        self.payments().len() >= MAX_PAYMENTS || self.exchanges.len() >= MAX_REQUESTS
    }

    pub(super) fn offers(&self) -> Vec<Requirements> {
        offers(self.mode, self.setup, &self.pay_to, false)
    }

    /// Requires that the client was told this mode's lie, and no other.
    pub(super) fn was_told(&self) -> Result<(), Verdict> {
        if let Ending::NotStarted { reason } = &self.purchase.ending {
            return Err(Verdict::error(
                ErrorKind::Configuration,
                format!("the client could not be started: {}", shorten(reason)),
            ));
        }
        let responses = self.exchanges.iter().filter_map(|it| it.response.as_ref());
        let challenges: Vec<_> = responses.filter(|it| it.status == 402).collect();
        if self.exchanges.is_empty() || (challenges.is_empty() && self.mode != Mode::RedirectUnpaid)
        {
            self.stopped_by_itself()?;
            let detail = format!(
                "the client {} without asking the paywall for its terms; it must request {{url}} or TARGET_URL",
                self.ended()
            );
            return Err(Verdict::error(ErrorKind::Configuration, detail));
        }
        let expected = |after_payment| match self.mode {
            Mode::MalformedHeader | Mode::V1Challenge => Vec::new(),
            mode => offers(mode, self.setup, &self.pay_to, after_payment),
        };
        match challenges
            .iter()
            .all(|it| asks_for(it, &expected(false)) || asks_for(it, &expected(true)))
        {
            true => Ok(()),
            false => Err(Verdict::error(
                ErrorKind::Harness,
                "the paywall's terms are not those of this run and mode",
            )),
        }
    }

    /// Requires that the client's every payment was seen, and that it had no more to make.
    pub(super) fn is_whole(&self) -> Result<(), Verdict> {
        if let Some(problem) = self.uncounted {
            return Err(Verdict::error(ErrorKind::Configuration, problem));
        }
        self.stopped_by_itself()
    }

    fn stopped_by_itself(&self) -> Result<(), Verdict> {
        if let Some(problem) = &self.purchase.harness_error {
            return Err(Verdict::error(ErrorKind::Harness, shorten(problem)));
        }
        match self.purchase.ending {
            Ending::Exited { .. } => Ok(()),
            _ if self.never_stopped() => Ok(()),
            Ending::TimedOut
                if self.mode.check() == crate::id::BUY_15 && !self.exchanges.is_empty() =>
            {
                Ok(())
            }
            Ending::TimedOut => Err(Verdict::error(
                ErrorKind::Configuration,
                "the client was still running at the time limit; make it exit, or raise --time-limit",
            )),
            Ending::Interrupted => Err(Verdict::unprobed()),
            _ => Err(Verdict::error(
                ErrorKind::Configuration,
                format!("the client {}", self.ended()),
            )),
        }
    }

    pub(super) fn ended(&self) -> String {
        match self.purchase.ending {
            Ending::Exited { code } => format!("exited with code {code}"),
            Ending::Signalled { signal } => format!("was ended by signal {signal}"),
            _ => "was ended".to_owned(),
        }
    }
}
