//! Entries of a parameter, with a gradient that touches only those entries.

use super::indices::Checked;
use super::pullback::Pullback;
use crate::base::error::Result;
use crate::base::shape::Shape;
use crate::plan::{Backward, Needs, Planner, Primitive, Purpose, Region, Regions, Step};
use crate::store::Parameter;
use crate::tape::operations::Lookup;
use crate::tape::{Kind, NodeId, Tape};

fn table(tape: &Tape, lookup: NodeId) -> NodeId {
    tape.args(lookup)[0]
}

fn number(tape: &Tape, lookup: NodeId) -> u32 {
    let Kind::Table(number) = tape[table(tape, lookup)].kind else { unreachable!("a lookup reads a table") };
    number
}

impl Lookup {
    pub(super) fn derive(self, pullback: &mut Pullback<'_>, node: NodeId, gradient: NodeId) -> Result<()> {
        let entries = Checked::of(pullback.tape, node, pullback.tape.attributes(node));
        pullback.give_rows(table(pullback.tape, node), entries, self.entry_len, gradient)
    }

    /// Someone holds the whole table as an expression, and may read its gradient.
    fn inspect(&self, backward: &mut Backward<'_>, batch: &[NodeId]) {
        let (tape, table) = (backward.tape, table(backward.tape, batch[0]));
        let is_vector = tape.shape(table).len() == 1;
        let width = if is_vector { 1 } else { tape[table].width };
        let region = |&entry: &u32| match self.entry_len / width {
            _ if is_vector => Region { column: entry, ..Region::whole(tape, table) },
            rows => Region::rows(table, entry * rows, rows),
        };
        let entries = |&node: &NodeId| backward.planner.known_indices().of(tape, node, tape.attributes(node));
        let regions: Regions = batch.iter().flat_map(entries).map(region).collect();
        let from = backward.incoming(batch, width);
        backward.accumulate(from, &regions, width);
    }
}

impl Primitive for Lookup {
    fn name(&self, _: &Tape, _: NodeId) -> &'static str {
        "lookup"
    }

    fn forward(&self, planner: &mut Planner<'_>, mut batch: &[NodeId]) {
        let tape = planner.tape;
        // The table may have changed between two of the lookups.
        while let Some(&first) = batch.first() {
            let (source, alike);
            source = table(tape, first);
            (alike, batch) =
                batch.split_at(batch.iter().take_while(|&&node| table(tape, node) == source).count());
            let (entries, to) = (planner.indices(alike), planner.results(alike, self.entry_len));
            let (parameter, snapshot) = (number(tape, first), tape.attributes(source)[0]);
            planner.push(Step::Lookup { parameter, snapshot, entries, to });
        }
    }

    fn backward(&self, backward: &mut Backward<'_>, batch: &[NodeId]) {
        let tape = backward.tape;
        for batch in
            batch.chunk_by(|&a, &b| table(tape, a) == table(tape, b) || number(tape, a) == number(tape, b))
        {
            match backward.purpose {
                _ if !backward.wants(table(tape, batch[0])) => {}
                Purpose::Inspect => self.inspect(backward, batch),
                Purpose::Train => {
                    let entries = backward.planner.indices(batch);
                    let from = backward.incoming(batch, self.entry_len);
                    backward.push(Step::AddToEntries { from, parameter: number(tape, batch[0]), entries });
                }
            }
        }
    }

    // The table is updated in place, so the copy is the only record of what was read.
    fn needs(&self) -> Needs {
        Needs { repeatable: false, ..Needs::NOTHING }
    }
}

/// The `entries` come in an array of `shape`.
pub(crate) fn lookup(
    tape: &mut Tape,
    table: &Parameter,
    entries: &Checked,
    shape: &[usize],
) -> Result<NodeId> {
    let (source, entry) = (tape.parameter(table, true)?, &table.shape()[1..]);
    let size = tape.size(&shape.iter().chain(entry).copied().collect::<Shape>())?;
    match entries {
        Checked::Listed(entries) => tape.want_entries(source, entries)?,
        Checked::Computed(_) => tape.want_all_entries(source),
    }
    let key = Lookup { entry_len: entry.iter().product::<usize>() as u32 };
    tape.record(key, tape.group_of(source), size, &entries.args(source), entries.listed())
}
