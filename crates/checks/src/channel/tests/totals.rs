use super::*;
use crate::channel::{Forgery, Found};

const FLIPPED: &str = "flipped-bit";

fn reports_no_total(run: &mut Script<Channel>) {
    run.terms()["methodDetails"] = json!({"network": NETWORK.caip2()});
}

fn names_another(run: &mut Script<Channel>) {
    run.options.channel.allow_destructive = false;
    run.options.channel.contract = Some(NETWORK.xlm().to_owned());
}

tables! { Channel;
    MPP_50 {
        "sound terms", pass("100000 base units a request"), |_| {};
        "no total", warn("cumulativeAmount"), |run| reports_no_total(run);
        "no network", warn("network"), |run| run.terms()["methodDetails"] = json!({"cumulativeAmount": "0"});
        "free", fail("`amount` must be"), |run| run.terms()["amount"] = json!("0");
        "an account as channel", fail("`channel` must be"), |run| run.terms()["channel"] = json!(key("payee").address());
        "a decimal total", fail("`cumulativeAmount` must be"), |run| run.terms()["methodDetails"]["cumulativeAmount"] = json!("0.5");
        "a charge seller", error(Configuration, "mpp-charge"), |run| run.protocol.issuer.challenge.intent = "charge".into();
    }
    MPP_10 {
        "a channel", pass("refund wait of 12"), |_| {};
        "as expected", pass("holds"), |run| run.options.channel.expect_to = Some(key("payee").address());
        "closed", pass("closed from ledger 900"), |run| run.state(id::MPP_10)["closeLedger"] = json!(900);
        "no contract", fail("but it is missing"), |run| run.probe(STATE).reads(Found::NoChannel("it is missing".into()));
        "another channel", fail("--channel"), |run| names_another(run);
        "another token", fail("`token` is"), |run| run.options.channel.expect_token = Some(NETWORK.xlm().into());
        "another funder", fail("`from` is"), |run| run.options.channel.expect_from = Some(key("payee").address());
        "another recipient", fail("`to` is"), |run| run.options.channel.expect_to = Some(key("payer").address());
        "another wait", fail("`refund_waiting_period` is 12"), |run| run.options.channel.expect_refund_period = Some(100);
        "pubnet", error(Configuration, "stellar:pubnet"), |run| run.terms()["methodDetails"]["network"] = json!("stellar:pubnet");
    }
    MPP_51 {
        "each becomes the total", pass("each became the total"), |_| {};
        "no total", pass("reports no total"), |run| reports_no_total(run);
        "no receipt", warn("no Payment-Receipt"), |run| run.probe(CONTROL).gets(content());
        "counted twice", fail("overcounted"), |run| run.drifts(CONTROL, PRICE).drifts(NEXT, PRICE);
        "not counted", fail("total was 100000"), |run| run.drifts(NEXT, -PRICE);
        "another buyer", DISTURBED, |run| run.drifts(NEXT, PRICE);
        "refused", CONTROL_REFUSED, |run| run.without(NEXT).probe(CONTROL).gets(refuses());
        "the wrong key", error(Configuration, "not this channel's key"), |run| run.of(id::MPP_10, KEY).reads("00");
        "a closed channel", error(Setup, "open another"), |run| run.state(id::MPP_10)["closeLedger"] = json!(900);
        "one voucher only", UNPROBED, |run| run.without(NEXT);
    }
    MPP_26 {
        "all refused", pass("an invented id was refused"), |_| {};
        "the buyer's amount", fail("lower amount was accepted"), |run| run.probe(LOWER_PRICE).gets(serves());
        "the buyer's expires", fail("later expires was accepted"), |run| run.probe(LATER_EXPIRES).gets(serves());
        "any id", fail("invented id was accepted"), |run| run.probe(INVENTED_ID).gets(serves());
        "another buyer", DISTURBED, |run| run.drifts(INVENTED_ID, 2 * PRICE);
        "one was not sent", UNPROBED, |run| run.without(INVENTED_ID);
    }
    MPP_11 {
        "both refused", pass("short of the price was refused"), |_| {};
        "the same total", fail("adds nothing was accepted"), |run| run.probe(SAME_TOTAL).gets(serves());
        "any increase", fail("short of the price was accepted"), |run| run.probe(SHORT).gets(serves());
        "refused, yet counted", fail("became the seller's total"), |run| run.drifts(SHORT, PRICE - 1);
        "another buyer", DISTURBED, |run| run.drifts(SHORT, PRICE);
        "a timeout", TIMED_OUT, |run| run.probe(SHORT).gets(timeout());
        "an expired challenge", error(Harness, "challenge had expired"), |run| run.protocol.issuer.challenge.expires = after(0);
        "one was not sent", UNPROBED, |run| run.without(SHORT);
        "it refuses everything", CONTROL_REFUSED, |run| run.without(SAME_TOTAL).without(SHORT).probe(CONTROL).gets(refuses());
    }
    MPP_12 {
        "both refused", pass("used challenge was refused"), |_| {};
        "no problem type", warn("no problem type"), |run| run.probe(REPLAY).gets(asks());
        "a replay", fail("replayed credential was accepted"), |run| run.probe(REPLAY).gets(serves());
        "ids are forgotten", fail("used challenge was accepted"), |run| run.probe(USED_CHALLENGE).gets(serves());
        "500", fail("500 where 402 belongs"), |run| run.probe(REPLAY).gets(status(500));
        "another buyer", DISTURBED, |run| run.drifts(USED_CHALLENGE, PRICE);
        "one was not sent", UNPROBED, |run| run.without(USED_CHALLENGE);
    }
    MPP_14 {
        "refused", pass("was refused"), |_| {};
        "served", fail("was accepted"), |run| run.probe(OLD_COMMITMENT).gets(serves());
        "no new challenge", fail("no new challenge"), |run| run.probe(OLD_COMMITMENT).gets(status(402));
        "a gateway", error(Unreachable, "502"), |run| run.probe(OLD_COMMITMENT).gets(status(502));
        "not sent", UNPROBED, |run| run.without(OLD_COMMITMENT);
    }
    MPP_52 {
        "all refused", pass("were all refused"), |_| {};
        "a flipped bit", fail("flipped signature bit was accepted"), |run| run.probe(FLIPPED).gets(serves());
        "any network", fail("another network was accepted"), |run| run.probe(Forgery::OtherNetwork.probe()).gets(serves());
        "refused, yet all counted", fail("every forged voucher"), |run| run.protocol.drift = Forgery::ALL.map(|it| (it.probe(), PRICE)).into();
        "another buyer", DISTURBED, |run| run.drifts(FLIPPED, PRICE);
        "one was not sent", UNPROBED, |run| run.without(FLIPPED);
    }
    MPP_54 {
        "served once", pass("was counted once"), |_| {};
        "served twice", fail("served 2 times"), |run| run.probe(RACE).replies[4] = serves();
        "the total rose twice", error(Setup, "miscounts"), |run| run.drifts(RACE, PRICE);
        "one timed out", TIMED_OUT, |run| run.probe(RACE).replies[4] = timeout();
        "none was served", skip(NotApplicable, "not exercised"), |run| run.probe(RACE).replies[0] = refuses();
    }
}
