//! The library through its public interface.

mod arrays;
mod batching;
mod cases;
mod cells;
mod definitions;
mod errors;
mod files;
mod functions;
mod graphs;
mod layers;
mod random_graphs;
mod reference;
mod training;

use dyngrad::internal::Tuning;
use dyngrad::{Device, Parameters};

fn device() -> Device {
    Device::cpu_with_threads(1).unwrap()
}

fn tuned(change: impl FnOnce(&mut Tuning)) -> Device {
    let mut tuning = Tuning::default();
    change(&mut tuning);
    tuning.device(1).unwrap()
}

fn parameters() -> Parameters {
    Parameters::new(&device(), 1)
}

/// Whether `actual` is within `tolerance` of `expected`, relative to the largest element.
fn is_close(actual: &[f32], expected: &[f64], tolerance: f64) -> bool {
    let scale = expected.iter().fold(1.0, |scale: f64, value| scale.max(value.abs()));
    actual.len() == expected.len()
        && actual.iter().zip(expected).all(|(&a, e)| (f64::from(a) - e).abs() <= tolerance * scale)
}

#[track_caller]
fn assert_close(actual: &[f32], expected: &[f64]) {
    assert!(is_close(actual, expected, 1e-5), "got {actual:?}, expected {expected:?}");
}
