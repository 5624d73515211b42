//! Each node after its predecessors.

use crate::error::{Result, fail};
use crate::{Frontiers, Topology};

/// The most nodes of a cycle that a message lists.
const LISTED: usize = 12;

impl Topology {
    /// The nodes in levels: first those that no edge enters, in order of id, and then each node one level
    /// after the last of its predecessors. A cycle is an error that names its nodes.
    pub fn topological_levels(&self) -> Result<Frontiers> {
        let count = self.one_sided("topological_levels")?;
        let (outgoing, mut waiting) = (self.outgoing(), self.in_degrees());
        let mut ids: Vec<u32> = (0..count as u32).filter(|&node| waiting[node as usize] == 0).collect();
        let (mut ends, mut done) = (Vec::new(), 0);
        while done < ids.len() {
            let level = done..ids.len();
            done = level.end;
            ends.push(done);
            for position in level {
                for &next in &outgoing.neighbors[outgoing.row(ids[position])] {
                    waiting[next as usize] -= 1;
                    if waiting[next as usize] == 0 {
                        ids.push(next);
                    }
                }
            }
        }
        if done < count {
            let cycle = self.cycle_among(&waiting);
            let listed: Vec<_> = cycle.iter().take(LISTED).map(u32::to_string).collect();
            let rest = if cycle.len() > LISTED {
                format!(" and {} more", cycle.len() - LISTED)
            } else {
                String::new()
            };
            fail!(Cycle, "topological_levels: the graph has a cycle: {}{rest}", listed.join(", "));
        }
        Ok(Frontiers { ids, ends })
    }

    /// A cycle, from its lowest node on. Each node that is still `waiting` has a predecessor that is too.
    fn cycle_among(&self, waiting: &[u32]) -> Vec<u32> {
        let (incoming, is_stuck) = (self.incoming(), |&node: &u32| waiting[node as usize] > 0);
        let (mut path, mut is_on_path) = (Vec::new(), vec![false; waiting.len()]);
        let mut next = (0..waiting.len() as u32).find(is_stuck);
        while let Some(node) = next.filter(|&node| !std::mem::replace(&mut is_on_path[node as usize], true)) {
            path.push(node);
            next = incoming.neighbors[incoming.row(node)].iter().copied().find(is_stuck);
        }
        let mut cycle = path.split_off(path.iter().position(|&node| Some(node) == next).unwrap_or(0));
        cycle.reverse();
        let lowest = (0..cycle.len()).min_by_key(|&position| cycle[position]).unwrap_or(0);
        cycle.rotate_left(lowest);
        cycle
    }
}
