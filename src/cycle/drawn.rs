//! The members that weather models draw. They are drawn for a whole domain at once, then sliced by gauge.

use std::collections::BTreeMap;

use anyhow::Result;
use gauges::{Date, Footprint, Gauge, Member, Period, Record, Series, Variable, add_days};
use rayon::prelude::*;
use weather::{
    Archive, Domain, Draw, Emulator, Layout, Seeds,
    spread::{Chance, YEARS},
};

use super::Loader;

/// No earlier day is part of the seasons that spread or correct a forecast of this date.
pub(super) fn seasons_start(issue_date: Date) -> Date {
    add_days(issue_date, -366 * i64::from(YEARS + 1))
}

/// By gauge, in their order.
type Members = Vec<Option<Vec<Member>>>;

#[derive(Default)]
pub struct Drawn {
    /// The gauges that the model covers, each with its place in the lists.
    places: BTreeMap<String, usize>,
    members: BTreeMap<Date, Members>,
    /// For a grid: the past precipitation and temperature of each gauge's cells.
    cells: Vec<(Series, Series)>,
    chances: BTreeMap<Date, Chance>,
}

/// Some days' draws for some gauges.
#[derive(Clone, Copy)]
pub struct Order<'a> {
    pub loader: Loader<'a>,
    pub gauges: &'a [Gauge],
    pub issue_dates: Period,
    pub members: usize,
    pub seed: u64,
}

impl Order<'_> {
    fn draws(&self) -> Vec<Draw> {
        self.issue_dates
            .days()
            .map(|issue_date| Draw { issue_date, members: 0..self.members, seed: self.seed })
            .collect()
    }

    fn chances(&self) -> BTreeMap<Date, Chance> {
        self.draws().iter().map(|draw| (draw.issue_date, Chance::new(draw))).collect()
    }

    /// With no model's members, only the noise that spreads a forecast.
    pub fn noise(&self) -> Drawn {
        Drawn { chances: self.chances(), ..Drawn::default() }
    }

    async fn of_model(
        &self,
        domain: &Domain,
        members: impl Fn(&Archive, &Draw, &[Footprint]) -> learn::Result<Members> + Sync,
    ) -> Result<(Drawn, Vec<Footprint>)> {
        let eves =
            Period { from: add_days(self.issue_dates.from, -2), to: add_days(self.issue_dates.to, -1) };
        let (archive, footprints) = (
            self.loader.archive_of(domain, eves).await?,
            self.loader.footprints(&domain.layout, self.gauges).await?,
        );
        let covered = self.gauges.iter().zip(0..).filter(|&(_, place)| !footprints[place].is_empty());
        let one = |draw: Draw| Ok((draw.issue_date, members(&archive, &draw, &footprints)?));
        let drawn = Drawn {
            places: covered.map(|(gauge, place)| (gauge.id.clone(), place)).collect(),
            members: self.draws().into_par_iter().map(one).collect::<Result<_>>()?,
            ..Drawn::default()
        };
        Ok((drawn, footprints))
    }

    /// The emulator's members, without the past that a grid's need to be corrected to a basin.
    pub async fn uncorrected(&self, emulator: &Emulator) -> Result<(Drawn, Vec<Footprint>)> {
        self.of_model(&emulator.card.domain, |archive, draw, footprints| {
            emulator.members(archive, draw, footprints)
        })
        .await
    }

    pub async fn emulated(&self, emulator: &Emulator) -> Result<Drawn> {
        let Domain { source, layout, fields, .. } = &emulator.card.domain;
        let (mut drawn, footprints) = self.uncorrected(emulator).await?;
        if let Layout::Grid(_) = layout {
            let grid = self.loader.grid_of(source, layout, fields).await?;
            let past =
                Period { from: seasons_start(self.issue_dates.from), to: add_days(self.issue_dates.to, -1) };
            let rain = self.loader.means(&grid, Variable::Precipitation, &footprints, past).await?;
            drawn.chances = self.chances();
            drawn.cells = rain
                .into_iter()
                .zip(self.loader.means(&grid, Variable::Temperature, &footprints, past).await?)
                .collect();
        }
        Ok(drawn)
    }

    /// Around those of the model's forecasts that are `used`.
    pub async fn seeded(&self, seeds: &Seeds, used: &[String]) -> Result<Drawn> {
        let domain = &seeds.card.domain;
        let forecasts =
            self.loader.forecasts(&domain.layout, &seeds.card.forecasts, used, self.issue_dates).await?;
        let (drawn, _) = self
            .of_model(domain, |archive, draw, footprints| {
                seeds.members(archive, &forecasts, draw, footprints)
            })
            .await?;
        Ok(Drawn { chances: self.chances(), ..drawn })
    }
}

impl Drawn {
    /// As the model drew them.
    pub fn get(&self, gauge_id: &str, issue_date: Date) -> Option<&Vec<Member>> {
        self.members.get(&issue_date)?[*self.places.get(gauge_id)?].as_ref()
    }

    /// The emulator's members for a gauge that is driven by `source`, or the reason that it has none.
    pub(super) fn emulated(
        &self,
        domain: &Domain,
        record: &Record,
        source: &str,
        issue_date: Date,
    ) -> Result<Vec<Member>, String> {
        let (own, is_grid) = (&domain.source, matches!(domain.layout, Layout::Grid(_)));
        if !is_grid && own != source {
            return Err(format!(
                "the gauge's weather is from {source:?} and the emulator's from {own:?}; train the emulator with --forcings {source}"
            ));
        }
        let &place = self.places.get(&record.gauge.id).ok_or(if is_grid {
            "the basin lies outside the emulator's grid"
        } else {
            "the emulator was trained without this gauge; run `floodcast train weather` again"
        })?;
        let members = self.get(&record.gauge.id, issue_date);
        let members = members.ok_or_else(|| {
            format!(
                "the emulator's source {own:?} has no precipitation and temperature here on {}",
                add_days(issue_date, -1)
            )
        })?;
        let Some((rain, heat)) = self.cells.get(place) else { return Ok(members.clone()) };
        let corrected = self
            .chances
            .get(&issue_date)
            .and_then(|chance| chance.corrected(members, (rain, heat), record, source));
        corrected.ok_or_else(|| format!("to correct the grid to the basin, {own:?} and {source:?} both need this season in an earlier year"))
    }

    /// The members of the default error model around these forecasts.
    pub fn spread(
        &self,
        forecasts: &[Member],
        age_days: usize,
        record: &Record,
        source: &str,
        issue_date: Date,
    ) -> Option<Vec<Member>> {
        self.chances.get(&issue_date)?.around(forecasts, age_days, record, source)
    }
}
