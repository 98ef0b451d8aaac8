//! Imports observations and weather forecasts from Delft-FEWS series.

use gauges::{Variable, steps::Timing};

use super::{Origin, ParsedSeries, Reader, SeriesError, unknown::unknown_column_message};
use crate::{
    fews::{Header, PiSeries},
    table::flag,
};

impl Reader<'_> {
    pub(super) fn read_fews(&mut self, all: &[PiSeries]) -> Result<(), SeriesError> {
        let (options, source) = (self.options.read, self.options.source);
        let gauges =
            self.match_ids(&all.iter().map(|series| series.header.location_id.as_str()).collect())?;
        let mut forecasts = std::collections::HashSet::new();
        for series in all {
            let (name, Some(&gauge)) = (series.name(), gauges.get(series.header.location_id.as_str())) else {
                continue;
            };
            let Some(variable) = series.variable(options) else {
                let Header { parameter_id, units, .. } = &series.header;
                let advice = unknown_column_message("its parameter", &format!("({units})"), |new| {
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
                return Err(SeriesError::DuplicateForecast { name, variable });
            }
            let (daily, timed) = series.daily(variable, gauge, options, &mut self.file.warnings)?;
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
                        unit: series.unit(variable, options)?.to_string(),
                    };
                    let read = ParsedSeries::new(variable, origin, &timed, Timing::default());
                    self.add_series(gauge, source, ParsedSeries { series: daily, ..read })?;
                }
            }
        }
        Ok(())
    }
}
