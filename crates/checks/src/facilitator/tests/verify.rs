use super::*;
use Flaw::*;

const OUTAGE: &str = "unexpected_verify_error";

fn refuses_everything(run: &mut Script<Facilitator>) {
    run.of(id::FAC_02, VALID)
        .gets_each([invalid("no"), invalid("no")]);
}

/// A bad payment gets this reply, and the valid payment after it gets `then`.
fn outage(run: &mut Script<Facilitator>, reply: Reply, then: Reply) {
    run.flawed(Version1).gets(reply);
    run.still_up(then);
}

/// Each payment that names the last signer is called valid.
fn screens_first_signer(run: &mut Script<Facilitator>) {
    for &flaw in crate::testing::flaws::on_stellar().filter(|it| it.names_signer()) {
        // The transfer's own account is no source, and has no entry with an address.
        if flaw != SignerAsPayer {
            run.flawed(flaw).gets(valid());
        }
    }
}

fn no_signers(run: &mut Script<Facilitator>) {
    run.listing()["signers"] = json!({});
    run.steps.retain(|it| it.check != id::FAC_09);
}

#[test]
fn each_flaw_fails_its_check_if_accepted_and_gives_no_verdict_if_unsent() {
    for &flaw in crate::testing::flaws::on_stellar() {
        let (check, name) = (flaw.check(), flaw.label());
        let accepted = Script::changed(check, |run: &mut Script<Facilitator>| {
            run.flawed(flaw).gets(valid());
        });
        let unsent = Script::changed(check, |run: &mut Script<Facilitator>| {
            run.without(name);
        });
        assert_eq!(
            fail("was called valid").fault(check, &accepted),
            None,
            "{name}"
        );
        assert_eq!(UNPROBED.fault(check, &unsent), None, "{name}");
    }
}

tables! { Facilitator;
    FAC_02 {
        "valid twice", pass("valid twice"), |_| {};
        "no payer", pass("valid twice"), |run| run.probe(VALID).json()["payer"].take();
        "after an outage", pass("valid twice"), |run| run.probe(VALID).gets_each([invalid(OUTAGE), valid(), valid()]);
        "it submits", fail("sent only to /verify settled"), |run| run.probe(VALID).ends(End::Spent);
        "it refuses", fail("the first time"), |run| refuses_everything(run);
        "it reserves the nonce", fail("the second time"), |run| run.probe(VALID).gets_each([valid(), invalid("used")]);
        "no decision", fail("200 with no isValid"), |run| run.probe(VALID).replies[0] = status(200);
        "another payer", fail("other than the buyer"), |run| run.probe(VALID).json()["payer"] = json!(key("sponsor").address());
        "refused too late", TOO_LATE, |run| run.probe(VALID).replies[1] = invalid("expired").late();
        "a timeout", TIMED_OUT, |run| run.probe(VALID).replies[1] = timeout();
        "asked once", UNPROBED, |run| run.probe(VALID).gets(valid());
        "still open", UNRESOLVED, |run| run.probe(VALID).ends(End::Open);
        "only pubnet", skip(Unsupported, "stellar:testnet"), |run| run.without(VALID).listing()["kinds"][0]["network"] = json!("stellar:pubnet");
        "no list", skip(Dependency, "FAC-01"), |run| run.of(id::FAC_01, SUPPORTED).gets(status(404));
        "read-only", skip(ReadOnly, "read-only"), |run| run.options.read_only = true;
        "no key", skip(NeedsPayer, "STELLAR_PRIVATE_KEY"), |run| run.options.keyless = true;
    }
    FAC_04 {
        "all invalid", pass("called invalid"), |_| {};
        "with 400", pass("called invalid"), |run| run.flawed(Version1).reply().status = Some(400);
        "an error that is the payment's doing", pass("called invalid"), |run| outage(run, invalid(OUTAGE), valid());
        "400 with no decision", warn("no isValid"), |run| run.flawed(Version1).gets(status(400));
        "a decision under 500", warn("status 500"), |run| outage(run, status(500).json(invalid("no").json), valid());
        "any version", fail("version 1 was called valid"), |run| run.flawed(Version1).gets(valid());
        "valid once of two times", fail("was called valid"), |run| run.flawed(Version1).gets_each([valid(), invalid("no")]);
        "a crash", fail("in place of a refusal"), |run| outage(run, status(500), valid());
        "200 with no decision", fail("in place of a refusal"), |run| run.flawed(Version1).gets(status(200));
        "invalid, yet settled", fail("yet settled"), |run| run.flawed(AcceptedScheme).ends(End::Spent);
        "an outage", error(Unreachable, "may have been down"), |run| outage(run, invalid(OUTAGE), invalid(OUTAGE));
        "an outage not ruled out", error(Unreachable, "may have been down"), |run| run.flawed(Version1).gets(status(500));
        "a rate limiter's decision", error(Unreachable, "rate limit"), |run| run.flawed(Version1).reply().status = Some(429);
        "it broke off", error(Unreachable, "broke off"), |run| run.flawed(Version1).reply().truncated = true;
        "too late", TOO_LATE, |run| run.flawed(Version1).gets(invalid("no").late());
        "still open", UNRESOLVED, |run| run.flawed(Version1).ends(End::Open);
        "it refuses everything", NO_CONTROL, |run| refuses_everything(run);
    }
    FAC_05 {
        "all invalid", pass("called invalid"), |_| {};
        "only the first operation is read", fail("an extra operation"), |run| run.flawed(TwoOperations).gets(valid());
        "a classic payment is submitted", fail("yet settled"), |run| run.flawed(ClassicPayment).ends(End::Spent);
        "a classic payment is open", UNRESOLVED, |run| run.flawed(ClassicPayment).ends(End::Open);
        "it refuses everything", NO_CONTROL, |run| refuses_everything(run);
    }
    FAC_06 {
        "all invalid", pass("called invalid"), |_| {};
        "a 64-bit amount", fail("2^64"), |run| run.flawed(HighBitsShort).gets(valid());
        "a failure outranks a gap", fail("below the price"), |run| run.without(OneOver.label()).flawed(OneShort).gets(valid());
        "a timeout", TIMED_OUT, |run| run.flawed(OtherAsset).gets(timeout());
        "it refuses everything", NO_CONTROL, |run| refuses_everything(run);
    }
    FAC_07 {
        "all invalid", pass("called invalid"), |_| {};
        "recorded authorization", fail("no authorization entries"), |run| run.flawed(NoEntries).gets(valid());
        "a call with no entries is run", fail("yet settled"), |run| run.flawed(NoEntries).ends(End::Spent);
        "source credentials are open", UNRESOLVED, |run| run.flawed(SourceCredentials).ends(End::Open);
        "it refuses everything", NO_CONTROL, |run| refuses_everything(run);
    }
    FAC_08 {
        "both invalid", pass("called invalid"), |_| {};
        "expired", fail("has expired"), |run| run.flawed(Expired).gets(valid());
        "no upper bound", fail("outlives the window"), |run| run.flawed(LongLived).gets(valid());
        "not retired", UNRESOLVED, |run| run.flawed(LongLived).ends(End::Open);
        "it refuses everything", NO_CONTROL, |run| refuses_everything(run);
    }
    FAC_09 {
        "all invalid", pass("called invalid"), |_| {};
        "the first signer pays", fail("1 base unit"), |run| run.first(SignerAsPayer.label()).gets(valid());
        "the fee-bump account", fail("as with the official SDK"), |run| screens_first_signer(run);
        "one signer was not tried", UNPROBED, |run| run.flawed(SignerAsSource).gets_each([]).pay = None;
        "no signers", skip(Dependency, "lists no signer"), |run| no_signers(run);
        "it refuses everything", NO_CONTROL, |run| refuses_everything(run);
    }
    FAC_10 {
        "both invalid", pass("burns the amount"), |_| {};
        "no issuer", pass("was not tried"), |run| run.without(Burn.label()).probe(ISSUER).reads(None::<String>);
        "no simulation", fail("no balance"), |run| run.flawed(NoBalance).gets(valid());
        "events are ignored", fail("burns the amount"), |run| run.flawed(Burn).gets(valid());
        "no burn and no reason", UNPROBED, |run| run.without(Burn.label()).without(ISSUER);
        "it refuses everything", NO_CONTROL, |run| refuses_everything(run);
    }
}
