//! Cells: functions over expressions that are traced and optimised once, then replayed as a few nodes.

mod fusion;
mod products;
mod replay;
mod trace;
mod variadic;

use std::fmt;

pub(crate) use replay::Instances;
pub(crate) use variadic::VariadicCell;
pub use variadic::{Body, Compiler};

use crate::graph::{Expr, Exprs};

/// A function from `I` expressions to `O`, optimised once and then recorded as a few nodes a call.
///
/// Calling a cell means exactly calling its function: the same values, gradients, random draws and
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
/// The function must depend only on its arguments and on parameters used as operands, because it runs
/// only on the first call with each combination of shapes. The first axis of arguments with several
/// counts as rows, and its length is no part of that combination.
///
/// A function that reads values, mixes rows, takes indices as arguments, or asks for shapes when its
/// arguments have rows, works too. It is simply called each time, and batched like any other code.
#[derive(Clone)]
pub struct Cell<const I: usize, const O: usize>(VariadicCell);

impl<const I: usize, const O: usize> Cell<I, O> {
    /// Wraps a function. Nothing is traced until the first call.
    pub fn new(function: impl for<'t> Fn([Expr<'t>; I]) -> [Expr<'t>; O] + Send + Sync + 'static) -> Self {
        const { assert!(I > 0, "a cell needs at least one argument") };
        Self(VariadicCell::new(move |_, args| {
            Exprs::from_slice(&function(std::array::from_fn(|at| args[at].expect("`call` gives them all"))))
        }))
    }

    /// Says which arguments are state, that is, results of earlier calls. By default all are.
    ///
    /// Products of the other arguments are split off, and run for all steps of a sequence at once.
    #[must_use]
    pub fn with_state(self, state: [bool; I]) -> Self {
        Self(self.0.with_state(&state))
    }

    /// Applies the cell.
    #[track_caller]
    pub fn call<'g>(&self, args: [Expr<'g>; I]) -> [Expr<'g>; O] {
        let results = self.0.call(args[0].graph(), &args.map(Some));
        std::array::from_fn(|at| results[at])
    }
}

impl<const I: usize, const O: usize> fmt::Debug for Cell<I, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Cell<{I}, {O}>")
    }
}
