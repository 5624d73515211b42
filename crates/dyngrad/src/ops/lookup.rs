//! Entries of a parameter, with a gradient that touches only those entries.

use super::{Family, IndexList, Indices, Needs, Primitive, address_words};
use crate::error::{Result, fail};
use crate::graph::{Expr, Graph, Kind, NodeId, Tape};
use crate::params::Parameter;
use crate::plan::{Backward, Planner, Purpose, Region, Regions, Step};
use crate::shape::Shape;

/// A node's argument is the table, and its details are the entries.
struct Lookup {
    entry_len: u32,
}

fn slot(tape: &Tape, batch: &[NodeId]) -> u32 {
    let Kind::Table(slot) = tape[tape.args(batch[0])[0]].kind else { unreachable!("a lookup reads a table") };
    slot
}

impl Primitive for Lookup {
    fn name(&self, _: &[u32]) -> &'static str {
        "lookup"
    }

    fn forward(&self, planner: &mut Planner<'_>, batch: &[NodeId]) {
        let (entries, to) = (planner.details(batch), planner.results(batch, self.entry_len));
        planner.push(Step::Lookup { parameter: slot(planner.tape, batch), entries, to });
    }

    fn backward(&self, backward: &mut Backward<'_>, batch: &[NodeId]) {
        let (tape, table) = (backward.tape, backward.tape.args(batch[0])[0]);
        if !backward.wants(table) {
            return;
        }
        if backward.purpose == Purpose::Train {
            let entries = backward.planner.details(batch);
            let from = backward.incoming(batch, self.entry_len);
            return backward.push(Step::AddToEntries { from, parameter: slot(tape, batch), entries });
        }
        // Someone holds the whole table as an expression, and may read its gradient.
        let is_vector = tape.shape(table).len() == 1;
        let width = if is_vector { 1 } else { tape[table].width };
        let region = |&entry: &u32| match self.entry_len / width {
            _ if is_vector => Region { column: entry, ..Region::whole(tape, table) },
            rows => Region::rows(table, entry * rows, rows),
        };
        let regions: Regions = batch.iter().flat_map(|&node| tape.details(node)).map(region).collect();
        let from = backward.incoming(batch, width);
        backward.accumulate(from, &regions, width);
    }

    // The table is updated in place, so the copy is the only record of what was read.
    fn needs(&self) -> Needs {
        Needs { repeatable: false, ..Needs::NOTHING }
    }
}

impl Graph {
    /// Entries of a table, such as word vectors: NumPy's `table[indices]`.
    ///
    /// From a table of `[entries, width]`, one index gives `[width]` and `n` give `[n, width]`.
    #[inline]
    #[track_caller]
    pub fn lookup(&self, table: &Parameter, indices: impl Indices) -> Expr<'_> {
        self.record("lookup", |recorder| {
            let indices = indices.to_index_list(recorder)?;
            match (&indices.values[..], &indices.shape[..], table.shape()) {
                (&[index], [], &[count, ..]) if index < count => {
                    recorder.tape().push_entry(table, index as u32, |tape| lookup(tape, table, &indices))
                }
                _ => lookup(recorder.tape(), table, &indices),
            }
        })
    }
}

fn lookup(tape: &mut Tape, table: &Parameter, indices: &IndexList) -> Result<NodeId> {
    let name = table.name();
    let Some((&count, entry)) = table.shape().split_first() else {
        fail!(Shape, "table {name:?} is a scalar; expected an axis of entries");
    };
    let entries = match indices.below(count) {
        Ok(entries) => entries,
        Err(index) => fail!(Index, "index {index} is out of range for table {name:?} of {:?}", table.shape()),
    };
    let source = tape.parameter(table, true)?;
    let size = tape.size(&indices.shape.iter().chain(entry).copied().collect::<Shape>())?;
    let (entry_len, [low, high]) = (entry.iter().product::<usize>() as u32, address_words(table.id()));
    // A constant lookup must not become the twin of one that is trained.
    let key = [Family::Lookup as u32, entry_len, low, high, u32::from(tape.holds_constant)];
    let signature = tape.signatures.intern(&key, || Lookup { entry_len });
    tape.push(Kind::Computed(signature), size, &[source], &entries)
}
