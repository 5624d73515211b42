//! What DyNet's programs need: its rules for graphs, its builders' steps, its trainers and its files.

mod graph;

pub use graph::HostedGraph;

pub use crate::io::dynet as files;
use crate::nn::{Lstm, Rnn, State};
pub use crate::parameters::gradient_norm;
use crate::{Error, Expr, Init, Parameter, Result, Trainer};

/// `ln det` for each matrix in `[..., n, n]`, which is NaN where the determinant is negative.
pub fn log_det(expr: Expr<'_>) -> Expr<'_> {
    expr.log_det()
}

/// Fills `values`, which are zeros of `shape`, as a new dense parameter would be.
pub fn initialize(init: Init, values: &mut [f32], shape: &[usize], seed: u64) -> Result<()> {
    init.check(shape)?;
    init.fill(values, shape, false, seed).map_err(Error::out_of_memory)
}

/// A step for just these parameters of the trainer's model, in order of creation. Without a `max_norm`
/// their gradients are neither measured nor checked. An error calls them `name(position)`.
pub fn step(
    trainer: &mut Trainer,
    trained: &[Parameter],
    name: impl Fn(usize) -> String,
    max_norm: Option<f32>,
    decay: f32,
) -> Result<()> {
    trainer.step_only(trained, name, max_norm, decay)
}

/// The unit with a mask of ones for `W` and for `U`, which follow each layer's bias and get no gradients.
pub fn masked_lstm(mut unit: Lstm) -> Lstm {
    unit.masked = true;
    unit
}

/// One layer's next `h` and `c`, from its input and its last `h` and `c`, without dropout.
#[inline]
pub fn step_layer<'g>(
    rnn: &Rnn,
    layer: usize,
    input: Expr<'g>,
    state: [Option<Expr<'g>>; 2],
) -> (Expr<'g>, Option<Expr<'g>>) {
    rnn.layer_step(layer, input, state)
}

/// A step with the caller's dropout masks: for each layer, those of its input, its `h` and its `c`.
pub fn step_masked<'g>(
    rnn: &Rnn,
    state: &State<'g>,
    input: Expr<'g>,
    auxiliary: Option<Expr<'g>>,
    masks: &[[Option<Expr<'g>>; 3]],
) -> Result<State<'g>> {
    rnn.masked_step(&State::new(input.graph()), state, input, auxiliary, masks)
}
