//! Scores ensembles against climatology and persistence. Every score is corrected for ensemble size.

mod ensemble;
mod realism;
mod sums;

use gauges::{Date, Period, Variable, add_days, valid_date};
use learn::Result;

use self::{ensemble::Ensemble, realism::RainSums, sums::Sums};
pub use self::{
    realism::RainStatistics,
    sums::{Score, Skill},
};
use crate::{Archive, Domain, EnsembleRequest, blend::PastYears, layout::nearest};

/// The observations and settings that forecasts are verified against.
pub struct Verification<'a> {
    /// The observations, which must cover the scored days and the domain's periods.
    pub archive: &'a Archive,
    /// Supplies the climatology, from its periods.
    pub domain: &'a Domain,
    /// The valid dates to score.
    pub period: Period,
    /// Lead times in days, in ascending order.
    pub leads: &'a [usize],
    /// The threshold for a day of heavy rain.
    pub heavy_mm: f32,
    /// The weight of each cell.
    pub weights: Vec<f32>,
    pub neighbours: Vec<usize>,
}

/// Each cell's nearest other one, or itself if it is alone.
pub fn neighbours(domain: &Domain) -> Vec<usize> {
    let positions = domain.layout.positions();
    let other =
        |(near, this): (Vec<u32>, u32)| near.into_iter().find(|&cell| cell != this).unwrap_or(this) as usize;
    nearest(&positions, &positions, 2).into_iter().zip(0..).map(other).collect()
}

/// Sums over cells and issue dates.
pub struct ScoreSums {
    /// `[leads, fields]`
    sums: Vec<Sums>,
    /// For each lead, the rain of the members and of the observations.
    rain: Vec<[RainSums; 2]>,
}

impl ScoreSums {
    pub fn is_empty(&self) -> bool {
        self.sums.iter().all(|sums| sums.cases == 0)
    }

    pub fn add(&mut self, other: &Self) {
        self.sums.iter_mut().zip(&other.sums).for_each(|(sum, other)| sum.add(other));
        self.rain
            .as_flattened_mut()
            .iter_mut()
            .zip(other.rain.as_flattened())
            .for_each(|(sum, other)| sum.add(other));
    }
}

impl Verification<'_> {
    pub fn empty_sums(&self, members: usize) -> ScoreSums {
        let leads = self.leads.len();
        ScoreSums {
            sums: vec![Sums::new(members); leads * self.domain.fields.len()],
            rain: vec![Default::default(); leads],
        }
    }

    /// Scores one issue date. `weather` returns a group of its members, `[members, leads, cells, fields]`.
    pub fn score_issue_date(
        &self,
        draw: &EnsembleRequest,
        weather: impl Fn(&EnsembleRequest) -> Result<Vec<f32>>,
    ) -> Result<ScoreSums> {
        let (Self { archive, domain, .. }, mut tally) = (self, self.empty_sums(draw.members.len()));
        let (width, fields, rain) =
            (domain.scales.len(), domain.fields.len(), domain.field_of(Variable::Precipitation));
        let dates: Vec<Date> = self.leads.iter().map(|&lead| valid_date(draw.issue_date, lead)).collect();
        let day_before = archive.days.get(valid_date(draw.issue_date, 0))?;
        // A day is scored only where every baseline has a forecast too.
        let observed = |&date: &Date| {
            let day =
                if self.period.contains(date) { archive.days.get(date)? } else { vec![f32::NAN; width] };
            Ok(day
                .iter()
                .zip(&day_before)
                .map(|(value, day_before)| value + 0.0 * day_before)
                .collect::<Vec<f32>>())
        };
        let truth = dates.iter().map(observed).collect::<Result<Vec<_>>>()?.concat();
        if truth.iter().all(|value| value.is_nan()) {
            return Ok(tally);
        }
        let heavy = |index: usize| if Some(index % fields) == rain { self.heavy_mm } else { f32::INFINITY };

        let (mut ensembles, mut values) = (vec![Ensemble::default(); truth.len()], Vec::new());
        for group in draw.groups(truth.len()) {
            let members = weather(&group)?;
            for (index, ensemble) in
                ensembles.iter_mut().enumerate().filter(|&(index, _)| !truth[index].is_nan())
            {
                values.clear();
                values.extend(members[index..].iter().step_by(truth.len()).filter(|value| !value.is_nan()));
                ensemble.add(&mut values, truth[index], heavy(index), &domain.scales[index % width]);
            }
            for member in members.chunks(truth.len()) {
                self.add_rain(&mut tally, member, &truth);
            }
        }
        let past_years = PastYears::before(draw, archive, domain, self.leads)?;
        // One group is enough, because the CRPS is fair.
        let fallback_members = draw.groups(truth.len()).swap_remove(0).members;
        for (lead, &date) in dates.iter().enumerate() {
            let (climatology, years) = (domain.climatology(date), self.same_date_in_other_years(date)?);
            for index in
                (0..width).filter(|index| ensembles[lead * width + index].count == draw.members.len())
            {
                let (truth, scale, [mut past, mut persisting, mut fallback]) =
                    (truth[lead * width + index], &domain.scales[index], [Ensemble::default(); 3]);
                values.clear();
                values.extend(years.iter().map(|year| year[index]).filter(|value| !value.is_nan()));
                past.add(&mut values, truth, heavy(index), scale);
                persisting.add(&mut [day_before[index]], truth, heavy(index), scale);
                values.clear();
                let members =
                    fallback_members.clone().filter_map(|member| past_years.member(index / fields, member));
                values.extend(
                    members.map(|days| days[lead * fields + index % fields]).filter(|value| !value.is_nan()),
                );
                fallback.add(&mut values, truth, heavy(index), scale);
                let fallback = if fallback.count >= 2 { fallback } else { past };
                if past.count >= 2 && !climatology[index].is_nan() {
                    let case = sums::Case {
                        anomaly: (truth - climatology[index]).into(),
                        is_heavy: truth >= heavy(index),
                        weight: self.weights[index / fields].into(),
                    };
                    tally.sums[lead * fields + index % fields]
                        .add_case(case, [&ensembles[lead * width + index], &past, &persisting, &fallback]);
                }
            }
        }
        Ok(tally)
    }

    /// The same date in the other years of the domain's periods.
    fn same_date_in_other_years(&self, date: Date) -> Result<Vec<Vec<f32>>> {
        let dates = (-500..=500)
            .filter(|&years| years != 0)
            .map(|years| add_days(date, (365.25 * f64::from(years)) as i64));
        dates
            .filter(|&date| self.domain.is_training_day(date))
            .map(|date| self.archive.days.get(date))
            .collect()
    }

    /// Adds the rain of one member, and the observed rain on the same days. Both are
    /// `[leads, cells, fields]`.
    fn add_rain(&self, tally: &mut ScoreSums, member: &[f32], truth: &[f32]) {
        let Some(field) = self.domain.field_of(Variable::Precipitation) else { return };
        let (width, fields) = (self.domain.scales.len(), self.domain.fields.len());
        for (lead, pair) in tally.rain.iter_mut().enumerate() {
            let has_three_days = lead >= 2 && self.leads[lead] - self.leads[lead - 2] == 2;
            for (rain, [this, other]) in pair.iter_mut().zip([[member, truth], [truth, member]]) {
                let at = |lead: usize, cell: usize| {
                    this[lead * width + cell * fields + field]
                        + 0.0 * other[lead * width + cell * fields + field]
                };
                for (cell, &neighbour) in self.neighbours.iter().enumerate() {
                    let three_days = if has_three_days {
                        (lead - 2..=lead).map(|lead| at(lead, cell)).sum()
                    } else {
                        f32::NAN
                    };
                    rain.add_day(
                        at(lead, cell),
                        three_days,
                        if neighbour == cell { f32::NAN } else { at(lead, neighbour) },
                    );
                }
            }
        }
    }

    /// The scores by field and lead, except where no case was scored.
    pub fn scores(&self, tally: &ScoreSums) -> Vec<Score> {
        let fields = &self.domain.fields;
        let score = |field: usize, lead: usize| {
            let is_rain = fields[field].variable == Some(Variable::Precipitation);
            let realism = is_rain.then(|| tally.rain[lead].each_ref().map(RainSums::realism));
            tally.sums[lead * fields.len() + field].score(&fields[field], self.leads[lead], realism)
        };
        (0..fields.len())
            .flat_map(|field| (0..self.leads.len()).filter_map(move |lead| score(field, lead)))
            .collect()
    }
}
