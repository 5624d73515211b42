//! Entries of a parameter, with a gradient that touches only those entries.

use super::{Family, IndexList, Indices, Needs, Primitive, address_words};
use crate::base::error::{Result, fail};
use crate::base::shape::Shape;
use crate::graph::{Expr, Graph, Kind, NodeId, Tape};
use crate::params::Parameter;
use crate::plan::{Backward, Planner, Purpose, Region, Regions, Step};

/// A node's argument is the table, and its details are the entries.
struct Lookup {
    entry_len: u32,
}

fn table(tape: &Tape, lookup: NodeId) -> NodeId {
    tape.args(lookup)[0]
}

fn slot(tape: &Tape, lookup: NodeId) -> u32 {
    let Kind::Table(slot) = tape[table(tape, lookup)].kind else { unreachable!("a lookup reads a table") };
    slot
}

impl Lookup {
    /// Someone holds the whole table as an expression, and may read its gradient.
    fn inspect(&self, backward: &mut Backward<'_>, batch: &[NodeId]) {
        let (tape, table) = (backward.tape, table(backward.tape, batch[0]));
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
}

impl Primitive for Lookup {
    fn name(&self, _: &[u32]) -> &'static str {
        "lookup"
    }

    fn forward(&self, planner: &mut Planner<'_>, mut batch: &[NodeId]) {
        let tape = planner.tape;
        // The table may have changed between two of the lookups.
        while let Some(&first) = batch.first() {
            let (source, alike);
            source = table(tape, first);
            let is_alike = |other| other == source || planner.place_of(other) == planner.place_of(source);
            (alike, batch) =
                batch.split_at(batch.iter().take_while(|&&node| is_alike(table(tape, node))).count());
            let (entries, to) = (planner.details(alike), planner.results(alike, self.entry_len));
            let (parameter, snapshot) = (slot(tape, first), tape.details(source)[0]);
            planner.push(Step::Lookup { parameter, snapshot, entries, to });
        }
    }

    fn backward(&self, backward: &mut Backward<'_>, batch: &[NodeId]) {
        let tape = backward.tape;
        for batch in
            batch.chunk_by(|&a, &b| table(tape, a) == table(tape, b) || slot(tape, a) == slot(tape, b))
        {
            match backward.purpose {
                _ if !backward.wants(table(tape, batch[0])) => {}
                Purpose::Inspect => self.inspect(backward, batch),
                Purpose::Train => {
                    let entries = backward.planner.details(batch);
                    let from = backward.incoming(batch, self.entry_len);
                    backward.push(Step::AddToEntries { from, parameter: slot(tape, batch[0]), entries });
                }
            }
        }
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
    let signature =
        tape.signatures.intern(&[Family::Lookup as u32, entry_len, low, high], || Lookup { entry_len });
    tape.want_entries(source, &entries)?;
    tape.push(Kind::Computed(signature), size, &[source], &entries)
}
