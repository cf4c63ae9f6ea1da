//! The reference buyer's key: signing a payment, and finding it on the chain.

use chrono::Utc;
use counterfoil_checks::address_entries;
use counterfoil_checks::buyer::APPROVAL_EXTENSION;
use counterfoil_network::Rpc;
use counterfoil_network::evm::EvmRpc;
use counterfoil_network::solana::{Commitment, SolanaRpc};
use counterfoil_wire::authorization::{Transfer, envelope, sign_entry, sponsored_transaction};
use counterfoil_wire::evm::{self, SolCall, U256};
use counterfoil_wire::stellar::{Keypair, Network, encode_xdr, parse_address, random_bytes};
use counterfoil_wire::{mpp, solana, x402};
use serde_json::{Value, json};

use super::terms::Offer;
use super::{Buyer, Flaw};

/// A header that pays.
pub(super) struct Payment {
    pub(super) name: &'static str,
    pub(super) header: String,
    nonce: Vec<u8>,
}

impl Buyer {
    pub(super) async fn sign(&self, offer: &Offer) -> Option<Payment> {
        match offer.terms.network.parse() {
            Ok(network) => self.sign_on_stellar(offer, network).await,
            Err(_) if offer.terms.network.starts_with("solana:") => {
                self.sign_on_solana(offer).await
            }
            Err(_) => self.sign_on_evm(offer),
        }
    }

    /// Requires that a transaction succeeded, and used this payment's nonce.
    pub(super) async fn find(&self, payment: &Payment, transaction: &str) -> Option<()> {
        let found = if transaction.starts_with("0x") {
            let receipt = EvmRpc::from(self.rpc()?)
                .receipt(transaction.parse().ok()?)
                .await
                .ok()??;
            receipt
                .logs
                .iter()
                .filter_map(evm::Log::authorization_used)
                .any(|(_, nonce)| nonce[..] == payment.nonce)
        } else if let Ok(id) = transaction.parse::<solana::Signature>() {
            let options = json!({"encoding": "base64", "maxSupportedTransactionVersion": 0});
            let landed: Value = self
                .rpc()?
                .call("getTransaction", json!([id, options]))
                .await
                .ok()?;
            let sent = solana::Transaction::decode(landed["transaction"][0].as_str()?).ok()?;
            landed["meta"]["err"].is_null() && sent.memos() == [hex::encode(&payment.nonce)]
        } else {
            let hash = hex::decode(transaction).ok()?.try_into().ok()?;
            let applied = self
                .rpc()?
                .transaction(&hash, Network::Testnet)
                .await
                .ok()??
                .applied;
            applied.succeeded()
                && address_entries(&applied.envelope)
                    .any(|(_, it)| it.nonce.to_be_bytes()[..] == payment.nonce)
        };
        found.then_some(())
    }

    fn rpc(&self) -> Option<Rpc> {
        Rpc::new(self.variables.get("RETRY_RPC_URL")?).ok()
    }

    async fn sign_on_stellar(&self, offer: &Offer, network: Network) -> Option<Payment> {
        let (key, rpc) = (
            Keypair::from_secret(&self.variables["RETRY_PAYER_SECRET"]).ok()?,
            self.rpc()?,
        );
        let transfer = Transfer {
            token: parse_address(&offer.terms.asset).ok()?,
            from: key.sc_address(),
            to: parse_address(&offer.terms.pay_to).ok()?,
            amount: offer.amount,
        };
        let with = |entries| envelope(sponsored_transaction(transfer.to_call(), entries));
        let invocation = match self.has(Flaw::SignsSimulation) {
            true => {
                rpc.simulate(&with(Vec::new()))
                    .await
                    .ok()?
                    .ok()?
                    .auth
                    .pop()?
                    .root_invocation
            }
            false => transfer.invocation(),
        };
        let nonce = random_bytes();
        let expiry =
            rpc.latest_ledger().await.ok()?.sequence + offer.lifetime / mpp::LEDGER_SECONDS;
        let signed = with(vec![sign_entry(
            invocation,
            &key,
            i64::from_be_bytes(nonce),
            expiry,
            network,
        )]);
        let (name, header) = match offer.charge.clone() {
            Some(challenge) => {
                let payload = mpp::ChargePayload::Transaction {
                    transaction: encode_xdr(&signed),
                };
                (
                    mpp::CREDENTIAL_HEADER,
                    mpp::Credential::new(challenge, &payload, None).to_header(),
                )
            }
            None => (
                x402::PAYMENT_SIGNATURE,
                x402::encode_header(&x402::Payment::new(offer.terms.clone(), &signed)),
            ),
        };
        Some(Payment {
            name,
            header,
            nonce: nonce.into(),
        })
    }

    async fn sign_on_solana(&self, offer: &Offer) -> Option<Payment> {
        let key = solana::Key::from_secret(&self.variables["RETRY_PAYER_SECRET"]).ok()?;
        let terms = solana::Terms::read(&offer.as_understood()).ok()?;
        let (rpc, nonce) = (SolanaRpc::from(self.rpc()?), random_bytes::<16>());
        let transfer = terms.transfer(key.address(), rpc.mint(&terms.mint).await.ok()??);
        let recent = rpc.latest_blockhash(Commitment::Confirmed).await.ok()?;
        let instructions = transfer.payment(&hex::encode(nonce));
        let signed =
            solana::Transaction::new(terms.fee_payer, &instructions, recent.hash).signed(&key);
        let message = json!({"x402Version": x402::VERSION, "accepted": offer.terms, "payload": signed.payload()});
        Some(Payment {
            name: x402::PAYMENT_SIGNATURE,
            header: x402::encode_header(&message),
            nonce: nonce.into(),
        })
    }

    fn sign_on_evm(&self, offer: &Offer) -> Option<Payment> {
        let key = evm::Key::from_secret(&self.variables["RETRY_PAYER_SECRET"]).ok()?;
        let terms = evm::Terms::read(&offer.as_understood()).ok()?;
        let (nonce, now) = (random_bytes::<32>(), Utc::now().timestamp().unsigned_abs());
        let signed = terms
            .authorization(key.address(), nonce.into(), now + u64::from(offer.lifetime))
            .sign(&key, &terms.domain);
        let mut message = json!({"x402Version": x402::VERSION, "accepted": offer.terms, "payload": signed.payload()});
        if terms.method == evm::Method::Permit2 {
            // The payer's one earlier transaction took Permit2's allowance away.
            let approval = evm::Transaction {
                chain_id: terms.domain.chain_id,
                nonce: 1,
                gas_price: U256::from(10u64.pow(10)),
                gas: 100_000,
                to: terms.domain.token,
                value: U256::ZERO,
                data: evm::abi::approveCall {
                    spender: evm::PERMIT2,
                    value: U256::MAX,
                }
                .abi_encode()
                .into(),
            };
            message["extensions"][APPROVAL_EXTENSION]["info"]["signedTransaction"] =
                json!(key.sign_transaction(&approval));
        }
        Some(Payment {
            name: x402::PAYMENT_SIGNATURE,
            header: x402::encode_header(&message),
            nonce: nonce.into(),
        })
    }
}
