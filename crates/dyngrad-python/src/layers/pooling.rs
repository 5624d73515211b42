//! Top-k pooling, which reads its scores between two parts that record.

use dyngrad::host::graphs::Handle;

use super::prelude::*;

#[pyclass(frozen, module = "dyngrad._native.layers")]
pub(crate) struct TopKPooling(nn::TopKPooling);

#[pymethods]
impl TopKPooling {
    #[new]
    fn new(collection: &Collection, settings: Settings<'_>) -> PyResult<Self> {
        let (inputs, ratio) = (settings.count("inputs")?, settings.number("ratio")?);
        nn::TopKPooling::new(collection, &settings.name()?, inputs, ratio).map(Self).or_raise()
    }

    fn apply<'py>(
        &self,
        py: Python<'py>,
        topology: &Topology,
        x: Operand<'py>,
    ) -> PyResult<(Bound<'py, Derived>, Expr)> {
        const NAME: &str = "TopKPooling";
        let destination = Destination::or_current(py, x.graph())?;
        let (x, scores) = destination.with(NAME, |cx| {
            let x = cx.expr(&x)?;
            Ok((Handle::of(x)?, Handle::of(self.0.scores(&topology.0, x))?))
        })?;
        let select = |graph: &dyngrad::Graph| self.0.select(&topology.0, &scores.within(graph).to_vec()?);
        let kept = destination.0.get().read(py, NAME, Some(scores), select)?;
        let features = destination
            .record(NAME, &|cx| Ok(self.0.gate(&kept, x.within(cx.graph), scores.within(cx.graph))))?;
        Ok((Derived::object(py, kept)?, features))
    }
}
