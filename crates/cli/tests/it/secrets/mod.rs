//! Secrets are planted wherever a user can put one, the servers echo them, and everything that
//! Counterfoil prints or writes is searched.

mod echo;
pub(crate) mod search;

use std::path::Path;

use counterfoil_wire::stellar::Keypair;
use serde_json::json;

use crate::mcp::client::Client;
use crate::support::proxy::Proxy;
use crate::support::{Output, World};

/// Each stands inside one of the values below, or comes from the target as a credential or as
/// paid content.
const MARKS: [&str; 17] = [
    "Zq7ApiKey",
    "Zq7Cookie",
    "Zq7FromEnv",
    "Zq7BodyText",
    "Zq7BodyQuoted",
    "7357001234",
    "Zq7Reject",
    "Zq7User",
    "Zq7Password",
    "Zq7Query",
    "Zq7RpcUser",
    "Zq7RpcPassword",
    "Zq7RpcPath",
    "Zq7RpcQuery",
    "Zq7SetCookie",
    "Zq7SignedLink",
    "dry until Thursday",
];

const HEADERS: &[&str] = &[
    "--header",
    "X-Api-Key: Zq7ApiKey+a/b=",
    "--header",
    "Cookie: theme=dark; id=Zq7Cookie",
    "--header-env",
    "X-Token: TOKEN",
];

const BODY: &[&str] = &[
    "--method",
    "POST",
    "--body",
    r#"{"a": {"b": ["Zq7BodyText", "<\"Zq7BodyQuoted\" & co>"]}, "card": 7357001234}"#,
];

const KEYS: [&str; 4] = [
    "STELLAR_PRIVATE_KEY",
    "MPP_PAYER_SECRET",
    "CHANNEL_FUNDER_SECRET",
    "COMMITMENT_SECRET_HEX",
];

/// A world whose commands are all searched.
struct Search {
    world: World,
    /// Each value, with a name that is safe to print.
    planted: Vec<(String, Vec<u8>)>,
    leaks: Vec<String>,
}

impl Search {
    fn new() -> Self {
        let mut world = World::new();
        world.set("TOKEN", "Bearer Zq7FromEnv");
        world.run(&["keygen", "--out", "signer"]).exits(0);
        let mut planted: Vec<_> = MARKS.map(|it| (it.to_owned(), it.into())).into();
        let pem = world.read("signer.key");
        planted.push(("signer.key".to_owned(), pem.lines().nth(1).unwrap().into()));
        for name in KEYS {
            let key = &world.fixtures.env()[name];
            planted.push((name.to_owned(), key.clone().into()));
            let Ok(key) = Keypair::from_secret(key) else {
                planted.push((format!("the bytes of {name}"), hex::decode(key).unwrap()));
                continue;
            };
            for role in ["bystander", "one-price", "payee"] {
                let helper = key.derive(role).expose_secret();
                planted.push((format!("the {role} of {name}"), helper.into()));
            }
        }
        let leaks = Vec::new();
        Self {
            world,
            planted,
            leaks,
        }
    }

    fn run(&mut self, args: &[&[&str]]) -> Output {
        let args = args.concat();
        let output = self.world.run(&args);
        let printed = format!("{}\n{}", output.stdout, output.stderr);
        self.search(&format!("the output of {args:?}"), printed.as_bytes());
        output
    }

    fn search(&mut self, place: &str, bytes: &[u8]) {
        let found = search::found(bytes, &self.planted);
        if !found.is_empty() {
            self.leaks.push(format!("{found:?} in {place}"));
        }
    }

    /// Searches every file but the key, and returns how many there are.
    fn search_files(&mut self, folder: &Path) -> usize {
        let paths = std::fs::read_dir(folder)
            .unwrap()
            .map(|it| it.unwrap().path());
        let search = |path: std::path::PathBuf| match std::fs::read(&path) {
            Ok(_) if path.ends_with("signer.key") => 0,
            Ok(bytes) => {
                self.search(&path.to_string_lossy(), &bytes);
                1
            }
            Err(_) => self.search_files(&path),
        };
        paths.map(search).sum()
    }

    /// Puts a record through everything that reads one.
    fn publish(&mut self, record: &str, rpc: &str) {
        let sandbox = self.world.sandbox.clone();
        let trust: &[&str] = &["--trust-validator", sandbox.validator()];
        let verify: &[&str] = &[record, "--key", "signer.pub", "--rpc-url", rpc];
        self.run(&[&["attest", record, "--key", "signer.key"]])
            .exits(0);
        self.run(&[&["verify"], verify]).exits(0);
        for format in ["md", "html", "junit"] {
            let page = self.run(&[&["report", "--format", format], verify]);
            assert!(page.stdout.len() > 200, "{page:?}");
        }
        self.run(&[
            &["seal", record, "--wait", "--archive", sandbox.archive_url()],
            trust,
        ]);
    }
}

fn target_url(proxy: &Proxy) -> String {
    proxy.url.replace("//", "//Zq7User:Zq7Password%40@") + "?key=Zq7Query%2F%20x"
}

fn rpc_url(proxy: &Proxy) -> String {
    let origin = proxy.url.replace("//", "//Zq7RpcUser:Zq7RpcPassword@");
    origin + "v1/Zq7RpcPath0123456789?token=Zq7RpcQuery"
}

#[test]
fn no_secret_reaches_any_output() {
    let mut it = Search::new();
    let rpc = Proxy::start(it.world.sandbox.rpc_url(), echo::rpc);
    let rpc_url = &rpc_url(&rpc);
    let reject: &[&str] = &[
        "--reject-header",
        "X-Reject: 1",
        "--reject-header",
        "X-Why: Zq7Reject",
    ];
    for (command, fixture, key, only, flags) in [
        (
            "test",
            "x402",
            KEYS[0],
            "X402-06,X402-11,X402-30",
            &[BODY, reject].concat()[..],
        ),
        ("test", "x402-refuses-everything", KEYS[0], "X402-06", BODY),
        (
            "facilitator",
            "facilitator",
            KEYS[0],
            "FAC-02,FAC-03,FAC-06",
            &[],
        ),
        ("mpp-charge", "mpp-charge", KEYS[1], "MPP-01,MPP-34", BODY),
        ("mpp-channel", "mpp-channel", KEYS[3], "MPP-11,MPP-25", BODY),
    ] {
        // Its operator may be the tester, and know the key and the RPC too.
        let known = format!("{} {rpc_url}", it.world.fixtures.env()[key]);
        let target = Proxy::start(&it.world.url(fixture), move |call| {
            echo::target(call, &known)
        });
        let (url, record) = (&target_url(&target), &format!("evidence/{fixture}.json"));
        let run = [
            &[command, "--target", url, "--rpc-url", rpc_url],
            HEADERS,
            flags,
        ]
        .concat();
        it.run(&[&run, &["--dry-run"]]);
        it.run(&[&run, &["--read-only", "--json"]]);
        let code = fixture.contains("refuses").into();
        it.run(&[&run, &["--only", only, "--out", record]])
            .exits(code);
        assert!(it.world.read_json(record)["payments"][0].is_object());
        it.publish(record, rpc_url);
    }

    let echoing = Proxy::start(&it.world.url("x402-refuses-everything"), |call| {
        echo::target(call, "")
    });
    let mut agent = Client::start(&it.world, &["--rpc-url", rpc_url]);
    let call = json!({
        "target": echoing.url.clone() + "?key=Zq7Query", "only": ["X402-06"],
        "headers": {"X-Api-Key": "Zq7ApiKey"}, "method": "POST", "body": BODY[3],
    });
    let result = agent.call("x402_test", call);
    assert_eq!(result["results"][0]["status"], "FAIL");
    agent.call("verify_record", json!({"record": result["record"]}));
    it.search("MCP", json!(agent.received).to_string().as_bytes());

    // What goes wrong is quoted in messages.
    let moved = Proxy::start(&it.world.url("x402"), echo::redirect);
    let refusing = Proxy::start(it.world.sandbox.rpc_url(), echo::refusing_rpc);
    let (moved_url, refusing_url) = (&target_url(&moved), &self::rpc_url(&refusing));
    let (seller, key) = (&it.world.url("x402"), &it.world.fixtures.env()[KEYS[0]]);
    let lost: &[&str] = &["test", "--target", moved_url, "--rpc-url", rpc_url];
    it.run(&[lost, HEADERS, BODY]).exits(2).says("redirects");
    for args in [
        &["test", "--target", seller, "--rpc-url", refusing_url][..],
        &["verify", "evidence/x402.json", "--rpc-url", refusing_url],
        &["settlement", &"0".repeat(64), "--rpc-url", refusing_url],
        &["wallet", "status", "--rpc-url", refusing_url],
    ] {
        it.run(&[args]).says("refused");
    }
    for slip in [
        &["--payer-key", key][..],
        &["--header", "Zq7ApiKey"],
        &["--header", "X-Api-Key: Zq7ApiKey\nZq7ApiKey"],
        &["--header-env", "X-Token: Zq7ApiKey"],
        &["--rpc-url", "Zq7RpcUser:Zq7RpcPassword@127.0.0.1"],
        &["--body", "Zq7BodyText"],
    ] {
        it.run(&[&["test", "--json", "--target", seller], slip])
            .exits(2);
    }

    let findings = [
        "findings",
        "evidence",
        "--out",
        "pages",
        "--key",
        "signer.pub",
    ];
    it.run(&[&findings, &["--rpc-url", rpc_url]]).exits(0);
    assert!(it.search_files(&it.world.path(".")) > 20);
    assert!(it.leaks.is_empty(), "{:#?}", it.leaks);

    // The search does find a value that is declared public, in the encoded challenge alone.
    let target = Proxy::start(&it.world.url("x402"), |call| echo::target(call, ""));
    let public = [
        "--only",
        "X402-01",
        "--public",
        "X-Api-Key",
        "--out",
        "public.json",
    ];
    it.run(&[&["test", "--target", &target.url], &public, HEADERS])
        .exits(0);
    let record = it.world.read_json("public.json");
    let headers = record["exchanges"][0]["response"]["headers"]
        .as_array()
        .unwrap();
    let challenge = headers
        .iter()
        .find(|it| it[0] == "payment-required")
        .unwrap();
    let found = search::found(challenge.to_string().as_bytes(), &it.planted);
    assert_eq!(found, ["Zq7ApiKey"]);
}
