//! The source of a flood map, and a number of people.

use gauges::{MapSource, PeopleCount};

use crate::Describe;

/// A count from a flood map is rough. This rounds it to half a unit of its first digit, like 1 500 or 90 000.
/// `None` below 10.
pub fn rounded_people(people: u64) -> Option<String> {
    let unit = 5 * 10_u64.pow(people.checked_ilog10()?.checked_sub(1)?);
    let digits = ((people + unit / 2) / unit * unit).to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    // A comma is the decimal mark in some languages.
    Some(groups.join("\u{a0}"))
}

impl Describe for PeopleCount {
    fn describe(&self) -> String {
        match (self.people.map(rounded_people), self.at_least) {
            (None, _) | (Some(None), true) => "not known".into(),
            (Some(None), false) => "fewer than 10".into(),
            (Some(Some(people)), false) => format!("about {people}"),
            (Some(Some(people)), true) => format!("at least {people}"),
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
    #[test]
    fn people_are_rounded_to_half_a_unit_of_the_first_digit() {
        let all = [9, 10, 13, 97, 1490, 5400, 88_573, 104_463, 2_300_000].map(super::rounded_people);
        let text = all.map(|people| people.unwrap_or("-".into()).replace('\u{a0}', ",")).join(" ");
        assert_eq!(text, "- 10 15 95 1,500 5,500 90,000 100,000 2,500,000");
    }
}
