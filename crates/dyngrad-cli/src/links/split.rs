//! Which edges are learnt from, which choose the best epoch, and which measure the model.
//!
//! The unit is the pair of nodes. All edges between two nodes share their part, whatever their direction and relation,
//! so no copy, reverse or inverse of a held-out edge stays behind.

use dyngrad_data::graphs::{GraphSet, Part, Types};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::learnt::LearntPairs;

/// One pair in this many is drawn for the test part, and for the dev part.
const ONE_IN: [usize; 2] = [10, 20];

pub fn unordered([first, second]: [u32; 2]) -> [u32; 2] {
    [first.min(second), first.max(second)]
}

/// Draws pairs by a hash of their ids. So a pair keeps its part if rows are reordered, added or removed.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Draw {
    pub seed: u64,
    /// Hashes below the first are in the test part, and others below the second in the dev part.
    bounds: [u64; 2],
}

/// SplitMix64's mixing. Saved models depend on it, so it must stay as it is.
fn mix(value: u64) -> u64 {
    let value = value.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}

/// A hash of a node's type and id, which no order of the rows changes.
pub fn node_hash(set: &GraphSet, types: &Types, seed: u64, node: u32) -> u64 {
    let (own_type, id) = (types.of_node[node as usize], &set.nodes.ids[node as usize]);
    id.bytes().fold(mix(mix(seed) ^ u64::from(own_type)), |hash, byte| mix(hash ^ u64::from(byte)))
}

/// From the hashes of its two nodes, in either order.
pub fn pair_hash([first, second]: [u64; 2]) -> u64 {
    // JSON readers keep 53 bits of a number.
    mix(mix(first.min(second)) ^ first.max(second)) >> 11
}

/// The pairs that edges to be predicted join.
pub struct Pairs<'a> {
    set: &'a GraphSet,
    types: &'a Types,
    /// The last part that the files give to any edge of each.
    given: FxHashMap<[u32; 2], Part>,
}

impl<'a> Pairs<'a> {
    pub fn new(set: &'a GraphSet, types: &'a Types, is_predicted: &[bool]) -> Self {
        let mut given = FxHashMap::default();
        for (edge, (&ends, &relation)) in set.ends.iter().zip(&types.of_edge).enumerate() {
            let part = given_part(set, edge);
            if ends[0] != ends[1] && (is_predicted[relation as usize] || part != Part::Train) {
                let own = given.entry(unordered(ends)).or_insert(part);
                *own = part.max(*own);
            }
        }
        Self { set, types, given }
    }

    fn hash(&self, seed: u64, ends: [u32; 2]) -> u64 {
        pair_hash(ends.map(|node| node_hash(self.set, self.types, seed, node)))
    }

    fn gives(&self, part: Part) -> bool {
        self.given.values().any(|&own| own == part)
    }

    /// Draws the parts that the files do not give from the training pairs. At least one of those stays.
    pub fn draw(&self, seed: u64) -> Draw {
        let free = self.given.iter().filter(|own| *own.1 == Part::Train);
        let mut hashes: Vec<_> = free.map(|(&ends, _)| self.hash(seed, ends)).collect();
        hashes.sort_unstable();
        let mut drawn = 0;
        let bounds = [(Part::Test, ONE_IN[0]), (Part::Dev, ONE_IN[1])].map(|(part, one_in)| {
            let count = if self.gives(part) { 0 } else { ((hashes.len() + one_in / 2) / one_in).max(1) };
            drawn = (drawn + count).min(hashes.len().saturating_sub(1));
            if drawn == 0 { 0 } else { hashes[drawn] }
        });
        Draw { seed, bounds }
    }

    /// The part of each pair that is held out.
    pub fn held_out(&self, draw: Draw) -> FxHashMap<[u32; 2], Part> {
        // A part that the files give holds nothing else.
        let is_drawn = [Part::Test, Part::Dev].map(|part| !self.gives(part));
        let part = |(&ends, &given): (&[u32; 2], &Part)| match draw
            .bounds
            .map(|bound| self.hash(draw.seed, ends) < bound)
        {
            _ if given != Part::Train => Some((ends, given)),
            [true, _] => is_drawn[0].then_some((ends, Part::Test)),
            [false, true] => is_drawn[1].then_some((ends, Part::Dev)),
            [false, false] => None,
        };
        self.given.iter().filter_map(part).collect()
    }

    /// The pairs that training sees, as links or as messages.
    pub fn learnt(&self, draw: Draw) -> LearntPairs {
        let held_out = self.held_out(draw);
        let seen = self
            .set
            .ends
            .iter()
            .filter(|&&ends| ends[0] != ends[1] && !held_out.contains_key(&unordered(ends)));
        LearntPairs::new(seen.map(|&ends| self.hash(draw.seed, ends)).collect())
    }

    /// How each part comes about, for the user.
    pub fn origin(&self) -> &'static str {
        match [Part::Dev, Part::Test].map(|part| self.gives(part)) {
            [true, true] => "as the data gives it",
            [false, false] => "drawn with --seed",
            [false, true] => "as the data gives it, with dev edges drawn with --seed",
            [true, false] => "as the data gives it, with test edges drawn with --seed",
        }
    }
}

/// An edge that the files give no part is for training.
pub fn given_part(set: &GraphSet, edge: usize) -> Part {
    set.edges.split.as_ref().and_then(|own| own[edge]).unwrap_or(Part::Train)
}
