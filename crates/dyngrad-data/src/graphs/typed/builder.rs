//! Joins the tables of a typed set, one at a time.

use std::collections::BTreeMap;
use std::path::Path;

use rustc_hash::FxHashMap;

use super::edges::{TypedEdges, three_names};
use super::files::TRIPLES;
use super::names::{self, names_typed_ids};
use super::nodes::TypedNodes;
use crate::cell;
use crate::error::{Error, Setting};
use crate::graphs::assembly::owned;
use crate::graphs::folder::{self, FEATURES, LABELS};
use crate::graphs::header::Keys;
use crate::graphs::sheet::{Cells, Sheet};
use crate::graphs::tables::{GRAPH_HEADINGS, ID_HEADINGS};
use crate::graphs::types::{EDGE, NODE};
use crate::graphs::{GraphFormat, GraphSet, Part, Reader, Records, Relation, Types};
use crate::source::Source;
use crate::table::{Dialect, Row, Table};

const TYPE_HEADINGS: &[&str] = &["nodetype", "ntype", "type"];

/// A set while its files are read.
#[derive(Default)]
pub(super) struct Builder {
    pub nodes: TypedNodes,
    node_sheets: Vec<(String, Sheet)>,
    edge_sheets: Vec<(String, Sheet)>,
    relations: FxHashMap<Relation, u32>,
    ends: Vec<[u32; 2]>,
    of_edge: Vec<u32>,
    parts: Vec<Option<Part>>,
    /// Whether anything but a lone column `type` of the nodes, or the names of the only files, speaks of types.
    pub is_evident: bool,
    pub has_graphs: bool,
    omits_zeros: bool,
    /// Where the first file of three unnamed columns has its relations. The others follow it.
    place_of_relations: Option<Option<usize>>,
}

impl Reader<'_> {
    /// A table of nodes, which `is_list` if it has all those of its types.
    pub(super) fn add_nodes_of(
        &self,
        builder: &mut Builder,
        source: &Source,
        name: Option<&str>,
        is_list: bool,
    ) -> Result<(), Error> {
        let (table, nodes) = (Table::of(source, Dialect::Records), &mut builder.nodes);
        let [has_features, has_labels] =
            [FEATURES, LABELS].map(|own| folder::is_named(Path::new(source.name()), own));
        let is_named = |row: &Row| self.hints.names_ids(row) || row.filled().any(names_typed_ids);
        let is_headed = !has_features && !has_labels;
        let keys = Keys {
            count: 1,
            is_headed,
            is_named: &is_named,
            is_node: &|id| nodes.is_node(id).filter(|own| *own),
        };
        let (mut sheet, mut ids) = match has_features && self.are_lists(&table, &keys)? {
            true => self.feature_lists(&table).map(|(sheet, ids)| (sheet, Some(ids)))?,
            false => (self.sheet(&table, &keys)?, None),
        };
        builder.omits_zeros |= ids.is_some();
        builder.has_graphs |= self.graph_column(&mut sheet, GRAPH_HEADINGS).is_some();
        let asked = (Setting::TypeColumn, self.hints.type_column.as_ref().filter(|_| is_headed));
        let usual = self.unclaimed(TYPE_HEADINGS);
        let types = name.is_none().then(|| self.key_column(&mut sheet, asked, &usual)).transpose()?.flatten();
        if ids.is_none() {
            let asked = self.hints.id_column.as_ref().filter(|_| sheet.has_header);
            let named = self.key_column(&mut sheet, (Setting::IdColumn, asked), ID_HEADINGS)?;
            sheet.settle_unnamed();
            let is_own = |own: &Cells| {
                names::noun(&own.name).zip(name).is_some_and(|(own, name)| names::are_alike(&own, name))
            };
            let place = sheet.columns.iter().position(is_own).filter(|_| named.is_none());
            ids = named.or_else(|| place.map(|at| sheet.columns.remove(at))).or_else(|| sheet.take_first());
            match (sheet.has_header, has_features, has_labels) {
                (false, true, _) => sheet.number_columns("feature"),
                (false, _, true) => {
                    sheet.name_labels();
                    sheet.has_planetoid_labels = true;
                }
                _ => {}
            }
        }
        let ids: Cells = ids.unwrap_or_default();
        let of_heading = names::noun(&ids.name).filter(|own| !is_list && nodes.type_like(own).is_some());
        let name = name.or(of_heading.as_deref()).or((is_list && types.is_none()).then_some(NODE));
        let fixed = name
            .map(|own| if is_list { nodes.listed_type(own) } else { nodes.find_type(own) })
            .transpose()
            .map_err(|cause| sheet.error(cause))?;
        let (type_names, mut owners) = (types.as_ref().map(|own| sheet.ids(own)).transpose()?, Vec::new());
        builder.is_evident |= types.as_ref().is_some_and(|own| cell::heading(&own.name) != "type")
            || (types.is_some() && !ids.is_distinct(sheet.lines.len()));
        for (row, id) in sheet.ids(&ids)?.into_iter().enumerate() {
            let own = type_names
                .as_ref()
                .map(|own| if is_list { nodes.declare_type(own[row]) } else { nodes.find_type(own[row]) });
            let own = own.transpose().map_err(|cause| sheet.error_at(row, cause))?;
            owners.push(nodes.node(own.or(fixed), id, &sheet, row)?);
        }
        if is_list {
            nodes.close(source.name());
            nodes.has_all_types |= name.is_none_or(|own| own == NODE);
        }
        builder.node_sheets.push((name.unwrap_or(NODE).into(), owned(sheet, owners, "node", &ids)?));
        Ok(())
    }

    pub(super) fn add_edges_of(
        &self,
        builder: &mut Builder,
        source: &Source,
        name: Option<&str>,
        part: Option<Part>,
    ) -> Result<(), Error> {
        let (nodes, known_place) = (&mut builder.nodes, &mut builder.place_of_relations);
        let is_triples = folder::is_named(Path::new(source.name()), TRIPLES);
        let place = |sheet: &Sheet| match *known_place {
            Some(known) if part.is_some() => Ok(known),
            _ => self.place_of_relations(sheet, is_triples).inspect(|own| *known_place = Some(*own)),
        };
        let exported = self.exported_edges(source);
        let table = Table::of(exported.as_ref().unwrap_or(source), Dialect::Records);
        let edges = self.typed_edges(&table, &|id| nodes.is_node(id), place)?;
        builder.has_graphs |= edges.list.graphs.is_some();
        builder.is_evident |= edges.relations.is_some() || edges.end_types.iter().any(Option::is_some);
        let fixed = match edges.end_types.iter().all(Option::is_some) {
            true => [None, None],
            false => self.end_types(&edges, name, nodes)?,
        };
        builder.is_evident |= fixed.iter().all(Option::is_some) && fixed[0] != fixed[1];
        let name = name.map_or(EDGE, |own| three_names(own, nodes).map_or(own, |names| names[1]));
        let TypedEdges { list, relations, end_types, guessed } = edges;
        let (mut sheet, first) = (list.sheet, builder.ends.len() as u32);
        if let Some(place) = guessed.filter(|_| builder.edge_sheets.is_empty()) {
            let order =
                ["relation, head and tail", "head, relation and tail", "head, tail and relation"][place];
            self.note([format!("{}: read as {order}", sheet.file)]);
        }
        let find =
            |own: Option<String>| own.map(|own| nodes.find_type(&own).map_err(|cause| sheet.error(cause)));
        let [from, to] = fixed.map(find).map(Option::transpose);
        let fixed = [from?, to?];
        let mut number_of = |relation: &Relation| match builder.relations.get(relation) {
            Some(&known) => known,
            None => {
                let number = builder.relations.len() as u32;
                *builder.relations.entry(relation.clone()).or_insert(number)
            }
        };
        let mut relation = Relation { name: name.into(), ends: [0; 2] };
        if let ([Some(from), Some(to)], None) = (fixed, &relations) {
            number_of(&Relation { ends: [from, to], ..relation.clone() });
        }
        let texts = |column| Option::map(column, |own| sheet.ids(own)).transpose();
        let (names, types) =
            (texts(relations.as_ref())?, [texts(end_types[0].as_ref())?, texts(end_types[1].as_ref())?]);
        let ids = [sheet.ids(&list.ends[0])?, sheet.ids(&list.ends[1])?];
        for row in 0..sheet.lines.len() {
            let mut ends = [0; 2];
            for side in 0..2 {
                let own = types[side].as_ref().map(|own| nodes.find_type(own[row]));
                let own = own.transpose().map_err(|cause| sheet.error_at(row, cause))?;
                ends[side] = nodes.node(own.or(fixed[side]), ids[side][row], &sheet, row)?;
            }
            relation.ends = ends.map(|node| nodes.of_node[node as usize]);
            names.iter().for_each(|own| own[row].clone_into(&mut relation.name));
            builder.of_edge.push(number_of(&relation));
            builder.ends.push(ends);
        }
        builder.parts.resize(builder.ends.len(), part);
        sheet.owners = Some((first..builder.ends.len() as u32).collect());
        builder.edge_sheets.push((folder::stem(Path::new(source.name())), sheet));
        Ok(())
    }
}

impl Builder {
    /// Sorts the types and relations by name, so that the order of rows and files does not number them.
    pub fn finish(self, edge_file: &Path) -> Result<GraphSet, Error> {
        let TypedNodes { names, ids, of_node, .. } = self.nodes;
        if ids.is_empty() {
            return Err(Error::new(edge_file.display(), None, "there are no nodes"));
        }
        let mut node_types = names.clone();
        node_types.sort_by_key(|own| cell::folded(own));
        let places: Vec<_> = names
            .iter()
            .map(|own| node_types.iter().take_while(|other| *other != own).count() as u32)
            .collect();
        let renumbered = |(Relation { name, ends }, old): (Relation, u32)| {
            (Relation { name, ends: ends.map(|own| places[own as usize]) }, old)
        };
        let relations: BTreeMap<_, _> = self.relations.into_iter().map(renumbered).collect();
        let mut numbers = vec![0; relations.len()];
        relations.values().zip(0..).for_each(|(&old, new)| numbers[old as usize] = new);
        let types = Types {
            node_types,
            relations: relations.into_keys().collect(),
            of_node: of_node.iter().map(|&own| places[own as usize]).collect(),
            of_edge: self.of_edge.iter().map(|&own| numbers[own as usize]).collect(),
        };
        let has_parts = self.parts.iter().any(Option::is_some);
        let mut nodes = Records { omits_zeros: self.omits_zeros, ..Records::with_ids(ids) };
        let mut edges =
            Records { count: self.ends.len(), split: has_parts.then_some(self.parts), ..Records::default() };
        nodes.add_named(self.node_sheets);
        edges.add_named(self.edge_sheets);
        Ok(GraphSet {
            format: if self.place_of_relations.flatten().is_some() {
                GraphFormat::Triples
            } else {
                GraphFormat::Tables
            },
            graph_of_node: vec![0; nodes.count],
            graphs: Records::with_ids(vec![String::new()]),
            types: Some(types),
            nodes,
            edges,
            ends: self.ends,
            notes: Vec::new(),
        })
    }
}
