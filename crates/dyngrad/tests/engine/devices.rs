//! Choosing a device.

use dyngrad::{Device, ErrorKind};

#[test]
fn devices_are_named_in_any_case() {
    assert!(!Device::named(" CPU").unwrap().is_gpu());
    for name in ["", "tpu", "gpu:", "gpu:-1", "cpu:0", "gpu0"] {
        let error = Device::named(name).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Usage && error.message().contains(&format!("{name:?}")),
            "{error}"
        );
    }
}

#[test]
fn a_gpu_that_is_not_there_is_an_error() {
    let error = Device::named("gpu:999").unwrap_err();
    let cause =
        if cfg!(feature = "gpu") { "cannot use GPU 999: " } else { "build it with the feature `gpu`" };
    assert!(error.kind() == ErrorKind::Device && error.message().contains(cause), "{error}");
}
