//! Writes forecasts as NetCDF, in the CF layout for time series at stations.

use std::{
    fmt::Debug,
    fs::File,
    io::{self, Write},
};

use gauges::{ALERT_WINDOW_DAYS, ForecastDay, GaugeForecast, Record, Severity, Watch};
use netcdf3::{DataSet, DataVector, FileWriter, InvalidDataSet, NC_FILL_F32, Version};
use wording::Reasons;

use super::{
    ForecastExport,
    statistics::{days, level_m3s, statistic_m3s, statistics},
};

const COORDINATES: (&str, &str) = ("coordinates", "gauge_id lat lon forecast_reference_time");
const BY_DAY: [&str; 2] = ["station", "time"];

/// Collects the variables, because the header must be complete before any values are written.
struct Contents {
    header: DataSet,
    values: Vec<(String, DataVector)>,
}

type DefineResult = Result<(), InvalidDataSet>;

impl Contents {
    fn add(
        &mut self,
        name: &str,
        dimensions: &[&str],
        attributes: &[(&str, &str)],
        mut values: DataVector,
    ) -> DefineResult {
        self.header.add_var(name, dimensions, values.data_type())?;
        for (key, text) in attributes {
            self.header.add_var_attr_string(name, key, text)?;
        }
        if let DataVector::F32(values) = &mut values {
            values.iter_mut().filter(|value| value.is_nan()).for_each(|value| *value = NC_FILL_F32);
            self.header.add_var_attr_f32(name, "_FillValue", vec![NC_FILL_F32])?;
        }
        self.values.push((name.to_owned(), values));
        Ok(())
    }

    fn add_texts(&mut self, name: &str, meaning: (&str, &str), texts: &[String]) -> DefineResult {
        let (width, dimension) = (texts.iter().map(String::len).fold(1, usize::max), format!("{name}_bytes"));
        self.header.add_fixed_dim(&dimension, width)?;
        let padded = texts.iter().flat_map(|text| text.bytes().chain(std::iter::repeat(0)).take(width));
        self.add(
            name,
            &["station", &dimension],
            &[meaning, ("_Encoding", "utf-8")],
            DataVector::U8(padded.collect()),
        )
    }
}

fn failure(cause: impl Debug) -> io::Error {
    io::Error::other(format!("cannot write the NetCDF: {cause:?}"))
}

impl ForecastExport<'_> {
    pub fn write_netcdf(&self, mut out: impl Write) -> io::Result<()> {
        let mut contents = Contents { header: DataSet::new(), values: Vec::new() };
        for add in [Self::add_axes, Self::add_forecasts, Self::add_watches] {
            add(self, &mut contents).map_err(failure)?;
        }
        // Write to a temporary file first, because the writer seeks and `out` may be a pipe.
        let temporary = tempfile::NamedTempFile::new()?;
        let mut file = FileWriter::open(temporary.path()).map_err(failure)?;
        file.set_def(&contents.header, Version::Offset64Bit, 0).map_err(failure)?;
        for (name, values) in &contents.values {
            match values {
                DataVector::I8(values) => file.write_var_i8(name, values),
                DataVector::U8(values) => file.write_var_u8(name, values),
                DataVector::I16(values) => file.write_var_i16(name, values),
                DataVector::I32(values) => file.write_var_i32(name, values),
                DataVector::F32(values) => file.write_var_f32(name, values),
                DataVector::F64(values) => file.write_var_f64(name, values),
            }
            .map_err(failure)?;
        }
        file.close().map_err(failure)?;
        io::copy(&mut File::open(temporary.path())?, &mut out).map(drop)
    }

    fn per_gauge<T>(&self, value: impl Fn(&GaugeForecast, &Record) -> T) -> Vec<T> {
        self.gauges.iter().map(|(forecast, record)| value(forecast, record)).collect()
    }

    /// A value for each gauge and day. It is missing where the gauge's forecast lacks that day.
    fn per_day(&self, value: impl Fn(&GaugeForecast, &ForecastDay) -> Option<f32>) -> DataVector {
        let horizon_days = self.horizon_days();
        let of_gauge = |forecast: &GaugeForecast, _: &Record| -> Vec<f32> {
            days(forecast, horizon_days)
                .map(|day| day.and_then(|day| value(forecast, day)).unwrap_or(f32::NAN))
                .collect()
        };
        DataVector::F32(self.per_gauge(of_gauge).concat())
    }

    fn add_watches(&self, contents: &mut Contents) -> DefineResult {
        let flags = DataVector::I8(self.per_gauge(|forecast, _| forecast.watch.is_some().into()));
        let attributes = [("long_name", "1 if the severity is normal but a flood is possible"), COORDINATES];
        contents.add("watch", &["station"], &attributes, flags)?;
        let of =
            |value: fn(Watch) -> f32| self.per_gauge(|forecast, _| forecast.watch.map_or(f32::NAN, value));
        for (name, meaning, units, values) in [
            (
                "watch_chance",
                "chance of passing the level of the watch up to its last lead",
                "1",
                of(|watch| watch.chance as f32),
            ),
            ("watch_threshold_m3s", "level of the watch", "m3 s-1", of(|watch| watch.threshold_m3s as f32)),
            (
                "watch_last_lead",
                "last lead of the watch; lead 1 is the first time",
                "1",
                of(|watch| watch.last_lead_days as f32),
            ),
        ] {
            let attributes = [("long_name", meaning), ("units", units), COORDINATES];
            contents.add(name, &["station"], &attributes, DataVector::F32(values))?;
        }
        Ok(())
    }

    fn add_axes(&self, contents: &mut Contents) -> DefineResult {
        for (name, length) in [("station", self.gauges.len()), ("time", self.horizon_days()), ("ends", 2)] {
            contents.header.add_fixed_dim(name, length)?;
        }
        for (key, text) in [
            ("Conventions", "CF-1.8"),
            ("featureType", "timeSeries"),
            ("title", "Daily river forecasts"),
            ("source", &format!("floodcast, river model {}, {} weather", self.run.model, self.run.weather)),
            ("kind", self.run.kind.into_str()),
            ("stale", &self.is_stale.to_string()),
        ] {
            contents.header.add_global_attr_string(key, text)?;
        }
        let since = format!("days since {} 00:00:00", self.run.issue_date);
        let (days, units) = (0..self.horizon_days() as i32, ("units", since.as_str()));
        let time = [("standard_name", "time"), units, ("bounds", "time_bounds")];
        contents.add("time", &["time"], &time, DataVector::I32(days.clone().collect()))?;
        let bounds = DataVector::I32(days.flat_map(|day| [day, day + 1]).collect());
        contents.add("time_bounds", &["time", "ends"], &[], bounds)?;
        let in_window = (0..self.horizon_days()).map(|day| i8::from(day < ALERT_WINDOW_DAYS)).collect();
        let meaning = [("long_name", "1 on the days that decide the severity")];
        contents.add("in_alert_window", &["time"], &meaning, DataVector::I8(in_window))?;
        let issued = "forecast_reference_time";
        contents.add(issued, &[], &[("standard_name", issued), units], DataVector::I32(vec![0]))?;

        contents.add_texts(
            "gauge_id",
            ("cf_role", "timeseries_id"),
            &self.per_gauge(|_, record| record.gauge.id.clone()),
        )?;
        contents.add_texts(
            "name",
            ("long_name", "gauge name"),
            &self.per_gauge(|_, record| record.gauge.name.clone()),
        )?;
        for (name, standard, units, values) in [
            ("lat", "latitude", "degrees_north", self.per_gauge(|_, record| record.gauge.lat)),
            ("lon", "longitude", "degrees_east", self.per_gauge(|_, record| record.gauge.lon)),
        ] {
            let attributes = [("standard_name", standard), ("units", units)];
            contents.add(name, &["station"], &attributes, DataVector::F64(values))?;
        }
        Ok(())
    }

    fn add_forecasts(&self, contents: &mut Contents) -> DefineResult {
        for (name, level) in statistics() {
            let values = self.per_day(|_, day| Some(statistic_m3s(&day.flow, level)));
            let attributes = [
                ("standard_name", "water_volume_transport_in_river_channel"),
                ("long_name", &format!("{name} of the forecast of daily mean flow")),
                ("units", "m3 s-1"),
                ("cell_methods", "time: mean"),
                COORDINATES,
            ];
            contents.add(&format!("{name}_m3s"), &BY_DAY, &attributes, values)?;
        }
        for (severity, name) in Severity::ALERTS.map(|severity| (severity, severity.into_str())) {
            let levels =
                self.per_gauge(|forecast, _| level_m3s(forecast, severity).unwrap_or(f64::NAN) as f32);
            let attributes = [("long_name", &*format!("{name} level")), ("units", "m3 s-1"), COORDINATES];
            contents.add(&format!("{name}_m3s"), &["station"], &attributes, DataVector::F32(levels))?;
            let chances = self
                .per_day(|forecast, day| Some(day.flow.exceedance(level_m3s(forecast, severity)?) as f32));
            let meaning = format!("chance of passing the {name} level on this day");
            let attributes = [("long_name", &*meaning), ("units", "1"), COORDINATES];
            contents.add(&format!("p_{name}"), &BY_DAY, &attributes, chances)?;
            let chances =
                self.per_day(|forecast, day| Some(day.chance_within(level_m3s(forecast, severity)?)? as f32));
            let meaning = format!("chance of passing the {name} level on any day up to this one");
            let attributes = [("long_name", &*meaning), ("units", "1"), COORDINATES];
            contents.add(&format!("p_within_{name}"), &BY_DAY, &attributes, chances)?;
        }
        let meanings = Severity::ALL.map(|item| item.into_str()).join(" ");
        let severities = DataVector::I8(self.per_gauge(|forecast, _| forecast.severity as i8));
        let attributes = [("long_name", "severity"), ("flag_meanings", &meanings), COORDINATES];
        contents.add("severity", &["station"], &attributes, severities)?;
        contents.header.add_var_attr_i8(
            "severity",
            "flag_values",
            Severity::ALL.map(|item| item as i8).into(),
        )?;
        let bases = self
            .per_gauge(|forecast, _| forecast.levels.basis().map_or("", |item| item.into_str()).to_owned());
        contents.add_texts(
            "basis",
            ("long_name", "whose flows the levels describe: official, record or model"),
            &bases,
        )?;
        let reasons = self.per_gauge(|forecast, _| forecast.reason_text().unwrap_or_default());
        contents.add_texts(
            "reason",
            ("long_name", "why the forecast or its thresholds are missing"),
            &reasons,
        )?;
        let degraded = self.per_gauge(|forecast, _| forecast.degraded_texts().join("; "));
        contents.add_texts("degraded", ("long_name", "how the forecast fell back on worse inputs"), &degraded)
    }
}
