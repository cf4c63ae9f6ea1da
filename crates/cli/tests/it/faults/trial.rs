//! One run of the real binary, on a sandbox of its own, with a proxy before the RPC and the target.

use std::collections::HashMap;
use std::fs::File;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use counterfoil_checks::{Cost, find};
use counterfoil_record::{Document, Record, Suite};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::fault::Fault;
use crate::rails::{EVM, SOLANA};
use crate::support::World;
use crate::support::proxy::{Call, Message, Proxy};

/// The kinds of request that go to the target. Any other kind is the name of an RPC method.
pub(super) const UNPAID: &str = "unpaid";
pub(super) const PAID: &str = "paid";

/// Only a hang reaches this.
const TIME_LIMIT: Duration = Duration::from_secs(1200);

/// A point in a run: a kind of request, and how many of that kind came before it.
pub(super) type Stage = (String, usize);

/// What happens to the request at each stage.
pub(super) trait Weather: Fn(&str, usize) -> Option<Fault> + Send + Sync + 'static {}
impl<F: Fn(&str, usize) -> Option<Fault> + Send + Sync + 'static> Weather for F {}

/// A fixture, and the checks to run on it: all of them if none is named.
#[derive(Clone, Debug)]
pub(super) struct Case {
    pub(super) suite: Suite,
    pub(super) fixture: &'static str,
    pub(super) only: Vec<&'static str>,
    pub(super) via: Via,
}

/// How a case is run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Via {
    /// By its suite's command, on Stellar.
    Stellar,
    /// By `run`, beside another endpoint.
    Run,
    /// On the fixture with this prefix, on this network.
    Rail(&'static str, &'static str),
}

/// A run that has ended, with its chain still up and at rest.
pub(super) struct Trial {
    pub(super) world: World,
    pub(super) status: ExitStatus,
    pub(super) record: Record,
    pub(super) seen: Seen,
    /// The RPC's proxy, still in the run's weather.
    pub(super) rpc: Proxy,
    /// The RPC behind it.
    pub(super) rpc_url: String,
}

/// What the proxies saw of a run.
#[derive(Clone, Default)]
pub(super) struct Seen {
    pub(super) stages: Vec<Stage>,
    pub(super) struck: Vec<(Stage, Fault)>,
    /// Payments that reached the target while the record on disk did not list them.
    pub(super) unsaved_payments: Vec<String>,
    /// The same for transactions sent to the RPC, of which only some are payments.
    pub(super) unsaved_transactions: Vec<String>,
    /// Why the record could not be read, each time that it could not.
    pub(super) damage: Vec<String>,
    first_answers: HashMap<Vec<u8>, Message>,
}

struct Watch<W> {
    weather: W,
    record: PathBuf,
    signals: Sender<(Signal, u64)>,
    seen: Mutex<Seen>,
}

impl Case {
    /// A world with the case's chain.
    pub(super) fn world(&self, config: counterfoil_sandbox::Config) -> World {
        let is_on = |wanted| matches!(self.via, Via::Rail(_, network) if network == wanted);
        World::with_chains(config, is_on(EVM), is_on(SOLANA))
    }

    /// Runs the case. An unpaid request may take `timeout` seconds.
    pub(super) fn run(&self, world: World, timeout: u64, weather: impl Weather) -> Trial {
        self.try_run(world, timeout, weather)
            .expect("the run leaves a record")
    }

    /// `None` if `run` was stopped before the endpoint's turn, and so neither paid nor left a record.
    pub(super) fn try_run(
        &self,
        world: World,
        timeout: u64,
        weather: impl Weather,
    ) -> Option<Trial> {
        let (signals, requested) = channel();
        let watch = Arc::new(Watch {
            weather,
            record: world.path("r.json"),
            signals,
            seen: Mutex::default(),
        });
        let proxy = |url: &str| {
            let watch = watch.clone();
            Proxy::start(url, move |call| watch.answer(call))
        };
        let (prefix, rpc_url) = match self.via {
            Via::Rail(prefix, EVM) => (prefix, world.fixtures.evm_env()["EVM_RPC_URL"].clone()),
            Via::Rail(prefix, _) => (prefix, world.fixtures.solana_env()["SVM_RPC_URL"].clone()),
            Via::Stellar | Via::Run => ("", world.sandbox.rpc_url().to_owned()),
        };
        let target = proxy(&world.url(&format!("{prefix}{}", self.fixture)));
        let rpc = proxy(&rpc_url);

        let mut command = match self.via {
            Via::Run => self.whole_service(&world, &target.url, timeout),
            _ => self.command(&world, &target.url, timeout),
        };
        command.args(["--rpc-url", &rpc.url]);
        let log = File::create(world.path("log")).unwrap();
        command.stdout(log.try_clone().unwrap()).stderr(log);
        let status = supervise(command, &requested);
        drop(target);
        let record = watch.read_record();
        let seen = watch.seen.lock().unwrap().clone();
        let has_paid = seen.stages.iter().any(|(kind, _)| kind == PAID);
        if self.via == Via::Run && !has_paid && !status.success() && !watch.record.exists() {
            return None;
        }
        Some(Trial {
            record: record.unwrap_or_else(|error| panic!("{error}\n{}", world.read("log"))),
            world,
            status,
            seen,
            rpc,
            rpc_url,
        })
    }

    /// The second endpoint is there so that each gets a throwaway payer. Only the RPC fails it.
    fn whole_service(&self, world: &World, target: &str, timeout: u64) -> Command {
        let (suite, only, other) = (self.suite, &self.only, world.url("x402-muxed"));
        let reject = match suite {
            Suite::X402 => "reject = { headers = { X-Reject = '1' } }",
            _ => "",
        };
        world.write("counterfoil.toml", format!(
            "timeout = {timeout}\n\
             [[endpoint]]\nname = 'r'\nurl = '{target}'\nsuite = '{suite}'\nonly = {only:?}\n{reject}\n\
             [[endpoint]]\nname = 'other'\nurl = '{other}'\nonly = ['X402-06']\n"
        ));
        world.command(&["run", "--out", "."])
    }

    fn command(&self, world: &World, target: &str, timeout: u64) -> Command {
        let mut command = match self.suite {
            Suite::X402 => world.command(&["test", "--reject-header", "X-Reject: 1"]),
            suite => world.command(&[suite.as_str()]),
        };
        command.args([
            "--target",
            target,
            "--out",
            "r.json",
            "--timeout",
            &timeout.to_string(),
        ]);
        if let Via::Rail(_, network) = self.via {
            command.args(["--network", network]);
        }
        for id in &self.only {
            command.args(["--only", id]);
        }
        let is_destructive = |id: &&str| matches!(find(id).unwrap().cost, Cost::Destructive(_));
        if let Some(channel) = world.fixtures.channel(self.fixture) {
            command.args(["--channel", &channel]);
            if self.only.iter().any(is_destructive) {
                command.args(["--allow-destructive", "--destructive-channel", &channel]);
            }
        }
        command
    }
}

/// Runs a command to its end. Only this thread reaps it, so no signal can reach a stranger.
fn supervise(mut command: Command, requested: &Receiver<(Signal, u64)>) -> ExitStatus {
    let (mut child, started) = (command.spawn().unwrap(), Instant::now());
    loop {
        if let Some(status) = child.try_wait().unwrap() {
            return status;
        }
        if started.elapsed() > TIME_LIMIT {
            child.kill().unwrap();
            child.wait().unwrap();
            panic!("the run hangs: {:?}", command.get_args());
        }
        if let Ok((signal, delay)) = requested.recv_timeout(Duration::from_millis(20)) {
            std::thread::sleep(Duration::from_millis(delay));
            kill_process(Pid::from_child(&child), signal).unwrap();
        }
    }
}

impl<W: Weather> Watch<W> {
    fn answer(&self, call: &Call) -> Vec<u8> {
        let request = &call.request;
        let (json, payment) = (request.json(), payment_in(request));
        let kind = match (json["method"].as_str(), &payment) {
            (Some(method), _) => method,
            (None, Some(_)) => PAID,
            (None, None) => UNPAID,
        };
        let submitted = json["params"]["transaction"].as_str();
        let submitted = submitted.filter(|_| kind == "sendTransaction" && self.record.exists());
        let unsaved_payment = payment.as_deref().and_then(|it| self.unsaved(it));
        let unsaved_transaction = submitted.and_then(|it| self.unsaved(it));

        let mut seen = self.seen.lock().unwrap();
        seen.unsaved_payments.extend(unsaved_payment);
        seen.unsaved_transactions.extend(unsaved_transaction);
        let nth = seen.stages.iter().filter(|(it, _)| it == kind).count();
        let stage = (kind.to_owned(), nth);
        seen.stages.push(stage.clone());
        let Some(fault) = (self.weather)(kind, nth) else {
            drop(seen);
            let answer = call.forward();
            let answers = &mut self.seen.lock().unwrap().first_answers;
            (answers.entry(request.body.clone())).or_insert_with(|| answer.clone());
            return answer.to_bytes();
        };
        seen.struck.push((stage, fault));
        let earlier = seen.first_answers.get(&request.body).cloned();
        drop(seen);
        if let Fault::Signal(signal, delay) = fault {
            // The run may be over already.
            let _ = self.signals.send((signal, delay));
        }
        fault.strike(call, earlier)
    }

    /// The signed thing, unless the record on disk lists it among its payments.
    fn unsaved(&self, signed: &str) -> Option<String> {
        let record = self.read_record();
        let record = record.inspect_err(|it| self.seen.lock().unwrap().damage.push(it.clone()));
        (!record.is_ok_and(|it| lists(&it, signed))).then(|| signed.to_owned())
    }

    fn read_record(&self) -> Result<Record, String> {
        let bytes = std::fs::read(&self.record).map_err(|error| error.to_string())?;
        let document = Document::parse(&bytes).map_err(|error| error.to_string())?;
        Ok(document.record)
    }
}

/// Whether a transaction or a voucher's signature is one of a record's payments.
pub(super) fn lists(record: &Record, signed: &str) -> bool {
    let payments = serde_json::to_string(&record.payments).unwrap();
    payments.contains(signed)
}

/// The transaction, or the voucher's signature, in a request to a seller or a facilitator.
fn payment_in(request: &Message) -> Option<String> {
    let x402 = request.header("payment-signature");
    let x402 = x402.and_then(|it| STANDARD.decode(it).ok());
    let mpp = request.header("authorization");
    let mpp = mpp.and_then(|it| URL_SAFE_NO_PAD.decode(it.strip_prefix("Payment ")?).ok());
    let message: Value = match x402.or(mpp) {
        Some(bytes) => serde_json::from_slice(&bytes).ok()?,
        None => request.json().get("paymentPayload")?.clone(),
    };
    let payload = &message["payload"];
    // The junk that some checks send is shorter than any transaction or signature.
    let signed = payload["transaction"]
        .as_str()
        .or(payload["signature"].as_str());
    signed.filter(|it| it.len() >= 128).map(str::to_owned)
}
