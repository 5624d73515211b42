//! DyNet's text format.

#![no_main]

use std::sync::LazyLock;

use dyngrad::host::dynet::files::{read_numbers, read_record};
use dyngrad::{Device, Init, Parameters};

static DEVICE: LazyLock<Device> = LazyLock::new(|| Device::cpu_with_threads(1).unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (file, parameters) = (tempfile::NamedTempFile::new().unwrap(), Parameters::new(&DEVICE, 1));
    std::fs::write(&file, bytes).unwrap();
    let weight = parameters.add("weight", &[2, 1], Init::Zeros).unwrap();
    parameters.add_table("words", &[1, 2], Init::Zeros).unwrap();
    if parameters.load_dynet(&file).is_err() {
        assert_eq!(weight.to_vec().unwrap(), [0.0; 2]);
    }
    _ = (
        read_record(file.path(), "/w", false),
        read_record(file.path(), "/t", true),
        read_numbers(file.path(), 2),
    );
});
