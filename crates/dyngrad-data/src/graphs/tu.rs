//! The layout of the TU collection, where the id of a node or graph is its line in a file.

use super::folder::{ADJACENCY, Folder, INDICATOR};
use super::header::Keys;
use super::sheet::{Cells, Sheet};
use super::{GraphFormat, GraphSet, Reader, Records};
use crate::Vocabulary;
use crate::error::{Error, quoted};
use crate::source::Source;
use crate::table::{Dialect, Table};

impl Reader<'_> {
    pub(super) fn tu(&self, folder: &Folder) -> Result<GraphSet, Error> {
        let indicator = self.numbers(&folder.require(INDICATOR, "NAME_graph_indicator.txt")?)?;
        let adjacency = self.numbers(&folder.require(ADJACENCY, "NAME_A.txt")?)?;
        let described = self.tu_sheets(folder, "graph")?;
        let [owners] = indicator.exactly("a graph's id")?;
        let (mut graphs, graph_of_node) = match described.first() {
            Some(labels) => (
                Records::numbered(1..labels.lines.len() + 1),
                indicator.counted_from_one(owners, "graph", labels)?,
            ),
            None => {
                let (mut ids, owners) = (Vocabulary::default(), indicator.ids(owners)?);
                let graph_of_node = owners.into_iter().map(|id| ids.add(id) as u32).collect();
                (Records::with_ids(ids.entries().to_vec()), graph_of_node)
            }
        };
        if graphs.count == 0 {
            return Err(indicator.error("there are no graphs"));
        }

        let [sources, targets] = adjacency.exactly("the ids of two nodes")?;
        let [sources, targets] =
            [sources, targets].map(|ends| adjacency.counted_from_one(ends, "node", &indicator));
        let ends: Vec<[u32; 2]> = sources?.into_iter().zip(targets?).map(Into::into).collect();
        let owners = |ends: &[u32; 2]| ends.map(|node| &graphs.ids[graph_of_node[node as usize] as usize]);
        if let Some((row, [from, to])) =
            ends.iter().map(owners).enumerate().find(|(_, [from, to])| from != to)
        {
            return Err(adjacency.error_at(row, format!("this edge joins graph {from} to graph {to}")));
        }

        let (mut nodes, mut edges) = (
            Records::numbered(1..graph_of_node.len() + 1),
            Records { count: ends.len(), ..Records::default() },
        );
        let graph_file = described.first().map(|labels| labels.file.clone()).unwrap_or_default();
        graphs.add_in_order(described, &graph_file)?;
        nodes.add_in_order(self.tu_sheets(folder, "node")?, &indicator.file)?;
        edges.add_in_order(self.tu_sheets(folder, "edge")?, &adjacency.file)?;
        Ok(GraphSet {
            format: GraphFormat::Tu,
            nodes,
            edges,
            graphs,
            ends,
            graph_of_node,
            types: None,
            notes: Vec::new(),
        })
    }

    /// A file without ids, whose rows are known by their places.
    pub(super) fn numbers(&self, source: &Source) -> Result<Sheet, Error> {
        self.sheet(&Table::of(source, Dialect::Records), &Keys::NONE)
    }

    /// The labels and the attributes of each `noun`, where the folder has them.
    fn tu_sheets(&self, folder: &Folder, noun: &str) -> Result<Vec<Sheet>, Error> {
        let read =
            |kind| folder.find(&[&format!("{noun}_{kind}")])?.map(|own| self.numbers(&own)).transpose();
        let (mut labels, mut attributes) = (read("labels")?, read("attributes")?);
        labels.iter_mut().for_each(Sheet::name_labels);
        attributes.iter_mut().for_each(|sheet| sheet.number_columns("attribute"));
        Ok(labels.into_iter().chain(attributes).collect())
    }
}

impl Sheet {
    pub(super) fn exactly<const N: usize>(&self, expected: &str) -> Result<[&Cells; N], Error> {
        static EMPTY: std::sync::LazyLock<Cells> = std::sync::LazyLock::new(Cells::default);
        match self.columns.len() {
            count if count != N && !self.lines.is_empty() => {
                Err(self.error_at(0, format!("expected {expected}, but the row has {count} fields")))
            }
            _ => Ok(std::array::from_fn(|place| self.columns.get(place).unwrap_or(&EMPTY))),
        }
    }

    /// The rows of `list` that a column refers to.
    fn counted_from_one(&self, column: &Cells, noun: &str, list: &Sheet) -> Result<Vec<u32>, Error> {
        let (file, count) = (&list.file, list.lines.len());
        let place = |(row, id): (usize, &str)| match id.parse::<u32>() {
            Ok(id) if (1..=count).contains(&(id as usize)) => Ok(id - 1),
            _ => Err(self.error_at(
                row,
                format!(
                    "there is no {noun} {}: ids count from 1, and {file} has {count} {noun}s",
                    quoted(id)
                ),
            )),
        };
        self.ids(column)?.into_iter().enumerate().map(place).collect()
    }
}
