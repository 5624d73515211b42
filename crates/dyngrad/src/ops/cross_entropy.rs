//! Cross-entropy with options.

use crate::base::error::{Result, fail};
use crate::base::shape::{Shape, split_rows};
use crate::graph::Expr;

use super::random::check_probability;

/// The settings of [`Expr::cross_entropy_with`].
///
/// ```
/// use dyngrad::{CrossEntropyOptions, Device, Graph};
///
/// let graph = Graph::inference(&Device::cpu()?);
/// let (scores, labels) = (graph.zeros(&[3, 2]), graph.integers(&[1, -100, 0], &[3]));
/// let loss = scores.cross_entropy_with(labels, CrossEntropyOptions::new().ignoring(-100).with_mean());
/// assert!((loss.to_scalar()? - 2f32.ln()).abs() < 1e-6);
/// # Ok::<(), dyngrad::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct CrossEntropyOptions<'g> {
    ignored: Option<i32>,
    weights: Option<Expr<'g>>,
    smoothing: f32,
    is_mean: bool,
}

impl<'g> CrossEntropyOptions<'g> {
    /// A plain loss for each row.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives the rows with this label, which need not be a class, no loss and no gradient.
    pub fn ignoring(self, label: i32) -> Self {
        Self { ignored: Some(label), ..self }
    }

    /// Multiplies each class's term by its element of `weights`, which is `[classes]`.
    pub fn with_weights(self, weights: Expr<'g>) -> Self {
        Self { weights: Some(weights), ..self }
    }

    /// Spreads this share of each target evenly over all classes (Szegedy et al., 2016).
    pub fn with_smoothing(self, share: f32) -> Self {
        Self { smoothing: share, ..self }
    }

    /// Gives one number: the sum of the losses, over the sum of the weights of the labels that are not ignored. If
    /// that is zero, so is the result. With probabilities as targets, each row counts once.
    ///
    /// [`Expr::mean`] of the rows' losses would instead count the ignored rows, and take no notice of the weights.
    pub fn with_mean(self) -> Self {
        Self { is_mean: true, ..self }
    }

    fn weighted(&self, shares: Expr<'g>) -> Expr<'g> {
        self.weights.map_or(shares, |weights| shares * weights)
    }

    /// The losses, and what each counts for in a mean unless that is 1. Columns keep their number out of the signatures.
    fn of_labels(&self, scores: Expr<'g>, labels: Expr<'g>) -> Result<(Expr<'g>, Option<Expr<'g>>)> {
        let (shape, listed) = (scores.symbolic_shape()?, labels.symbolic_shape()?);
        let (leading, classes) = split_rows(&shape);
        let column: Shape = leading.iter().copied().chain([1]).collect();
        let (labels, is_kept) = match self.ignored {
            Some(ignored) => without(labels, ignored, &listed).map(|(labels, kept)| (labels, Some(kept)))?,
            None => (labels, None),
        };
        let mut losses = scores.graph().check(scores.cross_entropy(labels))?.reshape(&column);
        let weights = self.weights.map(|weights| weights.expand_dims(1).take(0, labels).reshape(&column));
        losses = weights.map_or(losses, |weights| losses * weights);
        if self.smoothing > 0.0 {
            let share = self.smoothing / classes as f32;
            let spread = match self.weights {
                Some(weights) => surprise(scores, weights * share),
                None => scores.log_softmax().sums_along(-1) * -share,
            };
            losses = losses * (1.0 - self.smoothing) + spread;
        }
        Ok(match is_kept.map(|is_kept| is_kept.reshape(&column)) {
            Some(is_kept) => (losses.masked(is_kept), Some(weights.map_or(is_kept, |it| it.masked(is_kept)))),
            None => (losses, weights),
        })
    }

    fn of_probabilities(&self, scores: Expr<'g>, targets: Expr<'g>) -> Result<Expr<'g>> {
        let (shape, theirs) = (scores.symbolic_shape()?, targets.symbolic_shape()?);
        if shape != theirs {
            fail!(
                Shape,
                "the scores are {shape:?} but the targets are floats of {theirs:?}; expected integers as labels, or probabilities of {shape:?}"
            );
        }
        if self.ignored.is_some() {
            fail!(Usage, "the targets are probabilities, so there is no label to ignore");
        }
        let spread = self.smoothing / scores.width()? as f32;
        let targets = if self.smoothing > 0.0 { targets * (1.0 - self.smoothing) + spread } else { targets };
        Ok(surprise(scores, self.weighted(targets)))
    }
}

/// The labels with 0 in place of the `ignored` one, and 1 for each of the others.
fn without<'g>(labels: Expr<'g>, ignored: i32, shape: &[usize]) -> Result<(Expr<'g>, Expr<'g>)> {
    let graph = labels.graph();
    // Labels that are data stay so, and are then checked at once.
    if let Some(mut values) = labels.known_integers()? {
        let is_kept: Vec<f32> = values.iter().map(|&label| f32::from(label != ignored)).collect();
        values.iter_mut().filter(|label| **label == ignored).for_each(|label| *label = 0);
        return Ok((graph.integers(&values, shape), graph.vector(&is_kept)));
    }
    let column = labels.expand_dims(-1);
    let is_kept = 1.0 - column.equal(ignored);
    Ok((column.masked(is_kept).reshape(shape), is_kept))
}

/// `-Σ shares · log_softmax(scores)`, as a column. A class without a share may have a score of `-inf`.
fn surprise<'g>(scores: Expr<'g>, shares: Expr<'g>) -> Expr<'g> {
    let logs = scores.log_softmax();
    -(logs.masked(shares.abs() + logs.greater(f32::NEG_INFINITY)) * shares).sums_along(-1)
}

impl<'g> Expr<'g> {
    /// [`cross_entropy`](Self::cross_entropy) with ignored labels, weights for the classes or label smoothing, which
    /// mean what they do in PyTorch. The `targets` are integers, with a label for each row, or else probabilities in the
    /// shape of the scores. Calls with any numbers of rows batch together.
    ///
    /// Python: `x.cross_entropy(labels, ignore_index=-100)`.
    #[track_caller]
    pub fn cross_entropy_with(self, targets: Self, options: CrossEntropyOptions<'g>) -> Self {
        let graph = self.graph();
        graph.compose("cross_entropy", || {
            let shape = self.symbolic_shape()?;
            let Some(&classes) = shape.last() else {
                fail!(Shape, "the scores are a scalar; expected an axis of classes");
            };
            check_probability("smoothing", options.smoothing)?;
            if let Some(given) = options.weights.map(Expr::symbolic_shape).transpose()?
                && given[..] != [classes]
            {
                fail!(Shape, "the scores are {shape:?} but the weights are {given:?}; expected [{classes}]");
            }
            let (losses, counts) = match graph.check(targets)?.is_integer() {
                true => options.of_labels(self, targets)?,
                false => (options.of_probabilities(self, targets)?, None),
            };
            Ok(match counts.filter(|_| options.is_mean).map(Expr::sum) {
                Some(count) => (losses.sum() / (count + count.equal(0.0))).masked(count),
                None if options.is_mean => {
                    losses.sum() / losses.shape()?.iter().product::<usize>().max(1) as f32
                }
                None => losses.squeeze(-1),
            })
        })
    }
}
