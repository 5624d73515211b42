//! The call behind the functions of a whole axis.

use dyngrad_kernels::AxisFunction;

use crate::base::error::Result;
use crate::graph::Expr;
use crate::primitives::along_axis::along_axis;

impl Expr<'_> {
    /// [`along_axis`] for `self` and any `other`.
    pub(super) fn along_axis(
        self,
        function: AxisFunction,
        other: Option<Self>,
        axis: isize,
        len: impl FnOnce(usize) -> Result<usize>,
    ) -> Self {
        self.graph().record("along_axis", |recorder| {
            let args = [recorder.resolve(self)?, recorder.resolve(other.unwrap_or(self))?];
            along_axis(recorder.tape(), function, &args[..1 + usize::from(other.is_some())], axis, len)
        })
    }
}
