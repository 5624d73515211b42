//! A table of pairs to be scored, whose nodes and relations are those of a set that has been read.

use std::cell::RefCell;

use super::edges::TypedEdges;
use super::names;
use super::nodes::TypedNodes;
use crate::cell;
use crate::error::{Error, listed, quoted};
use crate::graphs::sheet::Sheet;
use crate::graphs::{GraphSet, Hints, Reader, Types};
use crate::source::Source;
use crate::table::{Dialect, Table};

/// Two nodes, which an edge of the relation may or may not join.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pair {
    /// Its number among the set's [`Types`].
    pub relation: u32,
    /// The source and the target.
    pub ends: [u32; 2],
}

impl GraphSet {
    /// Reads a table like one of this set's edges. A row needs no relation if only one of `relations` fits its nodes.
    pub fn pairs(
        &self,
        types: &Types,
        relations: &[usize],
        source: &Source,
        hints: &Hints,
    ) -> Result<Vec<Pair>, Error> {
        let hints = Hints { format: None, are_remembered: true, ..hints.clone() };
        let reader = Reader { hints: &hints, is_one_file: true, notes: RefCell::default() };
        let mut nodes = TypedNodes::of(self, types);
        let is_relation = |text: &str| types.relations.iter().any(|own| own.name == cell::name(text));
        let place = |sheet: &Sheet| {
            let count = |at: usize| {
                sheet.columns[at]
                    .texts()
                    .take(sheet.lines.len().min(100))
                    .filter(|own| is_relation(own))
                    .count()
            };
            let is_node = |text: &str| nodes.is_node(text) == Some(true);
            let has_tail = sheet.columns[1].texts().take(1).all(is_node);
            Ok(match (count(1), count(2)) {
                (0, 0) => {
                    (!has_tail && sheet.columns[2].texts().take(1).all(is_node) && types.relations.len() > 1)
                        .then_some(1)
                }
                (middle, last) => Some(if middle >= last { 1 } else { 2 }),
            })
        };
        let exported = reader.exported_edges(source);
        let table = Table::of(exported.as_ref().unwrap_or(source), Dialect::Records);
        let TypedEdges { list, relations: named, end_types, .. } =
            reader.typed_edges(&table, &|id| nodes.is_node(id), place)?;
        let (sheet, mut ends) = (&list.sheet, list.ends.each_ref());
        let mut headed = ends.map(|own| names::noun(&own.name).and_then(|own| nodes.type_like(&own)));
        let joins = |ends| relations.iter().any(|&own| types.relations[own].ends.map(Some) == ends);
        if !joins(headed) && joins([headed[1], headed[0]]) {
            headed.reverse();
            ends.reverse();
        }
        let texts = |column| Option::map(column, |own| sheet.ids(own)).transpose();
        let (named, end_types) =
            (texts(named.as_ref())?, [texts(end_types[0].as_ref())?, texts(end_types[1].as_ref())?]);
        let ids = [sheet.ids(ends[0])?, sheet.ids(ends[1])?];
        let pair = |row: usize| {
            let mut wanted = headed;
            for (wanted, own) in wanted.iter_mut().zip(&end_types) {
                *wanted = own.as_ref().map(|own| nodes.find_type(own[row])).transpose()?.or(*wanted);
            }
            let name = named.as_ref().map(|own| own[row]).filter(|_| self.types.is_some());
            find_pair(&nodes, types, relations, name, wanted, [ids[0][row], ids[1][row]])
        };
        let pairs = (0..sheet.lines.len()).map(pair).enumerate();
        pairs.map(|(row, own)| own.map_err(|cause| sheet.error_at(row, cause))).collect()
    }
}

fn find_pair(
    nodes: &TypedNodes,
    types: &Types,
    relations: &[usize],
    name: Option<&str>,
    end_types: [Option<u32>; 2],
    ids: [&str; 2],
) -> Result<Pair, String> {
    let all = || listed_relations(types, relations.iter().copied());
    let named =
        relations.iter().copied().filter(|&own| name.is_none_or(|name| types.relations[own].name == name));
    if named.clone().next().is_none() {
        let name = quoted(name.unwrap_or_default());
        return Err(format!("there is no relation {name} to predict; the relations are {}", all()));
    }
    let has_types =
        |&own: &usize| end_types.iter().zip(types.relations[own].ends).all(|(a, b)| a.is_none_or(|a| a == b));
    let typed = named.filter(has_types);
    let node = |relation: usize, side: usize| nodes.get(types.relations[relation].ends[side], ids[side]);
    let mut fitting = typed
        .clone()
        .filter_map(|own| Some(Pair { relation: own as u32, ends: [node(own, 0)?, node(own, 1)?] }));
    match (fitting.next(), fitting.next(), typed.max_by_key(|&own| node(own, 0).is_some())) {
        (Some(only), None, _) => Ok(only),
        (Some(_), Some(_), _) if name.is_none() => {
            Err(format!("several relations fit these nodes; add a column relation with one of {}", all()))
        }
        (Some(_), Some(_), _) => {
            Err("several types have these ids; add the columns source_type and target_type".into())
        }
        (None, _, Some(nearest)) => {
            let side = usize::from(node(nearest, 0).is_some());
            Err(nodes.lacks(types.relations[nearest].ends[side], ids[side]))
        }
        (None, _, None) => {
            Err(format!("no relation joins nodes of these types; the relations are {}", all()))
        }
    }
}

/// The names of the first few `relations`, for a message.
fn listed_relations(types: &Types, relations: impl Iterator<Item = usize>) -> String {
    let mut names: Vec<_> = relations.map(|own| types.relations[own].name.as_str()).collect();
    names.dedup();
    listed(names.into_iter())
}
