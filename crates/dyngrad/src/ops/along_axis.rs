//! The call behind the functions of a whole axis.

use dyngrad_kernels::AxisFunction;

use crate::base::error::Result;
use crate::graph::Expr;
use crate::primitives::along_axis::along_axis;

fn for_integers(function: AxisFunction) -> Option<AxisFunction> {
    use AxisFunction::*;
    match function {
        Largest => Some(LargestInteger),
        Smallest => Some(SmallestInteger),
        Cumsum => Some(IntegerCumsum),
        Gather | IntegerSum => Some(function),
        _ => None,
    }
}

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
            let exact = for_integers(function).filter(|_| recorder.is_integer(self));
            let first = if exact.is_some() { recorder.node(self)? } else { recorder.resolve(self)? };
            let second = match other {
                Some(indices) if function == AxisFunction::Gather => recorder.node(indices)?,
                Some(other) => recorder.resolve(other)?,
                None => first,
            };
            let args = &[first, second][..1 + usize::from(other.is_some())];
            along_axis(recorder.tape(), exact.unwrap_or(function), args, axis, len)
        })
    }
}
