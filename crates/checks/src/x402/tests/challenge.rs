use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD, URL_SAFE};
use counterfoil_record::FailureKind;
use counterfoil_wire::x402::{MAX_HEADER_BYTES, PAYMENT_REQUIRED, X_PAYMENT, encode_header};

use super::*;

fn with_header(value: impl Into<String>) -> Reply {
    status(402).header(PAYMENT_REQUIRED, value)
}

fn version_1() -> Value {
    let mut option = terms();
    option["maxAmountRequired"] = option["amount"].take();
    (option["resource"], option["description"]) = (json!(TARGET), json!(""));
    json!({"x402Version": 1, "accepts": [option]})
}

fn second_option(run: &mut Script<Seller>, field: &str, value: Value) {
    let mut option = terms();
    option[field] = value;
    run.challenge()["accepts"] = json!([terms(), option]);
}

tables! { Seller;
    X402_01 {
        "402", pass("got 402"), |_| {};
        "402 with no challenge", pass("got 402"), |run| *run.opening() = status(402);
        "402 after a retry", pass("got 402"), |run| run.probe(UNPAID).gets_each([status(503), asks()]);
        "free content", fail("got 200"), |run| *run.opening() = status(200);
        "401", fail("got 401"), |run| run.opening().status = Some(401);
        "its own 500", fail("got 500"), |run| *run.opening() = status(500);
        "a redirect to nowhere", fail("got 302"), |run| *run.opening() = status(302);
        "a redirect", error(Configuration, "test the final URL"), |run| *run.opening() = status(302).header("location", "/quote");
        "a rate limit", error(Unreachable, "rate limit"), |run| *run.opening() = status(429);
        "a gateway", error(Unreachable, "503"), |run| *run.opening() = status(503);
        "no connection", error(Unreachable, "cannot be reached"), |run| *run.opening() = unanswered(Some(FailureKind::Connect));
        "a timeout", TIMED_OUT, |run| *run.opening() = timeout();
        "an interrupted run", error(Harness, "before the target answered"), |run| *run.opening() = unanswered(None);
        "an obstacle voids a pass", error(Setup, "in the way"), |run| run.obstacle(Setup, "in the way");
        "an obstacle hides no failure", fail("got 200"), |run| { *run.opening() = status(200); run.obstacle(Setup, "in the way") };
    }
    X402_02 {
        "the header", pass("has a PAYMENT-REQUIRED"), |_| {};
        "in capitals", pass("has a PAYMENT-REQUIRED"), |run| *run.opening() = asks().in_header("PAYMENT-REQUIRED", encode_header);
        "in X-Payment", warn("X-Payment"), |run| *run.opening() = asks().in_header(X_PAYMENT, encode_header);
        "in the body", fail("body only"), |run| run.opening().carrier = None;
        "version 1", fail("v1 challenge"), |run| *run.opening() = status(402).json(version_1());
        "MPP", fail("offers MPP"), |run| *run.opening() = status(402).header("www-authenticate", "Payment id=\"a\"");
        "nowhere", fail("no challenge either"), |run| *run.opening() = status(402);
        "no 402", skip(Dependency, "X402-01"), |run| run.opening().status = Some(200);
        "no answer", skip(Dependency, "X402-01"), |run| *run.opening() = timeout();
    }
    X402_03 {
        "base64 of an object", pass("base64 of a JSON object"), |_| {};
        "JSON in the body", pass("in the body is JSON"), |run| run.opening().carrier = None;
        "no padding", warn("padding"), |run| *run.opening() = with_header(STANDARD_NO_PAD.encode("{}"));
        "raw JSON", fail("JSON"), |run| *run.opening() = with_header(challenge().to_string());
        "base64url", fail("base64"), |run| *run.opening() = with_header(URL_SAFE.encode(r#"{"a":"??????"}"#));
        "not JSON", fail("JSON"), |run| *run.opening() = with_header(STANDARD.encode("text"));
        "a list", fail("object"), |run| *run.challenge() = json!([]);
        "past our limit", error(Harness, "the header is"), |run| run.challenge()["error"] = json!("x".repeat(MAX_HEADER_BYTES));
        "no challenge", skip(Dependency, "no challenge to read"), |run| *run.opening() = status(402);
    }
    X402_04 {
        "version 2", pass("required fields"), |_| {};
        "version 1", pass("required fields"), |run| *run.challenge() = version_1();
        "version 3", fail("x402Version"), |run| run.challenge()["x402Version"] = json!(3);
        "the version as text", fail("x402Version"), |run| run.challenge()["x402Version"] = json!("2");
        "no options", fail("at least one option"), |run| run.challenge()["accepts"] = json!([]);
        "version 1's price", fail("amount is missing"), |run| run.challenge()["accepts"] = version_1()["accepts"].take();
        "version 2's price", fail("maxAmountRequired is missing"), |run| run.challenge()["x402Version"] = json!(1);
        "a number as amount", fail("amount is not a string"), |run| run.terms()["amount"] = json!(100);
        "an empty payTo", fail("payTo is empty"), |run| run.terms()["payTo"] = json!("");
        "no time to pay", fail("not a positive number"), |run| run.terms()["maxTimeoutSeconds"] = json!(0);
        "the second option", fail("accepts[1].asset is missing"), |run| second_option(run, "asset", Value::Null);
        "an unreadable header", skip(Dependency, "X402-03"), |run| *run.opening() = with_header("!");
    }
    X402_05 {
        "testnet", pass("CAIP-2"), |_| {};
        "another chain too", pass("CAIP-2"), |run| second_option(run, "network", json!("eip155:84532"));
        "a name", fail("is not CAIP-2"), |run| run.terms()["network"] = json!("stellar-testnet");
        "mainnet", fail("neither stellar:testnet"), |run| run.terms()["network"] = json!("stellar:mainnet");
        "the second option", fail("accepts[1].network"), |run| second_option(run, "network", json!("eip155:base"));
        "no network", skip(Dependency, "X402-04"), |run| run.terms()["network"].take();
    }
}
