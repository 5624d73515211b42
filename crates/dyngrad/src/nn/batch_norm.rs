use super::{check_width, leading_axes};
use crate::{Expr, Init, Parameter, Parameters, Result, fail};

/// `y = g (x - mean) / √(variance + ε) + b`, column by column (Ioffe and Szegedy, 2015).
///
/// In a training graph, the mean and variance are those of the input's rows. So join a minibatch into one expression
/// first, or call the layer inside `map`, where they are those of all the examples' rows. A single row is an error. Each
/// such call, or its `map`, computes the graph, and moves the layer's running averages unless the statistics are not
/// finite. The averages are saved with the weights, and are used instead in an
/// inference graph and by a frozen layer.
///
/// Python: `BatchNorm(width, *, epsilon: NonNegative = 1e-5, momentum: Share = 0.1)`.
#[derive(Clone, Debug)]
pub struct BatchNorm {
    gain: Parameter,
    bias: Parameter,
    mean: Parameter,
    variance: Parameter,
    epsilon: f32,
    momentum: f32,
}

impl BatchNorm {
    /// Adds `name/gain` and `name/running_variance` of ones, and `name/bias` and `name/running_mean` of zeros.
    pub fn new(parameters: &Parameters, name: &str, width: usize) -> Result<Self> {
        parameters.add_layer(name, |scope| {
            Ok(Self {
                gain: scope.add("gain", &[width], Init::Constant(1.0))?,
                bias: scope.add("bias", &[width], Init::Zeros)?,
                mean: scope.add_statistic("running_mean", &[width], Init::Zeros)?,
                variance: scope.add_statistic("running_variance", &[width], Init::Constant(1.0))?,
                epsilon: 1e-5,
                momentum: 0.1,
            })
        })
    }

    /// Sets `ε`, which is otherwise 10⁻⁵.
    #[must_use]
    pub fn with_epsilon(self, epsilon: f32) -> Self {
        Self { epsilon, ..self }
    }

    /// Sets the share of each new input in the running averages, which is otherwise 0.1.
    #[must_use]
    pub fn with_momentum(self, momentum: f32) -> Self {
        Self { momentum, ..self }
    }

    /// Normalises each column of `[..., width]`.
    #[track_caller]
    pub fn apply<'g>(&self, x: Expr<'g>) -> Expr<'g> {
        let (graph, width) = (x.graph(), self.gain.shape()[0]);
        graph.compose("batch_norm", || {
            let (input, epsilon) = (check_width(x, "the input", width), self.epsilon);
            if !(0.0..f32::INFINITY).contains(&epsilon) {
                fail!(Usage, "epsilon is {epsilon}; expected a finite number that is not negative");
            }
            if !(0.0..=1.0).contains(&self.momentum) {
                fail!(Usage, "the momentum is {}; expected a share from 0 to 1", self.momentum);
            }
            // Whether the layer is frozen may change from call to call.
            if graph.is_training() {
                graph.forbid_tracing();
            }
            if graph.is_training() && !self.gain.is_frozen() {
                return graph.across_examples(self.mean.id(), input, |inputs| self.learn(inputs));
            }
            Ok(self.by_averages(input))
        })
    }

    fn scale<'g>(&self, variance: Expr<'g>) -> Expr<'g> {
        variance.graph().parameter(&self.gain) / (variance + self.epsilon).sqrt()
    }

    fn by_averages<'g>(&self, input: Expr<'g>) -> Expr<'g> {
        (input - &self.mean) * self.scale(input.graph().parameter(&self.variance)) + &self.bias
    }

    /// Normalises the `inputs` by the statistics of all their rows. The running averages move towards those.
    fn learn<'g>(&self, inputs: &[Expr<'g>]) -> Result<Vec<Expr<'g>>> {
        let (graph, width) = (inputs[0].graph(), self.gain.shape()[0]);
        let counts = inputs.iter().map(|input| Ok(leading_axes(&input.symbolic_shape()?).iter().product()));
        let counts: Vec<usize> = counts.collect::<Result<_>>()?;
        let rows: usize = counts.iter().sum();
        if rows == 0 {
            return Ok(inputs.iter().map(|&input| self.by_averages(input)).collect());
        }
        if rows == 1 {
            fail!(
                Shape,
                "the input is {:?}, and one row has no batch statistics; stack the examples into \
                 [rows, {width}], freeze the layer to use its running averages, or use layer norm",
                inputs[0].symbolic_shape()?
            );
        }
        let means = |parts: &[Expr<'g>]| {
            graph
                .concat(parts.iter().zip(&counts).map(|(part, &count)| part.reshape(&[count, width])), 0)
                .mean_axis(0)
        };
        let mean = means(inputs);
        let centred = Vec::from_iter(inputs.iter().map(|&input| input - mean));
        let variance = means(&Vec::from_iter(centred.iter().map(|own| own.square())));
        _ = mean.track(&self.mean, self.momentum);
        _ = (variance * (rows as f32 / (rows - 1) as f32)).track(&self.variance, self.momentum);
        let scale = self.scale(variance);
        Ok(centred.into_iter().map(|own| own * scale + &self.bias).collect())
    }
}
