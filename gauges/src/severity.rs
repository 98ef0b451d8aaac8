//! The severity of a flood, and the trend of the flow.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// `warning`, `danger` and `extreme` stand for the 2, 5 and 20-year flows, or for official levels. `unknown` is not
/// "no flood": there is no usable forecast or threshold, and a `reason` says why.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    ToSchema,
    strum::IntoStaticStr,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Severity {
    #[default]
    Unknown,
    Normal,
    Warning,
    Danger,
    Extreme,
}

impl Severity {
    pub const ALL: [Self; 5] = [Self::Unknown, Self::Normal, Self::Warning, Self::Danger, Self::Extreme];
    pub const ALERTS: [Self; 3] = [Self::Warning, Self::Danger, Self::Extreme];

    pub fn is_alert(self) -> bool {
        self >= Self::Warning
    }
}

/// The direction of the median flow, compared with the day before the issue date.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Trend {
    Rising,
    Steady,
    Falling,
}
