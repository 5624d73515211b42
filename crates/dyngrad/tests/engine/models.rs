//! The benchmarks' tagger and Tree-LSTM at any width, on made-up data of the benchmarks' sizes.

use dyngrad::nn::{BiRnn, Linear, Lstm};
use dyngrad::{Cell, Expr, Graph, Init, Parameter, Parameters, concat};
use rand::RngExt;

use crate::{Rng, rng};

const WORDS: usize = 5000;
const LONGEST_SENTENCE: usize = 90;
const LONGEST_WORD: usize = 24;

/// Low numbers are common, as the first words of a language are.
fn word(rng: &mut Rng) -> usize {
    (WORDS as f64).powf(rng.random()) as usize - 1
}

/// A length from 1 to `longest`, a quarter of that on average.
fn length(rng: &mut Rng, longest: usize) -> usize {
    1 + (longest as f64 * rng.random::<f64>().powi(3)) as usize
}

/// The loss of an example, which follows from its number.
pub type Model = Box<dyn for<'g> Fn(&'g Graph, u64) -> Expr<'g> + Sync>;

pub fn tagger(parameters: &Parameters, width: usize) -> Model {
    let words = parameters.add_table("words", &[WORDS, width], Init::Normal(1.0)).unwrap();
    let bytes = parameters.add_table("bytes", &[26, width], Init::Normal(1.0)).unwrap();
    let speller = BiRnn::new(parameters, "speller", Lstm::new(), &[width; 2]).unwrap();
    let encoder = BiRnn::new(parameters, "encoder", Lstm::new(), &[3 * width, width, width]).unwrap();
    let output = Linear::new(parameters, "output", 2 * width, 9).unwrap();
    Box::new(move |graph, example| {
        let embed = |&word: &usize| {
            let mut rng = rng(word as u64);
            let letters =
                (0..length(&mut rng, LONGEST_WORD)).map(|_| graph.lookup(&bytes, rng.random_range(0..26)));
            concat([graph.lookup(&words, word), speller.summarize(graph, letters)])
        };
        let mut rng = rng(!example);
        let sentence = Vec::from_iter((0..length(&mut rng, LONGEST_SENTENCE)).map(|_| word(&mut rng)));
        let tags = Vec::from_iter(sentence.iter().map(|word| word % 9));
        output.apply(graph.stack(encoder.run(sentence.iter().map(embed)), 0)).cross_entropy(&tags).sum()
    })
}

struct Tree {
    words: Parameter,
    leaf: Cell<1, 2>,
    branch: Cell<4, 2>,
    output: Linear,
}

impl Tree {
    fn encode<'g>(
        &self,
        graph: &'g Graph,
        leaves: usize,
        rng: &mut Rng,
        losses: &mut Vec<Expr<'g>>,
    ) -> [Expr<'g>; 2] {
        let [h, c] = if leaves == 1 {
            self.leaf.call([graph.lookup(&self.words, word(rng))])
        } else {
            let left = rng.random_range(1..leaves);
            let [[h1, c1], [h2, c2]] =
                [left, leaves - left].map(|leaves| self.encode(graph, leaves, rng, losses));
            self.branch.call([h1, c1, h2, c2])
        };
        losses.push(self.output.apply(h).cross_entropy(leaves % 5));
        [h, c]
    }
}

pub fn tree(parameters: &Parameters, width: usize) -> Model {
    let gates = Linear::new(parameters, "leaf", width, 3 * width).unwrap();
    let leaf = Cell::pure(move |[x]| {
        let [i, o, u] = gates.apply(x).chunks();
        let c = i.sigmoid() * u.tanh();
        [o.sigmoid() * c.tanh(), c]
    });
    let gates = Linear::new(parameters, "branch", 2 * width, 5 * width).unwrap();
    let branch = Cell::new(move |[h1, c1, h2, c2]| {
        let [i, o, u, f1, f2] = gates.apply(concat([h1, h2])).chunks();
        let c = i.sigmoid() * u.tanh() + f1.sigmoid() * c1 + f2.sigmoid() * c2;
        [o.sigmoid() * c.tanh(), c]
    });
    let words = parameters.add_table("words", &[WORDS, width], Init::Normal(1.0)).unwrap();
    let tree = Tree { words, leaf, branch, output: Linear::new(parameters, "output", width, 5).unwrap() };
    Box::new(move |graph, example| {
        let (mut rng, mut losses) = (rng(example), Vec::new());
        _ = tree.encode(graph, rng.random_range(2..40), &mut rng, &mut losses);
        graph.sum(losses)
    })
}
