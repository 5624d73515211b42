//! What a tape holds of an operation that a user defines.

use std::any::Any;

/// Why a [`CustomOperation`](crate::CustomOperation) failed.
pub type CustomError = Box<dyn std::error::Error + Send + Sync>;

/// An argument or result of a [`CustomOperation`](crate::CustomOperation).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ArrayView<'a> {
    /// The elements, in row-major order.
    pub data: &'a [f32],
    /// The length of each axis.
    pub shape: &'a [usize],
}

/// The methods of a user's operation that work on arrays.
pub(crate) trait Callbacks: Any + Send + Sync {
    /// Tells it from all others that exist.
    fn address(&self) -> usize;

    fn name(&self) -> &'static str;

    fn forward(&self, args: &[ArrayView<'_>], result: &mut [f32]) -> Result<(), CustomError>;

    fn backward(
        &self,
        args: &[ArrayView<'_>],
        result: ArrayView<'_>,
        gradient: &[f32],
        arg_gradients: &mut [&mut [f32]],
    ) -> Result<(), CustomError>;
}
