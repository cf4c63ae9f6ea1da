//! A one-way payment channel, for testing MPP channel services. Not audited: test tokens only.
//!
//! A funder deposits tokens, then signs commitments to ever larger totals off chain. The recipient
//! redeems the latest whenever it likes. The funder can take back what is left, but only after a
//! waiting period in which the recipient can still collect.
//!
//! Function names, storage keys, event topics and the commitment format are those that the Stellar
//! MPP SDK reads. Build with `scripts/contract`. The tests run the Wasm, in `crates/fixtures`.

#![no_std]

use soroban_sdk::token::TokenClient;
use soroban_sdk::xdr::ToXdr;
use soroban_sdk::{
    Address, Bytes, BytesN, Env, IntoVal, Symbol, TryFromVal, Val, contract, contracterror,
    contractevent, contractimpl, contracttype, symbol_short,
};

#[contract]
pub struct Channel;

#[contractimpl]
impl Channel {
    /// Opens the channel and deposits `amount` from the funder.
    pub fn __constructor(
        env: Env,
        token: Address,
        from: Address,
        commitment_key: BytesN<32>,
        to: Address,
        amount: i128,
        refund_waiting_period: u32,
    ) -> Result<(), Refusal> {
        store(&env, Key::Token, token);
        store(&env, Key::From, from);
        store(&env, Key::CommitmentKey, commitment_key);
        store(&env, Key::To, to);
        store(&env, Key::RefundWaitingPeriod, refund_waiting_period);
        store(&env, Key::Withdrawn, 0_i128);
        Self::top_up(env, amount)
    }

    /// Deposits more from the funder.
    pub fn top_up(env: Env, amount: i128) -> Result<(), Refusal> {
        if amount < 0 {
            return Err(Refusal::NegativeAmount);
        }
        if amount > 0 {
            let funder = authorized(&env, Key::From);
            token(&env).transfer(&funder, env.current_contract_address(), &amount);
            TopUp { amount }.publish(&env);
        }
        Ok(())
    }

    /// Pays the recipient the part of a committed total that it has not yet withdrawn.
    pub fn settle(env: Env, amount: i128, sig: BytesN<64>) -> Result<(), Refusal> {
        redeem(&env, amount, &sig)?;
        Settle { amount }.publish(&env);
        Ok(())
    }

    /// Settles, closes the channel at once, and tries to refund the rest.
    pub fn close(env: Env, amount: i128, sig: BytesN<64>) -> Result<(), Refusal> {
        redeem(&env, amount, &sig)?;
        close_no_later_than(&env, env.ledger().sequence());
        Close { amount }.publish(&env);
        // A funder who cannot receive the token must not be able to block the recipient's pay.
        let _ = return_balance(&env);
        Ok(())
    }

    /// Lets the funder close the channel, with effect after the waiting period.
    pub fn close_start(env: Env) {
        authorized(&env, Key::From);
        let wait = load(&env, Key::RefundWaitingPeriod);
        let effective_at_ledger =
            close_no_later_than(&env, env.ledger().sequence().saturating_add(wait));
        CloseStart {
            effective_at_ledger,
        }
        .publish(&env);
    }

    /// Gives the funder everything left, once the close has taken effect.
    pub fn refund(env: Env) -> Result<(), Refusal> {
        authorized(&env, Key::From);
        match close_ledger(&env) {
            None => Err(Refusal::StillOpen),
            Some(ledger) if env.ledger().sequence() < ledger => Err(Refusal::StillWaiting),
            Some(_) => return_balance(&env),
        }
    }

    /// The bytes that the commitment key signs to commit to a total of `amount`.
    pub fn prepare_commitment(env: Env, amount: i128) -> Bytes {
        let commitment = Commitment {
            amount,
            channel: env.current_contract_address(),
            domain: symbol_short!("chancmmt"),
            network: env.ledger().network_id(),
        };
        commitment.to_xdr(&env)
    }

    /// The token that the channel holds.
    pub fn token(env: Env) -> Address {
        load(&env, Key::Token)
    }

    /// The funder.
    pub fn from(env: Env) -> Address {
        load(&env, Key::From)
    }

    /// The recipient.
    pub fn to(env: Env) -> Address {
        load(&env, Key::To)
    }

    /// How many ledgers the recipient has to collect after `close_start`.
    pub fn refund_waiting_period(env: Env) -> u32 {
        load(&env, Key::RefundWaitingPeriod)
    }

    /// What the channel holds now.
    pub fn balance(env: Env) -> i128 {
        token(&env).balance(&env.current_contract_address())
    }

    /// What the recipient has been paid.
    pub fn withdrawn(env: Env) -> i128 {
        load(&env, Key::Withdrawn)
    }

    /// The largest total that can be honoured. Direct transfers to the channel count too.
    pub fn deposited(env: Env) -> i128 {
        Self::balance(env.clone()) + Self::withdrawn(env)
    }
}

#[contracterror]
#[derive(Clone, Copy)]
pub enum Refusal {
    NegativeAmount = 1,
    StillOpen = 2,
    StillWaiting = 3,
    RefundFailed = 4,
}

#[contracttype(export = false)]
enum Key {
    Token,
    From,
    CommitmentKey,
    To,
    RefundWaitingPeriod,
    CloseEffectiveAtLedger,
    Withdrawn,
}

#[contracttype(export = false)]
struct Commitment {
    amount: i128,
    channel: Address,
    domain: Symbol,
    network: BytesN<32>,
}

#[contractevent(data_format = "single-value")]
pub struct TopUp {
    amount: i128,
}

#[contractevent(data_format = "single-value")]
pub struct Settle {
    amount: i128,
}

#[contractevent(data_format = "single-value")]
pub struct Close {
    amount: i128,
}

#[contractevent(data_format = "single-value")]
pub struct CloseStart {
    effective_at_ledger: u32,
}

#[contractevent(data_format = "single-value")]
pub struct Refund {
    amount: i128,
}

fn redeem(env: &Env, total: i128, signature: &BytesN<64>) -> Result<(), Refusal> {
    if total < 0 {
        return Err(Refusal::NegativeAmount);
    }
    let recipient = authorized(env, Key::To);
    let commitment = Channel::prepare_commitment(env.clone(), total);
    env.crypto()
        .ed25519_verify(&load(env, Key::CommitmentKey), &commitment, signature);
    let owed = total - Channel::withdrawn(env.clone());
    if owed > 0 {
        store(env, Key::Withdrawn, total);
        token(env).transfer(&env.current_contract_address(), recipient, &owed);
    }
    Ok(())
}

fn return_balance(env: &Env) -> Result<(), Refusal> {
    let amount = Channel::balance(env.clone());
    if amount > 0 {
        let funder: Address = load(env, Key::From);
        let sent = token(env).try_transfer(&env.current_contract_address(), funder, &amount);
        if sent.is_err() {
            return Err(Refusal::RefundFailed);
        }
        Refund { amount }.publish(env);
    }
    Ok(())
}

/// A close can be brought forward but never put off, so a closed channel cannot reopen.
fn close_no_later_than(env: &Env, ledger: u32) -> u32 {
    let effective = close_ledger(env).map_or(ledger, |set| set.min(ledger));
    store(env, Key::CloseEffectiveAtLedger, effective);
    effective
}

fn close_ledger(env: &Env) -> Option<u32> {
    env.storage().instance().get(&Key::CloseEffectiveAtLedger)
}

fn authorized(env: &Env, party: Key) -> Address {
    let address: Address = load(env, party);
    address.require_auth();
    address
}

fn token(env: &Env) -> TokenClient<'_> {
    TokenClient::new(env, &load(env, Key::Token))
}

/// Only for keys that the constructor sets.
fn load<T: TryFromVal<Env, Val>>(env: &Env, key: Key) -> T {
    env.storage().instance().get(&key).unwrap()
}

fn store(env: &Env, key: Key, value: impl IntoVal<Env, Val>) {
    env.storage().instance().set(&key, &value);
}
