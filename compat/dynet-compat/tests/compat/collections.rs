//! What the tests of the C API cannot see, or see less directly.

use dynet_compat::{Collection, Dim, Initializer, SequenceKind, TreeKind};

use crate::{golden, root, saved};

fn names(collection: &Collection) -> Vec<String> {
    collection.members().iter().map(|member| member.name().into()).collect()
}

fn encoder(parent: &Collection) -> Collection {
    let encoder = parent.add_collection("enc").unwrap();
    encoder.add("", Dim::new(&[2, 1, 2]).unwrap(), None).unwrap();
    encoder.add_table("emb", 2, Dim::matrix(1, 2), None).unwrap();
    encoder
}

#[test]
fn a_key_selects_whole_parts_of_names() {
    let (model, encoder) = (golden("format-names.model"), encoder(&root()));
    encoder.populate(&model, "/enc").unwrap();
    let whole = crate::text(&model);
    assert!(saved(&encoder).lines().all(|line| whole.contains(line)));
    let error = encoder.populate(&model, "/en").unwrap_err();
    assert!(error.message().contains("no record under \"/en/\" left"), "{error}");
}

#[test]
fn a_failed_call_changes_no_value_and_no_later_name() {
    let (root, source) = (root(), golden("format-keys.model"));
    let member = root.add("", Dim::SCALAR, None).unwrap();
    let before = saved(&root);
    let failures = [
        (root.add("a_b", Dim::SCALAR, None).err(), "may not contain"),
        (root.add_collection("a/b").err(), "may not contain"),
        (root.add("", Dim::SCALAR, Some(&Initializer::Identity)).err(), "square matrix"),
        (root.load(&source, "/table", false).err(), "parameter \"/table\" is not in the file"),
        (root.load(&golden("absent"), "/table", true).err(), "absent"),
        (root.populate(&source, "").err(), "\"/part/_0\" is {2,1,2}, but the model's \"/_0\" is {1}"),
        (member.populate(&source, "first").err(), "is {2,3}, but the model's \"/_0\" is {1}"),
        (root.add_rnn(SequenceKind::Gru, 0, 2, 2).err(), "0 layers"),
        // This one fails after it has made its first weight.
        (root.add_rnn(SequenceKind::Gru, 1, 1, 50_000).err(), "larger than the limit"),
    ];
    for (error, cause) in failures {
        assert!(error.as_ref().is_some_and(|error| error.message().contains(cause)), "{cause}: {error:?}");
    }
    assert_eq!((saved(&root), root.parameters().iter().count()), (before, 1));
    assert_eq!(root.add("", Dim::SCALAR, None).unwrap().name(), "/_1");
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
