//! Ways to spoil a payment that every suite uses.

use counterfoil_wire::authorization::address_credentials_mut;
use stellar_xdr::{BytesM, ScVal, SorobanAuthorizationEntry, TransactionEnvelope};

/// How many ledgers ago an expired authorization expired: more than a target's RPC plausibly lags.
pub(crate) const EXPIRED_BY: u32 = 5;

/// Flips one bit of an entry's signature, leaving its XDR well formed.
pub(crate) fn flip_entry_signature(entry: &mut SorobanAuthorizationEntry) {
    let signatures = address_credentials_mut(entry).map(|it| &mut it.signature);
    if let Some(ScVal::Vec(Some(signatures))) = signatures
        && let Some(ScVal::Map(Some(fields))) = signatures.0.iter_mut().next()
        && let Some(ScVal::Bytes(signature)) =
            fields.0.iter_mut().last().map(|field| &mut field.val)
    {
        flip(&mut signature.0);
    }
}

/// Flips one bit of a plain envelope's first signature.
pub(crate) fn flip_envelope_signature(envelope: &mut TransactionEnvelope) {
    if let TransactionEnvelope::Tx(signed) = envelope
        && let Some(first) = signed.signatures.iter_mut().next()
    {
        flip(&mut first.signature.0);
    }
}

fn flip<const MAX: u32>(signature: &mut BytesM<MAX>) {
    let mut bytes = signature.to_vec();
    bytes[0] ^= 1;
    *signature = bytes.try_into().expect("the length is unchanged");
}

#[cfg(test)]
mod tests {
    use counterfoil_wire::authorization::{
        InvalidEntry, contract_call, invocation, sign_entry, verify_entry,
    };
    use counterfoil_wire::stellar::{Keypair, Network};

    use super::*;

    #[test]
    fn a_flipped_entry_still_names_its_signer() {
        let key = Keypair::from_seed([7; 32]);
        let call = invocation(contract_call(key.sc_address(), "transfer", Vec::new()));
        let mut entry = sign_entry(call, &key, 1, 2, Network::Testnet);
        flip_entry_signature(&mut entry);
        assert_eq!(
            verify_entry(&entry, Network::Testnet),
            Err(InvalidEntry::BadSignature)
        );
    }
}
