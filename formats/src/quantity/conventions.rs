//! What some publishers' files leave unsaid. A unit from here is a default: the file and the flags come before it.

use gauges::{
    Unit,
    Variable::{self, Discharge, Level, Precipitation, Temperature},
    steps::Stamps,
};

use crate::table::Table;

#[derive(Clone, Copy)]
pub struct Convention {
    /// Each is a heading, or stands in a row above the header.
    marks: &'static [&'static str],
    /// A column, and the decimals that its values are written with.
    decimals: Option<(&'static str, usize)>,
    /// For headings and parameters.
    names: &'static [(&'static str, &'static str)],
    units: &'static [(Variable, &'static str)],
    /// Set if others use the layout too, so that the user must confirm its units.
    pub is_doubtful: bool,
    /// For rain with several steps a day.
    pub rain_stamps: Option<Stamps>,
}

const NONE: Convention =
    Convention { marks: &[], decimals: None, names: &[], units: &[], is_doubtful: false, rain_stamps: None };
const ECMWF: Convention = Convention {
    names: &[("tp", "precipitation")],
    units: &[(Precipitation, "m"), (Temperature, "K")],
    rain_stamps: Some(Stamps::End),
    ..NONE
};
/// NOAA writes the same header over tenths, inches and mm.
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
/// A wider table has a column for each gauge, and is no publisher's.
const MAX_COLUMNS: usize = 200;
const KNOWN: [Convention; 16] = [
    // Water Survey of Canada.
    Convention {
        marks: &["PARAM", "SYM"],
        names: &[("PARAM 1", "discharge"), ("PARAM 2", "level")],
        units: &[(Discharge, "m3/s"), (Level, "m")],
        ..NONE
    },
    // Brazil's ANA.
    Convention { marks: &["EstacaoCodigo"], units: &[(Discharge, "m3/s"), (Level, "cm")], ..NONE },
    // Norway's NVE, which numbers its parameters.
    Convention {
        marks: &["#DCHA", ".1001."],
        names: &[("column 2", "discharge")],
        units: &[(Discharge, "m3/s")],
        ..NONE
    },
    Convention {
        marks: &["#DCHA", ".1000."],
        names: &[("column 2", "level")],
        units: &[(Level, "m")],
        ..NONE
    },
    // The annual maxima of Britain's NRFA.
    Convention {
        marks: &["[AM Values]"],
        names: &[("column 2", "peak")],
        units: &[(Discharge, "m3/s")],
        ..NONE
    },
    Convention { marks: &["STATION", "DATE", "PRCP", "PRCP_ATTRIBUTES"], ..NOAA_TENTHS },
    Convention { marks: &["STATION", "NAME", "DATE", "PRCP"], ..NOAA_INCHES },
    Convention { marks: &["STATION", "DATE", "PRCP"], is_doubtful: true, ..NOAA_TENTHS },
    Convention { marks: &["STATION", "DATE", "PRCP"], is_doubtful: true, ..NOAA_INCHES },
    Convention { marks: &["valid_time", "t2m"], ..ECMWF },
    Convention { marks: &["valid_time", "tp"], ..ECMWF },
    // ERA5 at a point, from NetCDF.
    Convention { marks: &["tp (m)"], ..ECMWF },
    // The names of KNMI, ECA&D and Météo-France.
    Convention { marks: &["YYYYMMDD"], ..EUROPEAN },
    Convention { marks: &["TN", "TX"], ..EUROPEAN },
    Convention { marks: &["tp", "t2m"], names: ECMWF.names, ..NONE },
    // Open-Meteo.
    Convention { marks: &["utc_offset_seconds"], rain_stamps: Some(Stamps::End), ..NONE },
];

impl Convention {
    pub fn of(table: &Table) -> Self {
        let has = |mark: &&str| {
            table.written.iter().take(MAX_COLUMNS).any(|heading| heading == mark)
                || table.preamble.iter().any(|row| row.join(" ").contains(mark))
        };
        let has_decimals = |(heading, count): (&str, usize)| {
            let column = table.written.iter().position(|own| own == heading);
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
            .find(|known| known.marks.iter().all(has) && known.decimals.is_none_or(has_decimals))
            .unwrap_or(NONE)
    }

    pub fn name(self, written: &str) -> Option<&'static str> {
        self.names.iter().find(|known| known.0 == written).map(|known| known.1)
    }

    /// Gives columns the names that the publisher means, unless the user has named them.
    pub fn name_columns(table: &mut Table) {
        let convention = Self::of(table);
        for (heading, written) in table.headings.iter_mut().zip(&table.written) {
            if let Some(name) =
                convention.name(written).filter(|_| table.spelling.renaming([written.as_str()]).is_none())
            {
                name.clone_into(heading);
            }
        }
    }

    pub fn unit(self, variable: Variable) -> Option<Unit> {
        let known = self.units.iter().find(|(own, _)| own.unit() == variable.unit())?;
        Unit::of(variable, known.1)
    }
}
