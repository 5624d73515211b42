//! Ranking metrics. Python's tests compare them with SciPy's statistics.

use dyngrad::metrics::{auc, hits_at, mrr, rank, ranks, recall_at};

#[test]
fn equal_scores_do_no_better_than_chance() {
    let (scores, labels) = ([0.0f32, -0.0, 0.0, 0.0], [true, false, false, false]);
    assert_eq!(auc(&scores, &labels).unwrap(), 0.5);
    assert_eq!(recall_at(&scores, &labels, 1).unwrap(), Some(0.25));
    let shared = ranks(&scores[..1], &scores[1..]).unwrap();
    assert_eq!(shared, [rank(scores[0], &scores[1..]).unwrap()]);
    assert_eq!((mrr(&shared).unwrap(), hits_at(&shared, 2).unwrap()), (0.4, 0.0));
}

#[test]
fn nan_and_unequal_lengths_are_refused() {
    let (scores, labels) = ([1.0, f32::NAN], [true, false]);
    for (error, message) in [
        (auc(&scores, &labels).err(), "auc: score 1 is NaN"),
        (auc(&scores, &[true]).err(), "auc: there are 2 scores, but 1 labels"),
        (recall_at(&scores, &labels, 1).err(), "recall_at: score 1 is NaN"),
        (rank(f32::NAN, &[]).err(), "rank: the positive is NaN"),
        (rank(0.0, &scores).err(), "rank: negative 1 is NaN"),
        (ranks(&scores, &[]).err(), "ranks: positive 1 is NaN"),
        (mrr(&[f64::NAN]).err(), "mrr: rank 0 is NaN; expected 1, 1.5, 2 and so on, as `ranks` gives"),
    ] {
        assert_eq!(error.unwrap().message(), message);
    }
}
