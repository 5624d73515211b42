//! Concatenation and stacking.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::INDEX_BYTES;
use crate::base::memory::check_fits;
use crate::graph::{Expr, Graph};
use crate::primitives::join::{concatenate, stack};
use crate::tape::Nodes;
use crate::tape::operations::GatherRows;

/// Joins expressions along their last axis: `concat([left, right])`.
///
/// [`Graph::concat`] takes any axis and any iterator.
#[track_caller]
pub fn concat<const N: usize>(parts: [Expr<'_>; N]) -> Expr<'_> {
    const { assert!(N > 0, "concat needs at least one part") };
    parts[0].graph().concat(parts, -1)
}

impl Graph {
    /// A matrix of single rows from `matrices` of `width`. Each place is a position among those, and a row.
    pub(crate) fn gather_rows<'g>(
        &'g self,
        matrices: impl Fn(u32) -> Expr<'g>,
        places: impl ExactSizeIterator<Item = [u32; 2]>,
        width: usize,
    ) -> Expr<'g> {
        self.record("gather", |recorder| {
            check_fits(places.len(), INDEX_BYTES)?;
            let (shape, mut args, mut attributes) =
                ([places.len(), width], Nodes::new(), vec![GatherRows::PICK]);
            let mut arg_of = FxHashMap::default();
            for [matrix, row] in places {
                let arg = *arg_of.entry(matrix).or_insert(args.len() as u32);
                if arg as usize == args.len() {
                    args.push(recorder.resolve(matrices(matrix))?);
                }
                attributes.extend([arg, row]);
            }
            let tape = recorder.tape();
            if args.is_empty() {
                return tape.push_filled(&shape, 0.0);
            }
            let size = tape.size(&shape)?;
            tape.gather_rows(size, &args, &attributes)
        })
    }

    /// Joins expressions along an existing axis. Their other axes must agree.
    ///
    /// Python: `concat(parts, axis=0)`.
    #[track_caller]
    pub fn concat<'g>(&'g self, parts: impl IntoIterator<Item = Expr<'g>>, axis: isize) -> Expr<'g> {
        let parts: SmallVec<[_; 8]> = parts.into_iter().collect();
        self.record("concat", |recorder| {
            let parts = recorder.nodes(&parts)?;
            concatenate(recorder.tape(), &parts, axis)
        })
    }

    /// Joins expressions of one shape along a new axis, which is axis number `axis` of the result.
    ///
    /// Python: `stack(parts, axis=0)`.
    #[track_caller]
    pub fn stack<'g>(&'g self, parts: impl IntoIterator<Item = Expr<'g>>, axis: isize) -> Expr<'g> {
        let parts: SmallVec<[_; 8]> = parts.into_iter().collect();
        self.record("stack", |recorder| {
            let parts = recorder.nodes(&parts)?;
            stack(recorder.tape(), &parts, axis)
        })
    }
}
