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
    // An input would be copied in every epoch. A frozen parameter stays where it is, as a peer's tensor does.
    let labels = data.labels();
    let features = parameters.add("features", &[labels.len(), FEATURES], Init::Zeros)?;
    features.set(&data.features())?;
    features.set_frozen(true);
    let mut trainer = Trainer::new(parameters, Optimizer::adagrad(0.05));
    measure(workload, std::iter::once(()), 1, |()| {
        let graph = trainer.graph();
        let loss = scores(graph.parameter(&features)).cross_entropy(&labels).mean();
        loss.backward()?;
        trainer.step()?;
        Ok(loss.to_scalar()?)
    })
}
