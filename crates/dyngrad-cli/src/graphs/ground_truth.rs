//! The right answers for nodes or graphs, and the loss and the figures that follow from them.

use anyhow::Result;
use dyngrad::Expr;
use dyngrad_data::{cell, quoted};

use super::categories::Categories;
use super::split::marked;
use super::target_columns::TargetColumns;
use super::targets::{Targets, listed};
use crate::metrics::{Metrics, TargetMetrics, best_class};
use crate::progress::note;
use crate::training::Loss;

pub struct GroundTruth<'t> {
    pub targets: &'t Targets,
    /// For each row, the outputs that it has a value for. A class or a listed label has the value 1.
    pub known: Vec<Vec<(usize, f64)>>,
}

impl<'t> GroundTruth<'t> {
    /// The right answers for `rows`.
    pub fn new(targets: &'t Targets, chosen: &TargetColumns, rows: &[usize]) -> Result<Self> {
        let is_wanted = marked(rows, chosen.records().count);
        let mut known = vec![Vec::new(); is_wanted.len()];
        let find = Categories(targets.outputs());
        let (find, mut unseen) = (find.finder(), Vec::new());
        for (place, column) in chosen.columns.iter().enumerate() {
            for (row, text) in column.filled().filter(|&(row, _)| is_wanted[row]) {
                let mut present = |name| {
                    unseen.extend(find(name).is_none().then_some((row, name)));
                    find(name).map(|output| (output, 1.0))
                };
                match targets {
                    Targets::Classes { .. } => known[row].extend(present(text)),
                    Targets::LabelLists { .. } => known[row].extend(listed(text).filter_map(present)),
                    Targets::Numbers { .. } => known[row].push((place, column.number(row, text)?)),
                    Targets::Labels { .. } => {
                        let fault = || {
                            column.error_at(
                                row,
                                &format!("expected 1, 0 or a blank, but found {}", quoted(text)),
                            )
                        };
                        known[row].push((place, cell::truth(text).ok_or_else(fault)?.into()));
                    }
                }
            }
        }
        if let Some(&(row, name)) = unseen.first() {
            let effect =
                if matches!(targets, Targets::Classes { .. }) { "count as wrong" } else { "are not scored" };
            let cause = format!(
                "{} is not in the training data; such values {effect} ({} in all)",
                quoted(name),
                unseen.len()
            );
            note(&format!("warning: {}", chosen.columns[0].error_at(row, &cause)));
        }
        Ok(Self { targets, known })
    }

    /// The class of a row, unless it is one that the model does not have.
    fn class(&self, row: usize) -> Option<usize> {
        self.known[row].first().map(|&(class, _)| class)
    }

    /// A value for every output of `rows`, or `None` for a blank.
    fn table(&self, rows: &[usize], width: usize) -> Vec<Option<f64>> {
        let unlisted = matches!(self.targets, Targets::LabelLists { .. }).then_some(0.0);
        let mut table = vec![unlisted; rows.len() * width];
        for (line, &row) in table.chunks_mut(width).zip(rows) {
            self.known[row].iter().for_each(|&(output, value)| line[output] = Some(value));
        }
        table
    }

    /// The loss of `outputs`, which has a row for each of the training `rows`.
    pub fn loss<'g>(&self, outputs: Expr<'g>, rows: &[usize]) -> Result<Loss<'g>> {
        if let Targets::Classes { .. } = self.targets {
            let classes: Vec<_> = rows.iter().filter_map(|&row| self.class(row)).collect();
            return Ok(Loss {
                sum: outputs.cross_entropy(&classes).sum(),
                terms: rows.len(),
                divisor: rows.len(),
            });
        }
        let shape = outputs.shape()?;
        let table = self.table(rows, shape[1]);
        let matrix = |value: &dyn Fn(usize, f64) -> f64| {
            let cells =
                table.iter().enumerate().map(|(at, own)| own.map_or(0.0, |own| value(at % shape[1], own)));
            outputs.graph().input(&cells.map(|own| own as f32).collect::<Vec<_>>(), &shape)
        };
        let losses = match self.targets {
            Targets::Numbers { columns } => {
                (outputs - matrix(&|at, value| (value - columns[at].centre) / columns[at].scale)).square()
            }
            _ => outputs.binary_cross_entropy_with_logits(matrix(&|_, value| value)),
        };
        let terms = table.iter().flatten().count();
        Ok(Loss { sum: losses.masked(matrix(&|_, _| 1.0)).sum(), terms, divisor: terms })
    }

    /// The figures of `outputs`, which has a row for each of `rows`.
    pub fn score(&self, outputs: &[f32], rows: &[usize]) -> Result<Metrics> {
        let width = outputs.len() / rows.len();
        if let Targets::Classes { .. } = self.targets {
            let (mut right, mut losses) = (0, Vec::new());
            for (scores, class) in
                outputs.chunks(width).zip(rows).filter_map(|(own, &row)| Some((own, self.class(row)?)))
            {
                let best = best_class(scores)?;
                let below_best = |at: usize| f64::from(scores[at]) - f64::from(scores[best]);
                losses.push((0..width).map(|at| below_best(at).exp()).sum::<f64>().ln() - below_best(class));
                right += usize::from(best == class);
            }
            let accuracy = right as f64 / rows.len() as f64;
            // The model has none of the classes, and a loss of 0 would look perfect.
            if losses.is_empty() {
                return Ok(Metrics::Accuracy(accuracy));
            }
            return Ok(Metrics::WithLoss(mean(losses), TargetMetrics::Accuracy(accuracy)));
        }
        let mut pairs = vec![Vec::new(); width];
        for (at, (&output, value)) in outputs.iter().zip(self.table(rows, width)).enumerate() {
            pairs[at % width].extend(value.map(|value| (f64::from(output), value)));
        }
        Ok(if let Targets::Numbers { columns } = self.targets {
            let errors = columns.iter().zip(&pairs).flat_map(|(column, pairs)| {
                pairs
                    .iter()
                    .map(|(output, value)| (output * column.scale + column.centre - value, column.scale))
            });
            let rmse = mean(errors.clone().map(|(error, _)| error * error)).sqrt();
            let mae = mean(errors.clone().map(|(error, _)| error.abs()));
            Metrics::WithLoss(
                mean(errors.map(|(error, scale)| (error / scale).powi(2))),
                TargetMetrics::Errors { rmse, mae },
            )
        } else {
            let loss =
                |&(logit, value): &(f64, f64)| logit.max(0.0) - logit * value + (-logit.abs()).exp().ln_1p();
            let loss = mean(pairs.iter().flatten().map(loss));
            let areas: Vec<_> = pairs.iter_mut().filter_map(|pairs| area_under_roc(pairs)).collect();
            Metrics::WithLoss(loss, TargetMetrics::Auc((!areas.is_empty()).then(|| mean(areas))))
        })
    }
}

fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0usize), |(sum, count), value| (sum + value, count + 1));
    sum / count.max(1) as f64
}

/// The chance that a positive scores above a negative, from pairs of a score and 1 or 0. Ties count half.
fn area_under_roc(pairs: &mut [(f64, f64)]) -> Option<f64> {
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut positives, mut negatives, mut wins) = (0.0, 0.0, 0.0);
    for tied in pairs.chunk_by(|a, b| a.0 == b.0) {
        let present: f64 = tied.iter().map(|(_, value)| value).sum();
        let absent = tied.len() as f64 - present;
        wins += present * (negatives + absent / 2.0);
        (positives, negatives) = (positives + present, negatives + absent);
    }
    (positives * negatives > 0.0).then(|| wins / (positives * negatives))
}

#[cfg(test)]
mod tests {
    use super::area_under_roc;

    #[test]
    fn the_area_counts_ordered_pairs_and_half_of_the_ties() {
        let mut pairs = [(0.8, 1.0), (0.1, 0.0), (0.4, 0.0), (0.4, 1.0), (0.3, 1.0)];
        assert_eq!(area_under_roc(&mut pairs), Some(4.5 / 6.0));
        assert_eq!(area_under_roc(&mut [(0.2, 1.0), (0.5, 1.0)]), None);
    }
}
