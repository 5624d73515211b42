//! Draws by weight with replacement, from a list that is made for them.

use super::draws::Draws;

/// Candidates, each with the sum of the weights up to it.
#[derive(Default)]
pub(super) struct Urn(Vec<(u32, f64)>);

impl Urn {
    /// Replaces the candidates. Those of weight 0 are left out.
    pub(super) fn fill(&mut self, candidates: impl Iterator<Item = (u32, f64)>) {
        let mut total = 0.0;
        self.0.clear();
        self.0.extend(candidates.filter(|&(_, weight)| weight > 0.0).map(|(candidate, weight)| {
            total += weight;
            (candidate, total)
        }));
    }

    pub(super) fn draw(&self, draws: &mut Draws) -> Option<u32> {
        let ((last, total), others) = self.0.split_last()?;
        let point = draws.fraction() * total;
        Some(others.get(others.partition_point(|&(_, sum)| sum <= point)).map_or(*last, |own| own.0))
    }
}
