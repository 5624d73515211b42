//! Operations that users define.

use std::fmt;
use std::sync::Arc;

use dyngrad_kernels::Write;
use smallvec::SmallVec;

use super::join::resolve_all;
use super::{Family, Needs, Primitive, address_words};
use crate::base::error::fail;
use crate::graph::{Expr, Graph, Kind, NodeId};
use crate::plan::{Backward, Planner, Region, Rows, Span, Step, Target};

/// Why a [`CustomOperation`] failed.
pub type CustomError = Box<dyn std::error::Error + Send + Sync>;

/// An argument or result of a [`CustomOperation`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ArrayView<'a> {
    /// The elements, in row-major order.
    pub data: &'a [f32],
    /// The length of each axis.
    pub shape: &'a [usize],
}

/// An operation of your own, with its gradient. [`Graph::apply`] records it.
///
/// Write it for one call. Independent calls make one step, in which they run one after another. The same
/// arguments must always give the same result, because a value may be computed again, or once for two calls.
///
/// Where the built-in operations can express a function, a [`Cell`](crate::Cell) is faster and needs no gradient.
///
/// ```
/// use std::sync::Arc;
///
/// use dyngrad::{ArrayView, CustomError, CustomOperation, Device, Graph};
///
/// struct Cube;
///
/// impl CustomOperation for Cube {
///     fn name(&self) -> &'static str {
///         "cube"
///     }
///
///     fn shape(&self, args: &[&[usize]]) -> Result<Vec<usize>, CustomError> {
///         match args {
///             [only] => Ok(only.to_vec()),
///             _ => Err("expected one argument".into()),
///         }
///     }
///
///     fn forward(&self, args: &[ArrayView<'_>], result: &mut [f32]) -> Result<(), CustomError> {
///         result.iter_mut().zip(args[0].data).for_each(|(y, x)| *y = x * x * x);
///         Ok(())
///     }
///
///     fn backward(
///         &self,
///         args: &[ArrayView<'_>],
///         _result: ArrayView<'_>,
///         gradient: &[f32],
///         arg_gradients: &mut [&mut [f32]],
///     ) -> Result<(), CustomError> {
///         for (at, x) in args[0].data.iter().enumerate() {
///             arg_gradients[0][at] = 3.0 * x * x * gradient[at];
///         }
///         Ok(())
///     }
/// }
///
/// let cube: Arc<dyn CustomOperation> = Arc::new(Cube);
/// let graph = Graph::training(&Device::cpu()?, 1);
/// let x = graph.vector(&[1.0, 2.0]);
/// graph.apply(&cube, [x]).sum().backward()?;
/// assert_eq!(x.gradient()?, [3.0, 12.0]);
/// # Ok::<(), dyngrad::Error>(())
/// ```
pub trait CustomOperation: Send + Sync {
    /// What errors and drawings call it.
    fn name(&self) -> &'static str;

    /// The result's shape for arguments of these shapes. An error here fails just that call.
    fn shape(&self, args: &[&[usize]]) -> Result<Vec<usize>, CustomError>;

    /// Fills `result`, which starts as zeros. An error or a panic fails every read of the graph, until the
    /// call is dropped by [`Graph::revert`] or [`Graph::clear`].
    fn forward(&self, args: &[ArrayView<'_>], result: &mut [f32]) -> Result<(), CustomError>;

    /// Fills each argument's gradient, which starts as zeros, given the result's. An error or a panic ends
    /// the backward pass, which may have added to some parameters' gradients by then.
    fn backward(
        &self,
        args: &[ArrayView<'_>],
        result: ArrayView<'_>,
        gradient: &[f32],
        arg_gradients: &mut [&mut [f32]],
    ) -> Result<(), CustomError>;
}

/// The calls in one step.
pub(crate) struct CustomCalls {
    pub operation: Arc<dyn CustomOperation>,
    /// For each call, the shapes of its arguments and then of its result.
    pub shapes: Vec<Vec<Vec<usize>>>,
}

impl fmt::Debug for CustomCalls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.operation.name())
    }
}

struct Custom {
    operation: Arc<dyn CustomOperation>,
    arg_widths: Vec<u32>,
    width: u32,
}

impl Custom {
    fn step(
        &self,
        planner: &mut Planner<'_>,
        batch: &[NodeId],
        more: &[Rows],
        outputs: Vec<Option<Target>>,
    ) -> Step {
        let tape = planner.tape;
        let read = |(arg, &width): (usize, _)| planner.read(&Region::arguments(tape, batch, arg), width);
        let args: Vec<_> = self.arg_widths.iter().enumerate().map(read).collect();
        let shapes = |node: &NodeId| {
            tape.args(*node).iter().chain([node]).map(|&at| tape.shape(at).to_vec()).collect()
        };
        Step::Custom {
            calls: Arc::new(CustomCalls {
                operation: Arc::clone(&self.operation),
                shapes: batch.iter().map(shapes).collect(),
            }),
            inputs: Span::of(&mut planner.plan.inputs, args.iter().chain(more).copied().map(Some)),
            outputs: Span::of(&mut planner.plan.outputs, outputs),
        }
    }
}

impl Primitive for Custom {
    fn name(&self, _: &[u32]) -> &'static str {
        self.operation.name()
    }

    fn forward(&self, planner: &mut Planner<'_>, batch: &[NodeId]) {
        let to = Target { rows: planner.results(batch, self.width), write: Write::Set };
        let step = self.step(planner, batch, &[], vec![Some(to)]);
        planner.push(step);
    }

    fn backward(&self, backward: &mut Backward<'_>, batch: &[NodeId]) {
        let more = [backward.planner.results(batch, self.width), backward.incoming(batch, self.width)];
        let target = |(arg, &width): (usize, _)| {
            backward.detour(&Region::arguments(backward.tape, batch, arg), width, width)
        };
        let outputs = self.arg_widths.iter().enumerate().map(target).collect();
        let step = self.step(&mut backward.planner, batch, &more, outputs);
        backward.push(step);
    }

    fn needs(&self) -> Needs {
        Needs { result: true, ..Needs::ARGS }
    }
}

impl Graph {
    /// Records a call of your own operation. Calls batch together when they share the `Arc`.
    #[track_caller]
    pub fn apply<'g>(
        &'g self,
        operation: &Arc<dyn CustomOperation>,
        args: impl IntoIterator<Item = Expr<'g>>,
    ) -> Expr<'g> {
        let args: SmallVec<[_; 8]> = args.into_iter().collect();
        // The user's rule sees the number of rows, so a cell must not be traced with a stand-in for it.
        self.workspace().observed.shapes += 1;
        self.record(operation.name(), |recorder| {
            let args = resolve_all(recorder, &args)?;
            let tape = recorder.tape();
            let shape = match operation.shape(&args.iter().map(|&arg| tape.shape(arg)).collect::<Vec<_>>()) {
                Ok(shape) => shape,
                Err(cause) => fail!(Shape, "{cause}"),
            };
            let size = tape.size(&shape)?;
            let width = shape.last().map_or(1, |&width| width as u32);
            let arg_widths: Vec<u32> = args.iter().map(|&arg| tape[arg].width).collect();
            let [low, high] = address_words(Arc::as_ptr(operation).addr());
            let key = [&[Family::Custom as u32, low, high, width], &arg_widths[..]].concat();
            let signature = tape.signatures.intern(&key, || Custom {
                operation: Arc::clone(operation),
                arg_widths,
                width,
            });
            tape.push(Kind::Computed(signature), size, &args, &[])
        })
    }
}
