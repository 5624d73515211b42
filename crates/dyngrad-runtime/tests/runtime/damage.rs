//! Damaged and hostile files and requests get errors, within the memory that `capped` allows.
//! `DYNGRAD_MUTATIONS` sets the number of cases for each file.

use std::panic::{AssertUnwindSafe, catch_unwind};

use dyngrad::Device;
use dyngrad::host::files::Exported;
use dyngrad_runtime::Model;
use rand::rngs::Xoshiro256PlusPlus as Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::{SAMPLES, assert_fails, path, run_json};

const EXTREMES: &str = "[0, 1, 2, 3, 9, -1, -2, 255, 4096, 65536, 16777216, 2147483647, 2147483648, -2147483648, \
    4294967295, 4294967296, 9223372036854775807, -9223372036854775808, 18446744073709551615, 0.5, 1e-45, 1e38, -1e308]";

fn device() -> Device {
    Device::cpu_with_threads(1).unwrap()
}

/// Whether a model answers a request, which it is given alone and in a batch.
fn answers(model: &Model, json: &str) -> bool {
    let Ok(request) = model.request_from_json(json.as_bytes()) else { return false };
    let outcomes = model.run_batch(&[request.clone(), request]);
    outcomes.iter().flatten().for_each(|outputs| _ = model.outputs_to_json(outputs));
    run_json(model, json).is_ok()
}

/// Tries changed copies of a document. Some must be accepted and some refused, or the changes are of no use.
fn try_changes(name: &str, document: &Value, mut is_accepted: impl FnMut(&Value) -> bool) {
    let cases = std::env::var("DYNGRAD_MUTATIONS").map_or(1000, |count| count.parse().unwrap());
    let extremes: Vec<Value> = serde_json::from_str(EXTREMES).unwrap();
    let mut all = Vec::new();
    places(document, String::new(), &mut all);
    let mut accepted = 0;
    for seed in 0..cases {
        let (mut rng, mut changed) = (Rng::seed_from_u64(seed), document.clone());
        for _ in 0..rng.random_range(1..=2) {
            let (place, old) = all.choose(&mut rng).unwrap();
            let alike = Vec::from_iter(all.iter().filter(|own| kind(own.1) == kind(old)));
            let new = match (rng.random_range(0..10), old) {
                (0, _) => all.choose(&mut rng).unwrap().1.clone(),
                (1, _) => {
                    [json!(null), json!([]), json!({}), json!([old, old])].choose(&mut rng).unwrap().clone()
                }
                (2, _) | (3..8, Value::Number(_)) => extremes.choose(&mut rng).unwrap().clone(),
                _ => alike.choose(&mut rng).unwrap().1.clone(),
            };
            if let Some(own) = changed.pointer_mut(place) {
                *own = new;
            }
        }
        let outcome = catch_unwind(AssertUnwindSafe(|| is_accepted(&changed)));
        accepted += u64::from(outcome.unwrap_or_else(|_| panic!("{name}, seed {seed}: {changed}")));
    }
    assert!(0 < accepted && accepted < cases, "{name}: {accepted} of {cases} were accepted");
}

fn kind(value: &Value) -> std::mem::Discriminant<Value> {
    std::mem::discriminant(value)
}

/// Every part of a document, with its JSON pointer.
fn places<'v>(value: &'v Value, place: String, all: &mut Vec<(String, &'v Value)>) {
    for (at, item) in value.as_array().into_iter().flatten().enumerate() {
        places(item, format!("{place}/{at}"), all);
    }
    for (key, item) in value.as_object().into_iter().flatten() {
        places(item, format!("{place}/{}", key.replace('/', "~1")), all);
    }
    all.push((place, value));
}

#[test]
fn a_file_that_is_cut_short_is_refused() {
    let (device, bytes) = (device(), std::fs::read(path("gat")).unwrap());
    assert!((0..bytes.len()).all(|length| Model::from_bytes(&device, &bytes[..length]).is_err()));
}

#[test]
fn a_flipped_bit_is_refused_or_changes_nothing() {
    let (device, (name, request)) = (device(), SAMPLES[2]);
    let bytes = std::fs::read(path(name)).unwrap();
    let outputs =
        |bytes: &[u8]| Model::from_bytes(&device, bytes).map(|model| run_json(&model, request).unwrap());
    let expected = outputs(&bytes).unwrap();
    for at in 0..bytes.len() {
        let mut damaged = bytes.clone();
        damaged[at] ^= 1 << (at % 8);
        assert!(outputs(&damaged).ok().is_none_or(|found| found == expected), "byte {at}");
    }
}

#[test]
fn no_list_of_tensors_causes_a_panic() {
    let device = device();
    for (name, request) in SAMPLES {
        let bytes = std::fs::read(path(name)).unwrap();
        let (length, rest) = bytes.split_first_chunk().unwrap();
        let (header, data) = rest.split_at(u64::from_le_bytes(*length) as usize);
        let mut header: Value = serde_json::from_slice(header).unwrap();
        header["__metadata__"].as_object_mut().unwrap().remove("dyngrad.checksum").unwrap();
        try_changes(name, &header, |header| {
            let header = header.to_string();
            let file = [&(header.len() as u64).to_le_bytes(), header.as_bytes(), data].concat();
            Model::from_bytes(&device, &file).is_ok_and(|model| answers(&model, request))
        });
    }
}

#[test]
fn no_program_causes_a_panic() {
    let device = device();
    for (name, request) in SAMPLES {
        let exported = Exported::load(&device, path(name).as_ref(), Ok).unwrap();
        try_changes(name, &serde_json::from_str(&exported.program).unwrap(), |program| {
            let exported = Exported { program: program.to_string(), ..exported.clone() };
            Model::new(&device, exported).is_ok_and(|model| answers(&model, request))
        });
    }
}

#[test]
fn a_layer_with_endless_steps_is_refused() {
    let device = device();
    let exported = Exported::load(&device, path("gat").as_ref(), Ok).unwrap();
    let mut program: Value = serde_json::from_str(&exported.program).unwrap();
    let settings =
        json!({"_kind": "mpnn", "inputs": 1, "edge_inputs": 1, "outputs": 1, "steps": 1_u64 << 40});
    program["layers"][0] = json!({"class": "DirectedMpnn", "settings": settings, "weights": {}});
    let exported = Exported { program: program.to_string(), ..exported };
    assert_fails(Model::new(&device, exported), "steps are more than the limit of 4096");
}

#[test]
fn no_request_causes_a_panic() {
    for (name, request) in SAMPLES {
        let model = Model::load(&device(), path(name)).unwrap();
        try_changes(name, &serde_json::from_str(request).unwrap(), |request| {
            answers(&model, &request.to_string())
        });
    }
}
