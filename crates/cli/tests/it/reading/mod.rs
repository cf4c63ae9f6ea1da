//! What a stranger gets: a zip file, plain words, a site and `verify.html`.

mod archives;
mod browser;
mod site;
mod words;

use crate::support::{Desk, Output, repository};

/// A desk with the files of a frozen release in `runs/`, and its key as `signer.pub`.
struct Reader {
    desk: Desk,
    validator: String,
}

impl Reader {
    fn new() -> Self {
        let (desk, frozen) = (Desk::new(), repository().join("tests/frozen/8b6a188"));
        std::fs::create_dir(desk.path("runs")).unwrap();
        for entry in frozen.read_dir().unwrap().map(Result::unwrap) {
            let name = entry.file_name().into_string().unwrap();
            let copy = match &*name {
                "signer.pub" | "expected.json" => name,
                _ => format!("runs/{name}"),
            };
            std::fs::copy(entry.path(), desk.path(&copy)).unwrap();
        }
        let validator = desk.read_json("expected.json")[0]["validator"]
            .as_str()
            .unwrap()
            .to_owned();
        Self { desk, validator }
    }

    /// Runs a command offline, trusting the release's key and validator.
    fn trusting(&self, args: &[&str]) -> Output {
        let trust = [
            "--offline",
            "--key",
            "signer.pub",
            "--trust-validator",
            &self.validator,
        ];
        self.run(&[args, &trust].concat())
    }
}

impl std::ops::Deref for Reader {
    type Target = Desk;

    fn deref(&self) -> &Desk {
        &self.desk
    }
}
