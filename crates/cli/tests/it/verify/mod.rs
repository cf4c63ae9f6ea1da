//! `verify` and `seal`, on true records and on everything that can be made of them.

mod catalogues;
mod chains;
mod fields;
mod files;
mod forged_seals;
mod forger;
mod forgeries;
mod framing;
mod laundering;
mod limits;
mod memory;
mod outages;
mod rails;
mod sealing;
mod unbound;

use std::io::{Read, Write};
use std::path::PathBuf;
use std::sync::LazyLock;

use counterfoil_attest::{Algorithm, Predicate, PrivateKey, sign};
use counterfoil_ledger::Validators;
use counterfoil_network::Rpc;
use counterfoil_record::{Document, Record};
use counterfoil_verify::{Conclusion, Policy, Source, Step, Verification, Verifier, Via};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;

use crate::support::{Desk, Output, World, cases};

const SEAL_MAGIC: &[u8] = b"counterfoil.seal/v1\n";

/// The signer whom every reader here trusts, and who lies.
static KEY: LazyLock<PrivateKey> =
    LazyLock::new(|| PrivateKey::generate(Algorithm::Ed25519).unwrap());

/// True x402 runs on one chain. They are made once, since a whole run is slow.
static X402: LazyLock<Runs> = LazyLock::new(|| {
    let world = World::new();
    let reject = ["--reject-header", "X-Reject: 1", "--public", "X-Reject"];
    let run = |fixture, flags: &[&str]| Evidence::of(&world, "test", fixture, flags);
    let runs = Runs {
        good: run("x402", &reject),
        short: run("x402", &["--only", "X402-06,X402-09"]),
        any_amount: run("x402-any-amount", &[]),
        never_settles: run("x402-never-settles", &[]),
        settles_rejected: run("x402-settles-rejected", &reject),
        world,
    };
    // A static is never dropped.
    std::fs::remove_dir_all(runs.world.path("")).unwrap();
    runs
});

struct Runs {
    world: World,
    good: Evidence,
    /// One payment that settled, and one that did not.
    short: Evidence,
    any_amount: Evidence,
    never_settles: Evidence,
    settles_rejected: Evidence,
}

/// A record and its seal.
#[derive(Clone)]
struct Evidence {
    record: Record,
    seal: Vec<u8>,
}

impl Evidence {
    #[track_caller]
    fn of(world: &World, command: &str, fixture: &str, flags: &[&str]) -> Self {
        forger::learn_keys(world);
        let run = world.test(command, fixture, flags).json();
        let name = run["record"].as_str().unwrap();
        world.seal(name);
        Self {
            record: Document::parse(world.read(name).as_bytes()).unwrap().record,
            seal: std::fs::read(world.path(name).with_extension("seal")).unwrap(),
        }
    }

    /// Writes `NAME.json`, its seal, its signature by [`KEY`], and that key as `signer.pub`.
    fn publish(&self, desk: &Desk, name: &str) -> PathBuf {
        publish(desk, name, &self.record.to_bytes(), &self.seal)
    }

    /// What readers make of it: one with the world's RPC, and one offline.
    fn read(&self, world: &World) -> [Verification; 2] {
        let desk = Desk::new();
        let path = self.publish(&desk, "run");
        [live(world), offline(world)].map(|policy| verify(world, policy, &path))
    }

    #[track_caller]
    fn is_verified(&self, world: &World, conformant: bool) {
        let [live, offline] = self.read(world);
        for (it, via) in [(&live, Via::Rpc), (&offline, Via::Seal)] {
            assert_eq!(it.problems(), [], "{via:?}");
            assert_eq!(it.conformant(), conformant, "{:#?}", it.report());
            assert_eq!(it.chain().via(), Some(via));
        }
        assert_eq!(live.claims(), offline.claims());
        self.is_the_same_in_memory(world, &offline);
    }

    /// Asserts that both readers reach `result` at `step`, for a reason that includes `words`.
    #[track_caller]
    fn is(&self, world: &World, result: Conclusion, step: Step, words: &str) {
        let [live, offline] = self.read(world);
        assert_ne!(live.chain().via(), Some(Via::Seal), "the RPC went unused");
        concludes(&live, result, step, words);
        concludes(&offline, result, step, words);
        self.is_the_same_in_memory(world, &offline);
    }
}

fn publish(desk: &Desk, name: &str, record: &[u8], seal: &[u8]) -> PathBuf {
    let document = Document::parse(record).unwrap();
    let bundle = sign(&document.digest.0, &Predicate::of(&document.record), &KEY);
    desk.write("signer.pub", KEY.public_key().to_pem());
    desk.write(&format!("{name}.sigstore.json"), bundle.to_json());
    desk.write(&format!("{name}.seal"), seal);
    desk.write(&format!("{name}.json"), record);
    desk.path(&format!("{name}.json"))
}

fn offline(world: &World) -> Policy {
    let mut policy = Policy::new(Source::Offline);
    policy.signers.keys.push(KEY.public_key());
    policy.validators = Some(Validators::new([world.sandbox.validator()]).unwrap());
    policy
}

fn live(world: &World) -> Policy {
    let mut policy = offline(world);
    policy.source = Source::Rpc(Rpc::new(world.sandbox.rpc_url()).unwrap());
    policy
}

fn verify(world: &World, policy: Policy, path: &std::path::Path) -> Verification {
    cases::keep_policy(path, &policy);
    world.runtime.block_on(Verifier::new(policy).verify(path))
}

/// The command, offline, on files that [`publish`] wrote for a run in [`X402`].
fn verify_command(desk: &Desk, args: &[&str]) -> Output {
    let validator = X402.world.sandbox.validator();
    let trust = ["--key", "signer.pub", "--trust-validator", validator];
    desk.run(&[&["verify", "--offline"], &trust[..], args].concat())
}

#[track_caller]
fn concludes(verification: &Verification, result: Conclusion, step: Step, words: &str) {
    let problems = verification.problems();
    let mut found = problems.iter();
    assert!(
        found.any(|it| (it.result, it.step) == (result, step) && it.detail.contains(words)),
        "no {result} at {step} with {words:?}: {problems:#?}"
    );
    assert_eq!(verification.result(), result, "{problems:#?}");
    assert!(!verification.conformant());
}

/// The records of a seal, as `docs/record.md` lays them out.
fn unpack(seal: &[u8]) -> Vec<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut gzip = GzDecoder::new(seal.strip_prefix(SEAL_MAGIC).unwrap());
    gzip.read_to_end(&mut bytes).unwrap();
    let (mut rest, mut frames) = (&bytes[..], Vec::new());
    while let Some((mark, after)) = rest.split_first_chunk() {
        let (frame, after) = after.split_at((u32::from_be_bytes(*mark) & !(1 << 31)) as usize);
        frames.push(frame.to_vec());
        rest = after;
    }
    frames
}

/// Framed records in gzip. Several of these in a row read as one.
fn pack(frames: &[impl AsRef<[u8]>]) -> Vec<u8> {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    for frame in frames.iter().map(AsRef::as_ref) {
        let mark = frame.len() as u32 | 1 << 31;
        gzip.write_all(&mark.to_be_bytes()).unwrap();
        gzip.write_all(frame).unwrap();
    }
    gzip.finish().unwrap()
}
