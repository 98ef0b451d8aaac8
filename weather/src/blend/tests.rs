//! Blends of an untrained emulator, at one gauge with random weather.

use gauges::{Series, add_days, new_year};
use learn::{Report, Weights, normal};

use super::*;
use crate::{
    BackboneKind, DailyFile, Domain, Layout, Objective, Site, card::Card, network::Config, rollout::Stepper,
};

const LEADS: [usize; 4] = [1, 2, 3, 4];

fn weather() -> (Record, Archive) {
    let (mut rng, first_day, mut record) = (seeded("test", &[]), new_year(2001), Record::default());
    let mut days = DailyFile::new(&std::env::temp_dir(), first_day, 2).unwrap();
    let values: Vec<f32> = (0..2 * 2000).map(|_| 5.0 + normal(&mut rng).abs()).collect();
    days.append(&values).unwrap();
    for (field, variable) in Variable::WEATHER.into_iter().enumerate() {
        let series = Series::new(first_day, values[field..].iter().step_by(2).copied().collect());
        record.insert("own", variable, series);
    }
    let layout = Layout::Points(vec![Site { gauge_id: "a".into(), lon: 9.0, lat: 51.0 }]);
    (record, Archive { source: "own".into(), layout, fields: Variable::WEATHER.map(Into::into).into(), days })
}

fn emulator(archive: &Archive, blend_weights: Option<Vec<Vec<f32>>>) -> Emulator {
    let card = Card {
        domain: Domain::fit(archive, &[archive.days.period()], &learn::Progress::default()).unwrap(),
        config: Config::new(BackboneKind::Graph, 8, &archive.layout),
        objective: Objective::Crps,
        max_step_days: 1,
        rollout_steps: 1,
        training: Report::default(),
        blend_weights,
    };
    let mut weights = Weights::fresh(0);
    Stepper::new(&card, &mut weights).unwrap();
    Emulator::from_bytes(&card.encode(weights).unwrap()).unwrap()
}

/// For each lead, the tenths of the members that keep the emulator's rain and its temperature.
fn tenths_kept(blend_weights: Option<Vec<Vec<f32>>>, days_of_record: i64) -> [[usize; 2]; 4] {
    let (record, archive) = weather();
    let emulator = emulator(&archive, blend_weights);
    let issue_date = add_days(new_year(2001), days_of_record);
    let draw = EnsembleRequest { issue_date, members: 0..2000, seed: 0 };
    // The record has no zero, so a zero shows that the member has kept its value.
    let mut members = vec![vec![gauges::DayWeather::default(); LEADS.len()]; 2000];
    emulator.blend(&mut members, &draw, &record, "own");
    let mut cells = vec![0.0; 2000 * LEADS.len() * 2];
    emulator.blend_cells(&mut cells, &draw, &archive, &LEADS).unwrap();
    let at_gauge = members.iter().flatten().flat_map(|day| [day.precipitation_mm, day.temperature_c]);
    assert!(at_gauge.eq(cells.iter().copied()), "what is scored differs from what is forecast");
    assert!(cells.iter().all(|&value| value == 0.0 || value >= 5.0), "values were averaged");
    let kept = |day: usize, variable| members.iter().filter(|days| days[day].get(variable) == 0.0).count();
    std::array::from_fn(|day| Variable::WEATHER.map(|variable| (kept(day, variable) + 100) / 200))
}

#[test]
fn the_weight_is_the_share_of_members_that_follow_the_emulator() {
    let weights = vec![vec![0.8, 0.3, 0.0], vec![1.0, 1.0, 0.6]];
    assert_eq!(tenths_kept(Some(weights), 1900), [[8, 10], [3, 10], [0, 6], [0, 0]]);
}

#[test]
fn an_emulator_of_unknown_skill_is_trusted_for_two_days() {
    assert_eq!(tenths_kept(None, 1900), [[10, 10], [5, 5], [0, 0], [0, 0]]);
}

#[test]
fn members_are_kept_where_there_is_no_earlier_year() {
    assert_eq!(tenths_kept(None, 300), [[10, 10]; 4]);
}
