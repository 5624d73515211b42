//! Batch norm's statistics, in training and after.

use dyngrad::nn::BatchNorm;
use dyngrad::{Graph, Optimizer, Trainer};

use crate::{assert_close, device, parameters};

#[test]
fn batch_norm_trains_on_its_rows_and_infers_with_running_averages() {
    let parameters = parameters();
    let norm = BatchNorm::new(&parameters, "norm", 2).unwrap().with_epsilon(0.0).with_momentum(0.5);
    let mut trainer = Trainer::new(&parameters, Optimizer::sgd(0.0)).with_weight_decay(0.0);
    let averages = || {
        ["mean", "variance"]
            .map(|name| parameters.get(&format!("norm/running_{name}")).unwrap().to_vec().unwrap())
    };
    let apply = |graph: &Graph| norm.apply(graph.input(&[1.0, 10.0, 3.0, 2.0], &[2, 2])).to_vec().unwrap();
    assert_close(&apply(&trainer.graph()), &[-1.0, 1.0, 1.0, -1.0]);
    // The means are 2 and 6, and the unbiased variances 2 and 32.
    let moved = [vec![1.0, 3.0], vec![1.5, 16.5]];
    assert_eq!(averages(), moved);
    let bad = trainer.graph();
    assert!(norm.apply(bad.input(&[1.0, f32::NAN, 2.0, 0.0], &[2, 2])).to_vec().unwrap()[1].is_nan());
    assert_eq!(averages(), moved);
    let inferred = [0.0, 7.0 / 16.5f64.sqrt(), 2.0 / 1.5f64.sqrt(), -1.0 / 16.5f64.sqrt()];
    assert_close(&apply(&Graph::inference(&device())), &inferred);
    parameters.set_frozen(true);
    assert_close(&apply(&trainer.graph()), &inferred);
    assert_close(&norm.apply(trainer.graph().vector(&[1.0, 10.0])).to_vec().unwrap(), &inferred[..2]);
    parameters.set_frozen(false);
    trainer = trainer.with_weight_decay(0.5);
    norm.clone().with_momentum(0.0).apply(trainer.graph().ones(&[2, 2]).noise(1.0)).sum().backward().unwrap();
    trainer.step().unwrap();
    assert_eq!(averages(), moved);
}
