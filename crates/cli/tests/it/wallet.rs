//! `counterfoil wallet`, against a sandbox.

use std::os::unix::fs::PermissionsExt;

use counterfoil_wire::channel::{CommitmentKey, parse_channel};
use counterfoil_wire::stellar::{Keypair, Network};
use serde_json::{Value, json};

use crate::support::proxy::{Message, Proxy};
use crate::support::{Desk, Output, World, closed_port};

/// A folder with no keys, pointed at the world's sandbox.
fn newcomer(world: &World) -> Desk {
    let mut desk = Desk::new();
    desk.set("COUNTERFOIL_RPC_URL", world.sandbox.rpc_url());
    desk.set("WASIT_RPC_URL", closed_port());
    desk
}

fn offline() -> Desk {
    let mut desk = Desk::new();
    desk.set("WASIT_RPC_URL", closed_port());
    desk
}

fn wallet(desk: &Desk, words: &str) -> Output {
    let words: Vec<_> = ["wallet"].into_iter().chain(words.split(' ')).collect();
    desk.run(&words)
}

fn value<'a>(dotenv: &'a str, name: &str) -> &'a str {
    let found = dotenv
        .lines()
        .find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
    found.unwrap_or_else(|| panic!("no {name} in {dotenv}"))
}

fn usdc(desk: &Desk, role: &str) -> Value {
    let rows = wallet(desk, &format!("status --role {role} --json"))
        .exits(0)
        .json();
    rows[0]["status"]["balances"][1]["balance"].clone()
}

#[test]
fn create_prints_dotenv_lines_and_writes_nothing() {
    let desk = offline();
    let printed = |role| {
        wallet(
            &desk,
            &format!("create --role {role} --network stellar:testnet"),
        )
        .exits(0)
        .stdout
    };

    let x402 = printed("x402");
    let key = Keypair::from_secret(value(&x402, "STELLAR_PRIVATE_KEY")).unwrap();
    assert!(x402.contains(&key.address()));
    let charge = printed("mpp-charge");
    let key = Keypair::from_secret(value(&charge, "MPP_PAYER_SECRET")).unwrap();
    assert_eq!(value(&charge, "MPP_PAYER_PUBLIC"), key.address());
    let channel = printed("mpp-channel");
    let key = CommitmentKey::from_hex(value(&channel, "COMMITMENT_SECRET_HEX")).unwrap();
    assert_eq!(
        value(&channel, "COMMITMENT_PUBKEY_HEX"),
        hex::encode(key.public_key())
    );
    assert!(!desk.path(".env").exists());
}

#[test]
fn a_saved_key_is_private_unprinted_and_never_replaced() {
    let desk = offline();
    desk.write(".env", "# mine\r\nOTHER=1\r\nSTELLAR_PRIVATE_KEY=");
    let output = wallet(&desk, "create --role x402 --save --json").exits(0);
    let saved = desk.read(".env");
    let secret = value(&saved, "STELLAR_PRIVATE_KEY");
    assert!(saved.starts_with("# mine\r\nOTHER=1\r\n"), "{saved:?}");
    assert!(!format!("{output:?}").contains(secret));
    assert_eq!(
        output.json()["publicKey"],
        Keypair::from_secret(secret).unwrap().address()
    );
    let mode = desk.path(".env").metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);

    wallet(&desk, "create --role x402 --save")
        .exits(2)
        .says("already");
    assert_eq!(desk.read(".env"), saved);
}

#[test]
fn saving_follows_dotenv_config_path_through_a_link() {
    let mut desk = offline();
    desk.write("real", "A=1\n");
    std::os::unix::fs::symlink("real", desk.path("link")).unwrap();
    desk.set("DOTENV_CONFIG_PATH", "link");
    wallet(&desk, "create --role mpp-channel --save").exits(0);
    assert!(desk.path("link").is_symlink());
    assert_eq!(value(&desk.read("real"), "COMMITMENT_SECRET_HEX").len(), 64);
}

#[test]
fn a_key_survives_a_failure_to_fund_it() {
    let desk = offline();
    wallet(&desk, "create --role x402 --save --fund")
        .exits(1)
        .says("cannot be reached");
    assert!(Keypair::from_secret(value(&desk.read(".env"), "STELLAR_PRIVATE_KEY")).is_ok());
}

#[test]
fn dotenv_is_read_as_people_save_it() {
    let world = World::new();
    let (desk, key) = (newcomer(&world), Keypair::random());
    let (name, secret) = ("STELLAR_PRIVATE_KEY", key.expose_secret());
    let utf16 = format!("\u{feff}{name}={secret}\r\n");
    for content in [
        format!("\u{feff}{name}={secret}\r\n").into_bytes(),
        format!("\n  export {name} = \"{secret}\"  # payer\n").into_bytes(),
        format!("{name}=' {secret} '").into_bytes(),
        utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        desk.write(".env", &content);
        let rows = wallet(&desk, "status --role x402 --json").exits(0).json();
        assert_eq!(rows[0]["publicKey"], key.address(), "{content:?}");
    }
}

#[test]
fn status_has_wasits_shape_from_no_key_to_funded() {
    let world = World::new();
    let desk = newcomer(&world);
    let unset = |role| json!({"role": role, "configured": false});
    assert_eq!(
        wallet(&desk, "status --json").exits(0).json(),
        json!([unset("x402"), unset("mpp-charge")])
    );
    wallet(&desk, "status --role x402")
        .exits(2)
        .says("STELLAR_PRIVATE_KEY is not set");

    let address = &wallet(&desk, "create --role x402 --save --json")
        .exits(0)
        .json()["publicKey"];
    let shows = |exists: bool, balances: Value| {
        let status = json!({"publicKey": address, "exists": exists, "balances": balances});
        let row =
            json!({"role": "x402", "configured": true, "publicKey": address, "status": status});
        let output = wallet(&desk, "status --role x402 --network stellar:testnet --json");
        assert_eq!(output.exits(0).json(), json!([row]));
    };
    shows(false, json!([]));
    wallet(&desk, "fund --role x402")
        .exits(0)
        .says("Friendbot sent");
    shows(true, json!([{"code": "XLM", "balance": "10000.0000000"}]));
    wallet(&desk, "fund --role x402 --asset xlm")
        .exits(0)
        .says("sent nothing");

    let funded = wallet(&desk, "fund --role x402 --asset usdc --json")
        .exits(0)
        .json();
    let issuer = "GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5";
    let balance = json!({"code": "USDC", "issuer": issuer, "balance": "50.0000000"});
    assert_eq!(funded["status"]["balances"][1], balance);
    wallet(&desk, "fund --role x402 --asset usdc --amount 0.25")
        .exits(0)
        .says("50.2500000");
}

#[test]
fn status_never_passes_on_a_key_that_it_could_not_check() {
    let mut desk = offline();
    let (good, mut bad) = (Keypair::random(), Keypair::random().expose_secret());
    bad.pop();
    desk.set("STELLAR_PRIVATE_KEY", &bad)
        .set("MPP_PAYER_SECRET", good.expose_secret());
    let output = wallet(&desk, "status --role x402")
        .exits(2)
        .says("STELLAR_PRIVATE_KEY: not a");
    assert!(!format!("{output:?}").contains(&bad));
    wallet(&desk, "status --role mpp-charge")
        .exits(2)
        .says("cannot be reached");
    let rows = wallet(&desk, "status --json").exits(0).json();
    assert!(rows[0]["error"].is_string() && rows[0].get("publicKey").is_none());
    assert!(rows[1]["error"].is_string() && rows[1]["publicKey"] == good.address());
}

#[test]
fn usdc_comes_from_the_distributor() {
    let world = World::new();
    let mut desk = Desk::new();
    desk.set("WASIT_RPC_URL", world.sandbox.rpc_url());
    let distributor = &world.fixtures.env()["STELLAR_PRIVATE_KEY"];
    desk.set("WASIT_USDC_DISTRIBUTOR_SECRET", distributor)
        .set("STELLAR_PRIVATE_KEY", distributor);
    wallet(&desk, "create --role mpp-charge --save").exits(0);
    wallet(&desk, "fund --role mpp-charge --asset usdc --amount 7")
        .exits(0)
        .says("distributor sent 7");
    wallet(&desk, "fund --role mpp-charge --asset usdc --amount 9994")
        .exits(1)
        .says("holds 9993");
    assert_eq!(usdc(&desk, "mpp-charge"), "7.0000000");
    assert_eq!(usdc(&desk, "x402"), "9993.0000000");
}

#[test]
fn without_a_source_of_usdc_it_points_to_the_faucet() {
    let world = World::new();
    let desk = newcomer(&world);
    let rpc = disguised(&world, "getVersionInfo", json!({"version": "30.0.0"}));
    let created = wallet(&desk, "create --role x402 --save --fund --json")
        .exits(0)
        .json();
    wallet(
        &desk,
        &format!("fund --role x402 --asset usdc --rpc-url {}", rpc.url),
    )
    .exits(0)
    .says("https://faucet.circle.com")
    .says(created["publicKey"].as_str().unwrap());
    assert_eq!(usdc(&desk, "x402"), "0.0000000");
}

#[test]
fn nothing_is_done_on_another_network() {
    let world = World::new();
    let desk = newcomer(&world);
    for network in ["stellar:pubnet", "eip155:8453"] {
        wallet(&desk, &format!("create --role x402 --network {network}"))
            .exits(2)
            .says("only on stellar:testnet");
    }
    let pubnet = json!({"passphrase": Network::Pubnet.passphrase(), "protocolVersion": 30});
    let rpc = disguised(&world, "getNetwork", pubnet);
    wallet(&desk, "create --role x402 --save --fund").exits(0);
    wallet(
        &desk,
        &format!("fund --role x402 --asset usdc --rpc-url {}", rpc.url),
    )
    .exits(2)
    .says("Public Global");
    assert_eq!(usdc(&desk, "x402"), Value::Null);
}

#[test]
fn bad_usage_exits_2_and_names_the_cause() {
    let desk = offline();
    for (words, cause) in [
        ("create", "--role"),
        ("create --role mpp-channel --fund", "no account"),
        ("fund --role mpp-channel", "mpp-charge"),
        ("fund --role x402", "STELLAR_PRIVATE_KEY is not set"),
        ("fund --role x402 --amount 0", "more than zero"),
        ("fund --role x402 --amount 1,5", "not a decimal"),
        (
            "fund --role x402 --amount 1000000000000",
            "more than an account",
        ),
        ("open-channel --to nobody", "--to must be"),
    ] {
        wallet(&desk, words).exits(2).says(cause);
    }
}

#[test]
fn a_newcomer_can_open_a_channel() {
    let world = World::new();
    let desk = newcomer(&world);
    let context = world.fixtures.context("shop");
    let seller = world.runtime.block_on(context.account("seller")).unwrap();
    let open = |more: &str| {
        wallet(
            &desk,
            &format!("open-channel --to {} {more}", seller.address()),
        )
    };
    let funder = wallet(&desk, "create --role mpp-charge --save --json")
        .exits(0)
        .json();
    open("--save")
        .exits(2)
        .says("COMMITMENT_SECRET_HEX is not set");
    wallet(&desk, "create --role mpp-channel --save").exits(0);
    wallet(&desk, "fund --role mpp-charge --asset usdc --amount 3").exits(0);
    open("--save")
        .exits(1)
        .says("holds 3 of the token, and needs 5");
    let stranger = format!(
        "open-channel --deposit 1 --to {}",
        Keypair::random().address()
    );
    wallet(&desk, &stranger)
        .exits(1)
        .says("cannot hold the token");

    open("--deposit 2 --refund-period 7 --save").exits(0);
    let second = open("--token xlm --disposable --save --json")
        .exits(0)
        .json();
    let saved = desk.read(".env");
    assert_eq!(
        second["channel"],
        value(&saved, "CHANNEL_CONTRACT_DISPOSABLE")
    );
    assert_eq!(second["token"], Network::Testnet.xlm());
    let channel = parse_channel(value(&saved, "CHANNEL_CONTRACT")).unwrap();
    let state = world
        .runtime
        .block_on(context.rpc().channel_state(&channel))
        .unwrap();
    assert_eq!(
        (state.balance, state.refund_waiting_period),
        (20_000_000, 7)
    );
    assert_eq!(funder["publicKey"], state.funder.to_string());
    assert_eq!(state.recipient, seller.sc_address());
    assert_eq!(
        hex::encode(state.storage.commitment_key),
        value(&saved, "COMMITMENT_PUBKEY_HEX")
    );
}

/// The sandbox's RPC, with its answer to one method replaced.
fn disguised(world: &World, method: &'static str, result: Value) -> Proxy {
    Proxy::start(world.sandbox.rpc_url(), move |call| {
        let request = call.request.json();
        let reply = json!({"jsonrpc": "2.0", "id": request["id"], "result": result});
        match request["method"] == method {
            true => Message::response(200, reply).to_bytes(),
            false => call.forward().to_bytes(),
        }
    })
}
