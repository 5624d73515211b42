//! A Tree-LSTM of your own that learns to evaluate formulas such as `(1 and 0) or (1 and 1)`.

use dyngrad::nn::Linear;
use dyngrad::{Cell, Device, Expr, Graph, Init, Optimizer, Parameter, Parameters, Trainer, concat};
use rand::{RngExt, SeedableRng, rngs::SmallRng};

const WIDTH: usize = 32;

enum Tree {
    Word(usize),
    Pair(Box<Tree>, Box<Tree>),
}

/// A random formula and its value. Words 0 and 1 are false and true; 2 and 3 are `and` and `or`.
fn formula(rng: &mut SmallRng, depth: usize) -> (Tree, usize) {
    let choice = rng.random_range(0..2);
    if depth == 0 || rng.random_bool(0.2) {
        return (Tree::Word(choice), choice);
    }
    let ((left, a), (right, b)) = (formula(rng, depth - 1), formula(rng, depth - 1));
    let rest = Tree::Pair(Tree::Word(2 + choice).into(), right.into());
    (Tree::Pair(left.into(), rest.into()), [a & b, a | b][choice])
}

/// The model is plain recursion over one tree. The library finds the batches.
fn encode<'g>(graph: &'g Graph, words: &Parameter, pair: &Cell<4, 2>, tree: &Tree) -> [Expr<'g>; 2] {
    match tree {
        Tree::Word(word) => graph.lookup(words, *word).chunks(),
        Tree::Pair(left, right) => {
            let [[h1, c1], [h2, c2]] = [left, right].map(|child| encode(graph, words, pair, child));
            pair.call([h1, c1, h2, c2])
        }
    }
}

fn main() -> dyngrad::Result<()> {
    let parameters = Parameters::new(&Device::cpu()?, 1);
    let words = parameters.add_table("words", &[4, 2 * WIDTH], Init::Normal(0.5))?;
    let gates = Linear::new(&parameters, "gates", 2 * WIDTH, 5 * WIDTH)?;
    let output = Linear::new(&parameters, "output", WIDTH, 2)?;
    let pair = Cell::new(move |[h1, c1, h2, c2]| {
        let [i, o, u, f1, f2] = gates.apply(concat([h1, h2])).chunks();
        let c = i.sigmoid() * u.tanh() + f1.sigmoid() * c1 + f2.sigmoid() * c2;
        [o.sigmoid() * c.tanh(), c]
    });

    let mut trainer = Trainer::new(&parameters, Optimizer::adam(0.01)).with_clipping(1.0);
    let mut rng = SmallRng::seed_from_u64(1);
    for step in 1..=300 {
        let graph = trainer.graph();
        let loss = graph.mean((0..64).map(|_| {
            let (tree, value) = formula(&mut rng, 4);
            let [h, _] = encode(&graph, &words, &pair, &tree);
            output.apply(h).cross_entropy(value)
        }));
        loss.backward()?;
        trainer.step()?;
        if step % 50 == 0 {
            println!("step {step}: loss {:.4}", loss.to_scalar()?);
        }
    }
    Ok(())
}
