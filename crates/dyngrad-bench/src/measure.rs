//! The stopwatch.

use std::time::Instant;

use anyhow::Result;
use serde::Serialize;

const PASSES: usize = 3;

#[derive(Serialize)]
pub struct Report {
    workload: &'static str,
    per_second: f64,
    /// Summed over the first pass and over the last.
    first_loss: f64,
    last_loss: f64,
}

/// Warms up on one batch, then reports the best of three passes. `step` trains on a batch and returns its loss.
pub fn measure<T>(
    workload: &'static str,
    items: &[T],
    batch_size: usize,
    mut step: impl FnMut(&[T]) -> Result<f32>,
) -> Result<Report> {
    step(&items[..batch_size.min(items.len())])?;
    let (mut fastest, mut losses) = (f64::INFINITY, [0.0; PASSES]);
    for loss in &mut losses {
        let start = Instant::now();
        for batch in items.chunks(batch_size) {
            *loss += f64::from(step(batch)?);
        }
        fastest = fastest.min(start.elapsed().as_secs_f64());
    }
    let per_second = (10.0 * items.len() as f64 / fastest).round() / 10.0;
    Ok(Report { workload, per_second, first_loss: losses[0], last_loss: losses[PASSES - 1] })
}
