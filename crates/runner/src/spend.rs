//! The spend cap. A target chooses its price, so nothing is signed without asking here.

use std::sync::{Arc, Mutex, PoisonError};

use counterfoil_checks::Check;
use counterfoil_wire::stellar::{DECIMALS, to_decimal};

use crate::halt::{Halt, Step};

const UNIT: i128 = 10i128.pow(DECIMALS);

/// Limits on one payment and on their sum, in ten-millionths of a whole token.
///
/// Clones share the sum, so one cap can cover many runs. Whatever is signed is
/// counted and never given back, whether or not the target takes it.
#[derive(Clone, Debug)]
pub struct SpendCap {
    per_payment: i128,
    total: i128,
    signed: Arc<Mutex<i128>>,
}

/// What a run would do, for a dry run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Forecast {
    /// The checks that would get a verdict.
    pub plan: Vec<&'static Check>,
    /// The most it could spend, in multiples of the price.
    pub worst_case_prices: u32,
    /// About how many requests a correct target would get, leaving retries aside.
    pub requests: u32,
    /// The price in base units, and its asset. `None` if there is nothing to pay.
    pub price: Option<(i128, String)>,
    /// Why the run would not pay: the target's terms cannot be read, or pass the cap.
    pub problem: Option<String>,
}

impl SpendCap {
    /// A cap with nothing signed yet.
    pub fn new(per_payment: i128, total: i128) -> Self {
        Self {
            per_payment,
            total,
            signed: Arc::default(),
        }
    }

    /// The same sum under limits that may be lower. `more` is what may be signed from now on.
    pub fn within(&self, per_payment: i128, more: i128) -> Self {
        Self {
            per_payment: per_payment.min(self.per_payment),
            total: self.signed().saturating_add(more).min(self.total),
            signed: self.signed.clone(),
        }
    }

    /// The limit on one payment.
    pub fn per_payment(&self) -> i128 {
        self.per_payment
    }

    /// The limit on the sum.
    pub fn total(&self) -> i128 {
        self.total
    }

    /// The sum of everything signed so far.
    pub fn signed(&self) -> i128 {
        *self.signed.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn allows_payment(&self, amount: i128) -> bool {
        amount <= self.per_payment
    }

    /// Whether a plan of so many payments at this price fits. It counts nothing.
    pub(crate) fn admit(&self, price: i128, payments: u32) -> Step {
        self.check(price, price.saturating_mul(payments.into()), self.signed())
    }

    /// Counts a payment, or refuses it.
    pub(crate) fn charge(&self, amount: i128) -> Step {
        self.charge_apart(amount, amount)
    }

    /// Counts a payment that puts more or less at risk than its price, as a voucher can.
    pub(crate) fn charge_apart(&self, price: i128, at_risk: i128) -> Step {
        let mut signed = self.signed.lock().unwrap_or_else(PoisonError::into_inner);
        self.check(price, at_risk, *signed)?;
        *signed += at_risk.max(0);
        Ok(())
    }

    fn check(&self, payment: i128, sum: i128, signed: i128) -> Step {
        if !self.allows_payment(payment) {
            return Err(Halt::configuration(format!(
                "the price of {} is above the cap of {} for one payment, so it was not signed; raise --max-payment to allow it",
                to_decimal(payment),
                to_decimal(self.per_payment)
            )));
        }
        if sum.saturating_add(signed) > self.total {
            return Err(Halt::configuration(format!(
                "this could bring spending to {}, above the total cap of {}, so it was not signed; raise --max-total, or select fewer checks with --only",
                to_decimal(sum.saturating_add(signed)),
                to_decimal(self.total)
            )));
        }
        Ok(())
    }
}

impl Default for SpendCap {
    /// 1 token a payment, and 25 in all.
    fn default() -> Self {
        Self::new(UNIT, 25 * UNIT)
    }
}

/// Base units of a token with so many decimals, in the cap's units, rounded up.
pub(crate) fn in_cap_units(amount: i128, decimals: u32) -> i128 {
    match decimals.checked_sub(DECIMALS) {
        None => amount.saturating_mul(10i128.pow(DECIMALS - decimals)),
        Some(finer) => {
            let step = 10i128.saturating_pow(finer);
            amount / step + i128::from(amount % step > 0)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clones_share_one_total() {
        let cap = SpendCap::new(10, 25);
        assert!(cap.charge(11).is_err());
        assert!(cap.admit(10, 3).is_err());
        cap.clone().charge(10).unwrap();
        cap.charge(10).unwrap();
        assert!(cap.charge(6).is_err());
        assert_eq!(cap.signed(), 20);
    }

    #[test]
    fn a_token_with_other_decimals_is_counted_in_whole_units() {
        assert_eq!(in_cap_units(1, 0), UNIT);
        assert_eq!(in_cap_units(10i128.pow(18) + 1, 18), UNIT + 1);
        assert_eq!(in_cap_units(i128::MAX, 0), i128::MAX);
        assert_eq!(in_cap_units(5, u32::MAX), 1);
    }
}
