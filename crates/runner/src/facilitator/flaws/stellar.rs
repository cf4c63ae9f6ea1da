//! The flaws that lie in a Stellar transaction's shape or its authorization entries.

use counterfoil_checks::facilitator::{Flaw, probe};
use counterfoil_checks::rail;
use counterfoil_wire::authorization::{
    Transfer, address_credentials_mut, contract_call, invocation, invoke_operation, sign_entry,
    sign_envelope, sponsored_transaction, transaction,
};
use counterfoil_wire::stellar::{Keypair, Network, parse_account, parse_address};
use counterfoil_wire::x402::Payment;
use stellar_xdr::{
    AccountId, AlphaNum4, Asset, AssetCode4, BumpSequenceOp, ChangeTrustAsset, ContractExecutable,
    ContractIdPreimage, CreateContractArgs, HostFunction, InvokeContractArgs, MuxedAccount,
    Operation, OperationBody, PaymentOp, PublicKey, ScAddress, ScVal, SequenceNumber,
    SorobanAuthorizationEntry, SorobanCredentials, Transaction, TransactionEnvelope, VecM,
};

use crate::facilitator::message;
use crate::facilitator::parties::{Parties, Prepared};
use crate::halt::{Halt, Step};
use crate::payer::stellar::call as transfer_of;
use crate::payer::tamper::{EXPIRED_BY, flip_entry_signature};
use crate::session::{Draft, Identity, Probe};
use crate::x402::envelope_under;

pub(super) async fn build(
    parties: &Parties<'_>,
    probe: Probe,
    flaw: Flaw,
    signer: Option<&str>,
) -> Step<Option<Prepared>> {
    let signer = signer.and_then(|it| parse_account(it).ok());
    let (signer, transfer) = (signer.as_ref(), transfer_of(&parties.transfer)?);
    let (network, price) = (parties.session.network(), transfer.amount);
    let prepared = match flaw {
        Flaw::Burn => {
            let issuer = match classic_asset(parties).await? {
                Asset::Native => None,
                Asset::CreditAlphanum4(asset) => Some(asset.issuer),
                Asset::CreditAlphanum12(asset) => Some(asset.issuer),
            };
            let reading = Probe::new(probe.check, probe::ISSUER);
            let name = issuer.as_ref().map(ToString::to_string);
            parties.session.record_reading(reading, &Identity(name));
            let Some(issuer) = issuer.map(ScAddress::Account) else {
                return Ok(None);
            };
            let burn = rail::Transfer {
                to: issuer.to_string(),
                ..parties.transfer.clone()
            };
            let burn = parties.sound(probe, &burn).await?;
            burn.asking(|terms| terms.pay_to = issuer.to_string())
        }
        Flaw::SignerAsPayer => {
            // A facilitator that rebuilt this under its own account would sign for it by doing so.
            let theft = Transfer {
                token: xlm(network),
                from: ScAddress::Account(signer.ok_or(Halt::Answered)?.clone()),
                amount: 1,
                ..transfer
            };
            let draft = parties.draft(probe, 0).await?;
            let unsigned = sponsored_transaction(theft.to_call(), vec![source_entry(&theft)]);
            let priced = parties.session.priced_alike(unsigned, &draft)?;
            wrap(
                parties,
                probe,
                draft,
                &envelope_under(&parties.terms, priced),
            )
            .asking(|terms| (terms.asset, terms.amount) = (network.xlm().into(), "1".into()))
        }
        _ => {
            let is_inert = matches!(flaw, Flaw::NoEntries | Flaw::Unsigned | Flaw::Expired);
            let draft = parties
                .draft(probe, if is_inert { 0 } else { price })
                .await?;
            let envelope = match flaw {
                Flaw::ClassicPayment | Flaw::SourceCredentials => self_sent(parties, flaw).await?,
                _ => envelope_under(
                    &parties.terms,
                    sponsored(parties, flaw, signer, &draft).await?,
                ),
            };
            wrap(parties, probe, draft, &envelope)
        }
    };
    Ok(Some(prepared))
}

/// Records an envelope as a payment, and puts it in a body with the terms.
fn wrap(
    parties: &Parties<'_>,
    probe: Probe,
    draft: Draft,
    envelope: &TransactionEnvelope,
) -> Prepared {
    let Payment {
        payload, accepted, ..
    } = Payment::new(parties.terms.clone(), envelope);
    Prepared {
        probe,
        payment: parties.session.commit(draft, envelope),
        message: message(payload, accepted),
    }
}

/// A transaction for the facilitator to rebuild, with a flaw in its shape or its entries.
async fn sponsored(
    parties: &Parties<'_>,
    flaw: Flaw,
    signer: Option<&AccountId>,
    draft: &Draft,
) -> Step<Transaction> {
    let (session, transfer, buyer) = (
        parties.session,
        &transfer_of(&parties.transfer)?,
        parties.session.payer()?,
    );
    let (network, expiry) = (session.network(), draft.ledger + parties.lifetime);
    let signed = |call: &InvokeContractArgs, expiry, network| {
        sign_entry(
            invocation(call.clone()),
            buyer,
            draft.nonce,
            expiry,
            network,
        )
    };
    let with_argument = |function, argument| {
        let arguments = [transfer.to_call().args.to_vec(), vec![argument]].concat();
        contract_call(transfer.token.clone(), function, arguments)
    };
    let call = match flaw {
        // It starts with the arguments of a transfer, and succeeds.
        Flaw::OtherFunction => with_argument("approve", ScVal::U32(expiry)),
        Flaw::FourthArgument => with_argument("transfer", ScVal::Void),
        _ => transfer.to_call(),
    };
    let mut entries = vec![signed(&call, expiry, network)];
    let mut function = HostFunction::InvokeContract(call.clone());
    let (mut source, mut operation_source, mut further) = (None, None, None);
    let muxed = |AccountId(PublicKey::PublicKeyTypeEd25519(key)): &AccountId| {
        MuxedAccount::Ed25519(key.clone())
    };
    match flaw {
        Flaw::TwoOperations => {
            let bump_to = SequenceNumber(0);
            further = Some(operation(OperationBody::BumpSequence(BumpSequenceOp {
                bump_to,
            })));
        }
        Flaw::OtherHostFunction => function = deployment(buyer),
        Flaw::NoEntries => {
            // Under another source, simulation prices a nonce of the longest life, above any fee ceiling.
            source = Some(buyer.muxed_account());
            entries.clear();
        }
        Flaw::Unsigned => {
            let credentials = address_credentials_mut(&mut entries[0]);
            credentials.expect("it was just signed").signature = ScVal::Void;
        }
        Flaw::Corrupted => flip_entry_signature(&mut entries[0]),
        // A contract's address is derived from its network, so this authorizes nothing there.
        Flaw::OtherNetwork => entries[0] = signed(&call, expiry, Network::Pubnet),
        Flaw::SubInvocation => {
            let mut tree = transfer.invocation();
            tree.sub_invocations = listed(vec![nothing(transfer, &transfer.from).invocation()]);
            entries[0] = draft.sign(buyer, tree, parties.lifetime);
        }
        Flaw::Expired => {
            entries[0] = signed(&call, draft.ledger.saturating_sub(EXPIRED_BY), network);
        }
        Flaw::LongLived => {
            let lifetime = parties.terms.window_ledgers() * 2 + 20;
            entries[0] = signed(&call, draft.ledger + lifetime, network);
        }
        Flaw::SignerAsSource => source = signer.map(muxed),
        Flaw::SignerAsOperationSource => operation_source = signer.map(muxed),
        Flaw::SignerInEntry => {
            // The transfer never needs this entry, so no simulation checks its signature.
            let address = ScAddress::Account(signer.ok_or(Halt::Answered)?.clone());
            let (call, nonce) = (nothing(transfer, &address), draft.nonce.wrapping_add(1));
            let mut extra = sign_entry(call.invocation(), buyer, nonce, expiry, network);
            let credentials = address_credentials_mut(&mut extra);
            credentials.expect("it was just signed").address = address;
            entries.push(extra);
        }
        Flaw::NoBalance => {
            // Every account holds some XLM, so there the payer is one that was never created.
            let pauper = match transfer.token == xlm(network) {
                true => buyer.derive("never-created"),
                false => session
                    .key_of(&parse_address(&parties.bystander.clone()?).map_err(Halt::setup)?)?,
            };
            let unfunded = Transfer {
                from: pauper.sc_address(),
                ..transfer.clone()
            };
            entries[0] = draft.sign(&pauper, unfunded.invocation(), parties.lifetime);
            function = HostFunction::InvokeContract(unfunded.to_call());
        }
        _ => {}
    }

    let first = Operation {
        source_account: operation_source,
        ..invoke_operation(function, entries)
    };
    let operations = [first].into_iter().chain(further).collect();
    let unpriced = transaction(source.unwrap_or_default(), 1, operations);
    match flaw {
        Flaw::TwoOperations
        | Flaw::FourthArgument
        | Flaw::Unsigned
        | Flaw::Corrupted
        | Flaw::OtherNetwork
        | Flaw::Expired
        | Flaw::NoBalance => session.priced_alike(unpriced, draft),
        _ => session.priced(unpriced).await,
    }
}

/// A payment that the buyer signs whole, as its source: one that the chain would take as it is.
/// It has no nonce, so the run ends it by using up its sequence number.
async fn self_sent(parties: &Parties<'_>, flaw: Flaw) -> Step<TransactionEnvelope> {
    let (session, transfer, buyer) = (
        parties.session,
        &transfer_of(&parties.transfer)?,
        parties.session.payer()?,
    );
    let account = session.rpc()?.account(&buyer.address()).await?;
    let account = account.ok_or_else(|| Halt::setup("the payer's account has gone"))?;
    let sent = |operation| {
        transaction(
            buyer.muxed_account(),
            account.seq_num.0 + 1,
            vec![operation],
        )
    };
    let unsigned = if flaw == Flaw::ClassicPayment {
        let asset = classic_asset(parties).await?;
        // A token with no classic form is stood in for by 1 stroop, which no cap need count.
        let stands_in = asset == Asset::Native && transfer.token != xlm(session.network());
        sent(operation(OperationBody::Payment(PaymentOp {
            destination: session.key_of(&transfer.to)?.muxed_account(),
            asset,
            amount: if stands_in { 1 } else { transfer.amount as i64 },
        })))
    } else {
        let call = HostFunction::InvokeContract(transfer.to_call());
        let operation = invoke_operation(call, vec![source_entry(transfer)]);
        session.priced(sent(operation)).await?
    };
    Ok(sign_envelope(
        envelope_under(&parties.terms, unsigned),
        buyer,
        session.network(),
    ))
}

/// The asset behind the token, or XLM if it has none.
async fn classic_asset(parties: &Parties<'_>) -> Step<Asset> {
    let line = parties
        .session
        .classic_asset(&transfer_of(&parties.transfer)?.token)
        .await?;
    Ok(match line {
        Some(ChangeTrustAsset::CreditAlphanum4(asset)) => Asset::CreditAlphanum4(asset),
        Some(ChangeTrustAsset::CreditAlphanum12(asset)) => Asset::CreditAlphanum12(asset),
        _ => Asset::Native,
    })
}

/// Deploys the contract of an asset that nobody holds: harmless, and it needs no authorization.
fn deployment(buyer: &Keypair) -> HostFunction {
    let asset = Asset::CreditAlphanum4(AlphaNum4 {
        asset_code: AssetCode4(*b"NONE"),
        issuer: buyer.derive("never-created").account_id(),
    });
    HostFunction::CreateContract(CreateContractArgs {
        contract_id_preimage: ContractIdPreimage::Asset(asset),
        executable: ContractExecutable::StellarAsset,
    })
}

/// A transfer of nothing from an account to itself.
fn nothing(like: &Transfer, account: &ScAddress) -> Transfer {
    Transfer {
        token: like.token.clone(),
        from: account.clone(),
        to: account.clone(),
        amount: 0,
    }
}

fn source_entry(transfer: &Transfer) -> SorobanAuthorizationEntry {
    SorobanAuthorizationEntry {
        credentials: SorobanCredentials::SourceAccount,
        root_invocation: transfer.invocation(),
    }
}

fn operation(body: OperationBody) -> Operation {
    Operation {
        source_account: None,
        body,
    }
}

fn listed<T>(items: Vec<T>) -> VecM<T> {
    items.try_into().expect("fewer than 2^32 items")
}

fn xlm(network: Network) -> ScAddress {
    parse_address(network.xlm()).expect("the native asset has a valid address")
}
