//! The source of a flood map, and a number of people.

use gauges::{FloodedPeople, MapSource, PeopleCount};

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

impl RoughCount {
    /// The likely and the possible count. A count from a flood map is rough, so it is rounded to half a unit of its first
    /// digit, like 1 500 or 90 000. If the likely flood would then seem the larger one, both keep two digits.
    pub fn pair(FloodedPeople { likely, possible }: FloodedPeople) -> [Self; 2] {
        let counts = [likely, possible];
        let mut rounded = counts.map(|count| rounded(count.people?, 5, count.at_least));
        if rounded[1].is_some() && rounded[0] > rounded[1] {
            rounded = counts.map(|count| self::rounded(count.people?, 1, true));
        }
        [0, 1].map(|index| Self::new(counts[index], rounded[index]))
    }

    fn new(PeopleCount { people, at_least }: PeopleCount, rounded: Option<u64>) -> Self {
        let Some(digits) = rounded.map(|people| people.to_string()) else {
            return if people.is_none() || at_least { Self::Unknown } else { Self::Few };
        };
        let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
        // A comma is the decimal mark in some languages.
        (if at_least { Self::AtLeast } else { Self::About })(groups.join("\u{a0}"))
    }
}

/// Rounds to a multiple of `step` in the second digit, if there is one.
fn rounded(people: u64, step: u64, is_down: bool) -> Option<u64> {
    let unit = step * 10_u64.pow(people.checked_ilog10()?.checked_sub(1)?);
    Some((people + if is_down { 0 } else { unit / 2 }) / unit * unit)
}

impl Describe for RoughCount {
    fn describe(&self) -> String {
        match self {
            Self::Unknown => "not known".into(),
            Self::Few => "fewer than 10".into(),
            Self::About(people) => format!("about {people}"),
            Self::AtLeast(people) => format!("at least {people}"),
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

    fn words(counts: [(u64, bool); 2]) -> [String; 2] {
        let [likely, possible] =
            counts.map(|(people, at_least)| PeopleCount { people: Some(people), at_least });
        RoughCount::pair(FloodedPeople { likely, possible }).map(|own| own.describe().replace('\u{a0}', " "))
    }

    #[test]
    fn people_are_rounded_to_half_a_unit_of_the_first_digit_and_a_least_number_is_rounded_down() {
        assert_eq!(words([(0, false), (9, true)]), ["fewer than 10", "not known"]);
        assert_eq!(words([(13, false), (14_900, true)]), ["about 15", "at least 10 000"]);
        assert_eq!(words([(1490, false), (88_573, false)]), ["about 1 500", "about 90 000"]);
    }

    #[test]
    fn the_possible_flood_never_seems_smaller_than_the_likely_one() {
        assert_eq!(words([(7284, false), (7427, true)]), ["about 7 200", "at least 7 400"]);
    }
}
