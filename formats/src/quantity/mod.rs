//! The names under which people write each variable.

mod checks;
mod column;

use gauges::Variable;

pub use self::{
    checks::{check, finished, is_missing_code},
    column::Column,
};
use crate::{
    Hints, Result,
    table::{Table, key, name_and_brackets},
    unit::Unit,
};

/// Words of a heading that leave its meaning as it is.
const FILLERS: [&str; 16] = [
    "mean",
    "daily",
    "average",
    "avg",
    "observed",
    "obs",
    "measured",
    "total",
    "sum",
    "air",
    "river",
    "moyen",
    "moyenne",
    "journalier",
    "medio",
    "diario",
];

#[derive(Clone, Copy)]
pub struct Quantity {
    pub variable: Variable,
    names: &'static [&'static str],
}

pub const DAILY_FLOW: Quantity = Quantity {
    variable: Variable::Discharge,
    names: &[
        "discharge",
        "flow",
        "streamflow",
        "runoff",
        "q",
        "qo",
        "qobs",
        "qin",
        "debit",
        "abfluss",
        "durchfluss",
        "caudal",
        "vazao",
        "portata",
        "afvoer",
    ],
};
pub const LEVEL: Quantity = Quantity {
    variable: Variable::Level,
    names: &[
        "level",
        "waterlevel",
        "stage",
        "stg",
        "gageheight",
        "gaugeheight",
        "height",
        "wl",
        "h",
        "w",
        "wasserstand",
        "hauteur",
        "niveau",
        "nivel",
        "cota",
    ],
};
pub const PEAK_FLOW: Quantity = Quantity {
    variable: Variable::Discharge,
    names: &["peak", "peakflow", "peakdischarge", "annualpeak", "annualmaximum", "amax", "qmax"],
};
pub const MODELLED_FLOW: Quantity = Quantity {
    variable: Variable::Discharge,
    names: &["discharge", "flow", "streamflow", "q", "qsim", "mean"],
};
pub const DAILY: [Quantity; 8] = [
    DAILY_FLOW,
    LEVEL,
    Quantity {
        variable: Variable::Precipitation,
        names: &[
            "precipitation",
            "precipitations",
            "precip",
            "prec",
            "prcp",
            "rain",
            "rainfall",
            "pr",
            "p",
            "ptot",
            "ppt",
            "rr",
            "niederschlag",
            "pluie",
            "precipitacion",
            "lluvia",
            "precipitacao",
            "chuva",
        ],
    },
    Quantity {
        variable: Variable::Temperature,
        names: &[
            "temperature",
            "temp",
            "tmean",
            "tavg",
            "tas",
            "t2m",
            "t",
            "temperatur",
            "lufttemperatur",
            "temperatura",
        ],
    },
    Quantity {
        variable: Variable::TemperatureMax,
        names: &["temperaturemax", "maxtemperature", "maximumtemperature", "maxtemp", "tempmax", "tmax"],
    },
    Quantity {
        variable: Variable::TemperatureMin,
        names: &["temperaturemin", "mintemperature", "minimumtemperature", "mintemp", "tempmin", "tmin"],
    },
    Quantity { variable: Variable::Shortwave, names: &["shortwave", "srad"] },
    Quantity { variable: Variable::VapourPressure, names: &["vapourpressure", "vp"] },
];

/// A heading's keys: as written, and without its fillers.
fn keys(heading: &str) -> [String; 2] {
    let words = heading.split(|c: char| c.is_whitespace() || "_.,([])".contains(c)).map(key);
    [key(heading), words.filter(|word| !FILLERS.contains(&word.as_str())).collect()]
}

impl Quantity {
    pub fn is_name(&self, text: &str) -> bool {
        keys(text).iter().any(|key| self.names.contains(&key.as_str()))
    }

    fn unit_in(&self, heading: &str) -> Option<Unit> {
        let unit = |rest: &str| {
            let named = || {
                rest.strip_prefix("in")
                    .or(rest.strip_prefix("en"))
                    .and_then(|rest| Unit::of(self.variable, rest).ok())
            };
            Unit::of(self.variable, rest).ok().or_else(named)
        };
        keys(heading)
            .iter()
            .find_map(|key| self.names.iter().filter_map(|name| key.strip_prefix(name)).find_map(unit))
    }

    pub fn is_heading(&self, heading: &str) -> bool {
        let name = name_and_brackets(heading).0;
        // Without its unit, an H or a W is as likely to be the hour or the wind.
        self.unit_in(heading).is_some()
            || self.is_name(name) && (self.variable != Variable::Level || name.len() > 1)
    }

    pub fn find(&self, table: &Table, hints: &Hints) -> Result<Option<Column>> {
        let Some(index) = table.column(self.names[0], |heading| self.is_heading(heading))? else {
            return Ok(None);
        };
        let heading = &table.headings[index];
        let own = self.unit_in(heading).map(Ok).or((!self.is_name(heading)).then_some(Err(())));
        Column::new(table, index, self.variable, own, hints).map(Some)
    }
}
