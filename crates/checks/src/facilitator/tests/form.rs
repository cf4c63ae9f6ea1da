use super::*;

tables! { Facilitator;
    FAC_13 {
        "both refuse junk", pass("all 2 refusals"), |_| {};
        "with 400", pass("all 2 refusals"), |run| run.probe(JUNK).reply().status = Some(400);
        "the run's other refusals", pass("all 4 refusals"), |run| run.include(id::FAC_08);
        "a 500 that did not recur", pass("all 2 refusals"), |run| run.first(JUNK).gets_each([status(500), invalid("junk")]);
        "no key", pass("all 2 refusals"), |run| run.options.keyless = true;
        "no invalidReason", warn("without an invalidReason"), |run| run.first(JUNK).gets(invalid(""));
        "no errorReason", warn("without an errorReason"), |run| run.probe(JUNK).json()["errorReason"].take();
        "junk is valid", fail("/verify accepted"), |run| run.first(JUNK).gets(valid());
        "junk settles", fail("/settle accepted"), |run| run.probe(JUNK).gets(settles());
        "an error page", fail("500 with no isValid"), |run| run.first(JUNK).gets(status(500).body("<html>"));
        "another shape", fail("400 with no success"), |run| run.probe(JUNK).gets(status(400).json(json!({"error": "junk"})));
        "no transaction", fail("no transaction field"), |run| run.probe(JUNK).json()["transaction"].take();
        "no network", fail("no network field"), |run| run.probe(JUNK).json()["network"].take();
        "an empty network", fail("is not CAIP-2"), |run| run.probe(JUNK).json()["network"] = json!("");
        "pending with no hash", fail("no transaction hash"), |run| run.of(id::FAC_03, VALID).gets(declines(SETTLEMENT_PENDING)).json()["transaction"] = json!("");
        "another check's refusal", fail("400 with no isValid"), |run| run.flawed(Flaw::Expired).gets(status(400));
        "a timeout", TIMED_OUT, |run| run.probe(JUNK).gets(timeout());
        "a gateway", error(Unreachable, "502"), |run| run.first(JUNK).gets(status(502));
        "no junk to /settle", UNPROBED, |run| run.probe(JUNK).gets_each([]);
        "no list", skip(Dependency, "FAC-01"), |run| run.of(id::FAC_01, SUPPORTED).gets(status(404));
    }
}
