//! Weights and checkpoints. An input is the JSON header, a byte 1, and the data.

#![no_main]

use std::sync::LazyLock;

use dyngrad::{Device, Init, Optimizer, Parameters, Trainer};

static DEVICE: LazyLock<Device> = LazyLock::new(|| Device::cpu_with_threads(1).unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (file, parameters) = (tempfile::NamedTempFile::new().unwrap(), Parameters::new(&DEVICE, 1));
    let mut parts = bytes.splitn(2, |&byte| byte == 1);
    let [header, data] = [(); 2].map(|()| parts.next().unwrap_or_default());
    std::fs::write(&file, [&(header.len() as u64).to_le_bytes(), header, data].concat()).unwrap();
    let words = parameters.add_table("w", &[1, 1], Init::Zeros).unwrap();
    let mut trainer =
        Trainer::new(&parameters, Optimizer::adam(0.1)).with_weight_decay(0.1).with_pinned("p", 1);
    if trainer.load(&file).is_err() {
        assert_eq!((trainer.steps(), words.to_vec().unwrap()), (0, vec![0.0]));
    }
    trainer.graph().lookup(&words, 0).sum().backward().unwrap();
    _ = (trainer.step(), parameters.load(&file));
});
