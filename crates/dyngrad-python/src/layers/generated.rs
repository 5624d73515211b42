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
struct Gat(nn::Gat);

#[pymethods]
impl Gat {
    #[new]
    fn new(collection: &Collection, settings: Settings<'_>) -> PyResult<Self> {
        let layer = nn::Gat::new(collection, &settings.name()?, settings.count("inputs")?, settings.count("outputs")?, settings.count("heads")?).or_raise()?;
        let layer = layer.with_dropout(settings.rate("dropout")?);
        let layer = layer.with_slope(settings.number("slope")?);
        Ok(Self(layer))
    }

    fn apply<'py>(&self, py: Python<'py>, topology: &Topology, x: Features<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph())?
            .record("Gat", &|cx| Ok(self.0.apply(&topology.0, x.within(cx)?)))
    }
}

#[pyclass(frozen, module = "dyngrad._native.layers")]
struct GatV2(nn::GatV2);

#[pymethods]
impl GatV2 {
    #[new]
    fn new(collection: &Collection, settings: Settings<'_>) -> PyResult<Self> {
        let layer = nn::GatV2::new(collection, &settings.name()?, settings.count("inputs")?, settings.count("outputs")?, settings.count("heads")?).or_raise()?;
        let layer = layer.with_dropout(settings.rate("dropout")?);
        let layer = layer.with_slope(settings.number("slope")?);
        Ok(Self(layer))
    }

    fn apply<'py>(&self, py: Python<'py>, topology: &Topology, x: Features<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph())?
            .record("GatV2", &|cx| Ok(self.0.apply(&topology.0, x.within(cx)?)))
    }
}

#[pyclass(frozen, module = "dyngrad._native.layers")]
struct GatedGraph(nn::GatedGraph);

#[pymethods]
impl GatedGraph {
    #[new]
    fn new(collection: &Collection, settings: Settings<'_>) -> PyResult<Self> {
        let layer = nn::GatedGraph::new(collection, &settings.name()?, settings.count("width")?, settings.count("relations")?, settings.count("steps")?).or_raise()?;
        Ok(Self(layer))
    }

    fn apply<'py>(&self, py: Python<'py>, relations: &Relations, x: Operand<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph())?
            .record("GatedGraph", &|cx| Ok(self.0.apply(&relations.0, cx.expr(&x)?)))
    }
}

#[pyclass(frozen, module = "dyngrad._native.layers")]
struct Gcn(nn::Gcn);

#[pymethods]
impl Gcn {
    #[new]
    fn new(collection: &Collection, settings: Settings<'_>) -> PyResult<Self> {
        let layer = nn::Gcn::new(collection, &settings.name()?, settings.count("inputs")?, settings.count("outputs")?).or_raise()?;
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
        let layer = nn::Gin::new(collection, &settings.name()?, settings.count("inputs")?, settings.count("outputs")?).or_raise()?;
        let layer = layer.with_epsilon(settings.number("epsilon")?);
        Ok(Self(layer))
    }

    fn apply<'py>(&self, py: Python<'py>, topology: &Topology, x: Operand<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph())?
            .record("Gin", &|cx| Ok(self.0.apply(&topology.0, cx.expr(&x)?)))
    }
}

#[pyclass(frozen, module = "dyngrad._native.layers")]
struct Gine(nn::Gine);

#[pymethods]
impl Gine {
    #[new]
    fn new(collection: &Collection, settings: Settings<'_>) -> PyResult<Self> {
        let layer = nn::Gine::new(collection, &settings.name()?, settings.count("inputs")?, settings.count("edge_inputs")?, settings.count("outputs")?).or_raise()?;
        let layer = layer.with_epsilon(settings.number("epsilon")?);
        Ok(Self(layer))
    }

    fn apply<'py>(&self, py: Python<'py>, topology: &Topology, x: Operand<'py>, edges: Operand<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph().or(edges.graph()))?
            .record("Gine", &|cx| Ok(self.0.apply(&topology.0, cx.expr(&x)?, cx.expr(&edges)?)))
    }
}

#[pyclass(frozen, module = "dyngrad._native.layers")]
struct DirectedMpnn(nn::DirectedMpnn);

#[pymethods]
impl DirectedMpnn {
    #[new]
    fn new(collection: &Collection, settings: Settings<'_>) -> PyResult<Self> {
        let layer = nn::DirectedMpnn::new(collection, &settings.name()?, settings.count("inputs")?, settings.count("edge_inputs")?, settings.count("outputs")?, settings.count("steps")?).or_raise()?;
        let layer = layer.with_dropout(settings.rate("dropout")?);
        Ok(Self(layer))
    }

    fn apply<'py>(&self, py: Python<'py>, topology: &Topology, x: Operand<'py>, edges: Operand<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph().or(edges.graph()))?
            .record("DirectedMpnn", &|cx| Ok(self.0.apply(&topology.0, cx.expr(&x)?, cx.expr(&edges)?)))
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

    fn apply<'py>(&self, py: Python<'py>, topology: &Topology, scalars: Operand<'py>, vectors: Option<Operand<'py>>, basis: Operand<'py>, envelope: Operand<'py>, directions: Operand<'py>) -> PyResult<(Expr, Expr)> {
        Destination::or_current(py, scalars.graph().or(vectors.as_ref().and_then(Operand::graph)).or(basis.graph()).or(envelope.graph()).or(directions.graph()))?
            .record_pair("Painn", &|cx| Ok(self.0.apply(&topology.0, cx.expr(&scalars)?, cx.optional(vectors.as_ref())?, cx.expr(&basis)?, cx.expr(&envelope)?, cx.expr(&directions)?)))
    }
}

#[pyclass(frozen, module = "dyngrad._native.layers")]
struct RelationalGcn(nn::RelationalGcn);

#[pymethods]
impl RelationalGcn {
    #[new]
    fn new(collection: &Collection, settings: Settings<'_>) -> PyResult<Self> {
        let layer = if settings.is_given("bases")? {
            nn::RelationalGcn::from_bases(collection, &settings.name()?, settings.count("inputs")?, settings.count("outputs")?, settings.count("relations")?, settings.count("bases")?).or_raise()?
        } else {
            nn::RelationalGcn::new(collection, &settings.name()?, settings.count("inputs")?, settings.count("outputs")?, settings.count("relations")?).or_raise()?
        };
        Ok(Self(layer))
    }

    fn apply<'py>(&self, py: Python<'py>, relations: &Relations, x: Operand<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph())?
            .record("RelationalGcn", &|cx| Ok(self.0.apply(&relations.0, cx.expr(&x)?)))
    }
}

#[pyclass(frozen, module = "dyngrad._native.layers")]
struct GraphSage(nn::GraphSage);

#[pymethods]
impl GraphSage {
    #[new]
    fn new(collection: &Collection, settings: Settings<'_>) -> PyResult<Self> {
        let layer = if settings.is_given("target_inputs")? {
            nn::GraphSage::from_target_inputs(collection, &settings.name()?, settings.count("inputs")?, settings.count("outputs")?, settings.count("target_inputs")?).or_raise()?
        } else {
            nn::GraphSage::new(collection, &settings.name()?, settings.count("inputs")?, settings.count("outputs")?).or_raise()?
        };
        Ok(Self(layer))
    }

    fn apply<'py>(&self, py: Python<'py>, topology: &Topology, x: Features<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph())?
            .record("GraphSage", &|cx| Ok(self.0.apply(&topology.0, x.within(cx)?)))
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

    fn apply<'py>(&self, py: Python<'py>, topology: &Topology, x: Operand<'py>, basis: Operand<'py>, envelope: Operand<'py>) -> PyResult<Expr> {
        Destination::or_current(py, x.graph().or(basis.graph()).or(envelope.graph()))?
            .record("SchNetInteraction", &|cx| Ok(self.0.apply(&topology.0, cx.expr(&x)?, cx.expr(&basis)?, cx.expr(&envelope)?)))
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
    use crate::layers::generated::{MultiHeadAttention, BatchNorm, Crf, Gat, GatV2, GatedGraph, Gcn, Gin, Gine, DirectedMpnn, Painn, RelationalGcn, GraphSage, SchNetInteraction, LayerNorm, FactoredSoftmax};
    #[pymodule_export]
    use crate::layers::by_hand::{BiRnn, Rnn, TreeLstm, Relations, State};
}
