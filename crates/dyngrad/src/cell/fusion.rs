//! Fuses a trace's elementwise operations into as few formulas as can be, and lets formulas and
//! products read slices in place.

use std::collections::BTreeMap;

use petgraph::unionfind::UnionFind;

use super::trace::{Action, Item, ItemId, Source, Trace, position_in};
use crate::ops::{Formula, Operation, Primitive, Role};

pub(super) fn fuse(trace: &mut Trace) {
    let groups = groups(trace);
    let mut group_of = vec![usize::MAX; trace.items.len()];
    for (group, members) in groups.iter().enumerate() {
        members.iter().for_each(|&member| group_of[member] = group);
    }
    let mut escapes = vec![false; trace.items.len()];
    trace.results.iter().for_each(|&result| escapes[result] = true);
    for (id, item) in trace.items.iter().enumerate() {
        item.sources.iter().for_each(|source| escapes[source.item] |= group_of[source.item] != group_of[id]);
    }
    for members in &groups {
        let results: Vec<_> = members.iter().copied().filter(|&member| escapes[member]).collect();
        // Scalars have no axis along which to lie side by side.
        if results.len() == 1 || !trace.items[members[0]].shape.is_empty() {
            let (formula, sources) = formula(trace, members, &results);
            trace.combine(&results, Action::Map(formula), sources);
        }
    }
    read_slices_in_place(trace);
    trace.compact();
}

/// Sets of connected elementwise items of one shape, such that no path leaves a set and comes back.
fn groups(trace: &Trace) -> Vec<Vec<ItemId>> {
    let items = &trace.items;
    // What passes no gradient stays a node of its own, so that the backward pass can stop there.
    let fusable =
        |item: &Item| item.per_call && matches!(item.role(), Role::Map(map) if map.passes_gradient());
    let joins =
        |a: ItemId, b: ItemId| fusable(&items[a]) && fusable(&items[b]) && items[a].shape == items[b].shape;
    let edges = || {
        (0..items.len()).rev().flat_map(|id| items[id].sources.iter().map(move |source| (source.item, id)))
    };
    // The most breaks between an item and a result. Counting from that end runs each item as late as it can be.
    let mut breaks = vec![0; items.len()];
    for (source, reader) in edges() {
        breaks[source] = usize::max(breaks[source], breaks[reader] + usize::from(!joins(source, reader)));
    }
    let mut sets = UnionFind::<usize>::new(items.len());
    for (source, reader) in
        edges().filter(|&(source, reader)| joins(source, reader) && breaks[source] == breaks[reader])
    {
        sets.union(source, reader);
    }
    let mut groups: BTreeMap<usize, Vec<ItemId>> = BTreeMap::new();
    for id in (0..items.len()).filter(|&id| fusable(&items[id])) {
        groups.entry(sets.find(id)).or_default().push(id);
    }
    groups.into_values().collect()
}

fn formula(trace: &Trace, members: &[ItemId], results: &[ItemId]) -> (Formula, Vec<Source>) {
    let (mut formula, mut sources, mut line_of) = (Formula::default(), Vec::new(), BTreeMap::new());
    for &member in members {
        let item = &trace.items[member];
        let Role::Map(map) = item.role() else { unreachable!("groups hold elementwise items") };
        let mut lines = Vec::new();
        for &operation in &map.formula.lines {
            lines.push(match operation {
                Operation::Input(input) => *line_of.entry(item.sources[input].item).or_insert_with(|| {
                    formula.push(match &trace.items[item.sources[input].item].action {
                        Action::Input(data)
                            if data.len() == 1 && !trace.results.contains(&item.sources[input].item) =>
                        {
                            Operation::Constant(data[0])
                        }
                        _ => Operation::Input(position_in(&mut sources, item.sources[input])),
                    })
                }),
                Operation::Constant(_) => formula.push(operation),
                Operation::Unary(function, a) => formula.push(Operation::Unary(function, lines[a])),
                Operation::Binary(function, a, b) => {
                    formula.push(Operation::Binary(function, lines[a], lines[b]))
                }
            });
        }
        line_of.insert(member, lines[map.formula.results[0]]);
    }
    formula.results = results.iter().map(|result| line_of[result]).collect();
    (formula, sources)
}

/// Points the sources of formulas and products past slices of the last axis, which then need no node.
fn read_slices_in_place(trace: &mut Trace) {
    for id in 0..trace.items.len() {
        if !matches!(trace.items[id].action, Action::Map(_) | Action::Product(_)) {
            continue;
        }
        for position in 0..trace.items[id].sources.len() {
            while let Some(source) = source_behind(trace, trace.items[id].sources[position]) {
                trace.items[id].sources[position] = source;
            }
        }
    }
}

fn source_behind(trace: &Trace, source: Source) -> Option<Source> {
    let view = &trace.items[source.item];
    // A slice that is a result keeps its readers, so that its gradient can be read. Shared ones may be weights.
    let offset = match view.action {
        Action::Part => view.sources[0].column,
        Action::Slice { axis, start }
            if axis + 1 == view.shape.len() && view.per_call && !trace.results.contains(&source.item) =>
        {
            start as u32
        }
        _ => return None,
    };
    Some(Source { item: view.sources[0].item, column: source.column + offset, ..source })
}
