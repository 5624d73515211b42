//! Exported models. An input is a digit that picks a stored file for its data, and then three parts with a byte 1 after
//! each: a request, a program, and the file's JSON header. The stored one stands in for either of the last two if it is
//! empty. The seeds' headers have no checksum, which would stop nearly every change.

#![no_main]

// A program may ask for any amount of memory, and must get an error if there is less.
#[path = "../../crates/dyngrad-runtime/tests/runtime/capped.rs"]
mod capped;

use std::sync::LazyLock;

use dyngrad::Device;
use dyngrad::host::files::Exported;
use dyngrad_runtime::Model;

static DEVICE: LazyLock<Device> = LazyLock::new(|| Device::cpu_with_threads(1).unwrap());
const FILES: [&[u8]; 4] = [
    include_bytes!("../../crates/dyngrad-runtime/tests/files/tagger-1.dyngrad"),
    include_bytes!("../../crates/dyngrad-runtime/tests/files/tree-1.dyngrad"),
    include_bytes!("../../crates/dyngrad-runtime/tests/files/gat-1.dyngrad"),
    include_bytes!("../../crates/dyngrad-runtime/tests/files/schnet-1.dyngrad"),
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&digit, rest)) = bytes.split_first() else { return };
    let mut parts = rest.split(|&byte| byte == 1);
    let [request, program, header] = [(); 3].map(|()| parts.next().unwrap_or_default());
    let (length, stored) = FILES[usize::from(digit) % FILES.len()].split_first_chunk().unwrap();
    let (stored_header, data) = stored.split_at(u64::from_le_bytes(*length) as usize);
    let header = if header.is_empty() { stored_header } else { header };
    let file = [&(header.len() as u64).to_le_bytes(), header, data].concat();
    let model = Exported::from_bytes(&DEVICE, &file, |mut exported| {
        if !program.is_empty() {
            exported.program = String::from_utf8_lossy(program).into();
        }
        Model::new(&DEVICE, exported)
    });
    let Ok(model) = model else { return };
    let Ok(request) = model.request_from_json(request) else { return };
    for outputs in model.run_batch(&[request.clone(), request]).iter().flatten() {
        model.outputs_to_json(outputs).unwrap();
    }
});
