use std::borrow::Borrow;

use super::rnn::layer_sizes;
use super::{Rnn, State, Unit};
use crate::{Direction, Expr, Graph, Outputs, Parameters, Result, concat};

/// A stack of bidirectional layers. Each runs one [`Rnn`] forward and another backward over the layer below:
/// `y[t] = concat(forward(x[..=t]), backward(x[t..] reversed))`.
///
/// ```
/// use dyngrad::nn::{BiRnn, Gru};
/// use dyngrad::{Device, Graph, Parameters};
///
/// let device = Device::cpu()?;
/// let encoder = BiRnn::new(&Parameters::new(&device, 1), "encoder", Gru::new(), &[3, 8, 8])?;
/// let graph = Graph::inference(&device);
/// let words = [graph.ones(&[3]), graph.zeros(&[3])];
/// assert_eq!(encoder.run(words)[0].shape()?, [16]);
/// assert_eq!(encoder.summarize(&graph, words).shape()?, [16]);
/// # Ok::<(), dyngrad::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct BiRnn {
    parameters: Parameters,
    layers: Vec<[Rnn; 2]>,
}

impl BiRnn {
    /// `sizes` gives the input's width and then each layer's number of units in one direction. The
    /// parameters of layer `l` are added under `name/l/forward/` and `name/l/backward/`.
    pub fn new(parameters: &Parameters, name: &str, unit: impl Unit, sizes: &[usize]) -> Result<Self> {
        parameters.add_layer(name, |scope| {
            let layer = |(index, [below, units]): (usize, [usize; 2])| {
                let inputs = if index == 0 { below } else { below.saturating_mul(2) };
                let direction =
                    |name| Rnn::new(&scope.scope(&index.to_string()), name, unit, &[inputs, units]);
                Ok([direction("forward")?, direction("backward")?])
            };
            let layers = layer_sizes(name, sizes)?.enumerate().map(layer).collect::<Result<_>>()?;
            Ok(Self { parameters: scope.clone(), layers })
        })
    }

    /// Applies [`Rnn::with_dropout`] to every layer and direction.
    #[must_use]
    pub fn with_dropout(self, input: f32, hidden: f32) -> Self {
        self.map(|rnn| rnn.with_dropout(input, hidden))
    }

    /// Applies [`Rnn::with_cell_dropout`] to every layer and direction.
    #[must_use]
    pub fn with_cell_dropout(self, rate: f32) -> Self {
        self.map(|rnn| rnn.with_cell_dropout(rate))
    }

    /// Applies [`Rnn::with_weight_noise`] to every layer and direction.
    #[must_use]
    pub fn with_weight_noise(self, deviation: f32) -> Self {
        self.map(|rnn| rnn.with_weight_noise(deviation))
    }

    fn map(self, change: impl Fn(Rnn) -> Rnn) -> Self {
        Self { layers: self.layers.into_iter().map(|pair| pair.map(&change)).collect(), ..self }
    }

    /// Each layer's forward and backward network, lowest first: to step them from states of your own.
    pub fn layers(&self) -> &[[Rnn; 2]] {
        &self.layers
    }

    /// The network's own parameters, to freeze, copy or save.
    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// The output at each position, twice as wide as the top layer's units.
    #[track_caller]
    pub fn run<'g>(&self, inputs: impl IntoIterator<Item: Borrow<Expr<'g>>>) -> Vec<Expr<'g>> {
        let inputs = Vec::from_iter(inputs.into_iter().map(|input| *input.borrow()));
        match self.sweep(&inputs, Outputs::Each) {
            Some(outputs) => (0..inputs.len()).map(|position| outputs.select(0, position)).collect(),
            None => run_layers(&self.layers, inputs),
        }
    }

    /// [`run`](Self::run) for a `sequence` of `[length, inputs]`, with a [scan](Rnn::scan) for each layer and direction.
    #[track_caller]
    pub fn scan<'g>(&self, sequence: Expr<'g>) -> Expr<'g> {
        let (start, mut outputs) = (State::new(sequence.graph()), sequence);
        for [forward, backward] in &self.layers {
            let ahead = forward.scan(&start, outputs, Direction::Forward).0;
            outputs = concat([ahead, backward.scan(&start, outputs, Direction::Backward).0]);
        }
        outputs
    }

    /// The whole sequence as one vector: the top layer's last forward output, then its last backward output.
    /// An empty sequence gives zeros.
    #[track_caller]
    pub fn summarize<'g>(
        &self,
        graph: &'g Graph,
        inputs: impl IntoIterator<Item: Borrow<Expr<'g>>>,
    ) -> Expr<'g> {
        let inputs = Vec::from_iter(inputs.into_iter().map(|input| *input.borrow()));
        if let Some(summary) =
            self.sweep(&inputs, Outputs::Last).filter(|own| std::ptr::eq(own.graph(), graph))
        {
            return summary;
        }
        let ([forward, backward], lower) = self.layers.split_last().expect("there is at least one layer");
        let inputs = run_layers(lower, inputs);
        if inputs.is_empty() {
            return graph.zeros(&[2 * forward.units()]);
        }
        let (mut ahead, mut behind) = (State::new(graph), State::new(graph));
        for (&early, &late) in inputs.iter().zip(inputs.iter().rev()) {
            (ahead, behind) = (forward.step(&ahead, early), backward.step(&behind, late));
        }
        concat([ahead.output(), behind.output()])
    }

    /// The top layer's `output`, from a scan for each layer and direction, if that means the same as steps do. Steps are
    /// left to report any fault.
    #[track_caller]
    fn sweep<'g>(&self, inputs: &[Expr<'g>], output: Outputs) -> Option<Expr<'g>> {
        // A single step reads no state, and so does not reach the weights for one.
        let &[first, _, ..] = inputs else { return None };
        let graph = first.graph();
        if first.symbolic_shape().ok()?.len() != 1 || !self.layers[0][0].can_sweep() {
            return None;
        }
        let layer = |below, (index, [forward, backward]): (usize, &[Rnn; 2])| {
            let output = if index + 1 == self.layers.len() { output } else { Outputs::Each };
            let ahead = forward.sweep(below, Direction::Forward, output)?;
            graph.check(concat([ahead, backward.sweep(below, Direction::Backward, output)?]))
        };
        let swept = || {
            self.layers
                .iter()
                .enumerate()
                .try_fold(graph.check(graph.stack(inputs.iter().copied(), 0))?, layer)
        };
        graph.try_compose("rnn", swept).ok()
    }
}

#[track_caller]
fn run_layers<'g>(layers: &[[Rnn; 2]], mut values: Vec<Expr<'g>>) -> Vec<Expr<'g>> {
    for [forward, backward] in layers {
        let (ahead, behind) = (forward.run(&values), backward.run(values.iter().rev()));
        for (value, (&ahead, &behind)) in values.iter_mut().zip(ahead.iter().zip(behind.iter().rev())) {
            *value = concat([ahead, behind]);
        }
    }
    values
}
