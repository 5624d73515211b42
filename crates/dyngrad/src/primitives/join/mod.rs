//! Operations that only move rows: concatenation, stacking, selection, and the copies that some views need.

mod derivative;

use std::borrow::Cow;

pub(super) use derivative::derive_columns;
use dyngrad_kernels::{Axis, Pattern, Write};
use smallvec::SmallVec;

use super::elementwise::alike;
use super::indices::Checked;
use super::patterns::{self, MANY_ROWS};
use crate::base::error::{Result, fail};
use crate::base::shape::{Shape, resolve_axis, rows_around, split_rows};
use crate::plan::{Backward, Planner, Primitive, Region, Regions, RowSet, Step};
use crate::tape::operations::{GatherRows, JoinColumns};
use crate::tape::{Group, NodeId, Nodes, Tape, row_strides};

impl JoinColumns {
    fn width(&self) -> u32 {
        self.widths.iter().sum()
    }

    fn parts(&self, whole: RowSet) -> impl Iterator<Item = RowSet> {
        self.widths.iter().scan(0, move |column, &width| {
            *column += width;
            Some(whole.columns(*column - width, width))
        })
    }
}

impl Primitive for JoinColumns {
    fn name(&self, _: &Tape, _: NodeId) -> &'static str {
        "concat"
    }

    fn forward(&self, planner: &mut Planner<'_>, batch: &[NodeId]) {
        for batch in patterns::apart(planner.tape, batch) {
            for (arg, to) in self.parts(planner.results(batch, self.width())).enumerate() {
                let from = planner.read_arguments(batch, arg, to.width);
                planner.push(Step::Copy { from, to, write: Write::Set, overlapping: false });
            }
        }
    }

    fn backward(&self, backward: &mut Backward<'_>, batch: &[NodeId]) {
        for batch in patterns::apart(backward.tape, batch) {
            for (arg, from) in self.parts(backward.incoming(batch, self.width())).enumerate() {
                backward.accumulate(from, &Region::arguments(backward.tape, batch, arg), from.width);
            }
        }
    }
}

impl GatherRows {
    /// Whether the node moves by [`patterns`](Self::patterns), and not with the rest of its batch.
    #[inline]
    fn is_large(tape: &Tape, node: NodeId) -> bool {
        tape[node].rows >= MANY_ROWS
            && tape[node].width > 0
            && match tape.attributes(node)[0] {
                Self::INTERLEAVE => {
                    tape[node].rows as usize >= tape.args(node).len() * MANY_ROWS as usize / 4
                }
                mode => mode != Self::PICK,
            }
    }

    /// Each argument that has rows, and where they go.
    fn patterns(planner: &Planner<'_>, node: NodeId) -> Vec<(NodeId, Pattern)> {
        let tape = planner.tape;
        let (args, shape, rows) = (tape.args(node), tape.shape(node), tape[node].rows as usize);
        match *tape.attributes(node) {
            [Self::STRIDED, first, ref strides @ ..] => {
                let axis = |((&len, stride), own): ((&usize, &u32), usize)| Axis {
                    steps: [stride.cast_signed() as isize, own.cast_signed()],
                    ..Axis::strided(len, [0, 0])
                };
                let axes = shape.iter().zip(strides).zip(row_strides(shape)).map(axis).collect();
                vec![(args[0], Pattern { first: [first as usize, 0], axes })]
            }
            [Self::TAKE, axis, ref listed @ ..] => {
                let indices = planner.known_indices().of(tape, node, listed);
                let (blocks, len) = rows_around(tape.shape(args[0]), axis as usize);
                let axes = vec![
                    Axis::strided(
                        blocks as usize,
                        [tape[args[0]].rows, tape[node].rows].map(|rows| (rows / blocks) as usize),
                    ),
                    Axis {
                        listed: [Some(indices.to_vec()), None],
                        ..Axis::strided(indices.len(), [len as usize; 2])
                    },
                    Axis::strided(len as usize, [1, 1]),
                ];
                vec![(args[0], Pattern { first: [0, 0], axes })]
            }
            ref interleave => {
                let (blocks, mut end) = (shape[..interleave[1] as usize].iter().product::<usize>(), 0);
                let pattern = |&arg: &NodeId| {
                    let len = tape[arg].rows as usize / blocks;
                    end += len;
                    let axes = vec![Axis::strided(blocks, [len, rows / blocks]), Axis::strided(len, [1, 1])];
                    (arg, Pattern { first: [0, end - len], axes })
                };
                args.iter().filter(|&&arg| tape[arg].rows > 0).map(pattern).collect()
            }
        }
    }

    /// The large nodes, and the others.
    #[inline]
    fn split<'a>(tape: &Tape, batch: &'a [NodeId]) -> (Vec<NodeId>, Cow<'a, [NodeId]>) {
        if !batch.iter().any(|&node| Self::is_large(tape, node)) {
            return (Vec::new(), batch.into());
        }
        let (large, small): (_, Vec<_>) = batch.iter().partition(|&&node| Self::is_large(tape, node));
        (large, small.into())
    }

    fn sources(planner: &Planner<'_>, batch: &[NodeId]) -> Regions {
        let (tape, mut regions) = (planner.tape, Regions::new());
        for &node in batch.iter().filter(|&&node| tape[node].len() > 0) {
            let (args, shape) = (tape.args(node), tape.shape(node));
            let blocks = |axis: u32| shape[..axis as usize].iter().product::<usize>() as u32;
            match *tape.attributes(node) {
                [Self::STRIDED, first, ref strides @ ..] => {
                    let (leading, step) = (split_rows(shape).0, strides.last().copied().unwrap_or(0));
                    // A region cannot go backwards.
                    let ((outer, count), step) =
                        if step.cast_signed() < 0 { ((leading, 1), 1) } else { (split_rows(leading), step) };
                    regions.extend((0..tape[node].rows / count as u32).map(|mut line| {
                        let mut row = first;
                        for (&extent, stride) in outer.iter().zip(strides).rev() {
                            (row, line) = (
                                row.wrapping_add(stride.wrapping_mul(line % extent as u32)),
                                line / extent as u32,
                            );
                        }
                        Region { step, ..Region::rows(args[0], row, count as u32) }
                    }));
                }
                [Self::TAKE, axis, ref listed @ ..] => {
                    let indices = planner.known_indices().of(tape, node, listed);
                    let (blocks, len) = rows_around(tape.shape(args[0]), axis as usize);
                    for start in (0..blocks).map(|block| block * (tape[args[0]].rows / blocks)) {
                        regions.extend(
                            indices.iter().map(|&index| Region::rows(args[0], start + index * len, len)),
                        );
                    }
                }
                [Self::PICK, ref places @ ..] => {
                    let places = places.as_chunks().0.iter();
                    regions.extend(places.map(|&[arg, row]| Region::rows(args[arg as usize], row, 1)));
                }
                ref interleave => {
                    let blocks = blocks(interleave[1]);
                    for block in 0..blocks {
                        let lens = args.iter().map(|&arg| (arg, tape[arg].rows / blocks));
                        regions.extend(lens.map(|(arg, len)| Region::rows(arg, block * len, len)));
                    }
                }
            }
        }
        regions
    }
}

impl Primitive for GatherRows {
    fn name(&self, tape: &Tape, node: NodeId) -> &'static str {
        ["join", "rearrange", "take", "gather"][tape.attributes(node)[0] as usize]
    }

    fn forward(&self, planner: &mut Planner<'_>, batch: &[NodeId]) {
        let (large, batch) = &Self::split(planner.tape, batch);
        for &node in large {
            for (arg, pattern) in Self::patterns(planner, node) {
                patterns::forward(planner, arg, node, pattern);
            }
        }
        if batch.is_empty() {
            return;
        }
        let from = planner.read(&Self::sources(planner, batch), self.width);
        let to = planner.results(batch, self.width);
        planner.push(Step::Copy { from, to, write: Write::Set, overlapping: false });
    }

    fn backward(&self, backward: &mut Backward<'_>, batch: &[NodeId]) {
        let (large, batch) = &Self::split(backward.tape, batch);
        for &node in large {
            for (arg, pattern) in Self::patterns(&backward.planner, node) {
                patterns::backward(backward, arg, node, pattern.reversed());
            }
        }
        let from = backward.incoming(batch, self.width);
        backward.accumulate(from, &Self::sources(&backward.planner, batch), self.width);
    }
}

/// The shape of every one of `nodes`, which are called `noun`s.
#[inline]
pub(crate) fn common_shape<'t>(tape: &'t Tape, nodes: &[NodeId], noun: &str) -> Result<&'t [usize]> {
    let Some(&first) = nodes.first() else { fail!(Usage, "there are no {noun}s; expected at least one") };
    if let Some(odd) = nodes.iter().position(|&node| !tape.same_shape(node, first)) {
        fail!(Shape, "{noun} {odd} is {:?} but {noun} 0 is {:?}", tape.shape(nodes[odd]), tape.shape(first));
    }
    Ok(tape.shape(first))
}

pub(crate) fn concatenate(tape: &mut Tape, parts: &[NodeId], axis: isize) -> Result<NodeId> {
    let Some(&first) = parts.first() else { fail!(Usage, "there are no parts; expected at least one") };
    let mut shape = Shape::from_slice(tape.shape(first));
    let axis = resolve_axis(axis, shape.len(), &shape)?;
    for (index, &part) in parts.iter().enumerate().skip(1) {
        let (own, first) = (tape.shape(part), tape.shape(first));
        if own.len() != first.len() || (0..own.len()).any(|other| other != axis && own[other] != first[other])
        {
            fail!(Shape, "part {index} is {own:?} but part 0 is {first:?}; only axis {axis} may differ");
        }
        shape[axis] = shape[axis].saturating_add(own[axis]);
    }
    if parts.len() == 1 {
        return Ok(first);
    }
    let parts = &alike(tape, parts)?[..];
    let size = tape.size_like(parts[0], &shape)?;
    if axis + 1 < shape.len() {
        return tape.gather_rows(size, parts, &[GatherRows::INTERLEAVE, axis as u32]);
    }
    let mut widths = SmallVec::new();
    parts.iter().for_each(|&part| widths.push(tape[part].width));
    tape.record(JoinColumns { widths }, Group::Any, size, parts, &[])
}

pub(crate) fn stack(tape: &mut Tape, parts: &[NodeId], axis: isize) -> Result<NodeId> {
    let mut shape = Shape::from_slice(common_shape(tape, parts, "part")?);
    let axis = resolve_axis(axis, shape.len() + 1, &shape)?;
    if axis < shape.len() || shape.is_empty() {
        shape.insert(axis, parts.len());
        let size = tape.size(&shape)?;
        let parts = alike(tape, parts)?;
        return tape.gather_rows(size, &parts, &[GatherRows::INTERLEAVE, axis as u32]);
    }
    shape.push(1);
    let columns: Nodes = parts.iter().map(|&part| tape.reshape(part, &shape)).collect::<Result<_>>()?;
    concatenate(tape, &columns, -1)
}

/// Takes entries of `axis` into a node of `shape`. Only whole rows can be copied, so the last axis is first turned
/// into rows of one.
pub(crate) fn take(
    tape: &mut Tape,
    node: NodeId,
    axis: usize,
    indices: &Checked,
    shape: &[usize],
) -> Result<NodeId> {
    let copy = |tape: &mut Tape, node, axis, shape: &[usize]| {
        let size = tape.size(shape)?;
        tape.gather_rows(size, &indices.args(node), &[&[GatherRows::TAKE, axis], indices.listed()].concat())
    };
    if axis + 1 < tape.shape(node).len() {
        return copy(tape, node, axis as u32, shape);
    }
    let (leading, width) = split_rows(tape.shape(node));
    let (rows, count) = (leading.iter().product(), shape[leading.len()..].iter().product());
    let column = tape.reshape(node, &[rows, width, 1])?;
    let taken = copy(tape, column, 1, &[rows, count, 1])?;
    tape.reshape(taken, shape)
}
