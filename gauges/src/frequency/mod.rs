//! Flood frequency: from a daily record to annual maxima, and from those to return levels.

mod fit;
mod interval;
mod maxima;

pub use fit::{Distribution, Fit, FitError, LMoments};
pub use interval::{CONFIDENCE, Level, return_levels};
pub(crate) use maxima::maxima_of_years_with;
pub use maxima::{AnnualMaximum, annual_maxima, low_flow_month};
