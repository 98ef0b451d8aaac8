//! The future weather that a user asks for by name.

#[derive(Clone, Debug, PartialEq)]
pub enum WeatherChoice {
    Emulator,
    Climatology,
    Observed,
    /// The observed weather with simulated forecast errors.
    Simulated,
    /// The names of one or two imported forecasts.
    Imported(Vec<String>),
}

impl From<&str> for WeatherChoice {
    fn from(name: &str) -> Self {
        match name {
            "emulator" => Self::Emulator,
            "climatology" => Self::Climatology,
            "observed" => Self::Observed,
            "simulated" => Self::Simulated,
            _ => Self::Imported(name.split(',').map(String::from).collect()),
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("expected a name without commas, other than emulator, climatology, observed and simulated")]
pub struct SourceNameError;

/// Checks that a name for imported weather can later be given as a [`WeatherChoice`].
pub fn source_name(name: &str) -> Result<String, SourceNameError> {
    let is_free = WeatherChoice::from(name) == WeatherChoice::Imported(vec![name.to_owned()]);
    formats::plain_text(name).ok().filter(|name| is_free && !name.is_empty()).ok_or(SourceNameError)
}
