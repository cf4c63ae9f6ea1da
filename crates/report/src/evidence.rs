//! The evidence page of one record. It leads with what `verify` found.

use counterfoil_record::retry::RetryChain;
use counterfoil_record::{Record, Settlement, Subject, Transfer};
use counterfoil_verify::{Chain, Conclusion, Verification, Via};
use counterfoil_wire::stellar::{Network, to_decimal};

use crate::headline::{Headline, counts, showable};
use crate::markdown::{Document, Inline, code, text};
use crate::words::{NOT_AN_AUDIT, clip, minute, quoted, specifications, tested};
use crate::{Page, checks};

/// The whole page. `command` is what a reader can type to check the record again.
pub fn evidence_page(verification: &Verification, command: &str) -> Page {
    write(verification, command, |page, record| {
        checks::table(page, verification, record);
        checks::details(page, verification, record);
        settlements(page, record);
        limits(page, record);
    })
}

/// The page without exchanges, settlements or the details of passes, short enough for a comment.
pub fn brief_page(verification: &Verification, command: &str) -> Page {
    write(verification, command, |page, record| {
        checks::problems(page, record);
        page.paragraph(NOT_AN_AUDIT);
    })
}

fn write(
    verification: &Verification,
    command: &str,
    body: impl FnOnce(&mut Document, &Record),
) -> Page {
    let headline = Headline::of(verification);
    let title = match verification.record() {
        Some(record) => format!("Evidence for an {}", tested(record)),
        None => "Not a record".to_owned(),
    };
    let mut page = Document::default();
    page.heading(1, text(&title));
    page.quote(opening(verification, &headline));
    if let Some(record) = verification.record() {
        page.table(["", ""], facts(verification, record));
    }
    if let Some(record) = showable(verification) {
        body(&mut page, record);
    }
    page.heading(2, "Check it yourself");
    page.paragraph(
        "Anyone can edit a page like this one. Get the record with its bundle and seal, choose \
         the keys that you trust, and run:",
    );
    page.listing("sh", command);
    Page::new(
        format!("{title}: {}", headline.phrase()),
        headline.tone,
        page,
    )
}

fn opening(verification: &Verification, headline: &Headline) -> Vec<Inline> {
    let phrase = headline.phrase();
    let (first, meaning) = match verification.result() {
        Conclusion::Verified if verification.signer().is_trusted() => (
            format!("Verified record: {phrase}"),
            "Nothing contradicts this record, and a signer that the verifier trusts vouches for it.",
        ),
        Conclusion::Verified => (
            format!("Verified record: {phrase}"),
            "The chain confirms what was paid, but no trusted signer vouches for what the \
             target answered. Every witnessed claim could be invented.",
        ),
        Conclusion::Inconclusive => (
            format!("Not verified: {phrase}"),
            "The record could not be confirmed, so any verdict below is only the tester's word.",
        ),
        Conclusion::Refuted => (
            format!("Not verified: {phrase}"),
            "The record is false, so its verdicts are not shown. That says nothing about the \
             target that it names.",
        ),
    };
    let tally = showable(verification).map(|it| text(counts(&it.summary)) + ". ");
    let problems = verification.problems().iter();
    let problems = problems.map(|it| text(it.step).strong() + ": " + quoted(&it.detail));
    let lead = [text(first).strong(), tally.unwrap_or_default() + meaning];
    lead.into_iter().chain(problems).collect()
}

fn facts(verification: &Verification, record: &Record) -> Vec<[Inline; 2]> {
    let (run, tool) = (&record.run, &record.tool);
    let authorised = match &run.options.authorized_by {
        Some(who) => quoted(who) + " (as the tester stated)",
        None => "Not stated".into(),
    };
    let made_by = format!(
        "{} {}, catalogue {}",
        tool.name, tool.version, tool.catalogue
    );
    let mut facts = vec![
        ("Target", code(clip(&run.target, 600))),
        ("Date", minute(run.started_at)),
        ("Chain", chain(verification.chain(), record)),
        ("Signer", quoted(&verification.signer().to_string())),
        ("Authorised by", authorised),
        ("Specifications", text(specifications(record))),
        ("Recorded by", quoted(&made_by)),
    ];
    facts.extend(verification.digest().map(|it| ("SHA-256", code(it))));
    if !record.summary.narrowed.is_empty() {
        facts.insert(1, ("Narrowed", text(record.summary.narrowed.join(", "))));
    }
    if let newer @ [_, ..] = verification.not_covered() {
        let why = " (newer than its catalogue)";
        facts.push(("Not covered", text(newer.join(", ")) + why));
    }
    facts.extend(verification.notes().iter().map(|it| ("Note", quoted(it))));
    let rows = facts.into_iter();
    rows.map(|(label, value)| [label.into(), value]).collect()
}

fn chain(chain: Chain, record: &Record) -> Inline {
    if record
        .retry
        .as_ref()
        .is_some_and(|it| it.chain == RetryChain::None)
    {
        return "None: payments were counted, not settled".into();
    }
    let claimed = match record.run.sandbox {
        true => "A local sandbox, not the public testnet".into(),
        false => Inline::from("The record names ") + code(clip(&record.run.network, 80)),
    };
    let anchor = match chain {
        Chain::PublicTestnet(Via::Rpc) => "the public testnet's RPC",
        Chain::PublicTestnet(Via::Seal) => "a seal, signed by the public testnet's validators",
        Chain::Supplied(Via::Rpc) => "an RPC that the verifier supplied",
        Chain::Supplied(Via::Seal) => "a seal, signed by validators that the verifier named",
        Chain::Unconfirmed => return claimed + "; unconfirmed",
    };
    let range = record.run.ledgers.iter();
    let range: String = range
        .map(|it| format!("{} to {}", it.first, it.last))
        .collect();
    claimed + text(format!(". Ledgers {range} were read from {anchor}."))
}

fn settlements(page: &mut Document, record: &Record) {
    page.heading(2, "Settlements");
    if record.settlements.is_empty() {
        return page.paragraph("The record holds no transaction.");
    }
    let row = |settlement: &Settlement| {
        let transfers = settlement.transfers.iter().map(|it| transfer(it, record));
        let moved = match settlement.transfers.is_empty() {
            true => "No transfer".into(),
            false => Inline::join(transfers, "; "),
        };
        let hash = code(clip(&settlement.tx_hash, 64));
        [text(settlement.ledger), hash, moved]
    };
    page.table(
        ["Ledger", "Transaction", "Moved"],
        record.settlements.iter().map(row),
    );
}

/// Only USDC and XLM are known to have seven decimals.
fn transfer(transfer: &Transfer, record: &Record) -> Inline {
    let network = record.run.network.parse::<Network>().ok();
    let asset = network.and_then(|network| {
        let known = [(network.usdc(), "USDC"), (network.xlm(), "XLM")];
        known.into_iter().find(|(id, _)| *id == transfer.contract)
    });
    let amount = match (asset, transfer.amount.parse()) {
        (Some((_, name)), Ok(amount)) => text(format!("{} {name}", to_decimal(amount))),
        _ => quoted(&transfer.amount) + " base units of " + address(&transfer.contract),
    };
    amount + " from " + address(&transfer.from) + " to " + address(&transfer.to)
}

fn address(strkey: &str) -> Inline {
    code(clip(strkey, 69))
}

fn limits(page: &mut Document, record: &Record) {
    page.heading(2, "What a pass does not mean");
    let support = if record.run.is_buyer() {
        "Each payment names a recipient derived from this run, so the chain shows which lie it answered. That this client made it, and that it signed nothing else, rests on the signer, who may be the client's author."
    } else if record.run.suite.subject() == Subject::Client {
        "A chain can show payments, but not which client made them or what it was told: that \
         rests on the signer, who may be the client's author."
    } else if record.settlements.is_empty() {
        "Nothing settled on a chain, so only the signer, who may be the operator, vouches that \
         the run took place."
    } else {
        "The chain shows that the payer committed to these terms and this target. It does not \
         show that the target answered: that rests on the signer, who may be the operator."
    };
    let limits = [
        NOT_AN_AUDIT,
        support,
        "A skipped check was not tested, and a service can treat a tester better than a customer.",
    ];
    let sandbox = "A sandbox's ledgers are signed by whoever ran it. The run shows how code \
                   behaves, not that anything was paid on a public network.";
    let sandbox = record.run.sandbox.then_some(sandbox);
    page.list(limits.into_iter().chain(sandbox).map(Inline::from));
}
