//! Saving and loading parameters.

use std::fs;
use std::path::Path;

use dyngrad::{ErrorKind, Init, Parameters};

use crate::parameters;

const VERSION_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/files/weights-v1.safetensors");

/// The model in the stored files.
fn model(parameters: &Parameters) -> Parameters {
    parameters.add_table("words", &[3, 2], Init::Zeros).unwrap();
    parameters.scope("output").add("bias", &[2], Init::Zeros).unwrap();
    parameters.add("scale", &[], Init::Zeros).unwrap();
    parameters.clone()
}

fn values(parameters: &Parameters) -> Vec<f32> {
    parameters.iter().flat_map(|parameter| parameter.to_vec().unwrap()).collect()
}

#[test]
fn a_version_1_file_loads_and_saves_back_to_the_same_bytes() {
    let (model, folder) = (model(&parameters().scope("anywhere")), tempfile::tempdir().unwrap());
    model.load(VERSION_1).unwrap();
    assert_eq!(values(&model), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, -0.5, 0.25, 1e-3]);
    let copy = folder.path().join("copy");
    fs::write(&copy, "an older file").unwrap();
    model.save(&copy).unwrap();
    assert_eq!(fs::read(copy).unwrap(), fs::read(VERSION_1).unwrap());
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
#[cfg(unix)]
fn saving_follows_a_link_and_keeps_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let [file, link] = ["file", "link"].map(|name| folder.path().join(name));
    fs::write(&file, "").unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o600)).unwrap();
    symlink(&file, &link).unwrap();
    model(&parameters()).save(&link).unwrap();
    model(&parameters()).load(&file).unwrap();
    assert_eq!((link.is_symlink(), file.metadata().unwrap().permissions().mode() & 0o777), (true, 0o600));
}

#[track_caller]
fn assert_refused(model: &Parameters, path: &Path, cause: &str) {
    let before = values(model);
    let error = model.load(path).unwrap_err();
    assert!(
        error.message().starts_with(&format!("load: {}: ", path.display()))
            && error.message().contains(cause),
        "{error}"
    );
    assert_eq!((error.kind(), values(model)), (ErrorKind::File, before));
}

#[test]
fn a_file_for_another_model_changes_nothing() {
    let path = Path::new(VERSION_1);
    let larger = model(&parameters());
    larger.add("more", &[1], Init::Zeros).unwrap();
    assert_refused(&larger, path, "parameter \"more\" is not in the file");

    let smaller = parameters();
    smaller.add_table("words", &[3, 2], Init::Zeros).unwrap();
    assert_refused(&smaller, path, "the file has a parameter \"output/bias\", which the model lacks");
    smaller.add("scale", &[1], Init::Zeros).unwrap();
    assert_refused(&smaller, path, "parameter \"scale\" is F32 [] in the file; expected F32 [1]");
}

#[test]
fn damaged_missing_and_newer_files_are_refused() {
    let (model, folder) = (model(&parameters()), tempfile::tempdir().unwrap());
    let (path, mut bytes) = (folder.path().join("weights"), fs::read(VERSION_1).unwrap());
    assert_refused(&model, &path, "os error 2");
    for len in 0..bytes.len() {
        fs::write(&path, &bytes[..len]).unwrap();
        assert_refused(&model, &path, "not a whole safetensors file");
    }
    let version = bytes.windows(3).position(|window| window == b"\"1\"").unwrap();
    bytes[version + 1] = b'2';
    fs::write(&path, bytes).unwrap();
    assert_refused(&model, &path, "the file has format \"2\", but this release reads up to 1");
    assert!(model.save(path.join("below a file")).unwrap_err().message().starts_with("save: "));
}
