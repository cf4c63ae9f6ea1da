//! The Action's first step, with a release on loopback and a stand-in for rustup.

use std::os::unix::fs::PermissionsExt;

use axum::Router;
use axum::routing::get;
use counterfoil_record::Digest;

use crate::support::{Desk, Output, repository, serve};

const PLATFORMS: [&str; 4] = ["linux-x64", "linux-arm64", "darwin-x64", "darwin-arm64"];

/// A caller's checkout with the Action in `action/`. Returns the release's URL and checksum too.
fn checkout() -> (Desk, String, String) {
    let mut desk = Desk::new();
    for folder in ["action/scripts", "tools"] {
        std::fs::create_dir_all(desk.path(folder)).unwrap();
    }
    for file in ["scripts/action-install", "Cargo.toml"] {
        std::fs::copy(repository().join(file), desk.path("action").join(file)).unwrap();
    }
    for (program, says) in [
        ("counterfoil", "prebuilt"),
        ("tools/rustup", "compiled in ${PWD##*/}: $*"),
    ] {
        desk.write(program, format!("#!/bin/sh\necho \"{says}\"\n"));
        std::fs::set_permissions(desk.path(program), PermissionsExt::from_mode(0o755)).unwrap();
    }
    let path = format!(
        "{}:{}",
        desk.path("tools").display(),
        std::env::var("PATH").unwrap()
    );
    desk.set("PATH", path);

    Output::of(
        desk.program("tar")
            .args(["-czf", "release.tar.gz", "counterfoil"]),
    )
    .exits(0);
    let archive = std::fs::read(desk.path("release.tar.gz")).unwrap();
    let checksum = Digest::of(&archive).to_string();
    let url = serve(Router::new().route("/release/{file}", get(async move || archive.clone())));
    (desk, url, checksum)
}

fn install(desk: &Desk) -> Output {
    Output::of(
        desk.program("bash")
            .args(["action/scripts/action-install", "installed"]),
    )
}

fn pin(desk: &Desk, checksum: &str, base: &str) {
    let lines = PLATFORMS.map(|it| format!("{checksum} {base}/counterfoil-0.1.0-{it}.tar.gz\n"));
    desk.write("action/prebuilt.txt", lines.concat());
}

#[test]
#[ignore = "needs curl"]
fn a_prebuilt_binary_runs_only_if_it_has_the_pinned_checksum() {
    let (desk, url, checksum) = checkout();
    pin(
        &desk,
        &Digest::of("another").to_string(),
        &format!("{url}/release"),
    );
    let refused = install(&desk).exits(2).says("so it was not run");
    assert!(
        !refused.stdout.contains("compiled") && !desk.path("installed/bin/counterfoil").exists()
    );

    pin(&desk, &checksum, &format!("{url}/release"));
    assert_eq!(install(&desk).exits(0).stdout, "prebuilt\n");

    pin(&desk, &checksum, &format!("{url}/withdrawn"));
    install(&desk)
        .exits(0)
        .says("::warning")
        .says("compiled in action");
}

#[test]
fn with_no_release_it_compiles_in_its_own_folder_with_its_own_rust() {
    let rust = env!("CARGO_PKG_RUST_VERSION");
    install(&checkout().0).exits(0).says(&format!(
        "compiled in action: run --install {rust} cargo install --locked"
    ));
}
