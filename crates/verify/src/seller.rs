//! Claims that the seller has signed itself, and that so do not rest on the record's signer.

use counterfoil_checks::Judgement;
use counterfoil_checks::x402::seller_claims;
use counterfoil_record::{Record, Status};

use crate::Policy;

/// Something that the seller signed under x402's `offer-receipt` extension, with the key that is
/// paid or one that the reader named. In JSON it is a claim whose `basis` is `seller`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SellerClaim {
    /// The id of the check that it backs.
    pub check: String,
    /// That check's verdict, judged again.
    pub status: Status,
    /// What was signed, and by which key.
    pub detail: String,
}

pub(crate) fn claims(record: &Record, judgement: &Judgement, policy: &Policy) -> Vec<SellerClaim> {
    let claim = |(id, detail)| {
        let judged = judgement.checks.iter().find(|it| it.result.id == id)?;
        Some(SellerClaim {
            check: judged.result.id.clone(),
            status: judged.result.status,
            detail,
        })
    };
    seller_claims(record, &policy.seller_keys)
        .into_iter()
        .filter_map(claim)
        .collect()
}
