//! Saving and loading parameters and trainers.

use std::fs;
use std::path::Path;

use dyngrad::{ErrorKind, Init, Optimizer, Parameters, Schedule, Trainer};

use crate::{device, parameters};

const VERSION_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/files/weights-v1.safetensors");
const VERSION_2: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/files/checkpoint-v2.safetensors");
const VERSION_3: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/files/weights-v3.safetensors");
const VERSION_4: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/files/checkpoint-v4.safetensors");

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
fn weights_of_each_version_load_and_save_as_the_latest() {
    for stored in [VERSION_1, VERSION_3] {
        let (model, folder) = (model(&parameters().scope("anywhere")), tempfile::tempdir().unwrap());
        model.load(stored).unwrap();
        assert_eq!(values(&model), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, -0.5, 0.25, 1e-3]);
        let copy = folder.path().join("copy");
        fs::write(&copy, "an older file").unwrap();
        model.save(&copy).unwrap();
        assert_eq!(fs::read(copy).unwrap(), fs::read(VERSION_3).unwrap());
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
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

#[test]
#[cfg(unix)]
fn saving_follows_links_to_a_file_that_does_not_exist_yet() {
    use std::os::unix::fs::symlink;
    let folder = tempfile::tempdir().unwrap();
    let [first, second, file, circle] =
        ["first", "runs/second", "runs/file", "circle"].map(|name| folder.path().join(name));
    fs::create_dir(folder.path().join("runs")).unwrap();
    for (target, link) in [("runs/second", &first), ("file", &second), ("circle", &circle)] {
        symlink(target, link).unwrap();
    }
    model(&parameters()).save(&first).unwrap();
    model(&parameters()).load(&file).unwrap();
    let error = model(&parameters()).save(&circle).unwrap_err();
    assert!(error.message().ends_with("too many levels of symbolic links"), "{error}");
    assert!([first, second, circle].iter().all(|link| link.is_symlink()));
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
    bytes[version + 1] = b'8';
    fs::write(&path, bytes).unwrap();
    assert_refused(&model, &path, "the file has format \"8\", but this release reads up to 7");
    model.save_dynet(&path).unwrap();
    assert_refused(&model, &path, "read it with load_dynet");
    assert!(model.save(folder.path()).unwrap_err().message().ends_with("not a regular file"));
    assert!(model.save(path.join("below a file")).unwrap_err().message().starts_with("save: "));
}

#[test]
fn no_flipped_bit_gives_other_weights() {
    let (model, folder) = (model(&parameters()), tempfile::tempdir().unwrap());
    let path = folder.path().join("flipped");
    for stored in [VERSION_3, VERSION_4] {
        model.load(stored).unwrap();
        let (bytes, expected) = (fs::read(stored).unwrap(), values(&model));
        let data = 8 + u64::from_le_bytes(bytes.as_chunks().0[0]) as usize;
        for at in 0..bytes.len() {
            let mut flipped = bytes.clone();
            flipped[at] ^= 1 << (at % 8);
            fs::write(&path, flipped).unwrap();
            if at >= data {
                assert_refused(&model, &path, "the checksum does not match");
            }
            _ = model.load(&path);
            assert_eq!(values(&model), expected, "byte {at}");
        }
    }
}

/// Writes a file with some text of its header replaced.
fn edit_header(from: &Path, to: &Path, edits: &[(&str, &str)]) {
    let bytes = fs::read(from).unwrap();
    let (header, data) = bytes[8..].split_at(u64::from_le_bytes(bytes.as_chunks().0[0]) as usize);
    let header = edits.iter().fold(str::from_utf8(header).unwrap().to_owned(), |header, (old, new)| {
        assert!(header.contains(old), "{header}");
        header.replace(old, new)
    });
    fs::write(to, [&(header.len() as u64).to_le_bytes(), header.as_bytes(), data].concat()).unwrap();
}

#[test]
fn the_checksum_covers_names_and_shapes_and_a_file_loads_without_it() {
    let (folder, edited) = (tempfile::tempdir().unwrap(), parameters());
    let path = folder.path().join("edited");
    edited.add_table("tokens", &[2, 3], Init::Zeros).unwrap();
    edited.scope("output").add("bias", &[2], Init::Zeros).unwrap();
    edited.add("scale", &[], Init::Zeros).unwrap();
    let edits = [("words", "tokens"), ("[3,2]", "[2,3]"), ("dyngrad.checksum", "other")];
    for edit in &edits[..2] {
        edit_header(VERSION_3.as_ref(), &path, &[*edit]);
        assert_refused(&edited, &path, "save it without the metadata key \"dyngrad.checksum\"");
    }
    edit_header(VERSION_3.as_ref(), &path, &edits);
    edited.load(&path).unwrap();
    assert_eq!(values(&edited)[..6], [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
}

#[test]
fn a_checkpoint_that_lost_its_metadata_is_still_one() {
    let (model, folder) = (model(&parameters()), tempfile::tempdir().unwrap());
    let (path, mut trainer) =
        (folder.path().join("edited"), Trainer::new(&model, Optimizer::momentum(1.0, 0.5)));
    edit_header(VERSION_4.as_ref(), &path, &[("dyngrad.", "other.")]);
    model.load(&path).unwrap();
    trainer.load(&path).unwrap();
    assert_eq!(trainer.steps(), 1);
}

#[test]
fn a_file_that_pytorch_marked_is_refused() {
    let (model, folder) = (model(&parameters()), tempfile::tempdir().unwrap());
    let path = folder.path().join("foreign");
    edit_header(VERSION_1.as_ref(), &path, &[(r#""dyngrad.format":"1""#, r#""format":"pt""#)]);
    assert_refused(&model, &path, "transpose those weights");
    edit_header(VERSION_1.as_ref(), &path, &[(r#""dyngrad.format":"1""#, r#""format":"np""#)]);
    model.load(&path).unwrap();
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
fn checkpoints_of_each_version_load_and_save_as_the_latest() {
    for stored in [VERSION_2, VERSION_4] {
        let (model, folder) = (model(&parameters().scope("anywhere")), tempfile::tempdir().unwrap());
        let mut trainer = Trainer::new(&model, Optimizer::momentum(1.0, 0.5));
        trainer.load(stored).unwrap();
        assert_eq!(values(&model), [0.5, 1.0, 1.375, 1.875, 2.5, 3.0, -0.375, 0.0, 5e-4]);
        assert_eq!((trainer.steps(), trainer.rate()), (1, 0.25));
        let copy = folder.path().join("copy");
        trainer.save(&copy).unwrap();
        assert_eq!(fs::read(copy).unwrap(), fs::read(VERSION_4).unwrap());
        let bias = model.get("output/bias").unwrap();
        bias.set_gradient(&[0.0; 2]).unwrap();
        trainer.step().unwrap();
        assert_eq!(bias.to_vec().unwrap(), [-0.5, -0.125]);
    }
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

#[test]
fn a_checkpoint_carries_each_parameters_steps_and_any_gradients() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("checkpoint");
    let start = || {
        let model = model(&parameters());
        model.load(VERSION_1).unwrap();
        let trainer = Trainer::new(&model, Optimizer::adam(0.1).with_l2(0.1)).with_clipping(0.5);
        (model, trainer)
    };
    let backward = |(model, trainer): &(Parameters, Trainer)| {
        let [words, scale] = ["words", "scale"].map(|name| model.get(name).unwrap());
        (trainer.graph().lookup(&words, [2, 0]).dropout(0.2) * &scale).sum().backward().unwrap();
    };
    let (mut unbroken, mut resumed) = (start(), start());
    train(&unbroken.0, &mut unbroken.1, 4);
    backward(&unbroken);
    unbroken.1.save(&path).unwrap();
    backward(&resumed);
    resumed.1.load(&path).unwrap();
    let [expected, actual] = [&mut unbroken, &mut resumed].map(|run| {
        backward(run);
        run.1.step().unwrap();
        train(&run.0, &mut run.1, 2);
        values(&run.0)
    });
    assert_eq!(actual, expected);
}

#[test]
fn other_settings_are_refused_by_name_unless_asked_for() {
    let (model, folder) = (model(&parameters()), tempfile::tempdir().unwrap());
    let (path, words) = (folder.path().join("checkpoint"), model.get("words").unwrap());
    let (adam, rmsprop) = (Optimizer::adam(0.1), Optimizer::rmsprop(0.1));
    let of = |optimizer| Trainer::new(&model, optimizer);
    let scheduled = |schedule| of(adam).with_schedule(schedule);
    let with_own = |optimizer| of(adam).with_optimizer_for(&words, optimizer);
    let cases = [
        (
            of(adam),
            of(adam.with_betas(0.9, 0.98)),
            "betas has changed: it was (0.9, 0.999), and is now (0.9, 0.98)",
        ),
        (of(adam), of(adam.with_epsilon(1e-6)), "epsilon has changed: it was 1e-8, and is now 1e-6"),
        (of(adam), of(adam.with_l2(0.5)), "l2 has changed: it was 0, and is now 0.5"),
        (of(adam), of(Optimizer::adamw(0.1, 0.01)), "AdamW's weight decay has changed"),
        (of(rmsprop), of(rmsprop.with_rho(0.5)), "rho has changed"),
        (of(Optimizer::momentum(0.1, 0.9)), of(Optimizer::momentum(0.1, 0.5)), "momentum has changed"),
        (of(adam), of(adam).with_weight_decay(0.1), "weight decay has changed"),
        (of(adam).with_clipping(5.0), of(adam), "clipping has changed: it was 5, and is now off"),
        (of(adam), of(adam).with_sparse_updates(false), "sparse updates has changed"),
        (
            of(adam),
            scheduled(Schedule::cosine(9, 0.0).with_warmup(2)),
            "schedule has changed: it was constant, and is now cosine(9, 0) with warmup 2",
        ),
        (scheduled(Schedule::linear(9, 0.0)), scheduled(Schedule::linear(10, 0.0)), "schedule has changed"),
        (scheduled(Schedule::inverse_sqrt(9)), scheduled(Schedule::inverse_sqrt(9).with_hold(1)), "schedule"),
        (scheduled(Schedule::exponential(2, 0.5)), scheduled(Schedule::exponential(2, 0.9)), "schedule"),
        (
            with_own(adam),
            with_own(Optimizer::adam(0.2)),
            "rate of parameter \"words\" has changed: it was 0.1",
        ),
        (with_own(adam), with_own(adam.with_l2(0.1)), "l2 of parameter \"words\" has changed"),
        (with_own(adam), of(adam), "rate of parameter \"words\" has changed"),
        (of(adam), with_own(adam), "rate of parameter \"words\" has changed: it was the main optimizer's"),
        (of(adam), with_own(rmsprop), "parameter \"words\" was trained with another optimizer than rmsprop"),
        (
            of(adam),
            of(adam.with_l2(1.0)).with_clipping(1.0),
            "clipping has changed: it was off, and is now 1; l2",
        ),
    ];
    for (mut saved, mut other, cause) in cases {
        train(&model, &mut saved, 2);
        saved.save(&path).unwrap();
        let trained = values(&model);
        model.load(VERSION_1).unwrap();
        let (before, error) = (values(&model), other.load(&path).unwrap_err());
        assert!(error.message().starts_with(&format!("load: {}: {cause}", path.display())), "{error}");
        assert!(error.message().contains("load_with_new_settings"), "{error}");
        assert_eq!((other.steps(), values(&model)), (0, before));

        other.load_with_new_settings(&path).unwrap();
        assert_eq!((other.steps(), values(&model)), (2, trained));
        other.save(&path).unwrap();
        other.load(&path).unwrap();
        saved.load(&path).unwrap_err();
    }
}

#[test]
fn a_new_rule_starts_afresh_at_its_own_rate_and_the_same_rule_keeps_the_files() {
    let (model, folder) = (model(&parameters()), tempfile::tempdir().unwrap());
    let (path, scale) = (folder.path().join("checkpoint"), model.get("scale").unwrap());
    let mut saved = Trainer::new(&model, Optimizer::momentum(4.0, 0.5));
    scale.set_gradient(&[1.0]).unwrap();
    saved.step().unwrap();
    saved.save(&path).unwrap();
    // Adam's first step is its rate.
    for (optimizer, expected) in [(Optimizer::adam(0.5), -4.5), (Optimizer::momentum(1.0, 0.25), -9.0)] {
        let mut trainer = Trainer::new(&model, optimizer);
        trainer.load_with_new_settings(&path).unwrap();
        scale.set_gradient(&[1.0]).unwrap();
        trainer.step().unwrap();
        crate::assert_close(&scale.to_vec().unwrap(), &[expected]);
    }
    let mut pinned = Trainer::new(&model, Optimizer::sgd(1.0)).with_pinned("batch", 1);
    assert!(pinned.load_with_new_settings(&path).unwrap_err().message().contains("batch has changed"));
}
