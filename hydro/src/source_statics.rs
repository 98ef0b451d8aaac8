//! The static inputs that describe a sequence's rain sources and its river's response to them.

use gauges::{RainStatistics, Signatures};

#[derive(Clone, Default)]
pub struct SourceStatics {
    /// The main source first.
    pub rain: Vec<RainStatistics>,
    pub signatures: Option<Signatures>,
}

impl SourceStatics {
    /// For each of three sources: a flag, six statistics and five responses. Then a flag and ten flow signatures.
    pub const WIDTH: usize = 3 * 12 + 11;

    /// What is absent is zero.
    pub fn values(&self) -> [f32; Self::WIDTH] {
        let mut values = [0.0; Self::WIDTH];
        let (sources, flow) = values.split_at_mut(3 * 12);
        for (index, (slot, statistics)) in sources.chunks_mut(12).zip(&self.rain).enumerate() {
            slot[0] = 1.0;
            slot[1..7].copy_from_slice(statistics);
            if let Some(signatures) = &self.signatures {
                slot[7..].copy_from_slice(&signatures.responses[index]);
            }
        }
        if let Some(signatures) = &self.signatures {
            flow[0] = 1.0;
            flow[1..].copy_from_slice(&signatures.flow);
        }
        values
    }
}
