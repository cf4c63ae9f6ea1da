//! What a client signed, read from the header that it sent.

use counterfoil_record::Digest;
use counterfoil_wire::evm::{self, SolCall, U256};
use counterfoil_wire::stellar::decode_xdr;
use counterfoil_wire::x402::{self, Object, Requirements};
use counterfoil_wire::{mpp, solana};
use serde_json::{Value, json};

use super::Setup;
use crate::rail::solana::Paid;
use crate::rail::stellar::sequence_of;
use crate::rail::{Authorization, Moment, Rail, Signature, Transfer};

/// Stands in a record for a header that holds no readable payment.
pub const UNREADABLE: &str = "[unreadable]";
/// Stands for a payment by another key than the one handed over. It could be good for real money.
pub const FOREIGN: &str = "[signed with another key]";
/// The x402 extension by which a seller pays for the client's approval of Permit2.
pub const APPROVAL_EXTENSION: &str = "erc20ApprovalGasSponsoring";

/// One payment.
#[derive(Clone, Debug)]
pub struct Signed {
    /// What it allows.
    pub authorization: Authorization,
    /// What the chain would remember it by. Of two that share this, only one can settle.
    pub identity: String,
    /// The scheme's own part.
    pub payload: Object,
    /// Whether it answers an MPP challenge.
    pub is_mpp: bool,
    /// The header with nothing but the protocol's own fields, for a record.
    pub header: String,
    /// The raw transaction that approves Permit2, if one came with it.
    pub approval: Option<String>,
}

/// The headers of a request that can hold a payment.
pub fn payment_headers(headers: &[(String, String)]) -> impl Iterator<Item = &(String, String)> {
    headers
        .iter()
        .filter(|(name, value)| match &*name.to_ascii_lowercase() {
            x402::PAYMENT_SIGNATURE | x402::X_PAYMENT => true,
            mpp::CREDENTIAL_HEADER => {
                [UNREADABLE, FOREIGN].contains(&&**value)
                    || mpp::Credential::from_header(value) != Err(mpp::DecodeError::OtherScheme)
            }
            _ => false,
        })
}

impl Signed {
    /// Reads one of [`payment_headers`]. The client's echo of the terms plays no part.
    pub fn read(header: &str, setup: &Setup, offers: &[Requirements]) -> Option<Self> {
        let (payload, approval, header, is_mpp) = match mpp::Credential::from_header(header) {
            Ok(mut credential) => {
                let payload = own_fields(&credential.payload)?;
                (credential.payload, credential.source) = (payload.clone().into(), None);
                (payload, None, credential.to_header(), true)
            }
            Err(_) => {
                let message = Value::Object(x402::decode_header(header).ok()?);
                let payload = own_fields(&message["payload"])?;
                let approval =
                    message["extensions"][APPROVAL_EXTENSION]["info"]["signedTransaction"].as_str();
                let mut kept =
                    json!({"x402Version": message["x402Version"].as_u64(), "payload": payload});
                if let Some(approval) = approval {
                    kept["extensions"][APPROVAL_EXTENSION]["info"]["signedTransaction"] =
                        approval.into();
                }
                (
                    payload,
                    approval.map(str::to_owned),
                    x402::encode_header(&kept),
                    false,
                )
            }
        };
        let (authorization, once) = match setup {
            it if it.is_evm() => on_evm(&payload, setup, offers)?,
            it if it.is_solana() => on_solana(&payload, setup)?,
            _ => on_stellar(&payload, setup)?,
        };
        let identity = format!("{} {once}", authorization.transfer.as_ref()?.from);
        Some(Self {
            authorization,
            identity,
            payload,
            is_mpp,
            header,
            approval,
        })
    }

    /// The transfer that it authorizes.
    pub fn transfer(&self) -> &Transfer {
        self.authorization
            .transfer
            .as_ref()
            .expect("only a transfer is read as a payment")
    }

    /// How much the transaction that came with it lets Permit2 take.
    pub(super) fn approved(&self) -> Option<U256> {
        let transaction: evm::Bytes = self.approval.as_ref()?.parse().ok()?;
        let call = evm::abi::approveCall {
            spender: evm::PERMIT2,
            value: U256::ZERO,
        }
        .abi_encode();
        let head = &call[..call.len() - U256::BYTES];
        let found = transaction
            .windows(call.len())
            .find(|it| it.starts_with(head))?;
        Some(U256::from_be_slice(&found[head.len()..]))
    }
}

fn own_fields(payload: &Value) -> Option<Object> {
    const KNOWN: [&str; 5] = [
        "type",
        "transaction",
        "signature",
        "authorization",
        "permit2Authorization",
    ];
    let mut fields = payload.as_object()?.clone();
    fields.retain(|name, _| KNOWN.contains(&name.as_str()));
    Some(fields)
}

/// What a payment allows, and what keeps it from settling twice.
type Decoded = (Authorization, String);

fn on_stellar(payload: &Object, setup: &Setup) -> Option<Decoded> {
    let text = payload.get("transaction")?.as_str()?;
    let authorization = Rail::of(&setup.network)?.authorization(text)?;
    let once = match &authorization.nonce {
        Some(nonce) => hex::encode(nonce),
        None => format!("{:?}", sequence_of(&decode_xdr(text).ok()?)),
    };
    Some((authorization, once))
}

/// A memo is no nonce: two messages with the same one can both settle.
fn on_solana(payload: &Object, setup: &Setup) -> Option<Decoded> {
    let transaction = solana::Transaction::read(payload).ok()?;
    let once = Digest::of(transaction.message()).to_string();
    let paid = Paid {
        transaction,
        slot: None,
    };
    Some((Rail::of(&setup.network)?.authorization(&paid.text())?, once))
}

/// An EIP-712 signature names neither its chain nor its token, so it is tried under the terms
/// that were offered and under the honest ones.
fn on_evm(payload: &Object, setup: &Setup, offers: &[Requirements]) -> Option<Decoded> {
    let signed = evm::Signed::read(payload).ok()?;
    let home = evm::Domain {
        token: setup.asset.parse().ok()?,
        ..evm::Domain::usdc(setup.network.parse().ok()?)
    };
    let offered = offers
        .iter()
        .filter_map(|it| evm::Terms::read(it).ok())
        .map(|it| it.domain);
    let holding = offered
        .chain([home.clone()])
        .find(|it| signed.signature_holds(it));
    let it = signed.authorization;
    let authorization = Authorization {
        token_program: None,
        transfer: Some(Transfer {
            asset: it.token(holding.as_ref().unwrap_or(&home)).to_string(),
            from: it.from.to_string(),
            to: it.to.to_string(),
            amount: it.value.saturating_to(),
        }),
        nonce: Some(it.nonce.to_vec()),
        expiry: Moment {
            height: None,
            time: Some(it.valid_before.saturating_to()),
        },
        signature: match holding {
            Some(domain) if domain.chain_id == home.chain_id => Signature::Holds,
            Some(_) => Signature::OtherNetwork,
            None => Signature::Broken,
        },
        source: None,
        is_complete: false,
        operation_source: None,
        cosigners: Vec::new(),
        form: Default::default(),
    };
    Some((authorization, hex::encode(it.nonce)))
}
