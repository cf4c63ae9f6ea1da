//! Soroban authorization entries: the part of a sponsored payment that the payer signs.

use sha2::{Digest, Sha256};
use stellar_xdr::{
    Hash, HashIdPreimage, HashIdPreimageSorobanAuthorization,
    HashIdPreimageSorobanAuthorizationWithAddress, InvokeContractArgs, ScBytes, ScMapEntry,
    ScSymbol, ScVal, SorobanAddressCredentials, SorobanAuthorizationEntry,
    SorobanAuthorizedFunction, SorobanAuthorizedInvocation, SorobanCredentials, VecM,
};

use crate::stellar::{Network, account_key, verify_signature, xdr_bytes};

pub(super) const PUBLIC_KEY: &str = "public_key";
pub(super) const SIGNATURE: &str = "signature";

/// Why an entry does not carry its own account's signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidEntry {
    /// Source-account or delegated credentials, or those of a contract.
    #[error("the credentials are not those of a plain account")]
    NotAnAccount,
    /// No signature by the account's own key is present.
    #[error("the account's key has not signed")]
    Unsigned,
    /// The signature covers something else, or nothing.
    #[error("the signature does not hold")]
    BadSignature,
}

/// An authorization of one call and nothing beneath it.
pub fn invocation(call: InvokeContractArgs) -> SorobanAuthorizedInvocation {
    SorobanAuthorizedInvocation {
        function: SorobanAuthorizedFunction::ContractFn(call),
        sub_invocations: VecM::default(),
    }
}

/// Checks that the account's own key signed the entry for this network.
///
/// This needs no chain, so it knows nothing of expiry, spent nonces or an account's other signers.
pub fn verify_entry(
    entry: &SorobanAuthorizationEntry,
    network: Network,
) -> Result<(), InvalidEntry> {
    let (credentials, preimage) = match &entry.credentials {
        SorobanCredentials::Address(credentials) => (
            credentials,
            preimage(credentials, &entry.root_invocation, network),
        ),
        SorobanCredentials::AddressV2(credentials) => (
            credentials,
            preimage_with_address(credentials, &entry.root_invocation, network),
        ),
        _ => return Err(InvalidEntry::NotAnAccount),
    };
    let key = account_key(&credentials.address).ok_or(InvalidEntry::NotAnAccount)?;
    let signature = signature_by(&key, &credentials.signature).ok_or(InvalidEntry::Unsigned)?;
    if verify_signature(&key, &Sha256::digest(xdr_bytes(&preimage)), signature) {
        Ok(())
    } else {
        Err(InvalidEntry::BadSignature)
    }
}

/// The address, nonce, expiration and signature of an entry; `None` for source-account credentials.
pub fn address_credentials(
    entry: &SorobanAuthorizationEntry,
) -> Option<&SorobanAddressCredentials> {
    match &entry.credentials {
        SorobanCredentials::SourceAccount => None,
        SorobanCredentials::Address(credentials) | SorobanCredentials::AddressV2(credentials) => {
            Some(credentials)
        }
        SorobanCredentials::AddressWithDelegates(delegated) => Some(&delegated.address_credentials),
    }
}

/// The contract call at the root of an entry.
pub fn entry_call(entry: &SorobanAuthorizationEntry) -> Option<&InvokeContractArgs> {
    match &entry.root_invocation.function {
        SorobanAuthorizedFunction::ContractFn(call) => Some(call),
        _ => None,
    }
}

pub(super) fn preimage(
    credentials: &SorobanAddressCredentials,
    invocation: &SorobanAuthorizedInvocation,
    network: Network,
) -> HashIdPreimage {
    HashIdPreimage::SorobanAuthorization(HashIdPreimageSorobanAuthorization {
        network_id: Hash(network.id()),
        nonce: credentials.nonce,
        signature_expiration_ledger: credentials.signature_expiration_ledger,
        invocation: invocation.clone(),
    })
}

/// What the credentials of CAP-71 sign.
fn preimage_with_address(
    credentials: &SorobanAddressCredentials,
    invocation: &SorobanAuthorizedInvocation,
    network: Network,
) -> HashIdPreimage {
    HashIdPreimage::SorobanAuthorizationWithAddress(HashIdPreimageSorobanAuthorizationWithAddress {
        network_id: Hash(network.id()),
        nonce: credentials.nonce,
        signature_expiration_ledger: credentials.signature_expiration_ledger,
        address: credentials.address.clone(),
        invocation: invocation.clone(),
    })
}

pub(super) fn field(name: &'static str, bytes: &[u8]) -> ScMapEntry {
    ScMapEntry {
        key: ScVal::Symbol(ScSymbol(
            name.try_into().expect("a field name fits a symbol"),
        )),
        val: ScVal::Bytes(ScBytes(
            bytes.to_vec().try_into().expect("a key or signature fits"),
        )),
    }
}

/// Finds a key's signature in an account's list of `{public_key, signature}` maps.
fn signature_by<'a>(key: &[u8; 32], signatures: &'a ScVal) -> Option<&'a [u8]> {
    let ScVal::Vec(Some(signatures)) = signatures else {
        return None;
    };
    signatures.0.iter().find_map(|signature| {
        let ScVal::Map(Some(fields)) = signature else {
            return None;
        };
        let [
            signer,
            ScMapEntry {
                key: ScVal::Symbol(name),
                val: ScVal::Bytes(bytes),
            },
        ] = fields.0.as_slice()
        else {
            return None;
        };
        (*signer == field(PUBLIC_KEY, key) && name.0.as_slice() == SIGNATURE.as_bytes())
            .then_some(bytes.0.as_slice())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::authorization::{
        Transfer, address_credentials_mut, sign_entry, transfer::tests::sample,
    };

    #[test]
    fn a_signature_covers_the_network_nonce_expiration_and_call() {
        let (payer, transfer) = sample();
        let entry = sign_entry(transfer.invocation(), &payer, -9, 100, Network::Testnet);
        assert_eq!(verify_entry(&entry, Network::Testnet), Ok(()));
        assert_eq!(
            verify_entry(&entry, Network::Pubnet),
            Err(InvalidEntry::BadSignature)
        );

        let verify_changed = |change: &dyn Fn(&mut SorobanAuthorizationEntry)| {
            let mut changed = entry.clone();
            change(&mut changed);
            verify_entry(&changed, Network::Testnet).unwrap_err()
        };
        let cheaper = Transfer {
            amount: 1,
            ..transfer.clone()
        };
        let credentials = address_credentials(&entry).unwrap();
        for refusal in [
            verify_changed(&|e| address_credentials_mut(e).unwrap().nonce += 1),
            verify_changed(&|e| {
                address_credentials_mut(e)
                    .unwrap()
                    .signature_expiration_ledger += 1
            }),
            verify_changed(&|e| e.root_invocation = cheaper.invocation()),
            verify_changed(&|e| e.credentials = SorobanCredentials::AddressV2(credentials.clone())),
        ] {
            assert_eq!(refusal, InvalidEntry::BadSignature);
        }
        assert_eq!(
            verify_changed(&|e| address_credentials_mut(e).unwrap().address = transfer.to.clone()),
            InvalidEntry::Unsigned
        );
        assert_eq!(
            verify_changed(&|e| e.credentials = SorobanCredentials::SourceAccount),
            InvalidEntry::NotAnAccount
        );
    }
}
