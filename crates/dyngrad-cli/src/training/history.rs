//! How far a run has got. A checkpoint holds it as a note; `docs/model-folders.md` describes the keys.

use rand::SeedableRng;
use serde::{Deserialize, Serialize};

use super::hyperparameters::Hyperparameters;
use super::learner::Rng;
use crate::metrics::Metrics;

/// A number that is saved as text, since JSON has no infinity.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct TextFloat(pub f64);

impl From<TextFloat> for String {
    fn from(figure: TextFloat) -> Self {
        figure.0.to_string()
    }
}

impl TryFrom<String> for TextFloat {
    type Error = std::num::ParseFloatError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse().map(Self)
    }
}

#[derive(Serialize, Deserialize)]
pub struct History {
    /// For each finished epoch.
    pub losses: Vec<TextFloat>,
    /// For each too, if there is dev data: the figure that chooses the best.
    pub criteria: Vec<TextFloat>,
    /// 0 until an epoch is finished.
    pub best_epoch: u32,
    /// Its figures on dev data. The last is the criterion.
    pub best_figures: Vec<(String, TextFloat)>,
    #[serde(rename = "place")]
    pub cursor: Cursor,
}

/// The position in the data.
#[derive(Serialize, Deserialize)]
pub struct Cursor {
    pub rng: Rng,
    /// What it was at the start of each epoch. Repeating their shuffles restores the order of the examples.
    pub shuffles: Vec<Rng>,
    /// Within the latest epoch: the examples that are done, their summed loss, and its number of terms.
    pub examples: usize,
    pub loss: TextFloat,
    pub terms: usize,
}

impl History {
    pub fn new(seed: u64) -> Self {
        let rng = Rng::seed_from_u64(seed);
        let cursor = Cursor { rng, shuffles: Vec::new(), examples: 0, loss: TextFloat(0.0), terms: 0 };
        Self { losses: Vec::new(), criteria: Vec::new(), best_epoch: 0, best_figures: Vec::new(), cursor }
    }

    pub fn finished_epochs(&self) -> u32 {
        self.losses.len() as u32
    }

    /// The finished epochs, and any that was interrupted.
    pub fn started_epochs(&self) -> u32 {
        self.cursor.shuffles.len() as u32
    }

    pub fn is_consistent(&self) -> bool {
        let finished = self.finished_epochs();
        (finished..=finished + 1).contains(&self.started_epochs())
            && (finished.min(1)..=finished).contains(&self.best_epoch)
    }

    /// Whether the weights are those of the best epoch.
    pub fn is_at_best(&self) -> bool {
        self.best_epoch > 0 && self.best_epoch == self.started_epochs()
    }

    pub fn is_out_of_patience(&self, hyperparameters: &Hyperparameters) -> bool {
        hyperparameters.patience.is_some_and(|patience| self.finished_epochs() - self.best_epoch >= patience)
    }

    /// Without dev data, or on a tie, the later epoch is the best.
    pub fn finish_epoch(&mut self, on_dev: Option<Metrics>) {
        self.losses.push(TextFloat(self.cursor.loss.0 / self.cursor.terms as f64));
        self.criteria.extend(on_dev.map(|metrics| TextFloat(metrics.criterion().1)));
        if !on_dev.zip(self.best_figures.last()).is_some_and(|(now, (_, best))| now.is_worse_than(best.0)) {
            let figures = on_dev.into_iter().flat_map(Metrics::figures);
            self.best_figures = figures.map(|(name, figure)| (name.into(), TextFloat(figure))).collect();
            self.best_epoch = self.finished_epochs();
        }
    }
}

pub fn plain(figures: &[TextFloat]) -> Vec<f64> {
    figures.iter().map(|figure| figure.0).collect()
}
