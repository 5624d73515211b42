//! Rows times a matrix. A cell merges several products into one [`Product`] of several blocks.

use std::ops::Range;

use dyngrad_kernels::{Binary, Write};
use smallvec::{SmallVec, smallvec};

use super::elementwise::{binary, multiply};
use super::sum::sum_columns;
use super::view::reshape;
use super::{Columns, Family, Needs, Primitive, Role, address_words};
use crate::base::error::{Result, fail};
use crate::base::shape::{Shape, broadcast};
use crate::graph::{Expr, Kind, NodeId, Operand, Tape};
use crate::plan::{Backward, Block, Planner, Region, Rows, Span, Start, Step, Term};

/// Blocks of columns, side by side, each a sum of products and addends.
pub(crate) struct Product {
    /// The left factors, with their widths.
    pub inputs: Vec<(Columns, u32)>,
    pub blocks: Vec<ProductBlock>,
}

pub(crate) struct ProductBlock {
    pub width: u32,
    pub terms: Vec<ProductTerm>,
    pub addends: Vec<Columns>,
}

/// One of the inputs times as many rows of argument `weights`, from `first_row` on.
#[derive(Clone, Copy)]
pub(crate) struct ProductTerm {
    pub input: usize,
    pub weights: usize,
    pub first_row: u32,
}

/// Nodes that have the same weights, and so make one matrix product.
struct Group {
    leader: NodeId,
    first: u32,
    count: u32,
}

impl Group {
    fn of(&self, rows: Rows) -> Rows {
        rows.slice(self.first, self.count)
    }
}

impl Product {
    /// A key that equal products share, if `parameter` gives the id of each argument that holds weights.
    pub(crate) fn key(&self, parameter: impl Fn(usize) -> Option<usize>) -> Option<Vec<u32>> {
        let mut key = vec![Family::CompiledProduct as u32, self.inputs.len() as u32];
        key.extend(self.inputs.iter().flat_map(|(source, width)| [source.arg as u32, source.first, *width]));
        for ProductBlock { width, terms, addends } in &self.blocks {
            key.extend([*width, terms.len() as u32, addends.len() as u32]);
            key.extend(addends.iter().flat_map(|source| [source.arg as u32, source.first]));
            for term in terms {
                key.extend([term.input as u32, term.weights as u32, term.first_row]);
                key.extend(address_words(parameter(term.weights)?));
            }
        }
        Some(key)
    }

    fn width(&self) -> u32 {
        self.blocks.iter().map(|block| block.width).sum()
    }

    /// Each block with its columns of `rows`.
    fn blocks_of(&self, rows: Rows) -> impl Iterator<Item = (&ProductBlock, Rows)> {
        self.blocks.iter().scan(0, move |column, block| {
            *column += block.width;
            Some((block, rows.columns(*column - block.width, block.width)))
        })
    }

    fn weights(&self, tape: &Tape, node: NodeId, term: &ProductTerm) -> Region {
        Region::rows(tape.args(node)[term.weights], term.first_row, self.inputs[term.input].1)
    }

    /// Orders the batch so that nodes with the same weights are adjacent. Most batches are one group.
    fn group<I: Ord>(
        &self,
        tape: &Tape,
        batch: &[NodeId],
        identity: impl Fn(NodeId) -> I,
    ) -> (SmallVec<[NodeId; 16]>, SmallVec<[Group; 1]>) {
        if let &[node] = batch {
            return (smallvec![node], smallvec![Group { leader: node, first: 0, count: tape[node].rows }]);
        }
        let terms = self.blocks.iter().flat_map(|block| &block.terms);
        let mut positions: SmallVec<[usize; 8]> = terms.map(|term| term.weights).collect();
        positions.dedup();
        let mut nodes = SmallVec::<[NodeId; 16]>::from_slice(batch);
        let leader = tape.args(batch[0]);
        if batch.iter().all(|&node| positions.iter().all(|&at| tape.args(node)[at] == leader[at])) {
            let count = batch.iter().map(|&node| tape[node].rows).sum();
            return (nodes, smallvec![Group { leader: batch[0], first: 0, count }]);
        }
        let weights = |node: NodeId| positions.iter().map(move |&at| tape.args(node)[at]).map(&identity);
        let compare = |&a: &NodeId, &b: &NodeId| weights(a).cmp(weights(b));
        nodes.sort_by(compare);
        let mut first = 0;
        let groups = nodes.chunk_by(|a, b| compare(a, b).is_eq()).map(|group| {
            let count = group.iter().map(|&node| tape[node].rows).sum();
            first += count;
            Group { leader: group[0], first: first - count, count }
        });
        let groups = groups.filter(|group| group.count > 0).collect();
        (nodes, groups)
    }

    fn read_inputs(&self, planner: &mut Planner<'_>, batch: &[NodeId]) -> SmallVec<[Rows; 4]> {
        self.inputs.iter().map(|&(input, width)| input.read(planner, batch, width)).collect()
    }

    /// Emits `input's gradient = Σ gradient · weightsᵀ` for every input at once.
    fn backward_to_inputs(
        &self,
        backward: &mut Backward<'_>,
        batch: &[NodeId],
        groups: &[Group],
        gradients: Rows,
    ) {
        let mut blocks = SmallVec::<[Block; 4]>::new();
        for (index, &(input, width)) in self.inputs.iter().enumerate() {
            let regions = input.regions(backward.tape, batch);
            let Some(target) = backward.target(&regions, width) else { continue };
            for group in groups {
                let mut terms = SmallVec::<[Term; 4]>::new();
                for (block, gradient) in self.blocks_of(group.of(gradients)) {
                    for term in block.terms.iter().filter(|term| term.input == index) {
                        let weights =
                            backward.planner.weights(self.weights(backward.tape, group.leader, term), true);
                        terms.push(Term { input: gradient, weights });
                    }
                }
                let start = if target.write == Write::Add { Start::Output } else { Start::Zero };
                let terms = Span::of(&mut backward.planner.plan.terms, terms);
                blocks.push(Block { terms, start, output: group.of(target.rows) });
            }
        }
        if !blocks.is_empty() {
            let blocks = Span::of(&mut backward.planner.plan.blocks, blocks);
            backward.push(Step::Products { blocks });
        }
    }
}

impl Primitive for Product {
    fn name(&self, _: &[u32]) -> &'static str {
        if self.blocks.iter().all(|block| block.addends.is_empty()) { "matmul" } else { "affine" }
    }

    fn forward(&self, planner: &mut Planner<'_>, batch: &[NodeId]) {
        let tape = planner.tape;
        let (batch, groups) = self.group(tape, batch, |node| planner.place_of(node));
        let inputs = self.read_inputs(planner, &batch);
        let results = planner.results(&batch, self.width());
        let mut blocks = SmallVec::<[Block; 4]>::new();
        for (block, output) in self.blocks_of(results) {
            let start = block.addends.first().map(|&addend| addend.read(planner, &batch, block.width));
            for group in &groups {
                let mut terms = SmallVec::<[Term; 4]>::new();
                for term in &block.terms {
                    let weights = planner.weights(self.weights(tape, group.leader, term), false);
                    terms.push(Term { input: group.of(inputs[term.input]), weights });
                }
                let start = start.map_or(Start::Zero, |start| Start::Rows(group.of(start)));
                blocks.push(Block {
                    terms: Span::of(&mut planner.plan.terms, terms.iter().copied()),
                    start,
                    output: group.of(output),
                });
            }
        }
        let blocks = Span::of(&mut planner.plan.blocks, blocks.iter().copied());
        planner.push(Step::Products { blocks });
        for (block, to) in self.blocks_of(results) {
            for &addend in block.addends.iter().skip(1) {
                let from = addend.read(planner, &batch, block.width);
                planner.push(Step::Copy { from, to, write: Write::Add, overlapping: false });
            }
        }
    }

    fn backward(&self, backward: &mut Backward<'_>, batch: &[NodeId]) {
        let tape = backward.tape;
        let (batch, groups) = self.group(tape, batch, |node| backward.identity(node));
        let gradients = backward.incoming(&batch, self.width());
        let inputs = self.read_inputs(&mut backward.planner, &batch);
        for (block, gradient) in self.blocks_of(gradients) {
            for addend in &block.addends {
                backward.accumulate(gradient, &addend.regions(tape, &batch), block.width);
            }
            for (group, term) in
                groups.iter().flat_map(|group| block.terms.iter().map(move |term| (group, term)))
            {
                let weights = self.weights(tape, group.leader, term);
                if backward.wants(weights.node) {
                    backward.add_outer_products(weights, group.of(inputs[term.input]), group.of(gradient));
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
        for ProductBlock { width, terms, addends } in &self.blocks {
            end += width;
            if is_needed(end - width..end) {
                addends.iter().for_each(|addend| need(addend.arg, addend.first..addend.first + width));
                for term in terms {
                    let (input, depth) = self.inputs[term.input];
                    need(input.arg, input.first..input.first + depth);
                    need(term.weights, 0..*width);
                }
            }
        }
        true
    }

    fn needs(&self) -> Needs {
        Needs::ARGS
    }

    fn role(&self) -> Role<'_> {
        Role::Product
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
        shape.push(depth);
        fail!(Shape, "{} is {right:?} but its input is {left:?}; expected {shape:?}", name());
    }
    right[1..].iter().for_each(|&extent| shape.push(extent));
    Ok(shape)
}

#[inline]
fn product(tape: &mut Tape, input: NodeId, weights: NodeId, bias: Option<NodeId>) -> Result<NodeId> {
    let shape = product_shape(tape, input, weights)?;
    if let Some(bias) = bias
        && !tape.shape(bias).iter().eq(shape.last())
        && broadcast(&shape, tape.shape(bias)).is_none_or(|joint| joint != shape)
    {
        let name = describe(tape, bias, "bias", "the bias");
        fail!(Shape, "{name} is {:?}, which does not broadcast to the product's {shape:?}", tape.shape(bias));
    }
    if tape.shape(weights).len() == 1 {
        return dot_rows(tape, input, weights, bias, &shape);
    }
    let (depth, width) = (tape[input].width, tape[weights].width);
    let fused = bias.filter(|&bias| tape[bias].width == width);

    // A parameter's products wait for one another. Computed weights of one shape share a signature.
    let [low, high] = address_words(tape.parameter_under(weights).map_or(0, |parameter| parameter.id()));
    let key = [Family::Product as u32, depth, width, u32::from(fused.is_some()), low, high];
    let signature = tape.signatures.intern(&key, || {
        let terms = vec![ProductTerm { input: 0, weights: 1, first_row: 0 }];
        let addends = fused.iter().map(|_| Columns { arg: 2, first: 0 }).collect();
        Product {
            inputs: vec![(Columns { arg: 0, first: 0 }, depth)],
            blocks: vec![ProductBlock { width, terms, addends }],
        }
    });
    let size = tape.size(&shape)?;
    let args = [input, weights, fused.unwrap_or(0)];
    let node = tape.push(Kind::Computed(signature), size, &args[..2 + usize::from(fused.is_some())], &[])?;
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
        let bias = reshape(tape, bias, &column(tape.shape(bias)))?;
        sums = binary(tape, "add", Binary::Add, sums, bias)?;
    }
    reshape(tape, sums, shape)
}

impl Expr<'_> {
    /// The matrix product, as in NumPy: `[..., k]` times `[k, n]` gives `[..., n]`, and times `[k]` gives
    /// `[...]`. A right operand with more axes is a stack of matrices, and the two stacks broadcast.
    #[track_caller]
    pub fn matmul(self, right: impl Operand) -> Self {
        let (graph, mut is_stack) = (self.graph(), false);
        let recorded = graph.record("matmul", |recorder| {
            let (input, weights) = (recorder.resolve(self)?, right.to_node(recorder)?);
            is_stack = recorder.tape().shape(weights).len() > 2;
            if is_stack { Ok(weights) } else { product(recorder.tape(), input, weights, None) }
        });
        if is_stack { graph.compose("matmul", || self.stacked_matmul(recorded)) } else { recorded }
    }

    /// `self.matmul(weight) + bias` in one pass, for a matrix or vector of weights. The bias must broadcast to the product's shape.
    #[track_caller]
    pub fn affine(self, weight: impl Operand, bias: impl Operand) -> Self {
        self.graph().record("affine", |recorder| {
            let (input, weights, bias) =
                (recorder.resolve(self)?, weight.to_node(recorder)?, bias.to_node(recorder)?);
            product(recorder.tape(), input, weights, Some(bias))
        })
    }
}
