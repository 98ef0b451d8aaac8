//! The source of a flood map, and a number of people.

use gauges::{MapSource, PeopleCount};

use crate::Describe;

/// A count as it can be told. Its name is the key of its phrase in a message.
#[derive(strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case", prefix = "people_")]
pub enum RoughCount {
    Unknown,
    /// Fewer than 10.
    Few,
    About(String),
    AtLeast(String),
}

impl From<PeopleCount> for RoughCount {
    /// A count from a flood map is rough, so it is rounded to half a unit of its first digit, like 1 500 or 90 000.
    fn from(PeopleCount { people, at_least }: PeopleCount) -> Self {
        let Some(people @ 10..) = people else {
            return if people.is_none() || at_least { Self::Unknown } else { Self::Few };
        };
        let unit = 5 * 10_u64.pow(people.ilog10() - 1);
        let digits = ((people + if at_least { 0 } else { unit / 2 }) / unit * unit).to_string();
        let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
        // A comma is the decimal mark in some languages.
        (if at_least { Self::AtLeast } else { Self::About })(groups.join("\u{a0}"))
    }
}

impl Describe for PeopleCount {
    fn describe(&self) -> String {
        match RoughCount::from(*self) {
            RoughCount::Unknown => "not known".into(),
            RoughCount::Few => "fewer than 10".into(),
            RoughCount::About(people) => format!("about {people}"),
            RoughCount::AtLeast(people) => format!("at least {people}"),
        }
    }
}

impl Describe for MapSource {
    fn describe(&self) -> String {
        let source = match self {
            Self::Imported => "from this service's own flood maps, which may leave out defences",
            Self::Jrc => {
                "from JRC's global flood hazard maps (© European Union, CC BY 4.0), which have 90 m cells and no defences"
            }
            Self::Solved => "computed from an elevation model, with no defences that the model lacks",
            Self::SolvedOnCopernicus => {
                "computed from Copernicus GLO-30 (© DLR and Airbus), a surface model with trees and buildings and no defences"
            }
        };
        format!(
            "{source}; it is for a daily mean flow, and says nothing of other rivers or of land outside the mapped area"
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn people_are_rounded_to_half_a_unit_of_the_first_digit_and_a_least_number_is_rounded_down() {
        for (people, at_least, words) in [
            (9, false, "fewer than 10"),
            (9, true, "not known"),
            (13, false, "about 15"),
            (1490, false, "about 1 500"),
            (88_573, false, "about 90 000"),
            (14_900, true, "at least 10 000"),
        ] {
            assert_eq!(
                PeopleCount { people: Some(people), at_least }.describe().replace('\u{a0}', " "),
                words
            );
        }
    }
}
