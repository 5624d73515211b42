//! `Graph::map` gives the results of a plain loop, with the reads of the longest example.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use dyngrad::nn::{BatchNorm, Linear};
use dyngrad::{Cell, Device, Expr, Graph, Init, Parameter, Parameters, Profiler, Result, concat, fail};

use crate::{assert_close, device, numbers, parameters, rng, widened};

struct Decoder {
    words: Parameter,
    step: Cell<2, 1>,
    output: Linear,
}

impl Decoder {
    fn new(parameters: &Parameters) -> Self {
        let mix = Linear::new(parameters, "mix", 16, 8).unwrap();
        Self {
            words: parameters.add_table("words", &[64, 8], Init::Normal(1.0)).unwrap(),
            step: Cell::new(move |[x, h]| [mix.apply(concat([x, h])).tanh()]),
            output: Linear::new(parameters, "output", 8, 64).unwrap(),
        }
    }

    /// Goes on until a word is a multiple of 5. Gives the words and their loss.
    fn decode<'g>(&self, graph: &'g Graph, first: usize) -> Result<(Vec<usize>, Expr<'g>)> {
        let (mut words, mut h, mut loss) = (vec![first], graph.zeros(&[8]), graph.scalar(0.0));
        while words.len() == 1 || (words.len() < 20 && words[words.len() - 1] % 5 != 0) {
            [h] = self.step.call([graph.lookup(&self.words, words[words.len() - 1]), h]);
            let scores = self.output.apply(h);
            let best = scores.argmax(-1).to_indices()?[0];
            loss += scores.cross_entropy(best);
            words.push(best);
        }
        Ok((words, loss))
    }
}

/// What `work` gives, and how many of its reads computed anything.
fn counting_reads<T>(device: &Device, work: impl FnOnce() -> T) -> (T, u64) {
    let profiler = Profiler::start(device).unwrap();
    (work(), profiler.finish().reads().iter().map(|entry| entry.count).sum())
}

#[test]
fn decoders_make_the_reads_of_the_longest_and_give_the_results_of_a_loop() {
    let parameters = parameters();
    let (decoder, device) = (Decoder::new(&parameters), parameters.device());
    let [(looped, loop_reads), (mapped, map_reads)] = [false, true].map(|is_mapped| {
        parameters.clear_gradients();
        counting_reads(device, || {
            let graph = Graph::training(device, 1);
            let decode = |first| decoder.decode(&graph, first);
            let results = if is_mapped { graph.map(0..64, decode) } else { (0..64).map(decode).collect() };
            let (words, losses): (Vec<_>, Vec<_>) = results.unwrap().into_iter().unzip();
            graph.sum(losses).backward().unwrap();
            (words, decoder.words.gradient().unwrap())
        })
    });
    assert_eq!(mapped.0, looped.0);
    assert_close(&mapped.1, &widened(&looped.1));
    let steps = || looped.0.iter().map(|words| words.len() as u64 - 1);
    assert!(steps().min() < steps().max());
    // The loss is one more.
    assert_eq!((loop_reads, map_reads), (steps().sum::<u64>() + 1, steps().max().unwrap() + 1));
}

fn halvings(graph: &Graph, start: f32) -> Result<u32> {
    let (mut x, mut count) = (graph.scalar(start) * 1.0, 0);
    while x.to_scalar()? > 1.0 {
        (x, count) = (x / 2.0, count + 1);
    }
    Ok(count)
}

#[test]
fn nested_maps_share_their_rounds() {
    let device = device();
    let (counts, reads) = counting_reads(&device, || {
        let graph = Graph::inference(&device);
        graph.map([vec![2.0, 16.0], vec![], vec![8.0, 1.0, 4.0]], |starts| {
            graph.map(starts, |start| halvings(&graph, start))
        })
    });
    assert_eq!((counts.unwrap(), reads), (vec![vec![1, 4], vec![], vec![3, 0, 2]], 5));
}

#[test]
fn reading_what_has_been_computed_runs_nothing() {
    let device = device();
    let (_, reads) = counting_reads(&device, || {
        let graph = Graph::inference(&device);
        let known = graph.vector(&[1.0, 2.0]) * 2.0;
        known.to_vec().unwrap();
        let _later = known.exp();
        assert_eq!((known.to_vec().unwrap(), known.select(0, 1).to_scalar().unwrap()), (vec![2.0, 4.0], 4.0));
    });
    assert_eq!(reads, 1);
}

#[test]
fn a_lookup_that_an_old_read_leaves_waiting_keeps_its_entries() {
    let parameters = parameters();
    let table = parameters.add_table("table", &[1, 1], Init::Constant(1.0)).unwrap();
    let graph = Graph::inference(parameters.device());
    let known = graph.scalar(1.0).exp();
    known.to_scalar().unwrap();
    let entry = graph.lookup(&table, 0);
    known.to_scalar().unwrap();
    table.set(&[2.0]).unwrap();
    assert_eq!(entry.to_vec().unwrap(), [1.0]);
}

/// Reads a value when it is dropped, as nothing should, and notes that.
struct Cleanup<'a>(&'a Graph, &'a RefCell<Vec<u32>>, u32);

impl Drop for Cleanup<'_> {
    fn drop(&mut self) {
        let value = (self.0.scalar(self.2 as f32) * 1.0).to_scalar().unwrap();
        self.1.borrow_mut().push(value as u32);
    }
}

#[test]
fn an_error_or_a_panic_unwinds_the_other_examples() {
    for panics in [false, true] {
        let (graph, cleaned) = (Graph::inference(&device()), RefCell::new(Vec::new()));
        let example = |index: u32| {
            if index == 2 {
                halvings(&graph, 2.0)?;
                assert!(!panics, "example 2");
                fail!(Usage, "example 2");
            }
            let _cleanup = Cleanup(&graph, &cleaned, index);
            halvings(&graph, 1e6)
        };
        let outcome =
            catch_unwind(AssertUnwindSafe(|| graph.map([0..2, 2..4], |part| graph.map(part, example))));
        assert_eq!(
            outcome.ok().map(|outcome| outcome.unwrap_err().message().to_owned()),
            (!panics).then(|| "example 2".into())
        );
        assert_eq!(*cleaned.borrow(), [3, 0, 1]);
        assert_eq!(graph.map([4.0], |start| halvings(&graph, start)).unwrap(), [2]);
    }
}

#[test]
fn a_call_that_waits_keeps_its_name_and_takes_back_only_its_own_nodes() {
    let graph = Graph::inference(&device());
    let results = graph.map([1.0, 2.0, 3.0], |value| {
        if value != 2.0 {
            (graph.scalar(value) * 1.0).to_scalar()?;
            return Ok([graph.scalar(value) + 1.0, graph.zeros(&[2]) + graph.zeros(&[3])]);
        }
        let failed = graph.compose("peek", || {
            graph.scalar(value).exp().to_scalar()?;
            Ok(graph.zeros(&[2]) * graph.zeros(&[3]))
        });
        Ok([graph.scalar(value) + 1.0, failed])
    });
    for (([good, bad], value), name) in
        results.unwrap().into_iter().zip([2.0, 3.0, 4.0]).zip(["add", "peek", "add"])
    {
        assert_eq!(good.to_scalar().unwrap(), value);
        assert_eq!(
            bad.to_vec().unwrap_err().message(),
            format!("{name}: shapes [2] and [3] do not broadcast")
        );
    }
}

#[test]
fn a_cell_may_read_and_an_example_may_revert() {
    let graph = Graph::inference(&device());
    let cell = Cell::new(|[x]| [if (x * 1.0).to_scalar().unwrap() > 0.0 { x.sqrt() } else { -x }]);
    let results = graph.map([4.0, -3.0, 9.0], |value| {
        let [kept] = cell.call([graph.scalar(value)]);
        graph.checkpoint()?;
        (kept * 2.0).to_scalar()?;
        graph.revert();
        (kept + 1.0).to_scalar()
    });
    assert_eq!(results.unwrap(), [3.0, 4.0, 4.0]);
}

#[test]
fn batch_norm_takes_its_statistics_over_all_the_examples() {
    let data = numbers(&mut rng(1), 7 * 3);
    let [joined, mapped] = [false, true].map(|is_mapped| {
        let parameters = parameters();
        let linear = Linear::new(&parameters, "linear", 3, 3).unwrap();
        let norms = ["first", "second"].map(|name| BatchNorm::new(&parameters, name, 3).unwrap());
        let graph = Graph::training(parameters.device(), 1);
        let model = |rows: std::ops::Range<usize>| {
            let x = norms[0]
                .apply(linear.apply(graph.input(&data[3 * rows.start..3 * rows.end], &[rows.len(), 3])));
            // The examples come to the second layer in different rounds.
            halvings(&graph, rows.end as f32)?;
            Ok(norms[1].apply(x.tanh()))
        };
        let y = match is_mapped {
            true => graph.concat(
                graph
                    .map([vec![0..1, 1..5], vec![5..5, 5..7]], |part| graph.map(part, model))
                    .unwrap()
                    .concat(),
                0,
            ),
            false => model(0..7).unwrap(),
        };
        let weights = Vec::from_iter(parameters.iter().flat_map(|parameter| parameter.to_vec().unwrap()));
        (y * graph.input(&data, &[7, 3])).sum().backward().unwrap();
        let gradient = parameters.get("linear/weight").unwrap().gradient().unwrap();
        [y.to_vec().unwrap(), weights, gradient].concat()
    });
    assert_close(&mapped, &widened(&joined));
}

#[test]
fn draws_are_the_same_for_any_number_of_threads() {
    let [one, two] = [1, 2].map(|threads| {
        let graph = Graph::sampling(&Device::cpu_with_threads(threads).unwrap(), 5);
        let walk = |_| {
            let mut draws = Vec::new();
            while draws.last() != Some(&0) {
                draws.extend(graph.zeros(&[4]).sample().to_indices()?);
            }
            Ok(draws)
        };
        graph.map(0..20, walk).unwrap()
    });
    assert_eq!(one, two);
    assert!(one.iter().any(|draws| *draws != one[0]));
}

#[test]
fn a_layer_that_only_some_examples_use_does_not_split_the_next_one() {
    let parameters = parameters();
    let [early, common, late] =
        ["early", "common", "late"].map(|name| BatchNorm::new(&parameters, name, 1).unwrap());
    let graph = Graph::training(parameters.device(), 1);
    let outputs = |before: &BatchNorm, after: &BatchNorm, values: [f32; 2]| {
        let results = graph.map(values, |value| {
            let mut h = graph.input(&[value, value + 1.0], &[2, 1]);
            for _ in 0..2 {
                h = common.apply(if value > 5.0 { before.apply(h) } else { h });
                h = if value > 5.0 { h + after.apply(h) } else { h };
            }
            Ok(h)
        });
        graph.concat(results?, 0).to_vec()
    };
    let by_hand = (0..2).fold(graph.input(&[10.0, 11.0, 3.0, 4.0], &[4, 1]), |h, _| {
        let h = common.apply(graph.concat([early.apply(h.slice(0, ..2)), h.slice(0, 2..)], 0));
        graph.concat([h.slice(0, ..2) + late.apply(h.slice(0, ..2)), h.slice(0, 2..)], 0)
    });
    let mut expected = widened(&by_hand.to_vec().unwrap());
    assert_close(&outputs(&early, &late, [10.0, 3.0]).unwrap(), &expected);
    expected.rotate_left(2);
    assert_close(&outputs(&early, &late, [3.0, 10.0]).unwrap(), &expected);

    let once = |value: f32| {
        let h = graph.input(&[value, value + 1.0], &[2, 1]);
        common.apply(if value > 5.0 { late.apply(h) } else { h }).to_vec()
    };
    assert!(
        graph
            .map([3.0, 10.0], once)
            .unwrap_err()
            .message()
            .ends_with("make the layers in the order they are used")
    );
}

#[test]
fn each_example_has_the_gradients_of_its_own_loss() {
    let parameters = parameters();
    let weight = parameters.add("weight", &[], Init::Constant(1.0)).unwrap();
    let graph = Graph::training(parameters.device(), 1);
    let gradients = graph.map([1.0, 2.0, 3.0], |value| {
        let x = graph.scalar(value);
        weight.clear_gradient();
        (x * x * &weight).backward()?;
        let of_weight = weight.gradient()?[0];
        (x * 2.0).to_scalar()?;
        Ok([of_weight, x.gradient()?[0]])
    });
    assert_eq!(gradients.unwrap(), [[1.0, 2.0], [4.0, 4.0], [9.0, 6.0]]);
}
