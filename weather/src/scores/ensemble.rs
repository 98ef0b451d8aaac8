//! Running sums over the ensemble members of one value, added a group at a time.

use crate::domain::Scale;

#[derive(Clone, Copy, Default)]
pub struct Ensemble {
    pub count: usize,
    /// Sums of the members' errors, and of their squares.
    errors: f64,
    squares: f64,
    /// The sum of each group's fair CRPS times its size. The mean over groups is still unbiased.
    crps: f64,
    pub below: usize,
    pub ties: usize,
    heavy: usize,
    /// The number of members outside the range of the training years.
    pub outside: usize,
}

impl Ensemble {
    pub fn add(&mut self, members: &mut [f32], truth: f32, heavy: f32, scale: &Scale) {
        members.sort_unstable_by(f32::total_cmp);
        let n = members.len() as f64;
        for (rank, &member) in members.iter().enumerate() {
            let error = f64::from(member - truth);
            self.errors += error;
            self.squares += error * error;
            self.crps += error.abs() - error * (2.0 * rank as f64 - n + 1.0) / (n - 1.0).max(1.0);
            self.below += usize::from(member < truth);
            self.ties += usize::from(member == truth);
            self.heavy += usize::from(member >= heavy);
            self.outside += usize::from(member < scale.lowest || member > scale.highest);
        }
        self.count += members.len();
    }

    fn mean(&self, sum: f64) -> f64 {
        sum / self.count as f64
    }

    /// The error of the ensemble mean.
    pub fn error(&self) -> f64 {
        self.mean(self.errors)
    }

    /// The variance of the members; zero for a single forecast.
    pub fn variance(&self) -> f64 {
        (self.squares - self.errors * self.error()) / (self.count as f64 - 1.0).max(1.0)
    }

    /// The variance of the ensemble mean due to its finite size, which biases any square of that mean.
    pub fn sampling_variance(&self) -> f64 {
        self.mean(self.variance())
    }

    pub fn crps(&self) -> f64 {
        self.mean(self.crps)
    }

    /// The fair Brier score (Ferro 2014).
    pub fn brier(&self, is_heavy: bool) -> f64 {
        let chance = self.mean(self.heavy as f64);
        (chance - f64::from(is_heavy)).powi(2) - chance * (1.0 - chance) / (self.count as f64 - 1.0).max(1.0)
    }
}
