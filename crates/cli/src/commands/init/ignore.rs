//! Keeping keys out of git.

use std::path::Path;
use std::process::{Command, Stdio};

use crate::files;

const GITIGNORE: &str = ".gitignore";

/// Makes sure that git ignores a file, and returns what the user should know.
pub(super) fn keep_out_of_git(file: &Path) -> anyhow::Result<Option<String>> {
    let folder = file
        .parent()
        .filter(|it| !it.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let git = |arguments: &[&str]| {
        let mut git = Command::new("git");
        git.current_dir(folder)
            .args(arguments)
            .args(["--", &name])
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        git.status().is_ok_and(|it| it.success())
    };
    let list = folder.join(GITIGNORE);
    let mut text = if list.exists() {
        files::read(&list, 1 << 20)?
    } else {
        Vec::new()
    };
    let is_listed = String::from_utf8_lossy(&text)
        .lines()
        .any(|it| it.trim().trim_start_matches('/') == name);
    let mut remark = None;
    if !is_listed && !git(&["check-ignore", "--quiet", "--no-index"]) {
        if text.last().is_some_and(|it| *it != b'\n') {
            text.push(b'\n');
        }
        text.extend(format!("{name}\n").bytes());
        files::replace(&list, &text)?;
        remark = Some(format!("Added {name} to {GITIGNORE}."));
    }
    let is_tracked = git(&["ls-files", "--error-unmatch"]);
    Ok(is_tracked.then(|| format!("Warning: git tracks {name} already, so ignoring it is not enough; run `git rm --cached {name}`.")).or(remark))
}
