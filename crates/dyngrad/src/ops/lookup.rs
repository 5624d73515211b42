//! Lookups: entries of a parameter, with a gradient that touches only those entries.

use std::panic::Location;

use smallvec::smallvec;

use super::Indices;
use crate::base::error::fail;
use crate::graph::{Expr, Graph};
use crate::primitives::indices::Checked;
use crate::primitives::lookup::lookup;
use crate::store::Parameter;
use crate::tape::Tape;

impl Graph {
    /// Entries of a table, such as word vectors: NumPy's `table[indices]`.
    ///
    /// From a table of `[entries, width]`, one index gives `[width]` and `n` give `[n, width]`.
    ///
    /// Python: `dg.lookup(table, ids)`.
    #[inline]
    #[track_caller]
    pub fn lookup(&self, table: &Parameter, indices: impl Indices) -> Expr<'_> {
        let call = ("lookup", Location::caller());
        if let Some(substitute) = self.with_recorder(|recorder| recorder.substitute(table)) {
            return self.compose(call.0, || Ok(substitute.take(0, indices)));
        }
        self.record(call.0, |recorder| {
            let indices = indices.to_index_list(recorder)?;
            if let (&[index], [], &[count, ..]) = (&indices.values[..], &indices.shape[..], table.shape())
                && index < count
            {
                let first =
                    |tape: &mut Tape| lookup(tape, table, &Checked::Listed(smallvec![index as u32]), &[]);
                return recorder.tape().push_entry(table, index as u32, first);
            }
            let (name, shape) = (table.name(), table.shape());
            let Some(&count) = shape.first() else {
                fail!(Shape, "table {name:?} is a scalar; expected an axis of entries");
            };
            let entries = indices.below(recorder, call, count, |index| {
                format!("index {index} is out of range for table {name:?} of {shape:?}")
            })?;
            lookup(recorder.tape(), table, &entries, &indices.shape)
        })
    }
}
