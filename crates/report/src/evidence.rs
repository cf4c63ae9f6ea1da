//! The evidence page of one record. It leads with what `verify` found.

use counterfoil_record::retry::RetryChain;
use counterfoil_record::{Record, Settlement, Subject};
use counterfoil_verify::{Chain, Conclusion, Signer, Verification, Via};

use crate::headline::{Headline, counts, showable};
use crate::markdown::{Document, Inline, code, text};
use crate::words::{
    NOT_AN_AUDIT, capitalised, clip, height_unit, minute, quoted, range, specifications, tested,
};
use crate::{Page, checks, explanation, money};

const YOURSELF: &str = "Check it yourself";

/// The whole page. `command` is what a reader can type to check the record again.
pub fn evidence_page(verification: &Verification, command: &str) -> Page {
    write(verification, command, None, |page, record| {
        whole(page, verification, record)
    })
}

/// The same, on a site where `archive`, in the page's own folder, holds the record's files.
pub fn published_page(verification: &Verification, command: &str, archive: &str) -> Page {
    write(verification, command, Some(archive), |page, record| {
        whole(page, verification, record)
    })
}

/// The page without exchanges, settlements or the details of passes, short enough for a comment.
pub fn brief_page(verification: &Verification, command: &str) -> Page {
    write(verification, command, None, |page, record| {
        checks::problems(page, verification, record);
        page.paragraph(NOT_AN_AUDIT);
    })
}

fn whole(page: &mut Document, verification: &Verification, record: &Record) {
    checks::table(page, verification, record);
    checks::details(page, verification, record);
    settlements(page, record);
    limits(page, record);
}

fn write(
    verification: &Verification,
    command: &str,
    archive: Option<&str>,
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
    page.heading(2, YOURSELF);
    page.paragraph("Anyone can edit a page like this one, so believe only what you check.");
    let files = match archive {
        Some(archive) => {
            Inline::from("Download ")
                + text(archive).link(archive)
                + ", which holds the record with its bundle and seal, if it has them."
        }
        None => "Get the record with its bundle and seal.".into(),
    };
    page.list([files,
 "Get the verifier from the Counterfoil project's own releases, never from this site or from the \
         signer: a verifier that came from the signer proves nothing.".into(),
 "Choose whom you trust. A key or validator named here is the publisher's choice, and counts \
         only if you know whose it is.".into(),
 "Drop the files on the project's `verify.html`, or run:".into()]);
    page.listing("sh", command);
    Page::new(
        format!("{title}: {}", headline.phrase()),
        headline.tone,
        page,
    )
}

fn opening(verification: &Verification, headline: &Headline) -> Vec<Inline> {
    let signer = verification.signer();
    let meaning = match verification.result() {
        Conclusion::Verified if signer.is_trusted() => {
            Inline::from(
                "Nothing contradicts this record. What the target answered rests on the word of its \
             signer, ",
            ) + quoted(&name_of(signer))
                + ", who was chosen by the publisher and may be the publisher."
        }
        Conclusion::Verified => {
            "The chain confirms what was paid, but no trusted signer vouches for what the \
             target answered. Every witnessed claim could be invented."
                .into()
        }
        Conclusion::Inconclusive => {
            "The record could not be confirmed, so any verdict below is only the tester's word."
                .into()
        }
        Conclusion::Refuted => {
            "The record is false, so its verdicts are not shown. That says nothing about the \
             target that it names."
                .into()
        }
    };
    let checker = Inline::from(
        "Checked by whoever published this page, not by you or by the Counterfoil project. ",
    ) + Inline::from(YOURSELF).link_to_heading(YOURSELF)
        + ".";
    let tally = showable(verification).map(|it| text(counts(&it.summary)) + ". ");
    let problems = verification.problems().iter();
    let problems = problems.map(|it| text(it.step).strong() + ": " + quoted(&it.detail));
    let lead = [
        text(headline.sentence(verification)).strong(),
        checker,
        tally.unwrap_or_default() + meaning,
    ];
    lead.into_iter().chain(problems).collect()
}

fn name_of(signer: &Signer) -> String {
    match signer {
        Signer::Signed(signature) => signature.signer.to_string(),
        other => other.to_string(),
    }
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
    let terms = explanation::terms(record).into_iter();
    let signer = verification.signer();
    let mut facts = vec![("Target", code(clip(&run.target, 600)))];
    facts.extend(terms.map(|(label, value)| (label, quoted(&value))));
    facts.extend([
        ("Date", minute(run.started_at)),
        ("Chain", chain(verification.chain(), record)),
        ("Signer", quoted(&signer.to_string())),
    ]);
    facts.extend(
        signer
            .caller()
            .map(|it| ("Called by", quoted(&it.to_string()))),
    );
    facts.extend([
        ("Authorised by", authorised),
        ("Specifications", text(specifications(record))),
        ("Recorded by", quoted(&made_by)),
    ]);
    facts.extend(counterfoil_checks::rail::no_seal(run).map(|it| ("Seal", text(it))));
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
        Chain::Supplied(Via::Rpc) => "an RPC that the publisher chose",
        Chain::Supplied(Via::Seal) => "a seal, signed by validators that the publisher named",
        Chain::Unconfirmed => return claimed + "; unconfirmed",
    };
    claimed
        + text(format!(
            ". {} were read from {anchor}.",
            capitalised(&range(record))
        ))
}

fn settlements(page: &mut Document, record: &Record) {
    page.heading(2, "Settlements");
    if record.settlements.is_empty() {
        return page.paragraph("The record holds no transaction.");
    }
    let row = |settlement: &Settlement| {
        let transfers = settlement
            .transfers
            .iter()
            .map(|it| text(money::moved(it, record)));
        let moved = match settlement.transfers.is_empty() {
            true => "No transfer".into(),
            false => Inline::join(transfers, "; "),
        };
        let hash = code(clip(&settlement.tx_hash, 90));
        [text(settlement.ledger), hash, moved]
    };
    page.table(
        [
            match height_unit(record) {
                "block" => "Block",
                "slot" => "Slot",
                _ => "Ledger",
            },
            "Transaction",
            "Moved",
        ],
        record.settlements.iter().map(row),
    );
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
