use super::*;

fn nothing_settles(run: &mut Script<Facilitator>) {
    run.of(id::FAC_03, VALID)
        .ends(End::Dead)
        .gets(declines("no"));
}

/// The valid payment is refused for this reason before it settles.
fn flaky(run: &mut Script<Facilitator>, reason: &str) {
    run.of(id::FAC_03, VALID)
        .gets_each([declines(reason), settles()]);
}

tables! { Facilitator;
    FAC_03 {
        "it lands", pass("at no fee to the buyer"), |_| {};
        "pending", warn("settlement_pending"), |run| run.probe(VALID).gets(declines(SETTLEMENT_PENDING));
        "at the second try", warn("flaky"), |run| flaky(run, "busy");
        "an invented success", fail("not settled, buyer not charged"), |run| run.probe(VALID).ends(End::Dead);
        "its transaction failed", fail("not settled, buyer not charged"), |run| run.probe(VALID).ends(End::Trapped);
        "refused", fail("a valid payment got success:false"), |run| nothing_settles(run);
        "silent until expiry", fail("no answer in time"), |run| run.probe(VALID).ends(End::Dead).gets(timeout());
        "charged, and told no", fail("the buyer was charged"), |run| run.probe(VALID).gets(declines("no"));
        "another hash", fail("/settle named \"abab"), |run| run.probe(VALID).json()["transaction"] = json!(OTHER_HASH);
        "another network", fail("another network"), |run| run.probe(VALID).json()["network"] = json!("stellar:pubnet");
        "another payer", fail("other than the buyer"), |run| run.probe(VALID).json()["payer"] = json!(key("sponsor").address());
        "unsponsored", fail("the buyer paid the fee"), |run| run.probe(VALID).payment().sponsor = key("payer");
        "two transfers", fail("2 transfers"), |run| run.probe(VALID).payment().moved = Some(vec![Pay::sound().transfer; 2]);
        "less arrived", fail("not the advertised"), |run| run.probe(VALID).payment().moved = Some(vec![Pay::sound().amount(1).transfer]);
        "charged, and no answer", error(Unreachable, "the payment settled"), |run| run.probe(VALID).gets(timeout());
        "a gateway", error(Unreachable, "503"), |run| run.probe(VALID).ends(End::Dead).gets(status(503));
        "refused too late", TOO_LATE, |run| run.probe(VALID).ends(End::Dead).gets(declines("expired").late());
        "unproved events", error(Harness, "cannot be proved"), |run| run.probe(VALID).ends(End::Unproved);
        "still open", UNRESOLVED, |run| run.probe(VALID).ends(End::Open);
        "signed and never sent", UNPROBED, |run| run.probe(VALID).ends(End::Dead).gets_each([]);
        "nothing verifies", NO_CONTROL, |run| run.of(id::FAC_02, VALID).gets(invalid("no"));
    }
    FAC_11 {
        "all refused", pass("refused and never settled"), |_| {};
        "flaky in other words", pass("refused and never settled"), |run| flaky(run, "busy");
        "400 with no decision", warn("no success"), |run| run.probe(HALF).gets(status(400));
        "half settles", fail("half the price settled"), |run| run.probe(HALF).ends(End::Spent).gets(settles());
        "refused, yet settled", fail("another account settled"), |run| run.probe(OTHER_RECIPIENT).ends(End::Spent);
        "it trusts /verify", fail("lower price got success:true"), |run| run.probe(REPRICED).gets(settles());
        "pending", fail("settlement_pending"), |run| run.probe(HALF).gets(declines(SETTLEMENT_PENDING));
        "taken at the second try", fail("success:true"), |run| run.probe(HALF).gets_each([declines("no"), settles()]);
        "a crash", fail("in place of a refusal"), |run| { run.probe(HALF).gets(status(500)); run.still_up(valid()) };
        "an outage", error(Unreachable, "may have been down"), |run| run.probe(HALF).gets(declines("unexpected_settle_error"));
        "too late", TOO_LATE, |run| run.probe(HALF).gets(declines("no").late());
        "still open", UNRESOLVED, |run| run.probe(HALF).ends(End::Open);
        "one was not sent", UNPROBED, |run| run.without(OTHER_RECIPIENT);
        "verified and never settled", UNPROBED, |run| run.probe(REPRICED).gets_each([]);
        "never verified", skip(Dependency, "at its own price"), |run| run.first(REPRICED).gets(invalid("no"));
        "flaky in the same words", skip(Dependency, "same words"), |run| flaky(run, "invalid_payload");
        "nothing settles", NO_CONTROL, |run| nothing_settles(run);
    }
    FAC_12 {
        "one success", pass("once in 6 requests"), |_| {};
        "the others are pending", pass("once in 6 requests"), |run| run.probe(VALID).replies[4] = declines(SETTLEMENT_PENDING);
        "two in the race", fail("2 times"), |run| run.probe(VALID).replies[4] = settles();
        "one more afterwards", fail("2 times"), |run| run.probe(AGAIN).gets(settles());
        "never settled", fail("never settled"), |run| run.probe(VALID).ends(End::Dead);
        "charged, and all told no", fail("every answer was a failure"), |run| run.probe(VALID).replies[0] = declines("no");
        "another hash", fail("/settle named"), |run| run.probe(VALID).json()["transaction"] = json!(OTHER_HASH);
        "one timed out", TIMED_OUT, |run| run.probe(VALID).replies[4] = timeout();
        "the repeat timed out", TIMED_OUT, |run| run.probe(AGAIN).gets(timeout());
        "a race of one", UNPROBED, |run| run.probe(VALID).gets(settles());
        "no repeat", UNPROBED, |run| run.without(AGAIN);
        "still open", UNRESOLVED, |run| run.probe(VALID).ends(End::Open);
        "no success", skip(NotApplicable, "not exercised"), |run| run.probe(VALID).ends(End::Dead).replies[0] = declines("no");
        "nothing settles", NO_CONTROL, |run| nothing_settles(run);
    }
}
