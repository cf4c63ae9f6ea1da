//! What a buyer signs, by either method, and the call that settles it.

use alloy_primitives::{Address, B256, Bytes, U256};
use alloy_sol_types::{SolCall, SolStruct, eip712_domain};

use super::{Domain, Key, Method, PERMIT2, PROXY, abi, recover};

/// Leave to move tokens once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Authorization {
    /// The buyer.
    pub from: Address,
    /// The recipient.
    pub to: Address,
    /// Base units.
    pub value: U256,
    /// When it becomes valid, in seconds since the Unix epoch.
    pub valid_after: U256,
    /// When it expires: EIP-3009's `validBefore`, or Permit2's `deadline`.
    pub valid_before: U256,
    /// What makes it single-use.
    pub nonce: B256,
    /// What Permit2 adds. `None` for EIP-3009.
    pub permit: Option<Permit>,
}

/// The fields that only a Permit2 authorization has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Permit {
    /// The token contract. EIP-3009 has it in the domain.
    pub token: Address,
    /// Who may use the permit.
    pub spender: Address,
}

/// A payment's `payload`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signed {
    /// What is said to be signed.
    pub authorization: Authorization,
    /// The signature, unchecked.
    pub signature: Bytes,
}

impl Authorization {
    /// The method that it is for.
    pub fn method(&self) -> Method {
        self.permit.map_or(Method::Eip3009, |_| Method::Permit2)
    }

    /// The token that it moves, if signed under `domain`.
    pub fn token(&self, domain: &Domain) -> Address {
        self.permit.map_or(domain.token, |permit| permit.token)
    }

    /// Whether a block with this timestamp, and every later one, must refuse it. Permit2 still
    /// accepts it in the second of its deadline, and EIP-3009 does not.
    pub fn expired_at(&self, timestamp: u64) -> bool {
        let now = U256::from(timestamp);
        now > self.valid_before || (self.permit.is_none() && now == self.valid_before)
    }

    /// The EIP-712 digest.
    pub fn digest(&self, domain: &Domain) -> B256 {
        let Self {
            from,
            to,
            value,
            valid_after,
            valid_before,
            nonce,
            permit,
        } = *self;
        match permit {
            None => abi::TransferWithAuthorization { from, to, value, validAfter: valid_after, validBefore: valid_before, nonce }
                .eip712_signing_hash(&domain.eip712()),
            Some(Permit { token, spender }) => abi::PermitWitnessTransferFrom {
                permitted: abi::TokenPermissions { token, amount: value },
                spender, nonce: nonce.into(), deadline: valid_before,
                witness: abi::Witness { to, validAfter: valid_after },
            }.eip712_signing_hash(&eip712_domain! { name: "Permit2", chain_id: domain.chain_id, verifying_contract: PERMIT2, }),
        }
    }

    /// Signs it, whether or not the key is `from`'s.
    pub fn sign(self, key: &Key, domain: &Domain) -> Signed {
        Signed {
            authorization: self,
            signature: key.sign(&self.digest(domain)).into(),
        }
    }

    /// The contract and input of a call that uses up the nonce and moves nothing. For Permit2, only
    /// `from` can send it.
    pub fn cancellation(&self, key: &Key, domain: &Domain) -> (Address, Bytes) {
        if self.permit.is_some() {
            let (word, mask) = self.nonce_bit();
            return (
                PERMIT2,
                abi::invalidateUnorderedNoncesCall { word, mask }
                    .abi_encode()
                    .into(),
            );
        }
        let (authorizer, nonce) = (self.from, self.nonce);
        let digest =
            abi::CancelAuthorization { authorizer, nonce }.eip712_signing_hash(&domain.eip712());
        let (v, r, s) = split(&key.sign(&digest));
        (
            domain.token,
            abi::cancelAuthorizationCall {
                authorizer,
                nonce,
                v,
                r,
                s,
            }
            .abi_encode()
            .into(),
        )
    }

    /// Where Permit2 keeps the nonce: a word of `nonceBitmap`, and a mask for its bit.
    pub fn nonce_bit(&self) -> (U256, U256) {
        (
            U256::from_be_bytes(self.nonce.0) >> 8,
            U256::ONE << usize::from(self.nonce[31]),
        )
    }
}

impl Signed {
    /// Whether `from`'s key signed it under `domain`. A contract wallet's signature does not hold
    /// here, since only the chain can judge one.
    pub fn signature_holds(&self, domain: &Domain) -> bool {
        recover(&self.authorization.digest(domain), &self.signature)
            == Some(self.authorization.from)
    }

    /// The contract and input of the call that settles it. `token` matters only for EIP-3009.
    pub fn settlement(&self, token: Address) -> (Address, Bytes) {
        let Authorization {
            from,
            to,
            value,
            valid_after,
            valid_before,
            nonce,
            permit,
        } = self.authorization;
        let Some(permit) = permit else {
            let (v, r, s) = split(self.signature[..].try_into().unwrap_or(&[0; 65]));
            let call = abi::transferWithAuthorizationCall {
                from,
                to,
                value,
                validAfter: valid_after,
                validBefore: valid_before,
                nonce,
                v,
                r,
                s,
            };
            return (token, call.abi_encode().into());
        };
        let call = abi::settleCall {
            permit: abi::PermitTransferFrom {
                permitted: abi::TokenPermissions {
                    token: permit.token,
                    amount: value,
                },
                nonce: nonce.into(),
                deadline: valid_before,
            },
            owner: from,
            witness: abi::Witness {
                to,
                validAfter: valid_after,
            },
            signature: self.signature.clone(),
        };
        (PROXY, call.abi_encode().into())
    }
}

fn split(signature: &[u8; 65]) -> (u8, B256, B256) {
    (
        signature[64],
        B256::from_slice(&signature[..32]),
        B256::from_slice(&signature[32..64]),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::evm::{Network, Terms};

    #[test]
    fn a_signature_covers_every_field_and_survives_the_payload() {
        let (key, domain) = (Key::from_seed([1; 32]), Domain::usdc(Network::BaseSepolia));
        for method in [Method::Eip3009, Method::Permit2] {
            let terms = Terms {
                method,
                domain: domain.clone(),
                pay_to: PROXY,
                amount: U256::from(9),
            };
            let signed = terms
                .authorization(key.address(), B256::repeat_byte(0xfe), 100)
                .sign(&key, &domain);
            assert!(signed.signature_holds(&domain));
            assert_eq!(Signed::read(&signed.payload()).as_ref(), Ok(&signed));
            assert!(!signed.signature_holds(&Domain {
                chain_id: 8453,
                ..domain.clone()
            }));
            let edits: [fn(&mut Authorization); 6] = [
                |it| it.from = PERMIT2,
                |it| it.to = PERMIT2,
                |it| it.value = U256::ONE,
                |it| it.valid_after = U256::ONE,
                |it| it.valid_before = U256::ONE,
                |it| it.nonce = B256::ZERO,
            ];
            for edit in edits {
                let mut edited = signed.clone();
                edit(&mut edited.authorization);
                assert!(!edited.signature_holds(&domain));
            }
            let expired = [99, 100, 101].map(|time| signed.authorization.expired_at(time));
            assert_eq!(expired, [false, method == Method::Eip3009, true]);
        }
    }
}
