//! Reads a file of flow, level or weather series, for one gauge or many.

mod error;
mod forecast_table;
mod from_fews;
mod from_table;
mod layout;
mod spread;
mod table_series;
#[cfg(test)]
mod tests;
mod unfinished;
mod unknown;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use chrono::{NaiveTime, TimeDelta};
use gauges::{
    Gauge, Record, Series, TimedReading, Variable,
    steps::{DAY_SECONDS, Stamps, Step, Timing},
};

use self::error::{SeriesError, unknown_gauges};
pub use self::unfinished::UnfinishedDays;
pub(crate) use self::{from_table::GAUGE_NAMES, layout::is_series_heading};
use crate::{
    Document, Error, ReadOptions, Result,
    error::quoted,
    fews,
    table::{Content, agencies},
};

#[derive(Clone, Copy)]
pub struct SeriesOptions<'a> {
    /// The gauges that the file may name.
    pub gauges: &'a [Gauge],
    pub gauge: GaugeChoice<'a>,
    /// The source name for values that do not name one.
    pub source: &'a str,
    pub read: &'a ReadOptions,
    /// The unfinished days from earlier files. `None` if no later file can finish this file's last day.
    pub unfinished: Option<&'a UnfinishedDays>,
}

#[derive(Clone, Copy)]
pub enum GaugeChoice<'a> {
    /// Read only this gauge's values.
    Only(&'a Gauge),
    /// Read every gauge that the file names. If it names none, the values belong to the given gauge.
    Named(Option<&'a Gauge>),
}

#[derive(Default)]
pub struct SeriesFile {
    pub records: Vec<Record>,
    pub unfinished: UnfinishedDays,
    /// Remarks for the user on how the file was interpreted.
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
    /// Keyed by gauge id, source and variable.
    pub origins: BTreeMap<(String, String, Variable), Origin>,
}

/// The heading of a series in the file, and the unit that it was read in.
#[derive(Clone, Default)]
pub struct Origin {
    pub heading: String,
    pub unit: String,
}

/// One series of a file.
struct ParsedSeries {
    variable: Variable,
    origin: Origin,
    series: Series,
    /// The latest flows or levels that have a time of day. They are kept because their day may be incomplete.
    timed: Vec<TimedReading>,
    unfinished: UnfinishedDays,
    warnings: Vec<String>,
}

impl ParsedSeries {
    /// Keeps the latest timed readings. The caller fills in the daily series.
    fn new(variable: Variable, origin: Origin, timed: &[Step], timing: Timing) -> Self {
        let known = || timed.iter().filter(|step| !step.value.is_nan());
        // Daily means are often stamped with midnight, or with the end of a day that starts in the morning.
        let is_daily = known().all(|step| step.stamp.is_midnight())
            || timing.stamps == Some(Stamps::End)
                && timed.array_windows().all(|[a, b]| a.stamp.second == b.stamp.second);
        let last = (!variable.is_weather() && !is_daily).then(|| known().map(Step::instant).max()).flatten();
        let latest = last
            .into_iter()
            .flat_map(|last| known().filter(move |step| last - step.instant() < 3 * DAY_SECONDS));
        let reading = |Step { stamp, value, .. }: &Step| TimedReading {
            time: stamp.date.and_time(NaiveTime::MIN) + TimeDelta::seconds(stamp.second.into()),
            value: *value as f32,
        };
        let timed = latest.map(reading).collect();
        Self {
            variable,
            origin,
            series: Series::default(),
            timed,
            unfinished: UnfinishedDays::default(),
            warnings: Vec::new(),
        }
    }
}

/// Collects the series of one file.
struct Reader<'a> {
    options: SeriesOptions<'a>,
    /// The gauges by id, and also by name if the name is unique.
    known: HashMap<&'a str, &'a Gauge>,
    records: BTreeMap<&'a str, Record>,
    file: SeriesFile,
}

pub fn read_series(document: Document, options: SeriesOptions) -> Result<SeriesFile> {
    let path = document.path.clone();
    let mut reader = Reader::new(options);
    match fews::read(&document) {
        Some(series) => reader.read_fews(&series?).map_err(|cause| Error::in_file(&path, cause))?,
        None => reader.read_tables(with_grdc_flows(document)?)?,
    }
    reader.finish().map_err(|cause| Error::in_file(&path, cause))
}

pub(crate) fn with_grdc_flows(document: Document) -> Result<Document> {
    let Some(sheet) = document.text().and_then(agencies::grdc_flows) else { return Ok(document) };
    let sheet = sheet.map_err(|cause| Error::in_file(&document.path, cause))?;
    Ok(Document { content: Content::Sheets(vec![sheet]), ..document })
}

impl<'a> Reader<'a> {
    fn new(options: SeriesOptions<'a>) -> Self {
        let mut named: HashMap<&str, Vec<&Gauge>> = HashMap::new();
        for gauge in options.gauges {
            named.entry(&gauge.name).or_default().push(gauge);
        }
        let names = named.into_iter().filter(|(_, all)| all.len() == 1).map(|(name, all)| (name, all[0]));
        let known = names.chain(options.gauges.iter().map(|gauge| (gauge.id.as_str(), gauge))).collect();
        Self { options, known, records: BTreeMap::new(), file: SeriesFile::default() }
    }

    /// Maps the ids in a file to the gauges to import.
    fn match_ids<'id>(
        &mut self,
        ids: &BTreeSet<&'id str>,
    ) -> std::result::Result<HashMap<&'id str, &'a Gauge>, SeriesError> {
        let mut found: HashMap<_, _> =
            ids.iter().filter_map(|&id| Some((id, *self.known.get(id)?))).collect();
        let unknown: Vec<String> =
            ids.iter().filter(|id| !found.contains_key(*id)).map(ToString::to_string).collect();
        match (self.options.gauge, &unknown[..]) {
            (GaugeChoice::Only(gauge), [id]) if ids.len() == 1 => {
                if !gauge.id.is_empty() {
                    self.file.warnings.push(format!(
                        "the file's gauge {} is taken for {}",
                        quoted(id),
                        quoted(&gauge.id)
                    ));
                }
                found.extend(ids.iter().map(|&id| (id, gauge)));
            }
            (GaugeChoice::Only(gauge), _) => {
                found.retain(|_, named| named.id == gauge.id);
                if found.is_empty() {
                    let ids = ids.iter().map(ToString::to_string).collect();
                    return Err(if gauge.id.is_empty() {
                        SeriesError::GaugeNotChosen(ids)
                    } else {
                        SeriesError::GaugeNotInFile { ids, wanted: gauge.id.clone() }
                    });
                }
            }
            (GaugeChoice::Named(_), []) => {}
            (GaugeChoice::Named(_), _) if found.is_empty() => {
                return Err(SeriesError::UnknownGauges(unknown));
            }
            (GaugeChoice::Named(_), _) => {
                self.file.warnings.push(format!(
                    "{} Gauges left out: {}",
                    unknown_gauges(&unknown),
                    unknown.len()
                ));
            }
        }
        Ok(found)
    }

    fn record(&mut self, gauge: &'a Gauge) -> &mut Record {
        self.records.entry(&gauge.id).or_insert_with(|| Record::new(gauge.clone()))
    }

    fn add_series(
        &mut self,
        gauge: &'a Gauge,
        source: &str,
        parsed: ParsedSeries,
    ) -> std::result::Result<(), SeriesError> {
        let ParsedSeries { variable, origin, series, timed, unfinished, warnings } = parsed;
        self.file.warnings.extend(warnings);
        self.file.unfinished.extend(unfinished);
        if !timed.is_empty() {
            let existing = self.record(gauge).timed.entry((source.to_owned(), variable)).or_default();
            *existing = TimedReading::latest(existing.iter().copied().chain(timed).collect());
        }
        if series.count() == 0 {
            return Ok(());
        }
        let record = self.record(gauge);
        let existing = record.series(source, variable).cloned().unwrap_or_default();
        let comparable = if variable.is_weather() { existing.clone() } else { record.readings(variable) };
        if let Some((day, _)) =
            series.days().find(|&(day, value)| comparable.get(day).is_some_and(|other| other != value))
        {
            return Err(SeriesError::Conflict { gauge_id: gauge.id.clone(), variable, day });
        }
        record.insert(source, variable, series.or(&existing));
        self.file.origins.insert((gauge.id.clone(), source.to_owned(), variable), origin);
        Ok(())
    }

    fn finish(mut self) -> std::result::Result<SeriesFile, SeriesError> {
        for lines in [&mut self.file.notes, &mut self.file.warnings] {
            let mut seen = BTreeSet::new();
            lines.retain(|line| seen.insert(line.clone()));
        }
        if self.records.is_empty() && self.file.unfinished == UnfinishedDays::default() {
            return Err(SeriesError::NoWholeDay { warnings: self.file.warnings });
        }
        for record in self.records.values_mut() {
            for source in record.sources.keys().cloned().collect::<Vec<_>>() {
                add_mean_temperature(record, &source);
            }
        }
        Ok(SeriesFile { records: self.records.into_values().collect(), ..self.file })
    }
}

/// If a source has only daily maximum and minimum temperatures, adds their midpoint as the mean.
pub(crate) fn add_mean_temperature(record: &mut Record, source: &str) {
    let series = |variable| record.series(source, variable);
    if let (None, Some(high), Some(low)) =
        (series(Variable::Temperature), series(Variable::TemperatureMax), series(Variable::TemperatureMin))
    {
        record.insert(source, Variable::Temperature, high.midpoint(low));
    }
}
