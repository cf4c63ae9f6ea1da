use super::*;

const OUTAGE: &str = "unexpected_verify_error";

/// The terms and the purchase are for 1 base unit, so half is never sent.
fn cheapest(run: &mut Script<Seller>) {
    run.without(HALF).terms()["amount"] = json!("1");
    for pay in run.steps.iter_mut().filter_map(|it| it.pay.as_mut()) {
        pay.transfer.amount = 1;
    }
    run.of(id::X402_31, OTHER_RECIPIENT).reply().json["accepts"][0]["amount"] = json!("1");
}

fn nothing_accepted(run: &mut Script<Seller>) {
    run.purchase().ends(End::Dead).gets(asks());
}

tables! { Seller;
    X402_07 {
        "refused", pass("refused (402)"), |_| {};
        "400", pass("refused (400)"), |run| run.probe(CORRUPTED).gets(status(400));
        "the chain refused it", pass("refused (402)"), |run| run.probe(CORRUPTED).ends(End::Trapped).gets(unsettled("failed"));
        "an error that a later sale rules out", pass("refused (402)"), |run| { run.probe(CORRUPTED).gets(refuses(OUTAGE)); run.include(id::X402_26) };
        "500", warn("with 500"), |run| run.probe(CORRUPTED).gets(status(500));
        "served", fail("accepted (200)"), |run| run.probe(CORRUPTED).gets(serves());
        "204", fail("accepted (204)"), |run| run.probe(CORRUPTED).gets(status(204));
        "served once of two times", fail("accepted (200)"), |run| run.probe(CORRUPTED).gets_each([serves(), asks()]);
        "an outage", error(Unreachable, "may have been down"), |run| run.probe(CORRUPTED).gets(refuses(OUTAGE));
        "a firewall", error(Configuration, "gateway"), |run| run.probe(CORRUPTED).gets(status(403));
        "a rate limit", error(Unreachable, "rate limit"), |run| run.probe(CORRUPTED).gets(status(429));
        "a timeout", TIMED_OUT, |run| run.probe(CORRUPTED).gets(timeout());
        "too late", TOO_LATE, |run| run.probe(CORRUPTED).gets(asks().late());
        "at an unknown ledger", error(Harness, "could not tell"), |run| run.probe(CORRUPTED).reply().ledger = None;
        "shorter-lived than the purchase", error(Harness, "expired sooner"), |run| run.probe(CORRUPTED).payment().expiry -= 1;
        "still open", UNRESOLVED, |run| run.probe(CORRUPTED).ends(End::Open);
        "signed and never sent", UNPROBED, |run| run.probe(CORRUPTED).gets_each([]);
        "sold once", skip(ResourceConsumed, "409"), |run| run.probe(CORRUPTED).challenge = Some(status(409));
        "it refuses everything", NO_CONTROL, |run| nothing_accepted(run);
    }
    X402_09 {
        "refused", pass("refused (402)"), |_| {};
        "500", warn("with 500"), |run| run.probe(HALF).gets(status(500));
        "served", fail("accepted (200)"), |run| run.probe(HALF).gets(serves());
        "served and settled", fail("and settled in"), |run| run.probe(HALF).ends(End::Spent).gets(serves());
        "refused, yet settled", fail("not served, yet settled"), |run| run.probe(HALF).ends(End::Spent);
        "no answer, yet settled", fail("not served, yet settled"), |run| run.probe(HALF).ends(End::Spent).gets(timeout());
        "still open", UNRESOLVED, |run| run.probe(HALF).ends(End::Open);
        "too late", TOO_LATE, |run| run.probe(HALF).gets(asks().late());
        "nothing is less", skip(NotApplicable, "1 base unit"), |run| cheapest(run);
        "it refuses everything", NO_CONTROL, |run| nothing_accepted(run);
    }
    X402_10 {
        "refused", pass("refused (402)"), |_| {};
        "500", warn("with 500"), |run| run.probe(EXPIRED).gets(status(500));
        "served", fail("accepted (200)"), |run| run.probe(EXPIRED).gets(serves());
        "an outage", error(Unreachable, "may have been down"), |run| run.probe(EXPIRED).gets(refuses(OUTAGE));
        "a gateway", error(Unreachable, "502"), |run| run.probe(EXPIRED).gets(status(502));
        "it refuses everything", NO_CONTROL, |run| nothing_accepted(run);
    }
    X402_11 {
        "refused and unspent", pass("refused with 422"), |_| {};
        "its own 403", pass("refused with 403"), |run| run.probe(VALID).gets(status(403));
        "charged", fail("yet its payment settled"), |run| run.probe(VALID).ends(End::Spent);
        "charged, then 402", fail("yet its payment settled"), |run| run.probe(VALID).ends(End::Spent).gets(asks());
        "served", fail("was served"), |run| run.probe(VALID).ends(End::Spent).gets(serves());
        "charged, and no answer", TIMED_OUT, |run| run.probe(VALID).ends(End::Spent).gets(timeout());
        "still open", UNRESOLVED, |run| run.probe(VALID).ends(End::Open);
        "too late", TOO_LATE, |run| run.probe(VALID).gets(status(422).late());
        "no such request", skip(NotApplicable, "--reject-header"), |run| run.without(VALID).options.reject = None;
        "paid upfront", skip(NotApplicable, "declares"), |run| run.without(VALID).terms()["extra"]["paymentFlow"] = json!("upfront");
        "refused before the paywall", skip(NotApplicable, "before payment"), |run| run.probe(VALID).challenge = Some(status(400));
        "the payment was refused", skip(NotApplicable, "turned down"), |run| run.probe(VALID).gets(asks());
        "it refuses everything", NO_CONTROL, |run| nothing_accepted(run);
    }
    X402_30 {
        "all refused", pass("price plus 1 was refused"), |_| {};
        "an excess above the cap", pass("plus 1 was not tried"), |run| run.probe(EXCESS).reads("it is too dear");
        "500", warn("with 500"), |run| run.probe(EXCESS).gets(status(500));
        "any recipient", fail("another account"), |run| run.probe(OTHER_RECIPIENT).gets(serves());
        "any token", fail("another token"), |run| run.probe(OTHER_ASSET).gets(serves());
        "at least the price", fail("plus 1"), |run| run.probe(EXCESS).gets(serves());
        "refused, yet settled", fail("yet settled"), |run| run.probe(OTHER_ASSET).ends(End::Spent);
        "a failure outranks a gap", fail("plus 1"), |run| run.without(OTHER_ASSET).probe(EXCESS).gets(serves());
        "an excuse hides no payment", fail("plus 1"), |run| run.probe(EXCESS).gets(serves()).reading = Some(json!("too dear"));
        "no other recipient", UNPROBED, |run| run.without(OTHER_RECIPIENT);
        "no other token", UNPROBED, |run| run.without(OTHER_ASSET);
        "no excess", UNPROBED, |run| run.without(EXCESS);
        "one is still open", UNRESOLVED, |run| run.probe(EXCESS).ends(End::Open);
        "it refuses everything", NO_CONTROL, |run| nothing_accepted(run);
    }
    X402_31 {
        "both refused", pass("rewrote payTo was refused"), |_| {};
        "nothing is less", pass("the price was not tried"), |run| cheapest(run);
        "500", warn("with 500"), |run| run.probe(HALF).gets(status(500));
        "the buyer's price", fail("rewrote the price"), |run| run.probe(HALF).ends(End::Spent).gets(serves());
        "the buyer's payTo", fail("rewrote payTo"), |run| run.probe(OTHER_RECIPIENT).gets(serves());
        "no lower price", UNPROBED, |run| run.without(HALF);
        "no other payTo", UNPROBED, |run| run.without(OTHER_RECIPIENT);
        "it refuses everything", NO_CONTROL, |run| nothing_accepted(run);
    }
}
