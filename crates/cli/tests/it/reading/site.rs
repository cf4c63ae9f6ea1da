//! A published site holds all that a reader needs to check it.

use super::Reader;

#[test]
fn each_page_offers_a_zip_that_its_command_verifies() {
    let mut reader = Reader::new();
    // Twice, into the records' own folder: the first site's zip files are no new records.
    for _ in 0..2 {
        reader
            .trusting(&["report", "runs", "--format", "html", "--out", "runs/site"])
            .exits(0);
        assert_eq!(
            reader.path("runs/site").read_dir().unwrap().count(),
            5 * 2 + 1
        );
    }
    let page = reader.read("runs/site/x402.html");
    let top = page.split("</blockquote>").next().unwrap();
    assert!(
        top.contains("Checked by whoever published this page")
            && top.contains("the word of its signer")
    );
    for part in [
        r#"<a href="x402.zip">"#,
        "never from this site or from the signer",
        ">GET<",
        ">0.01 USDC<",
    ] {
        assert!(page.contains(part), "{part} is not in {page}");
    }

    let command = page
        .rsplit("\"language-sh\">")
        .next()
        .unwrap()
        .split('<')
        .next()
        .unwrap();
    let words = shlex::split(&command.replace("\\\n", "")).unwrap();
    let download = crate::support::Desk::new();
    for (from, to) in [
        ("runs/site/x402.zip", "x402.zip"),
        ("signer.pub", "signer.pub"),
    ] {
        std::fs::copy(reader.path(from), download.path(to)).unwrap();
    }
    reader.desk = download;
    reader
        .run(&words[1..].iter().map(String::as_str).collect::<Vec<_>>())
        .exits(0)
        .says("a trusted key");
}

#[test]
fn a_file_that_is_no_record_is_not_published() {
    let reader = Reader::new();
    reader.write("runs/settings.json", r#"{"password": "private"}"#);
    reader
        .trusting(&["report", "runs", "--out", "site"])
        .exits(0)
        .says("passed over 1");
    assert!(reader.path("site/x402.zip").exists() && !reader.path("site/settings.zip").exists());
}
