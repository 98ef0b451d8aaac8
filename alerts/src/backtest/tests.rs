use gauges::new_year;

use super::{outcome::EventOutcome, *};
use crate::trigger::tests::{rule, verdicts};

#[test]
fn intervals_match_published_values() {
    // The exact 90 % interval of 5 in 20, and the planners' example of 6 activations in 26 years.
    let share = Estimate::share(5, 20).unwrap();
    assert!((share.lower - 0.1041).abs() < 1e-4 && (share.upper.unwrap() - 0.4556).abs() < 1e-4, "{share:?}");
    assert_eq!(Estimate::return_period_years(6, 26).unwrap().value, Some(4.5));
    let never = Estimate::return_period_years(0, 10).unwrap();
    assert!(
        never.value.is_none()
            && never.upper.is_none()
            && (never.lower - 1.0 / (1.0 - 0.05_f64.powf(0.1))).abs() < 1e-3
    );
}

#[test]
fn each_activation_and_flood_is_classified() {
    let rule = rule("max_lead_days = 3\nrearm_days = 2").unwrap();
    let forecasts = verdicts(".x.......x.........x......???...............x......");
    let river = "...xx.............xx........x........x........?....";
    let flows = river.chars().map(|day| match day {
        'x' => 150.0,
        '.' => 50.0,
        _ => f32::NAN,
    });
    let record = Series::new(new_year(2000), flows.collect());
    let floods =
        Floods::of_records(&rule.stages[0], &[record.clone(), record.clone(), record], Period::year(2000));
    let activations = spells(&forecasts, 2);
    let outcome = StageOutcome::new(&rule, &rule.stages[0], &forecasts, &activations, floods.as_ref(), 1);

    let fired: Vec<EventOutcome> = outcome.activation_list.iter().map(|fired| fired.outcome).collect();
    assert_eq!(
        fired,
        [EventOutcome::Hit, EventOutcome::FalseAlarm, EventOutcome::Late, EventOutcome::Unknown]
    );
    let floods: Vec<EventOutcome> = outcome.flood_list.iter().map(|flood| flood.outcome).collect();
    assert_eq!(floods, [EventOutcome::Hit, EventOutcome::Miss, EventOutcome::Unknown, EventOutcome::Miss]);
    let Scores { hits, misses, false_alarms, days_of_warning, years, .. } = outcome.scores;
    assert_eq!(
        (hits, misses, false_alarms, days_of_warning, years),
        (Some(1), Some(2), Some(1), Some(2.0), 0)
    );

    let without_floods = StageOutcome::new(&rule, &rule.stages[0], &forecasts, &activations, None, 1).scores;
    assert_eq!(
        (without_floods.activations, without_floods.hits, without_floods.misses, without_floods.false_alarms),
        (4, None, None, None)
    );
}

#[test]
fn a_much_later_flood_is_a_miss_even_with_long_rearm_days() {
    let rule = rule("max_lead_days = 3\nrearm_days = 300").unwrap();
    let forecasts = verdicts(&format!("x{}x..", ".".repeat(60)));
    let event = |day| Event { date: add_days(new_year(2000), day), end: None };
    let floods = Floods::of_events(&[20, 21, 62].map(event));
    let outcome =
        StageOutcome::new(&rule, &rule.stages[0], &forecasts, &spells(&forecasts, 300), Some(&floods), 2);
    let Scores { hits, misses, false_alarms, .. } = outcome.scores;
    assert_eq!([hits, misses, false_alarms], [0, 2, 1].map(Some));
}
