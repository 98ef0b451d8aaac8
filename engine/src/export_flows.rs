//! Writes the river model's own distributions, so that researchers can compute their own scores.

use std::{io::Write, ops::RangeInclusive};

use formats::export::{Csv, text};
use gauges::{Date, Gauge, MissingInput, QUANTILE_LEVELS, valid_date};
use hydro::Mixture;
use learn::Progress;
use wording::Advice;

use crate::{
    Dates, Project, Result, ensure, export::ExportError, forecast::ForecastOptions, settings::within,
};

const LEVELS: RangeInclusive<f64> = 0.000_01..=0.999_99;

pub enum FlowColumns {
    /// A row for each member and component.
    Mixture,
    /// The mean and these quantiles, by default the stored ones.
    Quantiles { levels: Vec<f64>, is_by_member: bool },
}

pub struct FlowExportOptions {
    pub forecast: ForecastOptions,
    /// Every issue date up to this one is written too.
    pub last_issue_date: Option<Date>,
    pub gauge_id: Option<String>,
    pub columns: FlowColumns,
}

impl FlowColumns {
    fn levels(&self) -> &[f64] {
        match self {
            Self::Mixture => &[],
            Self::Quantiles { levels, .. } if levels.is_empty() => &QUANTILE_LEVELS,
            Self::Quantiles { levels, .. } => levels,
        }
    }

    fn is_by_member(&self) -> bool {
        !matches!(self, Self::Quantiles { is_by_member: false, .. })
    }

    fn header(&self) -> impl Iterator<Item = String> {
        let own: &[&str] = match self {
            Self::Mixture => &["component", "weight", "location_m3s", "scale_m3s", "asymmetry"],
            Self::Quantiles { .. } => &["mean_m3s"],
        };
        let member = self.is_by_member().then_some("member");
        let names = ["gauge_id", "issue_date", "lead_days", "valid_date"]
            .into_iter()
            .chain(member)
            .chain(own.iter().copied());
        names.map(String::from).chain(self.levels().iter().map(|level| format!("q{level}_m3s")))
    }

    /// The last fields of each row of one mixture.
    fn rows(&self, mixture: &Mixture) -> Vec<Vec<f32>> {
        match self {
            Self::Mixture => {
                let each = mixture.components().iter().enumerate();
                each.map(|(index, own)| {
                    [index as f64, own.weight, own.location, own.scale, own.asymmetry]
                        .map(|value| value as f32)
                        .into()
                })
                .collect()
            }
            Self::Quantiles { .. } => vec![
                [mixture.mean_m3s() as f32]
                    .into_iter()
                    .chain(mixture.each_quantile_m3s(self.levels()))
                    .collect(),
            ],
        }
    }

    fn write(
        &self,
        csv: &mut Csv<impl Write>,
        (gauge, issue_date): (&Gauge, Date),
        days: &[Mixture],
        members: usize,
    ) -> Result<()> {
        for (pooled, lead_days) in days.iter().zip(1..) {
            let first = [
                text(&gauge.id),
                issue_date.to_string(),
                lead_days.to_string(),
                valid_date(issue_date, lead_days).to_string(),
            ];
            for (member, mixture) in pooled.members(if self.is_by_member() { members } else { 1 }).enumerate()
            {
                for row in self.rows(&mixture) {
                    let member = self.is_by_member().then(|| member.to_string());
                    csv.row(first.iter().cloned().chain(member).chain(row.iter().map(f32::to_string)))?;
                }
            }
        }
        Ok(())
    }
}

/// Runs the river model as a forecast with these options would, and writes its flows as CSV. No forecast is stored.
pub async fn export_flows(
    project: &Project,
    options: &FlowExportOptions,
    out: impl Write,
    progress: &Progress,
) -> Result<()> {
    let FlowExportOptions { forecast, last_issue_date, gauge_id, columns } = options;
    columns.levels().iter().try_for_each(|&level| within("a quantile", level, LEVELS).map(drop))?;
    let first = forecast.issue_date.unwrap_or(project.clock.today());
    let dates = Dates { from: Some(first), to: last_issue_date.or(Some(first)) }.period()?;
    let gauges = project.gauges(gauge_id.as_deref()).await?;
    let (mut csv, mut has_rows) = (Csv::new(out, columns.header())?, false);
    let task = progress.task("exporting", dates.len_days() * gauges.len());
    for date in dates.days() {
        let write = |gauge: &Gauge, flows: Result<(Vec<Mixture>, usize), MissingInput>| {
            match flows {
                Ok((days, members)) => {
                    has_rows = true;
                    columns.write(&mut csv, (gauge, date), &days, members)?;
                }
                Err(missing) => progress.warn(format_args!(
                    "{} has no forecast on {date}: {}",
                    gauge.id,
                    missing.describe_with_advice()
                )),
            }
            Ok(task.advance(1)?)
        };
        forecast
            .pipeline
            .for_run(project, date, progress)
            .await?
            .for_each_gauges_mixtures(&gauges, date, write)
            .await?;
    }
    ensure!(has_rows, ExportError::NoFlows);
    progress.note("these are the river model's own flows, before any correction from upstream gauges or towards official levels");
    Ok(csv.finish()?)
}
