//! `snowlay completions`.

use std::io::Write;

use super::CommandResult;

const INSTALLATION_HELP: &str = "Add its line to the file that your shell reads when it starts:
  bash        source <(snowlay completions bash)
  zsh         source <(snowlay completions zsh)
  fish        snowlay completions fish | source
  powershell  snowlay completions powershell | Out-String | Invoke-Expression";

#[derive(clap::Args)]
#[command(after_help = INSTALLATION_HELP)]
pub struct Arguments {
    /// The shell that is to read the script
    #[arg(ignore_case = true)]
    shell: clap_complete::Shell,
}

pub fn run(arguments: &Arguments, mut command: clap::Command) -> CommandResult {
    // The generator would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut command, "snowlay", &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}
