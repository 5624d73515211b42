//! What the shared tests do not reach on a GPU. The CPU is the reference here.

mod accuracy;
mod memory;
mod sizes;
mod traffic;
mod updates;

use dyngrad::host::testing::{Limits, Tuning};
use dyngrad::{Device, Expr, Graph, Init, Parameters};

use crate::{gpu_number, is_close, numbers, rng, widened};

fn cpu() -> Device {
    Device::cpu_with_threads(1).unwrap()
}

fn gpu() -> Device {
    Device::named(&format!("gpu:{}", gpu_number().unwrap_or(0))).unwrap()
}

fn limited(page_bits: u32, pages: u32) -> Device {
    let tuning = Tuning { gpu_limits: Some(Limits { page_bits, pages }), ..Tuning::default() };
    tuning.gpu(gpu_number().unwrap_or(0)).unwrap()
}

/// Checks a function of parameters with these `shapes`, and its gradients, against the CPU.
#[track_caller]
fn assert_agrees(device: &Device, shapes: &[&[usize]], function: impl for<'g> Fn(&[Expr<'g>]) -> Expr<'g>) {
    let [expected, actual] = [&cpu(), device].map(|device| {
        let (parameters, graph, mut rng) = (Parameters::new(device, 1), Graph::training(device, 1), rng(1));
        let add = |(at, shape): (usize, &&[usize])| {
            graph.parameter(&parameters.add(&at.to_string(), shape, Init::Normal(1.0)).unwrap())
        };
        let result = function(&shapes.iter().enumerate().map(add).collect::<Vec<_>>());
        let values = result.to_vec().unwrap();
        let weights = graph.input(&numbers(&mut rng, values.len()), &result.shape().unwrap());
        (result * weights).sum().backward().unwrap();
        parameters.iter().map(|parameter| parameter.gradient().unwrap()).chain([values]).collect::<Vec<_>>()
    });
    for (position, (actual, expected)) in actual.iter().zip(&expected).enumerate() {
        assert!(is_close(actual, &widened(expected), 3e-5), "{shapes:?}: array {position}");
    }
}
