//! The nodes of a typed set. Each type has ids of its own, so user 1 is not item 1.

use dyngrad::host::checks::check_growth;
use rustc_hash::FxHashMap;

use super::names::{are_alike, is_slip};
use crate::cell;
use crate::error::{Error, listed, quoted};
use crate::graphs::assembly::BYTES_PER_NODE;
use crate::graphs::sheet::Sheet;
use crate::graphs::types::NODE;
use crate::graphs::{GraphSet, Types};

/// More than this are no types, but a column of something else.
const MOST_TYPES: usize = 1000;

#[derive(Default)]
pub(super) struct TypedNodes {
    pub names: Vec<String>,
    pub ids: Vec<String>,
    pub of_node: Vec<u32>,
    /// For each type: its nodes by id, and the file that lists them all, if one does.
    by_id: Vec<FxHashMap<String, u32>>,
    lists: Vec<Option<String>>,
    spellings: FxHashMap<String, u32>,
    /// Whether one file lists the nodes of all types.
    pub has_all_types: bool,
}

impl TypedNodes {
    /// The nodes of a set that has been read. There are no others.
    pub fn of(set: &GraphSet, types: &Types) -> Self {
        let count = types.node_types.len();
        let mut by_id = vec![FxHashMap::default(); count];
        for ((node, id), &own) in (0..).zip(&set.nodes.ids).zip(&types.of_node) {
            by_id[own as usize].insert(id.clone(), node);
        }
        Self {
            names: types.node_types.clone(),
            ids: set.nodes.ids.clone(),
            of_node: types.of_node.clone(),
            by_id,
            lists: vec![Some("the data".into()); count],
            spellings: types.node_types.iter().cloned().zip(0..).collect(),
            has_all_types: true,
        }
    }

    /// Whether a new name makes a new type.
    pub fn is_open(&self) -> bool {
        !self.has_all_types
    }

    pub fn type_like(&self, name: &str) -> Option<u32> {
        let alike = || self.names.iter().position(|own| are_alike(own, name)).map(|own| own as u32);
        self.spellings.get(name).copied().or_else(alike)
    }

    /// The type that a cell of the table of nodes names. Only letter case does not count.
    pub fn declare_type(&mut self, name: &str) -> Result<u32, String> {
        if let Some(&known) = self.spellings.get(name) {
            return Ok(known);
        }
        let known = self.names.iter().position(|own| cell::folded(own) == cell::folded(name));
        if known.is_none() {
            if self.names.len() == MOST_TYPES {
                return Err(format!("{} is one more node type than the limit of {MOST_TYPES}", quoted(name)));
            }
            self.names.push(name.into());
            self.by_id.push(FxHashMap::default());
            self.lists.push(None);
        }
        let number = known.unwrap_or(self.names.len() - 1) as u32;
        self.spellings.insert(name.into(), number);
        Ok(number)
    }

    /// The type that another table refers to.
    pub fn find_type(&mut self, name: &str) -> Result<u32, String> {
        match self.type_like(name) {
            Some(known) => Ok(*self.spellings.entry(name.into()).or_insert(known)),
            None if self.is_open() && self.listed_types().any(|own| is_slip(name, own)) => Err(format!(
                "there is no node type {}; the types with tables are {}. Correct the name, or give the new type a table of its ids",
                quoted(name),
                listed(self.listed_types())
            )),
            None if self.is_open() => self.declare_type(name),
            None => Err(format!(
                "there is no node type {}; the types are {}",
                quoted(name),
                listed(self.names.iter().map(String::as_str))
            )),
        }
    }

    /// The type that a table lists. Its name is no slip, however near to another it is.
    pub fn listed_type(&mut self, name: &str) -> Result<u32, String> {
        if self.is_open() && self.type_like(name).is_none() {
            self.declare_type(name)
        } else {
            self.find_type(name)
        }
    }

    fn listed_types(&self) -> impl Iterator<Item = &str> {
        self.names.iter().zip(&self.lists).filter(|own| own.1.is_some()).map(|own| own.0.as_str())
    }

    /// Names the types that only edges speak of, where others have tables.
    pub fn note_of_unlisted(&self) -> Option<String> {
        let unlisted =
            self.names.iter().zip(&self.lists).filter(|own| own.1.is_none()).map(|own| own.0.as_str());
        unlisted.clone().next().and(self.listed_types().next())?;
        let (unlisted, others) = (listed(unlisted), listed(self.listed_types()));
        Some(format!("node types that only the edges name: {unlisted}; those with tables are {others}"))
    }

    /// Takes the nodes so far for all that their types have.
    pub fn close(&mut self, file: &str) {
        self.lists.iter_mut().for_each(|list| _ = list.get_or_insert_with(|| file.into()));
    }

    pub fn get(&self, node_type: u32, id: &str) -> Option<u32> {
        self.by_id[node_type as usize].get(id).copied()
    }

    /// Whether an id names a node, if that is known yet.
    pub fn is_node(&self, id: &str) -> Option<bool> {
        let is_there = self.by_id.iter().any(|own| own.contains_key(cell::name(id)));
        (is_there || self.has_all_types).then_some(is_there)
    }

    /// The node that a `row` of a sheet names. It is new unless a file lists all those of its type.
    pub fn node(
        &mut self,
        node_type: Option<u32>,
        id: &str,
        sheet: &Sheet,
        row: usize,
    ) -> Result<u32, Error> {
        let node_type =
            node_type.map_or_else(|| self.type_of(id), Ok).map_err(|own| sheet.error_at(row, own))?;
        if let Some(node) = self.get(node_type, id) {
            return Ok(node);
        }
        if self.lists[node_type as usize].is_some() {
            return Err(sheet.error_at(row, self.lacks(node_type, id)));
        }
        check_growth(self.ids.len(), BYTES_PER_NODE).map_err(|_| Error::of_memory(&sheet.file))?;
        let node = self.ids.len() as u32;
        self.by_id[node_type as usize].insert(id.into(), node);
        self.ids.push(id.into());
        self.of_node.push(node_type);
        Ok(node)
    }

    pub fn lacks(&self, node_type: u32, id: &str) -> String {
        let (name, count) = (&self.names[node_type as usize], self.by_id[node_type as usize].len());
        let ids =
            self.ids.iter().zip(&self.of_node).filter(|own| *own.1 == node_type).map(|own| own.0.as_str());
        let file = self.lists[node_type as usize].as_deref().unwrap_or_default();
        let of_type = if name == NODE { String::new() } else { format!(" of type {}", quoted(name)) };
        format!(
            "node {} is not among the {count} nodes{of_type} in {file}, which are {}",
            quoted(id),
            listed(ids)
        )
    }

    /// For an id that comes without its type.
    fn type_of(&mut self, id: &str) -> Result<u32, String> {
        let mut owners = (0..self.names.len() as u32).filter(|&own| self.get(own, id).is_some());
        match (owners.next(), owners.next()) {
            (Some(only), None) => Ok(only),
            (Some(first), Some(second)) => {
                let [first, second] = [first, second].map(|own| quoted(&self.names[own as usize]));
                Err(format!(
                    "the types {first} and {second} both have a node {}; edges need the columns source_type and target_type, and other tables a column type",
                    quoted(id)
                ))
            }
            _ if self.lists.iter().all(Option::is_none) => self.declare_type(NODE),
            _ if self.names.len() == 1 => Ok(0),
            _ => {
                let types = listed(self.names.iter().map(String::as_str));
                Err(format!(
                    "node {} is not among the {} nodes of the types {types}",
                    quoted(id),
                    self.ids.len()
                ))
            }
        }
    }
}
