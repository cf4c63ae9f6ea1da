//! The rules that every suite shares: when an answer counts, when a payment was
//! accepted or refused, and whether it moved exactly what it should.

use counterfoil_record::{ErrorKind, Exchange, FailureKind, Payment, Response, SkipKind};

use crate::case::Case;
use crate::goods::Delivered;
use crate::rail::{Fate, Settled, Transfer};
use crate::verdict::Verdict;

/// The ordinary request that is sent between two rounds of one that breaks the connection.
pub const BETWEEN_CRASHES: &str = "between-crashes";

/// How often in a row a request must break the connection before it is blamed for that.
const CRASHES: usize = 6;
/// The fix for a refusal that holds the goods.
pub(crate) const DISCARD_THE_BODY: &str = "When you refuse a payment or it fails to settle, discard the handler's body and its Location as well as its status.";

/// A valid payment that the target accepted. Without one, a refusal proves
/// nothing: a target that refuses everything would pass every negative check.
#[derive(Clone, Copy)]
pub(crate) struct Control<'r> {
    pub(crate) payment: &'r Payment,
    pub(crate) exchange: &'r Exchange,
}

/// Any response at all, or why there is none.
pub(crate) fn response(exchange: &Exchange) -> Result<&Response, Verdict> {
    match (&exchange.response, &exchange.failure) {
        (Some(response), _) => Ok(response),
        (None, None) => Err(Verdict::error(
            ErrorKind::Harness,
            "the run ended before the target answered",
        )),
        (None, Some(failure)) => {
            let what = match failure.kind {
                FailureKind::Connect => "the target cannot be reached",
                FailureKind::Timeout => "the target did not answer in time",
                FailureKind::Dropped => "the connection to the target broke",
            };
            Err(Verdict::error(
                ErrorKind::Unreachable,
                format!("{what}: {}", failure.detail),
            ))
        }
    }
}

/// The service's own answer. What a gateway says in its place is no verdict.
pub(crate) fn answer(exchange: &Exchange) -> Result<&Response, Verdict> {
    let response = response(exchange)?;
    let (kind, cause) = match response.status {
        _ if crate::goods::delivers(response) => return Ok(response),
        300..=399 => (
            ErrorKind::Configuration,
            "a redirect, which a payment never follows; test the URL it leads to",
        ),
        401 | 403 => (
            ErrorKind::Configuration,
            "so a gateway stopped the request; pass its credentials with --header",
        ),
        429 => (
            ErrorKind::Unreachable,
            "a rate limit; slow down with --rate, or allow a longer wait with --max-wait",
        ),
        _ if response.is_from_gateway() => (
            ErrorKind::Unreachable,
            "so it or something behind it was unavailable",
        ),
        _ => return Ok(response),
    };
    Err(Verdict::error(
        kind,
        format!("the target answered {}, {cause}", response.status),
    ))
}

/// The answer to a payment that settled, unless the 2xx may have gone missing on its way.
pub(crate) fn answer_to_settled<'r>(
    exchange: &'r Exchange,
    hash: &str,
) -> Result<&'r Response, Verdict> {
    let arrived = match response(exchange) {
        Ok(response) if response.is_from_gateway() => answer(exchange),
        other => other,
    };
    arrived.map_err(|it| it.and(format!("the payment settled in {hash}")))
}

impl<'r> Case<'r> {
    /// A FAIL if a malformed request, described as `what`, takes the target down.
    ///
    /// A broken connection or a 502 may be anyone's fault. It is this request's doing if it
    /// happened on every try, both before and after an ordinary request got its 402.
    pub(crate) fn survived(&self, probe: &str, what: &str) -> Result<(), Verdict> {
        let tries = self.exchanges(probe);
        let Some(last) = tries.last().filter(|_| tries.iter().all(|it| it.broke())) else {
            return Ok(());
        };
        let controls = self.exchanges(BETWEEN_CRASHES);
        if tries.len() < CRASHES || !controls.iter().any(|it| it.status() == Some(402)) {
            return Ok(());
        }
        let how = last
            .status()
            .map_or("the connection dropped".to_owned(), |it| {
                format!("got {it}")
            });
        let verdict = Verdict::fail(format!("{what}: {how}"))
            .seen_in(last)
            .versus("a refusal", how);
        Err(verdict.and("it happened on every try, while an unpaid request still got 402"))
    }

    /// The payment of this probe that earned a 2xx.
    pub(crate) fn control(&self, probe: &str) -> Result<Control<'r>, Verdict> {
        self.control_where(probe, Exchange::delivered)
    }

    /// The payment of this probe whose answer shows that it was accepted.
    pub(crate) fn control_where(
        &self,
        probe: &str,
        accepted: impl Fn(&Exchange) -> bool,
    ) -> Result<Control<'r>, Verdict> {
        // A payment that settled has its terms and expiry on chain. One beside it may be invented.
        let mut payments = self.payments(probe);
        if payments.iter().any(|it| self.is_spent(it)) {
            payments.retain(|it| self.is_spent(it));
        }
        let control = payments.into_iter().find_map(|payment| {
            let exchange = self.sendings(payment).into_iter().find(|it| accepted(it))?;
            Some(Control { payment, exchange })
        });
        let control = control.ok_or_else(|| {
            let reason = "no valid payment was accepted in this run, so this would prove nothing";
            Verdict::skip(SkipKind::Dependency, reason)
        })?;
        self.as_labelled(control.payment)?;
        Ok(control)
    }

    /// The answer that refused a bad payment, described as `what`.
    ///
    /// A FAIL if it was served or settled. A refusal counts only if the payment
    /// is dead on chain, and was answered while it was still as good as the
    /// control in every way but its one fault.
    pub(crate) fn refused(
        &self,
        probe: &str,
        what: &str,
        control: Control<'r>,
    ) -> Result<&'r Exchange, Verdict> {
        let (payment, exchange) = self.not_taken(probe, what)?;
        self.on_the_same_terms(payment, exchange)?;
        self.in_time(payment, exchange, control)?;
        self.spender(payment)?;
        Ok(exchange)
    }

    /// A probe's last payment and its answer, or a FAIL if any of the probe's
    /// payments was accepted or settled. It does not wait for expiry.
    pub(crate) fn not_taken(
        &self,
        probe: &str,
        what: &str,
    ) -> Result<(&'r Payment, &'r Exchange), Verdict> {
        let mut mislabelled = None;
        for payment in self.payments(probe) {
            let sendings = self.sendings(payment);
            let served = sendings.iter().find(|it| self.served(it));
            let detail = match (served.map(|it| self.how_served(it)), self.fate(payment)) {
                (Some(status), Fate::Spent(tx)) => {
                    format!("accepted ({status}) and settled in {}", tx.tx_hash)
                }
                (Some(status), _) => format!("accepted ({status})"),
                (None, Fate::Spent(tx)) => format!("not served, yet settled in {}", tx.tx_hash),
                (None, _) => continue,
            };
            if let Err(verdict) = self.as_labelled(payment) {
                mislabelled = Some(verdict);
                continue;
            }
            let verdict = Verdict::fail(format!("{what} was {detail}"))
                .versus("refused and never settled", detail);
            return Err(match served.or(sendings.last()) {
                Some(exchange) if served.is_some() && !exchange.delivered() => {
                    verdict.seen_in(exchange).fixed_by(DISCARD_THE_BODY)
                }
                Some(exchange) => verdict.seen_in(exchange),
                None => verdict,
            });
        }
        mislabelled.map_or(Ok(()), Err)?;
        let payment = self.payment(probe)?;
        let exchange = self.sendings(payment).pop().ok_or_else(Verdict::unprobed)?;
        answer(exchange)?;
        self.for_its_payment(exchange)?;
        self.rpc_was_up(exchange)?;
        Ok((payment, exchange))
    }

    /// A probe that had expired by the time it was answered may have been refused for that alone.
    pub(crate) fn in_time(
        &self,
        payment: &Payment,
        exchange: &Exchange,
        control: Control<'_>,
    ) -> Result<(), Verdict> {
        // The control's expiry is on chain. Tying each probe to it keeps a forger
        // from ending the range early behind a probe that he claims expired sooner.
        if self
            .expiration(payment)
            .is_some_and(|ours| Some(ours) < self.expiration(control.payment))
        {
            let detail =
                "the probe expired sooner than the valid payment, so its refusal proves nothing";
            return Err(Verdict::error(ErrorKind::Harness, detail));
        }
        self.answered_before_expiry(payment, exchange)
    }

    pub(crate) fn answered_before_expiry(
        &self,
        payment: &Payment,
        exchange: &Exchange,
    ) -> Result<(), Verdict> {
        let detail = match (self.expiration(payment), self.answered_at(exchange)) {
            (None, _) => return Ok(()),
            (Some(expiry), Some(answered)) if answered < expiry => return Ok(()),
            (Some(_), Some(_)) => {
                "the payment had expired by the time it was answered; raise --lifetime"
            }
            (Some(_), None) => {
                "the RPC could not tell whether the payment had expired when it was answered"
            }
        };
        Err(Verdict::error(ErrorKind::Harness, detail))
    }
}

/// Requires that a transaction made this one transfer, under an authorization
/// of the payer's that has a nonce, and moved nothing else.
pub(crate) fn moved_exactly(settled: &Settled<'_>, expected: &Transfer) -> Result<(), Verdict> {
    let hash = &settled.stored.tx_hash;
    let transfers = settled.moved().map_err(|error| {
        Verdict::error(
            ErrorKind::Harness,
            format!("the RPC's account of {hash} cannot be proved: {error}"),
        )
    })?;
    if !settled.has_nonce_of(&expected.from) {
        let detail =
            format!("{hash} holds no nonce of the payer's, so nothing ties it to this run");
        return Err(Verdict::error(ErrorKind::Harness, detail));
    }
    let wanted = format!(
        "{} of {} to {}",
        expected.amount, expected.asset, expected.to
    );
    let [only] = transfers.as_slice() else {
        let count = format!("{} transfers", transfers.len());
        return Err(
            Verdict::fail(format!("transaction {hash} made {count}")).versus("1 transfer", count)
        );
    };
    if only == expected {
        return Ok(());
    }
    let moved = format!("{} of {} to {}", only.amount, only.asset, only.to);
    let detail = format!(
        "transaction {hash} moved {moved} from {}, not the advertised {wanted}",
        only.from
    );
    Err(Verdict::fail(detail).versus(wanted, moved))
}

/// Whether a receipt's hash names this transaction, by its outer or inner hash.
pub(crate) fn names(reference: &str, settled: &Settled<'_>) -> bool {
    settled.is_named(reference)
}
