//! The `counterfoil` command.

mod anchors;
mod commands;
mod dashboard;
mod environment;
mod exit;
mod files;
#[cfg(test)]
#[path = "../tests/it/support/generated.rs"]
mod generated;
mod listing;
mod local;
mod runs;
mod secrets;
mod service;
mod site;
mod terminal;
mod throwaway;
mod verifying;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::commands::Command;
use crate::exit::Exit;

/// Pays an x402 or MPP service, records what happened, and lets
/// anyone re-check the record against the chain.
#[derive(Parser)]
#[command(name = "counterfoil", version, max_term_width = 100)]
#[command(after_help = "With no command, on a terminal, it opens the dashboard.")]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
}

fn main() -> ExitCode {
    let exit = run().unwrap_or_else(|error| {
        terminal::note(format!("error: {error:#}"));
        if wants_json() {
            terminal::print_json_error(&format!("{error:#}"));
        }
        Exit::NoVerdict
    });
    exit.into()
}

fn run() -> anyhow::Result<Exit> {
    let cli = Cli::try_parse().unwrap_or_else(|error| {
        if error.use_stderr() && wants_json() {
            terminal::print_json_error(error.to_string().trim_start_matches("error: ").trim_end());
        }
        error.exit()
    });
    if cli.command.as_ref().is_some_and(Command::reads_dotenv) {
        environment::load_dotenv()?;
    }
    if cli.command.is_none() && !dashboard::is_possible() {
        terminal::print(Cli::command().render_help());
        return Ok(Exit::Success);
    }
    let runtime = tokio::runtime::Builder::new_multi_thread()
        // As large as the main thread's: a whole run is one future, which MCP polls on a worker.
        .thread_stack_size(8 << 20)
        .enable_all()
        .build()?;
    let exit = match cli.command {
        Some(command) => runtime.block_on(command.run()),
        None => runtime.block_on(dashboard::run()),
    };
    // A stuck name lookup must not hold up the exit.
    runtime.shutdown_background();
    exit
}

/// Whether `--json` is among the arguments, which may not have parsed.
fn wants_json() -> bool {
    std::env::args_os()
        .take_while(|it| it != "--")
        .any(|it| it == "--json")
}
