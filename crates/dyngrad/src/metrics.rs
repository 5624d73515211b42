//! How well scores rank what is true above what is false. A higher score ranks first.
//!
//! Candidates with equal scores share their places, so a model that gives all the same score does no better than chance.
//! NaN is an error. To leave a candidate out, as filtered ranking does, give it the score `-inf`.
//!
//! ```
//! use dyngrad::metrics::{auc, hits_at, mrr, ranks};
//!
//! assert_eq!(auc(&[0.9, 0.4, 0.6, 0.1], &[true, true, false, false])?, 0.75);
//! let ranks = ranks(&[0.9, 0.4], &[0.6, 0.1])?;
//! assert_eq!((mrr(&ranks)?, hits_at(&ranks, 1)?), (0.75, 0.5));
//! # Ok::<(), dyngrad::Error>(())
//! ```

use crate::base::error::{Result, fail};

/// The area under the ROC curve: the chance that a true candidate outscores a false one, where a tie counts half.
pub fn auc(scores: &[impl Copy + Into<f64>], labels: &[bool]) -> Result<f64> {
    let [mut negatives, positives] = by_label("auc", scores, labels)?;
    if positives.is_empty() || negatives.is_empty() {
        fail!(
            Usage,
            "auc: {} labels are true and {} false; expected some of each",
            positives.len(),
            negatives.len()
        );
    }
    negatives.sort_unstable_by(f64::total_cmp);
    let lost: f64 = positives.iter().map(|&score| rank_in_sorted(score, &negatives) - 1.0).sum();
    Ok(1.0 - lost / (positives.len() as f64 * negatives.len() as f64))
}

/// The place of a true candidate among false ones, from 1. Each that is higher adds 1, and each that is equal ½, as in
/// the Open Graph Benchmark's MRR.
pub fn rank<T: Copy + Into<f64>>(positive: T, negatives: &[T]) -> Result<f64> {
    let positive = positive.into();
    if positive.is_nan() {
        fail!(NotFinite, "rank: the positive is NaN");
    }
    let negatives = numbers("rank", "negative", negatives)?;
    let higher = negatives.iter().filter(|&&score| score > positive).count();
    Ok(shared_place(higher, negatives.iter().filter(|&&score| score == positive).count()))
}

/// The [`rank`] of each of `positives` among the same `negatives`, which are sorted once.
pub fn ranks<T: Copy + Into<f64>>(positives: &[T], negatives: &[T]) -> Result<Vec<f64>> {
    let (positives, mut negatives) =
        (numbers("ranks", "positive", positives)?, numbers("ranks", "negative", negatives)?);
    negatives.sort_unstable_by(f64::total_cmp);
    Ok(positives.into_iter().map(|score| rank_in_sorted(score, &negatives)).collect())
}

/// The mean reciprocal of some [ranks](rank).
pub fn mrr(ranks: &[f64]) -> Result<f64> {
    mean_over_ranks("mrr", ranks, f64::recip)
}

/// The share of some [ranks](rank) that are at most `k`.
pub fn hits_at(ranks: &[f64], k: usize) -> Result<f64> {
    check_k("hits_at", k)?;
    mean_over_ranks("hits_at", ranks, |rank| f64::from(rank <= k as f64))
}

/// The share of one query's true candidates that are among its `k` highest, or `None` if none is true. A tie across the
/// `k`th place gives the mean over all its orders.
pub fn recall_at(scores: &[impl Copy + Into<f64>], labels: &[bool], k: usize) -> Result<Option<f64>> {
    check_k("recall_at", k)?;
    let [mut all, positives] = by_label("recall_at", scores, labels)?;
    if positives.is_empty() {
        return Ok(None);
    }
    all.extend(&positives);
    let k = k.min(all.len());
    let last = *all.select_nth_unstable_by(k - 1, |a, b| b.total_cmp(a)).1;
    let counts = |scores: &[f64]| {
        [f64::gt, f64::eq].map(|compare| scores.iter().filter(|score| compare(score, &last)).count() as f64)
    };
    let ([higher, tied], [true_higher, true_tied]) = (counts(&all), counts(&positives));
    Ok(Some((true_higher + true_tied * (k as f64 - higher) / tied) / positives.len() as f64))
}

fn shared_place(higher: usize, equal: usize) -> f64 {
    1.0 + higher as f64 + equal as f64 / 2.0
}

fn rank_in_sorted(score: f64, ascending: &[f64]) -> f64 {
    let lower = ascending.partition_point(|&other| other < score);
    let not_higher = ascending.partition_point(|&other| other <= score);
    shared_place(ascending.len() - not_higher, not_higher - lower)
}

fn mean_over_ranks(operation: &str, ranks: &[f64], term: impl Fn(f64) -> f64) -> Result<f64> {
    if ranks.is_empty() {
        fail!(Usage, "{operation}: there are no ranks");
    }
    // This also catches most scores that are passed as ranks.
    if let Some(at) = ranks.iter().position(|rank| !(1.0..).contains(rank) || (2.0 * rank).fract() != 0.0) {
        fail!(
            Usage,
            "{operation}: rank {at} is {}; expected 1, 1.5, 2 and so on, as `ranks` gives",
            ranks[at]
        );
    }
    Ok(ranks.iter().copied().map(term).sum::<f64>() / ranks.len() as f64)
}

fn check_k(operation: &str, k: usize) -> Result<()> {
    if k == 0 {
        fail!(Usage, "{operation}: k is 0; expected at least 1");
    }
    Ok(())
}

fn numbers(operation: &str, noun: &str, scores: &[impl Copy + Into<f64>]) -> Result<Vec<f64>> {
    let scores: Vec<f64> = scores.iter().map(|&score| score.into()).collect();
    match scores.iter().position(|score| score.is_nan()) {
        Some(at) => fail!(NotFinite, "{operation}: {noun} {at} is NaN"),
        None => Ok(scores),
    }
}

/// The scores of the false candidates, and of the true.
fn by_label(operation: &str, scores: &[impl Copy + Into<f64>], labels: &[bool]) -> Result<[Vec<f64>; 2]> {
    if scores.len() != labels.len() {
        fail!(Shape, "{operation}: there are {} scores, but {} labels", scores.len(), labels.len());
    }
    let mut groups = [Vec::new(), Vec::new()];
    for (score, &label) in numbers(operation, "score", scores)?.into_iter().zip(labels) {
        groups[usize::from(label)].push(score);
    }
    Ok(groups)
}
