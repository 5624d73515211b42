use std::fs;

use dynet_compat::{Collection, SequenceKind, TreeKind, populate_member, save_member};
use dyngrad::{Graph, Init, Optimizer, Trainer};
use tempfile::NamedTempFile;

use crate::{golden, root, saved, text};

/// The model of `format-names.model`, and its first sub-collection.
fn named_model() -> (Collection, Collection) {
    let root = root();
    root.add("", &[2, 3], Init::Zeros).unwrap();
    root.add_table("", 3, &[2], Init::Zeros).unwrap();
    root.add("w", &[1], Init::Zeros).unwrap();
    root.add("w", &[2], Init::Zeros).unwrap();
    let encoder = encoder(&root);
    root.add_collection("enc").unwrap().add_collection("").unwrap().add("b", &[1], Init::Zeros).unwrap();
    root.populate(&golden("format-names.model"), "").unwrap();
    (root, encoder)
}

fn encoder(parent: &Collection) -> Collection {
    let encoder = parent.add_collection("enc").unwrap();
    encoder.add("", &[2, 1, 2], Init::Zeros).unwrap();
    encoder.add_table("emb", 2, &[1, 2], Init::Zeros).unwrap();
    encoder
}

fn names(collection: &Collection) -> Vec<String> {
    collection.members().into_iter().map(|member| member.name).collect()
}

#[test]
fn format_names() {
    assert_eq!(saved(&named_model().0), text(golden("format-names.model")));
}

#[test]
fn format_keys() {
    let ((root, encoder), file) = (named_model(), NamedTempFile::new().unwrap());
    let (members, graph) = (root.members(), Graph::training(root.parameters().device(), 1));
    let loss =
        graph.parameter(&members[0].parameter).square().sum() + graph.lookup(&members[1].parameter, 1).sum();
    loss.backward().unwrap();
    fs::write(&file, "an older file").unwrap();
    encoder.save(file.path(), "/part", false).unwrap();
    save_member(&members[0], file.path(), "first", true).unwrap();
    save_member(&members[1], file.path(), "/table", true).unwrap();
    assert_eq!(text(&file), text(golden("format-keys.model")));
}

#[test]
fn what_is_loaded_by_key_saves_back_to_the_same_bytes() {
    let (root, source, folder) = (root(), golden("format-keys.model"), tempfile::tempdir().unwrap());
    let (encoder, copy) = (encoder(&root), folder.path().join("copy"));
    encoder.populate(&source, "/part").unwrap();
    let first = root.load(&source, "first").unwrap();
    let table = root.load_table(&source, "/table").unwrap();
    let own = root.add("", &[2, 3], Init::Zeros).unwrap();
    assert_eq!(names(&root), ["/enc/_0", "/enc/emb", "first", "/table", "/_2"]);

    encoder.save(&copy, "/part/", true).unwrap();
    [&first, &table].into_iter().for_each(|member| save_member(member, &copy, "", true).unwrap());
    assert_eq!(text(&copy), text(&source));
    populate_member(&own, &source, "first").unwrap();
    assert_eq!(own.parameter.to_vec().unwrap(), first.parameter.to_vec().unwrap());
    assert_eq!(own.parameter.gradient().unwrap(), first.parameter.gradient().unwrap());
}

#[test]
fn a_key_selects_whole_parts_of_names() {
    let (model, encoder) = (golden("format-names.model"), encoder(&root()));
    encoder.populate(&model, "/enc").unwrap();
    assert_eq!(saved(&encoder), saved(&named_model().1));
    let error = encoder.populate(&model, "/en").unwrap_err();
    assert!(error.message().contains("no record under \"/en/\" left"), "{error}");
}

#[test]
fn a_failed_call_changes_no_value_no_file_and_no_later_name() {
    let ((root, _), source, file) =
        (named_model(), golden("format-keys.model"), NamedTempFile::new().unwrap());
    let (before, member) = (saved(&root), &root.members()[2]);
    let failures = [
        (root.add("a_b", &[1], Init::Zeros).err(), "may not contain"),
        (root.add_collection("a/b").err(), "may not contain"),
        (root.add("", &[1], Init::Uniform(-1.0)).err(), "spread"),
        (root.load(&source, "/table").err(), "parameter \"/table\" is not in the file"),
        (root.load_table(&golden("absent"), "/table").err(), "absent"),
        (root.populate(&source, "").err(), "\"/part/_0\" is {2,1,2}, but the model's \"/_0\" is {2,3}"),
        (populate_member(member, &source, "first").err(), "is {2,3}, but the model's \"/w\" is {1}"),
        (root.save(file.path(), "part", false).err(), "must start with '/'"),
        (root.save(file.path(), "/", false).err(), "may not be"),
        (save_member(member, file.path(), "a#b", false).err(), "may not be"),
        (root.add_rnn(SequenceKind::Gru, 0, 2, 2).err(), "0 layers"),
        // This one fails after it has made its first weight.
        (root.add_rnn(SequenceKind::Gru, 1, 1, 50_000).err(), "larger than the limit"),
    ];
    for (error, cause) in failures {
        assert!(error.as_ref().is_some_and(|error| error.message().contains(cause)), "{cause}: {error:?}");
    }
    assert_eq!((saved(&root), text(&file)), (before, String::new()));
    assert_eq!(root.add("", &[1], Init::Zeros).unwrap().name, "/_2");
    assert_eq!(names(&root.add_rnn(SequenceKind::Gru, 1, 2, 2).unwrap().collection)[8], "/gru-builder/_8");
}

#[test]
fn builders_report_dynets_collections() {
    let parent = root().add_collection("birnn").unwrap();
    let kind = SequenceKind::VanillaLstm { layer_norm: true, forget_bias: 1.0 };
    let [_, second] = [(); 2].map(|()| parent.add_rnn(kind, 1, 2, 2).unwrap().collection);
    assert_eq!(names(&second), [0, 1, 2].map(|number| format!("/birnn/vanilla-lstm-builder_1/_{number}")));
    assert_eq!(names(&parent).last().unwrap(), "/birnn/_11");
    let tree = parent.add_tree_lstm(TreeKind::Unidirectional, 1, 2, 2).unwrap().collection;
    assert_eq!(tree.name(), "/birnn/unidirectional-tree-lstm-builder/vanilla-lstm-builder/");
}

#[test]
fn files_hold_decayed_values_and_a_sub_collection_trains_alone() {
    let (root, file) = (root(), NamedTempFile::new().unwrap());
    let outside = root.add("part", &[1], Init::Constant(1.0)).unwrap().parameter;
    let part = root.add_collection("part").unwrap();
    let table = part.add_table("", 1, &[1], Init::Constant(1.0)).unwrap().parameter;
    let mut trainer = Trainer::new(part.parameters(), Optimizer::sgd(0.1)).with_weight_decay(0.5);
    trainer.step().unwrap();
    part.save(file.path(), "", false).unwrap();
    trainer.step().unwrap();
    assert_eq!([table.to_vec().unwrap(), outside.to_vec().unwrap()], [[0.25], [1.0]]);
    part.populate(file.path(), "").unwrap();
    assert_eq!(trainer.graph().lookup(&table, 0).to_vec().unwrap(), [0.5]);
}
