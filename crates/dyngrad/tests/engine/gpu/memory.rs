//! Where parameters live, and what happens when they do not fit.

use dyngrad::host::testing::traffic;
use dyngrad::nn::{BatchNorm, Linear};
use dyngrad::{Device, ErrorKind, Graph, Init, Optimizer, Parameters, Trainer};

use super::{cpu, gpu, limited};
use crate::{assert_close, is_close, widened};

struct Model {
    parameters: Parameters,
    layer: Linear,
    norm: BatchNorm,
    trainer: Trainer,
}

impl Model {
    fn new(device: &Device) -> Self {
        let parameters = Parameters::new(device, 1);
        parameters.add_table("words", &[9, 4], Init::Normal(1.0)).unwrap();
        let layer = Linear::without_bias(&parameters, "layer", 4, 3).unwrap();
        let norm = BatchNorm::new(&parameters, "norm", 3).unwrap();
        let trainer =
            Trainer::new(&parameters, Optimizer::adam(0.05)).with_weight_decay(0.1).with_clipping(1.0);
        Self { parameters, layer, norm, trainer }
    }

    /// A step with a backward pass on each of the `devices`.
    fn step(&mut self, devices: &[&Device]) {
        for (turn, device) in devices.iter().enumerate() {
            let (graph, first) = (Graph::training(device, 1), self.trainer.steps() as usize % 4 + turn);
            // Three different rows: the norm of two has almost no gradient, and Adam would magnify its rounding.
            let x = graph.lookup(&self.parameters.get("words").unwrap(), [first, 7, 8, 7]);
            self.norm.apply(self.layer.apply(x)).cross_entropy([0, 1, 2, 0]).sum().backward().unwrap();
        }
        self.trainer.step().unwrap();
    }

    fn weights(&self) -> Vec<f32> {
        self.parameters.iter().flat_map(|parameter| parameter.to_vec().unwrap()).collect()
    }
}

#[test]
fn graphs_on_any_device_add_to_one_model() {
    let (host, first, second) = (cpu(), gpu(), gpu());
    let mut models = [&host, &host, &first].map(Model::new);
    for _ in 0..3 {
        models[0].step(&[&host; 4]);
        models[1..].iter_mut().for_each(|model| model.step(&[&first, &host, &second, &first]));
    }
    models[1..].iter().for_each(|model| assert_close(&model.weights(), &widened(&models[0].weights())));
}

#[test]
fn a_checkpoint_goes_on_on_the_other_device() {
    let (devices, file) = ([cpu(), gpu()], tempfile::NamedTempFile::new().unwrap());
    for [from, to] in [[0, 1], [1, 0], [1, 1]].map(|pair| pair.map(|at| &devices[at])) {
        let (mut saved, mut loaded) = (Model::new(from), Model::new(to));
        (0..2).for_each(|_| saved.step(&[from]));
        saved.trainer.save(&file).unwrap();
        loaded.trainer.load(&file).unwrap();
        assert_eq!(loaded.weights(), saved.weights());
        saved.step(&[from]);
        loaded.step(&[to]);
        assert_close(&loaded.weights(), &widened(&saved.weights()));
        assert!(from.is_gpu() != to.is_gpu() || loaded.weights() == saved.weights());
    }
}

#[test]
fn an_array_beyond_the_limits_is_refused() {
    let graph = Graph::inference(&limited(18, 1));
    graph.checkpoint().unwrap();
    let error = (graph.ones(&[1000, 1]) + graph.ones(&[1000])).to_vec().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Memory);
    assert!(error.message().ends_with("4.0 MB are needed, but it can address 1.0 MB"), "{error}");
    graph.revert();
    assert_eq!(graph.ones(&[1000]).sum().to_scalar().unwrap(), 1000.0);
}

#[test]
fn a_step_without_room_changes_nothing() {
    let parameters = Parameters::new(&limited(18, 1), 1);
    let weights = ["a", "b"].map(|name| parameters.add(name, &[40_000], Init::Zeros).unwrap());
    let mut trainer = Trainer::new(&parameters, Optimizer::adam(1.0));
    weights.iter().for_each(|weight| weight.set_gradient(&[2.0; 40_000]).unwrap());
    let error = trainer.step().unwrap_err();
    assert!(error.kind() == ErrorKind::Memory && error.message().contains("has no room for"), "{error}");
    assert!(weights.iter().all(|weight| weight.to_vec().unwrap() == [0.0; 40_000]));
    drop(trainer);
    Trainer::new(&parameters, Optimizer::sgd(1.0)).step().unwrap();
    assert!(weights.iter().all(|weight| weight.to_vec().unwrap() == [-2.0; 40_000]));
}

#[test]
fn a_backward_pass_without_room_leaves_earlier_gradients() {
    let parameters = Parameters::new(&limited(18, 1), 1);
    let table = parameters.add_table("table", &[5, 4], Init::Constant(1.0)).unwrap();
    let weight = parameters.add("weight", &[4], Init::Constant(1.0)).unwrap();
    let edges = crate::multigraph(&mut crate::rng(1), [2, 2, 20_000]);
    let pass = |entry, passes_messages| {
        let graph = Graph::training(parameters.device(), 1);
        let x = graph.parameter(&weight) * graph.ones(&[2, 4, 4]);
        // The gradient of a maximum needs a row for each edge, and comes after that of the later lookup.
        let x = if passes_messages { x.aggregate(&edges, dyngrad::Reduce::Max) } else { x };
        let loss = (x.sum() * graph.lookup(&table, entry)).sum();
        loss.to_scalar().unwrap();
        loss.backward()
    };
    pass(1, false).unwrap();
    let gradients = || [&table, &weight].map(|parameter| parameter.gradient().unwrap());
    let before = gradients();
    assert_eq!(pass(3, true).unwrap_err().kind(), ErrorKind::Memory);
    assert_eq!(gradients(), before);
}

#[test]
fn memory_is_reused_and_survives_growth() {
    let (device, reserved) = (gpu(), |device: &Device| traffic(device).unwrap().reserved_bytes);
    let (mut model, mut reference) = (Model::new(&device), Model::new(&cpu()));
    let mut sizes = Vec::new();
    for _ in 0..12 {
        model.step(&[&device]);
        reference.step(&[&cpu()]);
        let before = reserved(&device);
        let graph = Graph::inference(&device);
        assert_eq!((graph.ones(&[1 << 18]) + 1.0).sum().to_scalar().unwrap(), (1 << 19) as f32);
        sizes.push((before, reserved(&device)));
    }
    assert!(sizes[0].0 < sizes[0].1 && sizes[3] == sizes[11], "{sizes:?}");
    assert!(is_close(&model.weights(), &widened(&reference.weights()), 1e-3));
}

#[test]
fn a_table_is_updated_without_a_copy_and_gradients_get_their_room_first() {
    let parameters = Parameters::new(&limited(18, 1), 1);
    let table = parameters.add_table("table", &[25_000, 4], Init::Zeros).unwrap();
    let mut trainer = Trainer::new(&parameters, Optimizer::sgd(1.0));
    trainer.graph().lookup(&table, 7).sum().backward().unwrap();
    trainer.step().unwrap();
    assert_eq!(table.entries(&[7]).unwrap(), [-1.0; 4]);
    let other = parameters.add_table("other", &[8000, 4], Init::Zeros).unwrap();
    for [first, second] in [[&table, &other], [&other, &table]] {
        let graph = trainer.graph();
        let error = (graph.lookup(first, 0) + graph.lookup(second, 0)).sum().backward().unwrap_err();
        assert!(error.kind() == ErrorKind::Memory && error.message().starts_with("backward"), "{error}");
        assert!(table.gradient().unwrap().iter().all(|&slope| slope == 0.0));
    }
}
