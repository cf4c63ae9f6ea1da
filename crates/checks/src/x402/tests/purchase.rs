use counterfoil_wire::authorization::Transfer;
use counterfoil_wire::x402::{PAYMENT_RESPONSE, SETTLEMENT_PENDING};
use stellar_xdr::{MuxedEd25519Account, ScAddress, Uint256};

use super::*;
use crate::x402::Simulation;

/// The purchase's transaction emits these transfers.
fn moves(run: &mut Script<Seller>, payments: &[Pay]) {
    let moved = payments.iter().map(|it| it.transfer.clone()).collect();
    run.purchase().payment().moved = Some(moved);
}

fn muxed(id: u64) -> ScAddress {
    let ed25519 = Uint256(key("payee").public_key());
    ScAddress::MuxedAccount(MuxedEd25519Account { id, ed25519 })
}

/// The terms and the payment name muxed id 1, and the chain credits `credited`.
fn to_muxed(run: &mut Script<Seller>, credited: u64) -> &mut Step {
    run.terms()["payTo"] = json!(muxed(1).to_string());
    let pay = run.purchase().payment();
    pay.transfer.to = muxed(1);
    let to = muxed(credited);
    pay.moved = Some(vec![Transfer {
        to,
        ..pay.transfer.clone()
    }]);
    run.purchase()
}

fn pending() -> Reply {
    serves().json(receipt(Some(SETTLEMENT_PENDING)))
}

fn junk_receipt() -> Reply {
    status(200).header(PAYMENT_RESPONSE, "!")
}

fn second_try(run: &mut Script<Seller>) -> &mut Step {
    run.add(id::X402_06, VALID).pays(Pay::sound())
}

tables! { Seller;
    X402_06 {
        "served and settled", pass("100000 base units"), |_| {};
        "204", pass("reached"), |run| run.purchase().reply().status = Some(204);
        "a muxed payTo", pass("reached M"), |run| to_muxed(run, 1);
        "served while pending", pass("reached"), |run| run.purchase().gets(pending());
        "a second payment", pass("a shorter life"), |run| { run.purchase().ends(End::Dead).gets(asks().late()); second_try(run).ends(End::Spent).gets(serves()) };
        "settled when sent again", warn("failed at first"), |run| run.purchase().gets_each([unsettled("busy"), serves()]);
        "pending, then settled", warn("settlement_pending"), |run| run.purchase().gets(unsettled(SETTLEMENT_PENDING));
        "never settled", fail("never settled"), |run| run.purchase().ends(End::Dead);
        "its transaction failed", fail("never settled"), |run| run.purchase().ends(End::Trapped);
        "no receipt or transfer", fail("there is no receipt"), |run| run.purchase().ends(End::Dead).gets(status(200));
        "no receipt", fail("no PAYMENT-RESPONSE"), |run| run.purchase().gets(status(200));
        "an unreadable receipt", fail("PAYMENT-RESPONSE is"), |run| run.purchase().gets(junk_receipt());
        "another hash", fail("the receipt names"), |run| run.purchase().json()["transaction"] = json!(OTHER_HASH);
        "a receipt of failure", fail("reports a failure"), |run| run.purchase().json()["success"] = json!(false);
        "two transfers", fail("2 transfers"), |run| moves(run, &[Pay::sound(), Pay::sound().to("bystander")]);
        "no transfer", fail("0 transfers"), |run| moves(run, &[]);
        "less arrived", fail("not the advertised"), |run| moves(run, &[Pay::sound().amount(PRICE - 1)]);
        "it went elsewhere", fail("not the advertised"), |run| moves(run, &[Pay::sound().to("bystander")]);
        "another token moved", fail("not the advertised"), |run| moves(run, &[Pay::sound().in_xlm()]);
        "another account paid", fail("not the advertised"), |run| moves(run, &[Pay::sound().by("bystander")]);
        "another muxed id", fail("not the advertised"), |run| to_muxed(run, 2);
        "refused", fail("got 402 (\"no\")"), |run| run.purchase().ends(End::Dead).gets(refuses("no"));
        "refused for a muxed payTo", fail("muxed payTo"), |run| { to_muxed(run, 1); let again = run.opening().clone(); run.purchase().ends(End::Dead).gets(again) };
        "charged, then 402", fail("pay again"), |run| run.purchase().gets(asks());
        "charged, then 500", fail("charged, not served"), |run| run.purchase().gets(status(500));
        "a later try buries nothing", fail("charged, not served"), |run| { run.purchase().gets(asks()); second_try(run).gets(timeout()) };
        "charged, and no answer", error(Unreachable, "the payment settled"), |run| run.purchase().gets(timeout());
        "charged, and a gateway", error(Unreachable, "the payment settled"), |run| run.purchase().gets(status(504));
        "charged, and a redirect", error(Configuration, "redirect"), |run| run.purchase().gets(status(303));
        "the facilitator failed", error(Unreachable, "was not charged"), |run| run.purchase().ends(End::Dead).gets(unsettled("busy"));
        "no answer", TIMED_OUT, |run| run.purchase().ends(End::Dead).gets(timeout());
        "refused too late", TOO_LATE, |run| run.purchase().ends(End::Dead).gets(asks().late());
        "served, and still open", UNRESOLVED, |run| run.purchase().ends(End::Open);
        "refused, and still open", UNRESOLVED, |run| run.purchase().ends(End::Open).gets(asks());
        "unproved events", error(Harness, "cannot be proved"), |run| run.purchase().ends(End::Unproved);
        "signed and never sent", UNPROBED, |run| run.purchase().ends(End::Dead).gets_each([]);
        "no fresh terms", error(Configuration, "fresh terms"), |run| run.purchase().challenge = Some(status(404));
        "read-only", skip(ReadOnly, "read-only"), |run| run.options.read_only = true;
        "no key", skip(NeedsPayer, "STELLAR_PRIVATE_KEY"), |run| run.options.keyless = true;
        "unpayable terms", skip(Dependency, "X402-22"), |run| run.of(id::X402_22, SIMULATION).reads(Simulation::NoToken);
        "another chain", skip(Unsupported, "Stellar"), |run| run.without(VALID).terms()["network"] = json!("eip155:1");
    }
    X402_25 {
        "a whole receipt", pass("right form"), |_| {};
        "no payer", pass("right form"), |run| run.purchase().json()["payer"].take();
        "pending", warn("still pending"), |run| run.purchase().gets(pending());
        "no receipt", fail("no PAYMENT-RESPONSE"), |run| run.purchase().gets(status(200));
        "unreadable", fail("PAYMENT-RESPONSE is"), |run| run.purchase().gets(junk_receipt());
        "success as text", fail("success is"), |run| run.purchase().json()["success"] = json!("true");
        "a short hash", fail("64 hex digits"), |run| run.purchase().json()["transaction"] = json!("abab");
        "another network", fail("network is"), |run| run.purchase().json()["network"] = json!("stellar:pubnet");
        "the sponsor as payer", fail("payer is"), |run| run.purchase().json()["payer"] = json!(key("sponsor").address());
        "nothing was served", NO_CONTROL, |run| run.purchase().gets(timeout());
    }
    X402_26 {
        "two receipts", pass("its own nonce"), |_| {};
        "settled when sent again", warn("failed at first"), |run| run.probe(VALID).gets_each([unsettled("busy"), serves()]);
        "a stored hash", fail("the receipt names"), |run| run.probe(VALID).json()["transaction"] = json!(OTHER_HASH);
        "the second never settles", fail("never settled"), |run| run.probe(VALID).ends(End::Dead);
        "the second is refused", fail("got 402"), |run| run.probe(VALID).ends(End::Dead).gets(asks());
        "still open", UNRESOLVED, |run| run.probe(VALID).ends(End::Open);
        "sold once", skip(ResourceConsumed, "410"), |run| run.probe(VALID).challenge = Some(status(410));
        "the first receipt is wrong", skip(Dependency, "no first receipt"), |run| run.purchase().json()["transaction"] = json!(OTHER_HASH);
        "no first purchase", NO_CONTROL, |run| run.purchase().ends(End::Dead).gets(asks());
    }
    X402_27 {
        "served", pass("was served"), |_| {};
        "beside a refused payment", pass("was served"), |run| run.include(id::X402_09);
        "pending", warn("settlement_pending"), |run| run.purchase().gets(unsettled(SETTLEMENT_PENDING));
        "pending with another hash", fail("charged, not served"), |run| run.purchase().gets(unsettled(SETTLEMENT_PENDING)).json()["transaction"] = json!(OTHER_HASH);
        "402", fail("pay again"), |run| run.purchase().gets(asks());
        "another check's payment", fail("X402-26"), |run| run.of(id::X402_26, VALID).gets(status(500));
        "the answer was lost", TIMED_OUT, |run| run.purchase().gets(timeout());
        "another is still open", UNRESOLVED, |run| run.of(id::X402_09, HALF).ends(End::Open);
        "nothing settled", skip(NotApplicable, "no payment settled"), |run| run.purchase().ends(End::Dead);
    }
}
