//! Orders in which to visit a graph.

mod breadth_first;
mod depth_first;
mod frontiers;
mod topological;

pub use depth_first::DepthFirstEvent;
pub use frontiers::Frontiers;
