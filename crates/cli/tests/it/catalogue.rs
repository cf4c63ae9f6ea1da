//! `counterfoil checks` and `counterfoil selftest`.

use serde_json::Value;

use crate::support::Desk;

fn checks(flags: &[&str]) -> Vec<Value> {
    let output = Desk::new().run(&[&["checks", "--json"], flags].concat());
    output.exits(0).json().as_array().unwrap().clone()
}

#[test]
fn the_list_has_wasits_fields() {
    let all = checks(&[]);
    for check in &all {
        for field in ["id", "name", "protocol", "specRef", "summary", "fix"] {
            assert_ne!(check[field].as_str().unwrap(), "", "{check:#}");
        }
        for flag in ["negative", "destructive", "costsFunds"] {
            assert_ne!(check[flag], false, "a flag appears only when true");
        }
    }
    let x402 = checks(&["--protocol", "x402"]);
    assert_eq!(x402.len(), 30);
    assert_eq!(x402[5]["id"], "X402-06");
    assert_eq!(x402[5]["costsFunds"], true);
    assert_eq!(x402[6]["negative"], true);
}

#[test]
fn one_check_is_explained() {
    let desk = Desk::new();
    let output = desk.run(&["checks", "x402-09"]).exits(0);
    output.says("Underpayment Rejected").says("x402-any-amount");
    desk.run(&["checks", "X402-99"]).exits(2).says("no check");
}

#[test]
fn every_check_passes_on_a_correct_service_and_catches_its_broken_ones() {
    let rows = sound_rows("stellar");
    assert_eq!(rows.len(), checks(&[]).len());
    assert!(rows.len() >= 80);
}

#[test]
#[ignore = "needs anvil, node and litesvm"]
fn each_paying_check_catches_its_broken_fixture_on_the_other_rails() {
    let rows = sound_rows("evm,permit2,solana");
    for id in [
        "X402-06", "X402-07", "X402-08", "X402-09", "FAC-03", "FAC-07",
    ] {
        let row = rows.iter().find(|it| it["id"] == id).unwrap();
        for rail in ["evm", "permit2", "solana"] {
            let mut broken = row["broken"].as_array().unwrap().iter();
            assert!(broken.any(|it| it["rail"] == rail), "{row:#}");
        }
    }
}

fn sound_rows(rails: &str) -> Vec<Value> {
    let output = Desk::new().run(&["selftest", "--json", "--jobs", "4", "--rail", rails]);
    let matrix = output.json();
    let rows = matrix["checks"].as_array().unwrap();
    let problems = rows
        .iter()
        .flat_map(|it| it["problems"].as_array().unwrap());
    assert_eq!(problems.collect::<Vec<_>>(), [&Value::Null; 0]);
    output.exits(0);
    rows.clone()
}
