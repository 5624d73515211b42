//! Scores every candidate for some queries, a few queries at a time, so that memory stays linear in the nodes.

use anyhow::{Result, ensure};
use dyngrad::Graph;
use dyngrad_data::graphs::Pair;

use super::data::Data;
use super::known::Query;
use super::scoring::Scorer;
use crate::metrics::UNUSABLE;

const SCORES_AT_ONCE: usize = 1 << 22;
/// Fewer queries would not pay for reading the candidates' vectors.
const FEWEST_AT_ONCE: usize = 32;

/// One query's score for each node of the type that it asks for.
pub struct Row<'a> {
    data: &'a Data,
    query: Query,
    nodes: &'a [u32],
    scores: &'a mut [f32],
}

impl<'a> Row<'a> {
    pub fn score(&self, node: u32) -> f32 {
        self.nodes.binary_search(&node).map_or(f32::NEG_INFINITY, |place| self.scores[place])
    }

    /// The scores, with `-inf` for the nodes that would make no new link.
    pub fn of_new_links(self) -> &'a [f32] {
        let taken = self.data.known.taken(self.query, &self.data.candidates);
        taken
            .filter_map(|node| self.nodes.binary_search(&node).ok())
            .for_each(|place| self.scores[place] = f32::NEG_INFINITY);
        self.scores
    }
}

impl Scorer<'_> {
    /// Calls `visit` with the place of each query and its row.
    pub fn score_all(
        &self,
        queries: &[Query],
        mut visit: impl FnMut(usize, Row) -> Result<()>,
    ) -> Result<()> {
        let (data, candidates) = (self.data, &self.data.candidates);
        let mut order: Vec<_> = (0..queries.len()).collect();
        let answer_type = |&at: &usize| candidates.answer_type(queries[at]);
        order.sort_by_key(answer_type);
        for of_type in order.chunk_by(|a, b| answer_type(a) == answer_type(b)) {
            let nodes = &candidates.by_type[answer_type(&of_type[0])][..];
            if nodes.is_empty() {
                continue;
            }
            let vectors = self.rows(nodes.iter().copied());
            for places in of_type.chunks((SCORES_AT_ONCE / nodes.len()).max(FEWEST_AT_ONCE)) {
                let graph = Graph::inference(self.model.parameters.device());
                let own: Vec<_> = places.iter().map(|&at| queries[at]).collect();
                let answers = graph.input(&vectors, &[nodes.len(), self.width]);
                let mut scores = self.queries(&graph, &own).matmul(answers.matrix_transpose()).to_vec()?;
                ensure!(scores.iter().all(|own| own.is_finite()), UNUSABLE);
                for (&at, scores) in places.iter().zip(scores.chunks_mut(nodes.len())) {
                    visit(at, Row { data, query: queries[at], nodes, scores })?;
                }
            }
        }
        Ok(())
    }

    /// For each of the `sources` in turn, its best `count` new links over all `relations`, the best first.
    pub fn best_links(&self, sources: &[u32], relations: &[usize], count: usize) -> Result<Vec<(Pair, f32)>> {
        let (types, mut best) = (&self.data.types, vec![Vec::<(Pair, f32)>::new(); sources.len()]);
        let keep_best = |links: &mut Vec<(Pair, f32)>| {
            links.sort_by(|a, b| b.1.total_cmp(&a.1));
            links.truncate(count);
        };
        for &relation in relations {
            let fits = |&at: &usize| types.of_node[sources[at] as usize] == types.relations[relation].ends[0];
            let (places, relation): (Vec<_>, _) =
                ((0..sources.len()).filter(fits).collect(), relation as u32);
            let queries: Vec<_> =
                places.iter().map(|&at| Query { relation, end: 0, node: sources[at] }).collect();
            self.score_all(&queries, |at, row| {
                let (links, nodes) = (&mut best[places[at]], row.nodes);
                let bar_of =
                    |links: &[(Pair, f32)]| links.get(count - 1).map_or(f32::NEG_INFINITY, |own| own.1);
                let mut bar = bar_of(links);
                for (&score, &target) in row.of_new_links().iter().zip(nodes) {
                    if score > bar {
                        links.push((Pair { relation, ends: [queries[at].node, target] }, score));
                        if links.len() / 2 >= count {
                            keep_best(links);
                            bar = bar_of(links);
                        }
                    }
                }
                keep_best(links);
                Ok(())
            })?;
        }
        Ok(best.concat())
    }
}
