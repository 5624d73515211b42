//! Scores from a trained model, and the figures on held-out links.

use anyhow::{Result, ensure};
use dyngrad::{Expr, Graph, metrics};
use dyngrad_data::graphs::{Pair, Part};
use rand::{RngExt, SeedableRng};

use super::data::Data;
use super::known::Query;
use super::model::Model;
use super::split::pair_hash;
use crate::metrics::Metrics;
use crate::training::Rng;

const PAIRS_AT_ONCE: usize = 1 << 14;
/// Ranking takes a score for every candidate. So it takes only as many links as these numbers of scores allow: the first
/// for the dev part, which is ranked in every epoch.
const MOST_SCORES: [usize; 2] = [1 << 24, 1 << 31];
const FEWEST_RANKED: [usize; 2] = [100, 1000];

/// The vectors of all nodes, computed once.
pub struct Scorer<'a> {
    pub model: &'a Model,
    pub data: &'a Data,
    pub vectors: Vec<f32>,
    pub width: usize,
}

impl<'a> Scorer<'a> {
    pub fn new(model: &'a Model, data: &'a Data) -> Result<Self> {
        let graph = Graph::inference(model.parameters.device());
        let vectors = model.encoder.apply(&graph, &data.nodes, &data.messages, None)?.to_vec()?;
        // Products of larger ones could overflow.
        ensure!(
            vectors.iter().all(|own| own.abs() < 1e15),
            "the model's outputs are not finite: its weights are unusable, or a feature is far outside its range in training"
        );
        Ok(Self { model, data, vectors, width: model.description.settings.common.width() })
    }

    pub fn rows(&self, nodes: impl Iterator<Item = u32>) -> Vec<f32> {
        nodes.flat_map(|node| &self.vectors[node as usize * self.width..][..self.width]).copied().collect()
    }

    pub fn queries<'g>(&self, graph: &'g Graph, queries: &[Query]) -> Expr<'g> {
        let x = graph.input(&self.rows(queries.iter().map(|own| own.node)), &[queries.len(), self.width]);
        self.model.decoder.queries(x, queries)
    }

    /// The score of each query's answer.
    pub fn scores(&self, pairs: &[(Query, u32)]) -> Result<Vec<f32>> {
        let mut scores = Vec::with_capacity(pairs.len());
        for pairs in pairs.chunks(PAIRS_AT_ONCE) {
            let graph = Graph::inference(self.model.parameters.device());
            let (queries, answers): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
            let answers = graph.input(&self.rows(answers.into_iter()), &[pairs.len(), self.width]);
            scores.extend((self.queries(&graph, &queries) * answers).sum_axis(1).to_vec()?);
        }
        Ok(scores)
    }

    /// For at least one of the data's links.
    pub fn metrics(&self, links: &[usize]) -> Result<Metrics> {
        let part = self.data.links[links[0]].1;
        let mut links: Vec<_> = links.iter().map(|&link| self.by_ids(self.data.links[link].0)).collect();
        links.sort_unstable_by_key(|own| own.0);
        let (auc, ranks) = (self.auc(&links)?, self.ranks(&links, part)?);
        Ok(Metrics::Links { auc, mrr: metrics::mrr(&ranks)?, hits_at_10: metrics::hits_at(&ranks, 10)? })
    }

    /// A link with its hash, and with its ends in an order that only their ids decide.
    fn by_ids(&self, mut link: Pair) -> (u64, Pair) {
        let hashes = link.ends.map(|node| self.data.hashes[node as usize]);
        let mut is_reversed = hashes[0] > hashes[1];
        if is_reversed && self.data.candidates.is_symmetric(link.relation) {
            link.ends.reverse();
            is_reversed = false;
        }
        // The pair's own hash is small in a drawn part, which does no harm to a seed or to an order.
        (pair_hash(hashes) ^ (u64::from(link.relation) << 1 | u64::from(is_reversed)), link)
    }

    /// Against one non-edge for each link, which keeps one of its ends. They are the same in every epoch.
    fn auc(&self, links: &[(u64, Pair)]) -> Result<f64> {
        let Data { by_hash: candidates, known, .. } = self.data;
        let (mut pairs, mut labels) = (Vec::new(), Vec::new());
        for &(hash, link) in links {
            let mut rng = Rng::seed_from_u64(hash);
            let end = rng.random_range(0..candidates.kept_ends(link.relation) as u32);
            let (query, answer) = Query::of(link, end as usize);
            pairs.push((query, answer));
            labels.push(true);
            pairs.extend(known.negatives(query, 1, candidates, &mut rng).iter().map(|&node| (query, node)));
            labels.resize(pairs.len(), false);
        }
        ensure!(
            labels.contains(&false),
            "the held-out edges cannot be scored: their nodes have edges to all others, so there is no non-edge to compare with"
        );
        Ok(metrics::auc(&self.scores(&pairs)?, &labels)?)
    }

    /// The place of each link among the non-edges that share one of its ends.
    fn ranks(&self, links: &[(u64, Pair)], part: Part) -> Result<Vec<f64>> {
        let (candidates, limit) = (&self.data.candidates, usize::from(part != Part::Dev));
        let count =
            links.len().min((MOST_SCORES[limit] / self.data.nodes.types.len()).max(FEWEST_RANKED[limit]));
        let spread = (0..count).map(|at| links[at * links.len() / count].1);
        let ends = spread
            .flat_map(|link| (0..candidates.kept_ends(link.relation)).map(move |end| Query::of(link, end)));
        let (queries, answers): (Vec<_>, Vec<_>) = ends.unzip();
        let mut ranks = vec![1.0; queries.len()];
        self.score_all(&queries, |at, row| {
            let score = row.score(answers[at]);
            ranks[at] = metrics::rank(score, row.of_new_links())?;
            Ok(())
        })?;
        Ok(ranks)
    }
}
