//! Operations that only move rows: concatenation, stacking, and the copies that some views need.

use dyngrad_kernels::Write;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::view::reshape;
use super::{Family, INDEX_BYTES, Primitive, Role};
use crate::base::error::{Result, fail};
use crate::base::memory::check_fits;
use crate::base::shape::{Shape, resolve_axis, rows_around, split_rows};
use crate::graph::{Expr, Graph, Kind, NodeId, Nodes, Recorder, Size, Tape};
use crate::plan::{Backward, Planner, Region, Regions, Rows, Step};

/// Arguments of these widths, side by side.
struct JoinColumns {
    widths: Vec<u32>,
}

impl JoinColumns {
    fn width(&self) -> u32 {
        self.widths.iter().sum()
    }

    fn parts(&self, whole: Rows) -> impl Iterator<Item = Rows> {
        self.widths.iter().scan(0, move |column, &width| {
            *column += width;
            Some(whole.columns(*column - width, width))
        })
    }
}

impl Primitive for JoinColumns {
    fn name(&self, _: &[u32]) -> &'static str {
        "concat"
    }

    fn forward(&self, planner: &mut Planner<'_>, batch: &[NodeId]) {
        for (arg, to) in self.parts(planner.results(batch, self.width())).enumerate() {
            let from = planner.read_arguments(batch, arg, to.width);
            planner.push(Step::Copy { from, to, write: Write::Set, overlapping: false });
        }
    }

    fn backward(&self, backward: &mut Backward<'_>, batch: &[NodeId]) {
        for (arg, from) in self.parts(backward.incoming(batch, self.width())).enumerate() {
            backward.accumulate(from, &Region::arguments(backward.tape, batch, arg), from.width);
        }
    }

    fn role(&self) -> Role<'_> {
        Role::JoinColumns
    }
}

/// Whole rows of the arguments, one after another. Neither their number nor the arguments' is in the
/// signature. A node's details are one of the modes below, and then what that mode lists.
struct GatherRows {
    width: u32,
}

/// An axis. The arguments take turns, once for each entry of the axes before it.
const INTERLEAVE: u32 = 0;
/// The first row, and then the distance in rows between the entries of each axis but the last.
const STRIDED: u32 = 1;
/// An axis, and then the entries of it to take.
const TAKE: u32 = 2;
/// For each row, an argument and a row of it.
const PICK: u32 = 3;

impl GatherRows {
    fn sources(tape: &Tape, batch: &[NodeId]) -> Regions {
        let mut regions = Regions::new();
        for &node in batch.iter().filter(|&&node| tape[node].len() > 0) {
            let (args, shape) = (tape.args(node), tape.shape(node));
            let blocks = |axis: u32| shape[..axis as usize].iter().product::<usize>() as u32;
            match *tape.details(node) {
                [STRIDED, first, ref strides @ ..] => {
                    let (outer, count) = split_rows(split_rows(shape).0);
                    let step = strides.last().copied().unwrap_or(0);
                    regions.extend((0..tape[node].rows / count as u32).map(|mut line| {
                        let mut row = first;
                        for (&extent, stride) in outer.iter().zip(strides).rev() {
                            (row, line) = (row + line % extent as u32 * stride, line / extent as u32);
                        }
                        Region { step, ..Region::rows(args[0], row, count as u32) }
                    }));
                }
                [TAKE, axis, ref indices @ ..] => {
                    let (blocks, len) = rows_around(tape.shape(args[0]), axis as usize);
                    for start in (0..blocks).map(|block| block * (tape[args[0]].rows / blocks)) {
                        regions.extend(
                            indices.iter().map(|&index| Region::rows(args[0], start + index * len, len)),
                        );
                    }
                }
                [PICK, ref places @ ..] => {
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

    fn record(tape: &mut Tape, size: Size, args: &[NodeId], details: &[u32]) -> Result<NodeId> {
        let width = tape[args[0]].width;
        let signature = tape.signatures.intern(&[Family::GatherRows as u32, width], || Self { width });
        tape.push(Kind::Computed(signature), size, args, details)
    }
}

impl Primitive for GatherRows {
    fn name(&self, details: &[u32]) -> &'static str {
        ["join", "rearrange", "take", "gather"][details[0] as usize]
    }

    fn forward(&self, planner: &mut Planner<'_>, batch: &[NodeId]) {
        let from = planner.read(&Self::sources(planner.tape, batch), self.width);
        let to = planner.results(batch, self.width);
        planner.push(Step::Copy { from, to, write: Write::Set, overlapping: false });
    }

    fn backward(&self, backward: &mut Backward<'_>, batch: &[NodeId]) {
        let from = backward.incoming(batch, self.width);
        backward.accumulate(from, &Self::sources(backward.tape, batch), self.width);
    }
}

/// `node` with its rows next to one another.
pub(super) fn copy(tape: &mut Tape, node: NodeId) -> Result<NodeId> {
    GatherRows::record(tape, tape.size_of(node), &[node], &[INTERLEAVE, 0])
}

/// For each axis but the last, the rows between its entries.
pub(super) fn row_strides(shape: &[usize]) -> Shape {
    let leading = split_rows(shape).0;
    (1..=leading.len()).map(|next| leading[next..].iter().product()).collect()
}

/// Rows of `node` from row `first` on, as a node of `size` with these [`row_strides`]. They may repeat.
pub(super) fn copy_strided(
    tape: &mut Tape,
    node: NodeId,
    size: Size,
    first: usize,
    strides: &[usize],
) -> Result<NodeId> {
    let details: SmallVec<[u32; 9]> =
        [STRIDED, first as u32].into_iter().chain(strides.iter().map(|&stride| stride as u32)).collect();
    GatherRows::record(tape, size, &[node], &details)
}

/// The listed entries of an axis that is not the last, as a node of `size`.
pub(super) fn copy_entries(
    tape: &mut Tape,
    node: NodeId,
    size: Size,
    axis: u32,
    indices: &[u32],
) -> Result<NodeId> {
    GatherRows::record(tape, size, &[node], &[&[TAKE, axis], indices].concat())
}

#[inline]
pub(super) fn resolve_all(recorder: &Recorder<'_, '_>, exprs: &[Expr<'_>]) -> Result<Nodes> {
    let mut nodes = Nodes::with_capacity(exprs.len());
    for &expr in exprs {
        nodes.push(recorder.resolve(expr)?);
    }
    Ok(nodes)
}

/// The shape of every one of `nodes`, which are called `noun`s.
pub(super) fn common_shape(tape: &Tape, nodes: &[NodeId], noun: &str) -> Result<Shape> {
    let Some(&first) = nodes.first() else { fail!(Usage, "there are no {noun}s; expected at least one") };
    if let Some(odd) = nodes.iter().position(|&node| !tape.same_shape(node, first)) {
        fail!(Shape, "{noun} {odd} is {:?} but {noun} 0 is {:?}", tape.shape(nodes[odd]), tape.shape(first));
    }
    Ok(tape.shape(first).into())
}

fn concatenate(tape: &mut Tape, parts: &[NodeId], axis: isize) -> Result<NodeId> {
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
    let size = tape.size(&shape)?;
    if axis + 1 < shape.len() {
        return GatherRows::record(tape, size, parts, &[INTERLEAVE, axis as u32]);
    }
    let mut key = SmallVec::<[u32; 8]>::new();
    key.push(Family::JoinColumns as u32);
    parts.iter().for_each(|&part| key.push(tape[part].width));
    let signature = tape.signatures.intern(&key, || JoinColumns { widths: key[1..].to_vec() });
    tape.push(Kind::Computed(signature), size, parts, &[])
}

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
            let (shape, mut args, mut details) = ([places.len(), width], Nodes::new(), vec![PICK]);
            let mut arg_of = FxHashMap::default();
            for [matrix, row] in places {
                let arg = *arg_of.entry(matrix).or_insert(args.len() as u32);
                if arg as usize == args.len() {
                    args.push(recorder.resolve(matrices(matrix))?);
                }
                details.extend([arg, row]);
            }
            let tape = recorder.tape();
            if args.is_empty() {
                return tape.push_filled(&shape, 0.0);
            }
            let size = tape.size(&shape)?;
            GatherRows::record(tape, size, &args, &details)
        })
    }

    /// Joins expressions along an existing axis. Their other axes must agree.
    #[track_caller]
    pub fn concat<'g>(&'g self, parts: impl IntoIterator<Item = Expr<'g>>, axis: isize) -> Expr<'g> {
        let parts: SmallVec<[_; 8]> = parts.into_iter().collect();
        self.record("concat", |recorder| {
            let parts = resolve_all(recorder, &parts)?;
            concatenate(recorder.tape(), &parts, axis)
        })
    }

    /// Joins expressions of one shape along a new axis, which is axis number `axis` of the result.
    #[track_caller]
    pub fn stack<'g>(&'g self, parts: impl IntoIterator<Item = Expr<'g>>, axis: isize) -> Expr<'g> {
        let parts: SmallVec<[_; 8]> = parts.into_iter().collect();
        self.record("stack", |recorder| {
            let parts = resolve_all(recorder, &parts)?;
            let tape = recorder.tape();
            let mut shape = common_shape(tape, &parts, "part")?;
            let axis = resolve_axis(axis, shape.len() + 1, &shape)?;
            if axis < shape.len() || shape.is_empty() {
                shape.insert(axis, parts.len());
                let size = tape.size(&shape)?;
                return GatherRows::record(tape, size, &parts, &[INTERLEAVE, axis as u32]);
            }
            shape.push(1);
            let columns: Nodes =
                parts.iter().map(|&part| reshape(tape, part, &shape)).collect::<Result<_>>()?;
            concatenate(tape, &columns, -1)
        })
    }
}
