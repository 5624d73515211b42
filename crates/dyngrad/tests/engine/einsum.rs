//! `einsum` against a loop over all its letters.

use dyngrad::{Expr, Graph, Init};

use crate::definitions::{Plain, dot};
use crate::derivatives::assert_recorded;
use crate::reference::positions;
use crate::{device, failure, is_close, numbers, parameters, rng, widened};

/// The letter `t` has the given length. The others are long enough for products, or `a` to `c` too short.
fn shape_of(letters: &str, length: usize) -> Vec<usize> {
    let extent = |letter: u8| match letter {
        b't' => length,
        b'a'..=b'c' => usize::from(letter - b'a') + 2,
        _ => usize::from(letter - b'i') + 6,
    };
    letters.bytes().map(extent).collect()
}

fn defined(inputs: &[&str], operands: &[&Plain], output: &str, length: usize) -> Plain {
    let mut all: Vec<char> = inputs.concat().chars().collect();
    all.sort_unstable();
    all.dedup();
    let mut result = Plain::new(&shape_of(output, length), |_| 0.0);
    for at in positions(&shape_of(&String::from_iter(&all), length)) {
        let place =
            |letters: &str| Vec::from_iter(letters.chars().map(|it| at[all.binary_search(&it).unwrap()]));
        let flat = place(output).iter().zip(&result.shape).fold(0, |flat, (at, extent)| flat * extent + at);
        result.data[flat] +=
            inputs.iter().zip(operands).map(|(it, array)| array.at(&place(it))).product::<f64>();
    }
    result
}

fn inputs_of(subscripts: &str) -> Vec<&str> {
    subscripts.split("->").next().unwrap().split(',').collect()
}

/// In these, `t` is never the last axis of an operand of a product, so any lengths batch.
const BATCHING: [&str; 14] = [
    "ti,ij->tj",
    "ti,ji->tj",
    "ji,ti->tj",
    "ti,ti->t",
    "ti,ti->",
    "t,ti->i",
    "ti,tj->tij",
    "ta,tai->ai",
    "tai,aij->taj",
    "tab,tbc->tac",
    "tij,tjk->tki",
    "ti,kij,tj->tk",
    "tt->",
    "tiij->ji",
];

#[test]
fn values_and_gradients_match_the_loop() {
    let others = ["ti,tj->ij", "ti,ji->jt", "itj,jik->kt", "ia,ij,jb,t->bat", "iai,i->a", ",t->t", "ijk->ki"];
    let mut rng = rng(1);
    for (subscripts, length) in
        BATCHING.iter().chain(&others).flat_map(|it| [0, 1, 5, 70].map(|length| (it, length)))
    {
        let graph = Graph::training(&device(), 1);
        let (inputs, output) = (inputs_of(subscripts), subscripts.split_once("->").unwrap().1);
        let mut drawn = |letters: &str| {
            let shape = shape_of(letters, length);
            let values = numbers(&mut rng, shape.iter().product());
            (graph.input(&values, &shape), Plain { data: widened(&values), shape })
        };
        let (exprs, arrays): (Vec<_>, Vec<_>) = inputs.iter().map(|letters| drawn(letters)).unzip();
        let (result, weights) = (graph.einsum(subscripts, exprs.iter().copied()), drawn(output));
        let expected = defined(&inputs, &Vec::from_iter(&arrays), output, length);
        assert_eq!(result.shape().unwrap(), expected.shape, "{subscripts}");
        assert!(is_close(&result.to_vec().unwrap(), &expected.data, 1e-5), "{subscripts}");

        // The loss is linear in each operand, so a gradient times any array is the loss with that in its place.
        let loss = (result * weights.0).sum();
        loss.backward().unwrap();
        assert_recorded(loss, &exprs);
        for (at, expr) in exprs.iter().enumerate() {
            let (other, mut operands) = (drawn(inputs[at]).1, Vec::from_iter(&arrays));
            operands[at] = &other;
            let loss = dot(&defined(&inputs, &operands, output, length).data, &weights.1.data);
            let found = dot(&widened(&expr.gradient().unwrap()), &other.data);
            assert!(
                (found - loss).abs() < 1e-3 * loss.abs().max(1.0),
                "{subscripts}: {found} against {loss}"
            );
        }
    }
}

#[test]
fn calls_of_different_lengths_make_one_batch() {
    for subscripts in BATCHING {
        let steps = |calls: usize| {
            let graph = Graph::inference(&device());
            for call in 0..calls {
                let operand = |letters| graph.ones(&shape_of(letters, 9 + call % 5));
                _ = graph.einsum(subscripts, inputs_of(subscripts).into_iter().map(operand));
            }
            graph.forward().unwrap();
            graph.last_plan().step_count()
        };
        assert!(steps(20) <= steps(1), "{subscripts}");
    }
}

#[test]
fn a_weight_is_one_product_for_all_examples_however_it_is_written() {
    let parameters = parameters();
    let weight = parameters.add("weight", &[16, 16], Init::Glorot).unwrap();
    for (subscripts, shape) in [("ij,j", &[16][..]), ("ij,i", &[16]), ("ij,tj->ti", &[3, 16])] {
        let graph = Graph::inference(parameters.device());
        (0..20).for_each(|_| _ = graph.einsum(subscripts, [graph.parameter(&weight), graph.ones(shape)]));
        graph.forward().unwrap();
        let plan = graph.last_plan().to_string();
        assert!(plan.lines().count() == 1 && plan.starts_with("product"), "{subscripts}: {plan}");
    }
}

#[test]
fn a_chain_is_multiplied_from_its_cheap_end() {
    let graph = Graph::inference(&device());
    // The product of the first two would be beyond the limit of elements.
    let operands = [&[100_000, 2][..], &[2, 100_000], &[100_000]].map(|shape| graph.ones(shape));
    assert_eq!(graph.einsum("ij,jk,k", operands).to_vec().unwrap(), [200_000.0; 100_000]);
    let many = graph.einsum(&(["i"; 1000].join(",") + "->i"), [graph.vector(&[1.0, -1.0]); 1000]);
    assert_eq!(many.to_vec().unwrap(), [1.0; 2]);
}

#[test]
fn bad_calls_name_the_cause() {
    let graph = Graph::inference(&device());
    let (x, long) = (graph.zeros(&[2, 3]), graph.zeros(&[100_000]));
    let nodes = graph.node_count();
    let cases: [(&str, &[Expr<'_>], &str); 10] = [
        ("ij,jk", &[x], r#""ij,jk" has subscripts for 2 operands, but there are 1"#),
        ("ijk", &[x], r#"operand 0 is [2, 3], but "ijk" names 3 axes"#),
        ("i1", &[x], r#""i1" has '1'; expected letters, and at most one "...""#),
        ("ii", &[x], "operand 0 is [2, 3], whose axes 'i' differ"),
        (
            "ij,jk",
            &[x, x],
            "'j' is 3 long in operand 0, which is [2, 3], but 2 in operand 1, which is [2, 3]",
        ),
        ("ij->k", &[x], r#"the result of "ij->k" has 'k', which no operand has"#),
        ("ij->ii", &[x], r#"the result of "ij->ii" has 'i' twice"#),
        ("...j->j", &[x], r#"the result of "...j->j" needs "...", which stands for 1 axes"#),
        (
            "ab,cd,ef,gh,ij",
            &[x; 5],
            r#"the result of "ab,cd,ef,gh,ij" has 10 axes, more than the limit of 8"#,
        ),
        ("i,j", &[long; 2], "[100000, 100000] is larger than the limit of 2147483647 elements"),
    ];
    for (subscripts, operands, message) in cases {
        assert_eq!(failure(graph.einsum(subscripts, operands.iter().copied())), format!("einsum: {message}"));
    }
    assert_eq!(graph.node_count(), nodes);
}
