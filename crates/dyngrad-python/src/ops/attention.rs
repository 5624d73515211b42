//! Attention, whose options are keywords in Python.

use dyngrad::{AttentionOptions, ErrorKind};

use super::prelude::*;
use crate::operands::refuse;

operations! {
    |cx|
    /// `softmax(q kᵀ / √(d / heads)) v` for each head, side by side. Queries of `[..., m, d]`, keys of `[..., n, d]` and
    /// values of `[..., n, e]` give `[..., m, e]`. Calls of any lengths batch without padding.
    ///
    /// If `causal`, the queries stand for the last positions, and none sees a later key. A query sees only the keys
    /// where `mask` is true, and gives zeros if there are none. `bias` is added to the scaled scores. Both broadcast to
    /// `[..., heads, m, n]`. `pair_bias` is instead a bias of `[..., m, n, heads]`, as a lookup or a layer over pairs
    /// gives, so that the work behind it batches across lengths too.
    ///
    /// `dropout` drops that share of the weights in training. `key_heads` gives the keys and values fewer heads, each of
    /// which serves a run of the `heads`. `within` is a batch of graphs whose nodes are the rows, and each then sees
    /// only its own graph. A `pair_bias` is then `[pairs, heads]`, with each graph's pairs in row-major order.
    attention(
        queries, keys, values;
        heads: Count = 1;
        causal: bool = False,
        mask: Option<Operand<'py>> = None,
        bias: Option<Operand<'py>> = None,
        pair_bias: Option<Operand<'py>> = None,
        dropout: Number = 0.0,
        key_heads: Option<Count> = None,
        within: Option<PyRef<'py, Topology>> = None
    ) -> Expr => record({
        let plain = AttentionOptions::new(heads.0).with_key_heads(key_heads.unwrap_or(heads).0);
        let options = if causal { plain.with_causal_mask() } else { plain }.with_dropout(dropout.0);
        let options = cx.optional(mask.as_ref())?.map_or(options, |mask| options.with_mask(mask));
        let options = match (cx.optional(bias.as_ref())?, cx.optional(pair_bias.as_ref())?) {
            (None, None) => options,
            (Some(bias), None) => options.with_bias(bias),
            (None, Some(bias)) => options.with_pair_bias(bias),
            _ => return refuse(ErrorKind::Usage, "there is a bias and a pair_bias; expected one of them".into()),
        };
        queries.attention_with(keys, values, within.as_ref().map_or(options, |graphs| options.within(&graphs.0)))
    });
}
