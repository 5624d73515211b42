//! For dyngrad's own tests and front ends. Anything here may change in any release.

pub use dyngrad_kernels::SimdLevel;
use smallvec::SmallVec;

pub use crate::device::Tuning;
pub use crate::graph::hosted::{Handle, HostedGraph};
pub use crate::io::{dynet, write_atomically};
use crate::nn::{Rnn, State};
pub use crate::params::gradient_norm;
use crate::{Error, ErrorKind, Expr, Init, Optimizer, Parameter, Result, Trainer};

/// An error of a front end's own.
pub fn error(kind: ErrorKind, message: String) -> Error {
    Error::new(kind, message)
}

/// [`Expr::shape`] without an allocation.
#[inline]
pub fn shape(expr: Expr<'_>) -> Result<SmallVec<[usize; 8]>> {
    expr.dimensions()
}

/// [`Expr::reshape`], without a node if the shape is already right.
#[inline]
pub fn view<'g>(expr: Expr<'g>, shape: &[usize]) -> Expr<'g> {
    let fits = expr.graph().with_recorder(|recorder| {
        recorder.resolve(expr).is_ok_and(|node| recorder.tape().shape(node).iter().eq(shape))
    });
    if fits { expr } else { expr.reshape(shape) }
}

/// Fills `values`, which are zeros of `shape`, as a new dense parameter would be.
pub fn initialize(init: Init, values: &mut [f32], shape: &[usize], seed: u64) -> Result<()> {
    init.check(shape)?;
    init.fill(values, shape, false, seed).map_err(Error::out_of_memory)
}

/// Refuses the settings that a step would refuse.
pub fn check_optimizer(optimizer: Optimizer) -> Result<()> {
    optimizer.update(1, 1.0).map(drop)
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
