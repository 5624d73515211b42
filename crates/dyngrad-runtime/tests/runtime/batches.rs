//! Requests that are given together, and threads that share a model.

use dyngrad_runtime::{Array, Request};

use crate::{assert_close, assert_fails, load, numbers, sentence};

#[test]
fn each_request_of_a_long_batch_gives_what_it_gives_alone() {
    let (model, requests) = (load("tagger"), Vec::from_iter((0..300).map(|at| sentence(1 + at % 11))));
    let outcomes = model.run_batch(&requests);
    assert_eq!(outcomes.len(), requests.len());
    for (outcome, request) in outcomes.into_iter().zip(&requests) {
        assert_close(&numbers(&outcome.unwrap()), &numbers(&model.run(request).unwrap()));
    }
    assert!(model.run_batch(&[]).is_empty());
}

#[test]
fn bad_requests_harm_no_others() {
    let ids = |array: Array| Request::new().with("ids", array);
    let bad = [
        (ids(vec![20].into()), r#"argument "ids": lookup"#),
        (ids(vec![0.5].into()), "it holds floats"),
        (ids(Array::from(vec![1, 2]).reshape(&[1, 2]).unwrap()), "its shape is [1, 2]; expected int32 [?]"),
        (Request::new(), r#"argument "ids" is missing"#),
        (sentence(2).with("ids", Array::from(vec![1])), "given twice"),
        (sentence(2).with("words", Array::from(vec![1])), r#"no argument "words""#),
    ];
    let model = load("tagger");
    let requests = Vec::from_iter(bad.iter().flat_map(|(request, _)| [request.clone(), sentence(4)]));
    let expected = numbers(&model.run(&sentence(4)).unwrap());
    for (pair, (_, cause)) in model.run_batch(&requests).chunks(2).zip(bad) {
        assert_fails(pair[0].clone(), cause);
        assert_close(&numbers(pair[1].as_ref().unwrap()), &expected);
    }
}

#[test]
fn threads_share_a_model() {
    let requests = Vec::from_iter((1..9).map(sentence));
    let run = |model: &dyngrad_runtime::Model| {
        Vec::from_iter(model.run_batch(&requests).into_iter().map(Result::unwrap))
    };
    let (expected, shared) = (run(&load("tagger")), load("tagger"));
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..20).for_each(|_| assert_eq!(run(&shared), expected)));
        }
    });
}
