//! Random numbers that depend only on their purpose and key, never on threads or order of work.

use rand::{Rng as _, SeedableRng};
use sha2::{Digest, Sha256};

pub type Rng = rand_chacha::ChaCha8Rng;

/// A separate generator for each purpose and key, such as `("member", [seed, day, member])`.
pub fn seeded(purpose: &str, key: &[u64]) -> Rng {
    let hash =
        key.iter().fold(Sha256::new_with_prefix(purpose), |hash, part| hash.chain_update(part.to_le_bytes()));
    Rng::from_seed(hash.finalize().into())
}

pub fn normal(rng: &mut Rng) -> f32 {
    rng.sample(rand_distr::StandardNormal)
}
