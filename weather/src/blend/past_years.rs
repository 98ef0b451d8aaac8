//! Climatological members for each cell of an archive: what `gauges::climatology` takes from a gauge's record.

use gauges::{ALERT_WINDOW_DAYS, Date, climatology_starts, valid_date};
use learn::Result;

use super::past_of;
use crate::{Archive, Domain, EnsembleRequest};

/// `[cells][members][leads × fields]`. A cell with a short record has fewer members.
pub struct PastYears(Vec<Vec<Vec<f32>>>);

impl PastYears {
    /// The earlier years that a forecast would use.
    pub fn before(
        draw: &EnsembleRequest,
        archive: &Archive,
        domain: &Domain,
        leads: &[usize],
    ) -> Result<Self> {
        Self::read(archive, domain, climatology_starts(draw.issue_date), draw.climatology_members(), leads)
    }

    /// Takes up to `members` for each cell, from the first of the `starts` after which it has a week of weather.
    pub fn read(
        archive: &Archive,
        domain: &Domain,
        starts: impl Iterator<Item = Date>,
        members: usize,
        leads: &[usize],
    ) -> Result<Self> {
        let (fields, mut cells) = (domain.fields.len(), vec![Vec::new(); domain.layout.cells()]);
        let has_climate =
            |cell: &usize| domain.scales[cell * fields..][..fields].iter().any(|scale| !scale.std.is_nan());
        let mut unfilled: Vec<usize> = (0..cells.len()).filter(has_climate).collect();
        let last_lead = leads.iter().copied().fold(ALERT_WINDOW_DAYS, usize::max);
        for start in starts.filter(|&start| archive.days.period().contains(start)) {
            let days = (1..=last_lead).map(|lead| archive.days.get(valid_date(start, lead)));
            let days = days.collect::<Result<Vec<_>>>()?;
            unfilled.retain(|&cell| {
                let on = |lead: usize| &days[lead - 1][cell * fields..][..fields];
                if (1..=ALERT_WINDOW_DAYS).all(|lead| on(lead).iter().any(|value| !value.is_nan())) {
                    cells[cell].push(leads.iter().flat_map(|&lead| on(lead)).copied().collect());
                }
                cells[cell].len() < members
            });
            if unfilled.is_empty() {
                break;
            }
        }
        Ok(Self(cells))
    }

    pub fn member(&self, cell: usize, number: usize) -> Option<&Vec<f32>> {
        past_of(&self.0[cell], number)
    }

    pub fn of_cell(&self, cell: usize) -> &[Vec<f32>] {
        &self.0[cell]
    }
}
