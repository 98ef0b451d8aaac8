//! Compares one stage's activations with the floods.

use std::collections::BTreeSet;

use chrono::NaiveDate;
use gauges::{Date, Period, add_days, days_between, skill::median};
use serde::Serialize;
use utoipa::ToSchema;

use super::Estimate;
use crate::trigger::{Activation, Rule, Season, Stage, Verdict, Verdicts};

/// A year counts towards the activation return period if this share of its season could be judged.
pub(super) const MIN_JUDGED_SHARE: f64 = 0.8;
/// If a trigger is met again more than this many days after it fired, that does not extend the activation's
/// warning period.
const MAX_WARNING_DAYS: i64 = 30;

#[derive(Clone)]
pub struct Floods {
    /// In order of date.
    pub(super) periods: Vec<Period>,
    /// Each day's verdict, which shows the gaps in the record. `None` if the floods come from events.
    pub(super) days: Option<Verdicts>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, ToSchema, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum EventOutcome {
    /// The activation came on or before the flood's first day.
    Hit,
    /// The activation came only once the flood had begun. That flood is a miss.
    Late,
    #[strum(serialize = "false alarm")]
    FalseAlarm,
    Miss,
    /// A gap in the record, or in the forecasts before a flood, leaves the outcome unknown. It is not counted.
    Unknown,
    /// A later flood in a season whose only allowed activation was a hit. It is not counted.
    #[strum(serialize = "after a hit")]
    AfterHit,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct ScoredActivation {
    #[serde(flatten)]
    pub activation: Activation,
    pub outcome: EventOutcome,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Flood {
    #[serde(flatten)]
    pub period: Period,
    pub outcome: EventOutcome,
    pub activated_on: Option<NaiveDate>,
    /// From the activation to the flood's first day; 0 is the same day.
    pub days_of_warning: Option<i64>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Scores {
    pub activations: usize,
    /// The number of floods that an activation warned of.
    pub hits: Option<usize>,
    pub misses: Option<usize>,
    pub false_alarms: Option<usize>,
    pub late_activations: Option<usize>,
    /// The median warning time of the hits.
    pub days_of_warning: Option<f64>,
    /// The number of years in which at least 80 % of the season could be assessed.
    pub years: usize,
    pub years_activated: usize,
    pub activation_return_period_years: Option<Estimate>,
    /// The share of floods that were hits.
    pub hit_rate: Option<Estimate>,
    /// The share of activations that were false alarms.
    pub false_alarm_ratio: Option<Estimate>,
}

/// The results of one season. `year` is the year in which the season begins.
#[derive(Debug, Serialize, ToSchema)]
pub struct YearRow {
    pub year: i32,
    pub judged_share: f64,
    /// The share of the season that the flow records cover, if the floods come from records. If it is below
    /// 80 % and there was no flood, the counts are null.
    pub recorded_share: Option<f64>,
    pub is_counted: bool,
    pub activated_on: Vec<NaiveDate>,
    pub floods_began_on: Vec<NaiveDate>,
    pub hits: Option<usize>,
    pub misses: Option<usize>,
    pub false_alarms: Option<usize>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct StageOutcome {
    pub stage: String,
    #[serde(flatten)]
    pub scores: Scores,
    pub activation_list: Vec<ScoredActivation>,
    pub flood_list: Vec<Flood>,
    pub year_table: Vec<YearRow>,
}

fn count<'a>(fates: impl Iterator<Item = &'a EventOutcome>, wanted: EventOutcome) -> usize {
    fates.filter(|&&fate| fate == wanted).count()
}

fn is_known(verdicts: &Verdicts, date: Date) -> bool {
    verdicts.get(&date).is_some_and(|&verdict| verdict != Verdict::Unknown)
}

impl StageOutcome {
    pub(super) fn new(
        rule: &Rule,
        stage: &Stage,
        verdicts: &Verdicts,
        activations: &[Activation],
        floods: Option<&Floods>,
        tolerance_days: usize,
    ) -> Self {
        // A flood that begins in this period counts as a hit for the activation.
        let warning_period = |fired: &Activation| {
            let last_met_on = verdicts
                .range(
                    fired.activated_on
                        ..=fired.last_met_on.min(add_days(fired.activated_on, MAX_WARNING_DAYS)),
                )
                .rfind(|(_, verdict)| **verdict == Verdict::Met)
                .map_or(fired.activated_on, |(&date, _)| date);
            Period {
                from: fired.activated_on,
                to: add_days(last_met_on, (stage.max_lead_days - 1 + tolerance_days) as i64),
            }
        };
        // The issue dates that could have warned of a flood.
        let warning_dates = |flood: &Period| {
            Period::before(add_days(flood.from, 1), stage.max_lead_days)
                .days()
                .filter(|date| verdicts.contains_key(date) && rule.season_of(*date).is_some())
        };
        let season = |flood: &Period| {
            warning_dates(flood)
                .last()
                .or(activations
                    .iter()
                    .find(|fired| warning_period(fired).contains(flood.from))
                    .map(|fired| fired.activated_on))
                .and_then(|date| rule.season_of(date))
        };

        let (mut flood_list, mut hit_seasons) = (Vec::new(), BTreeSet::new());
        for period in floods.iter().flat_map(|floods| &floods.periods).filter(|flood| season(flood).is_some())
        {
            let activated_on = activations
                .iter()
                .find(|fired| warning_period(fired).contains(period.from))
                .map(|fired| fired.activated_on);
            let outcome = match activated_on {
                Some(date) => {
                    hit_seasons.insert(rule.season_of(date));
                    EventOutcome::Hit
                }
                None if rule.once_per_season && hit_seasons.contains(&season(period)) => {
                    EventOutcome::AfterHit
                }
                None if warning_dates(period).any(|date| is_known(verdicts, date)) => EventOutcome::Miss,
                None => EventOutcome::Unknown,
            };
            flood_list.push(Flood {
                period: *period,
                outcome,
                activated_on,
                days_of_warning: activated_on.map(|date| days_between(date, period.from)),
            });
        }
        let fate = |fired: &Activation| {
            let Some(Floods { periods, days }) = floods else { return EventOutcome::Unknown };
            let is_late = |flood: &Period| {
                flood.from < fired.activated_on
                    && days_between(flood.to, fired.activated_on) <= tolerance_days as i64
            };
            let has_gap = |days: &Verdicts| warning_period(fired).days().any(|date| !is_known(days, date));
            if flood_list.iter().any(|flood| flood.activated_on == Some(fired.activated_on)) {
                EventOutcome::Hit
            } else if periods.iter().any(is_late) {
                EventOutcome::Late
            } else if days.as_ref().is_some_and(has_gap)
                || periods.iter().any(|flood| warning_period(fired).contains(flood.from))
            {
                EventOutcome::Unknown
            } else {
                EventOutcome::FalseAlarm
            }
        };
        let activation_list: Vec<ScoredActivation> = activations
            .iter()
            .map(|fired| ScoredActivation { activation: *fired, outcome: fate(fired) })
            .collect();

        let year = |year: i32| {
            YearRow::new(
                rule,
                year,
                verdicts,
                floods,
                &activation_list,
                &flood_list.iter().filter(|flood| season(&flood.period) == Some(year)).collect::<Vec<_>>(),
            )
        };
        let years: BTreeSet<i32> = verdicts.keys().filter_map(|&date| rule.season_of(date)).collect();
        let year_table: Vec<YearRow> = years.into_iter().map(year).collect();
        let scores = Scores::new(&activation_list, floods.map(|_| flood_list.as_slice()), &year_table);
        Self { stage: stage.name.clone(), scores, activation_list, flood_list, year_table }
    }
}

impl YearRow {
    /// `season_floods` are the floods of this year's season.
    fn new(
        rule: &Rule,
        year: i32,
        verdicts: &Verdicts,
        floods: Option<&Floods>,
        activation_list: &[ScoredActivation],
        season_floods: &[&Flood],
    ) -> Self {
        let days = || rule.season.unwrap_or(Season::WHOLE_YEAR).days(year);
        let share =
            |of: &Verdicts| days().filter(|date| is_known(of, *date)).count() as f64 / days().count() as f64;
        let judged_share = share(verdicts);
        let fired = || {
            activation_list.iter().filter(|fired| rule.season_of(fired.activation.activated_on) == Some(year))
        };
        let own = || season_floods.iter();
        let record = floods.and_then(|floods| floods.days.as_ref());
        let recorded_share = record.map(share);
        let floods = floods
            .filter(|_| own().count() > 0 || recorded_share.is_none_or(|share| share >= MIN_JUDGED_SHARE));
        Self {
            year,
            recorded_share,
            judged_share,
            is_counted: judged_share >= MIN_JUDGED_SHARE,
            activated_on: fired().map(|fired| fired.activation.activated_on).collect(),
            floods_began_on: own().map(|flood| flood.period.from).collect(),
            hits: floods.map(|_| count(own().map(|flood| &flood.outcome), EventOutcome::Hit)),
            misses: floods.map(|_| count(own().map(|flood| &flood.outcome), EventOutcome::Miss)),
            false_alarms: floods
                .map(|_| count(fired().map(|fired| &fired.outcome), EventOutcome::FalseAlarm)),
        }
    }
}

impl Scores {
    fn new(fired: &[ScoredActivation], floods: Option<&[Flood]>, years: &[YearRow]) -> Self {
        let [hits, misses] = [EventOutcome::Hit, EventOutcome::Miss]
            .map(|fate| floods.map(|floods| count(floods.iter().map(|flood| &flood.outcome), fate)));
        let [false_alarms, late_activations, open] =
            [EventOutcome::FalseAlarm, EventOutcome::Late, EventOutcome::Unknown]
                .map(|fate| floods.map(|_| count(fired.iter().map(|fired| &fired.outcome), fate)));
        let counted = || years.iter().filter(|year| year.is_counted);
        let (years, years_activated) =
            (counted().count(), counted().filter(|year| !year.activated_on.is_empty()).count());
        Self {
            activations: fired.len(),
            hits,
            misses,
            false_alarms,
            late_activations,
            days_of_warning: median(
                floods.into_iter().flatten().filter_map(|flood| Some(flood.days_of_warning? as f64)),
            ),
            years,
            years_activated,
            activation_return_period_years: Estimate::return_period_years(years_activated, years),
            hit_rate: hits.zip(misses).and_then(|(hits, misses)| Estimate::share(hits, hits + misses)),
            false_alarm_ratio: false_alarms
                .zip(open)
                .and_then(|(alarms, open)| Estimate::share(alarms, fired.len() - open)),
        }
    }
}
