//! Evenly spaced numbers.

use crate::base::error::fail;
use crate::graph::{Expr, Graph};

impl Graph {
    /// The integers from `start` up to but not including `stop`, `step` apart. A negative step counts down.
    ///
    /// Python: `dg.arange(start, stop, step)`.
    #[track_caller]
    pub fn arange(&self, start: i32, stop: i32, step: i32) -> Expr<'_> {
        self.record("arange", |recorder| {
            if step == 0 {
                fail!(Usage, "the step is 0");
            }
            let distance = if (stop > start) == (step > 0) { stop.abs_diff(start) } else { 0 };
            let count = distance.div_ceil(step.unsigned_abs());
            let values = (0..count).map(|at| start.wrapping_add((at as i32).wrapping_mul(step)));
            recorder.tape().push_integers(&[count as usize], values)
        })
    }

    /// [`arange`](Self::arange) for floats. As in NumPy, there are `⌈(stop - start) / step⌉` of them.
    ///
    /// Python: `dg.arange(start, stop, step)`.
    #[track_caller]
    pub fn arange_floats(&self, start: f64, stop: f64, step: f64) -> Expr<'_> {
        self.record("arange_floats", |recorder| {
            if step == 0.0 || ![start, stop, step].iter().all(|number| number.is_finite()) {
                fail!(Usage, "the range is from {start} to {stop} by {step}; expected finite numbers, and a step other than 0");
            }
            recorder.tape().push_input(&[((stop - start) / step).ceil() as usize], |inputs, len| {
                inputs.extend((0..len).map(|at| (start + at as f64 * step) as f32));
            })
        })
    }
}
