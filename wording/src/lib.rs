//! English sentences and numbers that the terminal, the pages, the API and the exports share.

mod advice;
mod causes;
mod flood_maps;
mod missing_inputs;
mod numbers;
mod scores;
mod screening;

pub use advice::Advice;
pub use causes::Reasons;
pub use flood_maps::RoughCount;
pub use numbers::{counted, five_digits, percent, significant};
pub use scores::{PERFECT_FORESIGHT, WARNINGS_NOT_SCORED, few_floods, scored_weather, share};

pub trait Describe {
    /// A sentence for people, in lower case and without a full stop, so that it can be part of a longer one.
    fn describe(&self) -> String;
}
