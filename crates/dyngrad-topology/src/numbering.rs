//! Numbers some of a graph's nodes in the order they are met.

use dyngrad_kernels::prefetch_near;
use rustc_hash::FxHashMap;

use crate::Id;
use crate::error::Result;
use crate::id::{all_checked, within_limit};

/// Clearing this many entries of a table costs about as much as one look-up in a hash map.
const ENTRIES_PER_LOOKUP: usize = 16;
/// The table's entries are asked for so far ahead.
const NODES_AHEAD: usize = 32;

/// Numbers the `first` nodes by their places, and then any others as they are `met`. It gives the node that has each
/// number, and the number of each that was met.
pub fn number_nodes(node_count: usize, first: &[impl Id], met: &[impl Id]) -> Result<(Vec<u32>, Vec<u32>)> {
    const OPERATION: &str = "number_nodes";
    within_limit(OPERATION, "node", node_count.max(first.len().saturating_add(met.len())))?;
    let mut numbering =
        Numbering::starting_with(node_count, all_checked(OPERATION, "node", first, node_count)?);
    let mut numbers = all_checked(OPERATION, "node", met, node_count)?;
    numbering.renumber(&mut numbers);
    Ok((numbering.into_nodes(), numbers))
}

/// Its time and memory follow the nodes met and not the graph: it hashes until a table pays for itself.
pub(crate) struct Numbering {
    node_count: usize,
    nodes: Vec<u32>,
    index: Index,
}

enum Index {
    Hashed(FxHashMap<u32, u32>),
    /// One more than each node's number, and 0 for the nodes not met.
    Table(Vec<u32>),
}

impl Numbering {
    pub(crate) fn new(node_count: usize) -> Self {
        Self { node_count, nodes: Vec::new(), index: Index::Hashed(FxHashMap::default()) }
    }

    /// Numbers `nodes` by their positions. One that is repeated is found at its first.
    pub(crate) fn starting_with(node_count: usize, nodes: Vec<u32>) -> Self {
        let last_to_first = nodes.iter().enumerate().rev();
        let index = Index::Hashed(last_to_first.map(|(number, &node)| (node, number as u32)).collect());
        let mut numbering = Self { node_count, nodes, index };
        numbering.prepare_for(0);
        numbering
    }

    /// The node that has each number.
    pub(crate) fn nodes(&self) -> &[u32] {
        &self.nodes
    }

    pub(crate) fn into_nodes(self) -> Vec<u32> {
        self.nodes
    }

    #[inline]
    pub(crate) fn find(&self, node: u32) -> Option<u32> {
        match &self.index {
            Index::Hashed(numbers) => numbers.get(&node).copied(),
            Index::Table(table) => table[node as usize].checked_sub(1),
        }
    }

    /// Gives `node` the next number if it has none, and says whether it did.
    #[inline]
    pub(crate) fn insert(&mut self, node: u32) -> bool {
        let is_new = self.find(node).is_none();
        if is_new {
            self.renumber(&mut [node]);
        }
        is_new
    }

    /// Replaces each node by its number, giving the next ones to those that have none.
    pub(crate) fn renumber(&mut self, nodes: &mut [u32]) {
        self.prepare_for(nodes.len());
        let mut count = self.nodes.len();
        match &mut self.index {
            Index::Hashed(numbers) => {
                numbers.reserve(nodes.len());
                for node in nodes {
                    *node = *numbers.entry(*node).or_insert_with(|| {
                        self.nodes.push(*node);
                        self.nodes.len() as u32 - 1
                    });
                }
            }
            Index::Table(table) => {
                // Whether a node is new cannot be predicted, so each is written and only a new one kept.
                self.nodes.resize(count + nodes.len().min(self.node_count) + 1, 0);
                let (table, met) = (table.as_mut_slice(), self.nodes.as_mut_slice());
                for at in 0..nodes.len() {
                    let later = nodes[(at + NODES_AHEAD).min(nodes.len() - 1)];
                    prefetch_near(table.as_ptr().wrapping_add(later as usize));
                    let node = &mut nodes[at];
                    let entry = &mut table[*node as usize];
                    met[count] = *node;
                    count += usize::from(*entry == 0);
                    *entry = std::hint::select_unpredictable(*entry == 0, count as u32, *entry);
                    *node = *entry - 1;
                }
                self.nodes.truncate(count);
            }
        }
    }

    #[inline]
    fn prepare_for(&mut self, lookups: usize) {
        if let Index::Hashed(numbers) = &self.index
            && numbers.len() + lookups > self.node_count / ENTRIES_PER_LOOKUP
        {
            let mut table = vec![0; self.node_count];
            numbers.iter().for_each(|(&node, &number)| table[node as usize] = number + 1);
            self.index = Index::Table(table);
        }
    }
}
