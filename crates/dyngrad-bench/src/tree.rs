//! A binary Tree-LSTM with a loss at every node, written as plain recursion over one tree.

use std::path::Path;

use anyhow::Result;
use dyngrad::nn::Linear;
use dyngrad::{Cell, Device, Expr, Graph, Init, Optimizer, Parameter, Parameters, Trainer, concat};
use dyngrad_data::{Source, TreeFormat, Vocabulary};

use crate::Sizes;
use crate::measure::{Report, measure};

const TREES: usize = 1280;
const EMBEDDING: usize = 300;
const HIDDEN: usize = 150;
const CLASSES: usize = 5;
/// The model recurses, so it takes only trees as shallow as sentences are.
const DEEPEST: usize = 1000;

enum Tree {
    Leaf { label: usize, word: usize },
    Branch { label: usize, children: Box<[Tree; 2]> },
}

struct Model {
    words: Parameter,
    leaf: Cell<1, 2>,
    branch: Cell<4, 2>,
    output: Linear,
}

impl Model {
    fn new(parameters: &Parameters, vocabulary: usize, hidden: usize) -> Result<Self> {
        let words = parameters.add_table("words", &[vocabulary, EMBEDDING], Init::Glorot)?;
        let gates = Linear::new(parameters, "leaf", EMBEDDING, 3 * hidden)?;
        let leaf = Cell::pure(move |[x]| {
            let [i, o, u] = gates.apply(x).chunks();
            let c = i.sigmoid() * u.tanh();
            [o.sigmoid() * c.tanh(), c]
        });
        let gates = Linear::new(parameters, "branch", 2 * hidden, 5 * hidden)?;
        let branch = Cell::pure(move |[h1, c1, h2, c2]| {
            let [i, o, u, f1, f2] = gates.apply(concat([h1, h2])).chunks();
            let c = i.sigmoid() * u.tanh() + f1.sigmoid() * c1 + f2.sigmoid() * c2;
            [o.sigmoid() * c.tanh(), c]
        });
        Ok(Self { words, leaf, branch, output: Linear::new(parameters, "output", hidden, CLASSES)? })
    }

    fn encode<'g>(&self, graph: &'g Graph, tree: &Tree, losses: &mut Vec<Expr<'g>>) -> [Expr<'g>; 2] {
        let (label, [h, c]) = match tree {
            Tree::Leaf { label, word } => (label, self.leaf.call([graph.lookup(&self.words, *word)])),
            Tree::Branch { label, children } => {
                let [[h1, c1], [h2, c2]] = children.each_ref().map(|child| self.encode(graph, child, losses));
                (label, self.branch.call([h1, c1, h2, c2]))
            }
        };
        losses.push(self.output.apply(h).cross_entropy(*label));
        [h, c]
    }
}

pub fn run(device: &Device, data: &Path, sizes: Sizes) -> Result<Report> {
    let (trees, vocabulary) =
        read(&data.join("sst").join("train.txt"), sizes.count.map_or(TREES, usize::from))?;
    let parameters = Parameters::new(device, 1);
    let model = Model::new(&parameters, vocabulary, sizes.hidden.map_or(HIDDEN, usize::from))?;
    let mut trainer = Trainer::new(&parameters, Optimizer::adagrad(0.05));
    measure("tree", trees.chunks(sizes.batch.get()), trees.len(), |batch| {
        let graph = trainer.graph();
        let loss = graph.sum(graph.par_map(batch, |graph, tree| {
            let mut losses = Vec::new();
            _ = model.encode(graph, tree, &mut losses);
            Ok(graph.sum(losses))
        })?);
        loss.backward()?;
        trainer.step()?;
        Ok(loss.to_scalar()?)
    })
}

/// The first trees of the file, and the size of the whole file's vocabulary.
fn read(path: &Path, count: usize) -> Result<(Vec<Tree>, usize)> {
    let source = Source::open(path)?;
    let flat = TreeFormat::Brackets.parse(&source)?;
    let vocabulary: Vocabulary = flat.iter().flat_map(|tree| tree.words()).collect();
    let unfit =
        format!("expected a binary tree, at most {DEEPEST} deep, with labels from 0 to {}", CLASSES - 1);
    let nested =
        |tree: &dyngrad_data::Tree| nest(tree, &vocabulary).ok_or_else(|| source.error_at(tree.line, &unfit));
    Ok((flat.iter().take(count).map(nested).collect::<Result<_, _>>()?, vocabulary.entries().len()))
}

fn nest(tree: &dyngrad_data::Tree, vocabulary: &Vocabulary) -> Option<Tree> {
    let mut subtrees: Vec<(Tree, usize)> = Vec::new();
    for node in &tree.nodes {
        let label = node.label.as_ref()?.parse().ok().filter(|&label| label < CLASSES)?;
        let (subtree, depth) = match (&node.word, node.children) {
            (Some(word), _) => (Tree::Leaf { label, word: vocabulary.get(word)? }, 1),
            (None, 2) => {
                let (right, left) = (subtrees.pop()?, subtrees.pop()?);
                (Tree::Branch { label, children: Box::new([left.0, right.0]) }, 1 + left.1.max(right.1))
            }
            _ => return None,
        };
        subtrees.push((depth <= DEEPEST).then_some((subtree, depth))?);
    }
    subtrees.pop().map(|(root, _)| root)
}
