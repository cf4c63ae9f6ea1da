//! A table for each check of the `Payment` scheme that needs no key. [`crate::testing`] explains the rows.

use counterfoil_record::ErrorKind::*;
use counterfoil_record::SkipKind::*;
use counterfoil_wire::mpp::{ProblemCode, encode};
use serde_json::json;

use super::probe::*;
use crate::paywall::HeaderSize;
use crate::paywall::probe::*;
use crate::testing::charge::Charge;
use crate::testing::mpp::*;
use crate::testing::*;
use crate::{BETWEEN_CRASHES, id};

/// For the charge suite's count of its tables.
pub(crate) const SCHEME_TABLES: &[Table] = TABLES;

const JUNK: &str = MALFORMED[3];
/// `{"b":1,"a":2}`
const UNSORTED: &str = "eyJiIjoxLCJhIjoyfQ";

fn with_id(id: &str, expires: &str) -> Reply {
    asks_with(&format!(
        r#"Payment id="{id}", realm="shop", method="stellar", intent="charge", request="e30", expires="{expires}""#
    ))
}

/// Two of the requests that were sent together get one id.
fn collide(run: &mut Script<Charge>, expires: &str) {
    run.probe(TOGETHER).replies[..2].fill(with_id("same", expires));
}

fn uncached() -> Reply {
    let mut reply = asks();
    reply.headers.set("cache-control", "max-age=60");
    reply
}

fn purchase(run: &mut Script<Charge>) -> &mut Step {
    run.of(id::MPP_01, crate::charge::probe::VALID)
}

/// CORS is on, and the preflight allows these headers.
fn allows(run: &mut Script<Charge>, headers: &str) {
    let cors = |reply: Reply| reply.header("access-control-allow-origin", "*");
    run.probe(CROSS_ORIGIN)
        .gets(cors(asks()).header("access-control-expose-headers", "*"));
    run.add(id::MPP_41, PREFLIGHT)
        .gets(cors(status(204)).header("access-control-allow-headers", headers));
}

tables! { Charge;
    MPP_20 {
        "a sound challenge", pass("well-formed"), |_| {};
        "no expires", warn("no expires"), |run| run.issuer().challenge.expires = None;
        "expired already", warn("had passed"), |run| run.issuer().challenge.expires = after(-1);
        "expires in seconds", warn("RFC 3339"), |run| run.issuer().challenge.expires = Some("1800000300".into());
        "the seller's clock is slow", pass("well-formed"), |run| {
            run.issuer().challenge.expires = after(-1);
            run.probe(UNPAID).gets(asks().header("date", "Fri, 15 Jan 2027 07:55:00 GMT"))
        };
        "free", fail("got 200"), |run| run.probe(UNPAID).gets(content());
        "401", fail("--header"), |run| run.probe(UNPAID).gets(status(401));
        "404", fail("check the URL"), |run| run.probe(UNPAID).gets(status(404));
        "no challenge", fail("no Payment challenge"), |run| run.probe(UNPAID).gets(asks_with("Basic realm=\"shop\""));
        "an empty id", fail("`id` is empty"), |run| run.issuer().challenge.id.clear();
        "a method in capitals", fail("lower case"), |run| run.issuer().challenge.method = "Stellar".into();
        "a gateway", error(Unreachable, "502"), |run| run.probe(UNPAID).gets(status(502));
        "a timeout", TIMED_OUT, |run| run.probe(UNPAID).gets(timeout());
    }
    MPP_21 {
        "canonical", pass("canonical"), |_| {};
        "flat opaque", pass("canonical"), |run| run.issuer().challenge.opaque = Some(encode(&json!({"a": "b"})));
        "unsorted", fail("key order"), |run| run.issuer().challenge.request = UNSORTED.into();
        "padded", fail("is padded"), |run| run.issuer().challenge.request = "e30=".into();
        "not base64url", fail("cannot be read"), |run| run.issuer().challenge.request = "!".into();
        "nested opaque", fail("more than strings"), |run| run.issuer().challenge.opaque = Some(encode(&json!({"a": 1})));
        "no challenge", skip(Dependency, "MPP-20"), |run| run.of(id::MPP_20, UNPAID).gets(status(402));
    }
    MPP_23 {
        "no-store on loopback", pass("TLS was not tested"), |_| {};
        "cacheable", fail("1 of 1"), |run| run.of(id::MPP_20, UNPAID).gets(uncached());
        "a later 402 is cacheable", fail("1 of 6"), |run| run.of(id::MPP_25, JUNK).gets(uncached());
        "a 400 is no challenge", pass("no-store"), |run| run.of(id::MPP_25, JUNK).gets(status(400));
    }
    MPP_24 {
        "all differ", pass("12 requests got 12"), |_| {};
        "shared within a millisecond", pass("same millisecond"), |run| collide(run, "2027-01-15T08:05:00.123Z");
        "shared within a second", fail("got 11 different"), |run| collide(run, "2027-01-15T08:05:00Z");
        "always the same", fail("a second apart"), |run| run.issuer().challenge.id = "same".into();
        "a rate limit that passed", pass("got 12"), |run| run.probe(TOGETHER).replies.insert(0, status(429));
        "a rate limit that stayed", error(Unreachable, "rate limit"), |run| run.probe(TOGETHER).replies[0] = status(429);
        "one got 500", error(Unreachable, "no id to compare"), |run| run.probe(TOGETHER).replies[0] = status(500);
        "too few", UNPROBED, |run| run.probe(TOGETHER).replies.pop();
    }
    MPP_25 {
        "each refused", pass("was refused"), |_| {};
        "the official SDK's type", pass("like the official SDK"), |run| run.probe(UNKNOWN_PAYLOAD).gets(refuses_as(ProblemCode::InvalidPayload));
        "another type", warn("not malformed-credential"), |run| run.probe(JUNK).gets(refuses());
        "no type", warn("no problem type"), |run| run.probe(JUNK).gets(asks());
        "served", fail("was accepted"), |run| run.probe(JUNK).gets(content());
        "500", fail("500 where 402 belongs"), |run| run.probe(JUNK).gets(status(500));
        "no new challenge", fail("no new challenge"), |run| run.probe(JUNK).gets(status(402));
        "a receipt", fail("with a receipt"), |run| run.probe(JUNK).gets(receipted(asks()));
        "dropped every time", fail("connection dropped"), |run| {
            run.probe(JUNK).gets_each(vec![dropped(); 6]);
            run.add(id::MPP_25, BETWEEN_CRASHES).gets(asks())
        };
        "dropped once", error(Unreachable, "broke"), |run| run.probe(JUNK).gets(dropped());
        "a firewall", error(Configuration, "gateway"), |run| run.probe(JUNK).gets(status(403));
        "the reason broke off", error(Unreachable, "broke off"), |run| run.probe(JUNK).gets(asks().truncated());
        "no Stellar challenge", pass("was not tried"), |run| run.issuer().challenge.method = "tempo".into();
        "one was not sent", UNPROBED, |run| run.without(UNKNOWN_PAYLOAD);
    }
    MPP_39 {
        "402 each time", pass("no variant"), |_| {};
        "the paid content", fail("without paying"), |run| run.probe(PATHS[3]).gets(content());
        "another page", warn("check that it is not"), |run| run.probe(PATHS[0]).gets(status(200).body("home"));
        "HEAD runs the handler", warn("may have run"), |run| run.probe(HEAD).gets(status(200));
        "one was not sent", UNPROBED, |run| run.without(HEAD);
    }
    MPP_40 {
        "402 after a sale", pass("still got 402"), |_| {};
        "a cache serves it", fail("got the paid content"), |run| run.probe(AFTER_SALE).gets(content());
        "a shared cache may", warn("shared cache"), |run| purchase(run).reply().headers.set("cache-control", "public");
        "nothing was sold", NO_CONTROL, |run| purchase(run).ends(End::Dead).gets(refuses());
    }
    MPP_41 {
        "no CORS", pass("CORS is off"), |_| {};
        "CORS for all of it", pass("another origin too"), |run| allows(run, "Authorization");
        "a wildcard leaves out Authorization", warn("a page cannot pay"), |run| allows(run, "*");
        "huge headers", warn("Node's fetch"), |run| run.probe(HEADER_SIZE).reads(HeaderSize { bytes: 17_000 });
        "a brief challenge", warn("lasts 5 s"), |run| run.issuer().challenge.expires = after(5);
    }
    MPP_42 {
        "a body", pass("no paid answer is an empty"), |_| {};
        "an empty 200", warn("has no body"), |run| purchase(run).reply().body.clear();
        "nothing was sold", NO_CONTROL, |run| purchase(run).ends(End::Dead).gets(refuses());
    }
}
