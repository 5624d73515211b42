//! The options of attention, against the same formula in products and softmax.

use dyngrad::{AttentionOptions, Cell, Expr, Graph, Init, Topology};

use crate::derivatives::assert_recorded;
use crate::{Rng, device, failure, is_close, numbers, parameters, rng, tuned, widened};

const HEADS: usize = 4;

fn drawn<'g>(graph: &'g Graph, rng: &mut Rng, shape: &[usize]) -> Expr<'g> {
    graph.input(&numbers(rng, shape.iter().product()), shape)
}

/// For heads of two columns. The `mask` and `bias` broadcast to `[..., heads, m, n]`.
fn formula<'g>([q, k, v]: [Expr<'g>; 3], mask: Expr<'g>, bias: Expr<'g>) -> Expr<'g> {
    let key_heads = k.shape().unwrap().last().unwrap() / 2;
    let [k, v] = [k, v].map(|operand| operand.split(-1, key_heads));
    let shared = |head: usize| head / (HEADS / key_heads);
    let queries = q.split(-1, HEADS).into_iter().enumerate();
    let scores = queries.map(|(head, q)| q.matmul(k[shared(head)].matrix_transpose()) / 2f32.sqrt());
    let scores = q.graph().stack(scores, -3) + bias;
    let weights = mask.if_else(scores, -1e9).softmax().masked(mask);
    q.graph().concat((0..HEADS).map(|head| weights.select(-3, head).matmul(v[shared(head)])), -1)
}

/// Compares the values of pairs of results, and the gradients that each side gives the `leaves`.
#[track_caller]
fn assert_agree(pairs: &[[Expr<'_>; 2]], leaves: &[Expr<'_>], name: &str) {
    let graph = leaves[0].graph();
    let [ours, plain] = [0, 1].map(|side| {
        let loss = graph.sum(pairs.iter().map(|pair| pair[side].sin().sum()));
        loss.backward().unwrap();
        assert_recorded(loss, leaves);
        let values = pairs.iter().map(|pair| pair[side].to_vec().unwrap());
        Vec::from_iter(values.chain(leaves.iter().map(|leaf| leaf.gradient().unwrap())))
    });
    for (at, (ours, plain)) in ours.iter().zip(plain).enumerate() {
        assert!(is_close(ours, &widened(&plain), 2e-5), "{name}, array {at}: {ours:?} against {plain:?}");
    }
}

#[test]
fn masks_biases_and_grouped_heads_match_the_formula_however_they_broadcast() {
    let mut rng = rng(1);
    // Each bit keeps one axis of the mask and the bias whole.
    for (bits, is_pair_bias) in (0..16).flat_map(|bits| [(bits, false), (bits, true)]) {
        let device = tuned(|tuning| tuning.release_above = if bits % 3 == 0 { 0 } else { usize::MAX });
        let (graph, key_heads) = (Graph::training(&device, 1), [4, 2, 1][bits % 3]);
        let (mut pairs, mut leaves) = (Vec::new(), Vec::new());
        for [m, n] in [[3, 5], [1, 1], [4, 2], [0, 3], [2, 0], [6, 5], [100, 3]] {
            let operands = [[m, HEADS], [n, key_heads], [n, key_heads]]
                .map(|[rows, heads]| drawn(&graph, &mut rng, &[2, rows, 2 * heads]));
            let whole = [2, HEADS, m, n];
            let shape = [0, 1, 2, 3].map(|axis| if bits >> axis & 1 == 1 { whole[axis] } else { 1 });
            let mask = drawn(&graph, &mut rng, &shape[1..]).greater(-0.8);
            let bias = drawn(&graph, &mut rng, &shape);
            let options = AttentionOptions::new(HEADS).with_key_heads(key_heads).with_mask(mask);
            let options = match is_pair_bias {
                true => options.with_pair_bias(bias.transpose(&[0, 2, 3, 1])),
                false => options.with_bias(bias * 1.0),
            };
            let [q, k, v] = operands;
            pairs.push([q.attention_with(k, v, options), formula(operands, mask, bias)]);
            leaves.extend([q, k, v, bias]);
        }
        assert_agree(&pairs, &leaves, &format!("{bits:04b} {is_pair_bias}"));
    }
}

#[test]
fn examples_share_parts_of_one_bias_under_a_causal_mask() {
    let (graph, mut rng) = (Graph::training(&device(), 1), rng(2));
    let table = drawn(&graph, &mut rng, &[7, 7]);
    let pairs = [3, 7, 3, 5].map(|len| {
        let (x, bias) = (drawn(&graph, &mut rng, &[len, 8]), table.slice(0, ..len).slice(1, ..len));
        let options = AttentionOptions::new(HEADS).with_causal_mask().with_bias(bias);
        [x.attention_with(x, x, options), formula([x; 3], graph.ones(&[len, len]).tril(0), bias)]
    });
    assert_agree(&pairs, &[table], "shared");
}

#[test]
fn a_query_that_sees_nothing_gives_zeros_and_a_mask_hides_nan() {
    let graph = Graph::training(&device(), 1);
    let (q, v) = (graph.ones(&[2, 1]), graph.input(&[3.0, 5.0], &[2, 1]));
    let (mask, low) = (graph.input(&[0.0, 0.0, 0.0, 1.0], &[2, 2]), f32::NEG_INFINITY);
    let bias = graph.input(&[low, low, low, 0.0], &[2, 2]);
    let spoilt = graph.input(&[f32::NAN, 0.0, f32::INFINITY, 0.0], &[2, 2]);
    let plain = AttentionOptions::new(1);
    for options in [plain.with_mask(mask), plain.with_bias(bias), plain.with_mask(mask).with_bias(spoilt)] {
        let result = q.attention_with(v, v, options);
        result.sum().backward().unwrap();
        assert_eq!(result.to_vec().unwrap(), [0.0, 5.0]);
        assert_eq!([q, v].map(|it| it.gradient().unwrap()), [[0.0, 0.0], [0.0, 1.0]]);
        assert_eq!([bias, spoilt].map(|it| it.gradient().unwrap()), [[0.0; 4]; 2]);
    }
}

#[test]
fn nodes_see_only_their_own_graph() {
    let (graph, mut rng) = (Graph::training(&device(), 1), rng(3));
    let members = [3, 0, 1, 4].map(|nodes| Topology::from_edges(nodes, [(0, 0); 0]).unwrap());
    let batch = Topology::batch(&members).unwrap();
    let mixed = batch.node_subgraph(&[7usize, 0, 3, 5, 1, 4, 2, 6]).unwrap().topology().clone();
    for (graphs, is_mixed) in [(&batch, false), (&mixed, true)] {
        let owners = graphs.node_membership().targets();
        let column = graph.input(&Vec::from_iter(owners.iter().map(|&it| it as f32)), &[8, 1]);
        let (x, same) = (drawn(&graph, &mut rng, &[8, 8]), column.equal(column.flatten()));
        let (bias, mask) =
            (drawn(&graph, &mut rng, &[HEADS, 8, 8]), drawn(&graph, &mut rng, &[8]).greater(0.0));
        let mut listed = Vec::from_iter((0..64usize).filter(|pair| owners[pair / 8] == owners[pair % 8]));
        listed.sort_by_key(|pair| owners[pair / 8]);
        let pair_bias = bias.reshape(&[HEADS, 64]).matrix_transpose().take(0, &listed);

        let within = AttentionOptions::new(HEADS).within(graphs);
        let masked = x.attention_with(x, x, within.with_mask(mask).with_bias(bias));
        let mut pairs = vec![
            [x.attention_with(x, x, within), formula([x; 3], same, graph.scalar(0.0))],
            [x.attention_with(x, x, within.with_pair_bias(pair_bias)), formula([x; 3], same, bias)],
        ];
        match is_mixed {
            true => assert!(failure(masked).contains("interleaved")),
            false => pairs.push([masked, formula([x; 3], same * mask, bias)]),
        }
        assert_agree(&pairs, &[x, bias], &format!("mixed {is_mixed}"));
    }
}

#[test]
fn dropout_drops_weights_and_its_gradient_drops_the_same() {
    let (graph, mut rng) = (Graph::training(&device(), 1), rng(4));
    let [q, k] = [200, 20].map(|rows| drawn(&graph, &mut rng, &[rows, 4]));
    // With these values each head gives its weights.
    let identity = graph.ones(&[20, 20]).tril(0).triu(0);
    let (v, options) = (graph.concat([identity; 2], -1), AttentionOptions::new(2).with_dropout(0.25));
    let [dropped, again] = [(); 2].map(|()| q.attention_with(k, v, options));
    let kept = dropped.greater(0.0);
    assert!((kept.mean().to_scalar().unwrap() - 0.75).abs() < 0.02);
    let [first, second] = kept.chunks();
    for [a, b] in [[first, second], [kept, again.greater(0.0)], [kept.slice(0, ..100), kept.slice(0, 100..)]]
    {
        assert!((a.equal(b).mean().to_scalar().unwrap() - 0.625).abs() < 0.03, "the draws are independent");
    }
    let weights = q.attention(k, v.stop_gradient(), 2) * kept / 0.75;
    let heads = [0, 1].map(|head| weights.chunks::<2>()[head].matmul(v.chunks::<2>()[head]));
    assert_agree(&[[dropped, dyngrad::concat(heads)]], &[q, k, v], "dropout");

    let graph = Graph::inference(&device());
    let x = drawn(&graph, &mut rng, &[5, 4]);
    let plain = x.attention(x, x, 2).to_vec().unwrap();
    assert_eq!(x.attention_with(x, x, AttentionOptions::new(2).with_dropout(0.5)).to_vec().unwrap(), plain);
}

#[test]
fn every_device_and_number_of_threads_drops_the_same_weights() {
    let [ours, threaded] = [device(), dyngrad::Device::cpu_with_threads(3).unwrap()].map(|device| {
        let (graph, mut rng) = (Graph::training(&device, 1), rng(5));
        let (x, bias) = (drawn(&graph, &mut rng, &[2, 150, 8]), drawn(&graph, &mut rng, &[150, 150, HEADS]));
        let result =
            x.attention_with(x, x, AttentionOptions::new(HEADS).with_dropout(0.5).with_pair_bias(bias));
        result.sin().sum().backward().unwrap();
        [result.to_vec(), x.gradient(), bias.gradient()].map(Result::unwrap)
    });
    assert!(ours.iter().zip(&threaded).all(|(ours, theirs)| is_close(ours, &widened(theirs), 2e-5)));
}

#[test]
fn a_cell_draws_as_its_function_does() {
    let outcomes = [false, true].map(|compile| {
        let graph = Graph::training(&tuned(|tuning| tuning.compile_cells = compile), 1);
        let cell =
            Cell::new(|[x]| [x.attention_with(x, x, AttentionOptions::new(2).with_dropout(0.5)).tanh()]);
        [3, 3, 5, 3].map(|rows| cell.call([graph.ones(&[rows, 4])])[0].to_vec().unwrap())
    });
    assert!(outcomes[0] == outcomes[1] && outcomes[0][0] != outcomes[0][1]);
}

#[test]
fn all_options_batch_across_lengths_in_both_passes() {
    let parameters = parameters();
    let [words, distances] = [("words", 8), ("distances", HEADS)]
        .map(|(name, width)| parameters.add_table(name, &[999, width], Init::Glorot).unwrap());
    let steps = |calls: usize, variant: usize| {
        let graph = Graph::training(parameters.device(), 1);
        let losses = (0..calls).map(|call| {
            let len = 2 + call % 9;
            let x = graph.lookup(&words, &Vec::from_iter(call..call + len));
            let members = [1, len - 1].map(|nodes| Topology::from_edges(nodes, [(0, 0); 0]).unwrap());
            let graphs = Topology::batch(&members).unwrap();
            let pairs = |count: usize| graph.lookup(&distances, &Vec::from_iter(call..call + count));
            let options = AttentionOptions::new(HEADS).with_dropout(0.1).with_key_heads(2);
            let options = match variant {
                0 => options.with_mask(graph.ones(&[len])).with_bias(graph.ones(&[HEADS, len, len])),
                1 => options.with_pair_bias(pairs(len * len).reshape(&[len, len, HEADS])),
                _ => options.within(&graphs).with_pair_bias(pairs(1 + (len - 1).pow(2))),
            };
            let [k, v] = x.chunks();
            x.attention_with(k, v, options).sum()
        });
        let loss = graph.sum(losses);
        graph.forward().unwrap();
        let forward = graph.last_plan().step_count();
        loss.backward().unwrap();
        [forward, graph.last_plan().step_count()]
    };
    (0..3).for_each(|variant| assert_eq!(steps(30, variant), steps(2, variant), "variant {variant}"));
}

#[test]
fn bad_options_name_the_cause() {
    let graph = Graph::training(&device(), 1);
    let (x, odd, topology) =
        (graph.zeros(&[3, 8]), graph.zeros(&[2, 3]), Topology::from_edges(3, [(0, 1)]).unwrap());
    let (other, plain) = (Topology::from_edges(2, [(0, 1)]).unwrap(), AttentionOptions::new(4));
    let cases = [
        (
            plain.with_mask(odd),
            "the mask is [2, 3], which does not broadcast to [4, 3, 3] for [..., heads, queries, keys]",
        ),
        (
            plain.with_pair_bias(odd),
            "the bias is [2, 3], which does not broadcast to [3, 3, 4] for [..., queries, keys, heads]",
        ),
        (plain.with_dropout(f32::NAN), "the dropout rate is NaN; expected a probability from 0 to 1"),
        (plain.with_key_heads(0), "keys of [3, 8] and values of [3, 8] do not split into 0 heads"),
        (plain.with_key_heads(8), "4 heads do not split into groups for 8 heads of keys"),
        (plain.with_key_heads(2), "4 heads of the queries [3, 8] are not as wide as 2 of the keys [3, 8]"),
        (plain.within(&other), "the features are [3, 8], with 3 rows, but the graph has 2 nodes"),
        (
            plain.within(&topology).with_pair_bias(odd),
            "the pair bias is [2, 3]; expected [9, 4] for these graphs",
        ),
    ];
    for (options, message) in cases {
        assert_eq!(failure(x.attention_with(x, x, options)), format!("attention: {message}"));
    }
    let long = graph.zeros(&[100_000, 4]);
    assert!(failure(long.attention_with(long, long, plain.with_bias(graph.scalar(0.0)))).contains("limit"));
}

#[test]
fn a_mask_that_is_meant_to_be_added_is_refused() {
    let graph = Graph::inference(&crate::device());
    let (x, mask) = (graph.ones(&[2, 2]), graph.input(&[0.0, f32::NEG_INFINITY, 0.0, 0.0], &[2, 2]));
    assert!(
        crate::failure(x.attention_with(x, x, AttentionOptions::new(1).with_mask(mask)))
            .contains("as a bias")
    );
}
