//! Written by tools/generate.py from the layers in `dyngrad::nn`. Do not edit.

use super::prelude::*;

#[pyclass(frozen, module = "dyngrad._native.layers")]
struct MultiHeadAttention(nn::MultiHeadAttention);

#[pymethods]
impl MultiHeadAttention {
    #[new]
    fn new(collection: &Collection, settings: Settings<'_>) -> PyResult<Self> {
        let layer = nn::MultiHeadAttention::new(collection, &settings.name()?, settings.count("width")?, settings.count("heads")?).or_raise()?;
        let layer = if settings.flag("causal")? { layer.with_causal_mask() } else { layer };
        Ok(Self(layer))
    }

    fn apply<'py>(&self, py: Python<'py>, x: Operand<'py>, memory: Operand<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph().or(memory.graph()))?
            .record("MultiHeadAttention", &|cx| Ok(self.0.apply(cx.expr(&x)?, cx.expr(&memory)?)))
    }

    fn project<'py>(&self, py: Python<'py>, memory: Operand<'py>) -> PyResult<(Expr, Expr)> {
        Destination::or_current(py, memory.graph())?
            .record_pair("project", &|cx| Ok(self.0.project(cx.expr(&memory)?)))
    }

    fn attend<'py>(&self, py: Python<'py>, x: Operand<'py>, keys: Operand<'py>, values: Operand<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph().or(keys.graph()).or(values.graph()))?
            .record("attend", &|cx| Ok(self.0.attend(cx.expr(&x)?, cx.expr(&keys)?, cx.expr(&values)?)))
    }

    fn weights<'py>(&self, py: Python<'py>, x: Operand<'py>, memory: Operand<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph().or(memory.graph()))?
            .record("weights", &|cx| Ok(self.0.weights(cx.expr(&x)?, cx.expr(&memory)?)))
    }
}

#[pyclass(frozen, module = "dyngrad._native.layers")]
struct BatchNorm(nn::BatchNorm);

#[pymethods]
impl BatchNorm {
    #[new]
    fn new(collection: &Collection, settings: Settings<'_>) -> PyResult<Self> {
        let layer = nn::BatchNorm::new(collection, &settings.name()?, settings.count("width")?).or_raise()?;
        let layer = layer.with_epsilon(settings.not_negative("epsilon")?);
        let layer = layer.with_momentum(settings.share("momentum")?);
        Ok(Self(layer))
    }

    fn apply<'py>(&self, py: Python<'py>, x: Operand<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph())?
            .record("BatchNorm", &|cx| Ok(self.0.apply(cx.expr(&x)?)))
    }
}

#[pyclass(frozen, module = "dyngrad._native.layers")]
struct Crf(nn::Crf);

#[pymethods]
impl Crf {
    #[new]
    fn new(collection: &Collection, settings: Settings<'_>) -> PyResult<Self> {
        let layer = nn::Crf::new(collection, &settings.name()?, settings.count("tags")?).or_raise()?;
        Ok(Self(layer))
    }

    fn loss<'py>(&self, py: Python<'py>, scores: Operand<'py>, tags: Indices) -> PyResult<Expr> {
        Destination::or_current(py, scores.graph())?
            .record("loss", &|cx| Ok(self.0.loss(cx.expr(&scores)?, tags.strictly()?)))
    }

    fn decode<'py>(&self, py: Python<'py>, scores: Operand<'py>) -> PyResult<Vec<usize>> {
        Destination::or_current(py, scores.graph())?
            .read("decode", &scores, |x| self.0.decode(x))
    }
}

#[pyclass(frozen, module = "dyngrad._native.layers")]
struct TransformerEncoderLayer(nn::TransformerEncoderLayer);

#[pymethods]
impl TransformerEncoderLayer {
    #[new]
    fn new(collection: &Collection, settings: Settings<'_>) -> PyResult<Self> {
        let layer = nn::TransformerEncoderLayer::new(collection, &settings.name()?, settings.count("width")?, settings.count("heads")?, settings.count("hidden")?).or_raise()?;
        let layer = if settings.flag("norm_first")? { layer.with_norm_first() } else { layer };
        let layer = layer.with_activation(settings.choice("activation")?);
        let layer = layer.with_epsilon(settings.not_negative("epsilon")?);
        let layer = if settings.flag("causal")? { layer.with_causal_mask() } else { layer };
        let layer = layer.with_dropout(settings.rate("dropout")?);
        let layer = layer.with_attention_dropout(settings.rate("attention_dropout")?);
        Ok(Self(layer))
    }

    fn apply<'py>(&self, py: Python<'py>, x: Operand<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph())?
            .record("TransformerEncoderLayer", &|cx| Ok(self.0.apply(cx.expr(&x)?)))
    }
}

#[pyclass(frozen, module = "dyngrad._native.layers")]
struct AttentionPooling(nn::AttentionPooling);

#[pymethods]
impl AttentionPooling {
    #[new]
    fn new(collection: &Collection, settings: Settings<'_>) -> PyResult<Self> {
        let layer = nn::AttentionPooling::new(collection, &settings.name()?, settings.count("inputs")?, &settings.counts("hidden")?).or_raise()?;
        let layer = layer.with_activation(settings.choice("activation")?);
        Ok(Self(layer))
    }

    fn apply<'py>(&self, py: Python<'py>, topology: &Topology, x: Features<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph())?
            .record("AttentionPooling", &|cx| Ok(self.0.apply(&topology.0, x.within(cx)?)))
    }

    fn apply_to<'py>(&self, py: Python<'py>, topology: &Topology, x: Features<'py>, values: Operand<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph().or(values.graph()))?
            .record("AttentionPooling", &|cx| Ok(self.0.apply_to(&topology.0, x.within(cx)?, cx.expr(&values)?)))
    }

    fn attend<'py>(&self, py: Python<'py>, topology: &Topology, x: Features<'py>, values: Option<Operand<'py>>) -> PyResult<(Expr, Expr)> {
        Destination::or_current(py, x.graph().or(values.as_ref().and_then(Operand::graph)))?
            .record_pair("attend", &|cx| Ok(self.0.attend(&topology.0, x.within(cx)?, cx.optional(values.as_ref())?)))
    }
}

#[pyclass(frozen, module = "dyngrad._native.layers")]
struct DotProduct(nn::DotProduct);

#[pymethods]
impl DotProduct {
    #[new]
    fn new(_collection: &Collection, _settings: Settings<'_>) -> PyResult<Self> {
        let layer = nn::DotProduct::new();
        Ok(Self(layer))
    }

    fn apply<'py>(&self, py: Python<'py>, topology: &Topology, x: Features<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph())?
            .record("DotProduct", &|cx| Ok(self.0.apply(&topology.0, x.within(cx)?)))
    }
}

#[pyclass(frozen, module = "dyngrad._native.layers")]
struct DistMult(nn::DistMult);

#[pymethods]
impl DistMult {
    #[new]
    fn new(collection: &Collection, settings: Settings<'_>) -> PyResult<Self> {
        let layer = nn::DistMult::new(collection, &settings.name()?, settings.count("width")?, settings.count("relations")?).or_raise()?;
        Ok(Self(layer))
    }

    fn apply<'py>(&self, py: Python<'py>, topology: &Topology, x: Features<'py>, types: Indices) -> PyResult<Expr> {
        Destination::or_current(py, x.graph())?
            .record("DistMult", &|cx| Ok(self.0.apply(&topology.0, x.within(cx)?, types.strictly()?)))
    }

    fn score_all<'py>(&self, py: Python<'py>, x: Operand<'py>, types: Indices, candidates: Operand<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph().or(candidates.graph()))?
            .record("score_all", &|cx| Ok(self.0.score_all(cx.expr(&x)?, types.strictly()?, cx.expr(&candidates)?)))
    }
}

#[pyclass(frozen, module = "dyngrad._native.layers")]
struct EdgeConv(nn::EdgeConv);

#[pymethods]
impl EdgeConv {
    #[new]
    fn new(collection: &Collection, settings: Settings<'_>) -> PyResult<Self> {
        let layer = nn::EdgeConv::new(collection, &settings.name()?, settings.count("inputs")?, settings.count("outputs")?, &settings.counts("hidden")?).or_raise()?;
        let layer = layer.with_activation(settings.choice("activation")?);
        let layer = if settings.is_given("norm")? { layer.with_norm(settings.choice("norm")?).or_raise()? } else { layer };
        let layer = layer.with_reduce(settings.reduce("reduce")?);
        Ok(Self(layer))
    }

    fn apply<'py>(&self, py: Python<'py>, topology: &Topology, x: Features<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph())?
            .record("EdgeConv", &|cx| Ok(self.0.apply(&topology.0, x.within(cx)?)))
    }

    fn apply_weighted<'py>(&self, py: Python<'py>, topology: &Topology, x: Features<'py>, weights: Operand<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph().or(weights.graph()))?
            .record("EdgeConv", &|cx| Ok(self.0.apply_weighted(&topology.0, x.within(cx)?, cx.expr(&weights)?)))
    }
}

#[pyclass(frozen, module = "dyngrad._native.layers")]
struct Gat(nn::Gat);

#[pymethods]
impl Gat {
    #[new]
    fn new(collection: &Collection, settings: Settings<'_>) -> PyResult<Self> {
        let options = nn::GatOptions::default();
        let options = if !settings.flag("concat")? { options.without_concat() } else { options };
        let options = if !settings.flag("has_bias")? { options.without_bias() } else { options };
        let options = if settings.flag("residual")? { options.with_residual() } else { options };
        let options = if settings.is_given("target_inputs")? { options.with_target_inputs(settings.count("target_inputs")?) } else { options };
        let layer = nn::Gat::from_options(collection, &settings.name()?, settings.count("inputs")?, settings.count("outputs")?, settings.count("heads")?, options).or_raise()?;
        let layer = layer.with_dropout(settings.rate("dropout")?);
        let layer = layer.with_slope(settings.number("slope")?);
        let layer = if settings.is_given("edge_inputs")? { layer.with_edge_inputs(settings.count("edge_inputs")?).or_raise()? } else { layer };
        Ok(Self(layer))
    }

    fn apply<'py>(&self, py: Python<'py>, topology: &Topology, x: Features<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph())?
            .record("Gat", &|cx| Ok(self.0.apply(&topology.0, x.within(cx)?)))
    }

    fn apply_with_edges<'py>(&self, py: Python<'py>, topology: &Topology, x: Features<'py>, edges: Operand<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph().or(edges.graph()))?
            .record("Gat", &|cx| Ok(self.0.apply_with_edges(&topology.0, x.within(cx)?, cx.expr(&edges)?)))
    }

    fn attend<'py>(&self, py: Python<'py>, topology: &Topology, x: Features<'py>, edges: Option<Operand<'py>>) -> PyResult<(Expr, Expr)> {
        Destination::or_current(py, x.graph().or(edges.as_ref().and_then(Operand::graph)))?
            .record_pair("attend", &|cx| Ok(self.0.attend(&topology.0, x.within(cx)?, cx.optional(edges.as_ref())?)))
    }
}

#[pyclass(frozen, module = "dyngrad._native.layers")]
struct GatV2(nn::GatV2);

#[pymethods]
impl GatV2 {
    #[new]
    fn new(collection: &Collection, settings: Settings<'_>) -> PyResult<Self> {
        let options = nn::GatOptions::default();
        let options = if !settings.flag("concat")? { options.without_concat() } else { options };
        let options = if !settings.flag("has_bias")? { options.without_bias() } else { options };
        let options = if settings.flag("residual")? { options.with_residual() } else { options };
        let options = if settings.flag("share_weights")? { options.with_share_weights() } else { options };
        let options = if settings.is_given("target_inputs")? { options.with_target_inputs(settings.count("target_inputs")?) } else { options };
        let layer = nn::GatV2::from_options(collection, &settings.name()?, settings.count("inputs")?, settings.count("outputs")?, settings.count("heads")?, options).or_raise()?;
        let layer = layer.with_dropout(settings.rate("dropout")?);
        let layer = layer.with_slope(settings.number("slope")?);
        let layer = if settings.is_given("edge_inputs")? { layer.with_edge_inputs(settings.count("edge_inputs")?).or_raise()? } else { layer };
        Ok(Self(layer))
    }

    fn apply<'py>(&self, py: Python<'py>, topology: &Topology, x: Features<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph())?
            .record("GatV2", &|cx| Ok(self.0.apply(&topology.0, x.within(cx)?)))
    }

    fn apply_with_edges<'py>(&self, py: Python<'py>, topology: &Topology, x: Features<'py>, edges: Operand<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph().or(edges.graph()))?
            .record("GatV2", &|cx| Ok(self.0.apply_with_edges(&topology.0, x.within(cx)?, cx.expr(&edges)?)))
    }

    fn attend<'py>(&self, py: Python<'py>, topology: &Topology, x: Features<'py>, edges: Option<Operand<'py>>) -> PyResult<(Expr, Expr)> {
        Destination::or_current(py, x.graph().or(edges.as_ref().and_then(Operand::graph)))?
            .record_pair("attend", &|cx| Ok(self.0.attend(&topology.0, x.within(cx)?, cx.optional(edges.as_ref())?)))
    }
}

#[pyclass(frozen, module = "dyngrad._native.layers")]
struct GatedGraph(nn::GatedGraph);

#[pymethods]
impl GatedGraph {
    #[new]
    fn new(collection: &Collection, settings: Settings<'_>) -> PyResult<Self> {
        let options = nn::GatedGraphOptions::default();
        let options = if settings.flag("untied")? { options.with_untied_steps() } else { options };
        let options = if settings.flag("reset_after")? { options.with_reset_after() } else { options };
        let layer = nn::GatedGraph::from_options(collection, &settings.name()?, settings.count("width")?, settings.count("relations")?, settings.count("steps")?, options).or_raise()?;
        let layer = layer.with_reduce(settings.reduce("reduce")?);
        Ok(Self(layer))
    }

    fn apply<'py>(&self, py: Python<'py>, relations: &Relations, x: Features<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph())?
            .record("GatedGraph", &|cx| Ok(self.0.apply(&relations.0, x.within(cx)?)))
    }

    fn apply_weighted<'py>(&self, py: Python<'py>, relations: &Relations, x: Features<'py>, weights: Operand<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph().or(weights.graph()))?
            .record("GatedGraph", &|cx| Ok(self.0.apply_weighted(&relations.0, x.within(cx)?, cx.expr(&weights)?)))
    }
}

#[pyclass(frozen, module = "dyngrad._native.layers")]
struct Gcn(nn::Gcn);

#[pymethods]
impl Gcn {
    #[new]
    fn new(collection: &Collection, settings: Settings<'_>) -> PyResult<Self> {
        let layer = if !settings.flag("has_bias")? {
            nn::Gcn::without_bias(collection, &settings.name()?, settings.count("inputs")?, settings.count("outputs")?).or_raise()?
        } else {
            nn::Gcn::new(collection, &settings.name()?, settings.count("inputs")?, settings.count("outputs")?).or_raise()?
        };
        let layer = if settings.flag("in_degrees")? { layer.with_in_degrees() } else { layer };
        Ok(Self(layer))
    }

    fn apply<'py>(&self, py: Python<'py>, topology: &Topology, x: Features<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph())?
            .record("Gcn", &|cx| Ok(self.0.apply(&topology.0, x.within(cx)?)))
    }

    fn apply_weighted<'py>(&self, py: Python<'py>, topology: &Topology, x: Features<'py>, weights: Operand<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph().or(weights.graph()))?
            .record("Gcn", &|cx| Ok(self.0.apply_weighted(&topology.0, x.within(cx)?, cx.expr(&weights)?)))
    }

    fn apply_sampled<'py>(&self, py: Python<'py>, whole: &Topology, block: &Derived, x: Features<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph())?
            .record("sampled", &|cx| Ok(self.0.apply_sampled(&whole.0, &block.0, x.within(cx)?)))
    }
}

#[pyclass(frozen, module = "dyngrad._native.layers")]
struct Gin(nn::Gin);

#[pymethods]
impl Gin {
    #[new]
    fn new(collection: &Collection, settings: Settings<'_>) -> PyResult<Self> {
        let layer = if settings.is_given("hidden")? {
            nn::Gin::from_hidden(collection, &settings.name()?, settings.count("inputs")?, settings.count("outputs")?, &settings.counts("hidden")?).or_raise()?
        } else {
            nn::Gin::new(collection, &settings.name()?, settings.count("inputs")?, settings.count("outputs")?).or_raise()?
        };
        let layer = layer.with_epsilon(settings.number("epsilon")?);
        let layer = if settings.flag("trainable_epsilon")? { layer.with_trainable_epsilon().or_raise()? } else { layer };
        let layer = layer.with_activation(settings.choice("activation")?);
        let layer = if settings.is_given("norm")? { layer.with_norm(settings.choice("norm")?).or_raise()? } else { layer };
        Ok(Self(layer))
    }

    fn apply<'py>(&self, py: Python<'py>, topology: &Topology, x: Features<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph())?
            .record("Gin", &|cx| Ok(self.0.apply(&topology.0, x.within(cx)?)))
    }

    fn apply_weighted<'py>(&self, py: Python<'py>, topology: &Topology, x: Features<'py>, weights: Operand<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph().or(weights.graph()))?
            .record("Gin", &|cx| Ok(self.0.apply_weighted(&topology.0, x.within(cx)?, cx.expr(&weights)?)))
    }
}

#[pyclass(frozen, module = "dyngrad._native.layers")]
struct Gine(nn::Gine);

#[pymethods]
impl Gine {
    #[new]
    fn new(collection: &Collection, settings: Settings<'_>) -> PyResult<Self> {
        let layer = if settings.is_given("hidden")? {
            nn::Gine::from_hidden(collection, &settings.name()?, settings.count("inputs")?, settings.count("edge_inputs")?, settings.count("outputs")?, &settings.counts("hidden")?).or_raise()?
        } else {
            nn::Gine::new(collection, &settings.name()?, settings.count("inputs")?, settings.count("edge_inputs")?, settings.count("outputs")?).or_raise()?
        };
        let layer = layer.with_epsilon(settings.number("epsilon")?);
        let layer = if settings.flag("trainable_epsilon")? { layer.with_trainable_epsilon().or_raise()? } else { layer };
        let layer = layer.with_activation(settings.choice("activation")?);
        let layer = if settings.is_given("norm")? { layer.with_norm(settings.choice("norm")?).or_raise()? } else { layer };
        Ok(Self(layer))
    }

    fn apply<'py>(&self, py: Python<'py>, topology: &Topology, x: Features<'py>, edges: Operand<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph().or(edges.graph()))?
            .record("Gine", &|cx| Ok(self.0.apply(&topology.0, x.within(cx)?, cx.expr(&edges)?)))
    }

    fn apply_weighted<'py>(&self, py: Python<'py>, topology: &Topology, x: Features<'py>, edges: Operand<'py>, weights: Operand<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph().or(edges.graph()).or(weights.graph()))?
            .record("Gine", &|cx| Ok(self.0.apply_weighted(&topology.0, x.within(cx)?, cx.expr(&edges)?, cx.expr(&weights)?)))
    }
}

#[pyclass(frozen, module = "dyngrad._native.layers")]
struct Gps(nn::Gps);

#[pymethods]
impl Gps {
    #[new]
    fn new(collection: &Collection, settings: Settings<'_>) -> PyResult<Self> {
        let layer = nn::Gps::new(collection, &settings.name()?, settings.count("width")?, settings.count("heads")?, settings.optional_choice("norm")?).or_raise()?;
        let layer = layer.with_activation(settings.choice("activation")?);
        let layer = layer.with_dropout(settings.rate("dropout")?);
        let layer = layer.with_attention_dropout(settings.rate("attention_dropout")?);
        Ok(Self(layer))
    }

    fn apply<'py>(&self, py: Python<'py>, topology: &Topology, x: Features<'py>, local: Option<Operand<'py>>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph().or(local.as_ref().and_then(Operand::graph)))?
            .record("Gps", &|cx| Ok(self.0.apply(&topology.0, x.within(cx)?, cx.optional(local.as_ref())?)))
    }

    fn attend<'py>(&self, py: Python<'py>, topology: &Topology, x: Features<'py>, local: Option<Operand<'py>>) -> PyResult<(Expr, Expr)> {
        Destination::or_current(py, x.graph().or(local.as_ref().and_then(Operand::graph)))?
            .record_pair("attend", &|cx| Ok(self.0.attend(&topology.0, x.within(cx)?, cx.optional(local.as_ref())?)))
    }
}

#[pyclass(frozen, module = "dyngrad._native.layers")]
struct DirectedMpnn(nn::DirectedMpnn);

#[pymethods]
impl DirectedMpnn {
    #[new]
    fn new(collection: &Collection, settings: Settings<'_>) -> PyResult<Self> {
        let layer = if settings.is_given("target_inputs")? {
            nn::DirectedMpnn::from_target_inputs(collection, &settings.name()?, settings.count("inputs")?, settings.count("edge_inputs")?, settings.count("outputs")?, settings.count("steps")?, settings.count("target_inputs")?).or_raise()?
        } else {
            nn::DirectedMpnn::new(collection, &settings.name()?, settings.count("inputs")?, settings.count("edge_inputs")?, settings.count("outputs")?, settings.count("steps")?).or_raise()?
        };
        let layer = layer.with_dropout(settings.rate("dropout")?);
        Ok(Self(layer))
    }

    fn apply<'py>(&self, py: Python<'py>, topology: &Topology, x: Features<'py>, edges: Operand<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph().or(edges.graph()))?
            .record("DirectedMpnn", &|cx| Ok(self.0.apply(&topology.0, x.within(cx)?, cx.expr(&edges)?)))
    }
}

#[pyclass(frozen, module = "dyngrad._native.layers")]
struct Painn(nn::Painn);

#[pymethods]
impl Painn {
    #[new]
    fn new(collection: &Collection, settings: Settings<'_>) -> PyResult<Self> {
        let layer = nn::Painn::new(collection, &settings.name()?, settings.count("width")?, settings.count("basis_count")?).or_raise()?;
        Ok(Self(layer))
    }

    fn apply<'py>(&self, py: Python<'py>, topology: &Topology, scalars: Features<'py>, vectors: Option<Features<'py>>, basis: Operand<'py>, envelope: Operand<'py>, directions: Operand<'py>) -> PyResult<(Expr, Expr)> {
        Destination::or_current(py, scalars.graph().or(vectors.as_ref().and_then(Features::graph)).or(basis.graph()).or(envelope.graph()).or(directions.graph()))?
            .record_pair("Painn", &|cx| Ok(self.0.apply(&topology.0, scalars.within(cx)?, vectors.as_ref().map(|it| it.within(cx)).transpose()?, cx.expr(&basis)?, cx.expr(&envelope)?, cx.expr(&directions)?)))
    }
}

#[pyclass(frozen, module = "dyngrad._native.layers")]
struct Pna(nn::Pna);

#[pymethods]
impl Pna {
    #[new]
    fn new(collection: &Collection, settings: Settings<'_>) -> PyResult<Self> {
        let options = nn::PnaOptions::default();
        let options = if settings.is_given("aggregators")? { options.with_aggregators(&settings.choices("aggregators")?) } else { options };
        let options = if settings.is_given("scalers")? { options.with_scalers(&settings.choices("scalers")?) } else { options };
        let options = if settings.is_given("mean_degree")? { options.with_mean_degree(settings.number("mean_degree")?) } else { options };
        let options = if settings.flag("trainable_deltas")? { options.with_trainable_deltas() } else { options };
        let options = options.with_towers(settings.count("towers")?);
        let options = if settings.flag("split_inputs")? { options.with_split_inputs() } else { options };
        let options = options.with_message_layers(settings.count("message_layers")?);
        let options = options.with_update_layers(settings.count("update_layers")?);
        let options = if settings.is_given("target_inputs")? { options.with_target_inputs(settings.count("target_inputs")?) } else { options };
        let options = if settings.is_given("edge_inputs")? { options.with_edge_inputs(settings.count("edge_inputs")?) } else { options };
        let layer = nn::Pna::new(collection, &settings.name()?, settings.count("inputs")?, settings.count("outputs")?, settings.number("mean_log_degree")?, options).or_raise()?;
        let layer = layer.with_activation(settings.choice("activation")?);
        Ok(Self(layer))
    }

    fn apply<'py>(&self, py: Python<'py>, topology: &Topology, x: Features<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph())?
            .record("Pna", &|cx| Ok(self.0.apply(&topology.0, x.within(cx)?)))
    }

    fn apply_with_edges<'py>(&self, py: Python<'py>, topology: &Topology, x: Features<'py>, edges: Operand<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph().or(edges.graph()))?
            .record("Pna", &|cx| Ok(self.0.apply_with_edges(&topology.0, x.within(cx)?, cx.expr(&edges)?)))
    }
}

#[pyclass(frozen, module = "dyngrad._native.layers")]
struct RelationalGcn(nn::RelationalGcn);

#[pymethods]
impl RelationalGcn {
    #[new]
    fn new(collection: &Collection, settings: Settings<'_>) -> PyResult<Self> {
        let options = nn::RelationalGcnOptions::default();
        let options = if settings.is_given("bases")? { options.with_bases(settings.count("bases")?) } else { options };
        let options = if settings.is_given("blocks")? { options.with_blocks(settings.count("blocks")?) } else { options };
        let options = if !settings.flag("root_weight")? { options.without_root_weight() } else { options };
        let options = if !settings.flag("has_bias")? { options.without_bias() } else { options };
        let options = if settings.is_given("target_inputs")? { options.with_target_inputs(settings.count("target_inputs")?) } else { options };
        let layer = nn::RelationalGcn::from_options(collection, &settings.name()?, settings.count("inputs")?, settings.count("outputs")?, settings.count("relations")?, options).or_raise()?;
        let layer = layer.with_reduce(settings.reduce("reduce")?);
        Ok(Self(layer))
    }

    fn apply<'py>(&self, py: Python<'py>, relations: &Relations, x: Features<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph())?
            .record("RelationalGcn", &|cx| Ok(self.0.apply(&relations.0, x.within(cx)?)))
    }

    fn apply_weighted<'py>(&self, py: Python<'py>, relations: &Relations, x: Features<'py>, weights: Operand<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph().or(weights.graph()))?
            .record("RelationalGcn", &|cx| Ok(self.0.apply_weighted(&relations.0, x.within(cx)?, cx.expr(&weights)?)))
    }
}

#[pyclass(frozen, module = "dyngrad._native.layers")]
struct GraphSage(nn::GraphSage);

#[pymethods]
impl GraphSage {
    #[new]
    fn new(collection: &Collection, settings: Settings<'_>) -> PyResult<Self> {
        let options = nn::GraphSageOptions::default();
        let options = if settings.is_given("target_inputs")? { options.with_target_inputs(settings.count("target_inputs")?) } else { options };
        let options = if settings.flag("project")? { options.with_projection() } else { options };
        let options = if !settings.flag("root_weight")? { options.without_root_weight() } else { options };
        let options = if !settings.flag("has_bias")? { options.without_bias() } else { options };
        let layer = nn::GraphSage::from_options(collection, &settings.name()?, settings.count("inputs")?, settings.count("outputs")?, options).or_raise()?;
        let layer = layer.with_reduce(settings.reduce("reduce")?);
        let layer = if settings.flag("normalize")? { layer.with_normalized_rows() } else { layer };
        Ok(Self(layer))
    }

    fn apply<'py>(&self, py: Python<'py>, topology: &Topology, x: Features<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph())?
            .record("GraphSage", &|cx| Ok(self.0.apply(&topology.0, x.within(cx)?)))
    }

    fn apply_weighted<'py>(&self, py: Python<'py>, topology: &Topology, x: Features<'py>, weights: Operand<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph().or(weights.graph()))?
            .record("GraphSage", &|cx| Ok(self.0.apply_weighted(&topology.0, x.within(cx)?, cx.expr(&weights)?)))
    }
}

#[pyclass(frozen, module = "dyngrad._native.layers")]
struct SchNetInteraction(nn::SchNetInteraction);

#[pymethods]
impl SchNetInteraction {
    #[new]
    fn new(collection: &Collection, settings: Settings<'_>) -> PyResult<Self> {
        let layer = nn::SchNetInteraction::new(collection, &settings.name()?, settings.count("width")?, settings.count("basis_count")?).or_raise()?;
        Ok(Self(layer))
    }

    fn apply<'py>(&self, py: Python<'py>, topology: &Topology, x: Features<'py>, basis: Operand<'py>, envelope: Operand<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph().or(basis.graph()).or(envelope.graph()))?
            .record("SchNetInteraction", &|cx| Ok(self.0.apply(&topology.0, x.within(cx)?, cx.expr(&basis)?, cx.expr(&envelope)?)))
    }
}

#[pyclass(frozen, module = "dyngrad._native.layers")]
struct GraphTransformer(nn::GraphTransformer);

#[pymethods]
impl GraphTransformer {
    #[new]
    fn new(collection: &Collection, settings: Settings<'_>) -> PyResult<Self> {
        let options = nn::GraphTransformerOptions::default();
        let options = if !settings.flag("concat")? { options.without_concat() } else { options };
        let options = if !settings.flag("has_bias")? { options.without_bias() } else { options };
        let options = if !settings.flag("root_weight")? { options.without_root_weight() } else { options };
        let options = if settings.is_given("target_inputs")? { options.with_target_inputs(settings.count("target_inputs")?) } else { options };
        let layer = nn::GraphTransformer::from_options(collection, &settings.name()?, settings.count("inputs")?, settings.count("outputs")?, settings.count("heads")?, options).or_raise()?;
        let layer = if settings.is_given("edge_inputs")? { layer.with_edge_inputs(settings.count("edge_inputs")?).or_raise()? } else { layer };
        let layer = if settings.flag("gated")? { layer.with_gated_residual().or_raise()? } else { layer };
        let layer = layer.with_dropout(settings.rate("dropout")?);
        Ok(Self(layer))
    }

    fn apply<'py>(&self, py: Python<'py>, topology: &Topology, x: Features<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph())?
            .record("GraphTransformer", &|cx| Ok(self.0.apply(&topology.0, x.within(cx)?)))
    }

    fn apply_with_edges<'py>(&self, py: Python<'py>, topology: &Topology, x: Features<'py>, edges: Operand<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph().or(edges.graph()))?
            .record("GraphTransformer", &|cx| Ok(self.0.apply_with_edges(&topology.0, x.within(cx)?, cx.expr(&edges)?)))
    }

    fn attend<'py>(&self, py: Python<'py>, topology: &Topology, x: Features<'py>, edges: Option<Operand<'py>>) -> PyResult<(Expr, Expr)> {
        Destination::or_current(py, x.graph().or(edges.as_ref().and_then(Operand::graph)))?
            .record_pair("attend", &|cx| Ok(self.0.attend(&topology.0, x.within(cx)?, cx.optional(edges.as_ref())?)))
    }
}

#[pyclass(frozen, module = "dyngrad._native.layers")]
struct Mlp(nn::Mlp);

#[pymethods]
impl Mlp {
    #[new]
    fn new(collection: &Collection, settings: Settings<'_>) -> PyResult<Self> {
        let options = nn::MlpOptions::default();
        let options = if !settings.flag("plain_last")? { options.without_plain_last() } else { options };
        let options = if !settings.flag("has_bias")? { options.without_bias() } else { options };
        let layer = nn::Mlp::from_options(collection, &settings.name()?, &settings.counts("sizes")?, options).or_raise()?;
        let layer = layer.with_activation(settings.choice("activation")?);
        let layer = if settings.is_given("norm")? { layer.with_norm(settings.choice("norm")?).or_raise()? } else { layer };
        let layer = layer.with_dropout(settings.rate("dropout")?);
        Ok(Self(layer))
    }

    fn apply<'py>(&self, py: Python<'py>, x: Operand<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph())?
            .record("Mlp", &|cx| Ok(self.0.apply(cx.expr(&x)?)))
    }
}

#[pyclass(frozen, module = "dyngrad._native.layers")]
struct LayerNorm(nn::LayerNorm);

#[pymethods]
impl LayerNorm {
    #[new]
    fn new(collection: &Collection, settings: Settings<'_>) -> PyResult<Self> {
        let layer = nn::LayerNorm::new(collection, &settings.name()?, settings.count("width")?).or_raise()?;
        let layer = layer.with_epsilon(settings.not_negative("epsilon")?);
        Ok(Self(layer))
    }

    fn apply<'py>(&self, py: Python<'py>, x: Operand<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph())?
            .record("LayerNorm", &|cx| Ok(self.0.apply(cx.expr(&x)?)))
    }

    fn per_graph<'py>(&self, py: Python<'py>, topology: &Topology, x: Operand<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph())?
            .record("per_graph", &|cx| Ok(self.0.per_graph(&topology.0, cx.expr(&x)?)))
    }
}

#[pyclass(frozen, module = "dyngrad._native.layers")]
struct FactoredSoftmax(nn::FactoredSoftmax);

#[pymethods]
impl FactoredSoftmax {
    #[new]
    fn new(collection: &Collection, settings: Settings<'_>) -> PyResult<Self> {
        let layer = if !settings.flag("has_bias")? {
            nn::FactoredSoftmax::without_bias(collection, &settings.name()?, settings.count("inputs")?, &settings.ids("clusters")?).or_raise()?
        } else {
            nn::FactoredSoftmax::new(collection, &settings.name()?, settings.count("inputs")?, &settings.ids("clusters")?).or_raise()?
        };
        Ok(Self(layer))
    }

    fn log_probabilities<'py>(&self, py: Python<'py>, x: Operand<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph())?
            .record("log_probabilities", &|cx| Ok(self.0.log_probabilities(cx.expr(&x)?)))
    }

    fn loss<'py>(&self, py: Python<'py>, x: Operand<'py>, words: Indices) -> PyResult<Expr> {
        Destination::or_current(py, x.graph())?
            .record("loss", &|cx| Ok(self.0.loss(cx.expr(&x)?, words.strictly()?)))
    }

    fn sample<'py>(&self, py: Python<'py>, x: Operand<'py>) -> PyResult<Vec<usize>> {
        Destination::or_current(py, x.graph())?
            .read("sample", &x, |x| self.0.sample(x))
    }
}

#[pymodule(name = "layers", submodule)]
pub(crate) mod layers_module {
    #[pymodule_export]
    use crate::layers::generated::{MultiHeadAttention, BatchNorm, Crf, TransformerEncoderLayer, AttentionPooling, DotProduct, DistMult, EdgeConv, Gat, GatV2, GatedGraph, Gcn, Gin, Gine, Gps, DirectedMpnn, Painn, Pna, RelationalGcn, GraphSage, SchNetInteraction, GraphTransformer, Mlp, LayerNorm, FactoredSoftmax};
    #[pymodule_export]
    use crate::layers::by_hand::{TopKPooling, BiRnn, Rnn, TreeLstm, Relations, State};
}
