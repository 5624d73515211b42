//! Random arrays, and dropout.

use crate::base::error::{Result, check_not_negative, fail};
use crate::graph::{Expr, Graph};
use crate::primitives::elementwise::multiply;
use crate::primitives::random::{MASK, NORMAL, UNIFORM, draw};

pub(super) fn check_probability(name: &str, value: f32) -> Result<()> {
    if !(0.0..=1.0).contains(&value) {
        fail!(Usage, "the {name} is {value}; expected a probability from 0 to 1");
    }
    Ok(())
}

impl Graph {
    #[track_caller]
    fn draw(&self, operation: &'static str, shape: &[usize], code: u32) -> Expr<'_> {
        self.record(operation, |recorder| {
            let size = recorder.tape().size(shape)?;
            draw(recorder.tape(), size, code, 0.0)
        })
    }

    /// Random numbers, uniform in `[0, 1)`. Unlike dropout and noise, they are drawn in either mode.
    #[track_caller]
    pub fn random_uniform(&self, shape: &[usize]) -> Expr<'_> {
        self.draw("random_uniform", shape, UNIFORM)
    }

    /// Random numbers from the standard normal distribution.
    #[track_caller]
    pub fn random_normal(&self, shape: &[usize]) -> Expr<'_> {
        self.draw("random_normal", shape, NORMAL)
    }

    /// 1 with the given chance, and otherwise 0.
    #[track_caller]
    pub fn random_bernoulli(&self, shape: &[usize], chance: f32) -> Expr<'_> {
        self.compose("random_bernoulli", || {
            check_probability("chance", chance)?;
            Ok(self.random_uniform(shape).less(chance))
        })
    }

    /// `-ln(-ln u)` for uniform `u`. Adding it to scores and taking the largest samples from their softmax.
    #[track_caller]
    pub fn random_gumbel(&self, shape: &[usize]) -> Expr<'_> {
        // Half the gap between draws keeps a draw of zero finite.
        self.compose("random_gumbel", || {
            Ok(-(-self.random_uniform(shape).maximum(f32::EPSILON / 4.0).ln()).ln())
        })
    }

    /// The factors that [`Expr::dropout`] would apply to this shape: all 1 in an inference graph.
    ///
    /// Multiply by one mask several times, or broadcast it, to drop the same units at every step of a
    /// sequence, or whole rows.
    #[track_caller]
    pub fn dropout_mask(&self, shape: &[usize], rate: f32) -> Expr<'_> {
        self.record("dropout_mask", |recorder| {
            check_probability("rate", rate)?;
            let tape = recorder.tape();
            if !tape.training || rate == 0.0 {
                return tape.push_filled(shape, 1.0);
            }
            let size = tape.size(shape)?;
            draw(tape, size, MASK, rate)
        })
    }
}

impl Expr<'_> {
    /// In a training graph, zeroes each element with probability `rate` and divides the others by
    /// `1 - rate`. In an inference graph, does nothing.
    ///
    /// The draws depend only on the graph's seed and on how many random operations came before.
    #[track_caller]
    pub fn dropout(self, rate: f32) -> Self {
        self.graph().record("dropout", |recorder| {
            let node = recorder.resolve(self)?;
            check_probability("rate", rate)?;
            let tape = recorder.tape();
            if !tape.training || rate == 0.0 {
                return Ok(node);
            }
            let mask = draw(tape, tape.size_of(node), MASK, rate)?;
            multiply(tape, node, mask)
        })
    }

    /// In a training graph, adds normal noise with this standard deviation. In an inference graph, does nothing.
    #[track_caller]
    pub fn noise(self, deviation: f32) -> Self {
        let graph = self.graph();
        graph.compose("noise", || {
            let shape = self.symbolic_shape()?;
            check_not_negative("the deviation", deviation)?;
            Ok(if graph.is_training() && deviation > 0.0 {
                self + graph.random_normal(&shape) * deviation
            } else {
                self
            })
        })
    }
}
