//! Orders in which to visit a graph.

mod breadth_first;
mod depth_first;
mod frontiers;
mod topological;

pub use depth_first::{DepthFirstEvent, depth_first_reports};
pub use frontiers::Frontiers;
