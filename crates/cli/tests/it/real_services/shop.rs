//! A ten-route app on the official middleware, behind real nginx. `scripts/faults` runs it at length.

use std::net::{TcpListener, TcpStream};
use std::process::Child;
use std::time::Duration;

use super::statuses;
use crate::official_x402::{facilitator, logged, recipient};
use crate::support::{Peer, World, undecided};

/// Each route of `tests/interop/x402/shop.mjs`, and the flags that its operator would pass.
const ROUTES: [(&str, &[&str]); 10] = [
    ("/weather", &["--expect-body", "forecast"]),
    ("/items/7", &["--reject-url", "/items/0"]),
    (
        "/orders",
        &["--method", "POST", "--body", r#"{"ref":"{{unique}}"}"#],
    ),
    ("/report/oslo", &[]),
    ("/download", &[]),
    (
        "/chat",
        &[
            "--method",
            "POST",
            "--body",
            r#"{"tool_choice":"required"}"#,
        ],
    ),
    ("/search?q=payment", &[]),
    ("/stream", &["--expect-body", "done"]),
    ("/image", &[]),
    ("/notes/1", &["--method", "PUT", "--body", "{}"]),
];

pub(super) struct Shop {
    pub(super) app: Peer,
    _facilitator: Peer,
}

impl Shop {
    pub(super) fn start(world: &World, args: &[&str]) -> Self {
        let facilitator = facilitator(world, &[]);
        let settings = [
            ("FACILITATOR_URL", facilitator.url.clone()),
            ("PAY_TO", recipient(world).address()),
        ];
        Self {
            app: Peer::start(logged(world, "shop.mjs").args(args).envs(settings)),
            _facilitator: facilitator,
        }
    }
}

struct Nginx {
    process: Child,
    url: String,
}

impl Nginx {
    fn start(world: &World, upstream: &str, rate: &str, status: u16) -> Self {
        let address = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap();
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|it| format!("{it}_temp_path .;"))
            .concat();
        world.write(
            "nginx.conf",
            format!(
                "daemon off; master_process off; pid nginx.pid; events {{}}
        http {{
            access_log off; {temporary}
            gzip on; gzip_types *; gzip_proxied any;
            limit_req_zone $binary_remote_addr zone=shop:1m rate={rate};
            server {{
                listen {address}; limit_req zone=shop; limit_req_status {status};
                location / {{ proxy_pass {upstream}; proxy_set_header Host $http_host; }}
            }}
        }}"
            ),
        );
        let mut command = world.program("nginx");
        let process = command
            .args(["-e", "nginx.log", "-c", "nginx.conf", "-p"])
            .arg(world.path(""))
            .spawn()
            .unwrap();
        let is_up = |_| {
            std::thread::sleep(Duration::from_millis(50));
            TcpStream::connect(address).is_ok()
        };
        let nginx = Self {
            process,
            url: format!("http://{address}"),
        };
        assert!((0..200).any(is_up), "{}", world.read("nginx.log"));
        nginx
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// Run `seed` tests one route, so twenty runs test each route on both frameworks.
fn run(seed: u64, rate: &str) {
    let framework = ["express", "hono"][(seed % 2) as usize];
    let (path, flags) = ROUTES[(seed / 2 % 10) as usize];
    let world = World::new();
    let shop = Shop::start(&world, &[framework]);
    // The shop's own RPC is steady, and the tester's is not.
    world.sandbox.roughen(seed);
    let nginx = Nginx::start(
        &world,
        &shop.app.url,
        rate,
        [429, 503, 503][(seed % 3) as usize],
    );
    let run = world.test("test", &format!("{}{path}", nginx.url), flags);
    let mut unusual = statuses(&run);
    unusual.retain(|it| !it.ends_with("PASS"));
    println!("{seed} {framework} {path}: {}", unusual.join(", "));
    let run = run.exits(0);
    assert!(run.json()["passed"].as_u64() >= Some(21), "{}", run.stdout);
    world.verifies(&run);
}

#[test]
#[ignore = "needs node, @x402/stellar and nginx"]
fn behind_nginx_there_is_no_false_failure_and_no_error() {
    let seeds = std::env::var("SHOP_SEEDS").unwrap_or("5 8".to_owned());
    let rate = std::env::var("SHOP_RATE").unwrap_or("10r/s".to_owned());
    std::thread::scope(|scope| {
        for seed in seeds.split_whitespace() {
            scope.spawn(|| run(seed.parse().unwrap(), &rate));
        }
    });
}

#[test]
#[ignore = "needs node and @x402/stellar"]
fn the_faults_of_an_official_app_get_their_verdicts() {
    let world = World::new();
    let shop = Shop::start(&world, &["express"]);
    let test =
        |path: &str, flags: &[&str]| world.test("test", &format!("{}{path}", shop.app.url), flags);
    let variants = ["--only", "X402-06,X402-24"];
    test("/items/7", &variants)
        .exits(0)
        .judges("X402-24", "WARN", "head: got 200");
    test("/faulty/download", &variants)
        .exits(1)
        .judges("X402-06", "PASS", "reached")
        .judges("X402-24", "FAIL", "head: got the paid Location");
    test("/faulty/stream", &["--only", "X402-34"])
        .exits(0)
        .judges("X402-34", "WARN", "has no body");
    test(
        "/faulty/stream",
        &["--only", "X402-34", "--expect-body", "done"],
    )
    .exits(1)
    .judges("X402-34", "FAIL", "without the expected text");
    test("/faulty/cached", &["--only", "X402-33"])
        .exits(1)
        .judges("X402-33", "FAIL", "got the paid content");
    test("/faulty/cors", &["--only", "X402-35"])
        .exits(0)
        .judges("X402-35", "WARN", "Expose-Headers lacks payment-required");
    test("/faulty/bazaar", &["--only", "X402-36"])
        .exits(0)
        .judges("X402-36", "WARN", "breaks its own schema");
    test("/repriced", &["--only", "X402-06"]).exits(0).judges(
        "X402-06",
        "PASS",
        "100010 base units",
    );
    undecided(
        test("/items/0", &["--only", "X402-06"]),
        "X402-06",
        "configuration",
        "no such item",
    );
    test(
        "/orders",
        &[
            "--only",
            "X402-06,X402-26",
            "--method",
            "POST",
            "--body",
            r#"{"ref":"a1"}"#,
        ],
    )
    .exits(0)
    .judges("X402-26", "SKIP", "{{unique}}");
}
