//! Rows times a matrix. A single product is planned as the simplest case of merged ones.

mod derivative;

use std::ops::Range;

use dyngrad_kernels::{Binary, Write};
use smallvec::{SmallVec, smallvec};

use super::elementwise::{binary, multiply};
use super::sum::sum_columns;
use super::transpose::transpose;
use crate::base::error::{Result, fail};
use crate::base::shape::{Shape, broadcast};
use crate::plan::{
    Backward, LoweredTape, Needs, Planner, Primitive, Region, RowSet, Span, Start, Step, SumOfProducts, Term,
};
use crate::tape::operations::{Columns, Product, ProductSum, ProductTerm, Products};
use crate::tape::{Group, NodeId, Tape};

/// A narrower matrix would leave most of a packed panel empty.
const FEWEST_OUTPUTS: u32 = 8;

/// Nodes that have the same weights, and so make one matrix product.
struct SameWeights {
    leader: NodeId,
    first: u32,
    count: u32,
}

impl SameWeights {
    fn of(&self, rows: RowSet) -> RowSet {
        rows.slice(self.first, self.count)
    }
}

impl From<Product> for Products {
    fn from(Product { depth, width, has_bias, transposed }: Product) -> Self {
        let terms = vec![ProductTerm { input: 0, weights: 1, first_row: 0, transposed }];
        let addends = Vec::from_iter(has_bias.then_some(Columns { arg: 2, first: 0 }));
        Self {
            inputs: vec![(Columns { arg: 0, first: 0 }, depth)],
            sums: vec![ProductSum { width, terms, addends }],
        }
    }
}

impl Products {
    fn width(&self) -> u32 {
        self.sums.iter().map(|block| block.width).sum()
    }

    /// Each block with its columns of `rows`.
    fn sums_of(&self, rows: RowSet) -> impl Iterator<Item = (&ProductSum, RowSet)> {
        self.sums.iter().scan(0, move |column, block| {
            *column += block.width;
            Some((block, rows.columns(*column - block.width, block.width)))
        })
    }

    fn weights(&self, tape: &LoweredTape, node: NodeId, term: &ProductTerm) -> Region {
        let weights = tape.args(node)[term.weights];
        if term.transposed {
            Region::whole(tape, weights)
        } else {
            Region::rows(weights, term.first_row, self.inputs[term.input].1)
        }
    }

    /// Orders the batch so that nodes with the same weights are adjacent. Most batches are one group.
    fn group<I: Ord>(
        &self,
        tape: &LoweredTape,
        batch: &[NodeId],
        identity: impl Fn(NodeId) -> I,
    ) -> (SmallVec<[NodeId; 16]>, SmallVec<[SameWeights; 1]>) {
        if let &[node] = batch {
            return (
                smallvec![node],
                smallvec![SameWeights { leader: node, first: 0, count: tape[node].rows }],
            );
        }
        let terms = self.sums.iter().flat_map(|block| &block.terms);
        let mut positions: SmallVec<[usize; 8]> = terms.map(|term| term.weights).collect();
        positions.dedup();
        let mut nodes = SmallVec::<[NodeId; 16]>::from_slice(batch);
        let leader = tape.args(batch[0]);
        if batch.iter().all(|&node| positions.iter().all(|&at| tape.args(node)[at] == leader[at])) {
            let count = batch.iter().map(|&node| tape[node].rows).sum();
            return (nodes, smallvec![SameWeights { leader: batch[0], first: 0, count }]);
        }
        let weights = |node: NodeId| positions.iter().map(move |&at| tape.args(node)[at]).map(&identity);
        let compare = |&a: &NodeId, &b: &NodeId| weights(a).cmp(weights(b));
        nodes.sort_by(compare);
        let mut first = 0;
        let groups = nodes.chunk_by(|a, b| compare(a, b).is_eq()).map(|group| {
            let count = group.iter().map(|&node| tape[node].rows).sum();
            first += count;
            SameWeights { leader: group[0], first: first - count, count }
        });
        let groups = groups.filter(|group| group.count > 0).collect();
        (nodes, groups)
    }

    fn read_inputs(&self, planner: &mut Planner<'_>, batch: &[NodeId]) -> SmallVec<[RowSet; 4]> {
        self.inputs.iter().map(|&(input, width)| planner.read_broadcast(batch, input, width)).collect()
    }

    /// Emits `input's gradient = Σ gradient · weightsᵀ` for every input at once.
    fn backward_to_inputs(
        &self,
        backward: &mut Backward<'_>,
        batch: &[NodeId],
        groups: &[SameWeights],
        gradients: RowSet,
    ) {
        let mut blocks = SmallVec::<[SumOfProducts; 4]>::new();
        for (index, &(input, width)) in self.inputs.iter().enumerate() {
            let regions = Region::broadcast(backward.tape, batch, input);
            let Some(target) = backward.target(&regions, width) else { continue };
            for group in groups {
                let mut terms = SmallVec::<[Term; 4]>::new();
                for (block, gradient) in self.sums_of(group.of(gradients)) {
                    for term in block.terms.iter().filter(|term| term.input == index) {
                        let weights = backward
                            .planner
                            .weights(self.weights(backward.tape, group.leader, term), !term.transposed);
                        terms.push(Term { input: gradient, weights });
                    }
                }
                let start = if target.write == Write::Add { Start::Output } else { Start::Zero };
                let terms = Span::of(&mut backward.planner.plan.terms, terms);
                blocks.push(SumOfProducts { terms, start, output: group.of(target.rows) });
            }
        }
        if !blocks.is_empty() {
            let blocks = Span::of(&mut backward.planner.plan.blocks, blocks);
            backward.push(Step::Products { blocks });
        }
    }
}

impl Primitive for Products {
    fn name(&self, _: &Tape, _: NodeId) -> &'static str {
        if self.sums.iter().all(|block| block.addends.is_empty()) { "matmul" } else { "affine" }
    }

    fn forward(&self, planner: &mut Planner<'_>, batch: &[NodeId]) {
        let tape = planner.tape;
        let (batch, groups) = self.group(tape, batch, |node| planner.place_of(node));
        let inputs = self.read_inputs(planner, &batch);
        let results = planner.results(&batch, self.width());
        let mut blocks = SmallVec::<[SumOfProducts; 4]>::new();
        for (block, output) in self.sums_of(results) {
            let start =
                block.addends.first().map(|&addend| planner.read_broadcast(&batch, addend, block.width));
            for group in &groups {
                let mut terms = SmallVec::<[Term; 4]>::new();
                for term in &block.terms {
                    let weights = planner.weights(self.weights(tape, group.leader, term), term.transposed);
                    terms.push(Term { input: group.of(inputs[term.input]), weights });
                }
                let start = start.map_or(Start::Zero, |start| Start::Rows(group.of(start)));
                blocks.push(SumOfProducts {
                    terms: Span::of(&mut planner.plan.terms, terms.iter().copied()),
                    start,
                    output: group.of(output),
                });
            }
        }
        let blocks = Span::of(&mut planner.plan.blocks, blocks.iter().copied());
        planner.push(Step::Products { blocks });
        for (block, to) in self.sums_of(results) {
            for &addend in block.addends.iter().skip(1) {
                let from = planner.read_broadcast(&batch, addend, block.width);
                planner.push(Step::Copy { from, to, write: Write::Add, overlapping: false });
            }
        }
    }

    fn backward(&self, backward: &mut Backward<'_>, batch: &[NodeId]) {
        let tape = backward.tape;
        let (batch, groups) = self.group(tape, batch, |node| backward.identity(node));
        let gradients = backward.incoming(&batch, self.width());
        let inputs = self.read_inputs(&mut backward.planner, &batch);
        for (block, gradient) in self.sums_of(gradients) {
            for &addend in &block.addends {
                backward.accumulate_later(gradient, &Region::broadcast(tape, &batch, addend));
            }
            for (group, term) in
                groups.iter().flat_map(|group| block.terms.iter().map(move |term| (group, term)))
            {
                let weights = self.weights(tape, group.leader, term);
                if backward.wants(weights.node) {
                    let [input, gradient] = [inputs[term.input], gradient].map(|rows| group.of(rows));
                    let [left, right] = if term.transposed { [gradient, input] } else { [input, gradient] };
                    backward.add_outer_products(weights, left, right);
                }
            }
        }
        self.backward_to_inputs(backward, &batch, &groups, gradients);
    }

    fn reads_by_part(
        &self,
        is_needed: &dyn Fn(Range<u32>) -> bool,
        need: &mut dyn FnMut(usize, Range<u32>),
    ) -> bool {
        let mut end = 0;
        for ProductSum { width, terms, addends } in &self.sums {
            end += width;
            if is_needed(end - width..end) {
                addends.iter().for_each(|addend| need(addend.arg, addend.first..addend.first + width));
                for term in terms {
                    let (input, depth) = self.inputs[term.input];
                    need(input.arg, input.first..input.first + depth);
                    need(term.weights, 0..if term.transposed { depth } else { *width });
                }
            }
        }
        true
    }

    fn needs(&self) -> Needs {
        Needs::ARGS
    }

    fn is_product(&self) -> bool {
        true
    }
}

/// For example, `weight "tagger/weight"`.
fn describe(tape: &Tape, node: NodeId, role: &str, otherwise: &str) -> String {
    tape.parameter_under(node).map_or(otherwise.into(), |parameter| format!("{role} {:?}", parameter.name()))
}

/// Checks `input @ weights`, and returns its shape.
#[inline]
fn product_shape(tape: &Tape, input: NodeId, weights: NodeId) -> Result<Shape> {
    let (left, right) = (tape.shape(input), tape.shape(weights));
    let name = || describe(tape, weights, "weight", "the right operand");
    let (&[.., width], &([depth] | [depth, _])) = (left, right) else {
        fail!(
            Shape,
            "{} is {right:?} and its input is {left:?}; expected a matrix or vector, and an input with an axis",
            name()
        );
    };
    let mut shape = Shape::new();
    left[..left.len() - 1].iter().for_each(|&extent| shape.push(extent));
    if width != depth {
        if let (Some(parameter), [_]) = (tape.parameter_under(input), right) {
            fail!(
                Shape,
                "weight {:?} is {left:?} but the vector on its right is {right:?}; expected [{width}]",
                parameter.name()
            );
        }
        shape.push(depth);
        fail!(Shape, "{} is {right:?} but its input is {left:?}; expected {shape:?}", name());
    }
    right[1..].iter().for_each(|&extent| shape.push(extent));
    Ok(shape)
}

#[inline]
pub(crate) fn product(
    tape: &mut Tape,
    input: NodeId,
    weights: NodeId,
    bias: Option<NodeId>,
) -> Result<NodeId> {
    let (left, right) = (&tape[input], &tape[weights]);
    let is_plain = |bias: NodeId| (tape[bias].rank(), tape[bias].width) == (1, right.width);
    if left.rank() > 0
        && right.rank() == 2
        && left.width == right.rows
        && !tape.is_trace()
        && bias.is_none_or(is_plain)
    {
        return matrix_product(tape, input, weights, bias);
    }
    other_product(tape, input, weights, bias)
}

/// The shapes must fit, and any bias be as wide as the result.
#[inline(always)]
fn matrix_product(tape: &mut Tape, input: NodeId, weights: NodeId, bias: Option<NodeId>) -> Result<NodeId> {
    let (depth, width) = (tape[input].width, tape[weights].width);
    // Computed weights of one shape share a signature.
    let key = Product { depth, width, has_bias: bias.is_some(), transposed: false };
    let group = if tape.side_by_side > 0 { Group::Any } else { tape.group_of(weights) };
    let size = tape.size_with_width(input, width)?;
    match bias {
        Some(bias) => tape.record(key, group, size, &[input, weights, bias], &[]),
        None => tape.record(key, group, size, &[input, weights], &[]),
    }
}

#[inline(never)]
fn other_product(tape: &mut Tape, input: NodeId, weights: NodeId, bias: Option<NodeId>) -> Result<NodeId> {
    let shape = product_shape(tape, input, weights)?;
    if let Some(bias) = bias
        && !tape.shape(bias).iter().eq(shape.last())
        && broadcast(&shape, tape.shape(bias)).is_none_or(|joint| joint != shape)
    {
        let name = describe(tape, bias, "bias", "the bias");
        fail!(Shape, "{name} is {:?}, which does not broadcast to the product's {shape:?}", tape.shape(bias));
    }
    if tape.shape(weights).len() == 1 {
        // A parameter times each example's vector is a product with the vectors as rows.
        if tape[input].rank() == 2
            && tape.parameter_under(input).is_some()
            && tape[input].rows >= FEWEST_OUTPUTS
        {
            let matrix = transpose(tape, input)?;
            return product(tape, weights, matrix, bias);
        }
        return dot_rows(tape, input, weights, bias, &shape);
    }
    let fused = bias.filter(|&bias| tape[bias].width == tape[weights].width);
    let node = matrix_product(tape, input, weights, fused)?;
    match bias {
        Some(bias) if fused.is_none() => binary(tape, "add", Binary::Add, node, bias),
        _ => Ok(node),
    }
}

/// A product with a vector, which would fill one column of a packed panel. Its results stay a column until
/// the end, which keeps their number out of the signatures.
fn dot_rows(
    tape: &mut Tape,
    input: NodeId,
    vector: NodeId,
    bias: Option<NodeId>,
    shape: &[usize],
) -> Result<NodeId> {
    let column = |shape: &[usize]| shape.iter().copied().chain([1]).collect::<Shape>();
    let products = multiply(tape, input, vector)?;
    let mut sums = sum_columns(tape, products, &column(shape))?;
    if let Some(bias) = bias {
        let bias = tape.reshape(bias, &column(tape.shape(bias)))?;
        sums = binary(tape, "add", Binary::Add, sums, bias)?;
    }
    tape.reshape(sums, shape)
}
