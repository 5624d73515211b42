//! The raw files of the Open Graph Benchmark, in which graphs follow one another and number their nodes from 0.

use super::folder::{Folder, NODE_COUNTS};
use super::sheet::Sheet;
use super::{GraphFormat, GraphSet, MOST_BARE_NODES, Reader, Records};
use crate::error::{Error, quoted};
use crate::source::Source;
use crate::table::{Dialect, Table};

/// The ends of the names of the files that are read.
pub(super) const FILES: &[&str] =
    &["num_node_list", "num_edge_list", "edge", "node_feat", "edge_feat", "node_label", "graph_label"];

/// The one whole number in each row.
fn counts(sheet: &Sheet) -> Result<Vec<usize>, Error> {
    let [column] = sheet.exactly("a count")?;
    let count = |(row, text): (usize, &str)| match text.parse::<u32>() {
        Ok(count) => Ok(count as usize),
        Err(_) => Err(sheet.error_at(row, format!("expected a count, but found {}", quoted(text)))),
    };
    sheet.ids(column)?.into_iter().enumerate().map(count).collect()
}

impl Reader<'_> {
    pub(super) fn ogb(&self, folder: &Folder) -> Result<GraphSet, Error> {
        if folder.has(&["triplet_type_list"]) {
            return Err(folder.error("this graph has several types of node, which cannot be read"));
        }
        let node_list = self.numbers(&folder.require(NODE_COUNTS, "num-node-list.csv")?)?;
        let edge_list = self.numbers(&folder.require(&["num_edge_list"], "num-edge-list.csv")?)?;
        let adjacency = self.numbers(&folder.require(&["edge"], "edge.csv")?)?;
        let (node_counts, edge_counts) = (counts(&node_list)?, counts(&edge_list)?);
        let (node_count, edge_count) = (node_counts.iter().sum::<usize>(), edge_counts.iter().sum::<usize>());
        let node_sheets = self.ogb_sheets(folder, "node", node_count)?;
        if node_counts.is_empty() {
            return Err(node_list.error("there are no graphs"));
        }
        if node_counts.len() != edge_counts.len() {
            let cause = format!(
                "there are {} rows, but {} has {}",
                edge_counts.len(),
                node_list.file,
                node_counts.len()
            );
            return Err(edge_list.error(cause));
        }
        if edge_count != adjacency.lines.len() {
            let cause = format!(
                "there are {} rows, but {} counts {edge_count}",
                adjacency.lines.len(),
                edge_list.file
            );
            return Err(adjacency.error(cause));
        }
        if node_count
            > MOST_BARE_NODES + 2 * edge_count + node_sheets.first().map_or(0, |own| own.lines.len())
        {
            return Err(node_list
                .error(format!("there are more nodes without a row than the limit of {MOST_BARE_NODES}")));
        }

        let [sources, targets] = adjacency.exactly("the ids of two nodes")?;
        let mut rows = adjacency.ids(sources)?.into_iter().zip(adjacency.ids(targets)?).enumerate();
        let (mut ends, mut graph_of_node) = (Vec::new(), Vec::new());
        for (graph, (&nodes, &edges)) in node_counts.iter().zip(&edge_counts).enumerate() {
            for (row, (source, target)) in rows.by_ref().take(edges) {
                let node = |id: &str| match id.parse::<usize>() {
                    Ok(id) if id < nodes => Ok((graph_of_node.len() + id) as u32),
                    _ => {
                        let cause = format!(
                            "there is no node {}: ids count from 0, and graph {graph} has {nodes}",
                            quoted(id)
                        );
                        Err(adjacency.error_at(row, cause))
                    }
                };
                ends.push([node(source)?, node(target)?]);
            }
            graph_of_node.resize(graph_of_node.len() + nodes, graph as u32);
        }

        let (mut nodes, mut graphs) =
            (Records::numbered(0..node_count), Records::numbered(0..node_counts.len()));
        let mut edges = Records { count: edge_count, ..Records::default() };
        nodes.add_in_order(node_sheets, &node_list.file)?;
        edges.add_in_order(self.ogb_sheets(folder, "edge", edge_count)?, &adjacency.file)?;
        graphs.add_in_order(self.ogb_sheets(folder, "graph", node_counts.len())?, &node_list.file)?;
        let unread = |name| format!("{name} is not read, since not every set of the layout has it");
        let notes = folder.others(FILES).map(|file| unread(file.display())).collect();
        Ok(GraphSet {
            format: GraphFormat::Ogb,
            nodes,
            edges,
            graphs,
            ends,
            graph_of_node,
            types: None,
            notes,
        })
    }

    /// The features and the labels of each of `count` nodes, edges or graphs, where the folder has them.
    fn ogb_sheets(&self, folder: &Folder, noun: &str, count: usize) -> Result<Vec<Sheet>, Error> {
        let mut sheets = Vec::new();
        if let Some(source) = folder.find(&[&format!("{noun}_feat")])? {
            let mut sheet = self.numbers(&source)?;
            sheet.number_columns("feature");
            sheets.push(sheet);
        }
        if let Some(source) = folder.find(&[&format!("{noun}_label")])? {
            let whole = self.numbers(&source).ok().filter(|sheet| sheet.lines.len() == count);
            let mut sheet = whole.map_or_else(|| self.with_blank_rows(&source), Ok)?;
            sheet.name_labels();
            sheets.push(sheet);
        }
        Ok(sheets)
    }

    /// A row of blank labels still stands for its node or graph.
    fn with_blank_rows(&self, source: &Source) -> Result<Sheet, Error> {
        let table = Table::of(source, Dialect::Records);
        let mut rows =
            table.lines_and_gaps().filter(|row| !row.text.is_empty() || row.fields.len() > 1).peekable();
        let mut sheet = self.sheet_of_width(source, rows.peek().map_or(0, |row| row.fields.len()))?;
        rows.try_for_each(|row| sheet.push(&row))?;
        Ok(sheet)
    }
}
