//! Nodes by their distance from some starts.

use crate::error::Result;
use crate::id::checked;
use crate::numbering::Numbering;
use crate::{Frontiers, Id, Topology};

impl Topology {
    /// The nodes that can be reached from `starts`, by their distance from the nearest.
    ///
    /// The first frontier is the starts, each once. Later ones list nodes as they are found, going through
    /// the frontier before and each node's outgoing edges in order.
    pub fn breadth_first_nodes(&self, starts: &[impl Id]) -> Result<Frontiers> {
        self.breadth_first("breadth_first_nodes", starts, drop)
    }

    /// The edge that found each node of [`breadth_first_nodes`](Self::breadth_first_nodes). There is no
    /// frontier for the starts.
    pub fn breadth_first_edges(&self, starts: &[impl Id]) -> Result<Frontiers> {
        let mut ids = Vec::new();
        let nodes = self.breadth_first("breadth_first_edges", starts, |edge| ids.push(edge))?;
        Ok(Frontiers { ids, ends: nodes.ends.iter().skip(1).map(|end| end - nodes.ends[0]).collect() })
    }

    fn breadth_first(
        &self,
        operation: &str,
        starts: &[impl Id],
        mut follow: impl FnMut(u32),
    ) -> Result<Frontiers> {
        let count = self.one_sided(operation)?;
        let mut found = Numbering::new(count);
        for &start in starts {
            found.insert(checked(operation, "node", start, count)?);
        }
        let (outgoing, mut ends, mut done) = (self.outgoing(), Vec::new(), 0);
        while done < found.nodes().len() {
            let frontier = done..found.nodes().len();
            done = frontier.end;
            ends.push(done);
            for position in frontier {
                for place in outgoing.row(found.nodes()[position]) {
                    if found.insert(outgoing.neighbors[place]) {
                        follow(outgoing.edges[place]);
                    }
                }
            }
        }
        Ok(Frontiers { ids: found.into_nodes(), ends })
    }
}
