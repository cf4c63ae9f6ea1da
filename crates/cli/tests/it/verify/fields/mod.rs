//! Edits every field of true records in turn, signs each result with a trusted key, and verifies
//! it. What a liar can get away with must be exactly what `docs/trust.md` says.

mod edits;
mod liar;
mod samples;
mod schema;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use counterfoil_checks::bound_settlements;
use counterfoil_record::Record;
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::Evidence;
use super::forger::settlement_of;
use crate::support::{World, repository};
use edits::{Edit, edits};
use liar::{Class, Liar};
use schema::Shape;

/// Parts that the page names as one field, since any part of them can count for some check.
const WHOLES: [&str; 13] = [
    "checks",
    "exchanges[].failure",
    "exchanges[].request",
    "exchanges[].response",
    "obstacles",
    "readings",
    "retry.attempts",
    "retry.control",
    "run.accounts",
    "run.options",
    "summary",
    "tool.specs",
    "retry.command",
];

/// A field, and whether the record is one that a nonce on the chain binds.
type Field = (String, bool);

/// The class that the page gives each field. One that it leaves out has the [`least`].
fn documented() -> BTreeMap<Field, Class> {
    let page = std::fs::read_to_string(repository().join("docs/trust.md")).unwrap();
    let mut classes = BTreeMap::new();
    for (heading, is_bound, class) in [
        ("Fields that decide nothing", true, Class::DecidesNothing),
        ("In any record", true, Class::SignersWord),
        ("In a record that no nonce binds", false, Class::SignersWord),
    ] {
        let section = page.split("\n### ").find(|it| it.starts_with(heading));
        let rows = section
            .expect(heading)
            .split("\n## ")
            .next()
            .unwrap()
            .lines();
        let cells = rows.filter_map(|row| row.split('|').nth(1));
        for name in cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)) {
            let repeated = classes.insert((name.to_owned(), is_bound), class);
            assert_eq!(repeated, None, "{name} is listed twice");
        }
    }
    classes
}

/// With no nonce on the chain nothing is called bound, so only a moved verdict is of interest.
fn least(is_bound: bool) -> Class {
    match is_bound {
        true => Class::Bound,
        false => Class::DecidesNothing,
    }
}

/// The name of an edit's field. No row of the page covers the messages that a nonce covers.
fn name(record: &Record, is_bound: bool, edit: &Edit) -> String {
    let within = |whole: &&str| {
        let rest = edit.path.strip_prefix(*whole);
        rest.is_some_and(|it| it.is_empty() || it.starts_with(['.', '[']))
    };
    let name = WHOLES.into_iter().find(within).unwrap_or(&edit.path);
    if is_bound && name.starts_with("exchanges[].re") {
        let index: usize = edit.pointer.split('/').nth(2).unwrap().parse().unwrap();
        let payments = record.payments.iter();
        let mut answers = payments.filter(|it| it.challenge == record.exchanges[index].id);
        if index == 0 || answers.any(|it| settlement_of(record, it).is_some()) {
            return name.replace("[]", "[under a nonce]");
        }
    }
    name.to_owned()
}

/// The most that an edit of each field has achieved, and that edit.
struct Measurement {
    documented: BTreeMap<Field, Class>,
    found: Mutex<BTreeMap<Field, (Class, String)>>,
}

impl Measurement {
    fn known(&self, field: &Field) -> Class {
        let found = self.found.lock().unwrap();
        let class = |field| found.get(field).map(|(class, _)| *class);
        // What holds for any record is not listed again for an unbound one.
        let anywhere = (field.0.clone(), true);
        let anywhere = self.documented.get(&anywhere).filter(|_| !field.1);
        let classes = class(field).into_iter().chain(anywhere.copied());
        classes.fold(least(field.1), Class::max)
    }

    /// Tries `tries` seeded edits of each field, and goes on while the page claims more.
    /// Returns the paths that the sample has edits for.
    fn take(&self, world: &World, sample: &Evidence, seed: u8, tries: usize) -> BTreeSet<String> {
        let (liar, record) = (Liar::new(world, sample), &sample.record);
        let is_bound = !bound_settlements(record).is_empty();
        let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
        let (mut fields, mut paths) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
        for edit in edits(&liar.json).into_iter().chain(liar.longer_lives()) {
            paths.insert(edit.path.clone());
            let field = (name(record, is_bound, &edit), is_bound);
            fields.entry(field).or_default().push(edit);
        }
        for (field, mut edits) in fields {
            let claimed = self.documented.get(&field).copied();
            for tried in 0..edits.len() {
                let known = self.known(&field);
                if known == Class::SignersWord || (tried >= tries && Some(known) >= claimed) {
                    break;
                }
                let edit = edits.swap_remove(random.random_range(0..edits.len()));
                if let Some(class) = liar.gains(&edit, known) {
                    let how = format!("{} {:.150}", record.run.target, format!("{edit:?}"));
                    let mut found = self.found.lock().unwrap();
                    let best = found.entry(field.clone()).or_insert((class, how.clone()));
                    *best = (class, how).max(best.clone());
                }
            }
        }
        paths
    }
}

fn the_page_is_exact(tries: usize) {
    let world = World::new();
    let samples = samples::samples(&world);
    let measurement = Measurement {
        documented: documented(),
        found: Mutex::default(),
    };
    let mut uncovered = Shape::of_record().paths("");
    for (sample, seed) in samples.iter().zip(1..) {
        let paths = measurement.take(&world, sample, seed, tries);
        // The mutation control's attempts are attempts like any other.
        uncovered.retain(|it| {
            !paths.contains(it) && !paths.contains(&it.replace("control", "attempts"))
        });
    }
    let (documented, found) = (
        measurement.documented,
        measurement.found.into_inner().unwrap(),
    );
    let fields: BTreeSet<_> = documented.keys().chain(found.keys()).collect();
    let difference = |field: &Field| {
        let (page, found) = (documented.get(field), found.get(field));
        (page != found.map(|(class, _)| class))
            .then(|| format!("{field:?}: the page says {page:?}, the edits show {found:?}"))
    };
    let mut differences: Vec<_> = fields.into_iter().filter_map(difference).collect();
    differences.extend(uncovered.iter().map(|it| format!("no sample has {it}")));
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

/// `scripts/faults` sets `FIELD_EDITS`, to try many more edits of each field.
#[test]
fn the_page_lists_exactly_what_rests_on_the_signers_word() {
    let tries = std::env::var("FIELD_EDITS").map_or(2, |it| it.parse().unwrap());
    the_page_is_exact(tries);
}
