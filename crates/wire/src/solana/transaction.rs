//! Legacy and version 0 transactions, as they travel.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::{Account, Address, Hash, Instruction, Key, Signature, Transfer};
use crate::stellar::verify_signature;
use crate::x402::Object;

/// The most that a validator accepts.
const MAX_BYTES: usize = 1232;
/// The first byte of a version 0 message. A legacy message starts with a smaller one.
const VERSION_0: u8 = 0x80;

/// A message and the signatures that it has so far.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transaction {
    /// One for each of [`Self::signers`], all zeros while it is missing.
    pub signatures: Vec<Signature>,
    message: Vec<u8>,
    signers: Vec<Address>,
    blockhash: Hash,
    instructions: Option<Vec<Instruction>>,
}

/// Why text is not a transaction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidTransaction {
    /// Not text in base64.
    #[error("the transaction is missing or not base64")]
    Encoding,
    /// Past the network's limit.
    #[error("the transaction is longer than {MAX_BYTES} bytes")]
    TooLong,
    /// Cut short, inconsistent, or of a later version.
    #[error("the bytes are not a legacy or version 0 Solana transaction")]
    Malformed,
}

impl Transaction {
    /// An unsigned version 0 transaction.
    ///
    /// # Panics
    /// If the instructions name more than 127 accounts, far more than a transaction has room for.
    pub fn new(fee_payer: Address, instructions: &[Instruction], blockhash: Hash) -> Self {
        let mut accounts = vec![Account::write(fee_payer).signing()];
        let used = instructions.iter().flat_map(|it| {
            it.accounts
                .iter()
                .copied()
                .chain([Account::read(it.program)])
        });
        for account in used {
            match accounts.iter_mut().find(|it| it.address == account.address) {
                Some(known) => {
                    known.signs |= account.signs;
                    known.writable |= account.writable;
                }
                None => accounts.push(account),
            }
        }
        assert!(accounts.len() < VERSION_0.into(), "too many accounts");
        accounts.sort_by_key(|it| (!it.signs, !it.writable));
        let count = |test: fn(&&Account) -> bool| accounts.iter().filter(test).count() as u8;
        let index = |address| {
            accounts
                .iter()
                .take_while(|it| it.address != address)
                .count() as u8
        };
        let signers = count(|it| it.signs);

        let mut bytes = Vec::new();
        put_list(&mut bytes, &vec![[0; 64]; signers.into()]);
        bytes.extend([
            VERSION_0,
            signers,
            count(|it| it.signs && !it.writable),
            count(|it| !it.signs && !it.writable),
        ]);
        put_list(
            &mut bytes,
            &accounts.iter().map(|it| it.address.0).collect::<Vec<_>>(),
        );
        bytes.extend(blockhash.0);
        put_length(&mut bytes, instructions.len());
        for instruction in instructions {
            bytes.push(index(instruction.program));
            put_list(
                &mut bytes,
                &instruction
                    .accounts
                    .iter()
                    .map(|it| [index(it.address)])
                    .collect::<Vec<_>>(),
            );
            put_list(&mut bytes, instruction.data.as_chunks::<1>().0);
        }
        put_length(&mut bytes, 0);
        Reader(&bytes)
            .transaction()
            .expect("what was just written reads back")
    }

    /// Reads base64.
    pub fn decode(base64: &str) -> Result<Self, InvalidTransaction> {
        let bytes = BASE64_STANDARD
            .decode(base64)
            .map_err(|_| InvalidTransaction::Encoding)?;
        if bytes.len() > MAX_BYTES {
            return Err(InvalidTransaction::TooLong);
        }
        Reader(&bytes)
            .transaction()
            .ok_or(InvalidTransaction::Malformed)
    }

    /// Reads the `payload` of an x402 payment.
    pub fn read(payload: &Object) -> Result<Self, InvalidTransaction> {
        let text = payload.get("transaction").and_then(|it| it.as_str());
        Self::decode(text.ok_or(InvalidTransaction::Encoding)?)
    }

    /// Writes base64.
    pub fn encode(&self) -> String {
        let mut bytes = Vec::new();
        put_list(
            &mut bytes,
            &self.signatures.iter().map(|it| it.0).collect::<Vec<_>>(),
        );
        bytes.extend(&self.message);
        BASE64_STANDARD.encode(bytes)
    }

    /// The `payload` of an x402 payment.
    pub fn payload(&self) -> Object {
        Object::from_iter([("transaction".to_owned(), self.encode().into())])
    }

    /// Adds the key's signature, if the transaction asks for it.
    #[must_use]
    pub fn signed(mut self, key: &Key) -> Self {
        let mut slots = self.signers.iter().zip(&mut self.signatures);
        if let Some((_, slot)) = slots.find(|(signer, _)| **signer == key.address()) {
            *slot = key.sign(&self.message);
        }
        self
    }

    /// Whether it carries a valid signature of this account.
    pub fn signed_by(&self, address: &Address) -> bool {
        let mut slots = self.signers.iter().zip(&self.signatures);
        slots.any(|(signer, signature)| {
            signer == address && verify_signature(&signer.0, &self.message, &signature.0)
        })
    }

    /// The bytes that are signed. They identify a payment before and after the fee payer signs.
    pub fn message(&self) -> &[u8] {
        &self.message
    }

    /// The fee payer's signature, by which the chain knows the transaction.
    pub fn id(&self) -> Signature {
        self.signatures
            .first()
            .copied()
            .unwrap_or(Signature([0; 64]))
    }

    /// The accounts that must sign, the fee payer first.
    pub fn signers(&self) -> &[Address] {
        &self.signers
    }

    /// Who pays the fee.
    pub fn fee_payer(&self) -> Address {
        self.signers[0]
    }

    /// The recent block with which it expires.
    pub fn blockhash(&self) -> Hash {
        self.blockhash
    }

    /// The instructions, unless one takes an account from a lookup table, which only the chain has.
    pub fn instructions(&self) -> Option<Vec<Instruction>> {
        self.instructions.clone()
    }

    /// Every `TransferChecked` among [`Self::instructions`].
    pub fn transfers(&self) -> Vec<Transfer> {
        self.instructions
            .iter()
            .flatten()
            .filter_map(Instruction::as_transfer)
            .collect()
    }

    /// Every memo among [`Self::instructions`].
    pub fn memos(&self) -> Vec<&str> {
        self.instructions
            .iter()
            .flatten()
            .filter_map(Instruction::as_memo)
            .collect()
    }
}

/// Lengths take seven bits to a byte, the lowest first.
fn put_length(bytes: &mut Vec<u8>, mut length: usize) {
    while length >= 0x80 {
        bytes.push(length as u8 | 0x80);
        length >>= 7;
    }
    bytes.push(length as u8);
}

fn put_list<const N: usize>(bytes: &mut Vec<u8>, items: &[[u8; N]]) {
    put_length(bytes, items.len());
    bytes.extend(items.as_flattened());
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn transaction(mut self) -> Option<Transaction> {
        let signatures: Vec<_> = self.list()?.iter().copied().map(Signature).collect();
        let message = self.0.to_vec();
        let versioned = *self.0.first()? >= VERSION_0;
        if versioned && self.array()? != [VERSION_0] {
            return None;
        }
        let [signers, read_only_signers, read_only_others] = self.array()?.map(usize::from);
        let keys = self.list::<32>()?;
        if signers != signatures.len()
            || read_only_signers >= signers
            || signers + read_only_others > keys.len()
        {
            return None;
        }
        let blockhash = Hash(self.array()?);
        let calls = (0..self.length()?)
            .map(|_| Some((self.array::<1>()?[0], self.bytes()?, self.bytes()?)));
        let calls: Vec<_> = calls.collect::<Option<_>>()?;
        let mut known = keys.len();
        for _ in 0..if versioned { self.length()? } else { 0 } {
            self.array::<32>()?;
            known += self.bytes()?.len() + self.bytes()?.len();
        }
        let in_range = |(program, accounts, _): &(u8, &[u8], _)| {
            usize::from(*program) < keys.len() && accounts.iter().all(|it| usize::from(*it) < known)
        };
        if !self.0.is_empty() || !calls.iter().all(in_range) {
            return None;
        }

        let account = |index: &u8| {
            let index = usize::from(*index);
            let signs = index < signers;
            let writable_end = if signs {
                signers - read_only_signers
            } else {
                keys.len() - read_only_others
            };
            Some(Account {
                address: Address(*keys.get(index)?),
                signs,
                writable: index < writable_end,
            })
        };
        let instructions = calls.iter().map(|(program, accounts, data)| {
            Some(Instruction {
                program: account(program)?.address,
                accounts: accounts.iter().map(account).collect::<Option<_>>()?,
                data: data.to_vec(),
            })
        });
        Some(Transaction {
            signatures,
            message,
            signers: keys[..signers].iter().copied().map(Address).collect(),
            blockhash,
            instructions: instructions.collect(),
        })
    }

    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    /// Two bytes hold any length that fits in a transaction. Validators refuse a padded one.
    fn length(&mut self) -> Option<usize> {
        match self.array()? {
            [low @ ..0x80] => Some(low.into()),
            [low] => match self.array()? {
                [high @ 1..0x80] => Some(usize::from(low & 0x7f) | usize::from(high) << 7),
                _ => None,
            },
        }
    }

    fn list<const N: usize>(&mut self) -> Option<&'a [[u8; N]]> {
        let length = self.length()?;
        Some(self.0.split_off(..length * N)?.as_chunks().0)
    }

    fn bytes(&mut self) -> Option<&'a [u8]> {
        Some(self.list::<1>()?.as_flattened())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::solana::{Mint, Network, program};

    fn payment() -> (Transaction, Transfer, [Key; 2]) {
        let [buyer, fee_payer] = [1, 2].map(|byte| Key::from_seed([byte; 32]));
        let mint = Mint {
            program: program::TOKEN,
            decimals: 6,
        };
        let transfer = mint.transfer(
            Network::Devnet.usdc(),
            buyer.address(),
            Address([9; 32]),
            1000,
        );
        let transaction = Transaction::new(
            fee_payer.address(),
            &transfer.payment(&"m".repeat(200)),
            Hash([5; 32]),
        );
        (transaction.signed(&buyer), transfer, [buyer, fee_payer])
    }

    #[test]
    fn a_payment_reads_back_and_keeps_its_message_when_completed() {
        let (transaction, transfer, [buyer, fee_payer]) = payment();
        let read = Transaction::read(&transaction.payload()).unwrap();
        assert_eq!(read, transaction);
        assert_eq!(
            read.instructions(),
            Some(transfer.payment(&"m".repeat(200)))
        );
        assert_eq!(read.transfers(), [transfer]);
        assert!(read.signed_by(&buyer.address()) && !read.signed_by(&fee_payer.address()));
        let complete = read.signed(&fee_payer);
        assert!(complete.signed_by(&complete.fee_payer()));
        assert_eq!(complete.message(), transaction.message());
    }

    #[test]
    fn damaged_bytes_are_refused_or_lose_the_signature() {
        let (transaction, _, [buyer, _]) = payment();
        let bytes = BASE64_STANDARD.decode(transaction.encode()).unwrap();
        let decode = |bytes: &[u8]| Transaction::decode(&BASE64_STANDARD.encode(bytes));
        assert!(decode(&[&bytes[..], &[0]].concat()).is_err());
        for at in 0..bytes.len() {
            assert!(decode(&bytes[..at]).is_err());
            let mut changed = bytes.clone();
            changed[at] ^= 0x81;
            let in_fee_payers_slot = (1..65).contains(&at);
            assert_eq!(
                decode(&changed).is_ok_and(|it| it.signed_by(&buyer.address())),
                in_fee_payers_slot
            );
        }
    }
}
