//! A binary Tree-LSTM with a classifier at each node. A node with more children takes them in from the left.

use anyhow::{Context, Result, ensure};
use dyngrad::nn::Linear;
use dyngrad::{Cell, Expr, Graph, Init, Parameter, Parameters, concat};
use dyngrad_data::{Tree, TreeFormat, Vocabulary};
use serde::{Deserialize, Serialize};

use super::settings::Settings;
use crate::arguments::ExtraOutputs;
use crate::metrics::best_class;
use crate::predictions::Vectors;
use crate::saved::{BuildContext, check_sizes};

/// A graph for inference stops taking trees at this many nodes.
const NODES_AT_ONCE: usize = 8192;

/// What is saved beside the weights.
#[derive(Serialize, Deserialize)]
pub struct Description {
    data_format: String,
    settings: Settings,
    labels: Vec<String>,
    words: Vec<String>,
}

pub struct Model {
    pub format: TreeFormat,
    pub settings: Settings,
    pub words: Vocabulary,
    pub labels: Vocabulary,
    pub parameters: Parameters,
    pub embeddings: Parameter,
    leaf: Cell<1, 2>,
    branch: Cell<4, 2>,
    classifier: Cell<1, 1>,
}

/// A node's output and memory.
type State<'g> = [Expr<'g>; 2];

impl Model {
    pub fn new(
        context: BuildContext,
        format: TreeFormat,
        settings: Settings,
        words: Vocabulary,
        labels: Vocabulary,
    ) -> Result<Self> {
        let parameters = context.parameters(settings.hyperparameters.seed);
        let (embedding, hidden) = (usize::from(settings.embedding_size), usize::from(settings.hidden_size));
        let init = Init::Normal(settings.embedding_deviation);
        let embeddings = parameters.add_table("embeddings", &[words.entries().len(), embedding], init)?;

        let gates = Linear::new(&parameters, "leaf", embedding, 3 * hidden)?;
        let leaf = Cell::pure(move |[x]| {
            let [i, o, u] = gates.apply(x).chunks();
            let c = i.sigmoid() * u.tanh();
            [o.sigmoid() * c.tanh(), c]
        });

        let gates = Linear::new(&parameters, "branch", 2 * hidden, 5 * hidden)?;
        let biases = [vec![0.0; 3 * hidden], vec![settings.forget_bias; 2 * hidden]].concat();
        gates.bias().into_iter().try_for_each(|bias| bias.set(&biases))?;
        let branch = Cell::pure(move |[h1, c1, h2, c2]| {
            let [i, o, u, f1, f2] = gates.apply(concat([h1, h2])).chunks();
            let c = i.sigmoid() * u.tanh() + f1.sigmoid() * c1 + f2.sigmoid() * c2;
            [o.sigmoid() * c.tanh(), c]
        });

        let inner = settings
            .deep_classifier
            .then(|| Linear::new(&parameters, "hidden", hidden, hidden))
            .transpose()?;
        let (output, dropout) =
            (Linear::new(&parameters, "output", hidden, labels.entries().len())?, settings.dropout);
        let classifier = Cell::pure(move |[h]| {
            let h = h.dropout(dropout);
            [output.apply(inner.as_ref().map_or(h, |inner| inner.apply(h).relu()))]
        });
        Ok(Self { format, settings, words, labels, parameters, embeddings, leaf, branch, classifier })
    }

    pub fn from_description(context: BuildContext, description: Description) -> Result<Self> {
        let Description { data_format, settings, labels, words } = description;
        let known = [TreeFormat::Brackets, TreeFormat::ListOps]
            .into_iter()
            .find(|format| format.name() == data_format);
        let format = known.with_context(|| format!("unknown data format {data_format:?}"))?;
        ensure!(!labels.is_empty(), "the model has no labels");
        check_sizes(&[settings.embedding_size, settings.hidden_size], 1)?;
        Self::new(context, format, settings, words.iter().collect(), labels.iter().collect())
    }

    pub fn to_description(&self) -> Description {
        Description {
            data_format: self.format.name().into(),
            settings: self.settings.clone(),
            labels: self.labels.entries().to_vec(),
            words: self.words.entries().to_vec(),
        }
    }

    /// The best label for each tree's root, whose scores and output go to `vectors`.
    pub fn label(&self, trees: &[Tree], vectors: &mut Vectors) -> Result<Vec<&str>> {
        let mut predictions = Vec::with_capacity(trees.len());
        while predictions.len() < trees.len() {
            let graph = Graph::inference(self.parameters.device());
            let (mut nodes, mut scores) = (0, Vec::new());
            for tree in &trees[predictions.len()..] {
                let [h, _] = self.encode(&graph, tree, |_, _| {});
                scores.push((self.classifier.call([h])[0], h));
                nodes += tree.nodes.len();
                if nodes >= NODES_AT_ONCE {
                    break;
                }
            }
            for (scores, h) in scores {
                let scores = scores.to_vec()?;
                predictions.push(self.labels.entries()[best_class(&scores)?].as_str());
                vectors.add(1, || Ok(scores), || Ok(h.to_vec()?))?;
            }
        }
        Ok(predictions)
    }

    /// The share of trees whose root gets its own label.
    pub fn accuracy(&self, trees: &[Tree]) -> Result<f64> {
        let right = self
            .label(trees, &mut Vectors::new(ExtraOutputs::default(), &[]))?
            .into_iter()
            .zip(trees)
            .filter(|(label, tree)| tree.label() == Some(label));
        Ok(right.count() as f64 / trees.len() as f64)
    }

    /// Adds the loss of each labelled node to `losses`.
    pub fn add_losses<'g>(&self, graph: &'g Graph, tree: &Tree, losses: &mut Vec<Expr<'g>>) {
        _ = self.encode(graph, tree, |label, h| {
            losses.extend(
                self.labels.get(label).map(|label| self.classifier.call([h])[0].cross_entropy(label)),
            );
        });
    }

    /// Returns the root's state, and shows `labelled` each label with its node's output. A stack takes
    /// the place of recursion, since files can hold trees of any depth.
    fn encode<'g>(
        &self,
        graph: &'g Graph,
        tree: &Tree,
        mut labelled: impl FnMut(&str, Expr<'g>),
    ) -> State<'g> {
        let join = |[h1, c1]: State<'g>, [h2, c2]: State<'g>| self.branch.call([h1, c1, h2, c2]);
        let mut states = Vec::new();
        for node in tree.unwrapped() {
            let first = states.len() - node.children;
            let state = match (&node.word, &states[first..]) {
                (Some(word), _) => self.leaf.call([self.embed(graph, word)]),
                // An only child gets an empty sibling, so that its parent can have another label.
                (None, &[only]) => join(only, [graph.zeros(&[self.settings.hidden_size.into()]); 2]),
                (None, children) => children[1..].iter().copied().fold(children[0], join),
            };
            node.label.iter().for_each(|label| labelled(label, state[0]));
            states.truncate(first);
            states.push(state);
        }
        states[0]
    }

    /// A word that training never saw, as written or in lower case, has an embedding of zeros.
    fn embed<'g>(&self, graph: &'g Graph, word: &str) -> Expr<'g> {
        match self.words.get(word).or_else(|| self.words.get(&word.to_lowercase())) {
            Some(number) => graph.lookup(&self.embeddings, number),
            None => graph.zeros(&[self.settings.embedding_size.into()]),
        }
    }
}
