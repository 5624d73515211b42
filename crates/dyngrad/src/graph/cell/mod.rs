//! Cells: functions over expressions that are traced and optimised once, then replayed as a few nodes.

mod checked;
mod fragment;
mod instances;
mod template;
mod variadic;

use std::fmt;
use std::panic::Location;
use std::sync::Arc;

use checked::Checker;
pub(super) use instances::Instances;
pub use variadic::{Body, Compiler, VariadicCell};

use crate::graph::{Expr, Exprs};

type Function<const I: usize, const O: usize> = dyn for<'t> Fn([Expr<'t>; I]) -> [Expr<'t>; O] + Send + Sync;

/// A function from `I` expressions to `O`, optimised once and then recorded as a few nodes a call.
///
/// Calling a cell means exactly calling its function: the same values, gradients, random draws, effects and
/// errors, up to rounding. But products that share an input are merged, concatenations before a product
/// vanish, and elementwise work is fused into one pass, forward and backward.
///
/// ```
/// use dyngrad::nn::Linear;
/// use dyngrad::{Cell, Device, Graph, Parameters, concat};
///
/// let device = Device::cpu()?;
/// let gates = Linear::new(&Parameters::new(&device, 1), "gates", 3 + 4, 4 * 4)?;
/// let lstm = Cell::new(move |[x, h, c]| {
///     let [i, f, o, u] = gates.apply(concat([x, h])).chunks();
///     let c = i.sigmoid() * u.tanh() + f.sigmoid() * c;
///     [o.sigmoid() * c.tanh(), c]
/// })
/// .with_state([false, true, true]);
///
/// let graph = Graph::inference(&device);
/// let [mut h, mut c] = [graph.zeros(&[4]); 2];
/// for word in [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]] {
///     [h, c] = lstm.call([graph.vector(&word), h, c]);
/// }
/// assert_eq!(h.to_vec()?.len(), 4);
/// # Ok::<(), dyngrad::Error>(())
/// ```
///
/// Its type keeps the function from holding an expression, or changing what it has captured. But it may still read a
/// lock, an atomic, a static or a parameter's values. So it runs once at every call, and the optimised form replaces
/// the nodes that it has recorded only if they are those that the form was made from. The first axis of arguments
/// with several counts as rows, and calls with any number of rows share a form.
///
/// The nodes of a function that reads values or mixes rows stay as they are, and are
/// batched like any others. A [`Profiler`](crate::Profiler) names such cells.
#[derive(Clone)]
pub struct Cell<const I: usize, const O: usize>(Kind<I, O>);

#[derive(Clone)]
enum Kind<const I: usize, const O: usize> {
    Checked(Arc<Function<I, O>>, Arc<Checker>),
    Pure(VariadicCell),
}

impl<const I: usize, const O: usize> Cell<I, O> {
    /// Wraps a function. Nothing is compiled until the first call.
    #[track_caller]
    pub fn new(function: impl for<'t> Fn([Expr<'t>; I]) -> [Expr<'t>; O] + Send + Sync + 'static) -> Self {
        const { assert!(I > 0, "a cell needs at least one argument") };
        Self(Kind::Checked(Arc::new(function), Checker::new(&[true; I], Location::caller())))
    }

    /// Wraps a function that you vouch for: it has no effects, and depends only on its arguments and on parameters
    /// used as operands. It runs twice for each combination of shapes and then no more, which saves about 25 ns for
    /// each operation in each call.
    #[track_caller]
    pub fn pure(function: impl for<'t> Fn([Expr<'t>; I]) -> [Expr<'t>; O] + Send + Sync + 'static) -> Self {
        const { assert!(I > 0, "a cell needs at least one argument") };
        Self(Kind::Pure(VariadicCell::new(move |_, args| {
            Exprs::from_slice(&function(std::array::from_fn(|at| args[at].expect("`call` gives them all"))))
        })))
    }

    /// Says which arguments are state, that is, results of earlier calls. By default all are.
    ///
    /// Products of the other arguments are split off, and run for all steps of a sequence at once.
    #[must_use]
    pub fn with_state(self, state: [bool; I]) -> Self {
        Self(match self.0 {
            Kind::Checked(function, checker) => Kind::Checked(function, checker.with_state(&state)),
            Kind::Pure(cell) => Kind::Pure(cell.with_state(&state)),
        })
    }

    /// Applies the cell.
    #[track_caller]
    pub fn call<'g>(&self, args: [Expr<'g>; I]) -> [Expr<'g>; O] {
        match &self.0 {
            Kind::Checked(function, checker) => checker.call(args, &**function),
            Kind::Pure(cell) => {
                let results = cell.call(args[0].graph(), &args.map(Some));
                std::array::from_fn(|at| results[at])
            }
        }
    }
}

impl<const I: usize, const O: usize> fmt::Debug for Cell<I, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Cell<{I}, {O}>")
    }
}
