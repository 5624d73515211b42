//! A vector for each node of a graph with types, from its type, its features, its id and its neighbours.

use anyhow::{Result, ensure};
use dyngrad::nn::{Gat, Gcn, GraphSage, RelationalGcn};
use dyngrad::topology::{Derived, Sample};
use dyngrad::{Expr, Graph, Init, Parameter, Parameters, Reduce, SparseMatrix, Topology};

use super::features::{Features, MOST_INPUT_WEIGHTS};
use super::messages::Messages;
use super::settings::Settings;
use super::types::TypeSchema;
use crate::arguments::Architecture;
use crate::training::Checksum;

/// More directions of relations than this share as many matrices, since rare ones could not learn their own.
const BASES: usize = 16;

/// What is known of each node.
pub struct NodeInputs {
    pub features: SparseMatrix,
    pub types: Vec<u32>,
    pub id_rows: Vec<Option<u32>>,
}

impl NodeInputs {
    pub fn add_to(&self, checksum: &mut Checksum) {
        checksum.matrix(&self.features);
        checksum.numbers(&self.types);
        self.id_rows.iter().for_each(|row| checksum.number(row.map_or(0, |row| row as usize + 1)));
    }
}

enum Layer {
    Gcn(Gcn),
    Gat(Gat),
    Sage(GraphSage),
    Relational(RelationalGcn),
}

pub struct Encoder {
    features: Parameter,
    types: Parameter,
    /// A table, so that a step updates only the ids that it has sampled.
    ids: Option<Parameter>,
    layers: Vec<Layer>,
    directions: usize,
    input_dropout: f32,
    dropout: f32,
}

impl Encoder {
    pub fn new(
        parameters: &Parameters,
        settings: &Settings,
        types: &TypeSchema,
        features: &Features,
    ) -> Result<Self> {
        types.check()?;
        let (width, directions, ids) = (settings.width(), 2 * types.relations.len().max(1), types.id_count());
        let inputs = features.width() + ids;
        ensure!(
            inputs * width <= MOST_INPUT_WEIGHTS,
            "{inputs} features and ids times {width} units is more weights than the limit of {MOST_INPUT_WEIGHTS}"
        );
        let layer = |depth| {
            let name = &format!("layer{depth}");
            Ok(match settings.model {
                Architecture::Gat => {
                    let (units, heads) = (settings.hidden_size.into(), settings.heads.into());
                    Layer::Gat(
                        Gat::new(parameters, name, width, units, heads)?.with_dropout(settings.dropout),
                    )
                }
                Architecture::Sage => Layer::Sage(GraphSage::new(parameters, name, width, width)?),
                Architecture::Rgcn if directions > BASES => Layer::Relational(RelationalGcn::from_bases(
                    parameters, name, width, width, directions, BASES,
                )?),
                Architecture::Rgcn => {
                    Layer::Relational(RelationalGcn::new(parameters, name, width, width, directions)?)
                }
                _ => Layer::Gcn(Gcn::new(parameters, name, width, width)?),
            })
        };
        let add_ids = || parameters.add_table("input/ids", &[ids, width], Init::Normal(0.1));
        Ok(Self {
            features: parameters.add("input/features", &[features.width(), width], Init::Glorot)?,
            types: parameters.add("input/types", &[types.nodes.len(), width], Init::Zeros)?,
            ids: (ids > 0).then(add_ids).transpose()?,
            layers: (1..=settings.layers).map(layer).collect::<Result<_>>()?,
            directions,
            // A bag of words can spare some of them, but each column of a table may be needed.
            input_dropout: if features.normalise_rows { settings.dropout } else { 0.0 },
            dropout: settings.dropout,
        })
    }

    /// A row for each of the `chosen` nodes, or else for all.
    fn input<'g>(&self, graph: &'g Graph, nodes: &NodeInputs, chosen: Option<&[u32]>) -> Result<Expr<'g>> {
        let selected = chosen.map(|own| nodes.features.select_rows(own)).transpose()?;
        let features = selected.as_ref().unwrap_or(&nodes.features);
        let count = features.shape()[0];
        let rows = || (0..count).map(|row| chosen.map_or(row, |own| own[row] as usize));
        let types: Vec<_> = rows().map(|node| nodes.types[node]).collect();
        let mut h = graph.parameter(&self.types).take(0, &types);
        if features.entries().len() > 0 {
            h += graph.sparse(features).dropout(self.input_dropout).matmul(&self.features);
        }
        let (places, ids): (Vec<_>, Vec<_>) =
            rows().enumerate().filter_map(|(place, node)| Some((place, nodes.id_rows[node]?))).unzip();
        let Some(table) = self.ids.as_ref().filter(|_| !ids.is_empty()) else { return Ok(h) };
        let placing = Topology::bipartite(ids.len(), count, &(0..ids.len()).collect::<Vec<_>>(), &places)?;
        Ok(h + graph.lookup(table, &ids).aggregate(&placing, Reduce::Sum))
    }

    /// The sum of the input and of every layer's output, for the seeds of a `sample` of `messages` or else for all nodes.
    pub fn apply<'g>(
        &self,
        graph: &'g Graph,
        nodes: &NodeInputs,
        messages: &Messages,
        sample: Option<&Sample>,
    ) -> Result<Expr<'g>> {
        let mut h = self.input(graph, nodes, sample.map(Sample::input_nodes))?;
        // At full weight, the vectors of ids would learn the training edges by heart before the layers learn anything.
        let (mut sum, whole, mut relations) = (h / (self.layers.len() + 1) as f32, &messages.topology, None);
        for (depth, layer) in self.layers.iter().enumerate() {
            let block = sample.map(|own| &own.blocks()[depth]);
            let topology = block.map_or(whole, Derived::topology);
            let x = if depth > 0 { h.relu() } else { h }.dropout(self.dropout);
            h = match (layer, block) {
                (Layer::Gcn(layer), Some(block)) => layer.apply_sampled(whole, block, x),
                (Layer::Gcn(layer), None) => layer.apply(whole, x),
                (Layer::Gat(layer), _) => layer.apply(topology, x),
                (Layer::Sage(layer), _) => layer.apply(topology, x),
                (Layer::Relational(layer), _) => {
                    let shared = relations.take().filter(|_| block.is_none());
                    let own = shared.map_or_else(|| messages.relations(block, self.directions), Ok)?;
                    layer.apply(relations.insert(own), x)
                }
            };
            sum = h + if block.is_some() { sum.slice(0, ..topology.target_count()) } else { sum };
        }
        Ok(sum)
    }
}
