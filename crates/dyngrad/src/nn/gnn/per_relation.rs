use std::sync::Arc;

use super::{Features, target_rows};
use crate::topology::{Schema, TypedTopology};
use crate::{Expr, Graph, Parameters, Reduce, Result, Topology, fail};

/// The name of the relation without edges that stands in where no other leads to a type.
const STAND_IN: &str = "self";

/// A layer for each relation of a [`TypedTopology`], whose results are combined for each node type. This is PyG's
/// `HeteroConv`.
///
/// The layers run side by side: like ones take as many steps together as one takes alone.
#[derive(Clone, Debug)]
pub struct PerRelation<Layer> {
    schema: Arc<Schema>,
    layers: Vec<(Input, Layer)>,
    combine: Reduce,
}

#[derive(Clone, Copy, Debug)]
enum Input {
    Relation(usize),
    /// The nodes of a type that no relation leads to.
    Nodes(usize),
}

/// What one of the layers of a [`PerRelation`] is applied to.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RelationInput<'a, 'g> {
    /// The relation's number, by which to find features for its edges. A stand-in has none.
    pub relation: Option<usize>,
    /// Its edges.
    pub topology: &'a Topology,
    /// A row for each source.
    pub sources: Expr<'g>,
    /// A row for each target, if those are of another type than the sources.
    pub targets: Option<Expr<'g>>,
}

impl<'g> RelationInput<'_, 'g> {
    /// The rows of both sides, as the layers take them.
    pub fn features(&self) -> Features<'g> {
        self.targets.map_or(self.sources.into(), |targets| (self.sources, targets).into())
    }
}

impl<Layer> PerRelation<Layer> {
    /// Calls `build` for each relation, with `parameters`, a name for the layer and the relation's three names. The
    /// layer's name is `name/source/relation/target`.
    ///
    /// A type that no relation leads to gets a layer too, for a stand-in `(type, "self", type)` that has no edges. So its
    /// nodes fare as any others that no edge enters.
    pub fn new(
        parameters: &Parameters,
        name: &str,
        topology: &TypedTopology,
        mut build: impl FnMut(&Parameters, &str, (&str, &str, &str)) -> Result<Layer>,
    ) -> Result<Self> {
        let schema = topology.schema();
        let mut is_reached = vec![false; schema.node_types().len()];
        schema.relations().iter().for_each(|relation| is_reached[relation.target_type()] = true);
        let relations =
            schema.relations().iter().enumerate().map(|(at, own)| (Input::Relation(at), own.names()));
        let stand_ins = (schema.node_types().iter().enumerate())
            .filter(|&(at, _)| !is_reached[at])
            .map(|(at, own)| (Input::Nodes(at), (own.as_str(), STAND_IN, own.as_str())));
        parameters.add_layer(name, |_| {
            let layers = relations.chain(stand_ins).map(|(input, names @ (source, relation, target))| {
                Ok((input, build(parameters, &format!("{name}/{source}/{relation}/{target}"), names)?))
            });
            Ok(Self {
                schema: Arc::clone(schema),
                layers: layers.collect::<Result<_>>()?,
                combine: Reduce::Sum,
            })
        })
    }

    /// Sets how the results of the relations into one type are combined, which is otherwise by their sum.
    #[must_use]
    pub fn with_combine(self, combine: Reduce) -> Self {
        Self { combine, ..self }
    }

    /// Maps rows for the nodes of each type, in the order of the types, to rows for its targets. `call` applies one
    /// layer, such as by `layer.apply(input.topology, input.features())`.
    ///
    /// `topology` must have the types and relations that the layers were made for.
    #[track_caller]
    pub fn apply<'g>(
        &self,
        topology: &TypedTopology,
        x: &[Expr<'g>],
        mut call: impl FnMut(&Layer, RelationInput<'_, 'g>) -> Expr<'g>,
    ) -> Result<Vec<Expr<'g>>> {
        let types = self.schema.node_types();
        if *topology.schema() != self.schema {
            fail!(
                Usage,
                "per_relation: the layers are for {:?}, but the graph has {:?}",
                self.schema,
                topology.schema()
            );
        }
        if x.len() != types.len() {
            fail!(
                Shape,
                "per_relation: there are features for {} types; expected them for {types:?}",
                x.len()
            );
        }
        let graph = x[0].graph();
        let outcome = graph.try_compose("per_relation", || {
            let own = (0..types.len()).map(|at| rows_of_targets(&types[at], topology.nodes(at)?, x[at]));
            let own: Vec<_> = own.collect::<Result<_>>()?;
            let mut received = vec![Vec::new(); types.len()];
            for (input, layer) in &self.layers {
                let (relation, edges, from, to) = match *input {
                    Input::Nodes(at) => (None, topology.nodes(at)?, at, at),
                    Input::Relation(at) => {
                        let relation = &self.schema.relations()[at];
                        (Some(at), topology.edges(at)?, relation.source_type(), relation.target_type())
                    }
                };
                let targets = (from != to).then_some(own[to]);
                let input = RelationInput { relation, topology: edges, sources: x[from], targets };
                received[to].push(graph.check(graph.side_by_side(|| call(layer, input)))?);
            }
            received.into_iter().map(|terms| graph.check(combined(graph, terms, self.combine))).collect()
        });
        outcome.or_else(|failed| graph.check(failed).map(|_| Vec::new()))
    }
}

fn rows_of_targets<'g>(node_type: &str, nodes: &Topology, x: Expr<'g>) -> Result<Expr<'g>> {
    let (shape, count) = (x.symbolic_shape()?, nodes.source_count());
    if shape.first() != Some(&count) {
        fail!(Shape, "the features of {node_type:?} are {shape:?}; expected {count} rows");
    }
    target_rows(nodes, x)
}

fn combined<'g>(graph: &'g Graph, terms: Vec<Expr<'g>>, combine: Reduce) -> Expr<'g> {
    match (&terms[..], combine) {
        (&[only], _) => only,
        (_, Reduce::Sum) => graph.sum(terms),
        (_, Reduce::Mean) => graph.mean(terms),
        (_, Reduce::Max) => graph.stack(terms, 0).max_axis(0),
        (_, Reduce::Min) => graph.stack(terms, 0).min_axis(0),
        _ => graph.stack(terms, 0).prod_axis(0),
    }
}
