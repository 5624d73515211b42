use std::collections::HashMap;

use dyngrad::{Init, Optimizer, Parameters, Schedule, Trainer};
use serde::Deserialize;

use crate::{TOLERANCE, assert_close, golden_tests, read_golden, root};

golden_tests!(check: trainer_sgd trainer_cyclical trainer_momentum trainer_adagrad trainer_adadelta
    trainer_rmsprop trainer_adam trainer_amsgrad);

const DEFAULT_CLIPPING: f32 = 5.0;

#[derive(Deserialize)]
struct Golden {
    trainer: String,
    args: HashMap<String, f32>,
    rows: usize,
    embed_dim: usize,
    vocab: usize,
    init: HashMap<String, Vec<f32>>,
    data: Vec<Batch>,
    cases: Vec<Case>,
}

#[derive(Deserialize)]
struct Batch {
    ids: Vec<usize>,
    target: Vec<f32>,
}

#[derive(Deserialize)]
struct Case {
    name: String,
    clip_threshold: Option<f32>,
    weight_decay: f32,
    whole_table_step: Option<usize>,
    restart_before_step: Option<usize>,
    steps: Vec<Step>,
    r#final: HashMap<String, Vec<f32>>,
}

#[derive(Deserialize)]
struct Step {
    loss: f32,
    grad_norm: f32,
    learning_rate_after: f32,
}

impl Golden {
    fn trainer(&self, parameters: &Parameters) -> Trainer {
        let arg = |name: &str| self.args[name];
        let rate = || arg("learning_rate");
        let adaptive = |optimizer: Optimizer| optimizer.with_epsilon(arg("eps"));
        let optimizer = match &*self.trainer {
            "SimpleSGD" => Optimizer::sgd(rate()),
            "CyclicalSGD" => {
                let (low, high) = (arg("learning_rate_min"), arg("learning_rate_max"));
                let schedule =
                    Schedule::cyclical(arg("step_size").into(), low / high, arg("gamma")).with_hold(1);
                return Trainer::new(parameters, Optimizer::sgd(high)).with_schedule(schedule);
            }
            "MomentumSGD" => Optimizer::momentum(rate(), arg("mom")),
            "Adagrad" => adaptive(Optimizer::adagrad(rate())),
            "Adadelta" => adaptive(Optimizer::adadelta(1.0)).with_rho(arg("rho")),
            "RMSProp" => adaptive(Optimizer::rmsprop(rate())).with_rho(arg("rho")),
            "Adam" => adaptive(Optimizer::adam(rate())).with_betas(arg("beta_1"), arg("beta_2")),
            "Amsgrad" => adaptive(Optimizer::amsgrad(rate())).with_betas(arg("beta_1"), arg("beta_2")),
            other => panic!("unknown trainer {other}"),
        };
        Trainer::new(parameters, optimizer)
    }
}

fn check(name: &str) {
    let golden: Golden = read_golden(name);
    for case in &golden.cases {
        let root = root();
        let parameters = root.parameters();
        let [weight, bias, table] = [
            parameters.add("W", &[golden.embed_dim, golden.rows], Init::Zeros),
            parameters.add("b", &[golden.rows], Init::Zeros),
            parameters.add_table("E", &[golden.vocab, golden.embed_dim], Init::Zeros),
        ]
        .map(Result::unwrap);
        root.parameters().iter().for_each(|parameter| parameter.set(&golden.init[parameter.name()]).unwrap());
        let max_norm = match case.clip_threshold {
            Some(0.0) => f32::INFINITY,
            threshold => threshold.unwrap_or(DEFAULT_CLIPPING),
        };
        let mut trainer =
            golden.trainer(root.parameters()).with_clipping(max_norm).with_weight_decay(case.weight_decay);

        for (index, (batch, step)) in golden.data.iter().zip(&case.steps).enumerate() {
            if case.restart_before_step == Some(index) {
                trainer.restart();
            }
            let graph = trainer.graph();
            let target = graph.input(&batch.target, &[batch.ids.len(), golden.rows]);
            let mut loss =
                (graph.lookup(&table, &batch.ids).affine(&weight, &bias).tanh() - target).square().sum();
            if case.whole_table_step == Some(index) {
                loss += 0.25 * graph.parameter(&table).square().sum();
            }
            loss.backward().unwrap();
            let norm = root.parameters().gradient_norm();
            trainer.step().unwrap();
            assert_close(
                &[loss.to_scalar().unwrap(), norm, trainer.rate()],
                &[step.loss, step.grad_norm, step.learning_rate_after],
                TOLERANCE,
                &format!("{}, step {index}", case.name),
            );
        }
        for parameter in root.parameters().iter() {
            assert_close(
                &parameter.to_vec().unwrap(),
                &case.r#final[parameter.name()],
                TOLERANCE,
                &case.name,
            );
        }
        let clipped = case.steps.iter().filter(|step| step.grad_norm > max_norm).count();
        assert_eq!(trainer.clipped_steps(), clipped as u64);
    }
}
