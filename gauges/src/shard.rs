//! One of several parts of the gauges, for one machine to work on.

use std::{fmt, str::FromStr};

const MAX_COUNT: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shard {
    /// Counted from 0.
    pub index: usize,
    pub count: usize,
}

impl Shard {
    /// Uses only a hash of the id (FNV-1a), so that no gauge changes its shard when another is added.
    pub fn has(self, gauge_id: &str) -> bool {
        let hash = gauge_id
            .bytes()
            .fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
        // The low bits alone depend on few bits of the id.
        (hash ^ (hash >> 15)) as usize % self.count == self.index
    }
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[error("expected a shard like 0/4, from 0 to one less than their number, of up to {MAX_COUNT}")]
pub struct ShardError;

impl FromStr for Shard {
    type Err = ShardError;

    fn from_str(text: &str) -> Result<Self, ShardError> {
        let shard = text
            .split_once('/')
            .and_then(|(index, count)| Some(Self { index: index.parse().ok()?, count: count.parse().ok()? }));
        let shard = shard.filter(|shard| shard.index < shard.count && shard.count <= MAX_COUNT);
        shard.ok_or(ShardError)
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_share_numbered_gauges_evenly() {
        for count in [2, 7, 16] {
            let size = |index| {
                (0..16_000).filter(|number| Shard { index, count }.has(&format!("{number:08}"))).count()
            };
            let sizes: Vec<usize> = (0..count).map(size).collect();
            assert_eq!(sizes.iter().sum::<usize>(), 16_000);
            assert!(sizes.iter().all(|size| size * count < 17_600), "{sizes:?}");
        }
    }
}
