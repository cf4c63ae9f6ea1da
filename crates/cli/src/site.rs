//! One site for many records: an index, a page and a zip file for each, a badge and a JUnit file.

use std::path::{Path, PathBuf};

use anyhow::Context;
use counterfoil_report::{Page, Service, evidence_page, published_page};
use counterfoil_verify::{Verification, pack};

use crate::exit::Exit;
use crate::files;
use crate::verifying::VerifyArgs;

/// The page to open.
pub(crate) const INDEX: &str = "index.html";

/// A record's name on a site: its path under `folder`, with no extension.
pub(crate) fn name_of(record: &Path, folder: &Path) -> String {
    let inside = record
        .strip_prefix(folder)
        .unwrap_or(record)
        .with_extension("");
    inside.to_string_lossy().replace(['/', '\\'], "-")
}

/// Verifies `records`, which are under `folder`, and writes their site in `out`. Returns what it
/// shows, and `verify`'s exit code.
pub(crate) async fn write(
    verify: &VerifyArgs,
    records: Vec<PathBuf>,
    folder: &Path,
    out: &Path,
    mut visit: impl FnMut(&Verification),
) -> anyhow::Result<(Service, Exit)> {
    let (mut service, mut written) = (Service::default(), Ok(()));
    let mut taken = std::collections::HashSet::from([INDEX.to_owned()]);
    let exit = verify
        .verify_each(records, |verification| {
            let name = name_of(verification.path(), folder);
            let mut file = format!("{name}.html");
            while !taken.insert(file.to_lowercase()) {
                file.insert(0, '_');
            }
            service.add(&verification, &name, &file);
            visit(&verification);
            if written.is_ok() {
                let page = publish(
                    verify,
                    &verification,
                    out,
                    &file[..file.len() - ".html".len()],
                );
                written = page.and_then(|it| files::replace(&out.join(file), it.html().as_bytes()));
            }
        })
        .await?;
    written?;
    for (name, content) in [
        (INDEX, service.index().html()),
        ("badge.svg", service.badge()),
        ("junit.xml", service.junit()),
    ] {
        files::replace(&out.join(name), content.as_bytes())?;
    }
    Ok((service, exit))
}

/// Writes a record's files to `STEM.zip` in a site, and returns the page that offers them.
pub(crate) fn publish(
    verify: &VerifyArgs,
    verification: &Verification,
    site: &Path,
    stem: &str,
) -> anyhow::Result<Page> {
    let record = verification.path();
    // A file that is no record could be anything, and is not ours to publish.
    if verification.record().is_none() {
        return Ok(evidence_page(
            verification,
            &verify.command_for(verification),
        ));
    }
    let name = format!("{stem}.zip");
    let archive = site.join(&name);
    if !archive.canonicalize().is_ok_and(|it| lies_in(record, &it)) {
        let packed = pack(record).with_context(|| format!("cannot pack {}", record.display()))?;
        files::replace(&archive, &packed)?;
    }
    Ok(published_page(
        verification,
        &verify.command_for_download(verification, &name),
        &name,
    ))
}

/// Whether a record's path leads through an archive.
pub(crate) fn lies_in(record: &Path, archive: &Path) -> bool {
    record
        .ancestors()
        .any(|it| it.canonicalize().is_ok_and(|it| it == archive))
}
