//! Which of a grid's variables are precipitation and temperature, and their units.

use gauges::Variable;

const RAIN_NAMES: [&str; 11] = [
    "precipitationcal",
    "pr",
    "tp",
    "rr",
    "prcp",
    "prate",
    "precip",
    "precipitation",
    "precipitation_mm",
    "total_precipitation",
    "rain",
];
const RAIN_STANDARD_NAMES: [&str; 4] = [
    "precipitation_amount",
    "precipitation_flux",
    "lwe_precipitation_rate",
    "lwe_thickness_of_precipitation_amount",
];
/// The standard name is no help here: maxima, minima and the upper air share it.
const HEAT_NAMES: [&str; 9] =
    ["tas", "t2m", "2t", "tg", "tmean", "tavg", "temperature", "temperature_c", "2m_temperature"];

pub fn is_named(variable: Variable, name: &str, standard_name: &str, is_aloft: bool) -> bool {
    let name = name.to_lowercase();
    match variable {
        Variable::Precipitation => {
            RAIN_NAMES.contains(&name.as_str()) || RAIN_STANDARD_NAMES.contains(&standard_name)
        }
        _ => HEAT_NAMES.contains(&name.as_str()) && !(is_aloft && name.starts_with("temperature")),
    }
}

/// From a step's value to our unit.
#[derive(Clone, Copy)]
pub struct Conversion {
    pub factor: f64,
    pub offset: f64,
    /// An amount in each step, which has to be added up.
    pub is_amount: bool,
}

impl Conversion {
    pub const NONE: Self = Self { factor: 1.0, offset: 0.0, is_amount: false };

    pub fn of(variable: Variable, unit: &str) -> Option<Self> {
        let unit = unit.to_lowercase().replace([' ', '*', '^', '.', '_'], "");
        if variable != Variable::Precipitation {
            return match unit
                .trim_start_matches("degrees")
                .trim_start_matches("degree")
                .trim_start_matches("deg")
            {
                "k" | "kelvin" => Some(Self { offset: -273.15, ..Self::NONE }),
                "c" | "°c" | "celsius" => Some(Self::NONE),
                _ => None,
            };
        }
        let depths = [("kgm-2", 1.0), ("kg/m2", 1.0), ("mm", 1.0), ("m", 1000.0)];
        let (per, mm) = depths.iter().find_map(|&(depth, mm)| Some((unit.strip_prefix(depth)?, mm)))?;
        let per_day = match per.strip_prefix('/').or(per.strip_suffix("-1")) {
            None if per.is_empty() => return Some(Self { factor: mm, offset: 0.0, is_amount: true }),
            Some("s" | "sec") => 86_400.0,
            Some("h" | "hr" | "hour") => 24.0,
            Some("d" | "day") => 1.0,
            _ => return None,
        };
        Some(Self { factor: mm * per_day, ..Self::NONE })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rain_is_understood_as_archives_spell_it() {
        let factor = |unit| Conversion::of(Variable::Precipitation, unit).map(|to| (to.factor, to.is_amount));
        assert_eq!(["kg m**-2 s**-1", "Kg/m^2/s", "mm/s"].map(factor), [Some((86_400.0, false)); 3]);
        assert_eq!(
            ["mm day-1", "mm/hr", "m", "kg m-2"].map(factor).map(Option::unwrap),
            [(1.0, false), (24.0, false), (1000.0, true), (1.0, true)]
        );
        assert_eq!(["", "mm/month", "inches", "min"].map(factor), [None; 4]);
    }
}
