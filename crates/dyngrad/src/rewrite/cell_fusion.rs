//! Fuses a trace's elementwise operations into as few formulas as can be.
//!
//! A trace is rewritten once and shows all its readers, so a formula may share values and have several results.

use std::collections::BTreeMap;

use petgraph::unionfind::UnionFind;

use super::formula::FormulaBuilder;
use super::trace::{Replacement, Trace};
use crate::base::error::Result;
use crate::tape::{NodeId, Operation};

pub(super) fn fuse(trace: &Trace) -> Result<Trace> {
    let (tape, groups) = (&trace.tape, groups(trace));
    let mut group_of = vec![usize::MAX; tape.len() as usize];
    for (group, members) in groups.iter().enumerate() {
        members.iter().for_each(|&member| group_of[member as usize] = group);
    }
    let mut escapes = vec![false; tape.len() as usize];
    trace.results.iter().for_each(|&result| escapes[result as usize] = true);
    for node in 0..tape.len() {
        for &arg in tape.args(node) {
            escapes[arg as usize] |= group_of[arg as usize] != group_of[node as usize];
        }
    }
    let constant = |node: NodeId| match tape.data(node) {
        &[value] if !trace.results.contains(&node) => Some(value),
        _ => None,
    };
    let replacement = |members: &Vec<NodeId>| {
        let results: Vec<_> = members.iter().copied().filter(|&member| escapes[member as usize]).collect();
        // Scalars have no axis along which to lie side by side.
        (results.len() == 1 || tape[members[0]].rank() > 0).then(|| {
            let mut builder = FormulaBuilder::default();
            builder.build(tape, members, &results, constant);
            Replacement { results, operation: builder.fused.into(), args: builder.args }
        })
    };
    trace.rewritten(&Vec::from_iter(groups.iter().filter_map(replacement)))
}

/// Sets of connected elementwise nodes of one shape, such that no path leaves a set and comes back.
fn groups(trace: &Trace) -> Vec<Vec<NodeId>> {
    let (tape, depends) = (&trace.tape, trace.dependence());
    // What passes no gradient stays a node of its own, so that the backward pass can stop there.
    let fusable = |node: NodeId| {
        depends[node as usize].on_call && tape.operation(node).and_then(Operation::fusable).is_some()
    };
    let joins = |a: NodeId, b: NodeId| fusable(a) && fusable(b) && tape.same_shape(a, b);
    let edges = || (0..tape.len()).rev().flat_map(|node| tape.args(node).iter().map(move |&arg| (arg, node)));
    // The most breaks between a node and a result. Counting from that end runs each node as late as it can be.
    let mut breaks = vec![0; tape.len() as usize];
    for (arg, reader) in edges() {
        breaks[arg as usize] =
            usize::max(breaks[arg as usize], breaks[reader as usize] + usize::from(!joins(arg, reader)));
    }
    let mut sets = UnionFind::<NodeId>::new(tape.len() as usize);
    for (arg, reader) in edges() {
        if joins(arg, reader) && breaks[arg as usize] == breaks[reader as usize] {
            sets.union(arg, reader);
        }
    }
    let mut groups: BTreeMap<NodeId, Vec<NodeId>> = BTreeMap::new();
    for node in (0..tape.len()).filter(|&node| fusable(node)) {
        groups.entry(sets.find(node)).or_default().push(node);
    }
    groups.into_values().collect()
}
