use super::*;
use crate::EXPECTED_BODY;
use crate::paywall::probe::AFTER_SALE;

fn cached<'a>(run: &'a mut Script<Seller>, directives: &str) -> &'a mut Step {
    let reply = serves().header("cache-control", directives);
    run.purchase().gets(reply)
}

/// The purchase is the third exchange, after the opening and its own challenge.
fn sought(run: &mut Script<Seller>, outcome: &str) {
    let reading = json!({"e1": "missing", "e3": outcome});
    run.add(id::X402_34, EXPECTED_BODY).reads(reading);
}

tables! { Seller;
    X402_33 {
        "402 again", pass("still got 402"), |_| {};
        "private", pass("still got 402"), |run| cached(run, "private, max-age=60");
        "no lifetime for shared caches", pass("still got 402"), |run| cached(run, "s-maxage=0");
        "public", warn("shared cache"), |run| cached(run, "Public, max-age=60");
        "a lifetime for shared caches", warn("shared cache"), |run| cached(run, "s-maxage=60");
        "other content", warn("check that it is not"), |run| run.probe(AFTER_SALE).gets(status(200).body("a teaser"));
        "a cached copy", fail("got the paid content"), |run| run.probe(AFTER_SALE).gets(serves());
        "a cached redirect", fail("got the paid content"), |run| {
            run.purchase().gets(redirects());
            run.probe(AFTER_SALE).gets(redirects())
        };
        "cached after the second sale", fail("got the paid content"), |run| run.of(id::X402_29, VALID).challenge = Some(serves());
        "a timeout", TIMED_OUT, |run| run.probe(AFTER_SALE).gets(timeout());
        "nothing was sold", NO_CONTROL, |run| run.purchase().ends(End::Dead).gets(asks());
    }
    X402_34 {
        "a body", pass("no paid answer is"), |_| {};
        "204", pass("no paid answer is"), |run| run.purchase().gets(serves().body("")).reply().status = Some(204);
        "a redirect", pass("no paid answer is"), |run| run.purchase().gets(redirects());
        "an empty 200", warn("has no body"), |run| run.purchase().gets(serves().body(""));
        "a stream that throws", warn("has no body"), |run| run.purchase().gets(serves().body("").truncated());
        "the expected text", pass("holds the expected"), |run| sought(run, "found");
        "other text", fail("without the expected"), |run| sought(run, "missing");
        "it breaks off", fail("without the expected"), |run| sought(run, "broke-off");
        "we stopped reading", error(Unreachable, "stalled"), |run| sought(run, "unread");
    }
}
