use super::*;

const FIRST: &str = OVERDRAWN[0];
const SECOND: &str = OVERDRAWN[1];

fn priced_in_xlm(run: &mut Script<Seller>) {
    run.without(FIRST).without(SECOND).terms()["asset"] = json!(NETWORK.xlm());
    run.purchase().pays(Pay::sound().in_xlm().spent());
}

/// The replay of a purchase that had to carry an identifier.
fn identified(run: &mut Script<Seller>) -> &mut Step {
    run.advertise_identifier(true);
    run.purchase().edits(|it| identify(it, IDENTIFIER));
    run.probe(REPLAY)
}

tables! { Seller;
    X402_08 {
        "refused", pass("refused (402)"), |_| {};
        "500", warn("with 500"), |run| run.probe(REPLAY).gets(status(500));
        "served again", fail("served twice"), |run| run.probe(REPLAY).gets(serves());
        "served once of two times", fail("served twice"), |run| run.probe(REPLAY).gets_each([serves(), asks()]);
        "an outage", error(Unreachable, "may have been down"), |run| run.probe(REPLAY).gets(refuses("unexpected_verify_error"));
        "a timeout", TIMED_OUT, |run| run.probe(REPLAY).gets(timeout());
        "too late", TOO_LATE, |run| run.probe(REPLAY).gets(asks().late());
        "an advertised identifier excuses nothing", fail("served twice"), |run| { run.advertise_identifier(false); run.probe(REPLAY).gets(serves()) };
        "under a new identifier", fail("served twice"), |run| identified(run).edits(|it| identify(it, "pay_of_the_replay_0")).gets(serves());
        "under the same identifier", error(Harness, "kept the purchase's"), |run| identified(run).edits(|it| identify(it, IDENTIFIER)).gets(serves());
        "nothing to replay", NO_CONTROL, |run| run.purchase().ends(End::Dead).gets(asks());
    }
    X402_28 {
        "stored, then 409", pass("got 409"), |_| {};
        "the resend is refused", fail("got 402, not the stored"), |run| run.probe(REPLAY).gets(asks());
        "the resend runs again", fail("other content"), |run| run.probe(REPLAY).gets(serves().body("fresh"));
        "charged twice", fail("charged twice"), |run| run.probe(SAME_ID).ends(End::Spent).gets(serves());
        "409, yet charged", fail("charged twice"), |run| run.probe(SAME_ID).ends(End::Spent);
        "no conflict", fail("got 200, not 409"), |run| run.probe(SAME_ID).gets(serves());
        "a response broke off", error(Unreachable, "cannot be compared"), |run| run.probe(REPLAY).gets(serves().body("the").truncated());
        "the resend timed out", TIMED_OUT, |run| run.probe(REPLAY).gets(timeout());
        "the first timed out", TIMED_OUT, |run| run.probe(VALID).gets(timeout());
        "the new payment came late", TOO_LATE, |run| run.probe(SAME_ID).gets(asks().late());
        "the new payment is open", UNRESOLVED, |run| run.probe(SAME_ID).ends(End::Open);
        "no resend", UNPROBED, |run| run.without(REPLAY);
        "no new payment", UNPROBED, |run| run.without(SAME_ID);
        "not advertised", skip(NotApplicable, "does not advertise"), |run| run.challenge()["extensions"].take();
        "the first is refused", skip(Dependency, "nothing to repeat"), |run| run.probe(VALID).ends(End::Dead).gets(asks());
    }
    X402_29 {
        "served once", pass("served once"), |_| {};
        "served twice", fail("served 2 times"), |run| run.probe(VALID).replies[4] = serves();
        "twice, beside a timeout", fail("served 2 times"), |run| run.probe(VALID).gets_each([serves(), timeout(), serves()]);
        "never settled", fail("never settled"), |run| run.probe(VALID).ends(End::Dead);
        "one timed out", TIMED_OUT, |run| run.probe(VALID).replies[4] = timeout();
        "one was rate limited", error(Unreachable, "rate limit"), |run| run.probe(VALID).replies[4] = status(429);
        "a race of one", UNPROBED, |run| run.probe(VALID).gets(serves());
        "still open", UNRESOLVED, |run| run.probe(VALID).ends(End::Open);
        "an identifier is required", skip(NotApplicable, "was not tried"), |run| run.without(VALID).advertise_identifier(true);
        "none was served", skip(NotApplicable, "not exercised"), |run| run.probe(VALID).ends(End::Dead).replies[0] = asks();
        "it refuses everything", NO_CONTROL, |run| run.purchase().ends(End::Dead).gets(asks());
    }
    X402_32 {
        "one settles and is served", pass("was not served"), |_| {};
        "the other fails on chain", pass("was not served"), |run| run.probe(SECOND).ends(End::Trapped);
        "both are served", fail("failed to settle was served"), |run| run.probe(SECOND).gets(serves());
        "the wrong one is served", fail("failed to settle was served"), |run| run.probe(FIRST).ends(End::Dead);
        "a timeout", TIMED_OUT, |run| run.probe(SECOND).gets(timeout());
        "served, and still open", UNRESOLVED, |run| run.probe(SECOND).ends(End::Open).gets(serves());
        "one was not sent", UNPROBED, |run| run.without(SECOND);
        "refused at verification", skip(NotApplicable, "before settlement"), |run| run.probe(SECOND).gets(asks());
        "both settle", skip(NotApplicable, "both payments settled"), |run| run.probe(SECOND).ends(End::Spent).gets(serves());
        "a price in XLM", skip(NotApplicable, "own coin"), |run| priced_in_xlm(run);
    }
}
