//! Every released MCP tool answers a call that uses each of its released arguments.

use serde_json::{Value, json};

use super::schemas::assert_valid;
use crate::mcp::client::Client;
use crate::support::World;

fn merged(base: &Value, more: Value) -> Value {
    let fields = [base, &more].map(|it| it.as_object().unwrap().clone());
    Value::Object(fields.into_iter().flatten().collect())
}

#[test]
#[ignore = "needs ../shared/releases and jsonschema"]
fn every_released_tool_takes_its_arguments_and_gives_its_fields() {
    let world = World::new();
    // The channel exists from the seller's first request on.
    world.test("mpp-channel", "mpp-channel", &["--read-only"]);
    let contract = world.fixtures.channel("mpp-channel").unwrap();
    let context = world.fixtures.context("mpp-channel");

    let common = json!({
        "network": "stellar:testnet", "rpcUrl": world.sandbox.rpc_url(), "readOnly": false,
        "headers": {"X-Name": "value"},
    });
    let seller = merged(&common, json!({"method": "POST", "body": "{}"}));
    let terms = json!({
        "channel": contract, "expectToken": world.sandbox.usdc(),
        "expectFrom": context.channel_funder().address(), "expectTo": context.key("recipient").address(),
        "expectRefundPeriod": 12,
    });
    let channel = merged(&seller, terms);
    let closing = merged(&channel, json!({"destructiveChannel": contract}));

    world.run(&["keygen", "--out", "signer"]).exits(0);
    let mut client = Client::start(&world, &["--allow-destructive", "--key", "signer.pub"]);
    let (mut results, mut verdicts) = (Vec::new(), Vec::new());
    for (tool, arguments, fixture, check) in [
        ("facilitator_test", &common, "facilitator", "FAC-03"),
        ("x402_test", &seller, "x402", "X402-06"),
        ("mpp_charge_test", &seller, "mpp-charge", "MPP-01"),
        ("mpp_channel_test", &channel, "mpp-channel", "MPP-10"),
        (
            "mpp_channel_test_with_close",
            &closing,
            "mpp-channel",
            "MPP-13",
        ),
    ] {
        let target = json!({"target": world.url(fixture), "only": [check]});
        let result = client.call(tool, merged(arguments, target));
        assert_eq!(result["results"][0]["id"], check, "{result:#}");
        assert_eq!(result["results"][0]["status"], "PASS", "{result:#}");
        for field in ["signed", "processSigned", "processCap"] {
            assert!(result["spend"][field].is_string(), "{result:#}");
        }
        let rpc = &result["rpc"];
        assert!(
            rpc["origin"].is_string() && rpc["source"].is_string(),
            "{result:#}"
        );
        assert_eq!(rpc["isDefault"], false);

        world.attest(result["record"].as_str().unwrap());
        let record = json!({"record": result["record"], "offline": false});
        let verdict = client.call("verify_record", record);
        assert_eq!(verdict["result"], "verified", "{verdict:#}");
        verdicts.push(verdict);
        results.push(result);
    }
    assert_valid(&world, "result", &results);
    assert_valid(&world, "verify", &verdicts);
}
