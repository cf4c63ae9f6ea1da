use super::*;

tables! { Charge;
    MPP_31 {
        "all refused", pass("a replayed credential was refused"), |_| {};
        "the official SDK's type", pass("like the official SDK"), |run| run.probe(REPLAY).gets(refuses());
        "a replay", fail("served twice"), |run| run.probe(REPLAY).gets(serves());
        "under a new challenge", fail("served twice"), |run| run.probe(USED_PAYMENT).gets(serves());
        "a second payment", fail("used challenge was accepted"), |run| run.probe(USED_CHALLENGE).ends(End::Spent).gets(serves());
        "refused too late", LATE, |run| run.probe(REPLAY).gets(refuses().late());
        "a timeout", TIMED_OUT, |run| run.probe(USED_PAYMENT).gets(timeout());
        "one was not sent", UNPROBED, |run| run.without(USED_CHALLENGE);
        "nothing to replay", NO_CONTROL, |run| nothing_accepted(run);
    }
    MPP_32 {
        "each served once", pass("served once"), |_| {};
        "one credential twice", fail("connections was served 2 times"), |run| run.probe(ONE_CREDENTIAL).replies[4] = serves();
        "one payment twice", fail("challenges was served 2 times"), |run| run.probe(ONE_PAYMENT).replies[4] = serves();
        "never settled", fail("never settled"), |run| run.probe(ONE_PAYMENT).ends(End::Dead);
        "one timed out", TIMED_OUT, |run| run.probe(ONE_PAYMENT).replies[4] = timeout();
        "half a race", skip(NotApplicable, "not exercised"), |run| run.probe(ONE_PAYMENT).ends(End::Dead).replies[0] = refuses();
        "nobody won before it expired", LATE, |run| run.probe(ONE_PAYMENT).ends(End::Dead).replies[0] = refuses().late();
        "one round only", UNPROBED, |run| run.without(ONE_PAYMENT);
        "it refuses everything", NO_CONTROL, |run| nothing_accepted(run);
    }
    MPP_37 {
        "only the valid one is served", pass("another key was refused"), |_| {};
        "a plain hash", pass("an unknown hash was refused"), |run| run.without(OTHER_SIGNER).unsponsored(&["transaction", "hash"]);
        "any hash", fail("unknown hash was accepted"), |run| run.probe(UNKNOWN_HASH).gets(serves());
        "any amount", fail("1 base unit was accepted"), |run| run.probe(ONE_UNIT).gets(serves());
        "any recipient", fail("someone else was accepted"), |run| run.probe(OTHER_RECIPIENT).gets(serves());
        "any signer", fail("another key was accepted"), |run| run.without(VALID).probe(OTHER_SIGNER).gets(serves());
        "the valid one is refused", fail("paid, not served"), |run| run.probe(VALID).gets(refuses());
        "a transfer that never landed", error(Harness, "never reached the chain"), |run| run.probe(ONE_UNIT).ends(End::Dead);
        "one was not sent", UNPROBED, |run| run.without(UNKNOWN_HASH);
        "no push", skip(NotApplicable, "no pushed payments"), |run| run.unsponsored(&["transaction"]);
    }
    MPP_38 {
        "all refused", pass("pulled payment was refused"), |_| {};
        "a pull that never settled", pass("was not tried"), |run| run.purchase().ends(End::Dead);
        "used again", fail("served twice"), |run| run.probe(USED_PAYMENT).gets(serves());
        "upper case", fail("upper case was accepted"), |run| run.probe(UPPER_CASE).gets(serves());
        "a pulled hash", fail("pulled payment was accepted"), |run| run.probe(PULLED_HASH).gets(serves());
        "one was not sent", UNPROBED, |run| run.without(UPPER_CASE);
        "no push was served", NO_CONTROL, |run| run.of(id::MPP_37, VALID).gets(refuses());
    }
}
