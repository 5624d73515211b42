//! Tree-LSTMs: a node's state from its input and its children's states.

use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;

use super::or_zero::OrZero;
use super::rnn::layer_sizes;
use super::tree_units::{ChildSum, Nary, TreeLayer};
use super::{Lstm, Rnn, State};
use crate::{Expr, Graph, Parameters, Result, concat, fail};

/// A Tree-LSTM of one or more layers. Call it on each node, children first.
///
/// For every kind, `sizes` gives the input's width and then each layer's number of units. In the formulas
/// `x` is the node's input (in a higher layer, its `h` from the layer below), `hⱼ` and `cⱼ` belong to child
/// `j`, and `σ` is the sigmoid.
///
/// ```
/// use dyngrad::nn::TreeLstm;
/// use dyngrad::{Device, Graph, Parameters};
///
/// let device = Device::cpu()?;
/// let lstm = TreeLstm::child_sum(&Parameters::new(&device, 1), "tree", &[3, 8])?;
/// let graph = Graph::inference(&device);
/// let [the, cat, sleeps] = [1.0, 2.0, 3.0].map(|value| graph.full(&[3], value));
///
/// let subject = lstm.node(cat, [&lstm.node(the, [])]);
/// let root = lstm.node(sleeps, [&subject]);
/// assert_eq!(root.output().shape()?, [8]);
/// # Ok::<(), dyngrad::Error>(())
/// ```
#[derive(Clone)]
pub struct TreeLstm {
    parameters: Parameters,
    kind: Kind,
    /// For a layer's input and its children's `h`. The sequential kinds leave that to their LSTMs.
    dropout: [f32; 2],
}

#[derive(Clone)]
enum Kind {
    Layers(Vec<Arc<dyn TreeLayer>>),
    Sequential { forward: Rnn, backward: Option<Rnn>, inputs: usize },
}

type Children<'s, 'g> = SmallVec<[&'s State<'g>; 4]>;

impl TreeLstm {
    /// For any number of children in no order, as in dependency trees (Tai et al., 2015).
    ///
    /// ```text
    /// [i, o, u] = x W + (Σ hⱼ) U + b
    /// fⱼ = σ(x Wf + hⱼ Uf + bf + 1)
    /// c  = σ(i) tanh(u) + Σ fⱼ cⱼ
    /// h  = σ(o) tanh(c)
    /// ```
    pub fn child_sum(parameters: &Parameters, name: &str, sizes: &[usize]) -> Result<Self> {
        Self::layered(parameters, name, sizes, ChildSum::new)
    }

    /// With weights for each of `arity` positions, and gates that also read the children's cells. Any
    /// further children share the last position's weights.
    ///
    /// ```text
    /// i  = σ(x Wi + bi + Σ (hⱼ Ui[j] + cⱼ Vi[j]))
    /// o  = σ(x Wo + bo + Σ (hⱼ Uo[j] + cⱼ Vo[j]))
    /// fₖ = σ(x Wf + bf + 1 + Σ (hⱼ Uf[j, k] + cⱼ Vf[j, k]))
    /// c  = i tanh(x W + b + Σ hⱼ U[j]) + Σ fₖ cₖ
    /// h  = o tanh(c)
    /// ```
    pub fn nary(parameters: &Parameters, name: &str, arity: usize, sizes: &[usize]) -> Result<Self> {
        if arity == 0 {
            fail!(Shape, "layer {name:?}: the arity is 0; expected at least 1");
        }
        Self::layered(parameters, name, sizes, |scope, sizes| Nary::new(scope, sizes, arity))
    }

    /// Runs an [`Lstm`] over the node's input and then its children's outputs, and takes its last state.
    /// So a tree with children needs as many units in the top layer as the input is wide.
    pub fn unidirectional(parameters: &Parameters, name: &str, sizes: &[usize]) -> Result<Self> {
        let forward = Rnn::new(parameters, name, Lstm::new(), sizes)?;
        let kind = Kind::Sequential { forward, backward: None, inputs: sizes[0] };
        Ok(Self { parameters: parameters.scope(name), kind, dropout: [0.0; 2] })
    }

    /// [`unidirectional`](Self::unidirectional) twice, each with half of every layer's units. Both read the
    /// input first; the second then reads the children from last to first. A node's state holds just
    /// their last outputs, concatenated.
    pub fn bidirectional(parameters: &Parameters, name: &str, sizes: &[usize]) -> Result<Self> {
        if let Some([_, odd]) = layer_sizes(name, sizes)?.find(|[_, units]| units % 2 == 1) {
            fail!(
                Shape,
                "layer {name:?}: {odd} units do not split into two directions; expected an even number"
            );
        }
        let halves: Vec<_> =
            sizes[..1].iter().copied().chain(sizes[1..].iter().map(|units| units / 2)).collect();
        parameters.add_layer(name, |scope| {
            let direction = |name| Rnn::new(scope, name, Lstm::new(), &halves);
            let (forward, backward) = (direction("forward")?, Some(direction("backward")?));
            let kind = Kind::Sequential { forward, backward, inputs: sizes[0] };
            Ok(Self { parameters: scope.clone(), kind, dropout: [0.0; 2] })
        })
    }

    fn layered<L: TreeLayer + 'static>(
        parameters: &Parameters,
        name: &str,
        sizes: &[usize],
        build: impl Fn(&Parameters, [usize; 2]) -> Result<L>,
    ) -> Result<Self> {
        parameters.add_layer(name, |scope| {
            let layer = |(index, sizes): (usize, _)| -> Result<Arc<dyn TreeLayer>> {
                Ok(Arc::new(build(&scope.scope(&index.to_string()), sizes)?))
            };
            let layers = layer_sizes(name, sizes)?.enumerate().map(layer).collect::<Result<_>>()?;
            Ok(Self { parameters: scope.clone(), kind: Kind::Layers(layers), dropout: [0.0; 2] })
        })
    }

    /// In training graphs, drops units of each layer's input and of the `h` that its gates read, at these
    /// rates. Every node draws masks of its own. States and outputs are not masked.
    #[must_use]
    pub fn with_dropout(mut self, input: f32, hidden: f32) -> Self {
        self.dropout = [input, hidden];
        if let Kind::Sequential { forward, backward, .. } = &mut self.kind {
            for lstm in std::iter::once(forward).chain(backward) {
                *lstm = lstm.clone().with_dropout(input, hidden);
            }
        }
        self
    }

    /// The network's own parameters, to freeze, copy or save.
    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// The state of a node with this input. A leaf has no children.
    #[track_caller]
    pub fn node<'s, 'g: 's>(
        &self,
        input: Expr<'g>,
        children: impl IntoIterator<Item = &'s State<'g>>,
    ) -> State<'g> {
        self.node_from(&State::new(input.graph()), Some(input), children)
    }

    /// The state of a node that has no input, such as a phrase in a constituency tree.
    #[track_caller]
    pub fn branch<'s, 'g: 's>(
        &self,
        graph: &'g Graph,
        children: impl IntoIterator<Item = &'s State<'g>>,
    ) -> State<'g> {
        self.node_from(&State::new(graph), None, children)
    }

    /// A node, given an initial state. The unidirectional and bidirectional kinds start every node's LSTMs
    /// from it; the others make it the only child of each leaf.
    #[track_caller]
    pub fn node_from<'s, 'g: 's>(
        &self,
        initial: &State<'g>,
        input: Option<Expr<'g>>,
        children: impl IntoIterator<Item = &'s State<'g>>,
    ) -> State<'g> {
        let children: Children<'_, 'g> = children.into_iter().collect();
        let state = initial.graph.try_compose("tree_lstm", || match &self.kind {
            Kind::Layers(layers)
                if children.is_empty() && initial.layer(0).iter().any(|part| part.0.is_some()) =>
            {
                combine(layers, self.dropout, initial.graph, input, &[initial])
            }
            Kind::Layers(layers) => combine(layers, self.dropout, initial.graph, input, &children),
            Kind::Sequential { forward, backward, inputs } => {
                let outputs = forward.units() * (1 + usize::from(backward.is_some()));
                if !children.is_empty() && outputs != *inputs {
                    fail!(
                        Shape,
                        "children are read like inputs, but outputs have {outputs} units and inputs {inputs}"
                    );
                }
                let ahead = read(forward, initial, input, children.iter().copied())?;
                let Some(backward) = backward else { return Ok(ahead) };
                let behind = read(backward, initial, input, children.iter().rev().copied())?;
                let joined = initial.graph.check(concat([ahead.output(), behind.output()]))?;
                Ok(State::new(initial.graph).with_hidden([joined]))
            }
        });
        state.unwrap_or_else(|failed| match &self.kind {
            Kind::Layers(layers) => State::failed(failed, layers.len(), true),
            Kind::Sequential { forward, backward: None, .. } => State::failed(failed, forward.depth(), true),
            Kind::Sequential { .. } => State::failed(failed, 1, false),
        })
    }
}

fn combine<'g>(
    layers: &[Arc<dyn TreeLayer>],
    [input_rate, hidden_rate]: [f32; 2],
    graph: &'g Graph,
    input: Option<Expr<'g>>,
    children: &[&State<'g>],
) -> Result<State<'g>> {
    for (position, child) in children.iter().enumerate() {
        child.check(format_args!("child {position}"), layers.len(), true)?;
    }
    State::new(graph).stacked(layers.len(), |index, below| {
        let states = children.iter().map(|child| child.layer(index));
        let children: SmallVec<[_; 4]> = states.map(|[h, c]| [h.dropout(hidden_rate), c]).collect();
        Ok(layers[index].apply(graph, OrZero(below.or(input)).dropout(input_rate), &children))
    })
}

fn read<'s, 'g: 's>(
    lstm: &Rnn,
    initial: &State<'g>,
    input: Option<Expr<'g>>,
    children: impl Iterator<Item = &'s State<'g>>,
) -> Result<State<'g>> {
    let inputs = input.into_iter().chain(children.map(State::output));
    let state = inputs.fold(initial.clone(), |state, input| lstm.step(&state, input));
    _ = initial.graph.check(state.output())?;
    Ok(state)
}

impl fmt::Debug for TreeLstm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TreeLstm").field("parameters", &self.parameters).finish_non_exhaustive()
    }
}
