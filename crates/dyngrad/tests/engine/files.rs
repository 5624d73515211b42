//! Saving and loading parameters and trainers.

use std::fs;
use std::path::Path;

use dyngrad::{ErrorKind, Init, Optimizer, Parameters, Schedule, Trainer};

use crate::{device, parameters};

const VERSION_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/files/weights-v1.safetensors");
const VERSION_2: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/files/checkpoint-v2.safetensors");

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
    bytes[version + 1] = b'3';
    fs::write(&path, bytes).unwrap();
    assert_refused(&model, &path, "the file has format \"3\", but this release reads up to 2");
    model.save_dynet(&path).unwrap();
    assert_refused(&model, &path, "read it with load_dynet");
    assert!(model.save(folder.path()).unwrap_err().message().ends_with("not a regular file"));
    assert!(model.save(path.join("below a file")).unwrap_err().message().starts_with("save: "));
}

/// Takes steps whose gradients depend on the weights, on random draws and on the step.
fn train(model: &Parameters, trainer: &mut Trainer, steps: usize) {
    let [words, bias] = ["words", "output/bias"].map(|name| model.get(name).unwrap());
    for _ in 0..steps {
        let graph = trainer.graph();
        let word = graph.lookup(&words, trainer.steps() as usize % 3);
        (word.dropout(0.3) + &bias).cross_entropy(0).backward().unwrap();
        trainer.step().unwrap();
    }
}

#[test]
fn a_resumed_run_matches_an_unbroken_one_bit_for_bit() {
    let optimizers = [
        Optimizer::sgd(0.1),
        Optimizer::momentum(0.1, 0.9),
        Optimizer::adagrad(0.1),
        Optimizer::rmsprop(0.1),
        Optimizer::adadelta(1.0),
        Optimizer::adamw(0.1, 0.3),
        Optimizer::amsgrad(0.1),
    ];
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("checkpoint");
    for optimizer in optimizers {
        let start = |seed| {
            let model = model(&Parameters::new(&device(), seed));
            model.load(VERSION_1).unwrap();
            model.get("scale").unwrap().set_frozen(true);
            let trainer = Trainer::new(&model, optimizer)
                .with_optimizer_for(&model.get("output/bias").unwrap(), Optimizer::adam(0.01))
                .with_schedule(Schedule::cosine(20, 0.1).with_warmup(3))
                .with_weight_decay(0.013)
                .with_clipping(0.5);
            (model, trainer)
        };
        let [mut unbroken, stopped] = [1, 1].map(|seed| {
            let (model, mut trainer) = start(seed);
            trainer.set_rate(0.07);
            trainer.set_rate_scale(0.9);
            train(&model, &mut trainer, 7);
            trainer.graph();
            (model, trainer)
        });
        stopped.1.save(&path).unwrap();
        let mut resumed = start(2);
        resumed.1.graph().parameter(&resumed.0.get("words").unwrap()).sum().backward().unwrap();
        resumed.1.load(&path).unwrap();
        let [expected, actual] = [&mut unbroken, &mut resumed].map(|(model, trainer)| {
            train(model, trainer, 9);
            (values(model), trainer.rate(), trainer.steps(), trainer.clipped_steps())
        });
        assert_eq!(actual, expected, "{optimizer:?}");

        resumed.0.load(&path).unwrap();
        assert_eq!(values(&resumed.0), values(&stopped.0));
    }
}

#[test]
fn a_version_2_file_loads_and_saves_back_to_the_same_bytes() {
    let (model, folder) = (model(&parameters().scope("anywhere")), tempfile::tempdir().unwrap());
    let mut trainer = Trainer::new(&model, Optimizer::momentum(1.0, 0.5));
    trainer.load(VERSION_2).unwrap();
    assert_eq!(values(&model), [0.5, 1.0, 1.375, 1.875, 2.5, 3.0, -0.375, 0.0, 5e-4]);
    assert_eq!((trainer.steps(), trainer.rate()), (1, 0.25));
    let copy = folder.path().join("copy");
    trainer.save(&copy).unwrap();
    assert_eq!(fs::read(copy).unwrap(), fs::read(VERSION_2).unwrap());
    trainer.step().unwrap();
    assert_eq!(model.get("output/bias").unwrap().to_vec().unwrap(), [-0.5, -0.125]);
}

#[test]
fn a_checkpoint_that_does_not_fit_changes_nothing() {
    let (model, larger) = (model(&parameters()), model(&parameters()));
    larger.add("more", &[1], Init::Zeros).unwrap();
    let cases = [
        (&model, VERSION_1, "the file holds weights but no trainer's state"),
        (&model, VERSION_2, "parameter \"words\" was trained with another optimizer than adagrad"),
        (&larger, VERSION_2, "parameter \"more\" is not in the file"),
    ];
    for (model, path, cause) in cases {
        let mut trainer = Trainer::new(model, Optimizer::adagrad(1.0));
        let error = trainer.load(path).unwrap_err();
        assert!(error.message().starts_with(&format!("load: {path}: {cause}")), "{error}");
        assert_eq!((trainer.steps(), trainer.rate(), values(model).iter().sum::<f32>()), (0, 1.0, 0.0));
    }
}

#[test]
fn a_checkpoint_brings_its_notes_and_is_refused_if_a_pinned_value_differs() {
    let (parameters, folder) = (crate::parameters(), tempfile::tempdir().unwrap());
    let (weight, path) =
        (parameters.add("weight", &[1], Init::Zeros).unwrap(), folder.path().join("checkpoint"));
    let trainer = || Trainer::new(&parameters, Optimizer::sgd(0.1)).with_pinned("batch size", 32);
    let mut saved = trainer().with_pinned("data", "first").with_pinned("data", "é.txt");
    saved.set_note("place/epoch", 3);
    saved.set_note("", "");
    saved.save(&path).unwrap();
    weight.set(&[5.0]).unwrap();

    let refused = [
        ("batch size", "batch size has changed: it was 32, and is now 16"),
        ("data", "data has changed: it was é.txt, and is now 16"),
        ("layers", "layers has changed: it was not set, and is now 16"),
    ];
    for (name, cause) in refused {
        let mut other = trainer().with_pinned(name, 16);
        assert_eq!(other.load(&path).unwrap_err().message(), format!("load: {}: {cause}", path.display()));
        assert_eq!((other.note("place/epoch"), weight.to_vec().unwrap()), (None, vec![5.0]));
    }
    let mut resumed = trainer();
    resumed.set_note("stale", 1);
    resumed.load(&path).unwrap();
    assert_eq!(["place/epoch", "", "stale"].map(|name| resumed.note(name)), [Some("3"), Some(""), None]);
    assert_eq!(weight.to_vec().unwrap(), [0.0]);
    parameters.load(&path).unwrap();
}
