use super::edges::project_edges;
use super::{Features, PnaOptions, degree_column};
use crate::nn::{Activation, Linear, Mlp};
use crate::{Expr, Init, Parameter, Parameters, Result, Topology, check_fits, fail};

/// Principal neighbourhood aggregation, or PNA (Corso et al., 2020). Over the edges from `j` to `i`:
///
/// ```text
/// mⱼᵢ = M([xᵢ, xⱼ, eⱼᵢ We + be])
/// aᵢ = [mean, min, max, std]ⱼ mⱼᵢ
/// yᵢ = U([xᵢ, aᵢ, sᵢ aᵢ, aᵢ / sᵢ]) W + b,    where sᵢ = ln(dᵢ + 1) / δ
/// ```
///
/// `M` and `U` are MLPs, `dᵢ` is the in-degree, and edge features `e` are optional. `δ` is saved with the weights. It
/// starts as `mean_log_degree`, the mean of `ln(d + 1)` over the nodes of the training graphs.
///
/// Python: `Pna(inputs, outputs, mean_log_degree, *, aggregators=None, scalers=None, mean_degree=None,
/// trainable_deltas=False, towers=1, split_inputs=False, message_layers=1, update_layers=1, activation="relu",
/// target_inputs=None, edge_inputs=None)`.
#[derive(Clone, Debug)]
pub struct Pna {
    delta: Parameter,
    linear_delta: Option<Parameter>,
    edges: Option<Linear>,
    /// `M` and `U`.
    towers: Vec<[Mlp; 2]>,
    output: Linear,
    /// Of the sources and the targets.
    inputs: [usize; 2],
    options: PnaOptions,
}

impl Pna {
    /// Adds `δ` as `name/delta`, any `We` and `be` as `name/edges/`, each tower's [`Mlp`]s as `name/messages/0/` and
    /// `name/updates/0/` and so on, and `W` and `b` as `name/output/`.
    pub fn new(
        parameters: &Parameters,
        name: &str,
        inputs: usize,
        outputs: usize,
        mean_log_degree: f32,
        options: PnaOptions,
    ) -> Result<Self> {
        let PnaOptions { towers, message_layers, update_layers, .. } = options;
        let inputs = [inputs, options.target_inputs.unwrap_or(inputs)];
        let share = |noun, width: usize| match width.checked_rem(towers) {
            Some(0) if width > 0 => Ok(width / towers),
            _ => fail!(Shape, "layer {name:?}: {width} {noun} do not split into {towers} towers"),
        };
        let seen = |width| if options.split_inputs { share("inputs", width) } else { Ok(width) };
        let (from, to, each_output) = (seen(inputs[0])?, seen(inputs[1])?, share("outputs", outputs)?);
        let statistics = options.aggregators.len() * options.scalers.len();
        if statistics == 0 || message_layers == 0 || update_layers == 0 {
            fail!(
                Usage,
                "layer {name:?} needs at least one aggregator, scaler, message layer and update layer"
            );
        }
        for (setting, mean) in
            [("mean_log_degree", Some(mean_log_degree)), ("mean_degree", options.mean_degree)]
        {
            if let Some(mean) = mean.filter(|&mean| !(mean > 0.0 && mean.is_finite())) {
                fail!(Usage, "layer {name:?}: {setting} is {mean}; expected a positive number");
            }
        }
        if options.mean_degree.is_none() && options.scalers.iter().any(|scaler| scaler.is_linear()) {
            fail!(
                Usage,
                "layer {name:?}: a linear scaler needs mean_degree, the mean in-degree of the training graphs"
            );
        }
        check_fits(towers.saturating_mul(message_layers.max(update_layers)), size_of::<Mlp>())?;
        parameters.add_layer(name, |scope| {
            let add = if options.trainable_deltas { Parameters::add } else { Parameters::add_statistic };
            let add_mean = |name, mean| add(scope, name, &[], Init::Constant(mean));
            let delta = add_mean("delta", mean_log_degree)?;
            let linear_delta = options.mean_degree.map(|mean| add_mean("linear_delta", mean)).transpose()?;
            let edges =
                options.edge_inputs.map(|width| Linear::new(scope, "edges", width, from)).transpose()?;
            let after_own = |parts: usize| from.saturating_mul(parts).saturating_add(to);
            let mlp = |name: String, inputs, width, layers: usize| {
                Mlp::between(scope, &name, inputs, &vec![width; layers - 1], width)
            };
            let tower = |at| {
                Ok([
                    mlp(
                        format!("messages/{at}"),
                        after_own(1 + usize::from(edges.is_some())),
                        from,
                        message_layers,
                    )?,
                    mlp(format!("updates/{at}"), after_own(statistics), each_output, update_layers)?,
                ])
            };
            let towers = (0..towers).map(tower).collect::<Result<_>>()?;
            Ok(Self {
                delta,
                linear_delta,
                edges,
                towers,
                output: Linear::new(scope, "output", outputs, outputs)?,
                inputs,
                options,
            })
        })
    }

    /// Sets the activation between the layers of `M` and of `U`, which is otherwise ReLU.
    #[must_use]
    pub fn with_activation(self, activation: Activation) -> Self {
        let towers = self.towers.into_iter().map(|mlps| mlps.map(|mlp| mlp.with_activation(activation)));
        Self { towers: towers.collect(), ..self }
    }

    /// Maps `[sources, inputs]` to `[targets, outputs]`.
    #[track_caller]
    pub fn apply<'g>(&self, topology: &Topology, x: impl Into<Features<'g>>) -> Expr<'g> {
        self.convolve(topology, x.into(), None)
    }

    /// A layer with `edge_inputs` also takes `edges` of `[edges, edge_inputs]`.
    ///
    /// Python: `self(topology, x, edges=None)`.
    #[track_caller]
    pub fn apply_with_edges<'g>(
        &self,
        topology: &Topology,
        x: impl Into<Features<'g>>,
        edges: Expr<'g>,
    ) -> Expr<'g> {
        self.convolve(topology, x.into(), Some(edges))
    }

    #[track_caller]
    fn convolve<'g>(&self, topology: &Topology, x: Features<'g>, edges: Option<Expr<'g>>) -> Expr<'g> {
        let (graph, PnaOptions { aggregators, scalers, towers, split_inputs, .. }) =
            (x.graph(), &self.options);
        graph.compose("pna", || {
            let sides = [
                x.sources_of_width(topology, self.inputs[0])?,
                x.targets_of_width(topology, self.inputs[1])?,
            ];
            let edges = project_edges(graph, topology, self.edges.as_ref(), edges)?;
            // Without edges all statistics are zero, so any finite factor will do.
            let degrees = topology.in_degrees();
            let ratio = degree_column(graph, &degrees, |degree| degree.max(1.0).ln_1p()) / &self.delta;
            let linear_ratio = self
                .linear_delta
                .as_ref()
                .map(|mean| degree_column(graph, &degrees, |degree| degree.max(1.0)) / mean);
            let results = self.towers.iter().enumerate().map(|(at, [message, update])| {
                let [sources, own] = [0, 1].map(|side| match self.inputs[side] / towers {
                    width if *split_inputs => sides[side].slice(1, at * width..(at + 1) * width),
                    _ => sides[side],
                });
                let ends = [own.at_targets(topology).to_edges(), sources.at_sources(topology).to_edges()];
                let messages = message.apply(graph.concat(ends.into_iter().chain(edges), -1));
                let statistics = graph.concat(aggregators.iter().map(|it| it.apply(topology, messages)), -1);
                let scaled = scalers
                    .iter()
                    .map(|it| it.apply(statistics, linear_ratio.filter(|_| it.is_linear()).unwrap_or(ratio)));
                update.apply(graph.concat([own].into_iter().chain(scaled), -1))
            });
            Ok(self.output.apply(graph.concat(results, -1)))
        })
    }
}
