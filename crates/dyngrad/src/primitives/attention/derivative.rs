//! To be differentiated, attention is recorded again as messages, along an edge from each key to each query that sees it.
//! So it still batches across lengths.

use dyngrad_kernels::Binary::{Add, Drop, Keep, Mul};
use dyngrad_kernels::{Domain, Operator, Reducer, ScoreLine};
use dyngrad_topology::Topology;

use super::{Segment, segments};
use crate::base::error::Result;
use crate::base::memory::check_fits;
use crate::base::shape::checked_len;
use crate::primitives::edge_softmax::edge_softmax;
use crate::primitives::indices::Checked;
use crate::primitives::join::take;
use crate::primitives::messages::{Combine, pass_messages};
use crate::primitives::pullback::Pullback;
use crate::tape::operations::{Attention, HeadAxis};
use crate::tape::{Group, NodeId, Tape};

/// About what a score takes in the lists of edges and of indices.
const SCORE_BYTES: usize = 48;

/// A query and a key, counted within their segment.
#[derive(Clone, Copy)]
struct Pair<'a> {
    segment: &'a Segment,
    query: u32,
    key: u32,
}

impl Pair<'_> {
    /// The rows of its key and its query.
    fn rows(self) -> [u32; 2] {
        let Segment { number, queries, keys, first_pair, .. } = self.segment;
        let first =
            |rows: &std::ops::Range<u32>| if first_pair.is_some() { rows.start } else { number * rows.end };
        [first(keys) + self.key, first(queries) + self.query]
    }
}

impl Attention {
    pub(in crate::primitives) fn derive(
        self,
        pullback: &mut Pullback<'_>,
        node: NodeId,
        gradient: NodeId,
    ) -> Result<()> {
        let (args, segments) = (pullback.args(node), segments(pullback.tape, &[node]));
        let count = segments.iter().map(|segment| segment.queries.len() * segment.keys.len()).sum();
        check_fits(checked_len(&[count, self.heads as usize])?, SCORE_BYTES)?;
        let pairs = Vec::from_iter(segments.iter().flat_map(|segment| {
            let [queries, keys] = [&segment.queries, &segment.keys].map(|rows| rows.len() as u32);
            let seen = move |query| if self.causal { keys - queries + query + 1 } else { keys };
            (0..queries).flat_map(move |query| (0..seen(query)).map(move |key| Pair { segment, query, key }))
        }));
        if pairs.is_empty() {
            return Ok(());
        }
        let tape = &mut *pullback.tape;
        let [sources, targets] =
            [0, 1].map(|side| Vec::from_iter(pairs.iter().map(|pair| pair.rows()[side])));
        let edges = Topology::bipartite(
            tape[args[1]].rows as usize,
            tape[args[0]].rows as usize,
            &sources,
            &targets,
        )?;

        let (key_heads, group) = (self.key_heads as usize, (self.heads / self.key_heads) as usize);
        let by_head = |tape: &mut Tape, node: NodeId, group: usize| {
            let (rows, width) = (tape[node].rows as usize, tape[node].width as usize);
            tape.reshape(node, &[rows, key_heads, group, width / key_heads / group])
        };
        let operands =
            [(by_head(tape, args[0], group)?, Domain::Target), (by_head(tape, args[1], 1)?, Domain::Source)];
        let (products, _) = pass_messages(tape, &edges, &operands, Combine::Dot, Reducer::None)?;
        let mut scores =
            pullback.with_number(Mul, products, ((self.widths[0] / self.heads) as f32).sqrt().recip())?;
        if let Some(axis) = self.bias {
            let bias = self.adjustment(pullback.tape, args[self.bias_arg()], axis, &pairs)?;
            scores = pullback.binary(Add, scores, bias)?;
        }
        if self.has_mask {
            let (mask, never) = (
                self.adjustment(pullback.tape, args[3], HeadAxis::BeforePairs, &pairs)?,
                pullback.number(f32::NEG_INFINITY)?,
            );
            let (seen, hidden) = (pullback.binary(Keep, scores, mask)?, pullback.binary(Drop, never, mask)?);
            scores = pullback.binary(Add, seen, hidden)?;
        }
        let mut weights = edge_softmax(pullback.tape, scores, &edges)?;
        if self.dropout_bits != 0 {
            let is_kept = self.kept(pullback, node, &pairs)?;
            weights = pullback.binary(Keep, weights, is_kept)?;
            weights =
                pullback.with_number(Mul, weights, (1.0 - f32::from_bits(self.dropout_bits)).recip())?;
        }
        let tape = &mut *pullback.tape;
        let operands =
            [(by_head(tape, args[2], 1)?, Domain::Source), (by_head(tape, weights, group)?, Domain::Edge)];
        let (result, _) =
            pass_messages(tape, &edges, &operands, Combine::Elements(Operator::Mul), Reducer::Sum)?;
        pullback.substitute(result, gradient)
    }

    /// The element of `source` at each pair's `position` for each head.
    fn gathered(
        self,
        tape: &mut Tape,
        source: NodeId,
        pairs: &[Pair<'_>],
        position: impl Fn(&Tape, Pair<'_>, usize) -> usize,
    ) -> Result<NodeId> {
        let (heads, column) = (self.heads as usize, tape.reshape(source, &[tape[source].len() as usize, 1])?);
        let all = pairs.iter().flat_map(|&pair| (0..heads).map(move |head| (pair, head)));
        let indices = Checked::Listed(all.map(|(pair, head)| position(tape, pair, head) as u32).collect());
        let taken = take(tape, column, 0, &indices, &[pairs.len() * heads, 1])?;
        tape.reshape(taken, &[pairs.len(), heads])
    }

    fn adjustment(
        self,
        tape: &mut Tape,
        source: NodeId,
        axis: HeadAxis,
        pairs: &[Pair<'_>],
    ) -> Result<NodeId> {
        self.gathered(tape, source, pairs, |tape, Pair { segment, query, key }, head| {
            let line = ScoreLine { head, query: query as usize };
            let [row, column] = segment.pairs(tape, source, axis, 0).place(line, key as usize);
            row * tape[source].width as usize + column
        })
    }

    /// Zero for the weights that dropout has dropped. Only the kernel knows those, so it is asked for the mean of the rows
    /// of an identity matrix, with the same seed.
    fn kept(self, pullback: &mut Pullback<'_>, node: NodeId, pairs: &[Pair<'_>]) -> Result<NodeId> {
        let (args, most) = (pullback.args(node), pairs.iter().map(|pair| pair.key + 1).max().unwrap_or(1));
        let widths = [self.heads, 1, most];
        let [queries, keys, values] = [0, 1, 2].map(|arg| pullback.shape_with_width(args[arg], widths[arg]));
        let (shape, tape) = (pullback.shape_with_width(node, self.heads * most), &mut *pullback.tape);
        let identity = tape.push_input(&values, |inputs, len| {
            let first = inputs.len();
            inputs.resize(first + len, 0.0);
            pairs.iter().for_each(|pair| inputs[first + (pair.rows()[0] * most + pair.key) as usize] = 1.0);
        })?;
        let args =
            [tape.push_filled(&queries, 0.0)?, tape.push_filled(&keys, 0.0)?, identity, args[args.len() - 1]];
        let key = Self { key_heads: 1, causal: false, has_mask: false, bias: None, widths, ..self };
        let (size, sizes) = (tape.size(&shape)?, tape.attributes(node).to_vec());
        let means = tape.record(key, Group::Any, size, &args, &sizes)?;
        self.gathered(tape, means, pairs, |_, pair, head| {
            (pair.rows()[1] as usize * self.heads as usize + head) * most as usize + pair.key as usize
        })
    }
}
