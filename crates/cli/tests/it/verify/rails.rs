//! Settlements that a signer forged, borrowed or hid, on the rails that have no seal.

use counterfoil_checks::judge;
use counterfoil_network::Rpc;
use counterfoil_record::{Document, Outcome, Record};
use counterfoil_verify::{Conclusion, Policy, Source, Step, Verification};

use super::forger::{answer_like, embarrassing, substitute, unsettle};
use super::{Evidence, KEY, concludes, publish, verify};
use crate::rails::{EVM, RAILS};
use crate::support::{Desk, World};

/// What a reader with the chain's RPC makes of a record that the trusted signer signed.
fn read(world: &World, record: &Record) -> Verification {
    let desk = Desk::new();
    let path = publish(&desk, "run", &record.to_bytes(), &[]);
    std::fs::remove_file(desk.path("run.seal")).unwrap();
    let context = world.fixtures.context("");
    let url = match record.run.network == EVM {
        true => context.evm().unwrap().url(),
        false => context.solana().unwrap().url(),
    };
    let mut policy = Policy::new(Source::Rpc(Rpc::new(url).unwrap()));
    policy.signers.keys.push(KEY.public_key());
    verify(world, policy, &path)
}

/// The same text with one character changed, in an alphabet that hex and base58 share.
fn altered(id: &str) -> String {
    let (start, last) = id.split_at(id.len() - 1);
    format!("{start}{}", if last == "1" { '2' } else { '1' })
}

#[test]
#[ignore = "needs anvil and litesvm"]
fn a_forged_borrowed_or_hidden_settlement_is_refuted_on_each_rail() {
    let world = World::on_every_rail();
    for (prefix, network) in RAILS {
        let run = |fixture: &str| {
            let flags = ["--network", network, "--only", "X402-06,X402-09"];
            let json = world
                .test("test", &format!("{prefix}{fixture}"), &flags)
                .json();
            let text = world.read(json["record"].as_str().unwrap());
            let record = Document::parse(text.as_bytes()).unwrap().record;
            assert_eq!(read(&world, &record).problems(), [], "{prefix}{fixture}");
            Evidence {
                record,
                seal: Vec::new(),
            }
        };
        let (good, unpaid, cheated) = (
            run("x402"),
            run("x402-never-settles"),
            run("x402-any-amount"),
        );
        let settled = &good.record.settlements[0];

        let forged = good.edited(|record| {
            let hash = altered(&settled.tx_hash);
            substitute(record, &settled.tx_hash, &hash);
            record.settlements[0].tx_hash = hash;
            judge(record).store(record);
        });
        assert_eq!(
            read(&world, &forged.record).result(),
            Conclusion::Refuted,
            "{prefix}"
        );

        // The seller never settled, so its record is given the settlement of another run.
        let borrowed = unpaid.edited(|record| {
            let (mut settlement, range) = (settled.clone(), record.run.ledgers.as_ref().unwrap());
            settlement.ledger = range.last;
            record.settlements.push(settlement);
        });
        for borrowed in [borrowed.rejudged(), borrowed.whitewashed()] {
            assert_eq!(
                read(&world, &borrowed.record).result(),
                Conclusion::Refuted,
                "{prefix}"
            );
        }

        // The seller took an underpayment. Nothing in the file shows that any more, but the chain does.
        let hidden = cheated.edited(|record| {
            for payment in embarrassing(record) {
                unsettle(record, &payment);
            }
            answer_like(record, &good.record);
            judge(record).store(record);
        });
        assert_ne!(
            hidden.record.summary.outcome,
            Outcome::NonConformant,
            "{prefix}"
        );
        concludes(
            &read(&world, &hidden.record),
            Conclusion::Refuted,
            Step::Chain,
            "leaves it out",
        );
    }
}
