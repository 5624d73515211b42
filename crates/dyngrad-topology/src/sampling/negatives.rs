//! Pairs of nodes that no edge joins.

use rustc_hash::FxHashSet;

use super::draws::{Draws, Purpose};
use crate::error::{Result, fail};
use crate::id::room_for;
use crate::parts::Member;
use crate::queries::connecting;
use crate::{Topology, TopologyKind};

const OPERATION: &str = "sample_negative_edges";

type Pair = (u32, u32);

impl Topology {
    /// A graph on the same nodes with `count` edges that this one lacks, or all of those if there are fewer.
    ///
    /// They are chosen uniformly without replacement, and sorted by source and target. In an
    /// ordinary graph none is a self-loop. Direction matters: sample
    /// from [`bidirected`](Self::bidirected) to avoid the reverses of edges too. In a batch each stays
    /// within a member, and the result is a batch.
    pub fn sample_negative_edges(&self, count: usize, seed: u64) -> Result<Self> {
        let pair_count: u64 = self.parts().members().map(|member| pairs_in(&member)).sum();
        let count = pair_count.min(count as u64) as usize;
        let mut pairs = room_for(OPERATION, "edge", count)?;
        let draws = Draws::new(seed, Purpose::Negatives, 0);
        // Guesses must succeed half the time. Otherwise there are few enough pairs to list.
        let unavailable = self.edge_count() as u64 + self.node_count() as u64 + count as u64;
        if pair_count >= 2 * unavailable {
            self.guess_absent(count, draws, &mut pairs)?;
        } else {
            self.choose_absent(count, draws, &mut pairs);
        }
        pairs.sort_unstable();
        let (sources, targets) = pairs.into_iter().unzip();
        Ok(self.with_edges(sources, targets))
    }

    fn may_join(&self, (source, target): Pair) -> bool {
        source != target || self.kind() != TopologyKind::Ordinary
    }

    fn guess_absent(&self, count: usize, mut draws: Draws, pairs: &mut Vec<Pair>) -> Result<()> {
        let (mut members, mut pair_count) = (Vec::new(), 0);
        for member in self.parts().members() {
            pair_count += pairs_in(&member);
            members.push((pair_count, member));
        }
        let mut chosen = FxHashSet::default();
        if chosen.try_reserve(count).is_err() {
            fail!(Memory, "{OPERATION}: {count} edges do not fit in memory");
        }
        while pairs.len() < count {
            let drawn = draws.below_wide(pair_count);
            let (_, Member { sources, targets, .. }) =
                &members[members.partition_point(|&(end, _)| end <= drawn)];
            let pair = [sources, targets].map(|nodes| nodes.get(draws.below(nodes.len() as u32))).into();
            if self.may_join(pair) && connecting(self, pair).next().is_none() && chosen.insert(pair) {
                pairs.push(pair);
            }
        }
        Ok(())
    }

    /// Reservoir sampling, over all the absent pairs.
    fn choose_absent(&self, count: usize, mut draws: Draws, pairs: &mut Vec<Pair>) {
        let (outgoing, mut last_source, mut seen) = (self.outgoing(), vec![None; self.target_count()], 0);
        for Member { sources, targets, .. } in self.parts().members() {
            for source in sources {
                for &target in &outgoing.neighbors[outgoing.row(source)] {
                    last_source[target as usize] = Some(source);
                }
                let absent = targets.clone().filter(|&target| last_source[target as usize] != Some(source));
                for pair in absent.map(|target| (source, target)).filter(|&pair| self.may_join(pair)) {
                    seen += 1;
                    if pairs.len() < count {
                        pairs.push(pair);
                        continue;
                    }
                    let place = draws.below_wide(seen);
                    if place < count as u64 {
                        pairs[place as usize] = pair;
                    }
                }
            }
        }
    }
}

fn pairs_in(member: &Member<'_>) -> u64 {
    member.sources.len() as u64 * member.targets.len() as u64
}
