//! Operations that users define.

use std::sync::Arc;

use super::Expr;
use crate::tape::{ArrayView, Callbacks, CustomError};

/// An operation of your own, with its gradient. [`Graph::apply`](crate::Graph::apply) records it.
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

    /// Fills `result`, which starts as zeros. An error or a panic fails every read of a new value, until the
    /// call is dropped by [`Graph::revert`](crate::Graph::revert) or [`Graph::clear`](crate::Graph::clear).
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

    /// What [`backward`](Self::backward) computes, as expressions: each argument's gradient, or `None` where it has
    /// none. Only [`Expr::grad`] asks for it, and refuses an operation that does not have it.
    fn derivative<'g>(
        &self,
        args: &[Expr<'g>],
        result: Expr<'g>,
        gradient: Expr<'g>,
    ) -> Result<Vec<Option<Expr<'g>>>, CustomError> {
        _ = (args, result, gradient);
        Err("it has no derivative as expressions; give it a method `derivative`".into())
    }
}

impl Callbacks for Arc<dyn CustomOperation> {
    fn address(&self) -> usize {
        Self::as_ptr(self).addr()
    }

    fn name(&self) -> &'static str {
        (**self).name()
    }

    fn forward(&self, args: &[ArrayView<'_>], result: &mut [f32]) -> Result<(), CustomError> {
        (**self).forward(args, result)
    }

    fn backward(
        &self,
        args: &[ArrayView<'_>],
        result: ArrayView<'_>,
        gradient: &[f32],
        arg_gradients: &mut [&mut [f32]],
    ) -> Result<(), CustomError> {
        (**self).backward(args, result, gradient, arg_gradients)
    }
}
