//! For dyngrad's own tests and front ends. Anything here may change in any release.

use std::sync::Arc;

pub use dyngrad_gpu::{Limits, Traffic};
use dyngrad_kernels::Cpu;
pub use dyngrad_kernels::SimdLevel;
pub use dyngrad_topology::internal::{built_adjacencies, derived_from_parts, mixed_members, with_members};
use smallvec::SmallVec;

pub use crate::backend::{Interrupt, edges};
pub use crate::cell::{Body, Compiler};
pub use crate::device::{Tuning, chosen_device, default_device_name, gpu_number};
pub use crate::fold::hosted::HostedFold;
pub use crate::graph::hosted::{Handle, HostedGraph};
pub use crate::io::{PARTIAL_PREFIX, TRAINER_PREFIX, decoded, dynet, for_each_line, write_atomically};
pub use crate::memory::{NODE_BYTES, check_fits, check_growth};
pub use crate::nn::state::HeldState;
use crate::nn::{Lstm, Rnn, State};
pub use crate::ops::{INDEX_BYTES, IndexList, LARGEST_BROADCAST};
pub use crate::params::gradient_norm;
pub use crate::profile::{Locate, SourceLine};
pub use crate::ranks::Transport;
pub use crate::shape::broadcast;
use crate::{
    Device, Error, ErrorKind, Expr, Graph, Init, Optimizer, Parameter, Parameters, Profiler, Ranks, Result,
    SparseExpr, SparseMatrix, Trainer,
};

/// Whether this build has the GPU back end.
pub const HAS_GPU: bool = cfg!(feature = "gpu");

/// An error of a front end's own.
pub fn error(kind: ErrorKind, message: String) -> Error {
    Error::new(kind, message)
}

/// Ranks that reach one another through `transport`.
pub fn ranks_over(transport: impl Transport + 'static) -> Ranks {
    Ranks::over(transport)
}

/// Leaves the job, with a `reason` if this rank has failed. It is an error if any rank has, or has work left.
pub fn leave(ranks: &Ranks, reason: &str) -> Result<()> {
    ranks.leave(reason)
}

/// The kernels of a device, for a front end that records no graph.
pub fn kernels(device: &Device) -> &Cpu {
    device.kernels()
}

/// What a GPU has been asked to do so far.
pub fn traffic(device: &Device) -> Option<Traffic> {
    device.accelerator().map(|gpu| gpu.traffic())
}

/// A profiler that asks `locate` for the caller's line.
pub fn start_profiler(device: &Device, locate: Locate) -> Result<Profiler> {
    Profiler::locating(device, Some(locate))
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

/// `ln det` for each matrix in `[..., n, n]`, which is NaN where the determinant is negative.
pub fn log_det(expr: Expr<'_>) -> Expr<'_> {
    expr.log_det()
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

/// What the operating system said, if it caused the error.
pub fn io_kind(error: &Error) -> Option<std::io::ErrorKind> {
    error.io_kind()
}

/// A graph whose dropout and whose gradients are chosen apart.
pub fn graph(device: &Device, training: bool, differentiable: bool, seed: u64) -> Graph {
    let graph = Graph::new(device, training, seed, 0);
    graph.workspace().tape.differentiable = differentiable;
    graph
}

/// Records what `build` does as one call, which an error names and which leaves no node if it fails. If it then
/// [`has_effects`], the graph must be computed.
#[inline]
pub fn compose<T>(graph: &Graph, operation: &'static str, build: impl FnOnce() -> Result<T>) -> Result<T> {
    graph
        .record_composed(operation, build)
        .map_err(|failed| graph.sound(failed).expect_err("it carries an error"))
}

/// Whether the last call changes a parameter when it is computed.
#[inline]
pub fn has_effects(graph: &Graph) -> bool {
    graph.has_effects()
}

/// Has the graph ask, between the steps of a long plan, whether to stop.
pub fn set_interrupt(graph: &Graph, interrupt: Interrupt) {
    graph.set_interrupt(interrupt);
}

/// Gives the graph other random draws, unless `salt` is 0.
pub fn salt_draws(graph: &Graph, salt: u64) {
    graph.workspace().tape.random.seed ^= salt;
}

/// Whether the graph keeps what gradients need.
pub fn is_differentiable(graph: &Graph) -> bool {
    graph.workspace().tape.differentiable
}

/// Whether taking a value out of its graph would cut a gradient.
pub fn is_trained(expr: Expr<'_>) -> Result<bool> {
    expr.is_trained()
}

/// [`Expr::gradient`], or `None` if the loss does not depend on the expression.
pub fn gradient_if_any(expr: Expr<'_>) -> Result<Option<Vec<f32>>> {
    expr.gradient_if_any()
}

/// Whether a parameter has had a gradient since the last step.
pub fn is_reached(parameter: &Parameter) -> bool {
    parameter.storage().gradient().is_reached()
}

/// Says of an input, which has just been made, that its gradient will be asked for.
pub fn count_as_trained(expr: Expr<'_>) -> Result<()> {
    expr.count_as_trained()
}

/// Tells any profiler that a cell's function has been called as it is, and why.
pub fn note_plain_cell(graph: &Graph, describe: impl FnOnce() -> String) {
    graph.note_plain_cell(describe);
}

/// Whether what `build` records is sound. Nothing of it is kept.
pub fn rehearse<'g>(
    graph: &'g Graph,
    operation: &'static str,
    build: impl FnOnce() -> Expr<'g>,
) -> Result<()> {
    graph.rehearse(operation, build)
}

/// The indices in an input, or `None` for a value that must be computed first.
pub fn input_indices(expr: Expr<'_>) -> Result<Option<Vec<usize>>> {
    Ok(expr.graph().input_indices(expr)?.map(IndexList::into_values))
}

/// A value as an index, if it is a whole number that an `f32` holds exactly.
pub fn as_index(value: f32) -> Result<usize> {
    crate::ops::as_index(value)
}

/// An axis of `shape`, which counts from the end if it is negative.
pub fn resolve_axis(axis: isize, shape: &[usize]) -> Result<usize> {
    crate::shape::resolve_axis(axis, shape.len(), shape)
}

/// `value`, if it is finite and not negative.
pub fn check_not_negative(name: &str, value: f32) -> Result<f32> {
    crate::error::check_not_negative(name, value)
}

/// Refuses the settings that a step would refuse.
pub fn check_schedule(schedule: &crate::Schedule) -> Result<()> {
    schedule.check()
}

/// The cell whose function is running will call it each time.
pub fn forbid_tracing(graph: &Graph) {
    graph.with_recorder(|recorder| recorder.forbid_tracing());
}

/// The cell whose function is running will learn nothing from this call.
pub fn count_failure(graph: &Graph) {
    graph.workspace().observed.failures += 1;
}

/// Each node's equation, and its arguments.
pub fn outline(graph: &Graph) -> Vec<(String, Vec<u32>)> {
    graph.outline()
}

/// A collection of parameters that exist, under names of its own. Adding to it only finds members. Files of
/// formats 1 and 2 may lack those after the first `direct_count`.
pub fn gather(
    device: &Device,
    seed: u64,
    named: Vec<(String, Parameter)>,
    direct_count: Option<usize>,
) -> Result<Parameters> {
    Parameters::gathered(device, seed, named, direct_count)
}

/// A collection that refuses to grow beyond any `most_weights`, for a model whose sizes come from a file.
pub fn limited_parameters(device: &Device, seed: u64, most_weights: Option<usize>) -> Parameters {
    Parameters::limited(device, seed, most_weights)
}

/// Adds a running average of zeros, which no trainer touches.
pub fn add_statistic(parameters: &Parameters, name: &str, shape: &[usize]) -> Result<Parameter> {
    parameters.add_statistic(name, shape, Init::Zeros)
}

/// Whether a parameter is a running average.
pub fn is_statistic(parameter: &Parameter) -> bool {
    parameter.is_statistic()
}

/// A parameter's values without a copy, unless a decay is pending. They never change or move.
pub fn shared(parameter: &Parameter) -> Option<Arc<dyn AsRef<[f32]> + Send + Sync>> {
    parameter.storage().shared()
}

/// Refuses the settings that a step would refuse.
pub fn check_trainer(trainer: &Trainer) -> Result<()> {
    trainer.check()
}

/// The column of a sparse matrix's stored values.
pub fn sparse_values<'g>(sparse: &SparseExpr<'g>) -> Expr<'g> {
    sparse.values
}

/// The reverse of [`sparse_values`].
pub fn sparse_with<'g>(matrix: &SparseMatrix, values: Expr<'g>) -> SparseExpr<'g> {
    matrix.holding(values)
}
