use super::*;
use crate::BETWEEN_CRASHES;
use crate::paywall::probe::{BROWSER, HEAD, PATHS};

const JUNK: &str = MALFORMED[3];

const DOUBLED: &str = PATHS[0];

fn crashes(run: &mut Script<Seller>, times: usize, reply: Reply, between: Reply) {
    run.probe(JUNK).gets_each(vec![reply; times]);
    run.add(id::X402_23, BETWEEN_CRASHES).gets(between);
}

/// A variant gets the paid content.
fn leaks(run: &mut Script<Seller>) -> &mut Script<Seller> {
    run.probe(DOUBLED).gets(status(200).body(CONTENT));
    run
}

tables! { Seller;
    X402_23 {
        "400 each time", pass("was refused"), |_| {};
        "402", pass("specification says 400"), |run| run.probe(MALFORMED[0]).gets(asks());
        "another 4xx", warn("refused with 422"), |run| run.probe(JUNK).gets(status(422));
        "served", fail("got 200"), |run| run.probe(MALFORMED[2]).gets(status(200));
        "500", fail("got 500"), |run| run.probe(MALFORMED[1]).gets(status(500));
        "dropped every time", fail("connection dropped"), |run| crashes(run, 6, dropped(), asks());
        "502 every time", fail("got 502"), |run| crashes(run, 6, status(502), asks());
        "dropped too few times", error(Unreachable, "broke"), |run| crashes(run, 5, dropped(), asks());
        "down for everyone", error(Unreachable, "broke"), |run| crashes(run, 6, dropped(), dropped());
        "a firewall", error(Configuration, "gateway"), |run| run.probe(JUNK).gets(status(403));
        "a timeout", TIMED_OUT, |run| run.probe(JUNK).gets(timeout());
        "one was not sent", UNPROBED, |run| run.without(JUNK);
        "a failure outranks a gap", fail("got 500"), |run| run.without(JUNK).probe(MALFORMED[0]).gets(status(500));
    }
    X402_24 {
        "402 each time", pass("no variant"), |_| {};
        "404", pass("no variant"), |run| run.probe(DOUBLED).gets(status(404));
        "a redirect", pass("no variant"), |run| run.probe(DOUBLED).gets(status(308));
        "blocked", pass("no variant"), |run| run.probe(BROWSER).gets(status(403));
        "a browser's paywall", pass("older official SDKs"), |run| run.probe(BROWSER).gets(status(402));
        "other content", warn("check that it is not"), |run| run.probe(DOUBLED).gets(status(200).body("a home page"));
        "two empty bodies", warn("check that it is not"), |run| { run.purchase().gets(serves().body("")); run.probe(DOUBLED).gets(status(200)) };
        "nothing was to be bought", warn("check that it is not"), |run| leaks(run).options.read_only = true;
        "the paid content", fail("got the paid content"), |run| leaks(run);
        "the same for a browser", fail("got the paid content"), |run| run.probe(BROWSER).gets(status(200).body(CONTENT));
        "HEAD is open", warn("may have run"), |run| run.probe(HEAD).gets(status(200));
        "HEAD gives the link", fail("the paid Location"), |run| {
            run.purchase().gets(redirects());
            run.probe(HEAD).gets(status(303).header("location", LINK))
        };
        "HEAD leads elsewhere", warn("check where it leads"), |run| {
            run.purchase().gets(redirects());
            run.probe(HEAD).gets(status(303).header("location", "[redacted 2]"))
        };
        "a link, and the purchase timed out", error(Unreachable, "no paid response"), |run| {
            run.purchase().gets(timeout());
            run.probe(HEAD).gets(status(303).header("location", LINK))
        };
        "a link, and nothing was to be bought", warn("check where it leads"), |run| {
            run.probe(DOUBLED).gets(status(303).header("location", LINK));
            run.options.read_only = true
        };
        "an encoded slash", fail("encoded-slash"), |run| run.probe(PATHS[3]).gets(status(200).body(CONTENT));
        "the goods in a 402", fail("got the paid content"), |run| run.probe(DOUBLED).gets(asks().body(CONTENT));
        "no HEAD was tried", UNPROBED, |run| run.without(HEAD);
        "a bare 402", fail("no PAYMENT-REQUIRED"), |run| run.probe(DOUBLED).gets(status(402));
        "the purchase broke off", error(Unreachable, "no whole paid response"), |run| leaks(run).purchase().gets(serves().body("the").truncated());
        "the purchase timed out", error(Unreachable, "no whole paid response"), |run| leaks(run).purchase().gets(timeout());
        "a timeout", TIMED_OUT, |run| run.probe(DOUBLED).gets(timeout());
        "no trailing slash was tried", UNPROBED, |run| run.without(PATHS[1]);
        "no browser's request", UNPROBED, |run| run.without(BROWSER);
    }
}
