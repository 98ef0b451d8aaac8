use chrono::Datelike;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::{
    Basis, FlowDistribution, ForecastDay, Level, Series, Thresholds, days_between, frequency::Distribution,
    new_year,
};

const LEVEL_M3S: f64 = 10.0;

fn day(index: usize) -> Date {
    add_days(new_year(2000), index as i64)
}

/// One character a day: `#` is above the level, `?` is a gap, and anything else is below.
fn record(days: &str) -> Series {
    let flow = |day| match day {
        '#' => 20.0,
        '?' => f32::NAN,
        _ => 1.0,
    };
    Series::new(day(0), days.chars().map(flow).collect())
}

/// Floods, those warned of 0, 2 and 4 days ahead, alerts, and false alerts.
fn totals(years: &[YearCounts]) -> [usize; 6] {
    let numbers = |year: &YearCounts| {
        [year.floods, year.warned[0], year.warned[1], year.warned[2], year.alerts, year.false_alerts]
    };
    std::array::from_fn(|index| years.iter().map(|year| numbers(year)[index]).sum())
}

/// `!` is an issue date that alerts. The counted days run from the eighth to the end of `alerts`.
fn count(river: &str, alerts: &str) -> [usize; 6] {
    let alerts_on = |date| alerts.as_bytes()[days_between(day(0), date) as usize] == b'!';
    let river = River { flow_m3s: &record(river), level_m3s: LEVEL_M3S };
    totals(&count_warnings(river, Period { from: day(7), to: day(alerts.len() - 1) }, alerts_on))
}

#[test]
#[rustfmt::skip]
fn worked_examples_of_floods() {
    for (why, river, alerts, expected) in [
        ("warned at every lead",
         "............##..........",
         "........!!!!!...........", [1, 1, 1, 1, 1, 0]),
        ("warned only that morning",
         "............##..........",
         "............!...........", [1, 1, 0, 0, 1, 0]),
        ("an alert that was withdrawn is true, but warns only at its own lead",
         "............##..........",
         "..........!.............", [1, 0, 1, 0, 1, 0]),
        ("an alert after the start warns of nothing, and is no alert",
         "............##..........",
         ".............!!.........", [1, 0, 0, 0, 0, 0]),
        ("six days below do not end a flood",
         "........#......#........",
         "...............!........", [1, 0, 0, 0, 0, 0]),
        ("seven days do",
         "........#.......#.......",
         "................!.......", [2, 1, 0, 0, 1, 0]),
        ("a gap hides when the flood began",
         ".........?..##..........",
         "............!...........", [0, 0, 0, 0, 0, 0]),
        ("an alert from before the period warns, but is not counted",
         "........#...............",
         "....!!!!!...............", [1, 1, 1, 1, 0, 0]),
    ] {
        assert_eq!(count(river, alerts), expected, "{why}");
    }
}

#[test]
#[rustfmt::skip]
fn worked_examples_of_false_alerts() {
    for (why, river, alerts, expected) in [
        ("the flood comes seven days after the last day",
         "................#.......",
         "........!!..............", [1, 0]),
        ("it comes one day too late",
         ".................#......",
         "........!!..............", [1, 1]),
        ("two quiet days do not end an alert",
         "........................",
         "........!..!............", [1, 1]),
        ("three do",
         "........................",
         "........!...!...........", [2, 2]),
        ("a flood may be in the gap",
         "...........?............",
         "........!...............", [0, 0]),
        ("a flood was seen despite the gap",
         "...........?.#..........",
         "........!...............", [1, 0]),
        ("the record ends too soon",
         "...............",
         "........!......", [0, 0]),
        ("the alert may go on after the last forecast",
         "........................",
         "........!..", [0, 0]),
    ] {
        assert_eq!(count(river, alerts)[4..], expected, "{why}");
    }
}

#[test]
fn perfect_knowledge_warns_of_every_flood_and_more_alerts_never_warn_of_fewer() {
    let (mut rng, mut all_floods) = (ChaCha8Rng::seed_from_u64(0), 0);
    for _ in 0..200 {
        let mut draw = || match rng.random_range(0..100) {
            0..4 => '#',
            4 => '?',
            _ => '.',
        };
        let river: String = (0..400).map(|_| draw()).collect();
        let perfect: String =
            (0..390).map(|day| if river[day..day + 7].contains('#') { '!' } else { '.' }).collect();
        let floods = river.as_bytes()[..390].windows(8).filter(|days| days == b".......#").count();
        let counts = count(&river, &perfect);
        assert_eq!((&counts[..4], counts[5]), (&[floods; 4][..], 0), "{river}");

        let chances: Vec<f64> = (0..390).map(|_| rng.random()).collect();
        let [few, many] = [0.9, 0.7].map(|least| {
            count(&river, &chances.iter().map(|&p| if p >= least { '!' } else { '.' }).collect::<String>())
        });
        assert!(few[0] == floods && (0..4).all(|index| few[index] <= many[index]) && many[5] <= many[4]);
        all_floods += floods;
    }
    assert!(all_floods > 1000);
}

fn thresholds() -> Thresholds {
    let level = Level { return_period_years: 2.0, discharge_m3s: LEVEL_M3S, lower_m3s: 0.0, upper_m3s: 99.0 };
    Thresholds {
        basis: Basis::Record,
        distribution: Distribution::Gumbel,
        period: Period::ALL,
        years: 10,
        scaled_by: None,
        levels: vec![level],
    }
}

/// Forecasts of the first 40 days. `highest` gives the highest flow by issue date and lead, if that is forecast.
fn scored(
    record: &Series,
    leads: &[usize],
    level_m3s: f64,
    highest: impl Fn(usize, usize) -> Option<f32>,
) -> Option<([usize; 6], String)> {
    let period = Period { from: day(0), to: day(39) };
    let reforecast = |(issued, lead_days)| {
        let highest = Some(FlowDistribution::certain(highest(issued, lead_days)?));
        let day_ahead = ForecastDay { lead_days, flow: FlowDistribution::certain(1.0), highest };
        Some(Reforecast {
            issue_date: day(issued),
            reading_age_days: None,
            is_degraded: false,
            day: day_ahead,
        })
    };
    let all = (0..40).flat_map(|issued| leads.iter().map(move |&lead| (issued, lead))).filter_map(reforecast);
    let all: Vec<Reforecast> = all.filter(|each| period.contains(each.valid_date())).collect();
    let thresholds = thresholds();
    let chances =
        WeekChances::new(&all, leads, |_| Some(level_m3s), &Truth::new(record, Some(&thresholds), period))?;
    let outcomes = chances.outcomes().map(|(_, has_flooded)| if has_flooded { '#' } else { '.' });
    Some((totals(&chances.counts_at(0.3)), outcomes.collect()))
}

#[test]
fn a_forecast_alerts_by_the_last_day_of_its_week_and_its_own_level() {
    let record = record("....................#.............................");
    let counts = |level_m3s, highest: &dyn Fn(usize, usize) -> Option<f32>| {
        scored(&record, &[1, 2, 3, 4, 5, 6, 7, 8, 9], level_m3s, highest).map(|scored| scored.0)
    };
    let high_from = |first_lead| {
        move |issued: usize, lead: usize| Some(if issued == 18 && lead >= first_lead { 8.0 } else { 1.0 })
    };
    assert_eq!(counts(5.0, &high_from(7)), Some([1, 0, 1, 0, 1, 0]));
    assert_eq!(counts(9.0, &high_from(7)), Some([1, 0, 0, 0, 0, 0]));
    assert_eq!(counts(5.0, &high_from(8)), Some([1, 0, 0, 0, 0, 0]));
    let short = |issued, lead| high_from(3)(issued, lead).filter(|_| lead <= 3);
    assert_eq!(counts(5.0, &short), Some([1, 0, 1, 0, 1, 0]));
    let missing = |issued, _| (issued != 18).then_some(8.0);
    assert_eq!(counts(5.0, &missing).unwrap()[..4], [1, 1, 0, 1]);
    assert_eq!(counts(5.0, &|_, _| None), None);
}

#[test]
fn the_last_days_of_the_period_count_only_with_every_lead() {
    let record = record("....................................#.............");
    let counts = |leads: &[usize]| {
        scored(&record, leads, 5.0, |issued, _| Some(if issued > 33 { 8.0 } else { 1.0 })).map(|all| all.0)
    };
    assert_eq!(counts(&[1, 2, 3, 4, 5, 6, 7]), Some([1, 1, 1, 0, 1, 0]));
    assert_eq!(counts(&[1, 7]), Some([0; 6]));
    assert_eq!(counts(&[1, 2, 3, 4, 5, 6, 8]), None);
}

#[test]
fn outcomes_leave_out_the_days_of_a_flood() {
    let record = record("....................#.............................");
    let (_, outcomes) = scored(&record, &[7], 5.0, |_, _| Some(1.0)).unwrap();
    // Days 7 to 20, and days 28 to 33.
    assert_eq!(outcomes, ".......#######......");
}

#[test]
fn persistence_continues_a_rise_but_not_a_fall() {
    let flow_m3s = Series::new(day(0), vec![1.0, 2.0, 3.5, 12.0, 11.0, 9.0]);
    let river = River { flow_m3s: &flow_m3s, level_m3s: LEVEL_M3S };
    let alerts = [2, 3, 5, 6, 7].map(|issued| baselines::persistence_alerts(river, day(issued)));
    assert_eq!(alerts, [false, true, true, false, false]);
}

#[test]
fn climatology_knows_the_season_and_not_the_scored_year() {
    let years = Period::year(2000).hull(Period::year(2004));
    let flow = |day: Date| if day.month() == if day.year() == 2004 { 9 } else { 4 } { 20.0 } else { 1.0 };
    let flow_m3s = Series::new(day(0), years.days().map(flow).collect());
    let river = River { flow_m3s: &flow_m3s, level_m3s: LEVEL_M3S };
    let chance = baselines::climatology(river, Period::year(2004)).unwrap();
    let [april, september] = ["2004-04-12", "2004-09-12"].map(|date| chance(date.parse().unwrap()));
    assert!(april > 0.9 && september == 0.0, "{april} {september}");
    assert!(baselines::climatology(river, years).is_none());
}
