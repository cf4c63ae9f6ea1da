use super::*;

fn waits(run: &mut Script<Channel>, ledgers: u32) {
    run.without(ON_CHAIN).state(id::MPP_10)["refundWaitingPeriod"] = json!(ledgers);
}

tables! { Channel;
    MPP_53 {
        "refused", pass("retire this channel"), |_| {};
        "served", fail("was accepted"), |run| run.probe(OVERDRAWN).gets(serves());
        "refused, yet counted", fail("became the seller's total"), |run| run.drifts(OVERDRAWN, DEPOSIT + 1 - PRICE);
        "topped up", error(Setup, "topped up"), |run| run.state(id::MPP_53)["balance"] = json!((2 * DEPOSIT).to_string());
        "not allowed", skip(NotApplicable, "needs --allow-destructive"), |run| run.options.channel.allow_destructive = false;
        "no channel named", skip(NotApplicable, "needs --destructive-channel"), |run| run.options.channel.destructive_channel = None;
        "another channel named", skip(NotApplicable, "but the seller advertises"), |run| run.options.channel.destructive_channel = Some(NETWORK.xlm().into());
    }
    MPP_55 {
        "refused", pass("kept working"), |_| {};
        "carried out", fail("took 100000 of the 200000"), |run| run.redeems(id::MPP_55, PRICE);
        "served", fail("was accepted"), |run| run.probe(STALE_CLOSE).gets(serves());
        "refused, yet closed", fail("no longer open"), |run| run.state(id::MPP_55)["closeLedger"] = json!(FIRST_LEDGER);
        "the channel stops", fail("so was the next valid voucher"), |run| run.probe(AFTERWARDS).gets(refuses());
        "another buyer", DISTURBED, |run| run.drifts(AFTERWARDS, PRICE).probe(AFTERWARDS).gets(refuses());
        "no voucher afterwards", UNPROBED, |run| run.without(AFTERWARDS);
    }
    MPP_13 {
        "closed", pass("closed the channel for 200000"), |_| {};
        "never closed", fail("no transaction closed"), |run| run.without(ON_CHAIN);
        "refused", fail("a valid close was refused"), |run| run.without(ON_CHAIN).probe(CLOSE).gets(refuses());
        "closed for less", fail("not the committed"), |run| run.without(ON_CHAIN).redeems(id::MPP_13, PRICE);
        "closed, then 500", fail("yet the request got 500"), |run| run.probe(CLOSE).gets(status(500));
        "another hash", fail("the receipt names"), |run| run.probe(CLOSE).json()["reference"] = json!(OTHER_HASH);
        "left open", fail("left the contract open"), |run| run.state(id::MPP_13)["closeLedger"].take();
        "an RPC that is behind", error(Harness, "before the close"), |run| run.state(id::MPP_13)["ledger"] = json!(FIRST_LEDGER);
        "too few ledgers were read", UNRESOLVED, |run| run.without(ON_CHAIN).protocol.last_ledger = LAST_LEDGER;
        "a timeout", TIMED_OUT, |run| run.probe(CLOSE).gets(timeout());
    }
    MPP_57 {
        "collected", pass("was collected"), |run| run.redeems(id::MPP_57, PRICE);
        "never collected", warn("had not collected"), |_| {};
        "collected in part", warn("had not collected"), |run| run.redeems(id::MPP_57, PRICE - 1);
        "the wait is not over", UNRESOLVED, |run| run.protocol.last_ledger = LAST_LEDGER;
        "no close was started", UNPROBED, |run| run.without(ON_CHAIN);
        "not the funder", skip(NeedsPayer, "CHANNEL_FUNDER_SECRET"), |run| run.probe(FUNDER).reads(key("bystander").address());
        "a long wait", skip(NotApplicable, "--slow"), |run| waits(run, 100);
        "a very long wait", skip(NotApplicable, "720 at most"), |run| waits(run, 17_280);
        "beside MPP-13", skip(NotApplicable, "MPP-13 ends this channel"), |run| run.include(id::MPP_13);
    }
    MPP_56 {
        "refused", pass("was refused"), |_| {};
        "served", fail("was accepted"), |run| run.probe(AFTERWARDS).gets(serves());
        "too early", error(Harness, "had not taken effect"), |run| run.state(id::MPP_56)["ledger"] = json!(FIRST_LEDGER + 12);
        "not sent", UNPROBED, |run| run.without(AFTERWARDS);
    }
}
