//! Writes floodcast's CSV files. A missing value is an empty field.

use gauges::{
    Basis, Date, FlowDistribution, ForecastDay, GaugeForecast, Level, RETURN_PERIODS_YEARS, Rating, Record,
    Run, Severity, Thresholds, Variable, Watch,
    screening::{Suspect, on_day},
    valid_date,
};
use std::{
    collections::BTreeMap,
    fmt::Display,
    io::{self, Write},
};
use wording::Reasons;

use super::statistics::{QUANTILE_PERCENTS, level_m3s, statistic_m3s, statistics};

pub struct Csv<W: Write>(csv::Writer<W>);

/// Escapes a user's text: adds `'` before anything that a spreadsheet would run as a formula.
pub fn text(text: &str) -> String {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{text}") } else { text.to_owned() }
}

pub fn optional(value: Option<impl Display>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

fn distribution_header() -> impl Iterator<Item = String> {
    statistics().map(|(name, _)| name + "_m3s")
}

fn distribution_fields(flow: Option<FlowDistribution>) -> impl Iterator<Item = String> {
    statistics().map(move |(_, level)| optional(flow.map(|flow| statistic_m3s(&flow, level))))
}

fn flow_header() -> impl Iterator<Item = String> {
    let first = ["gauge_id", "issue_date", "lead_days", "valid_date"].map(String::from);
    let chances = RETURN_PERIODS_YEARS.map(|years| format!("p_exceed_{years}y"));
    first
        .into_iter()
        .chain(distribution_header())
        .chain(chances)
        .chain(["observed_m3s".into(), "basis".into()])
}

/// The chances of passing each threshold on any day from lead 1 up to the row's lead.
fn within_header() -> [String; RETURN_PERIODS_YEARS.len()] {
    RETURN_PERIODS_YEARS.map(|years| format!("p_within_{years}y"))
}

/// One day of one forecast, with the flow that was later observed.
#[derive(Clone, Copy)]
pub struct FlowRow<'a> {
    pub gauge_id: &'a str,
    pub issue_date: Date,
    /// `None` for a gauge that could not be forecast.
    pub day: Option<&'a ForecastDay>,
    pub thresholds: Option<&'a Thresholds>,
    pub basis: Option<Basis>,
    pub observed_m3s: Option<f32>,
}

impl FlowRow<'_> {
    fn thresholds_m3s(self) -> [Option<f64>; RETURN_PERIODS_YEARS.len()] {
        RETURN_PERIODS_YEARS.map(|years| self.thresholds?.discharge_m3s(years))
    }

    fn within_fields(self) -> [String; RETURN_PERIODS_YEARS.len()] {
        self.thresholds_m3s().map(|threshold| within_field(self.day, threshold))
    }

    fn fields(self) -> impl Iterator<Item = String> {
        let (lead, flow) = (self.day.map(|day| day.lead_days), self.day.map(|day| day.flow));
        let valid = lead.map(|lead| valid_date(self.issue_date, lead));
        let first = [text(self.gauge_id), self.issue_date.to_string(), optional(lead), optional(valid)];

        let chances = self.thresholds_m3s().map(|threshold| chance_field(flow, threshold));
        let last = [optional(self.observed_m3s), optional(self.basis.map(|each| each.into_str()))];
        first.into_iter().chain(distribution_fields(flow)).chain(chances).chain(last)
    }
}

impl<W: Write> Csv<W> {
    pub fn new(out: W, header: impl IntoIterator<Item = impl AsRef<[u8]>>) -> io::Result<Self> {
        let mut csv = Self::without_header(out);
        csv.row(header)?;
        Ok(csv)
    }

    pub(super) fn without_header(out: W) -> Self {
        Self(csv::Writer::from_writer(out))
    }

    pub fn row(&mut self, fields: impl IntoIterator<Item = impl AsRef<[u8]>>) -> io::Result<()> {
        self.0.write_record(fields).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            other => io::Error::other(format!("{other:?}")),
        })
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.0.flush()
    }

    /// Writes the header for [`Self::member_rows`].
    pub fn members(out: W) -> io::Result<Self> {
        Self::new(
            out,
            [
                "gauge_id",
                "issue_date",
                "member",
                "lead_days",
                "valid_date",
                "precipitation_mm",
                "temperature_c",
            ],
        )
    }

    pub fn member_rows(
        &mut self,
        gauge_id: &str,
        issue_date: Date,
        members: &[gauges::Member],
    ) -> io::Result<()> {
        for (member, week) in members.iter().enumerate() {
            for (day, lead) in week.iter().take(gauges::known_days(week)).zip(1..) {
                let [rain, temperature] =
                    [day.precipitation_mm, day.temperature_c].map(|value| format!("{value:.2}"));
                let valid = valid_date(issue_date, lead).to_string();
                self.row([
                    text(gauge_id),
                    issue_date.to_string(),
                    member.to_string(),
                    lead.to_string(),
                    valid,
                    rain,
                    temperature,
                ])?;
            }
        }
        Ok(())
    }

    /// Writes the header for [`Self::reforecast_row`].
    pub fn reforecasts(out: W) -> io::Result<Self> {
        Self::new(out, flow_header().chain(within_header()))
    }

    pub fn reforecast_row(&mut self, row: FlowRow) -> io::Result<()> {
        self.row(row.fields().chain(row.within_fields()))
    }

    /// Writes the header for [`Self::simulation_row`].
    pub fn simulation(out: W) -> io::Result<Self> {
        Self::new(
            out,
            ["date".into()]
                .into_iter()
                .chain(distribution_header())
                .chain(["observed_m3s".into(), "spin_up".into()]),
        )
    }

    pub fn simulation_row(
        &mut self,
        date: Date,
        flow: Option<&FlowDistribution>,
        observed_m3s: Option<f32>,
        is_spin_up: bool,
    ) -> io::Result<()> {
        let last = [optional(observed_m3s), is_spin_up.to_string()];
        self.row([date.to_string()].into_iter().chain(distribution_fields(flow.copied())).chain(last))
    }

    /// Writes the header for [`Self::forecast_rows`].
    pub(super) fn forecasts(out: W) -> io::Result<Self> {
        let context =
            ["severity", "reason", "kind", "weather", "model", "degraded", "stale", "reading_age_days"]
                .map(String::from);
        let chances = Severity::ALERTS.map(|severity| format!("p_{}", severity.into_str()));
        let levels = QUANTILE_PERCENTS.map(|percent| format!("q{percent:02}_m"));
        let rated = levels.into_iter().chain(["beyond_rating".into()]);
        let within = Severity::ALERTS.map(|severity| format!("p_within_{}", severity.into_str()));
        let watch = ["in_alert_window", "watch", "watch_chance", "watch_threshold_m3s", "watch_until"]
            .map(String::from);
        let of_day = flow_header().chain(context).chain(chances).chain(rated);
        Self::new(
            out,
            of_day.chain(within_header()).chain(within).chain(watch).chain(["model_severity".into()]),
        )
    }

    /// Writes a row for each day. A gauge without a forecast is still listed, in one row with the reason.
    pub(super) fn forecast_rows(
        &mut self,
        run: &Run,
        is_stale: bool,
        forecast: &GaugeForecast,
        record: &Record,
    ) -> io::Result<()> {
        let GaugeForecast { gauge_id, severity, days, levels, inputs, .. } = forecast;
        let (thresholds, weather) = (&levels.thresholds, &inputs.future_weather.source);
        let context = [
            severity.into_str().into(),
            text(&forecast.reason_text().unwrap_or_default()),
            run.kind.into_str().into(),
            text(weather.as_deref().unwrap_or_default()),
            run.model.clone(),
            text(&forecast.degraded_texts().join("; ")),
            is_stale.to_string(),
            optional(forecast.inputs.reading_age_days(run.issue_date)),
        ];
        let observed_m3s = record.discharge_m3s();
        let model_severity = optional(forecast.review_fields().model_severity.map(|own| own.into_str()));
        for day in days.iter().map(Some).chain(days.is_empty().then_some(None)) {
            let row = FlowRow {
                gauge_id,
                issue_date: run.issue_date,
                day,
                thresholds: thresholds.as_ref(),
                basis: forecast.levels.basis(),
                observed_m3s: day.and_then(|day| observed_m3s.get(valid_date(run.issue_date, day.lead_days))),
            };
            let chances = Severity::ALERTS
                .map(|severity| chance_field(day.map(|day| day.flow), level_m3s(forecast, severity)));
            let rated =
                level_fields(day.map(|day| day.flow).zip(record.gauge.station.rating_on(run.issue_date)));
            let within = Severity::ALERTS.map(|severity| within_field(day, level_m3s(forecast, severity)));
            let watch = [optional(day.map(ForecastDay::is_in_alert_window))]
                .into_iter()
                .chain(watch_fields(forecast.watch));
            let of_day = row.fields().chain(context.clone()).chain(chances).chain(rated);
            self.row(
                of_day.chain(row.within_fields()).chain(within).chain(watch).chain([model_severity.clone()]),
            )?;
        }
        Ok(())
    }
}

fn chance_field(flow: Option<FlowDistribution>, threshold_m3s: Option<f64>) -> String {
    optional(flow.zip(threshold_m3s).map(|(flow, threshold)| format!("{:.6}", flow.exceedance(threshold))))
}

fn within_field(day: Option<&ForecastDay>, threshold_m3s: Option<f64>) -> String {
    let chance = day.zip(threshold_m3s).and_then(|(day, threshold)| day.chance_within(threshold));
    optional(chance.map(|chance| format!("{chance:.6}")))
}

fn watch_fields(watch: Option<Watch>) -> [String; 4] {
    [
        watch.is_some().to_string(),
        optional(watch.map(|watch| format!("{:.6}", watch.chance))),
        optional(watch.map(|watch| watch.threshold_m3s as f32)),
        optional(watch.map(|watch| watch.last_date)),
    ]
}

fn level_fields(rated: Option<(FlowDistribution, &Rating)>) -> impl Iterator<Item = String> {
    let levels = rated.map(|(flow, rating)| rating.levels(&flow));
    let metres =
        levels.map_or([None; 5], |all| [all.q05_m, all.q25_m, all.q50_m, all.q75_m, all.q95_m].map(Some));
    metres.map(optional).into_iter().chain([optional(levels.map(|all| all.beyond_rating))])
}

pub fn write_levels(out: impl Write, levels: &[Level]) -> io::Result<()> {
    let mut csv = Csv::new(out, ["return_period_years", "discharge_m3s", "lower_m3s", "upper_m3s"])?;
    for level in levels {
        let numbers = [level.return_period_years, level.discharge_m3s, level.lower_m3s, level.upper_m3s];
        csv.row(numbers.map(|number| (number as f32).to_string()))?;
    }
    csv.finish()
}

/// Writes a row for each source and day with a value. The last column lists the faults of suspect values.
pub fn write_series(out: impl Write, record: &Record, suspects: &[Suspect]) -> io::Result<()> {
    let variables: Vec<Variable> =
        Variable::ALL.into_iter().chain(record.own_inputs().next().map(|_| Variable::OwnInput)).collect();
    let header = ["date", "source"]
        .into_iter()
        .chain(variables.iter().map(|variable| variable.name()))
        .chain(["suspect"]);
    let mut csv = Csv::new(out, header)?;
    for (source, series) in &record.sources {
        let mut days: BTreeMap<Date, [Option<f32>; Variable::ALL.len() + 1]> = BTreeMap::new();
        for (&variable, series) in series {
            for (day, value) in series.days() {
                days.entry(day).or_default()[variable as usize] = Some(value);
            }
        }
        for (day, values) in days {
            let is_here = |suspect: &&Suspect| {
                Variable::ALL
                    .into_iter()
                    .any(|variable| values[variable as usize].is_some() && suspect.concerns(source, variable))
            };
            let faults: Vec<&str> = on_day(suspects, day)
                .iter()
                .filter(is_here)
                .map(|suspect| suspect.fault.into_str())
                .collect();
            csv.row(
                [day.to_string(), text(source)]
                    .into_iter()
                    .chain(variables.iter().map(|&variable| optional(values[variable as usize])))
                    .chain([faults.join(" ")]),
            )?;
        }
    }
    csv.finish()
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_cannot_become_a_formula() {
        assert_eq!(["=1+1", "@a", "007"].map(super::text), ["'=1+1", "'@a", "007"]);
    }
}
