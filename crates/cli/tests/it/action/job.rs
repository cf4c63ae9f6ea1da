//! As much of a GitHub runner as it takes to run the Action's main step from `action.yml`.

use std::path::Path;

use super::github::{GitHub, JOB_TOKEN};
use crate::support::{Output, World, repository};

/// A job on pull request 7, with the sandbox's variables in its `env`.
pub(super) struct Job {
    pub(super) world: World,
    pub(super) github: GitHub,
    pub(super) api: String,
}

impl Job {
    pub(super) fn new() -> Self {
        let (mut world, github) = (World::new(), GitHub::default());
        let api = github.serve();
        world.write("event.json", r#"{"pull_request": {"number": 7}}"#);
        for (name, file) in [
            ("RUNNER_TEMP", ""),
            ("GITHUB_EVENT_PATH", "event.json"),
            ("GITHUB_OUTPUT", "output"),
            ("GITHUB_STEP_SUMMARY", "summary"),
        ] {
            let path = world.path(file);
            world.set(name, path.display());
        }
        world
            .set("GITHUB_API_URL", &api)
            .set("GITHUB_SERVER_URL", &api)
            .set("GITHUB_REPOSITORY", "tides/api")
            .set("GITHUB_RUN_ID", 99);
        Self { world, github, api }
    }

    /// Runs the step with these inputs, and the declared defaults for the rest.
    pub(super) fn step(&self, with: &[(&str, &str)]) -> Output {
        let action = std::fs::read_to_string(repository().join("action.yml")).unwrap();
        let ours = [
            ("binary", env!("CARGO_BIN_EXE_counterfoil")),
            ("rpc-url", self.world.sandbox.rpc_url()),
        ];
        let mut bash = self.world.program("bash");
        let step = action.split_once("- id: run\n").unwrap().1;
        let step = step.lines().take_while(|line| !line.is_empty());
        for (key, value) in step.filter_map(|line| line.trim().split_once(": ")) {
            if let Some(input) = value.strip_prefix("${{ inputs.") {
                let input = input.trim_end_matches(" }}");
                let given = with.iter().chain(&ours).find(|(name, _)| *name == input);
                bash.env(key, given.map_or(default(&action, input), |it| it.1));
            } else if key == "run" {
                bash.args(["-e", "-c", value]);
            }
        }
        self.world.write("output", "");
        self.world.write("summary", "");
        Output::of(&mut bash)
    }

    pub(super) fn output(&self, name: &str) -> String {
        let outputs = self.world.read("output");
        let mut values = outputs.lines().filter_map(|line| line.split_once('='));
        values.find(|it| it.0 == name).unwrap().1.to_owned()
    }

    /// The names of the files that the next step uploads.
    pub(super) fn artifact(&self) -> String {
        let files = Path::new(&self.output("folder")).read_dir().unwrap();
        let names = files.map(|it| it.unwrap().file_name().into_string().unwrap());
        let mut names: Vec<_> = names.collect();
        names.sort();
        names.join(" ")
    }
}

fn default<'a>(action: &'a str, input: &str) -> &'a str {
    let declaration = action.split_once(&format!("\n  {input}:\n")).unwrap().1;
    let mut lines = declaration.lines().take_while(|it| it.starts_with("    "));
    match lines.find_map(|line| line.strip_prefix("    default: ")) {
        Some("${{ github.token }}") => JOB_TOKEN,
        value => value.unwrap_or_default().trim_matches('"'),
    }
}
