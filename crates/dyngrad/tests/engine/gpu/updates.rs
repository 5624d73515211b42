//! Steps that the device clips or skips by itself.

use dyngrad::{Device, ErrorKind, Graph, Init, Optimizer, Parameters, Trainer};

use super::{cpu, gpu};
use crate::{assert_close, widened};

/// Takes a step for each of the `slopes`. Gives the weights after each, the steps that failed, and the number that were clipped.
fn train(device: &Device, optimizer: Optimizer, slopes: &[f32]) -> (Vec<Vec<f32>>, Vec<usize>, u64) {
    let parameters = Parameters::new(device, 1);
    let (weight, table) = (
        parameters.add("weight", &[3], Init::Normal(1.0)).unwrap(),
        parameters.add_table("table", &[4, 3], Init::Normal(1.0)).unwrap(),
    );
    let (mut trainer, mut weights, mut failed) =
        (Trainer::new(&parameters, optimizer).with_clipping(2.0), Vec::new(), Vec::new());
    for (step, &slope) in slopes.iter().enumerate() {
        let graph = Graph::training(device, 1);
        (graph.lookup(&table, step % 4) * slope + &weight).sum().backward().unwrap();
        if let Err(error) = trainer.step() {
            assert!(error.kind() == ErrorKind::NotFinite && error.message().contains("\"table\""), "{error}");
            failed.push(step);
        }
        weights.push([weight.to_vec().unwrap(), table.to_vec().unwrap()].concat());
    }
    (weights, failed, trainer.clipped_steps())
}

#[test]
fn a_bad_step_changes_nothing_and_the_next_reports_it() {
    let slopes = [0.1, 3.0, f32::NAN, 1e30, f32::INFINITY, f32::NAN, 0.2, 1e13];
    // A table that decays has its step wait.
    for (optimizer, delay) in
        [(Optimizer::adam(0.1), 1), (Optimizer::momentum(0.1, 0.9), 1), (Optimizer::adamw(0.1, 0.1), 0)]
    {
        let [(expected, bad, clipped), (weights, failed, own)] =
            [cpu(), gpu()].map(|device| train(&device, optimizer, &slopes));
        assert_close(&weights.concat(), &widened(&expected.concat()));
        assert!(bad.iter().all(|&step| weights[step] == weights[step - 1]));
        assert_eq!(
            (&bad[..], failed, own, clipped),
            (&[2, 4, 5][..], [2, 4, 5].map(|step| step + delay).into(), 3, 3)
        );
    }
}

#[test]
fn saving_keeps_a_bad_steps_error_and_loading_drops_it() {
    let (device, folder) = (gpu(), tempfile::tempdir().unwrap());
    let (parameters, path) = (Parameters::new(&device, 1), folder.path().join("checkpoint"));
    let weight = parameters.add("weight", &[3], Init::Normal(1.0)).unwrap();
    let mut trainer = Trainer::new(&parameters, Optimizer::adam(0.1));
    let fail = |trainer: &mut Trainer| {
        (trainer.graph().parameter(&weight).sum() * f32::NAN).backward().unwrap();
        trainer.step().unwrap();
    };
    fail(&mut trainer);
    trainer.save(&path).unwrap();
    assert_eq!(trainer.check_last_step().unwrap_err().kind(), ErrorKind::NotFinite);
    fail(&mut trainer);
    trainer.load(&path).unwrap();
    assert!(trainer.check_last_step().is_ok() && trainer.steps() == 1);
}
