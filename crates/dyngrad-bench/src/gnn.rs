//! Two graph layers, trained on all nodes at once.

use anyhow::Result;
use dyngrad::nn::{Gat, Gcn};
use dyngrad::{Device, Expr, Init, Optimizer, Parameters, Trainer};

use crate::graph::{CLASSES, FEATURES, RandomGraph};
use crate::measure::{Report, measure};

const HIDDEN: usize = 128;
const HEADS: usize = 4;

pub fn gcn(device: &Device, data: &RandomGraph) -> Result<Report> {
    let (parameters, topology) = (Parameters::new(device, 1), &data.topology);
    let first = Gcn::new(&parameters, "first", FEATURES, HIDDEN)?;
    let second = Gcn::new(&parameters, "second", HIDDEN, CLASSES)?;
    train("gcn", &parameters, data, |x| second.apply(topology, first.apply(topology, x).relu()))
}

pub fn gat(device: &Device, data: &RandomGraph) -> Result<Report> {
    let (parameters, topology) = (Parameters::new(device, 1), &data.topology);
    let first = Gat::new(&parameters, "first", FEATURES, HIDDEN / HEADS, HEADS)?;
    let second = Gat::new(&parameters, "second", HIDDEN, CLASSES, 1)?;
    train("gat", &parameters, data, |x| second.apply(topology, first.apply(topology, x).relu()))
}

fn train(
    workload: &'static str,
    parameters: &Parameters,
    data: &RandomGraph,
    scores: impl Fn(Expr<'_>) -> Expr<'_>,
) -> Result<Report> {
    let (features, labels) = (data.features(), data.labels());
    let shape = [labels.len(), FEATURES];
    // An input would be sent to a GPU again in every epoch. A frozen parameter stays there, as a peer's tensor does.
    let kept =
        parameters.device().is_gpu().then(|| parameters.add("features", &shape, Init::Zeros)).transpose()?;
    if let Some(kept) = &kept {
        kept.set(&features)?;
        kept.set_frozen(true);
    }
    let mut trainer = Trainer::new(parameters, Optimizer::adagrad(0.05));
    measure(workload, std::iter::once(()), 1, |()| {
        let graph = trainer.graph();
        let x = kept.as_ref().map_or_else(|| graph.input(&features, &shape), |kept| graph.parameter(kept));
        let loss = scores(x).cross_entropy(&labels).mean();
        loss.backward()?;
        trainer.step()?;
        Ok(loss.to_scalar()?)
    })
}
