//! `counterfoil test`.

use crate::support::World;

#[test]
fn a_correct_seller_is_conformant_and_its_record_verifies() {
    let world = World::new();
    let run = world.test("test", "x402", &[]).exits(0);
    let run = run.judges("X402-06", "PASS", "");
    assert_eq!(run.json()["outcome"], "conformant");
    world.verifies(&run);
}
