//! A trained model as one safetensors file: the weights, with all metadata in the header.

use std::collections::HashMap;

use safetensors::SafeTensors;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use sha2::{Digest, Sha256};

use crate::{Error, Result, Weights, device};

const FORMAT_VERSION: u32 = 2;
/// The header's only entry. Several entries would be written in random order and change the file's hash.
const HEADER_KEY: &str = "floodcast";

#[derive(Serialize, Deserialize)]
struct Header<Card> {
    format_version: u32,
    kind: String,
    card: Card,
}

pub struct ModelFile<Card> {
    /// Configuration, scalers, input names and what the model was trained on.
    pub card: Card,
    pub weights: Weights,
    /// Identifies this exact file in runs and evaluations.
    pub hash: String,
}

impl<Card: Serialize + DeserializeOwned> ModelFile<Card> {
    pub fn encode(kind: &str, card: &Card, weights: &Weights) -> Result<Vec<u8>> {
        let header = Header { format_version: FORMAT_VERSION, kind: kind.to_owned(), card };
        let header =
            HashMap::from([(HEADER_KEY.to_owned(), serde_json::to_string(&header).map_err(damaged)?)]);
        safetensors::serialize(weights.iter(), Some(header)).map_err(damaged)
    }

    pub fn decode(kind: &str, bytes: &[u8]) -> Result<Self> {
        let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(damaged)?;
        let text = metadata.metadata().as_ref().and_then(|entries| entries.get(HEADER_KEY));
        let text = text.ok_or_else(|| damaged("its header has no floodcast entry"))?;
        let header: Header<serde_json::Value> = serde_json::from_str(text).map_err(damaged)?;
        if header.format_version > FORMAT_VERSION {
            return Err(Error::ModelFile(format!(
                "it has model format {}, and this floodcast reads up to {FORMAT_VERSION}; upgrade floodcast",
                header.format_version
            )));
        }
        if header.kind != kind {
            return Err(Error::ModelFile(format!("it is a {} model, not a {kind} model", header.kind)));
        }
        let tensors = candle_core::safetensors::load_buffer(bytes, device())?;
        Ok(Self {
            card: serde_json::from_value(header.card).map_err(damaged)?,
            weights: Weights::fixed(tensors.into_iter().collect()),
            hash: file_hash(bytes),
        })
    }
}

pub fn file_hash(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))[..16].to_owned()
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::ModelFile(format!("it is not a whole floodcast model file ({cause})"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode_error(kind: &str, bytes: &[u8]) -> String {
        ModelFile::<u8>::decode(kind, bytes).err().unwrap().to_string()
    }

    #[test]
    fn a_file_comes_back_whole_or_is_refused_with_the_cause() {
        let mut weights = Weights::fresh(1);
        let drawn = weights.get("w", &[3], 1.0, |_| 0.0).unwrap().to_vec1::<f32>().unwrap();
        let bytes = ModelFile::encode("river", &7_u8, &weights).unwrap();

        let mut file = ModelFile::<u8>::decode("river", &bytes).unwrap();
        assert_eq!(file.card, 7);
        assert_eq!(file.weights.get("w", &[3], 0.0, |_| 0.0).unwrap().to_vec1::<f32>().unwrap(), drawn);
        assert!(file.weights.get("absent", &[3], 0.0, |_| 0.0).is_err());

        assert!(decode_error("weather", &bytes).contains("is a river model"));
        assert!((0..bytes.len()).all(|cut| decode_error("river", &bytes[..cut]).contains("not a whole")));
        let mut newer = bytes.clone();
        let version = br#"format_version\":2"#;
        newer[bytes.windows(version.len()).position(|text| text == version).unwrap() + version.len() - 1] =
            b'9';
        assert!(decode_error("river", &newer).contains("model format 9"));
    }
}
