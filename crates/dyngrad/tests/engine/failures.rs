//! A pass that fails half way loses nothing, and can be made again.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use dyngrad::nn::BatchNorm;
use dyngrad::{ArrayView, CustomError, CustomOperation, Graph, Init, Parameters};

use crate::{assert_close, tuned, widened};

/// The identity, which fails while it is told to.
#[derive(Default)]
struct Fuse(AtomicBool);

impl Fuse {
    fn pass(&self, from: &[f32], to: &mut [f32]) -> Result<(), CustomError> {
        to.copy_from_slice(from);
        if self.0.load(Relaxed) { Err("blown".into()) } else { Ok(()) }
    }
}

impl CustomOperation for Fuse {
    fn name(&self) -> &'static str {
        "fuse"
    }

    fn shape(&self, args: &[&[usize]]) -> Result<Vec<usize>, CustomError> {
        Ok(args[0].into())
    }

    fn forward(&self, args: &[ArrayView<'_>], result: &mut [f32]) -> Result<(), CustomError> {
        self.pass(args[0].data, result)
    }

    fn backward(
        &self,
        _: &[ArrayView<'_>],
        _: ArrayView<'_>,
        gradient: &[f32],
        arg_gradients: &mut [&mut [f32]],
    ) -> Result<(), CustomError> {
        self.pass(gradient, arg_gradients[0])
    }
}

/// The values, gradients and running averages of a program, each of whose passes may first fail.
fn outcome(fails: bool, release_above: usize) -> Vec<f32> {
    let device = tuned(|tuning| (tuning.release_above, tuning.fuse_from) = (release_above, 0));
    let parameters = Parameters::new(&device, 1);
    let table = parameters.add_table("table", &[5, 4], Init::Normal(1.0)).unwrap();
    let weight = parameters.add("weight", &[4, 4], Init::Glorot).unwrap();
    let norm = BatchNorm::new(&parameters, "norm", 4).unwrap();
    let fuse = Arc::new(Fuse::default());
    let operation: Arc<dyn CustomOperation> = fuse.clone();
    let twice = |pass: &dyn Fn() -> dyngrad::Result<()>| {
        fuse.0.store(fails, Relaxed);
        assert!(!fails || pass().is_err());
        fuse.0.store(false, Relaxed);
        pass().unwrap();
    };
    let graph = Graph::training(&device, 0);
    let (mut h, mut kept) = (norm.apply(graph.lookup(&table, [0, 1, 1])), Vec::new());
    for round in 0..4 {
        let inner = (h.matmul(&weight) + graph.lookup(&table, round)).tanh();
        h = graph.apply(&operation, [inner.exp() * 0.5]) * graph.lookup(&table, 4)
            + kept.first().copied().unwrap_or(h);
        kept.push(inner);
        table.set(&[0.1 * round as f32; 20]).unwrap();
        twice(&|| h.to_vec().map(drop));
        let loss = h.matmul(&weight).square().mean();
        twice(&|| loss.backward());
    }
    let values = kept.iter().flat_map(|value| value.to_vec().unwrap());
    let state = parameters.iter().flat_map(|own| [own.to_vec().unwrap(), own.gradient().unwrap()].concat());
    values.chain(state).collect()
}

#[test]
fn a_second_attempt_gives_what_an_unbroken_run_does() {
    for release_above in [0, 1 << 20] {
        assert_close(&outcome(true, release_above), &widened(&outcome(false, release_above)));
    }
}
