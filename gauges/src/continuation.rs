//! Carries weather members on past their end, with the later days of other members.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{DayWeather, Member, known_days};

/// The share of a temperature anomaly that is left on the next day.
pub const TEMPERATURE_PERSISTENCE: f32 = 0.65;

/// The source of a forecast's weather after the outside forecast has ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Continuation {
    /// `emulator` or `climatology`.
    pub source: String,
    /// The first lead with weather from this source.
    pub from_lead_days: usize,
}

/// Gives each member the days that it lacks at its end, from each of the `others` in turn. The difference in
/// temperature between the two fades over some days, so that a frost or a thaw does not end in a jump.
pub fn continue_members(members: &mut [Member], others: &[Member]) {
    for (member, other) in members.iter_mut().zip(others.iter().cycle()) {
        let end = known_days(member);
        if end == 0 || end >= known_days(other) {
            continue;
        }
        let mut offset_c = member[end - 1].temperature_c - other[end - 1].temperature_c;
        member.truncate(end);
        member.extend(other[end..].iter().map(|&day| {
            offset_c *= TEMPERATURE_PERSISTENCE;
            DayWeather { temperature_c: day.temperature_c + offset_c, ..day }
        }));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::days_from;

    #[test]
    fn each_member_keeps_its_days_and_goes_on_from_its_own_end() {
        let steady = |precipitation_mm, temperature_c, days| {
            days_from(&vec![DayWeather { precipitation_mm, temperature_c }; days], 0, 5)
        };
        let mut members = [steady(1.0, 10.0, 2), steady(2.0, 10.0, 4), steady(3.0, 10.0, 5)];
        continue_members(&mut members, &[steady(8.0, 0.0, 5), steady(9.0, 0.0, 5)]);
        let rain: [Vec<u8>; 3] =
            members.each_ref().map(|days| days.iter().map(|day| day.precipitation_mm as u8).collect());
        assert_eq!(rain, [vec![1, 1, 8, 8, 8], vec![2, 2, 2, 2, 9], vec![3; 5]]);
        let temperatures: Vec<f32> = members[0].iter().map(|day| day.temperature_c.round()).collect();
        assert_eq!(temperatures, [10.0, 10.0, 7.0, 4.0, 3.0]);
    }
}
