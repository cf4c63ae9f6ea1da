//! `counterfoil page`: the verifier as one HTML file.

use std::path::PathBuf;

use anyhow::ensure;
use base64::prelude::{BASE64_STANDARD, Engine};
use counterfoil_record::Digest;
use serde_json::json;

use crate::exit::Exit;
use crate::{files, terminal};

/// The page's modules, each after those that it imports.
const MODULES: [&str; 4] = [
    include_str!("../../page/generated/bindings.js"),
    include_str!("../../page/core.js"),
    include_str!("../../page/render.js"),
    include_str!("../../page/page.js"),
];

/// Committed, so that installing needs no WebAssembly target. `scripts/core` builds it.
const VERIFIER: &[u8] = include_bytes!("../../page/generated/verifier.wasm.gz");

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The file to write, replacing an earlier page
    #[arg(long, value_name = "FILE.html", default_value = "verify.html")]
    out: PathBuf,
    /// Print its name, size and SHA-256 as JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<Exit> {
    let extension = args
        .out
        .extension()
        .unwrap_or_default()
        .to_ascii_lowercase();
    ensure!(
        extension == "html" || extension == "htm",
        "--out must end in .html, or a browser would not open it"
    );
    let page = page();
    files::replace(&args.out, page.as_bytes())?;

    let digest = Digest::of(&page).to_string();
    match args.json {
        true => terminal::print_json(
            &json!({"page": args.out.to_string_lossy(), "bytes": page.len(), "sha256": digest}),
        ),
        false => terminal::print(format!(
            "Wrote {}, SHA-256 {digest}\nOpen it in a browser and drop a record's files on it.",
            terminal::quoted_path(&args.out)
        )),
    }
    Ok(Exit::Success)
}

fn page() -> String {
    // A page on `file://` cannot import, so the modules become one.
    let lines = MODULES.into_iter().flat_map(str::lines);
    let script = lines
        .filter(|line| !line.starts_with("import "))
        .collect::<Vec<_>>()
        .join("\n");
    let style = [
        counterfoil_report::STYLE,
        include_str!("../../page/page.css"),
    ]
    .concat();

    // This script and this style alone, no request, and no string that becomes markup.
    let hash = |text: &str| BASE64_STANDARD.encode(Digest::of(text).0);
    let policy = format!(
        "default-src 'none'; script-src 'sha256-{}' 'wasm-unsafe-eval'; style-src 'sha256-{}'; \
         img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; \
         trusted-types 'none'",
        hash(&script),
        hash(&style)
    );

    include_str!("../../page/page.html")
        .replace("{{policy}}", &policy)
        .replace("{{version}}", env!("CARGO_PKG_VERSION"))
        .replace("{{style}}", &style)
        .replace("{{script}}", &script)
        .replace("{{verifier}}", &BASE64_STANDARD.encode(VERIFIER))
}
