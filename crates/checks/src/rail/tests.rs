//! Really signed payments, each with one thing changed, and the defects that are found in them.

use counterfoil_wire::authorization::{
    self as wire, address_credentials_mut, contract_call, envelope, invocation, invoke_operation,
    sign_entry, sign_envelope, transaction, valid_until,
};
use counterfoil_wire::stellar::{Keypair, encode_xdr, parse_address};
use stellar_xdr::{
    BumpSequenceOp, HostFunction, InvokeContractArgs, MuxedAccount, Operation, OperationBody,
    Preconditions, ScVal, SequenceNumber, SorobanAuthorizationEntry, SorobanCredentials,
    Transaction,
};

use super::Defect::*;
use super::*;
use crate::label::{Mismatch, exactly};

const NETWORK: Network = Network::Testnet;
const NOW: u32 = 100;

fn key(name: &str) -> Keypair {
    Keypair::from_seed([1; 32]).derive(name)
}

fn terms() -> Terms {
    Terms {
        asset: NETWORK.usdc().to_owned(),
        pay_to: key("shop").address(),
        amount: 10,
        now: Moment {
            height: Some(NOW.into()),
            time: Some(1000),
        },
        deadline: Moment {
            height: Some((NOW + 60).into()),
            time: None,
        },
        sponsored: true,
        sponsors: vec![key("sponsor").address()],
        funded: Some(key("payer").address()),
        issuer: None,
    }
}

fn transfer() -> wire::Transfer {
    wire::Transfer {
        token: parse_address(NETWORK.usdc()).unwrap(),
        from: key("payer").sc_address(),
        to: key("shop").sc_address(),
        amount: 10,
    }
}

fn entry(call: InvokeContractArgs, signer: &str) -> SorobanAuthorizationEntry {
    sign_entry(invocation(call), &key(signer), 7, NOW + 8, NETWORK)
}

fn by_source() -> SorobanAuthorizationEntry {
    SorobanAuthorizationEntry {
        credentials: SorobanCredentials::SourceAccount,
        root_invocation: transfer().invocation(),
    }
}

fn calling(call: InvokeContractArgs) -> Transaction {
    wire::sponsored_transaction(call.clone(), vec![entry(call, "payer")])
}

fn sound() -> Transaction {
    calling(transfer().to_call())
}

fn paying(change: impl FnOnce(&mut wire::Transfer)) -> Transaction {
    let mut transfer = transfer();
    change(&mut transfer);
    calling(transfer.to_call())
}

fn under(entries: Vec<SorobanAuthorizationEntry>) -> Transaction {
    wire::sponsored_transaction(transfer().to_call(), entries)
}

fn signed_for(expiry: u32, network: Network) -> Transaction {
    let call = transfer().invocation();
    under(vec![sign_entry(call, &key("payer"), 7, expiry, network)])
}

fn of(operations: Vec<Operation>) -> Transaction {
    transaction(MuxedAccount::default(), 1, operations)
}

fn from(source: &str, transaction: Transaction) -> Transaction {
    Transaction {
        source_account: key(source).muxed_account(),
        ..transaction
    }
}

fn found(envelope: &stellar_xdr::TransactionEnvelope, terms: &Terms) -> Vec<Defect> {
    let authorization = Rail::Stellar(NETWORK).authorization(&encode_xdr(envelope));
    Vec::from_iter(defects(&authorization.unwrap(), terms))
}

#[track_caller]
fn each_has(table: Vec<(Transaction, &[Defect])>) {
    for (row, (transaction, wanted)) in table.into_iter().enumerate() {
        assert_eq!(found(&envelope(transaction), &terms()), wanted, "row {row}");
    }
}

#[test]
fn only_a_known_network_has_a_rail() {
    for network in Network::ALL {
        assert_eq!(Rail::of(network.caip2()), Some(Rail::Stellar(network)));
    }
    for unknown in ["", "none", "testnet", "stellar:futurenet"] {
        assert_eq!(Rail::of(unknown), None);
    }
}

#[test]
fn a_sound_payment_reads_as_what_was_signed() {
    let rail = Rail::Stellar(NETWORK);
    let read = rail.authorization(&encode_xdr(&envelope(sound()))).unwrap();
    let wanted = Transfer {
        asset: terms().asset,
        from: key("payer").address(),
        to: terms().pay_to,
        amount: 10,
    };
    assert_eq!(read.transfer, Some(wanted));
    assert_eq!(read.nonce, Some(vec![0, 0, 0, 0, 0, 0, 0, 7]));
    assert_eq!(read.expiry.height, Some(108));
    assert!(read.signature_holds());
    assert_eq!(defects(&read, &terms()), BTreeSet::new());
    assert_eq!(rail.authorization("junk"), None);
}

#[test]
fn a_transfer_is_compared_with_the_terms() {
    let by = |name| {
        let from = key(name).sc_address();
        let call = wire::Transfer { from, ..transfer() }.to_call();
        wire::sponsored_transaction(call.clone(), vec![entry(call, name)])
    };
    let xlm = parse_address(NETWORK.xlm()).unwrap();
    let other = || key("other").sc_address();
    each_has(vec![
        (paying(|it| it.amount = 9), &[Underpaid]),
        (paying(|it| it.amount = 11), &[Overpaid]),
        (paying(|it| it.amount += 1 << 64), &[Overpaid]),
        (paying(|it| it.amount = -10), &[Underpaid, NegativeAmount]),
        (paying(|it| it.to = other()), &[WrongRecipient]),
        (paying(|it| it.token = xlm), &[WrongAsset]),
        (
            paying(|it| (it.to, it.amount) = (other(), 5)),
            &[Underpaid, WrongRecipient],
        ),
        (by("other"), &[NoBalance]),
        (by("sponsor"), &[SponsorPays]),
    ]);
    let burning = Terms {
        issuer: Some(terms().pay_to),
        ..terms()
    };
    assert_eq!(found(&envelope(sound()), &burning), [Burn]);
}

#[test]
fn the_payers_entry_must_hold_for_this_call_here_and_now() {
    let own = || entry(transfer().to_call(), "payer");
    let edited = |edit: fn(&mut stellar_xdr::SorobanAddressCredentials)| {
        let mut entry = own();
        edit(address_credentials_mut(&mut entry).unwrap());
        under(vec![entry])
    };
    let cheaper = wire::Transfer {
        amount: 1,
        ..transfer()
    };
    let mut tree = transfer().invocation();
    tree.sub_invocations = [cheaper.invocation()].try_into().unwrap();
    let tree = sign_entry(tree, &key("payer"), 7, NOW, NETWORK);
    let beside = |name| under(vec![own(), entry(transfer().to_call(), name)]);
    each_has(vec![
        (edited(|it| it.nonce += 1), &[BadSignature]),
        (edited(|it| it.signature = ScVal::Void), &[Unsigned]),
        (signed_for(NOW, Network::Pubnet), &[WrongNetwork]),
        (signed_for(NOW - 1, NETWORK), &[Expired]),
        (signed_for(NOW, NETWORK), &[]),
        (signed_for(NOW + 60, NETWORK), &[]),
        (signed_for(NOW + 61, NETWORK), &[OutlivesWindow]),
        (valid_until(sound(), 1000), &[]),
        (valid_until(sound(), 999), &[TimedOut]),
        (under(vec![]), &[Unsigned, NoAuthorization]),
        (under(vec![by_source()]), &[Unsigned, SourceCredentials]),
        (under(vec![own(), by_source()]), &[SourceCredentials]),
        (under(vec![tree]), &[SubInvocation]),
        (
            under(vec![entry(cheaper.to_call(), "payer")]),
            &[OtherAuthorization],
        ),
        (beside("sponsor"), &[SponsorInEntry]),
        (beside("other"), &[ExtraEntry]),
        (beside("payer"), &[ExtraEntry]),
    ]);
}

#[test]
fn the_transaction_must_be_one_bare_transfer() {
    let call = || sound().operations[0].clone();
    let bump = || Operation {
        source_account: None,
        body: OperationBody::BumpSequence(BumpSequenceOp {
            bump_to: SequenceNumber(0),
        }),
    };
    let with_fourth = |function| {
        let arguments = [transfer().to_call().args.to_vec(), vec![ScVal::Void]].concat();
        calling(contract_call(transfer().token, function, arguments))
    };
    let upload = HostFunction::UploadContractWasm(Default::default());
    let upload = invoke_operation(upload, vec![entry(transfer().to_call(), "payer")]);
    let acting_for = |name| {
        let source_account = Some(key(name).muxed_account());
        of(vec![Operation {
            source_account,
            ..call()
        }])
    };
    let mut postponed = valid_until(sound(), 2000);
    if let Preconditions::Time(bounds) = &mut postponed.cond {
        bounds.min_time.0 = 1500;
    }
    each_has(vec![
        (of(vec![call(), bump()]), &[ExtraOperation]),
        (of(vec![bump()]), &[Unsigned, ClassicPayment]),
        (of(vec![upload]), &[OtherHostFunction]),
        (with_fourth("approve"), &[OtherFunction]),
        (with_fourth("transfer"), &[ExtraArgument]),
        (postponed, &[ExtraCondition]),
        (from("payer", sound()), &[OwnSource]),
        (from("sponsor", sound()), &[SponsorAsSource]),
        (acting_for("sponsor"), &[SponsorAsOperationSource]),
        (acting_for("other"), &[OwnSource]),
    ]);
}

#[test]
fn an_unsponsored_payment_is_signed_whole_and_ends_in_time() {
    let terms = Terms {
        sponsored: false,
        deadline: Moment {
            height: None,
            time: Some(1300),
        },
        ..terms()
    };
    let until = |time| envelope(valid_until(from("payer", sound()), time));
    let signed = |envelope, name, network| sign_envelope(envelope, &key(name), network);
    let endless = envelope(from("payer", sound()));
    let table: [(_, &[Defect]); 6] = [
        (signed(until(1300), "payer", NETWORK), &[]),
        (signed(until(1301), "payer", NETWORK), &[OutlivesWindow]),
        (signed(endless, "payer", NETWORK), &[Unbounded]),
        (signed(until(1300), "other", NETWORK), &[BadSignature]),
        (
            signed(until(1300), "payer", Network::Pubnet),
            &[WrongNetwork],
        ),
        (until(1300), &[Unsigned]),
    ];
    for (row, (envelope, wanted)) in table.iter().enumerate() {
        assert_eq!(found(envelope, &terms), *wanted, "row {row}");
    }
}

#[test]
fn a_payment_stands_for_its_label_only_with_that_defect_alone() {
    let table: [(Option<Defect>, &[Defect], &str); 11] = [
        (None, &[], "stands"),
        (Some(Underpaid), &[Underpaid], "stands"),
        (Some(Expired), &[Expired, TimedOut], "stands"),
        (Some(Underpaid), &[], "contradiction"),
        (Some(Underpaid), &[Overpaid], "contradiction"),
        (Some(Underpaid), &[Underpaid, Expired], "contradiction"),
        (Some(Expired), &[TimedOut], "contradiction"),
        (None, &[BadSignature], "contradiction"),
        (None, &[OutlivesWindow, SubInvocation], "contradiction"),
        (None, &[OutlivesWindow], "doubt"),
        (Some(OutlivesWindow), &[], "doubt"),
    ];
    for (intended, found, wanted) in table {
        let outcome = match exactly(intended, &found.iter().copied().collect()) {
            Ok(()) => "stands",
            Err(Mismatch::Contradiction(_)) => "contradiction",
            Err(Mismatch::Doubt(_)) => "doubt",
        };
        assert_eq!(outcome, wanted, "{intended:?} {found:?}");
    }
}
