//! Messages and edges grouped by the degree of their nodes, for reducers that users write.

use anyhow::{Result, ensure};
use dyngrad_topology::DegreeBucket;
use dyngrad_topology::internal::group_by_degree;

use crate::abi::{Registry, Vector};
use crate::arrays::{Array, Ids};

pub(super) fn register(registry: &mut Registry) {
    registry
        .under("runtime.degree_bucketing.")
        .add("_CAPI_DGLDegreeBucketing", messages)
        .add("_CAPI_DGLGroupEdgeByNodeDegree", edges);
}

fn counts(buckets: &[DegreeBucket], count: impl Fn(&DegreeBucket) -> usize) -> Result<Array> {
    Array::of(buckets.iter().map(|bucket| count(bucket) as i64))
}

/// `ids`, which has an entry for each edge, in the buckets' order.
fn reordered(buckets: &[DegreeBucket], ids: &[i64]) -> Result<Array> {
    let edges = buckets.iter().flat_map(DegreeBucket::edges);
    Array::of_shape(vec![ids.len()], edges.map(|&edge| ids[edge as usize]))
}

fn messages(ids: Ids, targets: Ids, receivers: Ids) -> Result<Vector> {
    ensure!(
        ids.len() == targets.len(),
        "there are {} messages but {} destinations",
        ids.len(),
        targets.len()
    );
    let mut buckets = group_by_degree(&targets, &receivers)?;
    // The front end looks for the nodes without messages at the end.
    let idle = usize::from(buckets.first().is_some_and(|bucket| bucket.degree() == 0));
    buckets.rotate_left(idle);
    Ok(Vector::from([
        counts(&buckets, DegreeBucket::degree)?,
        Array::joined(buckets.iter().map(DegreeBucket::nodes))?,
        counts(&buckets, |bucket| bucket.nodes().len())?,
        reordered(&buckets, &ids)?,
        counts(&buckets[..buckets.len() - idle], |bucket| bucket.edges().len())?,
    ]))
}

fn edges(lists: [Ids; 3]) -> Result<Vector> {
    let lengths = lists.each_ref().map(|list| list.len());
    ensure!(lengths == [lengths[0]; 3], "the arrays have the lengths {lengths:?}; expected equal ones");
    let buckets = group_by_degree(&lists[0], &[0; 0])?;
    let [own, others, ids] = lists.map(|list| reordered(&buckets, &list));
    let (degrees, sizes) =
        (counts(&buckets, DegreeBucket::degree), counts(&buckets, |bucket| bucket.edges().len()));
    Ok([degrees?, own?, others?, ids?, sizes?].into())
}
