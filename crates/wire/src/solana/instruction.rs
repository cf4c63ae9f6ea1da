//! The instructions of a payment, and of preparing an account for one.

use super::{Address, program, token_account};

/// One call to a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// The program.
    pub program: Address,
    /// The accounts that it is given, in order.
    pub accounts: Vec<Account>,
    /// Its input.
    pub data: Vec<u8>,
}

/// An account as an instruction uses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Account {
    /// Which.
    pub address: Address,
    /// Whether it must sign the transaction.
    pub signs: bool,
    /// Whether it may change.
    pub writable: bool,
}

/// A `TransferChecked` of either token program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer {
    /// The token program.
    pub program: Address,
    /// The token account that pays.
    pub source: Address,
    /// The token.
    pub mint: Address,
    /// The token account that is paid.
    pub destination: Address,
    /// The buyer, who signs for `source`.
    pub authority: Address,
    /// Base units.
    pub amount: u64,
    /// The mint's decimal places.
    pub decimals: u8,
}

const SET_COMPUTE_LIMIT: u8 = 2;
const SET_COMPUTE_PRICE: u8 = 3;
const SEND_LAMPORTS: u32 = 2;
const CREATE_IDEMPOTENT: u8 = 1;
const CLOSE_ACCOUNT: u8 = 9;
const TRANSFER_CHECKED: u8 = 12;

/// The official client's compute limit. A longer memo than its own needs more.
const PAYMENT_COMPUTE_BASE: u32 = 20_000;
const COMPUTE_PER_MEMO_BYTE: u32 = 400;
/// The official client's memo, which the base covers.
const USUAL_MEMO_BYTES: usize = 32;

impl Account {
    /// An account that is only read.
    pub const fn read(address: Address) -> Self {
        Self {
            address,
            signs: false,
            writable: false,
        }
    }

    /// An account that may change.
    pub const fn write(address: Address) -> Self {
        Self {
            address,
            signs: false,
            writable: true,
        }
    }

    /// The same account, which must also sign.
    #[must_use]
    pub const fn signing(self) -> Self {
        Self {
            signs: true,
            ..self
        }
    }
}

impl Instruction {
    /// Caps the compute units of the transaction.
    pub fn compute_limit(units: u32) -> Self {
        Self::budget(SET_COMPUTE_LIMIT, &units.to_le_bytes())
    }

    /// Sets what the fee payer pays for each unit, in millionths of a lamport.
    pub fn compute_price(microlamports: u64) -> Self {
        Self::budget(SET_COMPUTE_PRICE, &microlamports.to_le_bytes())
    }

    /// Records a text.
    pub fn memo(text: &str) -> Self {
        Self {
            program: program::MEMO,
            accounts: Vec::new(),
            data: text.into(),
        }
    }

    /// Moves the native token.
    pub fn send_lamports(from: Address, to: Address, lamports: u64) -> Self {
        Self {
            program: program::SYSTEM,
            accounts: vec![Account::write(from).signing(), Account::write(to)],
            data: [&SEND_LAMPORTS.to_le_bytes()[..], &lamports.to_le_bytes()].concat(),
        }
    }

    /// Creates `owner`'s associated token account unless it exists. `payer` pays its rent.
    pub fn create_token_account(
        payer: Address,
        owner: Address,
        mint: Address,
        token_program: Address,
    ) -> Self {
        let mut accounts = vec![
            Account::write(payer).signing(),
            Account::write(token_account(&owner, &mint, &token_program)),
        ];
        accounts.extend([owner, mint, program::SYSTEM, token_program].map(Account::read));
        Self {
            program: program::ASSOCIATED_TOKEN,
            accounts,
            data: vec![CREATE_IDEMPOTENT],
        }
    }

    /// Closes `owner`'s empty associated token account, and gives its rent to `refund`.
    pub fn close_token_account(
        refund: Address,
        owner: Address,
        mint: Address,
        token_program: Address,
    ) -> Self {
        let account = token_account(&owner, &mint, &token_program);
        Self {
            program: token_program,
            accounts: vec![
                Account::write(account),
                Account::write(refund),
                Account::read(owner).signing(),
            ],
            data: vec![CLOSE_ACCOUNT],
        }
    }

    /// The units, if this sets the compute limit.
    pub fn as_compute_limit(&self) -> Option<u32> {
        self.budget_value(SET_COMPUTE_LIMIT).map(u32::from_le_bytes)
    }

    /// The microlamports, if this sets the compute price.
    pub fn as_compute_price(&self) -> Option<u64> {
        self.budget_value(SET_COMPUTE_PRICE).map(u64::from_le_bytes)
    }

    /// The text, if this is a memo.
    pub fn as_memo(&self) -> Option<&str> {
        (self.program == program::MEMO).then(|| str::from_utf8(&self.data).ok())?
    }

    /// The transfer, if this is a `TransferChecked`. Like the token programs, it ignores trailing bytes.
    pub fn as_transfer(&self) -> Option<Transfer> {
        let (&[TRANSFER_CHECKED, amount @ .., decimals], _) =
            self.data.split_first_chunk::<10>()?
        else {
            return None;
        };
        let [source, mint, destination, authority] =
            self.accounts.first_chunk()?.map(|it| it.address);
        [program::TOKEN, program::TOKEN_2022]
            .contains(&self.program)
            .then_some(Transfer {
                program: self.program,
                source,
                mint,
                destination,
                authority,
                amount: u64::from_le_bytes(amount),
                decimals,
            })
    }

    fn budget(kind: u8, value: &[u8]) -> Self {
        Self {
            program: program::COMPUTE_BUDGET,
            accounts: Vec::new(),
            data: [&[kind], value].concat(),
        }
    }

    fn budget_value<const N: usize>(&self, kind: u8) -> Option<[u8; N]> {
        let value = self.data.strip_prefix(&[kind])?.first_chunk().copied();
        value.filter(|_| self.program == program::COMPUTE_BUDGET)
    }
}

impl Transfer {
    /// The `TransferChecked` instruction.
    pub fn instruction(&self) -> Instruction {
        Instruction {
            program: self.program,
            accounts: vec![
                Account::write(self.source),
                Account::read(self.mint),
                Account::write(self.destination),
                Account::read(self.authority).signing(),
            ],
            data: [
                &[TRANSFER_CHECKED][..],
                &self.amount.to_le_bytes(),
                &[self.decimals],
            ]
            .concat(),
        }
    }

    /// The instructions of an `exact` payment: compute limit, compute price, transfer and memo.
    pub fn payment(&self, memo: &str) -> Vec<Instruction> {
        let extra_bytes =
            u16::try_from(memo.len().saturating_sub(USUAL_MEMO_BYTES)).unwrap_or(u16::MAX);
        let units = PAYMENT_COMPUTE_BASE + COMPUTE_PER_MEMO_BYTE * u32::from(extra_bytes);
        vec![
            Instruction::compute_limit(units),
            Instruction::compute_price(1),
            self.instruction(),
            Instruction::memo(memo),
        ]
    }

    /// Whether it pays into `owner`'s associated token account.
    pub fn pays(&self, owner: &Address) -> bool {
        self.destination == token_account(owner, &self.mint, &self.program)
    }
}
