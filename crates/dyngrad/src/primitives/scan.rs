//! A step that is repeated along sequences, as one node for each part of its state.

use std::ops::Range;

use super::pullback::Pullback;
use crate::base::error::Result;
use crate::plan::{Backward, Planner, Primitive};
use crate::tape::operations::{GatherRows, Scan, ScanArg, ScanNode, ScanOutput};
use crate::tape::{Group, Kind, NodeId, Nodes, Operation, Reading, Tape};

impl Primitive for Scan {
    fn name(&self, _: &Tape, _: NodeId) -> &'static str {
        "scan"
    }

    fn forward(&self, _: &mut Planner<'_>, _: &[NodeId]) {
        unreachable!("a scan is unrolled first");
    }

    fn backward(&self, _: &mut Backward<'_>, _: &[NodeId]) {
        unreachable!("a scan is unrolled first");
    }

    fn is_product(&self) -> bool {
        true
    }

    fn is_recurrence(&self) -> bool {
        true
    }
}

impl Scan {
    /// Records the step for one row of the arguments in `values`, whose state it replaces. Gives the new state.
    fn record_step(&self, tape: &mut Tape, values: &mut Vec<NodeId>) -> Result<Nodes> {
        for node in &self.step {
            let (args, shape): (Nodes, _) =
                (node.args.iter().map(|&arg| values[arg as usize]).collect(), [1, node.width as usize]);
            values.push(match node.kind {
                Kind::Part(column) => tape.slice(args[0], 1, column as usize, shape[1])?,
                kind => {
                    let size = tape.size(&shape)?.of_type(node.dtype);
                    let has_axis = matches!(kind, Kind::Computed(own) if matches!(tape.signatures[own].operation, Operation::AlongAxis(_)));
                    tape.push(kind, size, &args, if has_axis { &[1] } else { &[] })?
                }
            });
        }
        let results: Nodes = self.results.iter().map(|&result| values[result as usize]).collect();
        values[..results.len()].copy_from_slice(&results);
        values.truncate(self.args.len());
        Ok(results)
    }

    /// Records the steps one by one, to be differentiated in place of all the scan's nodes.
    pub(super) fn derive(&self, pullback: &mut Pullback<'_>, node: NodeId, gradient: NodeId) -> Result<()> {
        let (first, args) = (node - pullback.tape.attributes(node)[0], pullback.args(node));
        let len = pullback.tape[args[self.results.len()]].rows as usize;
        let gradient_of = |part| if part == node { Ok(Some(gradient)) } else { pullback.take_gradient(part) };
        let gradients = (first..).take(self.node_count()).map(gradient_of).collect::<Result<Vec<_>>>()?;
        let mut values = Vec::new();
        for (&role, &arg) in self.args.iter().zip(&args) {
            let row = [1, pullback.tape[arg].width as usize];
            values.push(if matches!(role, ScanArg::State | ScanArg::Row) {
                pullback.reshape(arg, &row)?
            } else {
                arg
            });
        }
        for row in (0..len).map(|time| self.row_at(time, len)) {
            for position in (0..args.len()).filter(|&position| self.args[position] == ScanArg::Sequence) {
                values[position] = pullback.tape.slice(args[position], 0, row, 1)?;
            }
            for (part, gradient) in self.record_step(pullback.tape, &mut values)?.into_iter().zip(&gradients)
            {
                let own = match *gradient {
                    Some(gradient) if self.output != ScanOutput::LastOfFirst => {
                        pullback.tape.slice(gradient, 0, row, 1)?
                    }
                    Some(gradient) if row == self.row_at(len - 1, len) => {
                        pullback.reshape(gradient, &[1, pullback.tape[gradient].width as usize])?
                    }
                    _ => continue,
                };
                pullback.substitute(part, own)?;
            }
        }
        Ok(())
    }
}

/// The first step of a scan, as it has been recorded.
pub(crate) struct FirstStep<'a> {
    pub nodes: Range<NodeId>,
    /// The nodes that it has read as its state and as its row of each sequence. All differ.
    pub state: &'a [NodeId],
    pub rows: &'a [NodeId],
    pub results: &'a [NodeId],
}

/// A scan and its arguments.
pub(crate) struct Pattern(Scan, Nodes);

impl FirstStep<'_> {
    /// The scan that repeats it, if each of its nodes is one row that could as well be a row of a matrix.
    pub(crate) fn repeated(
        &self,
        tape: &Tape,
        sequences: &[NodeId],
        backwards: bool,
        output: ScanOutput,
    ) -> Option<Pattern> {
        let is_vector = |&node: &NodeId| tape[node].rank() == 1;
        if !self.state.iter().chain(self.rows).all(is_vector) {
            return None;
        }
        let state = self.state.iter().map(|&part| (part, ScanArg::State));
        let mut args = Vec::from_iter(state.chain(self.rows.iter().map(|&row| (row, ScanArg::Sequence))));
        // Counted from the end, until the number of arguments is known.
        let mut number = |node: NodeId, reading: Reading| {
            let role = match reading {
                Reading::Row => ScanArg::Row,
                Reading::Broadcast => ScanArg::Broadcast,
                Reading::Whole => ScanArg::Weights,
            };
            let changes =
                self.nodes.contains(&node) || self.state.contains(&node) || self.rows.contains(&node);
            if (role == ScanArg::Weights && changes) || (role != ScanArg::Weights && tape[node].rows != 1) {
                return None;
            }
            if self.nodes.contains(&node) {
                return Some(!(node - self.nodes.start));
            }
            let known = args.iter().position(|&(other, own)| other == node && (changes || own == role));
            Some(known.unwrap_or_else(|| {
                args.push((node, role));
                args.len() - 1
            }) as u32)
        };
        let mut step = Vec::new();
        for node in self.nodes.clone() {
            let own = &tape[node];
            let kind = match own.kind {
                Kind::Computed(_) if !tape.args(node).is_empty() => own.kind,
                Kind::Reshape if own.width == tape[tape.args(node)[0]].width => Kind::Part(0),
                _ => Kind::Part(tape.columns_behind(node)?.1),
            };
            let reading =
                |position| if own.is_view() { Some(Reading::Row) } else { tape.reading(node, position) };
            let args =
                tape.args(node).iter().enumerate().map(|(position, &arg)| number(arg, reading(position)?));
            step.push(ScanNode {
                kind,
                width: own.width,
                dtype: own.dtype(),
                args: args.collect::<Option<_>>()?,
            });
        }
        let mut results: Vec<_> =
            self.results.iter().map(|&result| number(result, Reading::Row)).collect::<Option<_>>()?;
        let numbers = step.iter_mut().flat_map(|node| &mut node.args).chain(&mut results);
        numbers
            .filter(|number| **number as usize >= args.len())
            .for_each(|number| *number = args.len() as u32 + !*number);
        let mut nodes: Nodes = args.iter().map(|&(node, _)| node).collect();
        nodes[self.state.len()..][..sequences.len()].copy_from_slice(sequences);
        let is_all_rows = self.nodes.clone().all(|node| tape[node].rows == 1);
        is_all_rows.then(|| {
            Pattern(
                Scan {
                    args: args.into_iter().map(|(_, role)| role).collect(),
                    step,
                    results,
                    gathers: Vec::new(),
                    backwards,
                    output,
                },
                nodes,
            )
        })
    }
}

pub(crate) fn scan(tape: &mut Tape, Pattern(mut scan, args): Pattern) -> Result<Nodes> {
    let widths = Vec::from_iter(
        args.iter().map(|&arg| tape[arg].width).chain(scan.step.iter().map(|node| node.width)),
    );
    scan.gathers
        .extend(widths.into_iter().map(|width| tape.signatures.intern(GatherRows { width }, Group::Any)));
    let (count, sequence, output) = (scan.node_count(), scan.results.len(), scan.output);
    let kind = Kind::Computed(tape.signatures.intern(scan, Group::Any));
    (0..count).map(|part| push_part(tape, kind, &args, (part, output), args[sequence])).collect()
}

/// The scan `like`, of a single node, for another `sequence`, if that and the `widths` of the state suit it.
#[inline]
pub(crate) fn scan_again(
    tape: &mut Tape,
    like: NodeId,
    sequence: NodeId,
    widths: &[Option<usize>],
) -> Result<Option<NodeId>> {
    let (Some(Operation::Scan(scan)), mut args) = (tape.operation(like), Nodes::from_slice(tape.args(like)))
    else {
        return Ok(None);
    };
    let is_same_state = args[..scan.results.len()]
        .iter()
        .map(|&part| tape[part].width as usize)
        .eq(widths.iter().map_while(|&width| width));
    let (old, new) = (&tape[std::mem::replace(&mut args[scan.results.len()], sequence)], &tape[sequence]);
    if (old.rank(), old.width, old.dtype()) != (new.rank(), new.width, new.dtype())
        || new.rows == 0
        || !is_same_state
    {
        return Ok(None);
    }
    push_part(tape, tape[like].kind, &args, (0, scan.output), sequence).map(Some)
}

#[inline]
fn push_part(
    tape: &mut Tape,
    kind: Kind,
    args: &[NodeId],
    (part, output): (usize, ScanOutput),
    sequence: NodeId,
) -> Result<NodeId> {
    let size = match output {
        ScanOutput::LastOfFirst => tape.size_of(args[part]),
        _ => tape.size_like(args[part], &[tape[sequence].rows as usize, tape[args[part]].width as usize])?,
    };
    tape.push(kind, size, args, &[part as u32])
}
