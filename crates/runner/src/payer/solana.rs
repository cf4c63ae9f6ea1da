//! Payments on Solana, and the token accounts that they need.

use counterfoil_checks::rail::solana::{BLOCKHASH_LIFETIME, Paid};
use counterfoil_checks::rail::{self, Defect};
use counterfoil_checks::x402::{Offer, Simulation};
use counterfoil_network::solana::{Commitment, SolanaRpc};
use counterfoil_wire::solana::{
    Account, Address, Instruction, Key, MAX_COMPUTE_PRICE, Mint, Terms, Transaction, Transfer,
    token_account,
};

use super::{Order, Payer, Prepared, cannot_spend, no_key, role_of, unsent};
use crate::halt::{Halt, Step};
use crate::session::Session;

/// How many slots old an expired payment's blockhash is: too old even if many of them were empty.
const EXPIRED_BY: u32 = 400;
/// A Solana signature names no network, so an RPC that lies could make a payment of this one real.
const MAINNET_USDC: &str = "EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v";
/// The token programs' older transfer, which names no mint.
const PLAIN_TRANSFER: u8 = 3;
/// What the Memo program may use to check one signer.
const SIGNER_COMPUTE: u32 = 30_000;

pub(super) async fn prepare(session: &Session<'_>, order: Order) -> Step<Prepared> {
    let terms = Terms::read(order.terms()?).map_err(Halt::configuration)?;
    let payer = payer(session)?;
    let key = role_of(session, &order.transfer.from)?
        .map_or_else(|| payer.clone(), |role| payer.derive(&role));
    let mut wanted = order.transfer.clone();
    if order.defect == Some(Defect::SponsorPays) {
        wanted.from = terms.fee_payer.to_string();
    }
    let transfer = transfer(session, &wanted).await?;
    let draft = session
        .draft(order.probe, &order.challenge, order.cost())
        .await?;
    let age = if order.defect == Some(Defect::Expired) {
        EXPIRED_BY
    } else {
        0
    };
    let block = (session.history().ok_or(Halt::Answered)?)
        .block_near(draft.ledger.saturating_sub(age))
        .await?;
    let blockhash = block.hash.parse().map_err(Halt::harness)?;

    let mut instructions = transfer.payment(
        &terms
            .memo
            .clone()
            .unwrap_or_else(|| hex::encode(draft.binding)),
    );
    spoil(
        &mut instructions,
        order.defect,
        key.address(),
        terms.fee_payer,
    );
    if matches!(
        order.defect,
        None | Some(
            Defect::Underpaid | Defect::Overpaid | Defect::WrongRecipient | Defect::WrongAsset
        )
    ) {
        let unsigned = Transaction::new(terms.fee_payer, &instructions, blockhash);
        rpc(session)?
            .simulate(&unsigned)
            .await?
            .map_or(Ok(()), |error| Err(unsent(error)))?;
    }
    if terms.memo.is_some() {
        // Under one memo and blockhash, two payments would be one transaction.
        raise_limit(
            &mut instructions,
            session.with_record(|it| it.payments.len() as u32),
        );
    }
    let mut transaction = Transaction::new(terms.fee_payer, &instructions, blockhash);
    if order.defect != Some(Defect::Unsigned) {
        transaction = transaction.signed(&key);
    }
    if let (Some(Defect::BadSignature), Some(signature)) =
        (order.defect, transaction.signatures.last_mut())
    {
        signature.0[0] ^= 1;
    }
    let paid = Paid {
        transaction,
        slot: Some(block.height),
    };
    Ok(order.commit(
        session,
        draft,
        paid.text(),
        paid.transaction.payload(),
        block.height + BLOCKHASH_LIFETIME,
    ))
}

/// Gives a payment's instructions (limit, price, transfer, memo) a defect that the chain would not mind.
fn spoil(
    instructions: &mut Vec<Instruction>,
    defect: Option<Defect>,
    buyer: Address,
    fee_payer: Address,
) {
    let [_, price, transfer, memo] = &mut instructions[..] else {
        return;
    };
    match defect {
        Some(Defect::HighFee) => *price = Instruction::compute_price(20 * MAX_COMPUTE_PRICE),
        Some(Defect::OtherFunction) => {
            transfer.accounts.remove(1);
            transfer.data.pop();
            transfer.data[0] = PLAIN_TRANSFER;
        }
        Some(Defect::ExtraOperation) => {
            instructions.push(Instruction::send_lamports(buyer, buyer, 0))
        }
        // Where the fee payer is made to pay, the buyer signs the memo, so that a search for the buyer finds it.
        Some(defect @ (Defect::SponsorInEntry | Defect::SponsorPays)) => {
            let signer = if defect == Defect::SponsorPays {
                buyer
            } else {
                fee_payer
            };
            memo.accounts.push(Account::read(signer).signing());
            raise_limit(instructions, SIGNER_COMPUTE);
        }
        _ => {}
    }
}

fn raise_limit(instructions: &mut [Instruction], by: u32) {
    instructions[0] =
        Instruction::compute_limit(instructions[0].as_compute_limit().unwrap_or_default() + by);
}

pub(super) async fn simulate(session: &Session<'_>, offer: &Offer) -> Step<Simulation> {
    let (rpc, terms) = (
        rpc(session)?,
        Terms::read(&offer.terms).map_err(Halt::configuration)?,
    );
    let Some(mint) = rpc.mint(&terms.mint).await? else {
        return Ok(Simulation::NoToken);
    };
    if balance(session, &offer.token, &offer.pay_to)
        .await?
        .is_none()
    {
        return Ok(Simulation::NoAccount);
    } else if rpc.lamports(&terms.fee_payer).await? == 0 {
        return Ok(Simulation::NoFeePayer);
    }
    let Ok(payer) = Payer::Solana.address(session) else {
        return Ok(Simulation::Receivable);
    };
    Payer::Solana
        .require_funds(session, &offer.token, offer.price)
        .await?;
    let (from, recent) = (
        address(&payer)?,
        rpc.latest_blockhash(Commitment::Confirmed).await?,
    );
    let pay = async |to| {
        let transfer = mint.transfer(terms.mint, from, to, terms.amount);
        rpc.simulate(&Transaction::new(
            terms.fee_payer,
            &[transfer.instruction()],
            recent.hash,
        ))
        .await
    };
    // Paying oneself shows up whatever is wrong on the payer's side.
    pay(from)
        .await?
        .map_or(Ok(()), |failure| Err(cannot_spend(&payer, failure)))?;
    Ok(pay(terms.pay_to)
        .await?
        .map_or(Simulation::Succeeds, Simulation::Fails))
}

/// A helper's address, and the transaction that readied it. The payer pays its token account's rent.
pub(super) async fn helper(
    session: &Session<'_>,
    role: &str,
    asset: &str,
    wanted: i128,
) -> Step<(String, Vec<String>)> {
    let (rpc, payer) = (rpc(session)?, payer(session)?);
    let key = payer.derive(role);
    let [ours, theirs] = [payer, &key].map(|it| it.address().to_string());
    let (held, mut instructions) = (balance(session, asset, &theirs).await?, Vec::new());
    if held.is_none() {
        let program = mint(session, asset).await?.program;
        instructions.push(Instruction::create_token_account(
            payer.address(),
            key.address(),
            address(asset)?,
            program,
        ));
    }
    let lacking = wanted - held.unwrap_or(0);
    if lacking != 0 {
        let (from, to) = if lacking > 0 {
            (ours, theirs.clone())
        } else {
            (theirs.clone(), ours)
        };
        let moved = rail::Transfer {
            asset: asset.to_owned(),
            from,
            to,
            amount: lacking.abs(),
        };
        instructions.push(transfer(session, &moved).await?.instruction());
    }
    if instructions.is_empty() {
        return Ok((theirs, Vec::new()));
    } else if rpc.lamports(&payer.address()).await? == 0 {
        return Err(Halt::setup(format!(
            "the payer {} has no SOL",
            payer.address()
        )));
    }
    let landed = rpc.execute(payer, &[&key], &instructions).await?;
    match landed.failed {
        true => Err(Halt::setup(format!(
            "transaction {} failed",
            landed.signature
        ))),
        false => Ok((theirs, vec![landed.signature.to_string()])),
    }
}

pub(super) async fn lacks_helper(session: &Session<'_>, role: &str, asset: &str) -> Step<bool> {
    let helper = payer(session)?.derive(role).address();
    Ok(balance(session, asset, &helper.to_string())
        .await?
        .is_none())
}

pub(super) async fn can_pay_in(
    session: &Session<'_>,
    asset: &str,
    transfer: &rail::Transfer,
) -> Step<bool> {
    Ok(
        balance(session, asset, &transfer.from).await? >= Some(transfer.amount)
            && balance(session, asset, &transfer.to).await?.is_some()
            && mint(session, asset).await?.decimals
                >= mint(session, &transfer.asset).await?.decimals,
    )
}

/// What is in an owner's associated account, if it has one.
pub(super) async fn balance(session: &Session<'_>, asset: &str, owner: &str) -> Step<Option<i128>> {
    let (rpc, asset) = (rpc(session)?, address(asset)?);
    let Some(mint) = rpc.mint(&asset).await? else {
        return Ok(None);
    };
    let account = token_account(&address(owner)?, &asset, &mint.program);
    Ok(rpc.token_balance(&account).await?.map(i128::from))
}

pub(super) async fn mint(session: &Session<'_>, asset: &str) -> Step<Mint> {
    if asset == MAINNET_USDC {
        return Err(Halt::configuration(
            "the asset is the mainnet's USDC, in which nothing is ever paid, whatever network the terms name",
        ));
    }
    let mint = rpc(session)?.mint(&address(asset)?).await?;
    mint.ok_or_else(|| Halt::configuration(format!("there is no token at {asset}")))
}

async fn transfer(session: &Session<'_>, it: &rail::Transfer) -> Step<Transfer> {
    let amount = it
        .amount
        .try_into()
        .map_err(|_| Halt::configuration("the amount is beyond 64 bits"))?;
    Ok(mint(session, &it.asset).await?.transfer(
        address(&it.asset)?,
        address(&it.from)?,
        address(&it.to)?,
        amount,
    ))
}

fn payer<'s>(session: &'s Session<'_>) -> Step<&'s Key> {
    (session
        .config
        .keys
        .solana
        .as_ref()
        .filter(|_| !session.config.options.read_only))
    .ok_or_else(no_key)
}

fn rpc(session: &Session<'_>) -> Step<SolanaRpc> {
    Ok(session.rpc()?.clone().into())
}

fn address(text: &str) -> Step<Address> {
    text.parse().map_err(Halt::configuration)
}
