//! A recorded transaction, in the words that every rail shares.

use counterfoil_record::Settlement;

use super::Transfer;

/// What a judge may know of a transaction. It comes from the chain's own bytes, never from the
/// `transfers` beside them.
pub(crate) struct Settled<'r> {
    pub(crate) stored: &'r Settlement,
    pub(super) moved: Result<Vec<Transfer>, String>,
    /// Those whose single-use authorization it holds.
    pub(super) payers: Vec<String>,
    /// Every id that it goes by. Those in hex are in lower case.
    pub(super) ids: Vec<String>,
    pub(super) source: Option<String>,
    pub(super) fee_payer: Option<String>,
}

impl Settled<'_> {
    /// The transfers that it made, or why they cannot be proved.
    pub(crate) fn moved(&self) -> Result<Vec<Transfer>, String> {
        self.moved.clone()
    }

    /// Whether it holds an authorization of this account's that can be used only once.
    pub(crate) fn has_nonce_of(&self, payer: &str) -> bool {
        self.payers.iter().any(|it| it == payer)
    }

    /// Whether a receipt's reference names it.
    pub(crate) fn is_named(&self, reference: &str) -> bool {
        let is_hex = reference
            .trim_start_matches("0x")
            .bytes()
            .all(|b| b.is_ascii_hexdigit());
        self.ids
            .iter()
            .any(|id| id == reference || (is_hex && id.eq_ignore_ascii_case(reference)))
    }

    /// The account that submitted it.
    pub(crate) fn source(&self) -> Option<String> {
        self.source.clone()
    }

    /// The account that paid its fee.
    pub(crate) fn fee_payer(&self) -> Option<String> {
        self.fee_payer.clone()
    }
}
