//! DyNet's `ClassFactoredSoftmaxBuilder`, and its file of clusters.

use std::collections::HashMap;
use std::path::Path;

use dyngrad::host::files::for_each_line;
use dyngrad::nn::FactoredSoftmax;
use dyngrad::{Expr, Result};

use super::Builder;
use super::protocol::Binding;
use crate::{Collection, Dim, Expression, Graph, Value, fail, filled, ops};

/// The logit of a word that is in no cluster.
const UNLISTED: f32 = -10000.0;

/// The words of a cluster file, among those of a dictionary.
#[derive(Clone, Debug)]
pub struct Clusters {
    /// For each line: the number of its cluster, and the id of its word.
    pub lines: Vec<[u32; 2]>,
    /// One more than the dictionary's highest id.
    pub word_count: u32,
}

impl Clusters {
    /// Reads lines of a cluster and a word, which must have an id. Clusters are numbered as they appear.
    pub fn read(path: &Path, ids: &HashMap<String, u32>) -> Result<Self> {
        let word_count = ids.values().max().map_or(0, |last| last.saturating_add(1));
        let (mut this, mut clusters) = (Self { lines: Vec::new(), word_count }, HashMap::new());
        for_each_line(path, |line| {
            let mut fields = line.split([' ', '\t']).filter(|field| !field.is_empty());
            let (cluster, word) = fields.next().zip(fields.next()).ok_or("expected a cluster and a word")?;
            let &id = ids.get(word).ok_or_else(|| format!("the word {word:?} is not in the dictionary"))?;
            let next = clusters.len() as u32;
            this.lines.push([*clusters.entry(cluster.to_owned()).or_insert(next), id]);
            Ok(())
        })?;
        if this.lines.is_empty() {
            fail!(File, "{}: there are no words", path.display());
        }
        Ok(this)
    }
}

/// A distribution that chooses a cluster, and then a word within it.
#[derive(Debug)]
pub struct FactoredSoftmaxBuilder {
    /// Its words are the lines of the file.
    layer: FactoredSoftmax,
    collection: Collection,
    binding: Binding,
    inputs: u32,
    clusters: Clusters,
    line_of_word: HashMap<u32, usize>,
    cluster_sizes: Vec<u32>,
}

impl FactoredSoftmaxBuilder {
    /// Adds the builder's parameters to a new sub-collection of `parent`.
    pub fn new(parent: &Collection, inputs: u32, clusters: Clusters, bias: bool) -> Result<Self> {
        let mut line_of_word = HashMap::new();
        for (line, &[_, word]) in clusters.lines.iter().enumerate() {
            if let Some(earlier) = line_of_word.insert(word, line) {
                fail!(
                    Usage,
                    "entries {} and {} of the clusters both have word {word}",
                    earlier + 1,
                    line + 1
                );
            }
        }
        let of_lines: Vec<_> = clusters.lines.iter().map(|&[cluster, _]| cluster as usize).collect();
        let Builder { layer, collection } = parent.add_factored_softmax(inputs as usize, &of_lines, bias)?;
        let mut cluster_sizes = vec![0; of_lines.iter().max().map_or(0, |last| last + 1)];
        of_lines.iter().for_each(|&cluster| cluster_sizes[cluster] += 1);
        let binding = Binding::new(collection.parameters().iter());
        Ok(Self { layer, collection, binding, inputs, clusters, line_of_word, cluster_sizes })
    }

    /// The builder's collection.
    pub fn collection(&self) -> &Collection {
        &self.collection
    }

    /// Binds the builder to `graph`, unless it is already. Unless `update`, its parameters are constants there.
    pub fn bind(&mut self, graph: &Graph, update: bool) -> Result<()> {
        self.binding.ensure(graph, update)
    }

    /// Applies a function of the layer to a vector, and gives one of `rows`.
    fn apply<'g>(
        &self,
        graph: &'g Graph,
        input: Value<'g>,
        rows: u32,
        function: impl FnOnce(Expr<'g>) -> Expr<'g>,
    ) -> Result<Value<'g>> {
        self.binding.check(graph)?;
        if !input.dim.is_like(&Dim::vector(self.inputs)) {
            fail!(Shape, "the input is {}; expected {{{}}}", input.dim, self.inputs);
        }
        let result = self.binding.with_weights(graph, || function(input.flattened().expr));
        Ok(Value::new(result, Dim::vector(rows).batched(input.dim.batch())))
    }

    /// The logits of the clusters, within [`Graph::record`].
    pub fn cluster_logits<'g>(&self, graph: &'g Graph, input: Value<'g>) -> Result<Value<'g>> {
        self.apply(graph, input, self.cluster_sizes.len() as u32, |x| self.layer.cluster_layer().logits(x))
    }

    /// The logits of a cluster's words. That of an only word is 0.
    pub fn word_logits<'g>(&self, graph: &'g Graph, input: Value<'g>, cluster: u32) -> Result<Value<'g>> {
        let Some(&size) = self.cluster_sizes.get(cluster as usize) else {
            fail!(Index, "cluster {cluster} is out of range; there are {}", self.cluster_sizes.len());
        };
        self.apply(graph, input, size, |x| match self.layer.word_layer(cluster as usize) {
            Some(layer) => layer.logits(x),
            None => graph.native.zeros(&[input.dim.batch() as usize]),
        })
    }

    /// `ln p` for each word of the dictionary, or -10000 if it is in no cluster.
    pub fn logits<'g>(&self, graph: &'g Graph, input: Value<'g>) -> Result<Value<'g>> {
        let Clusters { lines, word_count } = &self.clusters;
        let listed = self.apply(graph, input, lines.len() as u32, |x| self.layer.log_probabilities(x))?;
        // The size of a dictionary is the caller's claim, so it is tried before anything is made of it.
        filled(*word_count as usize, 0.0)?;
        let row = |word| self.line_of_word.get(&word).map_or(lines.len(), |&line| line) as u32;
        let all = ops::concatenate(&[listed, ops::constant(graph, Dim::SCALAR, UNLISTED)], 0)?;
        ops::select(all, &(0..*word_count).map(row).collect::<Vec<_>>(), 0)
    }

    /// `-ln p(word)`, with a word for each member.
    pub fn loss<'g>(&self, graph: &'g Graph, input: Value<'g>, words: &[u32]) -> Result<Value<'g>> {
        if words.len() != input.dim.batch() as usize {
            fail!(Shape, "the input is {}, but there are {} words", input.dim, words.len());
        }
        let line = |word| match self.line_of_word.get(word) {
            Some(&line) => Ok(line),
            None => fail!(Index, "word {word} is in no cluster"),
        };
        let lines = words.iter().map(line).collect::<Result<Vec<_>>>()?;
        self.apply(graph, input, 1, |x| self.layer.loss(x, &lines[..]))
    }

    /// Evaluates the graph, and draws a word for one input.
    pub fn sample(&self, graph: &Graph, input: Expression) -> Result<u32> {
        let draw = |cluster: Option<u32>| {
            let drawn = graph.record("sample", || {
                let input = graph.operand(input)?.unbatched("the input")?;
                let logits = match cluster {
                    Some(cluster) => self.word_logits(graph, input, cluster),
                    None => self.cluster_logits(graph, input),
                };
                Ok(Value::new(logits?.expr.sample(), Dim::SCALAR))
            })?;
            graph.value(drawn)?.to_scalar().map(|index| index as u32)
        };
        let cluster = draw(None)?;
        let mut words = self.clusters.lines.iter().filter(|&&[own, _]| own == cluster);
        match words.nth(draw(Some(cluster))? as usize) {
            Some(&[_, word]) => Ok(word),
            None => fail!(NotFinite, "the logits give no distribution"),
        }
    }
}
