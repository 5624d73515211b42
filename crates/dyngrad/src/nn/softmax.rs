//! Output layers that give a distribution over classes.

use super::{Linear, leading_axes};
use crate::{Expr, Graph, Indices, Parameters, Result, fail};

/// `p = softmax(x W + b)`, over the last axis.
///
/// ```
/// use dyngrad::nn::Softmax;
/// use dyngrad::{Device, Graph, Parameters};
///
/// let device = Device::cpu()?;
/// let output = Softmax::new(&Parameters::new(&device, 1), "output", 4, 10)?;
/// let graph = Graph::sampling(&device, 7);
/// let x = graph.ones(&[4]);
/// let class = output.sample(x).to_indices()?[0];
/// assert!(output.loss(x, class).to_scalar()? > 0.0);
/// # Ok::<(), dyngrad::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Softmax(Linear);

/// Uses the layer's results as the logits. This is how to leave out the bias, or to share weights.
impl From<Linear> for Softmax {
    fn from(logits: Linear) -> Self {
        Self(logits)
    }
}

impl Softmax {
    /// Adds the parameters of a [`Linear`] layer.
    pub fn new(parameters: &Parameters, name: &str, inputs: usize, classes: usize) -> Result<Self> {
        Linear::new(parameters, name, inputs, classes).map(Self)
    }

    /// `x W + b`
    #[track_caller]
    pub fn logits<'g>(&self, input: Expr<'g>) -> Expr<'g> {
        self.0.apply(input)
    }

    /// `ln p` for every class.
    #[track_caller]
    pub fn log_probabilities<'g>(&self, input: Expr<'g>) -> Expr<'g> {
        self.logits(input).log_softmax()
    }

    /// `-ln p[class]`, with a class for each row of the input.
    #[track_caller]
    pub fn loss<'g>(&self, input: Expr<'g>, classes: impl Indices) -> Expr<'g> {
        self.logits(input).cross_entropy(classes)
    }

    /// A class drawn from `p` for each row. Read it with [`Expr::to_indices`].
    #[track_caller]
    pub fn sample<'g>(&self, input: Expr<'g>) -> Expr<'g> {
        self.logits(input).sample()
    }
}

/// A softmax over a large vocabulary in two stages: first a cluster, and then a word within it (Goodman, 2001).
///
/// ```text
/// p(word) = softmax(x W + b)[k] · softmax(x Wₖ + bₖ)[place of the word in its cluster k]
/// ```
///
/// A loss costs the clusters plus the words of one of them, not the whole vocabulary. `clusters` gives each
/// word's cluster. They are numbered from 0, and none may be empty.
///
/// Python: `FactoredSoftmax(inputs, clusters, *, bias=True)`.
#[derive(Clone, Debug)]
pub struct FactoredSoftmax {
    clusters: Softmax,
    /// By cluster: its words, and a layer to choose among them if there are several.
    members: Vec<(Vec<usize>, Option<Softmax>)>,
    /// By word: its cluster, and its place in that.
    places: Vec<[usize; 2]>,
}

impl FactoredSoftmax {
    /// Adds `name/clusters/`, and `name/k/` for each cluster `k` of several words.
    pub fn new(parameters: &Parameters, name: &str, inputs: usize, clusters: &[usize]) -> Result<Self> {
        parameters.add_layer(name, |scope| {
            Self::build(name, clusters, |part, outputs| Linear::new(scope, part, inputs, outputs))
        })
    }

    /// The layer can do without `b` and `bₖ`.
    pub fn without_bias(
        parameters: &Parameters,
        name: &str,
        inputs: usize,
        clusters: &[usize],
    ) -> Result<Self> {
        parameters.add_layer(name, |scope| {
            Self::build(name, clusters, |part, outputs| Linear::without_bias(scope, part, inputs, outputs))
        })
    }

    fn build(name: &str, clusters: &[usize], layer: impl Fn(&str, usize) -> Result<Linear>) -> Result<Self> {
        let highest = clusters.iter().copied().max().unwrap_or(0);
        // With more clusters than words, one of the first is empty.
        let mut lists = vec![Vec::new(); highest.min(clusters.len()) + 1];
        let mut places = Vec::with_capacity(clusters.len());
        for (word, &cluster) in clusters.iter().enumerate() {
            if let Some(list) = lists.get_mut(cluster) {
                places.push([cluster, list.len()]);
                list.push(word);
            }
        }
        if let Some(empty) = lists.iter().position(Vec::is_empty) {
            fail!(Usage, "layer {name:?}: cluster {empty} has no word");
        }
        let clusters = layer("clusters", lists.len())?.into();
        let with_layer = |(cluster, words): (usize, Vec<usize>)| {
            let choice = (words.len() > 1).then(|| layer(&cluster.to_string(), words.len())).transpose()?;
            Ok((words, choice.map(Softmax)))
        };
        Ok(Self {
            clusters,
            members: lists.into_iter().enumerate().map(with_layer).collect::<Result<_>>()?,
            places,
        })
    }

    /// The layer that chooses a cluster.
    pub fn cluster_layer(&self) -> &Softmax {
        &self.clusters
    }

    /// The layer that chooses among a cluster's words, in ascending order, if there are several.
    pub fn word_layer(&self, cluster: usize) -> Option<&Softmax> {
        self.members.get(cluster)?.1.as_ref()
    }

    /// `ln p` for every word.
    #[track_caller]
    pub fn log_probabilities<'g>(&self, x: Expr<'g>) -> Expr<'g> {
        x.graph().compose("log_probabilities", || {
            let of_clusters = self.clusters.log_probabilities(x);
            let (mut parts, mut starts) = (Vec::new(), vec![0]);
            for (cluster, (words, layer)) in self.members.iter().enumerate() {
                let own = of_clusters.slice(-1, cluster..=cluster);
                parts.push(layer.as_ref().map_or(own, |layer| layer.log_probabilities(x) + own));
                starts.push(starts[cluster] + words.len());
            }
            let columns: Vec<usize> =
                self.places.iter().map(|[cluster, place]| starts[*cluster] + place).collect();
            Ok(x.graph().concat(parts, -1).take(-1, &columns))
        })
    }

    /// `-ln p(word)`, with a word for each row of the input.
    #[track_caller]
    pub fn loss<'g>(&self, x: Expr<'g>, words: impl Indices) -> Expr<'g> {
        let graph = x.graph();
        graph.compose("factored_softmax", || {
            let (rows, leading) = rows_of(x)?;
            let words = graph.labels_for(words, &x.symbolic_shape()?, self.places.len())?;
            let clusters: Vec<usize> = words.iter().map(|&word| self.places[word][0]).collect();
            let of_clusters = self.clusters.loss(x, &clusters);
            let within = words.iter().enumerate().map(|(row, &word)| {
                let [cluster, place] = self.places[word];
                self.word_layer(cluster)
                    .map_or_else(|| graph.scalar(0.0), |layer| layer.loss(rows.select(0, row), place))
            });
            Ok(if words.is_empty() {
                of_clusters
            } else {
                of_clusters + graph.stack(within, 0).reshape(&leading)
            })
        })
    }

    /// A word drawn from `p` for each row. It reads values, because the second draw depends on the first. Logits
    /// that give no distribution, as NaN does, are an error.
    #[track_caller]
    pub fn sample(&self, x: Expr<'_>) -> Result<Vec<usize>> {
        let clusters = draw(x.graph(), [Some(self.clusters.logits(x))])?;
        let (rows, _) = rows_of(x)?;
        let logits =
            |(row, &cluster): (usize, _)| Some(self.word_layer(cluster)?.logits(rows.select(0, row)));
        let places = draw(x.graph(), clusters.iter().enumerate().map(logits))?;
        Ok(clusters.iter().zip(places).map(|(&cluster, place)| self.members[cluster].0[place]).collect())
    }
}

/// A class for each row of each of `logits`, and 0 where there are none to choose by.
#[track_caller]
fn draw<'g>(graph: &'g Graph, logits: impl IntoIterator<Item = Option<Expr<'g>>>) -> Result<Vec<usize>> {
    // Joined, so that they are read in one go.
    let (mut draws, mut totals) = (vec![graph.zeros(&[0, 1])], vec![graph.zeros(&[0, 1])]);
    for logits in logits {
        draws.push(logits.map_or_else(|| graph.scalar(0.0), Expr::sample).flatten().expand_dims(-1));
        totals.extend(logits.map(|logits| logits.logsumexp().flatten().expand_dims(-1)));
    }
    let (draws, totals) = (graph.concat(draws, 0), graph.concat(totals, 0));
    let classes = draws.to_indices()?;
    if let Some(total) = totals.to_vec()?.into_iter().find(|total| !total.is_finite()) {
        fail!(NotFinite, "sample: the logits give no distribution, since their logsumexp is {total}");
    }
    Ok(classes)
}

/// The input as a matrix, and its axes before the last.
fn rows_of(input: Expr<'_>) -> Result<(Expr<'_>, Vec<usize>)> {
    let shape = input.shape()?;
    let (leading, width) = (leading_axes(&shape), shape.last().copied().unwrap_or(1));
    Ok((input.reshape(&[leading.iter().product(), width]), leading.into()))
}
