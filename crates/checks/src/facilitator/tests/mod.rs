//! A table for each check of a facilitator. [`crate::testing`] explains the rows.

mod form;
mod settle;
mod supported;
mod verify;

use counterfoil_record::ErrorKind::*;
use counterfoil_record::SkipKind::*;
use counterfoil_record::Suite;
use counterfoil_wire::x402::SETTLEMENT_PENDING;
use serde_json::json;

use super::Flaw;
use super::probe::*;
use crate::id;
use crate::testing::facilitator::*;
use crate::testing::*;

#[test]
fn every_check_has_a_table_that_can_fail() {
    let tables = [
        form::TABLES,
        settle::TABLES,
        supported::TABLES,
        verify::TABLES,
    ];
    assert_covered(Suite::Facilitator, &tables);
}
