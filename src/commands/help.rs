//! The examples in each command's help.

use clap::{Command, CommandFactory};

use super::Cli;

const EXAMPLES: &str = include_str!("examples.txt");

impl Cli {
    pub fn command_with_examples() -> Command {
        Self::command().mut_subcommands(|command| with_examples(command, "floodcast"))
    }
}

fn with_examples(command: Command, parents: &str) -> Command {
    let path = format!("{parents} {}", command.get_name());
    let is_own =
        |line: &&str| line.strip_prefix(&path).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '));
    let own: Vec<&str> = EXAMPLES.lines().filter(is_own).collect();
    command
        .after_help(format!("Example:\n  {}", own.join("\n  ")))
        .mut_subcommands(|inner| with_examples(inner, &path))
}
