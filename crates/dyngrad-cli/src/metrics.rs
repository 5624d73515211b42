//! How well a model does on held-out data.

use anyhow::{Result, ensure};
use dyngrad_data::spans::Tally;

use crate::report::Report;

pub const UNUSABLE: &str = "the model's scores are NaN: its weights are unusable";

#[derive(Clone, Copy)]
pub enum Metrics {
    Accuracy(f64),
    Spans { accuracy: f64, spans: Tally },
    Perplexity(f64),
}

impl Metrics {
    /// The figure that chooses the best epoch, and its name.
    pub fn criterion(self) -> (&'static str, f64) {
        match self {
            Self::Accuracy(accuracy) => ("accuracy", accuracy),
            Self::Spans { spans, .. } => ("f1", spans.f1()),
            Self::Perplexity(perplexity) => ("perplexity", perplexity),
        }
    }

    pub fn is_worse_than(self, other: Self) -> bool {
        let (own, other) = (self.criterion().1, other.criterion().1);
        if matches!(self, Self::Perplexity(_)) { own > other } else { own < other }
    }

    /// Adds every figure to `report`, with `prefix` before its name.
    pub fn add_to(self, report: Report, prefix: &str) -> Report {
        let others = match self {
            Self::Spans { accuracy, spans } => {
                vec![("accuracy", accuracy), ("precision", spans.precision()), ("recall", spans.recall())]
            }
            Self::Accuracy(_) | Self::Perplexity(_) => Vec::new(),
        };
        let figures = others.into_iter().chain([self.criterion()]);
        figures.fold(report, |report, (name, value)| report.with(&format!("{prefix}{name}"), value))
    }
}

/// The place of the first highest score.
pub fn best_class(scores: &[f32]) -> Result<usize> {
    ensure!(!scores.iter().any(|score| score.is_nan()), UNUSABLE);
    Ok((0..scores.len()).fold(0, |best, class| if scores[class] > scores[best] { class } else { best }))
}
