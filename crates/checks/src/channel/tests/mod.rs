//! A table for each check of a channel seller. [`crate::testing`] explains the rows.

mod closing;
mod totals;

use counterfoil_record::ErrorKind::*;
use counterfoil_record::SkipKind::*;
use counterfoil_record::Suite;
use serde_json::json;

use super::probe::*;
use crate::id;
use crate::testing::channel::*;
use crate::testing::mpp::*;
use crate::testing::*;

const DISTURBED: Expected = error(Setup, "someone else seems to be paying");
const CONTROL_REFUSED: Expected = error(Setup, "a valid voucher for 100000 was refused");

#[test]
fn every_check_has_a_table_that_can_fail() {
    assert_covered(Suite::MppChannel, &[closing::TABLES, totals::TABLES]);
}
