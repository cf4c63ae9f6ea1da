use super::*;
use crate::x402::Simulation;

fn fails_with(run: &mut Script<Seller>, code: u32) {
    let error = format!("HostError: Error(Contract, #{code})");
    run.probe(SIMULATION).reads(Simulation::Fails(error));
}

tables! { Seller;
    X402_20 {
        "sound terms", pass("well formed"), |_| {};
        "a contract as payTo", pass("well formed"), |run| run.terms()["payTo"] = json!(NETWORK.xlm());
        "an asset code", fail("not a token's address"), |run| run.terms()["asset"] = json!("USDC");
        "an account as asset", fail("not a token's address"), |run| run.terms()["asset"] = json!(key("issuer").address());
        "an EVM payTo", fail("not an address on Stellar"), |run| run.terms()["payTo"] = json!("0x1234");
        "a decimal amount", fail("base units"), |run| run.terms()["amount"] = json!("0.01");
        "no price", fail("base units"), |run| run.terms()["amount"] = json!("0");
        "unsponsored", fail("areFeesSponsored"), |run| run.terms()["extra"]["areFeesSponsored"] = json!(false);
        "no extra", fail("areFeesSponsored"), |run| run.terms()["extra"].take();
        "another chain", skip(Unsupported, "no exact payment on Stellar"), |run| run.terms()["network"] = json!("eip155:1");
        "another scheme", skip(Unsupported, "no exact payment on Stellar"), |run| run.terms()["scheme"] = json!("upto");
        "no header", skip(Dependency, "X402-02"), |run| run.opening().carrier = None;
    }
    X402_21 {
        "a whole challenge", pass("whole challenge"), |_| {};
        "a whole extension", pass("whole challenge"), |run| run.advertise_identifier(true);
        "a defined flow", pass("whole challenge"), |run| run.terms()["extra"]["paymentFlow"] = json!("upfront");
        "no resource", fail("resource.url"), |run| run.challenge()["resource"].take();
        "an empty URL", fail("resource.url"), |run| run.challenge()["resource"]["url"] = json!("");
        "a list of extensions", fail("not an object"), |run| run.challenge()["extensions"] = json!([]);
        "no schema", fail("no schema object"), |run| run.challenge()["extensions"] = json!({"bazaar": {"info": {}}});
        "no info", fail("no info object"), |run| run.challenge()["extensions"] = json!({"bazaar": {"schema": {}}});
        "an unknown flow", fail("not a defined flow"), |run| run.terms()["extra"]["paymentFlow"] = json!("later");
        "missing fields", skip(Dependency, "X402-04"), |run| run.terms()["amount"].take();
    }
    X402_22 {
        "it succeeds", pass("succeeds in simulation"), |_| {};
        "no key", pass("can hold it"), |run| { run.options.keyless = true; run.probe(SIMULATION).reads(Simulation::Receivable) };
        "no token", fail("no token contract at"), |run| run.probe(SIMULATION).reads(Simulation::NoToken);
        "no account", fail("does not exist"), |run| fails_with(run, 6);
        "a full trustline", fail("no room"), |run| fails_with(run, 10);
        "not authorized", fail("not authorized"), |run| fails_with(run, 11);
        "no trustline", fail("no trustline"), |run| fails_with(run, 13);
        "an unknown error", error(Setup, "either side's"), |run| fails_with(run, 130);
        "a damaged reading", error(Harness, "malformed"), |run| run.probe(SIMULATION).reads(7);
        "the RPC is down", error(Setup, "no RPC"), |run| run.without(SIMULATION).obstacle(Setup, "no RPC");
        "pubnet", error(Configuration, "pubnet"), |run| run.terms()["network"] = json!("stellar:pubnet");
        "no RPC was named", skip(NotApplicable, "--rpc-url"), |run| run.options.chainless = true;
        "another chain", skip(Unsupported, "Stellar"), |run| run.terms()["network"] = json!("eip155:1");
        "malformed terms", skip(Dependency, "X402-20"), |run| run.terms()["asset"] = json!("USDC");
    }
}
