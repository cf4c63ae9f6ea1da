//! A scratch folder with a sandbox and the fixtures behind it.

use std::ops::{Deref, DerefMut};

use counterfoil_fixtures::{Chains, Fixtures};
use counterfoil_localnet::{Evm, Solana};
use counterfoil_sandbox::{Config, Sandbox};
use tokio::runtime::Runtime;

use super::{Desk, Output};

/// A [`Desk`] whose variables hold the sandbox's RPC and funded keys.
pub(crate) struct World {
    desk: Desk,
    pub(crate) sandbox: Sandbox,
    pub(crate) fixtures: Fixtures,
    /// Runs the servers; `block_on` it to call the sandbox.
    pub(crate) runtime: Runtime,
}

impl World {
    pub(crate) fn new() -> Self {
        Self::with(Config::default())
    }

    pub(crate) fn with(config: Config) -> Self {
        Self::with_chains(config, false, false)
    }

    /// With a local EVM chain and a local Solana chain, their fixtures and their keys.
    pub(crate) fn on_every_rail() -> Self {
        Self::with_chains(Config::default(), true, true)
    }

    pub(crate) fn with_chains(config: Config, evm: bool, solana: bool) -> Self {
        let runtime = Runtime::new().unwrap();
        let chains = Chains {
            evm: evm.then(|| runtime.block_on(Evm::start(0)).unwrap()),
            solana: solana.then(|| runtime.block_on(Solana::start(0)).unwrap()),
        };

        let sandbox = runtime.block_on(Sandbox::start(config)).unwrap();
        let fixtures = runtime
            .block_on(Fixtures::start_with(&sandbox, chains))
            .unwrap();
        let mut desk = Desk::new();
        let variables = [fixtures.env(), fixtures.evm_env(), fixtures.solana_env()];
        for (name, value) in variables.into_iter().flatten() {
            desk.set(&name, value);
        }
        Self {
            desk,
            sandbox,
            fixtures,
            runtime,
        }
    }

    #[track_caller]
    pub(crate) fn url(&self, fixture: &str) -> String {
        let url = self.fixtures.url(fixture);
        url.unwrap_or_else(|| panic!("no fixture {fixture}"))
    }

    /// Runs a suite's command with `--json` against a fixture, or against a URL.
    pub(crate) fn test(&self, command: &str, target: &str, flags: &[&str]) -> Output {
        let url = match target.contains("://") {
            true => target.to_owned(),
            false => self.url(target),
        };
        self.run(&[&[command, "--json", "--target", &url], flags].concat())
    }

    /// Signs a record with `signer.key`, which is made on first use.
    #[track_caller]
    pub(crate) fn attest(&self, record: &str) -> Output {
        if !self.path("signer.key").exists() {
            self.run(&["keygen", "--out", "signer"]).exits(0);
        }
        let args = ["attest", record, "--key", "signer.key"];
        self.run(&args).exits(0)
    }

    #[track_caller]
    pub(crate) fn seal(&self, record: &str) -> Output {
        let (archive, validator) = (self.sandbox.archive_url(), self.sandbox.validator());
        let flags = ["--archive", archive, "--trust-validator", validator];
        self.run(&[&["seal", record, "--wait"], &flags[..]].concat())
            .exits(0)
    }

    /// `verify --json` against the sandbox's RPC, trusting `signer.pub`.
    pub(crate) fn verify_live(&self, record: &str) -> Output {
        self.verify(record, &["--rpc-url", self.sandbox.rpc_url()])
    }

    /// `verify --json` from the seal, trusting `signer.pub` and the sandbox's validator.
    pub(crate) fn verify_offline(&self, record: &str) -> Output {
        let validator = self.sandbox.validator();
        self.verify(record, &["--offline", "--trust-validator", validator])
    }

    /// Signs and seals the record of a run, and asserts that it verifies both ways.
    #[track_caller]
    pub(crate) fn verifies(&self, run: &Output) {
        let json = run.json();
        let record = json["record"].as_str().expect("a record");
        self.attest(record);
        let live = self.verify_live(record).exits(0).json();
        assert_eq!(live["result"], "verified");
        if self.read_json(record)["run"]["ledgers"].is_object() {
            self.seal(record);
        }
        let offline = self.verify_offline(record).exits(0).json();
        assert_eq!(offline["claims"], live["claims"]);
    }

    fn verify(&self, record: &str, chain: &[&str]) -> Output {
        self.run(&[&["verify", record, "--json", "--key", "signer.pub"], chain].concat())
    }
}

impl Deref for World {
    type Target = Desk;

    fn deref(&self) -> &Desk {
        &self.desk
    }
}

impl DerefMut for World {
    fn deref_mut(&mut self) -> &mut Desk {
        &mut self.desk
    }
}
