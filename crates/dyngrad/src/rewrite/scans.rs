//! Unrolls scans. Those that can run together become one node for each node of the step at each position, with a row
//! for each sequence that is still going on. So planning takes as long for a batch of sequences as for the longest.

use std::cmp::Reverse;

use super::replacements::{Fate, Rewriter};
use crate::base::error::Result;
use crate::base::memory::check_fits;
use crate::tape::operations::{GatherRows, Scan, ScanArg};
use crate::tape::{NodeId, Nodes, Operation, Tape};

/// About what a row takes in the lists that pick it.
const ROW_BYTES: usize = 64;

fn scan_of(tape: &Tape, node: NodeId) -> Option<&Scan> {
    if let Operation::Scan(scan) = tape.operation(node)? { Some(scan) } else { None }
}

/// Replaces the scans from `first` on, and all that is made from them.
pub(super) fn unroll(rewriter: &mut Rewriter<'_>, first: NodeId) -> Result<()> {
    // By node: the most scans on a path to it, counting itself. Scans of one depth are independent.
    let (tape, mut depths) = (&*rewriter.tape, Vec::<u32>::new());
    for node in first..tape.len() {
        let below =
            tape.args(node).iter().filter_map(|arg| Some(depths[arg.checked_sub(first)? as usize])).max();
        depths.push(below.unwrap_or(0) + u32::from(scan_of(tape, node).is_some()));
    }
    let depth = |node: NodeId| depths[(node - first) as usize];
    let mut later = Vec::from_iter((first..tape.len()).filter(|&node| depth(node) > 0));
    later.sort_by_key(|&node| depth(node));
    for nodes in later.chunk_by(|&a, &b| depth(a) == depth(b)) {
        let tape = &*rewriter.tape;
        let is_first_part = |&node: &NodeId| scan_of(tape, node).is_some() && tape.attributes(node) == [0];
        let mut scans = Vec::from_iter(nodes.iter().copied().filter(is_first_part).map(|node| {
            let args = scan_of(tape, node).into_iter().flat_map(|scan| &scan.args).zip(tape.args(node));
            let weights: Nodes =
                args.filter(|&(&role, _)| role == ScanArg::Weights).map(|(_, &arg)| arg).collect();
            ((tape.signature(node), weights), Reverse(tape[node].rows), node)
        }));
        scans.sort_unstable();
        for group in scans.chunk_by(|a, b| a.0 == b.0) {
            unroll_together(rewriter, &Vec::from_iter(group.iter().map(|&(.., node)| node)))?;
        }
        for &node in nodes {
            if rewriter.fate(node) == Fate::Kept {
                let copy = rewriter.copy(node, &replaced_args(rewriter, node))?;
                rewriter.settle(node, Fate::Same(copy));
            }
        }
    }
    Ok(())
}

fn replaced_args(rewriter: &Rewriter<'_>, node: NodeId) -> Nodes {
    let replaced = |&arg: &NodeId| if let Fate::Same(copy) = rewriter.fate(arg) { copy } else { arg };
    rewriter.tape.args(node).iter().map(replaced).collect()
}

/// `scans` have one signature and the same weights, and the longest comes first.
fn unroll_together(rewriter: &mut Rewriter<'_>, scans: &[NodeId]) -> Result<()> {
    let args = Vec::from_iter(scans.iter().map(|&node| replaced_args(rewriter, node)));
    let tape = &mut *rewriter.tape;
    let scan = scan_of(tape, scans[0]).expect("they are scans").clone();
    let lens = Vec::from_iter(scans.iter().map(|&node| tape[node].rows));
    check_fits(lens.iter().map(|&len| len as usize).sum(), ROW_BYTES)?;
    // By step: the sequences that are still going on.
    let counts = Vec::from_iter((0..lens[0]).map(|time| lens.partition_point(|&len| len > time)));
    let row_at = |time: u32, len: u32| if scan.backwards { len - 1 - time } else { time };

    let mut values = Vec::with_capacity(scan.args.len() + scan.step.len());
    let mut has_rows = Vec::new();
    for (position, &role) in scan.args.iter().enumerate() {
        let own = Vec::from_iter(args.iter().map(|args| args[position]));
        let is_common =
            role == ScanArg::Weights || (role == ScanArg::Broadcast && own.iter().all(|&arg| arg == own[0]));
        has_rows.push(!is_common);
        values.push(match role {
            _ if is_common => own[0],
            ScanArg::Sequence => {
                let places = (0..).zip(&counts).flat_map(|(time, &count)| {
                    (0..).zip(&lens[..count]).map(move |(sequence, &len)| [sequence, row_at(time, len)])
                });
                pick(tape, &own, places)?
            }
            _ => pick(tape, &own, (0..own.len() as u32).map(|sequence| [sequence, 0]))?,
        });
    }
    let (packed, mut done) = (values.clone(), 0);
    let mut states = vec![Vec::with_capacity(counts.len()); scan.results.len()];
    for &count in &counts {
        for (position, value) in values.iter_mut().enumerate().filter(|&(position, _)| has_rows[position]) {
            if scan.args[position] == ScanArg::Sequence {
                *value = tape.slice(packed[position], 0, done, count)?;
            } else if tape[*value].rows as usize > count {
                *value = tape.slice(*value, 0, 0, count)?;
            }
        }
        let results = scan.record_step(tape, &mut values, count)?;
        states.iter_mut().zip(results).for_each(|(states, result)| states.push(result));
        done += count;
    }
    for (sequence, (&first, &len)) in (0..).zip(scans.iter().zip(&lens)) {
        for (node, states) in (first..).zip(&states) {
            let places = (0..len).map(|row| [row_at(row, len), sequence]);
            let picked = pick(rewriter.tape, &states[..len as usize], places)?;
            rewriter.settle(node, Fate::Same(picked));
        }
    }
    Ok(())
}

/// A matrix of single rows. Each place is a position among the `sources`, and a row.
pub(super) fn pick(
    tape: &mut Tape,
    sources: &[NodeId],
    places: impl Iterator<Item = [u32; 2]>,
) -> Result<NodeId> {
    let attributes = Vec::from_iter([GatherRows::PICK].into_iter().chain(places.flatten()));
    let size = tape.size(&[attributes.len() / 2, tape[sources[0]].width as usize])?;
    tape.gather_rows(size, sources, &attributes)
}
