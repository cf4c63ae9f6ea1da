//! The manual: its `console` blocks are run as written, and its links lead somewhere.
//!
//! Each line shown under a command must be in that command's output, in order. `…` stands for any text.

use std::path::Path;

use crate::support::{Desk, Output, repository};

/// Printed after each command.
const END: &str = "--end of a command--";

/// The contents of a page's fenced blocks in one language.
fn blocks<'p>(page: &'p str, language: &str) -> Vec<&'p str> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced
        .filter_map(|it| it.strip_prefix(language)?.strip_prefix('\n'))
        .collect()
}

fn matches(shown: &str, line: &str) -> bool {
    match shown.split_once('…') {
        None => shown == line,
        Some((start, rest)) => line.strip_prefix(start).is_some_and(|line| {
            (0..=line.len())
                .filter_map(|at| line.get(at..))
                .any(|line| matches(rest, line))
        }),
    }
}

#[track_caller]
fn follow(desk: &Desk, page: &str) {
    let text = std::fs::read_to_string(repository().join(page)).unwrap();
    for file in blocks(&text, "js") {
        desk.write(file.lines().next().unwrap().trim_start_matches("// "), file);
    }
    let mut steps: Vec<(&str, Vec<&str>)> = Vec::new();
    for line in blocks(&text, "console").into_iter().flat_map(str::lines) {
        match line.strip_prefix("$ ") {
            Some(command) => steps.push((command, Vec::new())),
            None if line.trim() == "…" => {}
            None => steps.last_mut().unwrap().1.push(line),
        }
    }

    // What follows the command that opens a shell is typed into that shell.
    let mut script = String::new();
    for (command, _) in &steps {
        script += &match command.ends_with("-- bash") {
            true => format!("exec {command} <<'TYPED'\necho {END} 0\n"),
            false => format!(
                "{} </dev/null 2>&1; code=$?; echo {END} $code; (exit $code)\n",
                command.replace("cargo run --", "counterfoil")
            ),
        };
    }
    let folder = Path::new(env!("CARGO_BIN_EXE_counterfoil"))
        .parent()
        .unwrap();
    let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
    let mut bash = desk.program("bash");
    let run = Output::of(
        bash.args(["-c", &script])
            .env("PATH", path)
            .env("TMPDIR", desk.path("")),
    );

    let mut lines = run.stdout.lines();
    for (place, (command, shown)) in steps.iter().enumerate() {
        let mut output = Vec::new();
        let code = lines.find_map(|line| {
            output.push(line);
            line.strip_prefix(END)
        });
        let context = format!("{page}: {command}\n{}\n{}", output.join("\n"), run.stderr);
        // The page shows every exit code but 0.
        let is_shown = steps.get(place + 1).is_some_and(|it| it.0 == "echo $?");
        assert!(
            code == Some(" 0") || (is_shown && code.is_some()),
            "{context}"
        );
        let mut rest = output.iter();
        for shown in shown {
            assert!(
                rest.any(|line| matches(shown, line)),
                "no {shown:?} in {context}"
            );
        }
    }
}

#[test]
fn the_readme() {
    follow(&Desk::new(), "README.md");
}

#[test]
fn a_sellers_walk_through() {
    follow(&Desk::new(), "docs/seller.md");
}

#[test]
fn a_facilitators_walk_through() {
    follow(&Desk::new(), "docs/facilitator.md");
}

#[test]
fn a_readers_walk_through() {
    let desk = Desk::new();
    std::os::unix::fs::symlink(repository().join("evidence"), desk.path("evidence")).unwrap();
    follow(&desk, "docs/verifying.md");
}

#[test]
#[ignore = "needs node and @x402/stellar"]
fn a_buyers_walk_through() {
    let (mut desk, interop) = (Desk::new(), repository().join("tests/interop"));
    std::os::unix::fs::symlink(interop.join("node_modules"), desk.path("node_modules")).unwrap();
    // It keeps the SDK from asking the public Horizon.
    desk.set(
        "NODE_OPTIONS",
        format!(
            "--import \"{}\"",
            interop.join("x402/loopback.mjs").display()
        ),
    );
    follow(&desk, "docs/buyer.md");
}

#[test]
#[ignore = "needs anvil, node and litesvm"]
fn the_example_on_another_rail() {
    follow(&Desk::new(), "docs/rails.md");
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let docs = std::fs::read_dir(repository().join("docs"))
        .unwrap()
        .map(|it| it.unwrap().path());
    let others =
        ["README.md", "SECURITY.md", "docs/evidence/README.md"].map(|it| repository().join(it));
    let mut broken = Vec::new();
    for page in docs
        .chain(others)
        .filter(|it| it.extension().is_some_and(|it| it == "md"))
    {
        let text = std::fs::read_to_string(&page).unwrap();
        let links = text
            .split("](")
            .skip(1)
            .filter_map(|it| it.split(')').next());
        for link in links.filter(|it| !it.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                page.clone()
            } else {
                page.with_file_name(file)
            };
            if !target.exists()
                || !(heading.is_empty() || anchors(&target).iter().any(|it| it == heading))
            {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

fn anchors(page: &Path) -> Vec<String> {
    let text = std::fs::read_to_string(page).unwrap();
    let anchor = |heading: &str| {
        let words = heading
            .trim_start_matches(['#', ' '])
            .to_lowercase()
            .replace(' ', "-");
        words.replace(|it: char| !it.is_alphanumeric() && it != '-', "")
    };
    text.lines()
        .filter(|it| it.starts_with('#'))
        .map(anchor)
        .collect()
}
