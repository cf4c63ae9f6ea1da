//! A table for each check of a seller. [`crate::testing`] explains the rows.

mod challenge;
mod clients;
mod delivery;
mod gate;
mod purchase;
mod refusals;
mod repeats;
mod signed;
mod terms;

use counterfoil_record::ErrorKind::*;
use counterfoil_record::SkipKind::*;
use counterfoil_record::Suite;
use serde_json::{Value, json};

use super::probe::*;
use crate::id;
use crate::testing::seller::*;
use crate::testing::*;

#[test]
fn every_check_has_a_table_that_can_fail() {
    let tables = [
        challenge::TABLES,
        clients::TABLES,
        delivery::TABLES,
        signed::TABLES,
        gate::TABLES,
        purchase::TABLES,
        refusals::TABLES,
        repeats::TABLES,
        terms::TABLES,
    ];
    assert_covered(Suite::X402, &tables);
}
