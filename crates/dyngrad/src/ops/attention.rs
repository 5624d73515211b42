//! Attention.

use crate::graph::Expr;
use crate::primitives::attention::attention;

impl Expr<'_> {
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
        self.attend("attention", [keys, values], heads, false)
    }

    /// [`attention`](Self::attention) in which no query sees a later key. The queries stand for the last
    /// `m` of the `n` positions, so a decoder can ask for just its newest.
    ///
    /// Python: `queries.attention(keys, values, heads, causal=True)`.
    #[track_caller]
    pub fn causal_attention(self, keys: Self, values: Self, heads: usize) -> Self {
        self.attend("causal_attention", [keys, values], heads, true)
    }

    #[track_caller]
    fn attend(self, operation: &'static str, [keys, values]: [Self; 2], heads: usize, causal: bool) -> Self {
        self.graph().record(operation, |recorder| {
            let args = [recorder.resolve(self)?, recorder.resolve(keys)?, recorder.resolve(values)?];
            attention(recorder.tape(), args, heads, causal)
        })
    }
}
