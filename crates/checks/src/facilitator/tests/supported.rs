use super::*;

tables! { Facilitator;
    FAC_01 {
        "a whole list", pass("exact on stellar:testnet"), |_| {};
        "every Stellar network", pass("testnet and stellar:pubnet"), |run| run.listing()["kinds"][0]["network"] = json!("stellar:*");
        "signers by network", pass("its signers"), |run| run.listing()["signers"] = json!({"stellar:testnet": [key("sponsor").address()]});
        "no sponsorship", warn("areFeesSponsored"), |run| run.listing()["kinds"][0]["extra"].take();
        "no signer", warn("no signer is listed"), |run| run.listing()["signers"] = json!({});
        "404", fail("answered 404"), |run| run.probe(SUPPORTED).gets(status(404));
        "a page", fail("JSON object"), |run| run.probe(SUPPORTED).gets(status(200).body("<html>"));
        "no kinds", fail("kinds is missing"), |run| run.listing()["kinds"].take();
        "a kind with no scheme", fail("a kind lacks"), |run| run.listing()["kinds"][0]["scheme"].take();
        "no extensions", fail("extensions is missing"), |run| run.listing()["extensions"].take();
        "no signers", fail("signers is missing"), |run| run.listing()["signers"].take();
        "a bad signer", fail("not an address on Stellar"), |run| run.listing()["signers"]["stellar:*"][1] = json!("0x1234");
        "version 1", fail("no kind is version 2"), |run| run.listing()["kinds"][0]["x402Version"] = json!(1);
        "a network's name", fail("no kind is version 2"), |run| run.listing()["kinds"][0]["network"] = json!("stellar-testnet");
        "an API key is needed", error(Configuration, "--header"), |run| run.probe(SUPPORTED).gets(status(401));
        "it broke off", error(Unreachable, "broke off"), |run| run.probe(SUPPORTED).reply().truncated = true;
        "it was not kept", error(Harness, "too large to record"), |run| run.probe(SUPPORTED).reply().kept = false;
        "a timeout", TIMED_OUT, |run| run.probe(SUPPORTED).gets(timeout());
        "another chain", skip(Unsupported, "no Stellar network"), |run| run.listing()["kinds"][0]["network"] = json!("eip155:1");
        "another scheme", skip(Unsupported, "no exact scheme"), |run| run.listing()["kinds"][0]["scheme"] = json!("upto");
    }
}
