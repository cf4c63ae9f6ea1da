//! What a payment must meet, and where it falls short.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use super::{Authorization, Defect, Signature, Transfer};

/// A point in time, by either of a chain's two clocks. What is `None` is not known or not bounded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Moment {
    /// A ledger or block number.
    pub height: Option<u64>,
    /// Seconds since 1970.
    pub time: Option<i64>,
}

/// What a sound payment looks like to whoever is paid.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Terms {
    /// The token.
    pub asset: String,
    /// The recipient.
    pub pay_to: String,
    /// The price, in base units.
    pub amount: i128,
    /// When the payment is made.
    pub now: Moment,
    /// The latest that it may expire.
    pub deadline: Moment,
    /// Whether the recipient's side submits it and pays the fee.
    pub sponsored: bool,
    /// The accounts from which it does so, where they are known.
    pub sponsors: Vec<String>,
    /// The account that is known to hold the price. With `None`, any may pay.
    pub funded: Option<String>,
    /// The account at which the asset is burned, where it is known.
    pub issuer: Option<String>,
}

/// Everything that is wrong with a payment under these terms.
pub fn defects(authorization: &Authorization, terms: &Terms) -> BTreeSet<Defect> {
    let signature = match authorization.signature {
        Signature::Holds => None,
        Signature::OtherNetwork => Some(Defect::WrongNetwork),
        Signature::Broken => Some(Defect::BadSignature),
        Signature::Missing => Some(Defect::Unsigned),
    };
    let transfer = authorization.transfer.iter();
    (authorization.form.iter().copied())
        .chain(signature)
        .chain(transfer.flat_map(|it| of_transfer(it, authorization.pays(&terms.pay_to), terms)))
        .chain(of_expiry(authorization.expiry, terms))
        .chain(of_accounts(authorization, terms))
        .collect()
}

fn of_transfer(
    transfer: &Transfer,
    reaches_payee: bool,
    terms: &Terms,
) -> impl Iterator<Item = Defect> {
    let amount = transfer.amount.cmp(&terms.amount);
    let by_sponsor = terms.sponsors.contains(&transfer.from);
    let unfunded = terms.funded.as_ref().is_some_and(|it| *it != transfer.from);
    those_that_hold([
        (Defect::Underpaid, amount == Ordering::Less),
        (Defect::Overpaid, amount == Ordering::Greater),
        (Defect::NegativeAmount, transfer.amount < 0),
        (Defect::WrongRecipient, !reaches_payee),
        (Defect::WrongAsset, transfer.asset != terms.asset),
        (Defect::Burn, terms.issuer.as_ref() == Some(&transfer.to)),
        (Defect::SponsorPays, by_sponsor),
        (Defect::NoBalance, unfunded && !by_sponsor),
    ])
}

fn of_expiry(expiry: Moment, Terms { now, deadline, .. }: &Terms) -> impl Iterator<Item = Defect> {
    fn precedes<T: Ord>(one: Option<T>, other: Option<T>) -> bool {
        one.zip(other).is_some_and(|(one, other)| one < other)
    }
    let outlives = precedes(deadline.height, expiry.height) || precedes(deadline.time, expiry.time);
    let unbounded = deadline.time.is_some() && expiry.time.is_none();
    those_that_hold([
        (Defect::Expired, precedes(expiry.height, now.height)),
        (Defect::TimedOut, precedes(expiry.time, now.time)),
        (Defect::OutlivesWindow, outlives),
        (Defect::Unbounded, unbounded),
    ])
}

fn of_accounts(authorization: &Authorization, terms: &Terms) -> impl Iterator<Item = Defect> {
    let named = |account, as_sponsor, otherwise| match terms.sponsors.contains(account) {
        true => as_sponsor,
        false => otherwise,
    };
    let source = match terms.sponsored {
        true => (authorization.source.as_ref())
            .map(|it| named(it, Defect::SponsorAsSource, Defect::OwnSource)),
        false => (!authorization.is_complete).then_some(Defect::Unsigned),
    };
    let of_operation = (authorization.operation_source.as_ref())
        .map(|it| named(it, Defect::SponsorAsOperationSource, Defect::OwnSource));
    let in_entries = (authorization.cosigners.iter())
        .map(move |it| named(it, Defect::SponsorInEntry, Defect::ExtraEntry));
    source.into_iter().chain(of_operation).chain(in_entries)
}

fn those_that_hold<const N: usize>(table: [(Defect, bool); N]) -> impl Iterator<Item = Defect> {
    (table.into_iter()).filter_map(|(defect, holds)| holds.then_some(defect))
}
