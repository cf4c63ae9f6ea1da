//! `counterfoil completions`: tab completion, generated from the command line itself.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::exit::Exit;
use crate::{Cli, terminal};

#[derive(clap::Args)]
#[command(after_help = "\
Load it from the shell's start-up file:
  bash        source <(counterfoil completions bash)
  zsh         source <(counterfoil completions zsh)
  fish        counterfoil completions fish | source
  elvish      eval (counterfoil completions elvish | slurp)
  powershell  counterfoil completions powershell | Out-String | Invoke-Expression")]
pub(crate) struct Args {
    /// The shell to write a script for
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub(crate) fn run(args: &Args) -> Exit {
    // Through a buffer, because the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "counterfoil", &mut script);
    terminal::print(String::from_utf8_lossy(&script).trim_end());
    Exit::Success
}
