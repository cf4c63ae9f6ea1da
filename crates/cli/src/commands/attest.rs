//! `counterfoil attest`: judge a record again, then sign it.

use std::io::{IsTerminal, stderr, stdin};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, bail, ensure};
use counterfoil_attest::{
    Bundle, CheckError, Log, MAX_BUNDLE_BYTES, PUBLIC_FULCIO, PUBLIC_REKOR, Predicate, PrivateKey,
    Trust,
};
use counterfoil_checks::{channel, open_payments};
use counterfoil_record::{Document, MAX_RECORD_BYTES, Record};
use counterfoil_verify::{Conclusion, Policy, Source, Step, Verifier};
use url::Url;

use crate::exit::Exit;
use crate::listing::{Layout, each_record};
use crate::terminal::quoted_path;
use crate::{files, terminal};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("signer").required(true))]
#[command(group = clap::ArgGroup::new("logged").multiple(true).args(["anchor", "keyless"]))]
pub(crate) struct Args {
    /// Records to sign, or folders of them; NAME.json gets NAME.sigstore.json
    #[arg(value_name = "RECORD|DIR", required = true)]
    records: Vec<PathBuf>,
    /// Sign with this private key, from `counterfoil keygen`
    #[arg(
        long,
        value_name = "NAME.key",
        group = "signer",
        allow_hyphen_values = true
    )]
    key: Option<PathBuf>,
    /// Sign as the identity in SIGSTORE_ID_TOKEN, or as this CI job; always logged
    #[arg(long, group = "signer")]
    keyless: bool,
    /// Enter the signature in a transparency log, which is public and permanent
    #[arg(long, value_name = "LOG", value_parser = ["rekor"])]
    anchor: Option<String>,
    /// The Rekor v1 log
    #[arg(long, value_name = "URL", default_value = PUBLIC_REKOR, requires = "logged")]
    rekor_url: Url,
    /// The certificate authority for --keyless
    #[arg(long, value_name = "URL", default_value = PUBLIC_FULCIO, conflicts_with = "key")]
    fulcio_url: Url,
    /// Upload without asking
    #[arg(long, short)]
    yes: bool,
    /// Replace an existing bundle
    #[arg(long)]
    force: bool,
    /// Print the result as JSON; for a folder or several records, one object a line
    #[arg(long)]
    json: bool,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<Exit> {
    let (args, agreed) = (&args, &AtomicBool::new(args.yes));
    each_record(&args.records, |record, layout| async move {
        attest(args, &record, layout, agreed).await
    })
    .await
}

/// `agreed` is set once the user has allowed uploads.
async fn attest(
    args: &Args,
    record: &Path,
    layout: Layout,
    agreed: &AtomicBool,
) -> anyhow::Result<Exit> {
    let document = Document::parse(&files::read(record, MAX_RECORD_BYTES)?)
        .with_context(|| record.display().to_string())?;
    let key = args.key.as_deref().map(read_key).transpose()?;
    let objections = objections(record, &document).await?;
    if !objections.is_empty() {
        terminal::note(format!(
            "error: {} is not signed, because no honest run wrote this record:",
            quoted_path(record)
        ));
        for objection in objections {
            terminal::note(format!("  {}", terminal::plain(&objection)));
        }
        return Ok(Exit::Failure);
    }
    let redeemable = redeemable(&document.record);
    for warning in &redeemable {
        terminal::note(format!("warning: {}", terminal::plain(warning)));
    }
    if !document.is_canonical {
        terminal::note(
            "warning: the file was saved again since the run. Its canonical form is signed, \
             so `counterfoil verify` accepts it, but cosign, which hashes the bytes, will not",
        );
    }

    let path = counterfoil_verify::bundle_path(record);
    let existing = existing(args, &path, &document, key.as_ref())?;
    if existing != Existing::Sufficient {
        let bundle = sign(args, &document, key.as_ref(), agreed).await?.to_json();
        match existing {
            Existing::None => files::create(&path, bundle.as_bytes())?,
            _ => files::replace(&path, bundle.as_bytes())?,
        }
    }

    let (sandbox, summary) = (document.record.run.sandbox, &document.record.summary);
    let signer = key.map_or("keyless".to_owned(), |key| key.public_key().fingerprint());
    if args.json {
        layout.print_json(&serde_json::json!({
        "record": record.to_string_lossy(),
            "bundle": path.to_string_lossy(),
            "digest": document.digest.to_string(),
            "outcome": summary.outcome,
            "narrowed": summary.narrowed,
            "sandbox": sandbox,
            "signer": signer,
            "redeemable": redeemable,
        }));
    } else {
        let mut outcome = summary.outcome.to_string();
        if !summary.narrowed.is_empty() {
            outcome += &format!(", narrowed ({})", summary.narrowed.join(", "));
        }
        terminal::print(format!(
            "Signed   {}\nOutcome  {outcome}{}\nSigner   {signer}\nBundle   {}",
            quoted_path(record),
            if sandbox { ", on a sandbox" } else { "" },
            quoted_path(&path),
        ));
    }
    Ok(Exit::Success)
}

pub(crate) fn read_key(path: &Path) -> anyhow::Result<PrivateKey> {
    PrivateKey::from_pem(&files::read_key(path)?)
        .with_context(|| format!("cannot sign with {}", path.display()))
}

/// What shows the record to be false: `verify`'s steps that need nothing but the file. A record
/// that merely cannot be checked is an error.
async fn objections(path: &Path, document: &Document) -> anyhow::Result<Vec<String>> {
    let mut policy = Policy::new(Source::Offline);
    // The chain's word is not asked for, so a seal is left unread.
    policy.max_ledgers = 0;
    let verification = Verifier::new(policy).verify(path).await;
    let same_file = verification.digest() == Some(document.digest);
    let judged = verification.record().filter(|_| same_file);
    let judged = judged.context("not signed, because the file changed while it was read")?;

    let problems = verification.problems().iter();
    let (lies, gaps): (Vec<_>, Vec<_>) = problems
        .filter(|it| matches!(it.step, Step::File | Step::Evidence | Step::Verdicts))
        .partition(|it| it.result == Conclusion::Refuted);
    if !lies.is_empty() {
        return Ok(lies.iter().map(|it| it.detail.clone()).collect());
    }
    if let Some(gap) = gaps.first() {
        bail!("not signed, because it cannot be checked: {}", gap.detail);
    }
    // `verify` only notes this of a record from an older catalogue.
    ensure!(
        judged.summary.outcome == document.record.summary.outcome,
        "not signed, because today's rules judge it differently; run the test again"
    );
    Ok(Vec::new())
}

/// What a reader of the record could still use.
fn redeemable(record: &Record) -> Vec<String> {
    let payments = open_payments(record).into_iter().map(|payment| {
        format!(
            "payment {} ({}) was neither spent nor expired when the run ended; \
             until it expires, anyone who reads the record can redeem it",
            payment.id, payment.check
        )
    });
    let vouchers = channel::unredeemed(record).map(|voucher| {
        format!(
            "the record holds a voucher for {} base units on channel {}, not redeemed when the \
             run ended; it never expires. The recipient can redeem it even if it was refused, \
             and until the seller has taken it, anyone who reads the record can pay with it",
            voucher.amount, voucher.channel
        )
    });
    payments.chain(vouchers).collect()
}

/// What is at the bundle's path.
#[derive(PartialEq)]
enum Existing {
    None,
    /// Nothing is lost by replacing it, or the user said to.
    Replaceable,
    /// It already is what was asked for.
    Sufficient,
}

/// Decided before anything is uploaded.
fn existing(
    args: &Args,
    path: &Path,
    document: &Document,
    key: Option<&PrivateKey>,
) -> anyhow::Result<Existing> {
    if path.symlink_metadata().is_err() {
        return Ok(Existing::None);
    }
    if args.force {
        return Ok(Existing::Replaceable);
    }
    let trust = Trust {
        keys: key.map(PrivateKey::public_key).into_iter().collect(),
        ..Trust::default()
    };
    let bundle = files::read(path, MAX_BUNDLE_BYTES)?;
    let signature = match counterfoil_attest::check(&bundle, &document.digest.0, &trust) {
        Ok(attestation) if attestation.signature.trusted => attestation.signature,
        other => bail!(
            "{} exists already ({}); pass --force to replace it",
            path.display(),
            other.map_or_else(
                |error| error.to_string(),
                |it| format!("signed by {}", it.signature.signer)
            ),
        ),
    };
    Ok(match signature.log {
        Log::Absent if args.anchor.is_some() => Existing::Replaceable,
        Log::Absent => Existing::Sufficient,
        _ => {
            terminal::note(
                "note: the bundle is in a log already, and is kept; --force replaces it",
            );
            Existing::Sufficient
        }
    })
}

async fn sign(
    args: &Args,
    document: &Document,
    key: Option<&PrivateKey>,
    agreed: &AtomicBool,
) -> anyhow::Result<Bundle> {
    let (digest, predicate) = (&document.digest.0, &Predicate::of(&document.record));
    let bundle = if let Some(key) = key {
        let bundle = counterfoil_attest::sign(digest, predicate, key);
        if args.anchor.is_none() {
            return Ok(bundle);
        }
        confirm_upload(args, agreed, "your public key")?;
        counterfoil_attest::anchor(bundle, &key.public_key(), &args.rekor_url).await?
    } else {
        let token = counterfoil_attest::identity_token().await?;
        confirm_upload(
            args,
            agreed,
            "your identity (an email address or a repository)",
        )?;
        let (fulcio, rekor) = (&args.fulcio_url, &args.rekor_url);
        counterfoil_attest::sign_keyless(digest, predicate, &token, fulcio, rekor).await?
    };
    // A bad proof would get a true record refuted.
    let checked = counterfoil_attest::check(bundle.to_json().as_bytes(), digest, &Trust::default());
    if let Err(CheckError::Broken(cause)) = checked {
        bail!("nothing was written, because the log's answer is wrong: {cause}");
    }
    Ok(bundle)
}

fn confirm_upload(args: &Args, agreed: &AtomicBool, signer: &str) -> anyhow::Result<()> {
    terminal::note(format!(
        "note: the log at {} is public and permanent. It will receive the record's digest and \
         outcome, the signature and {signer}, but not the record.",
        args.rekor_url.origin().ascii_serialization()
    ));
    if !agreed.load(Ordering::Relaxed) && stdin().is_terminal() && stderr().is_terminal() {
        terminal::note("Upload? [y/N]");
        let mut answer = String::new();
        stdin().read_line(&mut answer)?;
        let yes = matches!(answer.trim().to_lowercase().as_str(), "y" | "yes");
        ensure!(yes, "nothing was uploaded or written");
        agreed.store(true, Ordering::Relaxed);
    }
    Ok(())
}
