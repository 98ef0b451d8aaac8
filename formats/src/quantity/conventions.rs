//! Conventions that some publishers follow without stating them. A unit in the file or a flag wins.

use gauges::{
    Unit,
    Variable::{self, Discharge, Level, Precipitation, Temperature},
    steps::Stamps,
};

use crate::{era5, table::Table};

#[derive(Clone, Copy)]
pub struct Convention {
    /// Texts that identify the publisher. Each must be a heading, or appear in a row above the header.
    markers: &'static [&'static str],
    /// A heading, and the number of decimals that its values must have.
    decimals: Option<(&'static str, usize)>,
    /// Maps the publisher's headings and parameters to floodcast's names.
    names: &'static [(&'static str, &'static str)],
    units: &'static [(Variable, &'static str)],
    /// Set if other publishers use the same layout, so that the user must confirm the units.
    pub is_ambiguous: bool,
    /// Which end of its step a time marks, for rain with several steps a day.
    pub rain_stamps: Option<Stamps>,
}

const NONE: Convention = Convention {
    markers: &[],
    decimals: None,
    names: &[],
    units: &[],
    is_ambiguous: false,
    rain_stamps: None,
};
const ECMWF: Convention = Convention {
    names: &[(era5::RAIN_NAME, "precipitation")],
    units: &[(Precipitation, "m"), (Temperature, "K")],
    rain_stamps: Some(Stamps::End),
    ..NONE
};
/// NOAA uses the same header for tenths of mm, inches and mm.
const NOAA_TENTHS: Convention = Convention {
    decimals: Some(("PRCP", 0)),
    units: &[(Precipitation, "0.1 mm"), (Temperature, "0.1 °C")],
    ..NONE
};
const NOAA_INCHES: Convention = Convention {
    decimals: Some(("PRCP", 2)),
    units: &[(Precipitation, "inches"), (Temperature, "°F")],
    ..NONE
};
const EUROPEAN: Convention =
    Convention { names: &[("TG", "temperature"), ("TX", "tmax"), ("TN", "tmin")], ..NONE };
/// Only this many headings are searched. A wider table has a column for each gauge, and is not a publisher's.
const MAX_COLUMNS: usize = 200;
const KNOWN: [Convention; 16] = [
    // Water Survey of Canada.
    Convention {
        markers: &["PARAM", "SYM"],
        names: &[("PARAM 1", "discharge"), ("PARAM 2", "level")],
        units: &[(Discharge, "m3/s"), (Level, "m")],
        ..NONE
    },
    // Brazil's ANA.
    Convention { markers: &["EstacaoCodigo"], units: &[(Discharge, "m3/s"), (Level, "cm")], ..NONE },
    // Norway's NVE, which numbers its parameters.
    Convention {
        markers: &["#DCHA", ".1001."],
        names: &[("column 2", "discharge")],
        units: &[(Discharge, "m3/s")],
        ..NONE
    },
    Convention {
        markers: &["#DCHA", ".1000."],
        names: &[("column 2", "level")],
        units: &[(Level, "m")],
        ..NONE
    },
    // The annual maxima of Britain's NRFA.
    Convention {
        markers: &["[AM Values]"],
        names: &[("column 2", "peak")],
        units: &[(Discharge, "m3/s")],
        ..NONE
    },
    Convention { markers: &["STATION", "DATE", "PRCP", "PRCP_ATTRIBUTES"], ..NOAA_TENTHS },
    Convention { markers: &["STATION", "NAME", "DATE", "PRCP"], ..NOAA_INCHES },
    Convention { markers: &["STATION", "DATE", "PRCP"], is_ambiguous: true, ..NOAA_TENTHS },
    Convention { markers: &["STATION", "DATE", "PRCP"], is_ambiguous: true, ..NOAA_INCHES },
    Convention { markers: &["valid_time", "t2m"], ..ECMWF },
    Convention { markers: &["valid_time", era5::RAIN_NAME], ..ECMWF },
    // ERA5 at a point, from NetCDF.
    Convention { markers: &["tp (m)"], ..ECMWF },
    // The names of KNMI, ECA&D and Météo-France.
    Convention { markers: &["YYYYMMDD"], ..EUROPEAN },
    Convention { markers: &["TN", "TX"], ..EUROPEAN },
    Convention { markers: &[era5::RAIN_NAME, "t2m"], names: ECMWF.names, ..NONE },
    // Open-Meteo.
    Convention { markers: &["utc_offset_seconds"], rain_stamps: Some(Stamps::End), ..NONE },
];

impl Convention {
    pub fn of(table: &Table) -> Self {
        let has = |marker: &&str| {
            table.written.iter().take(MAX_COLUMNS).any(|heading| heading == marker)
                || table.preamble.iter().any(|row| row.join(" ").contains(marker))
        };
        let has_decimals = |(heading, count): (&str, usize)| {
            let column = table.written.iter().position(|written| written == heading);
            let texts = table
                .rows
                .iter()
                .take(1000)
                .filter_map(|row| Some(row.text(column?)))
                .filter(|text| !text.is_empty());
            texts.map(|text| text.split_once('.').map_or(0, |(_, decimals)| decimals.len())).max()
                == Some(count)
        };
        KNOWN
            .into_iter()
            .find(|known| known.markers.iter().all(has) && known.decimals.is_none_or(has_decimals))
            .unwrap_or(NONE)
    }

    pub fn name(self, written: &str) -> Option<&'static str> {
        self.names.iter().find(|known| known.0 == written).map(|known| known.1)
    }

    /// Applies the publisher's column names, except to columns that the user has renamed.
    pub fn name_columns(table: &mut Table) {
        let convention = Self::of(table);
        for (heading, written) in table.headings.iter_mut().zip(&table.written) {
            if let Some(name) =
                convention.name(written).filter(|_| table.format.renaming([written.as_str()]).is_none())
            {
                name.clone_into(heading);
            }
        }
    }

    pub fn unit(self, variable: Variable) -> Option<Unit> {
        let known = self.units.iter().find(|(listed, _)| listed.unit() == variable.unit())?;
        Unit::of(variable, known.1)
    }
}
