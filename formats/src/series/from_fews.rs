//! Series from Delft-FEWS: observations, and forecasts of the weather.

use gauges::{Variable, steps::Timing};

use super::{Origin, Read, Reader, unknown::unnamed};
use crate::{
    fews::{Header, PiSeries},
    table::flag,
};

impl Reader<'_> {
    pub(super) fn read_fews(&mut self, all: &[PiSeries]) -> Result<(), String> {
        let (hints, source) = (self.options.hints, self.options.source);
        let gauges =
            self.match_ids(&all.iter().map(|series| series.header.location_id.as_str()).collect())?;
        let mut forecasts = std::collections::HashSet::new();
        for series in all {
            let (name, Some(&gauge)) = (series.name(), gauges.get(series.header.location_id.as_str())) else {
                continue;
            };
            let Some(variable) = series.variable(hints) else {
                let Header { parameter_id, units, .. } = &series.header;
                let advice = unnamed("its parameter", &format!("({units})"), |new| {
                    flag("column", &format!("{parameter_id}={new}"))
                });
                self.file.warnings.push(format!("{name} is left out: {advice}"));
                continue;
            };
            let issue_date = series.issue_date()?.filter(|_| Variable::WEATHER.contains(&variable));
            if series.is_modelled() && issue_date.is_none() {
                let advice = if variable == Variable::Discharge {
                    "; to score it, use `evaluate river --compare`"
                } else {
                    ""
                };
                self.file
                    .warnings
                    .push(format!("{name} is left out: it is a model's, and no reading{advice}"));
                continue;
            }
            if series.is_quantile() {
                self.file.warnings.push(format!("a quantile of {name} is left out: it is no member"));
                continue;
            }
            if issue_date.is_some()
                && !forecasts.insert((&gauge.id, variable.name(), series.made_at(), series.member()))
            {
                return Err(format!(
                    "{name} is a second forecast of {} for that time and member; keep one",
                    variable.name()
                ));
            }
            let (daily, timed) = series.daily(variable, gauge, hints, &mut self.file.warnings)?;
            let kind = if issue_date.is_some() { "a forecast of " } else { "" };
            self.file.notes.push(format!("{name} is {kind}{}", variable.name()));
            match issue_date {
                Some(_) if daily.count() == 0 => {}
                Some(date) => {
                    self.record(gauge).insert_forecast(source, date, series.member(), variable, &daily);
                }
                None => {
                    let origin = Origin {
                        heading: series.header.parameter_id.clone(),
                        unit: series.unit(variable, hints)?.to_string(),
                    };
                    let read = Read::new(variable, origin, &timed, Timing::default());
                    self.put(gauge, source, Read { series: daily, ..read })?;
                }
            }
        }
        Ok(())
    }
}
