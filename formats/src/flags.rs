//! Options that are written as flags, like `--flow-unit cfs`. The command line and the inbox's settings share
//! these definitions.

use std::error::Error;

type Setter<T> = Box<dyn Fn(&mut T, &str) -> Result<(), InvalidValue> + Send + Sync>;

/// The error for a flag's value. Its message says what was expected.
pub type InvalidValue = Box<dyn Error + Send + Sync>;

/// One flag of the options `T`.
pub struct Flag<T> {
    /// Without the leading dashes.
    pub name: &'static str,
    /// `None` for a switch, which takes no value.
    pub value_name: Option<&'static str>,
    pub help: &'static str,
    /// The heading under which a help page lists the flag.
    pub heading: Option<&'static str>,
    pub is_repeatable: bool,
    set: Setter<T>,
}

#[derive(Debug, thiserror::Error)]
pub enum FlagError {
    #[error("unexpected argument {0:?}")]
    Unknown(String),
    #[error("--{0} needs a value")]
    NoValue(&'static str),
    #[error("--{0} is given twice")]
    Repeated(&'static str),
    #[error("invalid value {value:?} for --{name}: {cause}")]
    Invalid { name: &'static str, value: String, cause: InvalidValue },
}

impl<T: 'static> Flag<T> {
    /// Creates a flag that takes a value. `parse` reads the value, and `set` stores it in the options.
    pub fn new<Value: 'static, E: Into<InvalidValue>>(
        [name, value_name]: [&'static str; 2],
        help: &'static str,
        parse: impl Fn(&str) -> Result<Value, E> + Send + Sync + 'static,
        set: fn(&mut T, Value),
    ) -> Self {
        let set = move |options: &mut T, text: &str| {
            parse(text).map(|value| set(options, value)).map_err(Into::into)
        };
        Self {
            name,
            value_name: Some(value_name),
            help,
            heading: None,
            is_repeatable: false,
            set: Box::new(set),
        }
    }

    pub fn switch(name: &'static str, help: &'static str, set: fn(&mut T, ())) -> Self {
        let parse = |_: &str| Ok::<_, InvalidValue>(());
        Self { value_name: None, ..Self::new([name, ""], help, parse, set) }
    }

    pub fn repeatable(self) -> Self {
        Self { is_repeatable: true, ..self }
    }

    pub fn under(self, heading: &'static str) -> Self {
        Self { heading: Some(heading), ..self }
    }

    pub fn set(&self, options: &mut T, value: &str) -> Result<(), InvalidValue> {
        (self.set)(options, value)
    }
}

pub trait Flags: Default + 'static {
    fn flags() -> Vec<Flag<Self>>;

    /// Returns the same flags for a larger options type. `part` selects the field that holds these options.
    fn flags_within<Whole: 'static>(part: fn(&mut Whole) -> &mut Self) -> impl Iterator<Item = Flag<Whole>> {
        Self::flags().into_iter().map(move |Flag { name, value_name, help, heading, is_repeatable, set }| {
            let set = Box::new(move |whole: &mut Whole, value: &str| set(part(whole), value));
            Flag { name, value_name, help, heading, is_repeatable, set }
        })
    }

    /// Reads words like `["--flow-unit", "cfs", "--missing=9999"]`.
    fn from_flags<'a>(words: impl IntoIterator<Item = &'a str>) -> Result<Self, FlagError> {
        let (flags, mut words) = (Self::flags(), words.into_iter());
        let (mut options, mut seen) = (Self::default(), Vec::new());
        while let Some(word) = words.next() {
            let (name, attached) =
                word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
            let is_match = |flag: &&Flag<Self>| {
                name.strip_prefix("--") == Some(flag.name)
                    && (flag.value_name.is_some() || attached.is_none())
            };
            let flag = flags.iter().find(is_match).ok_or_else(|| FlagError::Unknown(word.to_owned()))?;
            if seen.contains(&flag.name) && !flag.is_repeatable {
                return Err(FlagError::Repeated(flag.name));
            }
            seen.push(flag.name);
            let mut next = || attached.or_else(|| words.next().filter(|value| !value.starts_with("--")));
            let value = flag.value_name.map_or(Some(""), |_| next()).ok_or(FlagError::NoValue(flag.name))?;
            let invalid = |cause| FlagError::Invalid { name: flag.name, value: value.to_owned(), cause };
            flag.set(&mut options, value).map_err(invalid)?;
        }
        Ok(options)
    }
}

/// A flag with its value, quoted for a shell.
pub(crate) fn flag(name: &str, value: &str) -> String {
    format!("--{name} '{}'", value.replace(char::is_control, " ").replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ReadOptions;

    #[test]
    fn flags_are_read_as_a_command_line_reads_them() {
        let words = [
            "--trace",
            "-1",
            "--missing=9999",
            "--skip-impossible",
            "--missing",
            "-5",
            "--column=Wert=discharge",
        ];
        let options = ReadOptions::from_flags(words).unwrap();
        assert_eq!((options.trace, options.skip_impossible), (Some(-1.0), true));
        assert_eq!(options.format.missing, ["9999", "-5"]);
        assert_eq!(options.format.column, [("Wert".into(), "discharge".into())]);
    }

    #[test]
    fn a_wrong_flag_is_named() {
        for (words, expected) in [
            ("--flow-units cfs", "unexpected argument \"--flow-units\""),
            ("--skip-impossible=no", "unexpected argument \"--skip-impossible=no\""),
            ("--sheet --skip-impossible", "--sheet needs a value"),
            ("--trace 1 --trace 2", "--trace is given twice"),
            ("--decimal dot", "invalid value \"dot\" for --decimal: expected one of point, comma"),
        ] {
            assert_eq!(ReadOptions::from_flags(words.split(' ')).unwrap_err().to_string(), expected);
        }
    }
}
