//! Lookups: entries of a parameter, with a gradient that touches only those entries.

use super::{IndexList, Indices};
use crate::base::error::{Result, fail};
use crate::graph::{Expr, Graph};
use crate::primitives::lookup::lookup;
use crate::store::Parameter;
use crate::tape::{NodeId, Tape};

impl Graph {
    /// Entries of a table, such as word vectors: NumPy's `table[indices]`.
    ///
    /// From a table of `[entries, width]`, one index gives `[width]` and `n` give `[n, width]`.
    ///
    /// Python: `dg.lookup(table, ids)`.
    #[inline]
    #[track_caller]
    pub fn lookup(&self, table: &Parameter, indices: impl Indices) -> Expr<'_> {
        self.record("lookup", |recorder| {
            let indices = indices.to_index_list(recorder)?;
            match (&indices.values[..], &indices.shape[..], table.shape()) {
                (&[index], [], &[count, ..]) if index < count => {
                    recorder
                        .tape()
                        .push_entry(table, index as u32, |tape| checked_lookup(tape, table, &indices))
                }
                _ => checked_lookup(recorder.tape(), table, &indices),
            }
        })
    }
}

fn checked_lookup(tape: &mut Tape, table: &Parameter, indices: &IndexList) -> Result<NodeId> {
    let name = table.name();
    let Some(&count) = table.shape().first() else {
        fail!(Shape, "table {name:?} is a scalar; expected an axis of entries");
    };
    let entries = match indices.below(count) {
        Ok(entries) => entries,
        Err(index) => fail!(Index, "index {index} is out of range for table {name:?} of {:?}", table.shape()),
    };
    lookup(tape, table, &entries, &indices.shape)
}
