//! JUnit XML: a test case for the verification, then one for each check.
//!
//! ```xml
//! <testsuite name="x402 seller: not conformant" tests="2" failures="1" errors="0" skipped="0">
//!   <testcase classname="counterfoil.x402" name="The record is verified"/>
//!   <testcase classname="counterfoil.x402" name="X402-01 402 status">
//!     <failure type="REQ" message="answered 200">…
//! ```

use counterfoil_record::{CheckResult, Record, Status};
use counterfoil_verify::{Conclusion, Verification};

use crate::headline::{Headline, showable};
use crate::words::{NOT_AN_AUDIT, specifications, tested, xml_text};

/// The one child of a test case, which says how it ended.
struct Ending {
    element: &'static str,
    kind: String,
    lines: Vec<String>,
}

/// FAIL is a `failure`, ERROR an `error` and SKIP `skipped`. WARN passes, with output.
pub fn junit(verification: &Verification) -> String {
    document(&[suite(verification, None)])
}

/// One record's `testsuite` element.
#[derive(Debug)]
pub(crate) struct TestSuite {
    counts: [usize; 4],
    xml: String,
}

pub(crate) fn document(suites: &[TestSuite]) -> String {
    let totals = totals(std::array::from_fn(|i| {
        suites.iter().map(|it| it.counts[i]).sum()
    }));
    let suites: String = suites.iter().map(|it| it.xml.as_str()).collect();
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"counterfoil\" {totals}>\n{suites}</testsuites>\n"
    )
}

fn totals([tests, failures, errors, skipped]: [usize; 4]) -> String {
    format!(r#"tests="{tests}" failures="{failures}" errors="{errors}" skipped="{skipped}""#)
}

/// In a file of several records, `name` keeps their test cases apart.
pub(crate) fn suite(verification: &Verification, name: Option<&str>) -> TestSuite {
    let mut cases = vec![("The record is verified".to_owned(), verified(verification))];
    if let Some(record) = showable(verification) {
        let case = |check: &CheckResult| {
            (
                format!("{} {}", check.id, check.name),
                ending(record, check),
            )
        };
        cases.extend(record.checks.iter().map(case));
    }
    let count = |element| cases.iter().filter(|it| it.1.element == element).count();
    let counts = [
        cases.len(),
        count("failure"),
        count("error"),
        count("skipped"),
    ];
    let totals = totals(counts);

    let record = verification.record();
    let tested = record.map_or("record", |it| tested(it));
    let class = record.map_or("record", |it| it.run.suite_name());
    let (tested, class) = match name.map(xml_text) {
        Some(name) => (format!("{name}, {tested}"), format!("{class}.{name}")),
        None => (tested.to_owned(), class.to_owned()),
    };
    let phrase = Headline::of(verification).phrase();
    let started = record.map(|it| it.run.started_at.format(" timestamp=\"%Y-%m-%dT%H:%M:%S\""));
    let started = started.map(|it| it.to_string()).unwrap_or_default();
    let mut xml =
        format!("  <testsuite name=\"{tested}: {phrase}\" {totals}{started}>\n    <properties>\n");
    for (name, value) in properties(verification) {
        let value = xml_text(&value);
        xml += &format!("      <property name=\"{name}\" value=\"{value}\"/>\n");
    }
    xml += "    </properties>\n";
    for (
        name,
        Ending {
            element,
            kind,
            lines,
        },
    ) in &cases
    {
        let lines: Vec<_> = lines.iter().map(|line| xml_text(line)).collect();
        let attributes = match *element {
            "system-out" => String::new(),
            "skipped" => format!(" message=\"{}\"", lines[0]),
            _ => format!(" type=\"{kind}\" message=\"{}\"", lines[0]),
        };
        xml += &format!(
            "    <testcase classname=\"counterfoil.{class}\" name=\"{}\">\n      \
             <{element}{attributes}>{}</{element}>\n    </testcase>\n",
            xml_text(name),
            lines.join("\n"),
        );
    }
    TestSuite {
        counts,
        xml: xml + "  </testsuite>\n",
    }
}

fn verified(verification: &Verification) -> Ending {
    let result = verification.result();
    let problems = verification.problems().iter().map(|it| it.detail.clone());
    let (element, lines) = match result {
        Conclusion::Verified => ("system-out", vec![verification.signer().to_string()]),
        Conclusion::Inconclusive => ("error", problems.collect()),
        Conclusion::Refuted => ("failure", problems.collect()),
    };
    Ending {
        element,
        kind: result.to_string(),
        lines,
    }
}

fn ending(record: &Record, check: &CheckResult) -> Ending {
    let mut lines = vec![check.detail.clone()];
    let mut kind = check.error_kind.map(|kind| kind.to_string());
    if let (Status::Fail | Status::Warn, Some(entry)) =
        (check.status, counterfoil_checks::find(&check.id))
    {
        kind = Some(entry.level.as_str().to_owned());
        lines.push(format!("Clause: {}", entry.clause));
        lines.push(format!("Fix: {}", counterfoil_checks::fix(record, entry)));
    }
    if check.status == Status::Warn {
        lines[0].insert_str(0, "WARN: ");
    }
    Ending {
        element: match check.status {
            Status::Pass | Status::Warn => "system-out",
            Status::Fail => "failure",
            Status::Error => "error",
            Status::Skip => "skipped",
        },
        kind: kind.unwrap_or_default(),
        lines,
    }
}

fn properties(verification: &Verification) -> Vec<(&'static str, String)> {
    let mut properties = vec![
        ("result", verification.result().to_string()),
        ("conformant", verification.conformant().to_string()),
        ("signer", verification.signer().to_string()),
        ("chain", verification.chain().to_string()),
    ];
    if let Some((record, digest)) = verification.record().zip(verification.digest()) {
        properties.extend([
            ("target", record.run.target.clone()),
            ("sandbox", record.run.sandbox.to_string()),
            ("narrowed", record.summary.narrowed.join(", ")),
            ("catalogue", record.tool.catalogue.to_string()),
            ("notCovered", verification.not_covered().join(", ")),
            ("digest", digest.to_string()),
            ("specifications", specifications(record)),
            ("scope", NOT_AN_AUDIT.to_owned()),
        ]);
        properties.extend(counterfoil_checks::rail::no_seal(&record.run).map(|it| ("seal", it)));
    }
    properties
}
