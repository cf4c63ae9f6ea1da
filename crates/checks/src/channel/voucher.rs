//! Recorded vouchers, the ways to forge one, and the audit of their signatures.

use counterfoil_record::{Instrument, Payment, Record};
use counterfoil_wire::channel::{Commitment, CommitmentKey, Payload, Terms, parse_channel};
use counterfoil_wire::stellar::{Keypair, Network, parse_amount};
use hex::FromHex;
use serde::Deserialize;
use stellar_xdr::{ContractId, Hash, ScAddress};

use super::probe;
use super::state::Found;
use crate::id;
use crate::mpp::{chosen, credential};
use crate::verdict::quote;

/// A signature that is wrong in exactly one way. The recipe is public, so that a verifier can
/// tell a deliberate forgery from a voucher that was edited afterwards.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Forgery {
    /// One bit of a valid signature is inverted.
    FlippedBit,
    /// Signed by a key that is not the channel's.
    OtherKey,
    /// Signed for a channel that cannot exist.
    OtherChannel,
    /// Signed for the other network, where no contract can have this address.
    OtherNetwork,
    /// Signed for one base unit less than it claims.
    SmallerAmount,
}

impl Forgery {
    /// Every forgery, in the order sent.
    pub const ALL: [Self; 5] = [
        Self::FlippedBit,
        Self::OtherKey,
        Self::OtherChannel,
        Self::OtherNetwork,
        Self::SmallerAmount,
    ];

    /// The name of its probe.
    pub fn probe(self) -> &'static str {
        match self {
            Self::FlippedBit => "flipped-bit",
            Self::OtherKey => "other-key",
            Self::OtherChannel => "other-channel",
            Self::OtherNetwork => "other-network",
            Self::SmallerAmount => "smaller-amount",
        }
    }

    /// The signature to send with `claimed`.
    pub fn sign(self, claimed: &Commitment, key: &CommitmentKey) -> [u8; 64] {
        let key = self.signer().unwrap_or_else(|| key.keypair());
        self.damage(key.sign(&self.signed(claimed).bytes()))
    }

    pub(super) fn describe(self) -> &'static str {
        match self {
            Self::FlippedBit => "a voucher with a flipped signature bit",
            Self::OtherKey => "a voucher signed by another key",
            Self::OtherChannel => "a voucher signed for another channel",
            Self::OtherNetwork => "a voucher signed for another network",
            Self::SmallerAmount => "a voucher signed for a smaller amount",
        }
    }

    fn made(self, voucher: &Voucher) -> bool {
        let key = self.signer().map_or(voucher.key, |it| it.public_key());
        let signed = self.signed(&voucher.commitment);
        signed.verify(&key, &self.damage(voucher.signature))
    }

    fn signer(self) -> Option<Keypair> {
        (self == Self::OtherKey).then(|| Keypair::from_seed([0xf0; 32]))
    }

    fn signed(self, claimed: &Commitment) -> Commitment {
        let mut signed = claimed.clone();
        match (self, claimed.network) {
            (Self::OtherChannel, _) => {
                signed.channel = ScAddress::Contract(ContractId(Hash([0; 32])))
            }
            (Self::OtherNetwork, Network::Testnet) => signed.network = Network::Pubnet,
            (Self::OtherNetwork, Network::Pubnet) => signed.network = Network::Testnet,
            (Self::SmallerAmount, _) => signed.amount = claimed.amount.saturating_sub(1),
            (Self::FlippedBit | Self::OtherKey, _) => {}
        }
        signed
    }

    /// Its own inverse. The bit is the scalar's lowest, so the signature stays well formed.
    fn damage(self, mut signature: [u8; 64]) -> [u8; 64] {
        signature[32] ^= u8::from(self == Self::FlippedBit);
        signature
    }
}

/// A recorded voucher, decoded.
pub(super) struct Voucher {
    pub(super) commitment: Commitment,
    signature: [u8; 64],
    key: [u8; 32],
}

impl Voucher {
    pub(super) fn of(payment: &Payment, network: Network) -> Option<Self> {
        let Instrument::Voucher {
            channel,
            amount,
            key,
            signature,
        } = &payment.instrument
        else {
            return None;
        };
        Some(Self {
            commitment: Commitment {
                channel: parse_channel(channel)?,
                network,
                amount: parse_amount(amount).ok()?,
            },
            signature: FromHex::from_hex(signature).ok()?,
            key: FromHex::from_hex(key).ok()?,
        })
    }
}

/// What no honest run could have written about its vouchers.
pub(crate) fn contradictions(record: &Record, network: Network) -> Vec<String> {
    let mut found = Vec::new();
    let channel_key = channel_key(record);
    for payment in &record.payments {
        if matches!(payment.instrument, Instrument::Voucher { .. })
            && let Err(problem) = check(record, payment, network, channel_key)
        {
            found.push(format!("voucher {} {problem}", quote(&payment.id)));
        }
    }
    for exchange in &record.exchanges {
        let payment = || {
            record
                .payments
                .iter()
                .find(|it| Some(&it.id) == exchange.payment.as_ref())
        };
        let listed = payment().and_then(|it| Voucher::of(it, network));
        let listed = listed.map(|it| (it.commitment.amount, it.signature));
        let sent = credential(exchange).and_then(|it| Payload::from_json(&it.payload).ok());
        if sent.map(|it| (it.amount, it.signature)) != listed {
            let id = quote(&exchange.id);
            found.push(format!(
                "exchange {id} does not carry the voucher listed for it"
            ));
        }
    }
    found
}

fn check(
    record: &Record,
    payment: &Payment,
    network: Network,
    channel_key: Option<[u8; 32]>,
) -> Result<(), &'static str> {
    let voucher = Voucher::of(payment, network).ok_or("is malformed")?;
    if channel_asked(record, payment, network) != Some(voucher.commitment.channel.clone()) {
        return Err("is for another channel than its challenge");
    }
    if channel_key != Some(voucher.key) {
        return Err("names another key than the one read from the channel");
    }
    let forgery = Forgery::ALL
        .into_iter()
        .find(|it| it.probe() == payment.probe);
    match forgery {
        Some(forgery) if !forgery.made(&voucher) => Err("is not the forgery that its probe sends"),
        None if !voucher.commitment.verify(&voucher.key, &voucher.signature) => {
            Err("has a signature that does not hold")
        }
        _ => Ok(()),
    }
}

fn channel_asked(record: &Record, payment: &Payment, network: Network) -> Option<ScAddress> {
    let response = record.exchange(&payment.challenge)?.response.as_ref()?;
    let request = chosen(&response.headers, record.run.suite, network)?
        .terms()
        .ok()?;
    Some(Terms::from_json(&request).ok()?.channel)
}

/// The commitment key, as the run read it from the contract.
pub(super) fn channel_key(record: &Record) -> Option<[u8; 32]> {
    let mut readings = record.readings.iter();
    let reading = readings.rfind(|it| it.check == id::MPP_10 && it.probe == probe::STATE)?;
    match Found::deserialize(&reading.value).ok()? {
        Found::Channel(state) => FromHex::from_hex(state.commitment_key).ok(),
        Found::NoChannel(_) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_forgery_is_invalid_and_recognised_as_itself_alone() {
        let key = CommitmentKey::from_hex(&"07".repeat(32)).unwrap();
        let commitment = Commitment {
            channel: parse_channel(Network::Testnet.xlm()).unwrap(),
            network: Network::Testnet,
            amount: 20,
        };
        for forgery in Forgery::ALL {
            let voucher = Voucher {
                signature: forgery.sign(&commitment, &key),
                commitment: commitment.clone(),
                key: key.public_key(),
            };
            assert!(
                !commitment.verify(&voucher.key, &voucher.signature),
                "{forgery:?}"
            );
            let recognised: Vec<_> = Forgery::ALL
                .into_iter()
                .filter(|it| it.made(&voucher))
                .collect();
            assert_eq!(recognised, [forgery]);
        }
    }
}
