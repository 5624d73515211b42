//! A table of edges or triples, with the columns that give their relations and the types of their ends.

use rustc_hash::FxHashSet;

use super::names::{are_alike, is_consumer, is_kind, is_role, names_typed_ids, noun, words};
use super::nodes::TypedNodes;
use crate::cell;
use crate::counting::most;
use crate::error::{Error, Setting, quoted};
use crate::graphs::edge_list::{EdgeList, end_headings};
use crate::graphs::ends::{are_partners, doubt};
use crate::graphs::sheet::{Cells, Sheet};
use crate::graphs::{GraphFormat, Reader, Typing};
use crate::table::Table;

const RELATION_HEADINGS: &[&str] = &[
    "relation",
    "relationtype",
    "relationid",
    "relationship",
    "rel",
    "reltype",
    "edgetype",
    "etype",
    "predicate",
    "type",
];
const END_TYPE_HEADINGS: [&[&str]; 2] = [
    &["sourcetype", "srctype", "fromtype", "headtype", "subjecttype"],
    &["targettype", "dsttype", "totype", "tailtype", "objecttype", "destinationtype"],
];

pub(super) struct TypedEdges {
    pub list: EdgeList,
    pub relations: Option<Cells>,
    pub end_types: [Option<Cells>; 2],
    /// The place of the relations, if no heading gave it.
    pub guessed: Option<usize>,
}

/// Finds two columns like `userId` and `movieId` wherever they stand. A user is the source of another type.
pub(in crate::graphs) fn put_typed_ids_first(sheet: &mut Sheet, typing: Typing) -> Result<bool, Error> {
    let typed = sheet.columns.iter().enumerate().filter(|(_, own)| names_typed_ids(&own.name));
    let mut nouns: Vec<_> = typed.filter_map(|(at, own)| Some((at, noun(&own.name)?))).collect();
    let (names, columns) = (|at: usize| sheet.columns[at].name.as_str(), &sheet.columns);
    let places: Vec<_> = nouns.iter().map(|own| own.0).take(64).collect();
    let has_partner = |at: usize| {
        places
            .iter()
            .any(|&other| are_partners(names(at), names(other)) || are_partners(names(other), names(at)))
    };
    // Each sign narrows the choice, as long as two columns are left. Ids that all differ are the rows' own.
    type Sign<'a> = &'a dyn Fn(usize, &str) -> bool;
    let signs: [Sign; 4] = [
        &|_, noun| is_kind(noun),
        &|at, _| has_partner(at),
        &|at, _| cell::heading(names(at)).ends_with("id"),
        &|at, _| !columns[at].is_distinct(sheet.lines.len()),
    ];
    for sign in signs {
        if nouns.len() > 2 && nouns.iter().filter(|own| sign(own.0, &own.1)).count() > 1 {
            nouns.retain(|own| sign(own.0, &own.1));
        }
    }
    if nouns.len() > 2 && typing == Typing::ForLinks {
        return Err(doubt(sheet, nouns.iter().map(|own| own.0)));
    }
    let [(first, source), (second, target), ..] = &nouns[..] else { return Ok(false) };
    sheet.put_first(if is_consumer(target) && !is_consumer(source) && !is_role(source) {
        [*second, *first]
    } else {
        [*first, *second]
    });
    Ok(true)
}

impl Reader<'_> {
    /// `place` finds the relations among three columns whose headings do not.
    pub(super) fn typed_edges(
        &self,
        table: &Table,
        is_node: &dyn Fn(&str) -> Option<bool>,
        place: impl FnOnce(&Sheet) -> Result<Option<usize>, Error>,
    ) -> Result<TypedEdges, Error> {
        let mut sheet = self.edge_sheet(table, is_node)?;
        let end_types = END_TYPE_HEADINGS.map(|headings| sheet.take(headings));
        let asked = (Setting::RelationColumn, self.hints.relation_column.as_ref());
        let mut relations = self.key_column(&mut sheet, asked, &self.unclaimed(RELATION_HEADINGS))?;
        let has_ends = self.hints.edge_columns.is_some()
            || end_headings(sheet.columns.iter().map(|own| own.name.as_str())).is_some();
        let has_ends = has_ends
            || (sheet.has_header && put_typed_ids_first(&mut sheet, self.hints.typing)?)
            || (self.hints.format != Some(GraphFormat::Triples) && self.put_ends_first(&mut sheet)?);
        let has_width = sheet.columns.len() == 3 || (sheet.columns.len() == 4 && !sheet.has_header);
        let may_be_triples = relations.is_none() && !has_ends && has_width;
        let guessed = may_be_triples.then(|| place(&sheet)).transpose()?.flatten();
        let is_free = |&at: &usize| !self.unclaimed(&[&cell::heading(&sheet.columns[at].name)]).is_empty();
        let guessed = guessed.filter(is_free);
        relations = relations.or_else(|| guessed.map(|at| sheet.columns.remove(at)));
        if relations.is_none() && self.hints.format == Some(GraphFormat::Triples) && !sheet.lines.is_empty() {
            return Err(sheet.error_at(0, "expected three fields: a head, a relation and a tail"));
        }
        Ok(TypedEdges { list: self.edges_in(table, sheet)?, relations, end_types, guessed })
    }

    /// Which of three columns holds relations: one of a few names that no node has.
    pub(super) fn place_of_relations(
        &self,
        sheet: &Sheet,
        is_named_so: bool,
    ) -> Result<Option<usize>, Error> {
        let [first, middle, last] = [0, 1, 2].map(|at| sheet.distinct(&sheet.columns[at]));
        let are_numbers = |own: &FxHashSet<&str>| most(own, |text| cell::looks_numeric(text));
        let are_nodes = |own: &FxHashSet<&str>| most(own, |text| first.contains(text));
        let are_names = |own: &FxHashSet<&str>| !are_numbers(own) && own.is_disjoint(&first);
        let (format, is_fewer) = (self.hints.format, middle.len() <= last.len());
        if format == Some(GraphFormat::Edges) || (sheet.has_header && names_typed_ids(&sheet.columns[1].name))
        {
            return Ok(None);
        }
        let is_first = !are_numbers(&first)
            && first.is_disjoint(&middle)
            && 2 * first.len() < middle.len().min(last.len());
        if is_first && most(&last, |text| middle.contains(text)) && !sheet.has_header && !are_numbers(&last) {
            return Ok(Some(0));
        }
        if are_names(&last) && !(are_names(&middle) && is_fewer) && !sheet.has_header {
            return Ok(
                Some(2).filter(|_| format.is_some() || is_named_so || 2 * last.len() <= sheet.lines.len())
            );
        }
        let has_tails = !are_numbers(&last) || (are_numbers(&first) && is_fewer);
        let is_few = !are_numbers(&middle) && !are_nodes(&middle) && (is_fewer || are_nodes(&last));
        if format == Some(GraphFormat::Triples) || is_named_so || (is_few && has_tails) {
            return Ok(Some(1));
        }
        let are_few_numbers = 4 * middle.len() <= first.len().min(last.len()) && are_nodes(&last);
        if are_few_numbers && !sheet.has_header && self.hints.typing == Typing::ForLinks {
            let cause = "the rows are either head, relation and tail, or an edge and its weight; choose with";
            return Err(sheet.error_at(0, cause).naming_before(Setting::Format, " triples or edges"));
        }
        Ok(None)
    }

    /// The types of a table's two ends, as far as a setting, the file's `name` or its headings give them.
    pub(super) fn end_types(
        &self,
        edges: &TypedEdges,
        name: Option<&str>,
        nodes: &TypedNodes,
    ) -> Result<[Option<String>; 2], Error> {
        if let Some([source, _, target]) = name.and_then(|own| three_names(own, nodes)) {
            return Ok([source, target].map(|own| Some(own.into())));
        }
        if let Some(types) = &self.hints.end_types {
            return Ok(types.clone().map(Some));
        }
        let EdgeList { sheet, ends, .. } = &edges.list;
        let nouns = ends.each_ref().map(|own| noun(&own.name).filter(|_| sheet.has_header));
        let is_known = |own: &String| nodes.type_like(own).is_some();
        let [Some(source), Some(target)] = &nouns else { return Ok(nouns.map(|own| own.filter(is_known))) };
        if are_alike(source, target) || is_role(source) || is_role(target) {
            let mut own = [source, target].into_iter().filter(|own| !is_role(own));
            let own = own.find(|own| is_known(own) || (nodes.is_open() && is_kind(own)));
            return Ok([own.cloned(), own.cloned()]);
        }
        // As in `home_team,away_team` and `player1_id,player2_id`.
        let [own_words, other_words] =
            [source, target].map(|own| words(own.trim_end_matches(char::is_numeric)));
        if let Some(shared) = own_words.into_iter().find(|own| other_words.contains(own))
            && are_partners(&ends[0].name, &ends[1].name)
        {
            let own = Some(shared).filter(|own| is_known(own) || (nodes.is_open() && is_kind(own)));
            return Ok([own.clone(), own]);
        }
        if !nodes.is_open() {
            return Ok(nouns.map(|own| own.filter(is_known)));
        }
        let is_type = |own: &String| is_known(own) || is_kind(own);
        let are_apart = || sheet.distinct(&ends[0]).is_disjoint(&sheet.distinct(&ends[1]));
        match self.hints.typing {
            _ if is_type(source) && is_type(target) => Ok(nouns),
            _ if (is_known(source) || is_known(target))
                && ends.iter().all(|own| names_typed_ids(&own.name)) =>
            {
                Ok(nouns)
            }
            Typing::ForLinks if are_apart() => Ok(nouns),
            Typing::ForLinks => {
                let [first, second] = ends.each_ref().map(|own| quoted(&own.name));
                let cause = format!(
                    "an id that is in both {first} and {second} names either one node or two; give the types of the two ends with"
                );
                let advice = format!(": {source},{target} for two, or node,node for one");
                Err(sheet.error(cause).naming_before(Setting::EndTypes, advice))
            }
            _ => Ok([None, None]),
        }
    }
}

/// The source type, relation and target type in `user__buys__item`, or in `user_buys_item` if those types are known.
pub(super) fn three_names<'a>(name: &'a str, nodes: &TypedNodes) -> Option<[&'a str; 3]> {
    if let [source, relation, target] = name.split("__").collect::<Vec<_>>()[..] {
        return Some([source, relation, target]);
    }
    let ((source, rest), target) = (name.split_once('_')?, name.rsplit('_').next()?);
    let relation = rest.rsplit_once('_').map_or(name, |(own, _)| own);
    let is_type = |own: &&str| nodes.type_like(own).is_some() || (nodes.is_open() && is_kind(own));
    [source, target].iter().all(is_type).then_some([source, relation, target])
}
