//! The examples in each command's help.

use floodcast::Cli;

#[test]
fn every_command_has_an_example_that_parses() {
    for example in include_str!("../../src/commands/examples.txt").lines() {
        assert!(Cli::command_with_examples().try_get_matches_from(example.split(' ')).is_ok(), "{example}");
    }
    for outer in Cli::command_with_examples().get_subcommands() {
        for each in outer.get_subcommands().chain([outer]) {
            assert!(each.get_after_help().unwrap().to_string().contains("floodcast"), "{}", each.get_name());
        }
    }
}
