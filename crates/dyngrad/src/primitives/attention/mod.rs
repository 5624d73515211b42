//! Attention. The lengths are not in its signature, so sentences of any lengths make one step.

mod derivative;

use std::collections::BTreeMap;
use std::ops::Range;

use dyngrad_kernels::{Adjustments, Pairs};
use smallvec::SmallVec;

use super::random::{UNIFORM, draw};
use crate::base::error::{Result, fail};
use crate::base::memory::{List, extend};
use crate::base::shape::{Shape, broadcast, broadcast_index, checked_len};
use crate::plan::{
    AttentionInputs, Backward, Needs, Planner, Primitive, Region, Regions, Span, Step, Target,
};
use crate::tape::operations::{Attention, HeadAxis};
use crate::tape::{Group, NodeId, Tape};

/// Queries that all see the same keys: those of one sentence, or of one graph.
struct Segment {
    node: NodeId,
    /// Its place among the node's segments.
    number: u32,
    /// Its parts of the last two axes of the node's scores.
    queries: Range<u32>,
    keys: Range<u32>,
    /// For a graph: the pairs in the graphs before it.
    first_pair: Option<u32>,
}

/// The axes of the keys before their last two.
fn outer_axes(tape: &Tape, keys: NodeId) -> &[usize] {
    &tape.shape(keys)[..tape.shape(keys).len() - 2]
}

fn segments(tape: &Tape, batch: &[NodeId]) -> List<Segment> {
    let mut segments = List::new();
    for &node in batch {
        let (args, sizes) = (tape.args(node), tape.attributes(node));
        if sizes.is_empty() {
            let count = outer_axes(tape, args[1]).iter().product::<usize>() as u32;
            segments.extend((0..count).map(|number| {
                let [queries, keys] = [0, 1].map(|arg| 0..tape[args[arg]].rows / count);
                Segment { node, number, queries, keys, first_pair: None }
            }));
        }
        let (mut start, mut pairs) = (0, 0u32);
        for (number, &size) in (0..).zip(sizes) {
            let rows = start..start + size;
            segments.push(Segment {
                node,
                number,
                queries: rows.clone(),
                keys: rows,
                first_pair: Some(pairs),
            });
            // Only a pair bias uses the count, and then it fits.
            (start, pairs) = (start + size, pairs.wrapping_add(size.wrapping_mul(size)));
        }
    }
    segments
}

impl Segment {
    /// Where its numbers lie in `source`, which is array number `array` of the step.
    fn pairs(&self, tape: &Tape, source: NodeId, axis: HeadAxis, array: usize) -> Pairs {
        let shape = tape.shape(source);
        let (leading, last) = shape.split_at(shape.len().saturating_sub(3));
        let mut extents = [1; 3];
        extents[3 - last.len()..].copy_from_slice(last);
        let step = |at: usize, size: usize| if extents[at] == 1 { 0 } else { size as u32 };
        let steps = [[step(0, extents[1]), 0], [step(1, 1), 0], [0, step(2, 1)]];
        if let (HeadAxis::Last, Some(first)) = (axis, self.first_pair) {
            return Pairs {
                array,
                first: [first, 0],
                steps: [steps[2], [self.keys.len() as u32, 0], [1, 0]],
            };
        }
        let outer = outer_axes(tape, tape.args(self.node)[1]);
        let row = (broadcast_index(self.number as usize, outer, leading) * extents[0] * extents[1]) as u32;
        match axis {
            HeadAxis::Last => Pairs { array, first: [row, 0], steps: [steps[2], steps[0], steps[1]] },
            HeadAxis::BeforePairs => {
                let first = [row + self.queries.start * steps[1][0], self.keys.start * steps[2][1]];
                Pairs { array, first, steps }
            }
        }
    }
}

impl Attention {
    fn result_width(&self) -> u32 {
        self.widths[2] / self.key_heads * self.heads
    }

    fn bias_arg(&self) -> usize {
        3 + usize::from(self.has_mask)
    }

    fn inputs(
        &self,
        planner: &mut Planner<'_>,
        batch: &[NodeId],
        segments: &[Segment],
    ) -> Box<AttentionInputs> {
        let [queries, keys, values] =
            [0, 1, 2].map(|arg| planner.read_arguments(batch, arg, self.widths[arg]));
        let mut ends = |rows: fn(&Segment) -> &Range<u32>| {
            let ends = segments.iter().scan(0, |end, segment| {
                *end += rows(segment).len() as u32;
                Some(*end)
            });
            Span::of(&mut planner.plan.indices, ends)
        };
        let mut inputs = Box::new(AttentionInputs {
            heads: self.heads,
            key_heads: self.key_heads,
            causal: self.causal,
            dropout: f32::from_bits(self.dropout_bits),
            queries,
            keys,
            values,
            query_ends: ends(|segment| &segment.queries),
            key_ends: ends(|segment| &segment.keys),
            arrays: Vec::new(),
            adjustments: Vec::new(),
        });
        if planner.tape.args(batch[0]).len() > 3 {
            self.adjust(planner, segments, &mut inputs);
        }
        inputs
    }

    /// Each node's mask and bias is an operand of its own, since their widths differ.
    fn adjust(&self, planner: &mut Planner<'_>, segments: &[Segment], inputs: &mut AttentionInputs) {
        let tape = planner.tape;
        for own in segments.chunk_by(|a, b| a.node == b.node) {
            let (args, first_array) = (tape.args(own[0].node), inputs.arrays.len());
            let read = |&arg: &NodeId| planner.read(&[Region::whole(tape, arg)], tape[arg].width);
            extend(&mut inputs.arrays, args[3..].iter().map(read));
            let adjustments = own.iter().map(|segment| {
                let pairs = |arg: usize, axis| segment.pairs(tape, args[arg], axis, first_array + arg - 3);
                Adjustments {
                    mask: self.has_mask.then(|| pairs(3, HeadAxis::BeforePairs)),
                    bias: self.bias.map(|axis| pairs(self.bias_arg(), axis)),
                    bias_gradient: None,
                    seed: (self.dropout_bits != 0).then_some((first_array + args.len() - 4, segment.number)),
                }
            });
            extend(&mut inputs.adjustments, adjustments);
        }
    }

    /// The kernel writes a number for every head and pair, to one target for each width. Where the bias was
    /// repeated, so are the target's rows, and the pass adds them up.
    fn bias_targets(
        &self,
        backward: &mut Backward<'_>,
        axis: HeadAxis,
        segments: &[Segment],
        adjustments: &mut [Adjustments],
    ) -> Vec<Option<Target>> {
        let tape = backward.tape;
        let mut by_width = BTreeMap::<[u32; 2], (usize, u32, Regions)>::new();
        for (segment, adjustments) in segments.iter().zip(adjustments) {
            let node = tape.args(segment.node)[self.bias_arg()];
            let extents = [self.heads, segment.queries.len() as u32, segment.keys.len() as u32];
            let Some(bias) = adjustments.bias.filter(|_| backward.wants(node) && !extents.contains(&0))
            else {
                continue;
            };
            // Two of the three axes make the rows, and the other the columns.
            let [slow, fast, across] = if axis == HeadAxis::Last { [1, 2, 0] } else { [0, 1, 2] };
            let widths = [extents[across], if bias.steps[across][1] == 0 { 1 } else { extents[across] }];
            let next = by_width.len();
            let (array, rows, regions) = by_width.entry(widths).or_insert_with(|| (next, 0, Regions::new()));
            let mut steps = [[0, 1]; 3];
            (steps[slow], steps[fast]) = ([extents[fast], 0], [1, 0]);
            adjustments.bias_gradient = Some(Pairs { array: *array, first: [*rows, 0], steps });
            *rows += extents[slow] * extents[fast];

            let ([first, column], [gap, step]) = (bias.first, [slow, fast].map(|at| bias.steps[at][0]));
            let line = Region { node, first, count: extents[fast], step, column };
            if extents[fast] == 1 {
                regions.push(Region { count: extents[slow], step: gap, ..line });
            } else if gap == step * extents[fast] || extents[slow] == 1 {
                regions.push(Region { count: extents[slow] * extents[fast], ..line });
            } else {
                regions.extend((0..extents[slow]).map(|at| Region { first: first + at * gap, ..line }));
            }
        }
        let mut targets = vec![None; by_width.len()];
        for ([written, width], (array, _, regions)) in by_width {
            targets[array] = match written == width {
                true => backward.target(&regions, width),
                false => backward.detour(&regions, written, width),
            };
        }
        targets
    }
}

impl Primitive for Attention {
    fn name(&self, _: &Tape, _: NodeId) -> &'static str {
        if self.causal { "causal_attention" } else { "attention" }
    }

    fn forward(&self, planner: &mut Planner<'_>, batch: &[NodeId]) {
        let inputs = self.inputs(planner, batch, &segments(planner.tape, batch));
        let to = planner.results(batch, self.result_width());
        planner.push(Step::Attention { inputs, to });
    }

    fn backward(&self, backward: &mut Backward<'_>, batch: &[NodeId]) {
        let (gradient, segments) =
            (backward.incoming(batch, self.result_width()), segments(backward.tape, batch));
        let outputs = [0, 1, 2].map(|arg| {
            backward.detour(&Region::arguments(backward.tape, batch, arg), self.widths[arg], self.widths[arg])
        });
        let mut inputs = self.inputs(&mut backward.planner, batch, &segments);
        let biases =
            self.bias.map(|axis| self.bias_targets(backward, axis, &segments, &mut inputs.adjustments));
        let outputs = outputs.into_iter().chain(biases.into_iter().flatten());
        let outputs = Span::of(&mut backward.planner.plan.outputs, outputs);
        backward.push(Step::AttentionGradient { inputs, gradient, outputs });
    }

    fn needs(&self) -> Needs {
        Needs::ARGS
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Settings<'a> {
    pub heads: usize,
    pub key_heads: usize,
    pub causal: bool,
    pub dropout: f32,
    pub mask: Option<NodeId>,
    pub bias: Option<(NodeId, HeadAxis)>,
    /// If there are any, the queries and keys are matrices with these rows, one graph after another.
    pub graph_sizes: &'a [u32],
}

impl Settings<'_> {
    fn check_heads(&self, [queries, keys, values]: [&[usize]; 3], widths: [u32; 3]) -> Result<()> {
        let (Self { heads, key_heads, .. }, [of_queries, of_keys, of_values]) =
            (*self, widths.map(|width| width as usize));
        let divides = |whole: usize, count: usize| whole > 0 && whole.checked_rem(count) == Some(0);
        if !divides(of_keys, key_heads) || !divides(of_values, key_heads) {
            fail!(Shape, "keys of {keys:?} and values of {values:?} do not split into {key_heads} heads");
        }
        if !divides(heads, key_heads) {
            fail!(Shape, "{heads} heads do not split into groups for {key_heads} heads of keys");
        }
        if heads.checked_mul(of_keys / key_heads) != Some(of_queries) {
            fail!(
                Shape,
                "{heads} heads of the queries {queries:?} are not as wide as {key_heads} of the keys {keys:?}"
            );
        }
        Ok(())
    }

    /// `pairs` are the numbers of queries and keys.
    fn check_mask_and_bias(&self, tape: &Tape, outer: &[usize], pairs: [usize; 2]) -> Result<()> {
        let mask = self.mask.map(|mask| ("mask", (mask, HeadAxis::BeforePairs)));
        for (noun, (node, axis)) in mask.into_iter().chain(self.bias.map(|bias| ("bias", bias))) {
            let shape = tape.shape(node);
            let in_graphs = self.graph_sizes.iter().map(|&size| (size as usize).pow(2)).sum::<usize>();
            if axis == HeadAxis::Last && !self.graph_sizes.is_empty() {
                if *shape != [in_graphs, self.heads] && *shape != [in_graphs, 1] {
                    fail!(
                        Shape,
                        "the pair bias is {shape:?}; expected [{in_graphs}, {}] for these graphs",
                        self.heads
                    );
                }
            } else {
                let (scores, axes) = match axis {
                    HeadAxis::BeforePairs => {
                        ([outer, &[self.heads], &pairs].concat(), "heads, queries, keys")
                    }
                    HeadAxis::Last => ([outer, &pairs, &[self.heads]].concat(), "queries, keys, heads"),
                };
                if broadcast(shape, &scores).is_none_or(|joint| joint[..] != scores) {
                    fail!(
                        Shape,
                        "the {noun} is {shape:?}, which does not broadcast to {scores:?} for [..., {axes}]"
                    );
                }
            }
            // The gradient of a bias has a number for each score.
            if noun == "bias" && tape.differentiable {
                let scores = if self.graph_sizes.is_empty() { pairs } else { [in_graphs, 1] };
                checked_len(&[outer.iter().product(), self.heads, scores[0], scores[1]])?;
            }
        }
        Ok(())
    }
}

pub(crate) fn attention(tape: &mut Tape, operands: [NodeId; 3], settings: Settings<'_>) -> Result<NodeId> {
    let Settings { heads, key_heads, causal, dropout, mask, bias, graph_sizes } = settings;
    let shapes @ [queries, keys, values] = operands.map(|arg| tape.shape(arg));
    let (asked, query_outer) = match queries {
        [outer @ .., asked, _] => (*asked, Some(outer)),
        [_] => (1, Some(&[][..])),
        [] => (0, None),
    };
    let widths = operands.map(|arg| tape[arg].width);
    let (outer, offered) = match (keys, values) {
        ([outer @ .., offered, _], [rows @ .., _])
            if query_outer == Some(outer)
                && keys[..keys.len() - 1] == *rows
                && (widths[0] == widths[1] || heads != key_heads) =>
        {
            (outer, *offered)
        }
        _ => fail!(
            Shape,
            "the queries are {queries:?}, the keys {keys:?} and the values {values:?}; expected [..., m, d], [..., n, d] and [..., n, e]"
        ),
    };
    settings.check_heads(shapes, widths)?;
    if causal && asked > offered {
        fail!(Shape, "there are {asked} queries but only {offered} keys, so the first would see none");
    }
    settings.check_mask_and_bias(tape, outer, [asked, offered])?;
    let width = widths[2] as usize / key_heads * heads;
    let shape: Shape = queries[..queries.len() - 1].iter().copied().chain([width]).collect();

    let mut args = SmallVec::<[NodeId; 6]>::from_slice(&operands);
    args.extend(mask.into_iter().chain(bias.map(|bias| bias.0)));
    let dropout_bits = if tape.training && dropout > 0.0 { dropout.to_bits() } else { 0 };
    if dropout_bits != 0 {
        // One draw seeds all the call's others, which both passes then make as they need them.
        let size = tape.size(&[])?;
        args.push(draw(tape, size, UNIFORM, 0.0)?);
    }
    let key = Attention {
        heads: heads as u32,
        key_heads: key_heads as u32,
        causal,
        has_mask: mask.is_some(),
        bias: bias.map(|bias| bias.1),
        dropout_bits,
        widths,
    };
    let size = tape.size(&shape)?;
    tape.record(key, Group::Any, size, &args, graph_sizes)
}
