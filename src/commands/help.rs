//! The examples in each command's help.

use clap::{Command, CommandFactory};

use super::Cli;

const EXAMPLES: &str = include_str!("examples.txt");

pub fn command() -> Command {
    Cli::command().mut_subcommands(|command| with_examples(command, "floodcast"))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_has_an_example_that_parses() {
        for example in EXAMPLES.lines() {
            assert!(command().try_get_matches_from(example.split(' ')).is_ok(), "{example}");
        }
        for outer in command().get_subcommands() {
            for each in outer.get_subcommands().chain([outer]) {
                assert!(
                    each.get_after_help().unwrap().to_string().contains("floodcast"),
                    "{}",
                    each.get_name()
                );
            }
        }
    }
}
