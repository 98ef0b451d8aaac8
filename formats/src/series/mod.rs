//! A file of flow, level or weather, at one gauge or many.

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
    Gauge, Record, Series, Variable,
    screening::TimedReading,
    steps::{DAY_SECONDS, Stamps, Step, Timing},
};

pub use self::unfinished::Unfinished;
pub(crate) use self::{from_table::GAUGE_NAMES, layout::is_series_heading};
use crate::{
    Document, Error, Hints, Result,
    error::quoted,
    fews,
    table::{Content, agencies},
};

#[derive(Clone, Copy)]
pub struct SeriesOptions<'a> {
    /// Those that the file may name.
    pub gauges: &'a [Gauge],
    pub whose: Whose<'a>,
    /// For values that name no source of their own.
    pub source: &'a str,
    pub hints: &'a Hints,
    /// What earlier files have left, if a later one can finish this one's last day.
    pub unfinished: Option<&'a Unfinished>,
}

#[derive(Clone, Copy)]
pub enum Whose<'a> {
    /// Just this gauge's values are wanted.
    Only(&'a Gauge),
    /// Those of every gauge that the file names. If it names none, they are this one's.
    Named(Option<&'a Gauge>),
}

#[derive(Default)]
pub struct SeriesFile {
    pub records: Vec<Record>,
    pub unfinished: Unfinished,
    /// How the file was understood, for the user to check.
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
    /// By gauge id, source and variable.
    pub origins: BTreeMap<(String, String, Variable), Origin>,
}

/// What a file calls a series, and the unit that it was read in.
#[derive(Clone, Default)]
pub struct Origin {
    pub heading: String,
    pub unit: String,
}

/// One series of a file.
struct Read {
    variable: Variable,
    origin: Origin,
    series: Series,
    /// The last flows or levels, if they have times of day, since their day may not be over.
    timed: Vec<TimedReading>,
    unfinished: Unfinished,
    warnings: Vec<String>,
}

impl Read {
    /// With no days yet.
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
            unfinished: Unfinished::default(),
            warnings: Vec::new(),
        }
    }
}

/// A file as it is being read.
struct Reader<'a> {
    options: SeriesOptions<'a>,
    /// By id, and by name where that is one gauge's alone.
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

    /// The gauge that is wanted for each of the ids in a file.
    fn match_ids<'id>(
        &mut self,
        ids: &BTreeSet<&'id str>,
    ) -> std::result::Result<HashMap<&'id str, &'a Gauge>, String> {
        let mut found: HashMap<_, _> =
            ids.iter().filter_map(|&id| Some((id, *self.known.get(id)?))).collect();
        let unknown: Vec<&str> = ids.iter().copied().filter(|id| !found.contains_key(id)).collect();
        let listed = |ids: &[&str]| ids.iter().take(10).map(|id| quoted(id)).collect::<Vec<_>>().join(", ");
        match (self.options.whose, &unknown[..]) {
            (Whose::Only(gauge), &[id]) if ids.len() == 1 => {
                if !gauge.id.is_empty() {
                    self.file.warnings.push(format!(
                        "the file's gauge {} is taken for {}",
                        quoted(id),
                        quoted(&gauge.id)
                    ));
                }
                found.insert(id, gauge);
            }
            (Whose::Only(gauge), _) => {
                found.retain(|_, named| named.id == gauge.id);
                if found.is_empty() {
                    let ids = listed(&ids.iter().copied().collect::<Vec<_>>());
                    return Err(if gauge.id.is_empty() {
                        format!("it holds the gauges {ids}; name one of them with --gauge")
                    } else {
                        format!("it holds the gauges {ids}, and none of them is {}", quoted(&gauge.id))
                    });
                }
            }
            (Whose::Named(_), []) => {}
            (Whose::Named(_), _) => {
                let cause = format!(
                    "the project has no gauge {}; has a spreadsheet cut leading zeros?",
                    listed(&unknown)
                );
                if found.is_empty() {
                    return Err(format!("{cause} Else run `floodcast import gauges` first, or pass --gauge"));
                }
                self.file.warnings.push(format!("{cause} Gauges left out: {}", unknown.len()));
            }
        }
        Ok(found)
    }

    fn record(&mut self, gauge: &'a Gauge) -> &mut Record {
        self.records.entry(&gauge.id).or_insert_with(|| Record::new(gauge.clone()))
    }

    fn put(&mut self, gauge: &'a Gauge, source: &str, read: Read) -> std::result::Result<(), String> {
        let Read { variable, origin, series, timed, unfinished, warnings } = read;
        self.file.warnings.extend(warnings);
        self.file.unfinished.extend(unfinished);
        if !timed.is_empty() {
            let held = self.record(gauge).timed.entry((source.to_owned(), variable)).or_default();
            *held = TimedReading::latest(held.iter().copied().chain(timed).collect());
        }
        if series.count() == 0 {
            return Ok(());
        }
        let record = self.record(gauge);
        let held = record.series(source, variable).cloned().unwrap_or_default();
        let rival = if variable.is_weather() { held.clone() } else { record.readings(variable) };
        if let Some((day, _)) =
            series.days().find(|&(day, value)| rival.get(day).is_some_and(|other| other != value))
        {
            return Err(format!(
                "two series give different values of {} for {} on {day}; keep one",
                variable.name(),
                quoted(&gauge.id)
            ));
        }
        record.insert(source, variable, series.or(&held));
        self.file.origins.insert((gauge.id.clone(), source.to_owned(), variable), origin);
        Ok(())
    }

    fn finish(mut self) -> std::result::Result<SeriesFile, String> {
        for lines in [&mut self.file.notes, &mut self.file.warnings] {
            let mut seen = BTreeSet::new();
            lines.retain(|line| seen.insert(line.clone()));
        }
        if self.records.is_empty() && self.file.unfinished == Unfinished::default() {
            let causes = self.file.warnings.iter().take(3).map(String::as_str);
            return Err(["it has no whole day of flow, level or weather"]
                .into_iter()
                .chain(causes)
                .collect::<Vec<_>>()
                .join(". "));
        }
        for record in self.records.values_mut() {
            for source in record.sources.keys().cloned().collect::<Vec<_>>() {
                add_mean_temperature(record, &source);
            }
        }
        Ok(SeriesFile { records: self.records.into_values().collect(), ..self.file })
    }
}

/// Where a source has only the day's extremes, their midpoint stands for its mean.
pub(crate) fn add_mean_temperature(record: &mut Record, source: &str) {
    let series = |variable| record.series(source, variable);
    if let (None, Some(high), Some(low)) =
        (series(Variable::Temperature), series(Variable::TemperatureMax), series(Variable::TemperatureMin))
    {
        record.insert(source, Variable::Temperature, high.midpoint(low));
    }
}
