//! Attention.

use dyngrad_kernels::Domain;
use dyngrad_topology::Topology;

use super::random::check_probability;
use crate::base::error::{Result, fail};
use crate::graph::Expr;
use crate::primitives::attention::{Settings, attention};
use crate::primitives::messages::check_rows;
use crate::tape::operations::HeadAxis;

/// The settings of [`Expr::attention_with`]. Any of them may be combined.
///
/// ```
/// use dyngrad::{AttentionOptions, Device, Graph};
///
/// let graph = Graph::inference(&Device::cpu()?);
/// let (queries, memory) = (graph.random_normal(&[5, 8]), graph.random_normal(&[3, 4]));
/// let options = AttentionOptions::new(4).with_key_heads(2).with_mask(graph.vector(&[1.0, 1.0, 0.0]));
/// assert_eq!(queries.attention_with(memory, memory, options).shape()?, [5, 8]);
/// # Ok::<(), dyngrad::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct AttentionOptions<'g, 't> {
    heads: usize,
    key_heads: usize,
    causal: bool,
    dropout: f32,
    mask: Option<Expr<'g>>,
    bias: Option<(Expr<'g>, HeadAxis)>,
    graphs: Option<&'t Topology>,
}

impl<'g, 't> AttentionOptions<'g, 't> {
    /// Plain attention with so many heads.
    pub fn new(heads: usize) -> Self {
        Self { heads, key_heads: heads, causal: false, dropout: 0.0, mask: None, bias: None, graphs: None }
    }

    /// Lets no query see a later key, as in [`Expr::causal_attention`].
    pub fn with_causal_mask(self) -> Self {
        Self { causal: true, ..self }
    }

    /// Gives the keys and values fewer heads, each of which serves a run of the queries' heads. The result has
    /// the columns of one head of the values for each head of the queries.
    pub fn with_key_heads(self, key_heads: usize) -> Self {
        Self { key_heads, ..self }
    }

    /// Lets a query see only the keys where `mask`, which broadcasts to `[..., heads, m, n]`, is not zero. A
    /// query that sees none gives zeros.
    pub fn with_mask(self, mask: Expr<'g>) -> Self {
        Self { mask: Some(mask), ..self }
    }

    /// Adds `bias`, which broadcasts to `[..., heads, m, n]`, to the scaled scores. It has a gradient, and `-inf`
    /// hides a key.
    pub fn with_bias(self, bias: Expr<'g>) -> Self {
        Self { bias: Some((bias, HeadAxis::BeforePairs)), ..self }
    }

    /// [`with_bias`](Self::with_bias), but for `[..., m, n, heads]`. A lookup or a layer over pairs gives that
    /// shape, and since its last axis is fixed, the work behind it batches across lengths too.
    ///
    /// [Within graphs](Self::within) it is `[pairs, heads]`: the pairs of each graph's nodes in row-major order,
    /// graph after graph.
    pub fn with_pair_bias(self, bias: Expr<'g>) -> Self {
        Self { bias: Some((bias, HeadAxis::Last)), ..self }
    }

    /// In a training graph, applies [`Expr::dropout`] to the weights that the softmax gives.
    pub fn with_dropout(self, rate: f32) -> Self {
        Self { dropout: rate, ..self }
    }

    /// For queries, keys and values with a row for each node of a [batch](Topology::batch): lets each node see
    /// just the nodes of its own graph, whatever the edges. No other scores are computed.
    pub fn within(self, graphs: &'t Topology) -> Self {
        Self { graphs: Some(graphs), ..self }
    }
}

impl<'g> Expr<'g> {
    /// Scaled dot-product attention of these queries: `softmax(q kᵀ / √(d / heads)) v` for each head, side
    /// by side. The heads share out the columns of all three.
    ///
    /// Queries of `[..., m, d]`, keys of `[..., n, d]` and values of `[..., n, e]` give `[..., m, e]`, and
    /// one query of `[d]` gives `[e]`. With no keys the result is zeros. Calls with any `m` and `n` batch
    /// together, so nothing needs padding, and the `m × n` scores are never stored whole.
    ///
    /// Python: `queries.attention(keys, values, heads)`.
    #[track_caller]
    pub fn attention(self, keys: Self, values: Self, heads: usize) -> Self {
        attend("attention", [self, keys, values], AttentionOptions::new(heads), &[])
    }

    /// [`attention`](Self::attention) in which no query sees a later key. The queries stand for the last
    /// `m` of the `n` positions, so a decoder can ask for just its newest.
    ///
    /// Python: `queries.attention(keys, values, heads, causal=True)`.
    #[track_caller]
    pub fn causal_attention(self, keys: Self, values: Self, heads: usize) -> Self {
        attend("causal_attention", [self, keys, values], AttentionOptions::new(heads).with_causal_mask(), &[])
    }

    /// [`attention`](Self::attention) with a mask, a bias, dropout or grouped heads, or within each graph of a
    /// batch. Calls with the same kinds of options batch together, whatever their lengths.
    ///
    /// Python: `queries.attention(keys, values, heads, mask=mask)`.
    #[track_caller]
    pub fn attention_with(self, keys: Self, values: Self, options: AttentionOptions<'g, '_>) -> Self {
        let operands = [self, keys, values];
        match options.graphs {
            Some(graphs) => self.graph().compose("attention", || attend_within(operands, options, graphs)),
            None => attend("attention", operands, options, &[]),
        }
    }
}

fn attend_within<'g>(
    operands: [Expr<'g>; 3],
    options: AttentionOptions<'g, '_>,
    graphs: &Topology,
) -> Result<Expr<'g>> {
    operands[0].graph().forbid_tracing();
    for operand in operands {
        let shape = operand.symbolic_shape()?;
        check_rows(&shape, graphs, Domain::Target)?;
        if shape.len() != 2 {
            fail!(Shape, "an operand is {shape:?}; expected [nodes, width] within graphs");
        }
    }
    let membership = graphs.node_membership();
    let (owners, sizes) = (membership.targets(), membership.in_degrees());
    if owners.is_sorted() {
        return Ok(attend("attention", operands, options, &sizes));
    }
    if options.mask.is_some() || matches!(options.bias, Some((_, HeadAxis::BeforePairs))) {
        fail!(Usage, "the graphs' nodes are interleaved, so they take a pair bias but no other bias or mask");
    }
    let mut order: Vec<usize> = (0..owners.len()).collect();
    order.sort_by_key(|&node| owners[node]);
    let mut places = vec![0; order.len()];
    order.iter().enumerate().for_each(|(place, &node)| places[node] = place);
    Ok(attend("attention", operands.map(|it| it.take(0, &order)), options, &sizes).take(0, &places))
}

#[track_caller]
fn attend<'g>(
    operation: &'static str,
    [queries, keys, values]: [Expr<'g>; 3],
    AttentionOptions { heads, key_heads, causal, dropout, mask, bias, .. }: AttentionOptions<'g, '_>,
    graph_sizes: &[u32],
) -> Expr<'g> {
    queries.graph().record(operation, |recorder| {
        let args = [recorder.resolve(queries)?, recorder.resolve(keys)?, recorder.resolve(values)?];
        let mask = mask.map(|mask| recorder.resolve(mask)).transpose()?;
        if mask.is_some_and(|mask| recorder.tape().data(mask).contains(&f32::NEG_INFINITY)) {
            fail!(
                Usage,
                "the mask holds -inf, which counts as true; give what is added to the scores as a bias"
            );
        }
        let bias = bias.map(|(bias, axis)| recorder.resolve(bias).map(|bias| (bias, axis))).transpose()?;
        check_probability("dropout rate", dropout)?;
        attention(
            recorder.tape(),
            args,
            Settings { heads, key_heads, causal, dropout, mask, bias, graph_sizes },
        )
    })
}
