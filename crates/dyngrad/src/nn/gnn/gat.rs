use super::{Features, in_fastest_order, target_rows};
use crate::{Cell, Expr, Init, Parameter, Parameters, Reduce, Result, Topology, concat, fail};

/// Graph attention (Veličković et al., 2018). For each head, over the edges from `j` to `i`:
///
/// ```text
/// zⱼ = xⱼ W
/// αᵢⱼ = softmaxⱼ(leaky_relu(s · zⱼ + t · zᵢ))
/// yᵢ = Σⱼ αᵢⱼ zⱼ + b
/// ```
///
/// The heads' results, each of `outputs`, lie side by side. `s` and `t` are the parameters `source` and `target`.
/// The layer adds no self-loops, and a node that no edge enters gets `b`.
///
/// Python: `Gat(inputs, outputs, heads=1, *, dropout: Rate = 0.0, slope=0.2)`.
#[derive(Clone, Debug)]
pub struct Gat {
    weight: Parameter,
    scores: Cell<1, 2>,
    heads: usize,
    outputs: usize,
    bias: Parameter,
    slope: f32,
    dropout: f32,
}

impl Gat {
    /// Adds `name/weight`, `name/source`, `name/target` and `name/bias`. `outputs` is the width of one head.
    pub fn new(
        parameters: &Parameters,
        name: &str,
        inputs: usize,
        outputs: usize,
        heads: usize,
    ) -> Result<Self> {
        if heads == 0 {
            fail!(Usage, "layer {name:?} has no heads; expected at least one");
        }
        let width = outputs.saturating_mul(heads);
        parameters.add_layer(name, |scope| {
            let weight = scope.add("weight", &[inputs, width], Init::Glorot)?;
            // Glorot's limit for one head's vector.
            let init = Init::Uniform((6.0 / (outputs + 1) as f32).sqrt());
            let attention = [
                scope.add("source", &[heads, outputs], init)?,
                scope.add("target", &[heads, outputs], init)?,
            ];
            Ok(Self {
                weight,
                scores: scores(attention, heads, outputs),
                heads,
                outputs,
                bias: scope.add("bias", &[width], Init::Zeros)?,
                slope: 0.2,
                dropout: 0.0,
            })
        })
    }

    /// In training, drops this share of the weights `α`, and of the `z` that they weigh.
    #[must_use]
    pub fn with_dropout(self, dropout: f32) -> Self {
        Self { dropout, ..self }
    }

    /// Sets the slope of `leaky_relu` below zero, which is otherwise 0.2.
    #[must_use]
    pub fn with_slope(self, slope: f32) -> Self {
        Self { slope, ..self }
    }

    /// Maps `[sources, inputs]` to `[targets, heads · outputs]`.
    #[track_caller]
    pub fn apply<'g>(&self, topology: &Topology, x: impl Into<Features<'g>>) -> Expr<'g> {
        let (x, heads, outputs) = (x.into(), self.heads, self.outputs);
        x.graph().compose("gat", || {
            let z = x.matmul(&self.weight)?;
            let [as_source, as_target] = self.scores.call([z]);
            let as_target = target_rows(topology, as_target)?;
            let topology = in_fastest_order(topology);
            let scores = (as_source.at_sources(topology) + as_target.at_targets(topology)).to_edges();
            let weights =
                scores.leaky_relu(self.slope).edge_softmax(topology).dropout(self.dropout).expand_dims(-1);
            let z = z.dropout(self.dropout).reshape(&[topology.source_count(), heads, outputs]);
            let y = (z.at_sources(topology) * weights.at_edges(topology)).reduce(Reduce::Sum);
            Ok(y.reshape(&[topology.target_count(), heads * outputs]) + &self.bias)
        })
    }
}

/// `s · z` and `t · z` for each head, as one product with a matrix that is zero between heads. Being in a cell,
/// that matrix is made once for all calls.
fn scores(attention: [Parameter; 2], heads: usize, outputs: usize) -> Cell<1, 2> {
    Cell::pure(move |[z]| {
        let head_of_row: Vec<usize> = (0..heads * outputs).map(|row| row / outputs).collect();
        let blocks = z.graph().one_hot(&head_of_row, heads);
        let masked = |vectors| blocks * z.graph().parameter(vectors).reshape(&[heads * outputs, 1]);
        z.matmul(concat(attention.each_ref().map(masked))).chunks()
    })
}
