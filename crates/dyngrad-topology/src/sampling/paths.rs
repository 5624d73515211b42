//! Random walks that are steered: by weights, by a relation for each hop, or by where they came from.

use super::draws::{Draws, Purpose};
use super::repeats::Urn;
use crate::error::{Result, fail};
use crate::id::{all_checked, room_for};
use crate::{Id, Queries, Topology};

const OPERATION: &str = "random_walks";

/// One hop of a walk.
pub struct Hop<'a> {
    /// The edges that it may take.
    pub edges: &'a Topology,
    /// One for each edge, or none for a uniform choice.
    pub weights: Option<&'a [f32]>,
    /// The chance that the walk ends before it.
    pub end_chance: f64,
}

/// The edges of a walk from each of the `starts`, one for each of the `hops`, or `None` once it has ended.
///
/// As in node2vec (Grover and Leskovec, 2016), an edge's weight is multiplied by `biases[0]` if it goes back to the node
/// before, by 1 if its target has an edge to that node, and by `biases[1]` otherwise.
pub fn walk_edges(
    hops: &[Hop<'_>],
    starts: &[impl Id],
    biases: [f64; 2],
    seed: u64,
) -> Result<Vec<Option<u32>>> {
    let Some(first) = hops.first() else { return Ok(Vec::new()) };
    check(hops, biases)?;
    let starts = all_checked(OPERATION, "node", starts, first.edges.source_count())?;
    let mut taken = room_for(OPERATION, "visit", starts.len().saturating_mul(hops.len()))?;
    let mut urn = Urn::default();
    for (walk, &start) in starts.iter().enumerate() {
        let (mut draws, mut before, mut node) = (Draws::new(seed, Purpose::Walks, walk), None, start);
        for hop in hops {
            if hop.end_chance > 0.0 && draws.happens(hop.end_chance) {
                break;
            }
            let biased = before.filter(|_| biases != [1.0; 2]).map(|before| (before, biases));
            let Some(place) = hop.draw(node, biased, &mut urn, &mut draws)? else { break };
            let outgoing = hop.edges.outgoing();
            taken.push(Some(outgoing.edges[place]));
            (before, node) = (Some(node), outgoing.neighbors[place]);
        }
        taken.resize((walk + 1) * hops.len(), None);
    }
    Ok(taken)
}

fn check(hops: &[Hop<'_>], biases: [f64; 2]) -> Result<()> {
    if !biases.iter().all(|&bias| bias > 0.0 && bias.is_finite()) {
        fail!(Usage, "{OPERATION}: the biases are {biases:?}; expected finite numbers above 0");
    }
    for (at, hop) in hops.iter().enumerate() {
        let (edges, nodes) = (hop.edges.edge_count(), hop.edges.target_count());
        if let Some(weights) = hop.weights.filter(|weights| weights.len() != edges) {
            fail!(Size, "{OPERATION}: there are {edges} edges but {} weights", weights.len());
        }
        if hops.get(at + 1).is_some_and(|next| next.edges.source_count() != nodes) {
            fail!(Size, "{OPERATION}: hop {} does not start among the nodes where hop {at} ends", at + 1);
        }
        if !(0.0..=1.0).contains(&hop.end_chance) {
            fail!(Usage, "{OPERATION}: the chance to end is {}; expected one from 0 to 1", hop.end_chance);
        }
    }
    Ok(())
}

impl Hop<'_> {
    /// A place in the outgoing adjacency.
    fn draw(
        &self,
        node: u32,
        biased: Option<(u32, [f64; 2])>,
        urn: &mut Urn,
        draws: &mut Draws,
    ) -> Result<Option<usize>> {
        let (outgoing, row) = (self.edges.outgoing(), self.edges.outgoing().row(node));
        let weight =
            |place: usize| self.weights.map_or(1.0, |own| f64::from(own[outgoing.edges[place] as usize]));
        if self.weights.is_some() {
            if let Some(place) = row.clone().find(|&place| !(0.0..f64::INFINITY).contains(&weight(place))) {
                let (edge, weight) = (outgoing.edges[place], weight(place));
                fail!(
                    Usage,
                    "{OPERATION}: edge {edge} has the weight {weight}; expected a finite number from 0 up"
                );
            }
            urn.fill(row.clone().map(|place| (place as u32, weight(place))));
        }
        let unbiased = |draws: &mut Draws| match self.weights {
            Some(_) => urn.draw(draws).map(|place| place as usize),
            None => (!row.is_empty()).then(|| row.start + draws.below(row.len() as u32) as usize),
        };
        let Some((before, [back, away])) = biased else { return Ok(unbiased(draws)) };
        let bias = |place: usize| match outgoing.neighbors[place] {
            next if next == before => back,
            next if self.edges.has_edge(next, before).unwrap_or(false) => 1.0,
            _ => away,
        };
        // Rejection looks at few edges, but with extreme biases it might never end.
        for _ in row.clone() {
            match unbiased(draws) {
                Some(place) if !draws.happens(bias(place) / back.max(away).max(1.0)) => {}
                drawn => return Ok(drawn),
            }
        }
        urn.fill(row.map(|place| (place as u32, weight(place) * bias(place))));
        Ok(urn.draw(draws).map(|place| place as usize))
    }
}
