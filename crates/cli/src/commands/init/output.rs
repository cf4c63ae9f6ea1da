//! What `init` prints.

use std::path::Path;

use serde_json::json;

use super::Args;
use super::draft::Entry;
use crate::service::config::FILE;
use crate::terminal::{self, plain, quoted_path};

pub(super) fn print_entry(entry: &Entry) {
    let price = entry
        .price()
        .map(|it| format!(", {it}"))
        .unwrap_or_default();
    terminal::print(plain(&format!(
        "{}: {} {} ({}{price})",
        entry.name,
        entry.method(),
        entry.request.url.path(),
        entry.suite()
    )));
    entry
        .remarks
        .iter()
        .for_each(|it| terminal::print(format!("    {}", plain(it))));
}

pub(super) fn report(args: &Args, entries: &[Entry], notes: &[String], done: &[String]) {
    if args.json {
        let row = |it: &Entry| json!({"name": it.name, "method": it.method(), "url": it.request.url.as_str(), "suite": it.suite(), "network": it.terms.network, "payTo": it.terms.pay_to, "asset": it.terms.asset, "remarks": it.remarks});
        return terminal::print_json(
            &json!({"config": args.config.to_string_lossy(), "added": entries.iter().map(row).collect::<Vec<_>>(), "notes": ([notes, done].concat())}),
        );
    }
    notes
        .iter()
        .for_each(|it| terminal::note(format!("note: {}", plain(it))));
    terminal::print(format!(
        "\nAdded {} to {}.",
        entries.len(),
        quoted_path(&args.config)
    ));
    done.iter().for_each(|it| terminal::print(plain(it)));
    let named = match args.config == Path::new(FILE) {
        true => String::new(),
        false => format!(" --config {}", quoted_path(&args.config)),
    };
    terminal::print(format!(
        "Next:\n  counterfoil run{named} --dry-run    # the plan and its cost\n  counterfoil run{named}"
    ));
}
