//! A backtest's results year by year, as a table.

use std::io::Write;

use alerts::backtest::{Backtest, StageOutcome};
use formats::export::{Csv, optional, text};

use crate::Result;

pub const YEAR_HEADER: [&str; 9] = [
    "year",
    "judged_percent",
    "recorded_percent",
    "counted",
    "activated_on",
    "floods_began_on",
    "hits",
    "misses",
    "false_alarms",
];

pub fn year_rows(stage: &StageOutcome) -> impl Iterator<Item = [String; 9]> {
    let dates = |dates: &[gauges::Date]| dates.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ");
    stage.year_table.iter().map(move |year| {
        [
            year.year.to_string(),
            format!("{:.0}", 100.0 * year.judged_share),
            optional(year.recorded_share.map(|share| (100.0 * share).round())),
            year.is_counted.to_string(),
            dates(&year.activated_on),
            dates(&year.floods_began_on),
            optional(year.hits),
            optional(year.misses),
            optional(year.false_alarms),
        ]
    })
}

pub fn write_years(out: impl Write, report: &Backtest) -> Result<()> {
    let mut csv = Csv::new(out, ["stage", "weather"].into_iter().chain(YEAR_HEADER))?;
    let both = [&report.outcome].into_iter().chain(&report.perfect_foresight);
    for (stage, weather) in both.flat_map(|own| own.stages().map(|stage| (stage, &own.weather))) {
        year_rows(stage)
            .try_for_each(|row| csv.row([text(&stage.stage), text(weather)].into_iter().chain(row)))?;
    }
    Ok(csv.finish()?)
}
