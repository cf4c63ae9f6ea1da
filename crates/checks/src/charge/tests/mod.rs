//! A table for each check of a charge seller. [`crate::testing`] explains the rows.

mod purchase;
mod refusals;
mod repeats;

use counterfoil_record::ErrorKind::*;
use counterfoil_record::SkipKind::*;
use counterfoil_record::Suite;
use serde_json::json;

use super::probe::*;
use crate::id;
use crate::testing::charge::*;
use crate::testing::mpp::*;
use crate::testing::*;

/// An ERROR for a refusal that came when the payment had expired anyway.
const LATE: Expected = crate::testing::TOO_LATE;

fn nothing_accepted(run: &mut Script<Charge>) {
    run.purchase().ends(End::Dead).gets(refuses());
}

#[test]
fn every_check_has_a_table_that_can_fail() {
    let tables = [
        crate::mpp::tests::SCHEME_TABLES,
        purchase::TABLES,
        refusals::TABLES,
        repeats::TABLES,
    ];
    assert_covered(Suite::MppCharge, &tables);
}
