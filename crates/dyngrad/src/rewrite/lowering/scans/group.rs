//! Scans that have the same weights, and so can be rows of the same matrices.

use std::cmp::Reverse;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::layout::{Classes, Layout, is_worth_sharing};
use crate::base::memory::extend;
use crate::rewrite::lowering::Entry;
use crate::tape::operations::{GatherRows, Scan, ScanArg};
use crate::tape::{NodeId, Nodes, Operation, Tape};

/// A group's matrices have no more floats than this, unless a single scan needs them.
const MOST_FLOATS: usize = 1 << 27;

/// One call of a scan.
pub(super) struct Sequence {
    /// Its recorded nodes that are being lowered.
    pub nodes: Nodes,
    /// Lowered.
    pub args: Nodes,
    pub len: usize,
}

pub(super) struct Group {
    /// The longest comes first.
    pub sequences: Vec<Sequence>,
    /// For each, where its steps are among all.
    pub steps: Vec<Range<usize>>,
    pub layout: Layout,
    /// By value of the step: whether it is known before the first, since it does not depend on the state.
    pub is_early: Vec<bool>,
    /// By argument: whether one node serves all rows.
    pub is_common: Vec<bool>,
    /// By part of the state: whether the first position may leave out its products, since it is zeros.
    pub starts_from_zeros: Vec<bool>,
    /// If inputs repeat: the leaders that first have each, and each leader's place among those.
    pub distinct: Option<(Vec<[u32; 2]>, Vec<u32>)>,
}

/// The recorded nodes, and which are known to be equal. Without `entries`, no rows are shared.
#[derive(Clone, Copy)]
pub(super) struct Recorded<'a> {
    pub tape: &'a Tape,
    pub entries: Option<&'a [Entry]>,
}

impl Recorded<'_> {
    /// Calls `visit` with a key for each row of `node`. Rows with equal keys are bound to be equal.
    fn rows(self, entries: &[Entry], node: NodeId, mut visit: impl FnMut(usize, [u32; 2])) {
        let original = |node: NodeId| entries[node as usize].original;
        let (record, args, attributes) = self.tape.whole(&self.tape[node]);
        let count = record.rows as usize;
        match self.tape.operation(node) {
            Some(Operation::GatherRows(_))
                if attributes == [GatherRows::INTERLEAVE, 0]
                    && args.iter().all(|&arg| self.tape[arg].rows == 1) =>
            {
                args.iter().enumerate().for_each(|(row, &arg)| visit(row, [original(arg), 0]))
            }
            Some(Operation::Lookup(_)) if args.len() == 1 && attributes.len() == count => {
                // The source of a lookup may be a value too, whose own rows have keys.
                attributes
                    .iter()
                    .enumerate()
                    .for_each(|(row, &entry)| visit(row, [original(args[0]), !entry]))
            }
            _ => (0..count).for_each(|row| visit(row, [original(node), row as u32])),
        }
    }
}

/// Sorts calls into groups.
pub(super) fn groups(recorded: Recorded<'_>, scan: &Scan, sequences: Vec<Sequence>) -> Vec<Group> {
    let widths = recorded.tape.args(sequences[0].nodes[0]).iter().map(|&arg| recorded.tape[arg].width);
    let widest = widths.chain(scan.step.iter().map(|node| node.width)).max().unwrap_or(0).max(1) as usize;
    let (mut open, mut lists) = (FxHashMap::<Nodes, (usize, usize)>::default(), Vec::<Vec<_>>::new());
    for sequence in sequences {
        let weights = scan.args.iter().zip(&sequence.args).filter(|&(&role, _)| role == ScanArg::Weights);
        let (list, rows) = open.entry(weights.map(|(_, &arg)| arg).collect()).or_insert((lists.len(), 0));
        if *rows > 0 && (*rows + sequence.len) * widest > MOST_FLOATS {
            (*list, *rows) = (lists.len(), 0);
        }
        lists.resize_with(lists.len().max(*list + 1), Vec::new);
        *rows += sequence.len;
        extend(&mut lists[*list], [sequence]);
    }
    lists.into_iter().map(|list| Group::new(recorded, scan, list, widest)).collect()
}

impl Group {
    pub(super) fn leaders_by_level(&self) -> impl Iterator<Item = &[[u32; 2]]> {
        self.layout.levels.iter().map(|level| &self.layout.leaders[level.rows.clone()])
    }

    fn new(recorded: Recorded<'_>, scan: &Scan, mut sequences: Vec<Sequence>, widest: usize) -> Self {
        sequences.sort_by_key(|sequence| Reverse(sequence.len));
        let mut count = 0;
        let steps = Vec::from_iter(sequences.iter().map(|sequence| {
            count += sequence.len;
            count - sequence.len..count
        }));
        let is_common = Vec::from_iter(scan.args.iter().enumerate().map(|(position, &role)| {
            let is_same = || sequences.iter().all(|own| own.args[position] == sequences[0].args[position]);
            role == ScanArg::Weights || (role == ScanArg::Broadcast && is_same())
        }));
        let mut is_early = Vec::from_iter(scan.args.iter().map(|&role| role != ScanArg::State));
        for node in &scan.step {
            is_early.push(node.args.iter().all(|&arg| is_early[arg as usize]));
        }
        let (starts, inputs) = classes(recorded, scan, &sequences, &steps);
        let layout = Layout::new(&steps, starts, &inputs);
        let may_share = is_early[scan.args.len()..].contains(&true) && count * widest <= MOST_FLOATS;
        let distinct = may_share.then(|| distinct_inputs(&layout, &steps, &inputs)).flatten();
        // A later position must reach the weights, as the first would have.
        let starts_from_zeros = Vec::from_iter((0..scan.results.len()).map(|part| {
            let mut distinct =
                sequences.chunk_by(|a, b| a.args[part] == b.args[part]).map(|same| same[0].nodes[0]);
            recorded.entries.is_some()
                && sequences[0].len > 1
                && distinct.all(|node| recorded.tape.is_zeros(recorded.tape.args(node)[part]))
        }));
        Self { sequences, steps, layout, is_early, is_common, starts_from_zeros, distinct }
    }
}

/// A class for each sequence's first state, and for all else that each step reads.
fn classes(
    recorded: Recorded<'_>,
    scan: &Scan,
    sequences: &[Sequence],
    steps: &[Range<usize>],
) -> (Vec<u32>, Vec<u32>) {
    let (count, mut inputs) = (steps[steps.len() - 1].end, Vec::new());
    let Some(entries) = recorded.entries else {
        extend(&mut inputs, 0..count as u32);
        return (vec![0; sequences.len()], inputs);
    };
    let positions =
        |wanted: &'static [ScanArg]| (0..scan.args.len()).filter(move |&at| wanted.contains(&scan.args[at]));
    let by_args = |wanted| {
        let (mut classes, positions) =
            (Classes::with_room(sequences.len()), Vec::from_iter(positions(wanted)));
        let key = |own: &Sequence| positions.iter().map(|&at| own.args[at]).collect::<Nodes>();
        Vec::from_iter(sequences.iter().map(|own| classes.of(key(own))))
    };
    for (own, class) in sequences.iter().zip(by_args(&[ScanArg::Row, ScanArg::Broadcast])) {
        extend(&mut inputs, std::iter::repeat_n(class, own.len));
    }
    for position in positions(&[ScanArg::Sequence]) {
        let mut classes = Classes::with_room(count);
        for (own, steps) in sequences.iter().zip(steps) {
            recorded.rows(entries, recorded.tape.args(own.nodes[0])[position], |row, key| {
                let class = &mut inputs[steps.start + scan.row_at(row, own.len)];
                *class = classes.of((*class, key));
            });
        }
    }
    (by_args(&[ScanArg::State]), inputs)
}

fn distinct_inputs(
    layout: &Layout,
    steps: &[Range<usize>],
    inputs: &[u32],
) -> Option<(Vec<[u32; 2]>, Vec<u32>)> {
    let (mut known, mut firsts, mut places) = (Vec::new(), Vec::new(), Vec::new());
    extend(&mut known, std::iter::repeat_n(u32::MAX, inputs.len()));
    let place = |&leader @ [sequence, time]: &[u32; 2]| {
        let place = &mut known[inputs[steps[sequence as usize].start + time as usize] as usize];
        if *place == u32::MAX {
            *place = firsts.len() as u32;
            extend(&mut firsts, [leader]);
        }
        *place
    };
    extend(&mut places, layout.leaders.iter().map(place));
    is_worth_sharing(firsts.len(), places.len()).then_some((firsts, places))
}
