//! Joins tables by the ids of their nodes and graphs, which may be any names.

use dyngrad::host::checks::check_growth;
use rustc_hash::FxHashMap;

use super::edge_list::EdgeList;
use super::sheet::{Cells, Sheet};
use super::{GraphFormat, GraphSet, Records};
use crate::Vocabulary;
use crate::error::{Error, Setting, quoted};

pub(super) const BYTES_PER_NODE: usize = 200;

#[derive(Default)]
pub(super) struct Assembly {
    pub nodes: Records,
    /// Whether a file's first column was taken for the ids, for want of a usual heading.
    pub are_ids_unnamed: bool,
    graphs: Records,
    graph_ids: Vocabulary,
    node_ids: Vocabulary,
    /// The node that an id names in a graph. Each graph may use the same ids again.
    in_graph: FxHashMap<(u32, u32), u32>,
    /// The node that an id names, unless several graphs have it.
    anywhere: Vec<Option<u32>>,
    graph_of_node: Vec<u32>,
    /// The files that list all nodes and all graphs. Without one, any id makes a new node or graph.
    node_list: Option<String>,
    graph_list: Option<String>,
}

impl Assembly {
    pub fn add_graphs(&mut self, sheet: Sheet, ids: &Cells) -> Result<(), Error> {
        let owners = sheet.ids(ids)?.into_iter().map(|id| self.graph_ids.add(id) as u32).collect();
        self.graph_list = Some(sheet.file.clone());
        self.graphs.add(owned(sheet, owners, "graph", ids)?)
    }

    pub fn add_nodes(&mut self, sheet: Sheet, ids: &Cells, graphs: Option<&Cells>) -> Result<(), Error> {
        let owners = self.find_nodes(&sheet, [ids], graphs)?.concat();
        self.nodes.add(owned(sheet, owners, "node", ids)?)
    }

    /// Takes the nodes so far for all that there are.
    pub fn close_nodes(&mut self, file: &str) {
        self.node_list.get_or_insert_with(|| file.into());
    }

    /// Adds the nodes that the file of a sheet declares, which are all that there are.
    pub fn declare_nodes(&mut self, sheet: &Sheet, ids: impl Iterator<Item = String>) -> Result<(), Error> {
        for id in ids {
            self.node(&id, None, |cause| sheet.error(cause))?;
        }
        self.close_nodes(&sheet.file);
        Ok(())
    }

    /// Whether an id names a node, if that is known yet.
    pub fn is_node(&self, id: &str) -> Option<bool> {
        let is_there = self.node_ids.get(crate::cell::name(id)).is_some();
        (is_there || self.node_list.is_some()).then_some(is_there)
    }

    pub fn finish(mut self, format: GraphFormat, list: EdgeList) -> Result<GraphSet, Error> {
        let EdgeList { sheet, ends: [sources, targets], graphs } = list;
        let ends = self.find_nodes(&sheet, [&sources, &targets], graphs.as_ref())?;
        let Self { mut nodes, mut graphs, graph_ids, graph_of_node, node_list, .. } = self;
        let owners = |ends: &[u32; 2]| ends.map(|node| graph_of_node[node as usize] as usize);
        if let Some((row, owners)) = ends.iter().map(owners).enumerate().find(|(_, [from, to])| from != to) {
            let [from, to] = owners.map(|graph| quoted(&graph_ids.entries()[graph]));
            return Err(sheet.error_at(row, format!("this edge joins graph {from} to graph {to}")));
        }
        if graph_ids.entries().is_empty() {
            return Err(Error::new(node_list.unwrap_or(sheet.file), None, "there are no nodes"));
        }
        graphs.ids = graph_ids.entries().to_vec();
        (nodes.count, graphs.count) = (nodes.ids.len(), graphs.ids.len());
        let mut edges = Records { count: ends.len(), ..Records::default() };
        edges.add(sheet)?;
        Ok(GraphSet { format, nodes, edges, graphs, ends, graph_of_node, types: None, notes: Vec::new() })
    }

    /// The nodes that each row names in `columns`.
    fn find_nodes<const N: usize>(
        &mut self,
        sheet: &Sheet,
        columns: [&Cells; N],
        graphs: Option<&Cells>,
    ) -> Result<Vec<[u32; N]>, Error> {
        let ids = columns.iter().map(|column| sheet.ids(column)).collect::<Result<Vec<_>, _>>()?;
        let graphs = graphs.map(|column| sheet.ids(column)).transpose()?;
        let mut nodes = vec![[0; N]; sheet.lines.len()];
        for (row, nodes) in nodes.iter_mut().enumerate() {
            for (node, ids) in nodes.iter_mut().zip(&ids) {
                let graph = graphs.as_ref().map(|graphs| graphs[row]);
                *node = self.node(ids[row], graph, |cause| sheet.error_at(row, cause))?;
            }
        }
        Ok(nodes)
    }

    fn node(&mut self, id: &str, graph: Option<&str>, fault: impl Fn(String) -> Error) -> Result<u32, Error> {
        let no_graph = |reason: String| {
            fault(format!("{reason} this file needs a column `graph`, or one named with"))
                .naming(Setting::GraphColumn)
        };
        let known = match (self.node_ids.get(id), graph.map(|graph| self.graph_ids.get(graph))) {
            (Some(name), None) => Some(
                self.anywhere[name]
                    .ok_or_else(|| no_graph(format!("several graphs have a node {};", quoted(id))))?,
            ),
            (Some(name), Some(Some(graph))) => self.in_graph.get(&(graph as u32, name as u32)).copied(),
            _ => None,
        };
        if let Some(node) = known {
            return Ok(node);
        }
        let missing =
            |noun, id, count: usize, file| format!("{noun} {id} is not among the {count} {noun}s of {file}");
        if let Some(file) = &self.node_list {
            let place = graph.map_or(String::new(), |graph| format!(" of graph {}", quoted(graph)));
            let cause = missing("node", quoted(id) + &place, self.graph_of_node.len(), file);
            return Err(match self.are_ids_unnamed {
                true => {
                    fault(cause + "; if the ids are not in the first column, give").naming(Setting::IdColumn)
                }
                false => fault(cause),
            });
        }
        let graph = match (graph, &self.graph_list) {
            (None, None) => self.graph_ids.add(""),
            (Some(graph), None) => self.graph_ids.add(graph),
            (None, Some(file)) => return Err(no_graph(format!("{file} lists graphs, so"))),
            (Some(graph), Some(file)) => {
                let count = self.graph_ids.entries().len();
                self.graph_ids
                    .get(graph)
                    .ok_or_else(|| fault(missing("graph", quoted(graph), count, file)))?
            }
        };
        if check_growth(self.graph_of_node.len(), BYTES_PER_NODE).is_err() {
            return Err(Error::of_memory(fault(String::new()).name()));
        }
        let (node, name) = (self.graph_of_node.len() as u32, self.node_ids.add(id));
        match self.anywhere.get_mut(name) {
            Some(namesake) => *namesake = None,
            None => self.anywhere.push(Some(node)),
        }
        self.in_graph.insert((graph as u32, name as u32), node);
        self.graph_of_node.push(graph as u32);
        self.nodes.ids.push(id.into());
        Ok(node)
    }
}

/// Gives each row of a sheet to one of `owners`, which must all differ.
pub(super) fn owned(sheet: Sheet, owners: Vec<u32>, noun: &str, ids: &Cells) -> Result<Sheet, Error> {
    let mut rows = FxHashMap::default();
    for (row, (owner, id)) in owners.iter().zip(ids.texts()).enumerate() {
        if let Some(earlier) = rows.insert(owner, row) {
            let (id, column, line) = (quoted(id), quoted(&ids.name), sheet.lines[earlier]);
            return Err(sheet.error_at(row, format!("{noun} {id} (column {column}) is also on line {line}")));
        }
    }
    Ok(Sheet { owners: Some(owners), ..sheet })
}
