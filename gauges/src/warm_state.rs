//! The river model's state after the settled part of a hindcast.

#[derive(Clone, Debug, PartialEq)]
pub struct WarmState {
    /// The number of days of the hindcast that it has seen.
    pub days: usize,
    /// Of floodcast's version, of the model, and of the inputs on those days.
    pub hash: String,
    /// Each network's hidden and cell state.
    pub values: Vec<f32>,
}
