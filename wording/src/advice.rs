//! What an operator can do about a cause. Readers of pages and messages never see this.

use gauges::{Cause, MissingInput, OfficialLevelError};

use crate::Describe;

pub trait Advice: Describe {
    fn advice(&self) -> Option<String>;

    fn describe_with_advice(&self) -> String {
        self.advice().into_iter().fold(self.describe(), |cause, advice| format!("{cause}; {advice}"))
    }
}

impl Advice for MissingInput {
    fn advice(&self) -> Option<String> {
        match self {
            Self::NoWeather => {
                Some("import weather with `floodcast import series`, or fetch it with `floodcast add`".into())
            }
            Self::EmulatorOfOtherSource { source, .. } => {
                Some(format!("train the emulator with --forcings {source}"))
            }
            Self::NotInEmulator => Some("run `floodcast train weather` again".into()),
            Self::NoFutureWeather(each) => each.iter().find_map(Self::advice),
            _ => None,
        }
    }
}

impl Advice for Cause {
    fn advice(&self) -> Option<String> {
        match self {
            Self::MissingInput(lack) | Self::Fallback { lack, .. } => lack.advice(),
            Self::UnusableOfficialLevels(OfficialLevelError::NoRating) => {
                Some("run `floodcast import rating`".into())
            }
            _ => None,
        }
    }
}
