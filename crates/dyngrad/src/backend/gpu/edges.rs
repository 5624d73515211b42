//! A topology's edges on the GPU. They stay there for as long as it lives.

use dyngrad_gpu::{Edges, Gpu, Result};
use dyngrad_kernels::Domain;
use dyngrad_topology::Topology;
use dyngrad_topology::internal::attachments;

use crate::backend::edges;

struct Kept(Domain, Edges);

pub(super) fn edges_on(gpu: &Gpu, topologies: &[Topology], by: Domain) -> Result<Edges> {
    let upload = || gpu.edges(topologies.iter().map(|topology| edges(topology, by)), by);
    // Several graphs seldom meet in the same step again.
    let [topology] = topologies else { return upload() };
    let kept = &mut *attachments(topology);
    kept.retain(|any| any.downcast_ref().is_none_or(|Kept(_, edges)| edges.gpu() == gpu));
    match kept.iter().filter_map(|any| any.downcast_ref()).find(|Kept(order, _)| *order == by) {
        Some(Kept(_, edges)) => Ok(edges.clone()),
        None => upload().inspect(|edges| kept.push(Box::new(Kept(by, edges.clone())))),
    }
}
