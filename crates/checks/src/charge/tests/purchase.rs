use counterfoil_wire::mpp::{ProblemCode, RECEIPT_HEADER};

use super::*;

fn pushed(run: &mut Script<Charge>) -> &mut Step {
    run.unsponsored(&["hash"]).purchase()
}

fn moves(run: &mut Script<Charge>, pay: Pay) {
    run.purchase().payment().moved = Some(vec![pay.transfer]);
}

tables! { Charge;
    MPP_22 {
        "sound terms", pass("well formed"), |_| {};
        "a decimal amount", fail("`amount`"), |run| run.terms()["amount"] = json!("0.01");
        "an account as currency", fail("`currency`"), |run| run.terms()["currency"] = json!(key("issuer").address());
        "no such recipient", fail("`recipient`"), |run| run.terms()["recipient"] = json!("shop");
        "a bare network", fail("README"), |run| run.terms()["methodDetails"]["network"] = json!("testnet");
        "feePayer as text", fail("cannot be read"), |run| run.terms()["methodDetails"]["feePayer"] = json!("true");
        "a second expiry", fail("repeats the expiry"), |run| run.terms()["expires"] = json!(after(300));
        "a channel seller", error(Configuration, "mpp-channel"), |run| run.issuer().challenge.intent = "channel".into();
    }
    MPP_01 {
        "sponsored", pass("100000 base units"), |_| {};
        "unsponsored", pass("reached"), |run| run.unsponsored(&["transaction"]);
        "pushed", pass("reached"), |run| pushed(run);
        "served when sent again", pass("402 first"), |run| run.purchase().gets_each([refuses(), serves()]);
        "never settled", fail("never settled"), |run| run.purchase().ends(End::Dead);
        "its transaction failed", fail("never settled"), |run| run.purchase().ends(End::Trapped);
        "no receipt", fail("no Payment-Receipt"), |run| run.purchase().gets(content());
        "an unreadable receipt", fail("cannot be read"), |run| run.purchase().gets(content().header(RECEIPT_HEADER, "!"));
        "another hash", fail("the receipt names"), |run| run.purchase().json()["reference"] = json!(OTHER_HASH);
        "less arrived", fail("not the advertised"), |run| moves(run, Pay::sound().amount(PRICE - 1));
        "it went elsewhere", fail("not the advertised"), |run| moves(run, Pay::sound().to("bystander"));
        "refused", fail("got 402"), |run| nothing_accepted(run);
        "charged, then 402", fail("pay again"), |run| run.purchase().gets(refuses());
        "pushed, then 402", fail("paid, not served"), |run| pushed(run).gets(refuses());
        "pushed, 402, then served", fail("owes a 5xx"), |run| pushed(run).gets_each([refuses(), serves()]);
        "pushed, then 500", error(Unreachable, "presented again"), |run| pushed(run).gets(status(500));
        "charged, then 403", error(Configuration, "by policy"), |run| run.purchase().gets(status(403));
        "charged, then 404", error(Configuration, "check your request"), |run| run.purchase().gets(status(404));
        "charged, and no answer", error(Unreachable, "the payment settled"), |run| run.purchase().gets(timeout());
        "the seller's RPC failed", error(Unreachable, "was not charged"), |run| run.purchase().ends(End::Dead).gets(refuses_as(ProblemCode::SettlementFailed));
        "refused too late", LATE, |run| run.purchase().ends(End::Dead).gets(refuses().late());
        "still open", UNRESOLVED, |run| run.purchase().ends(End::Open);
        "pubnet", error(Configuration, "always refused"), |run| run.without(VALID).terms()["methodDetails"]["network"] = json!("stellar:pubnet");
        "free", skip(Unsupported, "zero"), |run| run.without(VALID).terms()["amount"] = json!("0");
        "read-only", skip(ReadOnly, "read-only"), |run| run.options.read_only = true;
    }
    MPP_28 {
        "a private receipt", pass("well-formed receipt"), |_| {};
        "no receipt", fail("no Payment-Receipt"), |run| run.purchase().gets(content());
        "not private", fail("lacks Cache-Control: private"), |run| run.purchase().gets(receipted(status(200)));
        "another method", fail("method is"), |run| run.purchase().json()["method"] = json!("tempo");
        "pending", fail("status is"), |run| run.purchase().json()["status"] = json!("pending");
        "a time in seconds", fail("timestamp is"), |run| run.purchase().json()["timestamp"] = json!("1800000000");
        "a short hash", fail("64 hex digits"), |run| run.purchase().json()["reference"] = json!("abab");
        "a receipt on a 402", fail("402 has a receipt"), |run| run.of(id::MPP_33, HALF).gets(receipted(asks()));
        "nothing was served", NO_CONTROL, |run| nothing_accepted(run);
    }
    MPP_29 {
        "two receipts", pass("its own nonce"), |_| {};
        "unsponsored", pass("its own nonce"), |run| run.unsponsored(&["transaction"]);
        "a stored hash", fail("the receipt names"), |run| run.probe(VALID).json()["reference"] = json!(OTHER_HASH);
        "the second never settles", fail("never settled"), |run| run.probe(VALID).ends(End::Dead);
        "the second is refused", fail("got 402"), |run| run.probe(VALID).ends(End::Dead).gets(refuses());
        "sold once", skip(ResourceConsumed, "410"), |run| run.probe(VALID).challenge = Some(status(410));
        "the first receipt is wrong", skip(Dependency, "no first receipt"), |run| run.purchase().json()["reference"] = json!(OTHER_HASH);
        "no first purchase", NO_CONTROL, |run| nothing_accepted(run);
    }
    MPP_30 {
        "served", pass("answered for"), |_| {};
        "denied by policy", pass("answered for"), |run| run.purchase().gets(status(403));
        "402", fail("pay again"), |run| run.purchase().gets(refuses());
        "no receipt", fail("with no receipt"), |run| run.purchase().gets(content());
        "another check's payment", fail("MPP-29"), |run| run.of(id::MPP_29, VALID).gets(status(500));
        "the answer was lost", TIMED_OUT, |run| run.purchase().gets(timeout());
        "another is still open", UNRESOLVED, |run| run.of(id::MPP_33, HALF).ends(End::Open);
        "the buyer moved the money", skip(NotApplicable, "settled no payment"), |run| pushed(run);
        "nothing settled", skip(NotApplicable, "settled no payment"), |run| nothing_accepted(run);
    }
}
