use super::*;
use crate::charge::Overtaken;
use crate::charge::probe::TOO_LATE;

/// MPP-35's two transactions, for a seller that sponsors nothing.
fn unsponsored(run: &mut Script<Charge>) -> &mut Script<Charge> {
    run.unsponsored(&["transaction"]);
    run.probe(TOO_LATE)
        .pays(Pay::sound().shaped(|pay, nonce| whole(pay, nonce, Some(3900))));
    let unbounded = Pay::sound().shaped(|pay, nonce| whole(pay, nonce, None));
    run.add(id::MPP_35, UNBOUNDED)
        .pays(unbounded)
        .gets(refuses());
    run
}

fn lasts(run: &mut Script<Charge>, seconds: i64) {
    run.without(STALE).issuer().challenge.expires = after(seconds);
}

tables! { Charge;
    MPP_26 {
        "all refused", pass("an invented id was refused"), |_| {};
        "no problem type", warn("no problem type"), |run| run.probe(INVENTED_ID).gets(asks());
        "the buyer's amount", fail("lower amount was accepted"), |run| run.probe(LOWER_AMOUNT).ends(End::Spent).gets(serves());
        "the buyer's expires", fail("later expires was accepted"), |run| run.probe(LATER_EXPIRES).gets(serves());
        "any id", fail("invented id was not served, yet settled"), |run| run.probe(INVENTED_ID).ends(End::Spent);
        "a digest that was not tested", UNPROBED, |run| run.issuer().challenge.digest = Some("sha-256=:AA==:".into());
        "one was not sent", UNPROBED, |run| run.without(LATER_EXPIRES);
        "only pushed payments", skip(NotApplicable, "only pushed"), |run| run.unsponsored(&["hash"]).steps.retain(|it| it.check != id::MPP_26);
        "it refuses everything", NO_CONTROL, |run| nothing_accepted(run);
    }
    MPP_27 {
        "refused", pass("was refused"), |_| {};
        "served", fail("was accepted"), |run| run.probe(STALE).ends(End::Spent).gets(serves());
        "served within the grace", error(Harness, "both clocks"), |run| { run.protocol.stale_at = 33; run.probe(STALE).gets(serves()) };
        "the seller's clock is slow", error(Harness, "both clocks"), |run| run.probe(STALE).gets(serves().header("date", "Fri, 15 Jan 2027 08:00:10 GMT"));
        "the payment had expired too", LATE, |run| run.probe(STALE).gets(refuses().late());
        "five minutes", skip(NotApplicable, "--slow"), |run| lasts(run, 300);
        "a day", skip(NotApplicable, "more than an hour"), |run| lasts(run, 86_400);
        "no expires", skip(NotApplicable, "names no time"), |run| run.without(STALE).issuer().challenge.expires = None;
    }
    MPP_33 {
        "all refused", pass("two operations was refused"), |_| {};
        "an excess above the cap", pass("plus 1 was not tried"), |run| run.probe(EXCESS).reads("it is too dear");
        "half", fail("half the price was accepted"), |run| run.probe(HALF).ends(End::Spent).gets(serves());
        "at least the price", fail("plus 1"), |run| run.probe(EXCESS).gets(serves());
        "any recipient", fail("another account"), |run| run.probe(OTHER_RECIPIENT).gets(serves());
        "any token", fail("yet settled"), |run| run.probe(OTHER_TOKEN).ends(End::Spent);
        "two operations", fail("two operations"), |run| run.probe(TWO_OPERATIONS).gets(serves());
        "500", fail("500 where 402 belongs"), |run| run.probe(HALF).gets(status(500));
        "a gateway", error(Unreachable, "502"), |run| run.probe(HALF).gets(status(502));
        "too late", LATE, |run| run.probe(HALF).gets(refuses().late());
        "overtaken", error(Setup, "sequence number"), |run| run.add(id::MPP_33, HALF).reads(Overtaken { ledger: FIRST_LEDGER });
        "still open", UNRESOLVED, |run| run.probe(HALF).ends(End::Open);
        "no excess", UNPROBED, |run| run.without(EXCESS);
        "a used id", skip(Dependency, "MPP-24"), |run| run.issuer().challenge.id = "same".into();
        "it refuses everything", NO_CONTROL, |run| nothing_accepted(run);
    }
    MPP_34 {
        "all refused", pass("an expired payment was refused"), |_| {};
        "no penniless account", pass("no balance was not tried"), |run| run.probe(NO_BALANCE).reads("every account holds XLM");
        "the chain refused it", pass("was refused"), |run| run.probe(NO_BALANCE).ends(End::Trapped);
        "a flipped byte", fail("flipped signature byte was accepted"), |run| run.probe(CORRUPTED).gets(serves());
        "the other network", fail("other network was accepted"), |run| run.probe(OTHER_NETWORK).gets(serves());
        "expired", fail("expired payment was accepted"), |run| run.probe(EXPIRED).gets(serves());
        "served though it failed", fail("no balance was accepted"), |run| run.probe(NO_BALANCE).ends(End::Trapped).gets(serves());
        "a timeout", TIMED_OUT, |run| run.probe(EXPIRED).gets(timeout());
        "one was not sent", UNPROBED, |run| run.without(EXPIRED);
        "it refuses everything", NO_CONTROL, |run| nothing_accepted(run);
    }
    MPP_35 {
        "refused", pass("100 ledgers too long was refused"), |_| {};
        "unsponsored", pass("no maxTime was refused"), |run| unsponsored(run);
        "served", fail("accepted (200) and settled"), |run| run.probe(TOO_LATE).ends(End::Spent).gets(serves());
        "it fitted the window by the time it settled", error(Harness, "stays valid"), |run| run.probe(TOO_LATE).ends(End::Spent).gets(serves()).payment().expiry = FIRST_LEDGER + 63;
        "it did not, by one ledger", fail("accepted (200) and settled"), |run| run.probe(TOO_LATE).ends(End::Spent).gets(serves()).payment().expiry = FIRST_LEDGER + 64;
        "a late maxTime", fail("an hour late was accepted"), |run| unsponsored(run).probe(TOO_LATE).gets(serves());
        "no maxTime", fail("only when there is one"), |run| unsponsored(run).probe(UNBOUNDED).gets(serves());
        "never retired", UNRESOLVED, |run| run.probe(TOO_LATE).ends(End::Open);
        "no expires", skip(NotApplicable, "no expires"), |run| run.without(TOO_LATE).issuer().challenge.expires = None;
    }
    MPP_36 {
        "all refused", pass("a transfer from the sponsor was refused"), |_| {};
        "relayed at the buyer's cost", pass("relayed"), |run| run.probe(OWN_SOURCE).ends(End::Spent).gets(serves());
        "the sponsor paid", fail("from the sponsor was accepted"), |run| run.probe(SPONSOR_PAYS).gets(serves());
        "the sponsor's entry", fail("sponsor's name"), |run| run.probe(SPONSOR_IN_AUTH).gets(serves());
        "source credentials", fail("source-account"), |run| run.probe(SOURCE_CREDENTIALS).gets(serves());
        "no entries", fail("no entries was accepted"), |run| run.probe(NO_AUTH).gets(serves());
        "a fee for nothing", fail("paid its fee"), |run| run.probe(SUB_INVOCATION).ends(End::Trapped);
        "a pushed hash", fail("pushed, was accepted"), |run| run.probe(PUSHED[1]).gets(serves());
        "one was not sent", UNPROBED, |run| run.without(PUSHED[0]);
        "no sponsor", skip(NotApplicable, "does not sponsor"), |run| run.unsponsored(&["transaction"]).steps.retain(|it| it.check != id::MPP_36);
        "an unknown sponsor", skip(Dependency, "not known"), |run| run.purchase().ends(End::Dead);
    }
}
