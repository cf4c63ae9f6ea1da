use super::*;
use crate::paywall::HeaderSize;
use crate::paywall::probe::{CROSS_ORIGIN, HEADER_SIZE, PREFLIGHT};

const BOTH: &str = "Payment-Required, PAYMENT-RESPONSE";

fn cors<'a>(run: &'a mut Script<Seller>, exposed: &str, allowed: &str) -> &'a mut Reply {
    let preflight = status(204).header("access-control-allow-headers", allowed);
    run.add(id::X402_35, PREFLIGHT).gets(preflight);
    let reply = asks().header("access-control-allow-origin", "*");
    let reply = reply.header("access-control-expose-headers", exposed);
    run.probe(CROSS_ORIGIN).gets(reply).reply()
}

tables! { Seller;
    X402_35 {
        "no CORS", pass("CORS is off"), |_| {};
        "CORS by name", pass("origin too"), |run| cors(run, BOTH, "payment-signature");
        "CORS by wildcard", pass("origin too"), |run| cors(run, "*", "*");
        "a wildcard beside credentials", warn("lacks payment-required"), |run| cors(run, "*", "*").headers.set("access-control-allow-credentials", "true");
        "the receipt is hidden", warn("lacks payment-response"), |run| cors(run, "payment-required", "*");
        "the payment is not allowed", warn("does not allow payment-signature"), |run| cors(run, BOTH, "content-type");
        "16 KiB", warn("Node's fetch"), |run| run.probe(HEADER_SIZE).reads(HeaderSize { bytes: 16 << 10 });
        "a short timeout", warn("less than a payment takes"), |run| run.terms()["maxTimeoutSeconds"] = json!(5);
        "a fractional timeout", warn("whole number"), |run| run.terms()["maxTimeoutSeconds"] = json!(60.5);
        "a relative URL", warn("not a whole URL"), |run| run.challenge()["resource"]["url"] = json!("/quote");
        "six tags", warn("resource.tags"), |run| run.challenge()["resource"]["tags"] = json!(["a", "b", "c", "d", "e", "f"]);
        "an error that is an object", warn("error is not a string"), |run| run.challenge()["error"] = json!({});
        "a rate limit", error(Unreachable, "rate limit"), |run| run.probe(CROSS_ORIGIN).gets(status(429));
    }
    X402_36 {
        "valid", pass("valid under its own"), |_| {};
        "invalid", warn("info/input"), |run| run.probe(SCHEMA).reads(["info/input: a field is missing"]);
        "no schema", warn("lacks its info or its schema"), |run| run.challenge()["extensions"] = json!({"bazaar": {"info": {}}});
        "not advertised", skip(NotApplicable, "does not advertise"), |run| run.challenge()["extensions"].take();
    }
}
