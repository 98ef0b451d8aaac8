//! Units as people write them: a scale, a measure and a time, as in `0.1 mm`, `mm/3h` or `m3 s-1`.

use std::fmt;

use crate::{
    M3S_PER_CFS, Variable,
    calendar::{DAY_SECONDS, HOUR_SECONDS},
    m3s_per_mm,
    names::key,
};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    /// In mm. Rain, runoff and levels are all given in these.
    Depth,
    /// Also in mm, but never used for runoff: `Q (m)` is a mistake, and `Q_in` means inflow.
    Length,
    /// In kg of water per square metre, which equals mm.
    Mass,
    /// In m³.
    Volume,
    /// In m³/s.
    Flow,
    Temperature,
    Irradiance,
    Pressure,
}

#[derive(Debug, PartialEq)]
struct Measure {
    name: &'static str,
    kind: Kind,
    factor: f64,
    offset: f64,
    /// In the normalised form that [`key`] returns.
    spellings: &'static [&'static str],
}

const fn measure(name: &'static str, kind: Kind, factor: f64, spellings: &'static [&'static str]) -> Measure {
    Measure { name, kind, factor, offset: 0.0, spellings }
}

static MEASURES: [Measure; 21] = [
    measure("mm", Kind::Depth, 1.0, &["mm", "millimetre", "millimetres", "millimeter", "millimeters"]),
    measure("inches", Kind::Length, 25.4, &["in", "inch", "inches"]),
    measure("cm", Kind::Length, 10.0, &["cm", "centimetres", "centimeters"]),
    measure("m", Kind::Length, 1000.0, &["m", "metre", "metres", "meter", "meters", "metros"]),
    measure("ft", Kind::Length, 304.8, &["ft", "foot", "feet", "fti"]),
    measure("kg/m2", Kind::Mass, 1.0, &["kgm2", "lm2"]),
    measure(
        "m3",
        Kind::Volume,
        1.0,
        &["m3", "mc", "cum", "cubicmetres", "cubicmeters", "cubicmetre", "cubicmeter"],
    ),
    measure("L", Kind::Volume, 0.001, &["l", "lt", "litre", "litres", "liter", "liters", "litros"]),
    measure("ML", Kind::Volume, 1000.0, &["ml", "megalitres", "megaliters", "dam3"]),
    measure("hm3", Kind::Volume, 1e6, &["hm3", "gl", "mcm"]),
    measure("ft3", Kind::Volume, M3S_PER_CFS, &["ft3", "cuft", "cubicfeet", "fti3"]),
    measure("m3/s", Kind::Flow, 1.0, &["cms", "cumec", "cumecs"]),
    measure("cfs", Kind::Flow, M3S_PER_CFS, &["cfs", "cusec", "cusecs"]),
    measure("kcfs", Kind::Flow, 1000.0 * M3S_PER_CFS, &["kcfs"]),
    measure("°C", Kind::Temperature, 1.0, &["c", "oc", "cel", "celsius", "centigrade"]),
    Measure { offset: -273.15, ..measure("K", Kind::Temperature, 1.0, &["k", "kelvin"]) },
    Measure { offset: -160.0 / 9.0, ..measure("°F", Kind::Temperature, 5.0 / 9.0, &["f", "fahrenheit"]) },
    measure("W/m2", Kind::Irradiance, 1.0, &["wm2"]),
    measure("Pa", Kind::Pressure, 1.0, &["pa"]),
    measure("hPa", Kind::Pressure, 100.0, &["hpa", "mbar"]),
    measure("kPa", Kind::Pressure, 1000.0, &["kpa"]),
];
/// The spellings of each unit of time, and its length in seconds.
const TIMES: [(&[&str], i64); 4] = [
    (&["s", "sec", "seg", "sek", "second", "seconde", "segundo"], 1),
    (&["min", "minute", "minutes"], 60),
    (&["h", "hr", "hrs", "hour", "hours", "std", "hora", "heure"], HOUR_SECONDS),
    (&["day", "d", "j", "jour", "tag", "dia"], DAY_SECONDS),
];
const PER: [&str; 6] = ["", "per", "par", "por", "pro", "p"];
const DEGREES: [&str; 8] = ["", "deg", "degree", "degrees", "degres", "grad", "graden", "grados"];
const SCALES: [(&str, f64); 4] = [("tenths", 0.1), ("tenth", 0.1), ("hundredths", 0.01), ("thousands", 1e3)];
/// Vertical datums that may follow the unit of a level, as in `m AOD` or `m ü. M.`
const DATUMS: [&str; 16] = [
    "asl", "amsl", "aod", "ahd", "nhn", "nn", "ngf", "nap", "ua", "um", "unn", "unhn", "snm", "slm",
    "navd88", "ngvd29",
];

/// A unit of one variable.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Unit {
    variable: Variable,
    scale: f64,
    measure: &'static Measure,
    /// The time that a rate is given for.
    per_seconds: Option<i64>,
}

impl Unit {
    /// The common units of a variable. Its standard unit comes first.
    pub fn usual(variable: Variable) -> Vec<Self> {
        let names: &[&str] = match variable {
            Variable::Discharge => &["m3/s", "L/s", "cfs", "ML/day", "mm/day"],
            Variable::Level => &["m", "cm", "mm", "ft"],
            Variable::Precipitation => &["mm", "0.1 mm", "inches", "m", "mm/h", "kg/m2/s"],
            Variable::Temperature | Variable::TemperatureMax | Variable::TemperatureMin => {
                &["°C", "°F", "K", "0.1 °C"]
            }
            Variable::Shortwave => &["W/m2"],
            Variable::VapourPressure => &["Pa", "hPa"],
            Variable::OwnInput => &[],
        };
        names.iter().filter_map(|name| Self::of(variable, name)).collect()
    }

    pub fn listed(variable: Variable) -> String {
        Self::usual(variable).iter().map(Self::to_string).collect::<Vec<_>>().join(", ")
    }

    pub fn of(variable: Variable, text: &str) -> Option<Self> {
        let text = text.to_lowercase();
        let text = text.trim_matches(|c: char| c.is_whitespace() || "()[]_,:".contains(c));
        // In `in mm`, the word `in` does not mean inches.
        let after = |word: &&str| text.strip_prefix(word).filter(|rest| rest.starts_with([' ', '_']));
        let mut texts = [text].into_iter().chain(["in", "en", "em"].iter().filter_map(after));
        let (scale, measure, per_seconds) = texts.find_map(parsed)?;
        let is_rate = per_seconds.is_some();
        let fits = match (variable, measure.kind) {
            (Variable::Discharge, Kind::Volume) => is_rate,
            (Variable::Discharge, Kind::Depth | Kind::Mass)
            | (Variable::Precipitation, Kind::Depth | Kind::Length | Kind::Mass) => true,
            (Variable::Discharge, Kind::Flow)
            | (Variable::Level, Kind::Depth | Kind::Length)
            | (
                Variable::Temperature | Variable::TemperatureMax | Variable::TemperatureMin,
                Kind::Temperature,
            )
            | (Variable::Shortwave, Kind::Irradiance)
            | (Variable::VapourPressure, Kind::Pressure) => !is_rate,
            _ => false,
        };
        fits.then_some(Self { variable, scale, measure, per_seconds })
    }

    /// Whether the text is a unit of any variable.
    pub fn is_any(text: &str) -> bool {
        Variable::ALL.iter().any(|&variable| Self::of(variable, text).is_some())
    }

    /// Whether the text is a volume per time, which can only be the unit of a flow.
    pub fn is_flow(text: &str) -> bool {
        Self::of(Variable::Discharge, text).is_some_and(|unit| !unit.is_depth())
    }

    pub fn variable(self) -> Variable {
        self.variable
    }

    /// Whether a day's values are summed. Those of a rate or a state are averaged.
    pub fn is_amount(self) -> bool {
        self.is_depth() && self.per_seconds.is_none()
    }

    /// Whether it is a depth of rain or runoff. As a flow, that needs the basin's area.
    pub fn is_depth(self) -> bool {
        self.variable != Variable::Level
            && matches!(self.measure.kind, Kind::Depth | Kind::Length | Kind::Mass)
    }

    /// Whether its values are whole tenths or hundredths of a measure.
    pub fn is_fraction(self) -> bool {
        self.scale < 1.0
    }

    /// The share of a day over which a rate is checked against daily limits. One hour of a cloudburst has a
    /// rate that no whole day could have.
    pub fn checked_share_of_day(self) -> f64 {
        let seconds = self.per_seconds.filter(|_| self.is_depth());
        seconds.map_or(1.0, |seconds| seconds.max(HOUR_SECONDS) as f64 / DAY_SECONDS as f64)
    }

    pub fn agrees_with(self, other: Self) -> bool {
        (self.factor() / other.factor() - 1.0).abs() < 1e-9
            && (self.measure.offset, self.is_depth()) == (other.measure.offset, other.is_depth())
    }

    fn factor(self) -> f64 {
        let per_seconds = self.per_seconds.map(|seconds| seconds as f64);
        self.scale
            * self.measure.factor
            * match per_seconds {
                None if self.variable == Variable::Level => 0.001,
                None => 1.0,
                Some(seconds) if self.is_depth() => DAY_SECONDS as f64 / seconds,
                Some(seconds) => 1.0 / seconds,
            }
    }

    /// Converts a value to the variable's standard unit. A rate of rain becomes mm per day, and runoff needs
    /// the area.
    pub fn convert(self, value: f64, area_km2: Option<f64>) -> f64 {
        let is_runoff = self.variable == Variable::Discharge && self.is_depth();
        (value * self.factor() + self.measure.offset) * area_km2.filter(|_| is_runoff).map_or(1.0, m3s_per_mm)
    }
}

/// The scale, the measure and the seconds of a rate.
fn parsed(text: &str) -> Option<(f64, &'static Measure, Option<i64>)> {
    let (scale, rest) = scale(text.trim_start_matches([' ', '_']))?;
    let written = key(rest);
    let readings = MEASURES.iter().flat_map(|measure| {
        let starts = if measure.kind == Kind::Temperature { &DEGREES[..] } else { &DEGREES[..1] };
        let names = starts.iter().filter_map(|start| written.strip_prefix(start));
        let ends = names.flat_map(|name| measure.spellings.iter().filter_map(|own| name.strip_prefix(own)));
        ends.filter_map(move |end| {
            let is_height = matches!(measure.kind, Kind::Length) && DATUMS.contains(&end);
            Some((end.len(), measure, if end.is_empty() || is_height { None } else { Some(seconds(end)?) }))
        })
    });
    // The longest spelling wins: `m3/h` is not metres per three hours.
    let (_, measure, per_seconds) = readings.min_by_key(|reading| reading.0)?;
    Some((scale, measure, per_seconds))
}

/// Splits off a scale, as in `0.1 mm`, `1/10 mm`, `tenths of mm` or `mm/10`, and returns it with the rest of
/// the text. Only powers of ten are scales.
fn scale(text: &str) -> Option<(f64, &str)> {
    if let Some((scale, rest)) =
        SCALES.iter().find_map(|&(word, scale)| Some((scale, text.strip_prefix(word)?)))
    {
        let rest = ["of an ", "of a ", "of ", ""].iter().find_map(|of| rest.trim_start().strip_prefix(of))?;
        return Some((scale, rest));
    }
    let end = text.find(|c: char| !c.is_ascii_digit() && !".,/".contains(c)).unwrap_or(text.len());
    let (number, rest) = match (text.split_at(end), text.rsplit_once('/')) {
        (("", _), Some((rest, "10"))) => ("0.1", rest),
        (("", _), _) => return Some((1.0, text)),
        (parts, _) => parts,
    };
    let scale = match number {
        "0.1" | "0,1" | ".1" | "1/10" => 0.1,
        "0.01" | "0,01" | ".01" | "1/100" => 0.01,
        "0.001" | "0,001" | "1/1000" => 0.001,
        "10" => 10.0,
        "100" => 100.0,
        "1000" | "1,000" => 1000.0,
        _ => return None,
    };
    Some((scale, rest))
}

/// The seconds in a unit's normalised suffix, such as `s`, `perday`, `3h`, or the `s1` of `s-1`.
fn seconds(end: &str) -> Option<i64> {
    PER.iter().filter_map(|per| end.strip_prefix(per)).find_map(|end| {
        let (count, name) = end.split_at(end.find(|c: char| !c.is_ascii_digit())?);
        let name = name.strip_suffix('1').unwrap_or(name);
        let seconds = TIMES.iter().find(|(names, _)| names.contains(&name))?.1;
        let count = if count.is_empty() { 1 } else { count.parse::<u16>().ok().filter(|_| seconds >= 60)? };
        Some(i64::from(count) * seconds).filter(|seconds| (1..=DAY_SECONDS).contains(seconds))
    })
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.scale != 1.0 {
            write!(f, "{} ", self.scale)?;
        }
        f.write_str(self.measure.name)?;
        let Some(seconds) = self.per_seconds else { return Ok(()) };
        match TIMES.iter().rfind(|(_, each)| seconds % each == 0) {
            Some((names, each)) if seconds > *each => write!(f, "/{}{}", seconds / each, names[0]),
            time => write!(f, "/{}", time.map_or("s", |(names, _)| names[0])),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::Variable::{Discharge, Level, Precipitation, Temperature};

    #[test]
    fn usual_spellings_give_their_defined_factors() {
        for (variable, spellings, ten_of_them) in [
            (Discharge, &["m3/seg", "m³/s", "m**3 s**-1", "m^3/s", "cumecs", "[m3.s-1]", "mc/s"][..], 10.0),
            (Discharge, &["en l/s", "(L/s)", "lps", "litres per second", "0.001 m3/s"], 0.01),
            (Discharge, &["ft^3/s", "cfs", "cubic feet per second", "[ft_i]3/s"], 0.283_168_465_92),
            (Discharge, &["ML/day", "Ml/d", "1000 m3/d"], 10.0 / 86.4),
            (Discharge, &["mm/day", "mm", "mm d-1", "mm/j"], 20.0),
            (Level, &["m", "m AOD", "m ü. M.", "in metres"], 10.0),
            (Level, &["cm", "in cm", "cm NAP", "0.01 m"], 0.1),
            (Precipitation, &["0.1 mm", "1/10 mm", "in 0,1 mm", "tenths of mm", "mm/10"], 1.0),
            (Precipitation, &["in", "inches", "in/24h", "inches/day"], 254.0),
            (Precipitation, &["mm/3h", "mm 3h-1", "mm per 3 hours"], 80.0),
            (Precipitation, &["kg m**-2 s**-1", "Kg/m^2/s", "mm/s"], 864_000.0),
            (Precipitation, &["m"], 10_000.0),
            (Temperature, &["°C", "degC", "Degree C", "degrees_Celsius", "Cel"], 10.0),
            (Temperature, &["0.1 °C", "in 0.1 degrees Celsius"], 1.0),
            (Temperature, &["degF", "°F"], -110.0 / 9.0),
            (Temperature, &["K", "degK"], -263.15),
        ] {
            for text in spellings {
                let unit = Unit::of(variable, text).unwrap_or_else(|| panic!("{text}"));
                assert!((unit.convert(10.0, Some(172.8)) / ten_of_them - 1.0).abs() < 1e-9, "{text}");
                assert!(Unit::of(variable, &unit.to_string()).unwrap().agrees_with(unit), "{unit}");
            }
        }
    }

    #[test]
    fn a_unit_of_something_else_is_refused() {
        for (variable, texts) in [
            (Discharge, &["m", "m/s", "m3", "Mm3/d", "kg/s", "10^3 m3/s", "l/s/km2", ""][..]),
            (Precipitation, &["mm/month", "m3/s", "m3/h", "min", "%", "mm x10", "2 m", "mm/0h"]),
            (Level, &["m3/s", "m/s", "cms"]),
        ] {
            assert!(texts.iter().all(|text| Unit::of(variable, text).is_none()), "{texts:?}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_text_is_refused_or_gives_a_finite_factor(text in "\\PC{0,8}|[01./, ]{0,4}[mlk3 /é]{0,4}[0-9]{0,6}[shd]?") {
            for unit in Variable::ALL.into_iter().filter_map(|variable| Unit::of(variable, &text)) {
                prop_assert!(unit.factor().is_normal());
            }
        }
    }
}
