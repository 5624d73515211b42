use std::ops::Range;

use super::edges::weighted;
use super::features::matrix;
use crate::topology::Id;
use crate::{Expr, Reduce, Result, Topology, fail};

/// A graph whose edges have types, for [`RelationalGcn`](super::RelationalGcn) and [`GatedGraph`](super::GatedGraph).
///
/// Make it once for each graph. The layers' work then follows the edges, not the nodes times the types.
#[derive(Clone, Debug)]
pub struct Relations {
    topology: Topology,
    count: usize,
    /// An *inbox* holds the edges of one type into one node. These lead from the sources to the inboxes,
    /// which are in order of type, and from those to the targets.
    posting: Topology,
    delivery: Topology,
    /// The types that occur, each with its inboxes.
    inboxes: Vec<(usize, Range<usize>)>,
}

impl Relations {
    /// Gives each edge of `topology` one of `count` types.
    pub fn new(topology: &Topology, types: &[impl Id], count: usize) -> Result<Self> {
        if types.len() != topology.edge_count() {
            fail!(
                Shape,
                "Relations::new: there are {} types, but the graph has {} edges",
                types.len(),
                topology.edge_count()
            );
        }
        let mut edges = Vec::with_capacity(types.len());
        for (edge, (&given, &target)) in types.iter().zip(topology.targets()).enumerate() {
            match given.try_into() {
                Ok(relation) if relation < count => edges.push((relation, target, edge)),
                _ => fail!(
                    Index,
                    "Relations::new: edge {edge} has the type {given}, but the type count is {count}"
                ),
            }
        }
        edges.sort_unstable();
        let (mut inbox_of, mut owners, mut inboxes) = (vec![0; edges.len()], Vec::new(), Vec::new());
        for of_type in edges.chunk_by(|a, b| a.0 == b.0) {
            let first = owners.len();
            for inbox in of_type.chunk_by(|a, b| a.1 == b.1) {
                inbox.iter().for_each(|&(.., edge)| inbox_of[edge] = owners.len());
                owners.push(inbox[0].1);
            }
            inboxes.push((of_type[0].0, first..owners.len()));
        }
        let all: Vec<usize> = (0..owners.len()).collect();
        Ok(Self {
            posting: Topology::bipartite(
                topology.source_count(),
                owners.len(),
                topology.sources(),
                &inbox_of,
            )?,
            delivery: Topology::bipartite(owners.len(), topology.target_count(), &all, &owners)?,
            topology: topology.clone(),
            count,
            inboxes,
        })
    }

    /// The graph, without its types.
    pub fn topology(&self) -> &Topology {
        &self.topology
    }

    /// The number of types.
    pub fn type_count(&self) -> usize {
        self.count
    }

    /// `Σᵣ reduceⱼ(xⱼ) Wᵣ` for each target, over its edges of type `r`. `weights` is `[types, inputs, outputs]`.
    pub fn transform<'g>(&self, x: Expr<'g>, reduce: Reduce, weights: Expr<'g>) -> Result<Expr<'g>> {
        self.transform_weighted(x, None, reduce, weights)
    }

    /// [`transform`](Self::transform), in which each `xⱼ` is first multiplied by its edge's one of any `edge_weights`.
    pub fn transform_weighted<'g>(
        &self,
        x: Expr<'g>,
        edge_weights: Option<Expr<'g>>,
        reduce: Reduce,
        weights: Expr<'g>,
    ) -> Result<Expr<'g>> {
        let (graph, shape) = (x.graph(), weights.symbolic_shape()?);
        if shape.len() != 3 {
            fail!(Shape, "the weights are {shape:?}; expected [types, inputs, outputs]");
        }
        if shape[0] != self.count {
            fail!(Shape, "the layer has {} types of edge, but the graph has {}", shape[0], self.count);
        }
        let received =
            weighted(matrix(x)?.at_sources(&self.posting), &self.posting, edge_weights)?.reduce(reduce);
        let typed = |(relation, rows): &(usize, Range<usize>)| {
            received.slice(0, rows.clone()).matmul(weights.select(0, *relation))
        };
        let transformed = match self.inboxes[..] {
            [] => graph.check(received).map(|_| graph.zeros(&[0, shape[2]]))?,
            _ => graph.concat(self.inboxes.iter().map(typed), 0),
        };
        Ok(transformed.aggregate(&self.delivery, Reduce::Sum))
    }
}
