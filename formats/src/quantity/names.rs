//! Recognises the headings that people use for each variable.

use gauges::{Unit, Variable, names::key};

use crate::table::name_and_brackets;

const MAX_HEADING_BYTES: usize = 120;
const NOT_AIR: [&str; 6] = ["river", "water", "wasser", "agua", "soil", "dew"];
/// These need a unit to be recognised, because they can also mean phosphorus and nitrogen.
const SHORT_NAMES: [&str; 4] = ["tp", "tg", "tx", "tn"];
/// These exclude snow, so a column of total precipitation is preferred to them.
const RAIN_NAMES: [&str; 6] = ["rain", "rainfall", "pluie", "lluvia", "chuva", "pioggia"];
/// Words that do not change the meaning of a heading.
const FILLERS: [&str; 24] = [
    "mean",
    "daily",
    "average",
    "avg",
    "observed",
    "obs",
    "measured",
    "total",
    "tot",
    "sum",
    "air",
    "river",
    "moyen",
    "moyenne",
    "journalier",
    "medio",
    "diario",
    "diaria",
    "media",
    "tagesmittel",
    "amount",
    "gauged",
    "corrected",
    "2m",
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
        "dischargevol",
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
        "debiet",
        "vattenforing",
        "vannforing",
        "qmj",
        "qmnj",
        "watercoursedischarge",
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
        "livello",
        "waterstand",
        "vattenstand",
        "vannstand",
        "watercourselevel",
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
            "precipitazione",
            "pioggia",
            "neerslag",
            "nederbord",
            "nederbordsmangd",
            "nedbor",
            "niederschlagshohe",
            "tp",
            "rsk",
            "prectot",
            "prectotcorr",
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
            "temperatuur",
            "tg",
            "tmk",
        ],
    },
    Quantity {
        variable: Variable::TemperatureMax,
        names: &[
            "temperaturemax",
            "maxtemperature",
            "maximumtemperature",
            "maxtemp",
            "tempmax",
            "tmax",
            "tasmax",
            "t2mmax",
            "tx",
            "txk",
        ],
    },
    Quantity {
        variable: Variable::TemperatureMin,
        names: &[
            "temperaturemin",
            "mintemperature",
            "minimumtemperature",
            "mintemp",
            "tempmin",
            "tmin",
            "tasmin",
            "t2mmin",
            "tn",
            "tnk",
        ],
    },
    Quantity { variable: Variable::Shortwave, names: &["shortwave", "srad"] },
    Quantity { variable: Variable::VapourPressure, names: &["vapourpressure", "vp"] },
];

/// Whether a heading has a scale factor, as in `Q (m3/s) x 1000`. This could mean to multiply or to divide.
pub fn has_multiplier(heading: &str) -> bool {
    let heading = heading.to_lowercase().replace(' ', "");
    ["x10", "×10", "*10", ")/10", "]/10", "10^"].iter().any(|mark| heading.contains(mark))
}

fn without_fillers(heading: &str) -> String {
    // If the name is given in two languages, only the first is used.
    let (name, brackets) = name_and_brackets(heading);
    let heading = name.split_once(" / ").map_or(heading.into(), |(first, _)| format!("{first} {brackets}"));
    let words = heading.split_inclusive(|c: char| c.is_whitespace() || "_.,([])".contains(c));
    words.map(|word| if FILLERS.contains(&key(word).as_str()) { " " } else { word }).collect()
}

impl Quantity {
    pub fn of(variable: Variable) -> Self {
        DAILY.into_iter().find(|quantity| quantity.variable == variable).unwrap_or(DAILY_FLOW)
    }

    /// The name that messages and `--column` use.
    pub fn name(self) -> &'static str {
        self.names[0]
    }

    pub fn is_name(self, text: &str) -> bool {
        [key(text), key(&without_fillers(text))].iter().any(|key| self.names.contains(&key.as_str()))
    }

    /// The unit in a heading that consists only of this quantity's name and a unit.
    pub fn unit_in(self, heading: &str) -> Option<Unit> {
        let split = |text: &str| {
            let whole = key(text);
            self.names.iter().find(|name| whole.starts_with(*name) && text.len() <= MAX_HEADING_BYTES)?;
            text.char_indices().map(|(at, _)| text.split_at(at)).find_map(|(name, unit)| {
                // `PM` is not rain in metres, and `TGK` is not a temperature in kelvin.
                let is_joined = name.ends_with(char::is_alphabetic) && unit.starts_with(char::is_alphabetic);
                let is_rain_in_metres = self.variable == Variable::Precipitation
                    && key(unit).starts_with('m')
                    && !key(unit).starts_with("mm");
                // `mm (in)` is not metres per minute.
                let (first, second) = name_and_brackets(unit);
                let is_two_units = key(first) != "in" && Unit::is_any(first) && Unit::is_any(second);
                let is_ambiguous =
                    is_two_units || is_joined && (is_rain_in_metres || (name.len(), unit.len()) == (2, 1));
                Unit::of(
                    self.variable,
                    Some(unit).filter(|_| !is_ambiguous && self.names.contains(&key(name).as_str()))?,
                )
            })
        };
        split(heading).or_else(|| split(&without_fillers(heading)))
    }

    /// The unit in the name of a heading that has a unit in brackets too, as in `discharge_m3s (m3 s-1)`.
    pub fn repeated_unit(self, heading: &str) -> Option<Unit> {
        let (name, brackets) = name_and_brackets(heading);
        self.unit_in(name).filter(|_| Unit::is_any(brackets) && self.unit_in(heading).is_none())
    }

    pub fn is_heading(self, heading: &str) -> bool {
        let name = name_and_brackets(heading).0;
        // Words after the unit, as in `Q (m3/s) forecast`, mean that the column holds something else.
        let after = heading.rsplit_once([')', ']']).map_or("", |(_, after)| after);
        let is_named = || {
            self.is_name(name)
                && !SHORT_NAMES.contains(&key(name).as_str())
                && (key(&without_fillers(after)).is_empty() || has_multiplier(heading))
        };
        // Without a unit, `H` or `W` could also be the hour or the wind.
        heading.len() <= MAX_HEADING_BYTES
            && heading.contains(char::is_alphabetic)
            && !(self.variable.is_temperature() && NOT_AIR.iter().any(|word| key(heading).contains(word)))
            && (is_named() && (self.variable != Variable::Level || name.len() > 1)
                || self.unit_in(heading).or_else(|| self.repeated_unit(heading)).is_some())
    }

    pub fn excludes_snow(heading: &str) -> bool {
        let name = key(&without_fillers(heading));
        RAIN_NAMES.iter().any(|rain| name.starts_with(rain))
    }
}
