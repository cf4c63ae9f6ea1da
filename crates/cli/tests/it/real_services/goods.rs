//! Served means that the goods arrived, whatever the status.

use super::{SELLERS, statuses};
use crate::support::World;

#[test]
fn a_variant_that_gets_the_goods_fails_and_an_open_head_warns() {
    let world = World::new();
    for (command, base, [sale, variants, ..]) in SELLERS {
        let only = ["--only", &format!("{sale},{variants}")];
        let test = |suffix| world.test(command, &format!("{base}-{suffix}"), &only);
        test("open-head")
            .exits(0)
            .judges(variants, "WARN", "head: got 200");
        let run = test("open-head-redirect")
            .exits(1)
            .judges(variants, "FAIL", "the paid Location");
        let row = run.row(variants);
        assert!(
            row["exchange"]["request"]
                .as_str()
                .unwrap()
                .starts_with("HEAD http"),
            "{row:#}"
        );
        assert!(
            row["exchange"]["answer"]
                .as_str()
                .unwrap()
                .starts_with("303"),
            "{row:#}"
        );
        assert!(row["fix"].as_str().unwrap().contains("HEAD"), "{row:#}");
        test("encoded-slash")
            .exits(1)
            .judges(variants, "FAIL", "encoded-slash");
    }
}

#[test]
fn the_goods_in_a_402_are_served_and_stay_out_of_the_record() {
    let world = World::new();
    for (command, fixture, check) in [
        ("test", "x402-goods-in-402", "X402-32"),
        ("mpp-charge", "mpp-charge-goods-in-402", "MPP-35"),
        ("mpp-channel", "mpp-channel-goods-in-402", "MPP-14"),
    ] {
        let run = world
            .test(command, fixture, &["--only", check])
            .exits(1)
            .judges(check, "FAIL", "402 with the paid content");
        assert!(
            !world
                .read(run.json()["record"].as_str().unwrap())
                .contains("sleet")
        );
    }
}

#[test]
fn a_cache_that_serves_everyone_is_one_failure_and_no_error() {
    let world = World::new();
    for (command, base, [.., cache, _]) in SELLERS {
        let run = world
            .test(command, &format!("{base}-cached-for-all"), &[])
            .exits(1)
            .judges(cache, "FAIL", "an unpaid request got the paid content");
        if command != "mpp-channel" {
            assert_eq!(run.json()["errored"], 0, "{}", run.stdout);
        }
        world
            .test(command, &format!("{base}-public-cache"), &["--only", cache])
            .judges(cache, "WARN", "shared cache");
    }
}

#[test]
fn delivery_by_redirect_gets_the_whole_suite() {
    let world = World::new();
    for (command, base, _) in SELLERS {
        let run = world
            .test(command, &format!("{base}-redirects"), &[])
            .exits(0);
        assert_eq!(statuses(&run), statuses(&world.test(command, base, &[])));
        world.verifies(&run);
    }
}

#[test]
fn an_empty_200_warns_and_fails_under_expect_body() {
    let world = World::new();
    for (command, base, [.., goods]) in SELLERS {
        let (empty, only) = (format!("{base}-empty-200"), ["--only", goods]);
        let expecting = [&only[..], &["--expect-body", "forecast"]].concat();
        world
            .test(command, &empty, &only)
            .exits(0)
            .judges(goods, "WARN", "has no body");
        world.test(command, &empty, &expecting).exits(1).judges(
            goods,
            "FAIL",
            "without the expected text",
        );
        world.test(command, base, &expecting).exits(0).judges(
            goods,
            "PASS",
            "holds the expected text",
        );
    }
}
