use std::collections::HashSet;

use dyngrad_kernels::{Distribution, Draw, RandomKey, RowsMut};

use crate::cpus;

const SAMPLES: u32 = 100_000;

fn correlation(a: impl Fn(u32) -> f32, b: impl Fn(u32) -> f32) -> f64 {
    let covariance: f64 = (0..SAMPLES).map(|index| f64::from((a(index) - 0.5) * (b(index) - 0.5))).sum();
    covariance / f64::from(SAMPLES) * 12.0
}

#[test]
fn draws_are_uniform() {
    let key = RandomKey::new(0, 0, 0);
    let mut bins = [0.0; 100];
    (0..SAMPLES).for_each(|element| bins[(key.uniform(element) * 100.0) as usize] += 1.0);
    let chi_square: f64 = bins.iter().map(|count| (count - 1000.0f64).powi(2) / 1000.0).sum();
    assert!((55.0..150.0).contains(&chi_square), "{chi_square}");
}

#[test]
fn neighbouring_keys_and_elements_are_uncorrelated() {
    let key = RandomKey::new(1, 1, 1);
    for other in [RandomKey::new(2, 1, 1), RandomKey::new(1, 2, 1), RandomKey::new(1, 1, 2)] {
        assert!(correlation(|at| key.uniform(at), |at| other.uniform(at)).abs() < 0.015);
    }
    assert!(correlation(|at| key.uniform(at), |at| key.uniform(at + 1)).abs() < 0.015);
    let first_of = |ordinal: u32| RandomKey::new(1, 1, ordinal.into()).uniform(0);
    assert!(correlation(first_of, |ordinal| first_of(ordinal + 1)).abs() < 0.015);
}

#[test]
fn small_keys_all_differ() {
    let keys = (0..8000).map(|at| RandomKey::new(at % 20, at / 20 % 20, at / 400));
    assert_eq!(keys.map(|key| format!("{key:?}")).collect::<HashSet<_>>().len(), 8000);
}

#[test]
fn normal_draws_have_the_right_moments() {
    let key = RandomKey::new(5, 0, 0);
    let moment = |power| {
        (0..SAMPLES).map(|at| f64::from(key.normal(at)).powi(power)).sum::<f64>() / f64::from(SAMPLES)
    };
    assert!(moment(1).abs() < 0.01 && (moment(2) - 1.0).abs() < 0.02 && (moment(4) - 3.0).abs() < 0.1);
}

#[test]
fn draws_are_the_same_on_every_level_and_thread_count() {
    use Distribution::{DropoutMask, Normal, Uniform};
    let mask = |len, rate| (len, DropoutMask { rate });
    let draws =
        [mask(30_001, 0.25), mask(0, 0.5), mask(7, 1.0), mask(9_999, 0.0), (33, Uniform), (9_000, Normal)]
            .map(|(len, distribution)| Draw { key: RandomKey::new(3, 4, u64::from(len)), len, distribution });
    let element = |draw: Draw, at| match draw.distribution {
        DropoutMask { rate } if draw.key.uniform(at) < rate => 0.0,
        DropoutMask { rate } => 1.0 / (1.0 - rate),
        Uniform => draw.key.uniform(at),
        Normal => draw.key.normal(at),
    };
    let expected: Vec<f32> =
        draws.iter().flat_map(|&draw| (0..draw.len).map(move |at| element(draw, at))).collect();
    for cpu in cpus().flatten() {
        let mut values = vec![f32::NAN; expected.len()];
        cpu.draw(&draws, RowsMut::new(&mut values, 1, expected.len()));
        assert_eq!(values, expected);
    }
}
