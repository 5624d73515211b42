//! Depth-first searches that advance together.

use std::ops::Range;

use crate::error::Result;
use crate::id::{all_checked, push_within_limit, room_for};
use crate::numbering::Numbering;
use crate::{Frontiers, Id, Topology};

/// What a depth-first search does with an edge, whose id it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DepthFirstEvent {
    /// Follows it to a new node.
    Enter(u32),
    /// Comes back over it, having finished that node.
    Return(u32),
    /// Passes it by, because its target was found before.
    NonTree(u32),
}

impl Topology {
    /// The edges that lead a depth-first search to new nodes, trying each node's outgoing edges in order.
    ///
    /// Each of the `starts` has a search of its own, as for the trees of a batch. Frontier `i` holds the
    /// `i`th edge of every search that has so many, in the order of the starts.
    pub fn depth_first_edges(&self, starts: &[impl Id]) -> Result<Frontiers> {
        self.depth_first("depth_first_edges", starts, |event| match event {
            DepthFirstEvent::Enter(edge) => Some(edge),
            DepthFirstEvent::Return(_) | DepthFirstEvent::NonTree(_) => None,
        })
    }

    /// As [`depth_first_edges`](Self::depth_first_edges), with a step for every event.
    pub fn depth_first_events(&self, starts: &[impl Id]) -> Result<Frontiers<DepthFirstEvent>> {
        self.depth_first("depth_first_events", starts, Some)
    }

    fn depth_first<T: Copy>(
        &self,
        operation: &str,
        starts: &[impl Id],
        report: impl Fn(DepthFirstEvent) -> Option<T>,
    ) -> Result<Frontiers<T>> {
        let (mut reports, mut searches) = (Vec::new(), Vec::new());
        for start in all_checked(operation, "node", starts, self.one_sided(operation)?)? {
            let first = reports.len();
            for reported in self.search_from(start).filter_map(&report) {
                push_within_limit(operation, "step", &mut reports, reported)?;
            }
            searches.push(first..reports.len());
        }
        interleaved(operation, &reports, searches)
    }

    fn search_from(&self, start: u32) -> impl Iterator<Item = DepthFirstEvent> {
        let (outgoing, mut found) = (self.outgoing(), Numbering::new(self.node_count()));
        found.insert(start);
        // For each node on the path, the edge that entered it and the places of its untried edges.
        let mut path = vec![(None, outgoing.row(start))];
        std::iter::from_fn(move || {
            let Some(place) = path.last_mut()?.1.next() else {
                return path.pop()?.0.map(DepthFirstEvent::Return);
            };
            let (edge, next) = (outgoing.edges[place], outgoing.neighbors[place]);
            if !found.insert(next) {
                return Some(DepthFirstEvent::NonTree(edge));
            }
            path.push((Some(edge), outgoing.row(next)));
            Some(DepthFirstEvent::Enter(edge))
        })
    }
}

/// [`Topology::depth_first_events`], with a step for just the events that `report` has something to say of.
pub fn depth_first_reports<T: Copy>(
    topology: &Topology,
    starts: &[impl Id],
    report: impl Fn(DepthFirstEvent) -> Option<T>,
) -> Result<Frontiers<T>> {
    topology.depth_first("depth_first_events", starts, report)
}

/// The first entry of each of the `lists`, then the second, and so on.
fn interleaved<T: Copy>(
    operation: &str,
    entries: &[T],
    mut lists: Vec<Range<usize>>,
) -> Result<Frontiers<T>> {
    let (mut ids, mut ends) = (room_for(operation, "step", entries.len())?, Vec::new());
    while ids.len() < entries.len() {
        lists.retain_mut(|list| list.next().map(|position| ids.push(entries[position])).is_some());
        ends.push(ids.len());
    }
    Ok(Frontiers { ids, ends })
}
