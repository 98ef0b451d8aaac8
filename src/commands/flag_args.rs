//! Turns a table of flags from `formats` or the engine into command-line arguments.

use std::sync::Arc;

use clap::{
    Arg, ArgAction, ArgMatches, Args, Command, Error, FromArgMatches, error::ErrorKind, parser::ValueSource,
};
use formats::flags::{Flag, Flags};

pub struct FlagArgs<T>(pub T);

fn argument<T: Flags>(flag: Flag<T>) -> Arg {
    let mut argument = Arg::new(flag.name).long(flag.name).help(flag.help);
    if let Some(heading) = flag.heading {
        argument = argument.help_heading(heading);
    }
    let Some(value_name) = flag.value_name else { return argument.action(ArgAction::SetTrue) };
    let action = if flag.is_repeatable { ArgAction::Append } else { ArgAction::Set };
    // Each value is tried at once, so that clap reports a wrong one in its usual way.
    let flag = Arc::new(flag);
    let check = move |text: &str| flag.set(&mut T::default(), text).map(|()| text.to_owned());
    argument
        .value_name(value_name)
        .action(action)
        .allow_hyphen_values(value_name == "CODE")
        .allow_negative_numbers(true)
        .value_parser(check)
}

impl<T: Flags> Args for FlagArgs<T> {
    fn augment_args(command: Command) -> Command {
        command.args(T::flags().into_iter().map(argument))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<T: Flags> FromArgMatches for FlagArgs<T> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, Error> {
        let mut options = Self(T::default());
        options.update_from_arg_matches(matches)?;
        Ok(options)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), Error> {
        for flag in
            T::flags().iter().filter(|flag| matches.value_source(flag.name) == Some(ValueSource::CommandLine))
        {
            for value in matches.get_raw(flag.name).into_iter().flatten() {
                flag.set(&mut self.0, &value.to_string_lossy())
                    .map_err(|cause| Error::raw(ErrorKind::InvalidValue, cause))?;
            }
        }
        Ok(())
    }
}
