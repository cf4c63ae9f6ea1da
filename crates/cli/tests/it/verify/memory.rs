//! The core over bytes, which must agree with the verifier of files.

use base64::prelude::{BASE64_STANDARD, Engine};
use counterfoil_attest::{Predicate, sign};
use counterfoil_network::Rpc;
use counterfoil_record::Digest;
use counterfoil_verify::Conclusion::{Inconclusive, Refuted};
use counterfoil_verify::{Chain, Input, Policy, Source, Step, Verification, Via};
use serde_json::{Value, json};

use super::{Evidence, KEY, X402, concludes, offline};
use crate::support::World;

impl Evidence {
    #[track_caller]
    pub(super) fn is_the_same_in_memory(&self, world: &World, on_disk: &Verification) {
        let record = self.record.to_bytes();
        let predicate = Predicate::of(&self.record);
        let bundle = sign(&Digest::of(&record).0, &predicate, &KEY).to_json();
        let mut input = Input::new(on_disk.path().to_str().unwrap(), &record);
        (input.bundle, input.seal) = (Some(bundle.as_bytes()), Some(&self.seal[..]));
        let in_memory = input.verify(&offline(world));
        assert_eq!(json!(in_memory.report()), json!(on_disk.report()));
    }

    /// Its ledgers, as a reader would fetch them.
    fn ledgers(&self) -> Vec<Vec<u8>> {
        let range = self.record.run.ledgers.as_ref().unwrap();
        let rpc = Rpc::new(X402.world.sandbox.rpc_url()).unwrap();
        let fetch = |sequence| {
            let params = json!({"startLedger": sequence, "pagination": {"limit": 1}});
            let page = (X402.world.runtime).block_on(rpc.call::<Value>("getLedgers", params));
            let page = page.unwrap();
            let xdr = page["ledgers"][0]["metadataXdr"].as_str().unwrap();
            BASE64_STANDARD.decode(xdr).unwrap()
        };
        (range.first..=range.last).map(fetch).collect()
    }

    fn against(&self, ledgers: &[Vec<u8>]) -> Verification {
        let record = self.record.to_bytes();
        let mut input = Input::new("run.json", &record);
        input.ledgers = Some(ledgers);
        input.verify(&Policy::new(Source::Offline))
    }
}

#[test]
fn the_readers_own_ledgers_confirm_or_refute() {
    let ledgers = X402.short.ledgers();
    let verification = X402.short.against(&ledgers);
    assert_eq!(verification.problems(), []);
    assert_eq!(verification.chain(), Chain::Supplied(Via::Rpc));

    let hidden = X402.short.edited(|record| record.settlements.clear());
    let verification = hidden.rejudged().against(&ledgers);
    concludes(&verification, Refuted, Step::Chain, "leaves it out");
}

#[test]
fn ledgers_with_a_gap_say_nothing() {
    let ledgers = X402.short.ledgers();
    for (left_out, words) in [
        (0, "does not hold all"),
        (1, "expected ledger"),
        (ledgers.len() - 1, "does not hold all"),
    ] {
        let mut ledgers = ledgers.clone();
        ledgers.remove(left_out);
        let verification = X402.short.against(&ledgers);
        concludes(&verification, Inconclusive, Step::Chain, words);
    }
    for ledgers in [&[][..], &[b"not XDR".to_vec()]] {
        let verification = X402.short.against(ledgers);
        concludes(&verification, Inconclusive, Step::Chain, "you supplied");
    }
}

#[test]
fn what_is_missing_is_named() {
    let record = X402.short.record.to_bytes();
    let verification = Input::new("a.json", &record).verify(&offline(&X402.world));
    assert_eq!(verification.result(), Inconclusive);
    assert_eq!(verification.report().missing, ["a.sigstore.json", "a.seal"]);
}
