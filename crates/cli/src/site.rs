//! One site for many records: an index, a page for each, a badge and a JUnit file.

use std::path::{Path, PathBuf};

use counterfoil_report::{Service, evidence_page};
use counterfoil_verify::Verification;

use crate::exit::Exit;
use crate::files;
use crate::terminal::quoted_path;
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
            // A reader runs the command in their own copy of the folder.
            let mut command = verify.command_for(&verification);
            for path in verify
                .key
                .iter()
                .map(PathBuf::as_path)
                .chain([verification.path()])
            {
                command = command.replace(
                    &quoted_path(path),
                    &quoted_path(path.strip_prefix(out).unwrap_or(path)),
                );
            }
            if written.is_ok() {
                written = files::replace(
                    &out.join(file),
                    evidence_page(&verification, &command).html().as_bytes(),
                );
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
