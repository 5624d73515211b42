//! What can stand beside an expression in an operation.

use super::{Expr, Recorder};
use crate::base::error::Result;
use crate::store::Parameter;
use crate::tape::NodeId;

/// What can stand beside an expression in an operation: an [`Expr`], a `&`[`Parameter`], an `f32` or an `i32`.
pub trait Operand: sealed::ToNode {}

impl Operand for Expr<'_> {}
impl Operand for &Parameter {}
impl Operand for f32 {}
impl Operand for i32 {}

pub(super) mod sealed {
    use super::{Expr, NodeId, Parameter, Recorder, Result};

    pub trait ToNode: Copy {
        /// As floats.
        fn to_node(self, recorder: &mut Recorder<'_, '_>) -> Result<NodeId>;

        /// With its own type.
        #[inline]
        fn to_own_node(self, recorder: &mut Recorder<'_, '_>) -> Result<NodeId> {
            self.to_node(recorder)
        }

        #[inline]
        fn holds_integers(self, _: &Recorder<'_, '_>) -> bool {
            false
        }
    }

    impl ToNode for Expr<'_> {
        #[inline]
        fn to_node(self, recorder: &mut Recorder<'_, '_>) -> Result<NodeId> {
            recorder.resolve(self)
        }

        #[inline]
        fn to_own_node(self, recorder: &mut Recorder<'_, '_>) -> Result<NodeId> {
            recorder.node(self)
        }

        #[inline]
        fn holds_integers(self, recorder: &Recorder<'_, '_>) -> bool {
            recorder.is_integer(self)
        }
    }

    impl ToNode for &Parameter {
        fn to_node(self, recorder: &mut Recorder<'_, '_>) -> Result<NodeId> {
            match recorder.substitute(self) {
                Some(substitute) => recorder.node(substitute),
                None => recorder.tape().parameter(self, false),
            }
        }
    }

    // A node rather than part of a signature, so that different constants still batch together.
    impl ToNode for f32 {
        fn to_node(self, recorder: &mut Recorder<'_, '_>) -> Result<NodeId> {
            recorder.tape().push_input(&[], |inputs, _| inputs.push(self))
        }
    }

    impl ToNode for i32 {
        fn to_node(self, recorder: &mut Recorder<'_, '_>) -> Result<NodeId> {
            (self as f32).to_node(recorder)
        }

        fn to_own_node(self, recorder: &mut Recorder<'_, '_>) -> Result<NodeId> {
            recorder.tape().push_integers(&[], [self].into_iter())
        }

        fn holds_integers(self, _: &Recorder<'_, '_>) -> bool {
            true
        }
    }
}
