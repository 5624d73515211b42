//! Files of format 1 keep giving what they gave.

use dyngrad::{Device, Topology};
use dyngrad_runtime::{Array, Model, Request};

use crate::{SAMPLES, assert_close, assert_fails, load, numbers, path, run_json};

#[rustfmt::skip]
const RECORDED: [(&[&[usize]], &[f32]); 4] = [
    (&[&[3], &[3, 4]], &[
        3.0, 3.0, 3.0,
        -0.02390, -0.20264, 0.02018, -0.04329, -0.00285, -0.19725, 0.01280, -0.04929, 0.00532, -0.18383, 0.01541, -0.06102,
    ]),
    (&[&[3]], &[-1.18094, -0.98807, -1.13720]),
    (&[&[3, 3]], &[1.14416, 0.39801, 0.02502, 0.37895, 0.22845, -0.12995, -0.44432, 0.06276, -0.38344]),
    (&[&[], &[2, 3]], &[0.03003, -0.08665, -0.04332, 0.0, 0.08665, 0.04332, 0.0]),
];

#[test]
fn each_file_gives_its_recorded_values() {
    for ((name, request), (shapes, values)) in SAMPLES.into_iter().zip(RECORDED) {
        let from_bytes = Model::from_bytes(&Device::cpu().unwrap(), &std::fs::read(path(name)).unwrap());
        for model in [load(name), from_bytes.unwrap()] {
            let outputs = run_json(&model, request).unwrap();
            assert_eq!(Vec::from_iter(outputs.iter().map(Array::shape)), shapes, "{name}");
            assert_close(&numbers(&outputs), values);
        }
    }
}

#[test]
fn a_topology_does_as_well_as_its_lists() {
    let tree = Topology::new(4, &[1, 2, 3], &[0, 0, 1]).unwrap();
    let request = Request::new().with("words", Array::from(vec![3, 1, 4, 15])).with("tree", tree);
    assert_close(&numbers(&load("tree").run(&request).unwrap()), RECORDED[1].1);
}

#[test]
fn a_model_describes_itself() {
    assert_eq!(
        format!("{:?}", load("schnet")),
        "Model(graph: topology, kinds: int32 [?], positions: float32 [?, 3]) -> \
         (energy: float32 [], forces: float32 [?, 3])"
    );
}

#[test]
fn other_files_are_refused_by_name() {
    let device = Device::cpu().unwrap();
    assert_fails(Model::load(&device, path("absent")), "absent-1.dyngrad");
    let manifest = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
    assert_fails(Model::load(&device, manifest), "Cargo.toml: this is not an exported model");
}
