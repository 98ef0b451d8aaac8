//! Values as they are stored.

use serde::de::DeserializeOwned;

use crate::{Error, Result};

pub fn pack(values: impl IntoIterator<Item = f32>) -> Vec<u8> {
    values.into_iter().flat_map(f32::to_le_bytes).collect()
}

pub fn unpack(bytes: &[u8]) -> Vec<f32> {
    bytes.as_chunks().0.iter().map(|&value| f32::from_le_bytes(value)).collect()
}

pub fn parse_date(text: &str) -> Result<gauges::Date> {
    text.parse().map_err(|_| Error::Damaged(format!("the date {text}")))
}

pub fn parse<T: DeserializeOwned>(body: &str) -> Result<T> {
    Ok(serde_json::from_str(body)?)
}
