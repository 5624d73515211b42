//! How well a model does on held-out data.

use anyhow::{Result, ensure};
use dyngrad_data::spans::Tally;

use crate::report::Report;

pub const UNUSABLE: &str = "the model's scores are NaN: its weights are unusable";

#[derive(Clone, Copy)]
pub enum Metrics {
    Accuracy(f64),
    Spans {
        accuracy: f64,
        spans: Tally,
    },
    Perplexity(f64),
    /// The held-out nodes or graphs are often so few that only the loss tells epochs apart.
    WithLoss(f64, TargetMetrics),
    Links {
        auc: f64,
        mrr: f64,
        hits_at_10: f64,
    },
}

/// The figures for each kind of target that a node or graph can have.
#[derive(Clone, Copy)]
pub enum TargetMetrics {
    Accuracy(f64),
    Errors {
        rmse: f64,
        mae: f64,
    },
    /// There is none if no label is both present and absent.
    Auc(Option<f64>),
}

impl Metrics {
    /// Every figure and its name. The last chooses the best epoch.
    pub fn figures(self) -> Vec<(&'static str, f64)> {
        match self {
            Self::Accuracy(accuracy) => vec![("accuracy", accuracy)],
            Self::Spans { accuracy, spans } => vec![
                ("accuracy", accuracy),
                ("precision", spans.precision()),
                ("recall", spans.recall()),
                ("f1", spans.f1()),
            ],
            Self::Links { auc, mrr, hits_at_10 } => {
                vec![("mrr", mrr), ("hits_at_10", hits_at_10), ("auc", auc)]
            }
            Self::Perplexity(perplexity) => vec![("perplexity", perplexity)],
            Self::WithLoss(loss, TargetMetrics::Accuracy(accuracy)) => {
                vec![("accuracy", accuracy), ("loss", loss)]
            }
            Self::WithLoss(loss, TargetMetrics::Errors { rmse, mae }) => {
                vec![("rmse", rmse), ("mae", mae), ("loss", loss)]
            }
            Self::WithLoss(loss, TargetMetrics::Auc(auc)) => {
                auc.map(|auc| ("auc", auc)).into_iter().chain([("loss", loss)]).collect()
            }
        }
    }

    pub fn criterion(self) -> (&'static str, f64) {
        self.figures().pop().unwrap_or_default()
    }

    /// The figures that progress shows.
    pub fn headline(self) -> Vec<(&'static str, f64)> {
        if matches!(self, Self::Spans { .. }) { vec![self.criterion()] } else { self.figures() }
    }

    /// Compares with another value of the criterion.
    pub fn is_worse_than(self, other: f64) -> bool {
        let own = self.criterion().1;
        if matches!(self, Self::Perplexity(_) | Self::WithLoss(..)) { own > other } else { own < other }
    }

    /// Adds every figure to `report`, with `prefix` before its name.
    pub fn add_to(self, report: Report, prefix: &str) -> Report {
        self.figures()
            .into_iter()
            .fold(report, |report, (name, value)| report.with(&format!("{prefix}{name}"), value))
    }
}

/// The place of the first highest score.
pub fn best_class(scores: &[f32]) -> Result<usize> {
    ensure!(!scores.iter().any(|score| score.is_nan()), UNUSABLE);
    Ok((0..scores.len()).fold(0, |best, class| if scores[class] > scores[best] { class } else { best }))
}
