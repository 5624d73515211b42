//! The stopwatch.

use std::time::Instant;

use anyhow::{Context, Result};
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

/// Warms up on one batch, then reports the best of three passes over `items` in all. `step` returns a batch's loss.
pub fn measure<T>(
    workload: &'static str,
    batches: impl Iterator<Item = T> + Clone,
    items: usize,
    mut step: impl FnMut(T) -> Result<f32>,
) -> Result<Report> {
    step(batches.clone().next().context("the data is empty")?)?;
    let (mut fastest, mut losses) = (f64::INFINITY, [0.0; PASSES]);
    for loss in &mut losses {
        let start = Instant::now();
        for batch in batches.clone() {
            *loss += f64::from(step(batch)?);
        }
        fastest = fastest.min(start.elapsed().as_secs_f64());
    }
    let per_second = (1000.0 * items as f64 / fastest).round() / 1000.0;
    Ok(Report { workload, per_second, first_loss: losses[0], last_loss: losses[PASSES - 1] })
}
