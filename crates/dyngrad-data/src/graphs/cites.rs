//! Cora's layout: a paper's id, features and class in `.content`, and its citations in `.cites`.

use super::assembly::Assembly;
use super::folder::{CITES, CONTENT, Folder};
use super::header::Keys;
use super::{GraphFormat, GraphSet, Reader};
use crate::error::Error;
use crate::table::{Dialect, Table};

impl Reader<'_> {
    pub(super) fn cites(&self, folder: &Folder) -> Result<GraphSet, Error> {
        let content = folder.require(CONTENT, "NAME.content")?;
        let mut sheet = self.sheet(&Table::of(&content, Dialect::Records), &Keys::NONE)?;
        let ids = sheet.take_first().ok_or_else(|| content.error("there are no nodes"))?;
        sheet.number_columns("feature");
        let count = sheet.columns.len();
        match (self.hints.content_features, sheet.columns.last_mut()) {
            (Some(features), _) if features == count => {}
            (Some(features), _) if features + 1 != count => {
                let cause = format!(
                    "expected {features} features and perhaps a class, but {count} fields follow the id"
                );
                return Err(sheet.error_at(0, cause));
            }
            (_, Some(last)) => last.name = "label".into(),
            (_, None) => return Err(sheet.error_at(0, "expected an id, its features and its class")),
        }

        let mut assembly = Assembly::default();
        assembly.add_nodes(sheet, &ids, None)?;
        assembly.close_nodes(content.name());
        let cites = folder.require(CITES, "NAME.cites")?;
        let mut edges = self.edge_list(&Table::of(&cites, Dialect::Records), &|id| assembly.is_node(id))?;
        // The cited paper comes first.
        edges.ends.reverse();
        assembly.finish(GraphFormat::Cites, edges)
    }
}
