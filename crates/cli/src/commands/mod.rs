//! One module per command.

use crate::exit::Exit;

#[derive(clap::Subcommand)]
pub(crate) enum Command {}

impl Command {
    pub(crate) async fn run(self) -> anyhow::Result<Exit> {
        match self {}
    }

    /// Only commands that use keys read `.env`. Those that judge evidence never
    /// do: a `.env` in a stranger's folder must not choose whom they trust.
    pub(crate) fn reads_dotenv(&self) -> bool {
        false
    }
}
