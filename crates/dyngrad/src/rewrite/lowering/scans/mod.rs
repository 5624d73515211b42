//! Unrolls a batch of scans. Each node of the step becomes one for each position, with a row for each sequence that is still
//! going on, and what does not depend on the state is one batch for all positions. So planning takes about as long for the
//! batch as for its longest sequence.

mod group;
mod layout;

use group::{Group, Recorded, Sequence};
use layout::Level;
use rustc_hash::FxHashMap;

use super::{Entry, NONE};
use crate::base::memory::{extend, make_room};
use crate::plan::{Batches, Branch, LoweredTape, footprint};
use crate::tape::operations::{Columns, GatherRows, Products, Scan, ScanArg, ScanNode, ScanOutput};
use crate::tape::{Kind, NodeId, Nodes, Operation, Tape};

/// Scans whose early values have been lowered, and whose steps have not.
pub(super) struct Begun<'a> {
    scan: &'a Scan,
    pub branch: Option<Branch>,
    groups: Vec<Unrolled>,
}

struct Unrolled {
    group: Group,
    /// By value of the step, for the early ones that later ones read: its matrix at each position.
    early: Vec<Vec<NodeId>>,
    /// By value of the step: its matrix at this position.
    values: Vec<NodeId>,
    /// By part of the state that has nodes: its matrix after each position.
    states: Vec<Vec<NodeId>>,
}

/// Writes the nodes for scans.
pub(super) struct Unroller<'a, 'w> {
    pub tape: &'a Tape,
    pub lowered: &'w mut LoweredTape,
    pub entries: &'w mut [Entry],
    pub batches: &'w mut Batches,
}

impl<'a> Unroller<'a, '_> {
    /// Lowers what comes before the first steps. Each of the recorded `nodes` comes with its lowered arguments.
    pub(super) fn begin<'n>(
        &mut self,
        scan: &'a Scan,
        nodes: impl Iterator<Item = (NodeId, &'n [NodeId])>,
        shares_rows: bool,
        branch: Option<Branch>,
    ) -> Begun<'a> {
        let (tape, mut sequences, mut places) = (self.tape, Vec::new(), FxHashMap::default());
        for (node, args) in nodes {
            let place = match scan.node_count() {
                1 => sequences.len(),
                _ => *places.entry(node - tape.attributes(node)[0]).or_insert(sequences.len()),
            };
            if place == sequences.len() {
                let len = tape[tape.args(node)[scan.results.len()]].rows as usize;
                extend(&mut sequences, [Sequence { nodes: Nodes::new(), args: args.into(), len }]);
            }
            sequences[place].nodes.push(node);
        }
        let recorded = Recorded { tape, entries: shares_rows.then_some(&*self.entries) };
        let mut groups = Vec::from_iter(group::groups(recorded, scan, sequences).into_iter().map(|group| {
            let mut values = Vec::from_iter(group.sequences[0].args.iter().copied());
            values.resize(group.is_early.len(), NONE);
            Unrolled {
                early: vec![Vec::new(); values.len()],
                values,
                states: vec![Vec::new(); scan.node_count()],
                group,
            }
        }));
        self.early_values(scan, &mut groups);
        for position in 0..scan.args.len() {
            self.batch(&mut groups, None, |this, own| {
                if own.is_carried(scan, position) {
                    let leaders = &own.group.layout.leaders[own.group.layout.levels[0].rows.clone()];
                    own.values[position] = this.pick_arguments(scan, &own.group, position, leaders);
                }
            });
        }
        Begun { scan, branch, groups }
    }

    fn early_values(&mut self, scan: &Scan, groups: &mut [Unrolled]) {
        // By group and value: a matrix of the distinct inputs if they repeat, or else one for each position.
        let mut early = Vec::from_iter(groups.iter().map(|own| vec![Vec::new(); own.values.len()]));
        for value in 0..scan.args.len() + scan.step.len() {
            let mut all = early.iter_mut();
            self.batch(groups, None, |this, own| {
                let (Group { distinct, is_early, is_common, .. }, early) =
                    (&own.group, all.next().expect("each has some"));
                let is_made = is_common
                    .get(value)
                    .is_none_or(|&is_common| !is_common && own.is_read(scan, value, true));
                let spans = own.group.leaders_by_level().filter(|_| distinct.is_none());
                let spans = spans.chain(distinct.iter().map(|(firsts, _)| &firsts[..]));
                for (span, leaders) in spans.enumerate().take_while(|_| is_early[value] && is_made) {
                    let read = |arg: usize| early[arg].get(span).copied().unwrap_or(own.values[arg]);
                    let node = match value.checked_sub(scan.args.len()) {
                        Some(node) => this.step_node(&scan.step[node], own.origin(), read, leaders.len()),
                        None => this.pick_arguments(scan, &own.group, value, leaders),
                    };
                    extend(&mut early[value], [node]);
                }
            });
            let mut all = early.iter();
            self.batch(groups, None, |this, own| {
                let (Group { distinct, layout, is_early, .. }, early) =
                    (&own.group, &all.next().expect("each has some")[value]);
                let mut nodes = Vec::new();
                match (scan.args.get(value), distinct) {
                    _ if !is_early[value] || !own.is_read(scan, value, false) => {}
                    (Some(ScanArg::Sequence), _) => {
                        let pick = |leaders| this.pick_arguments(scan, &own.group, value, leaders);
                        extend(&mut nodes, own.group.leaders_by_level().map(pick));
                    }
                    (Some(_), _) => {}
                    (None, Some((_, places))) => {
                        let take = |level: &Level| {
                            this.take(scan, (own.origin(), value), early[0], &places[level.rows.clone()])
                        };
                        extend(&mut nodes, layout.levels.iter().map(take));
                    }
                    (None, None) => extend(&mut nodes, early.iter().copied()),
                }
                own.early[value] = nodes;
            });
        }
    }

    /// Lowers the steps, and the nodes that the scans were recorded as.
    pub(super) fn finish(&mut self, Begun { scan, branch, mut groups }: Begun<'_>) {
        groups.sort_by_key(|own| std::cmp::Reverse(own.group.layout.levels.len()));
        for time in 0..groups[0].group.layout.levels.len() {
            let count = groups.partition_point(|own| own.group.layout.levels.len() > time);
            self.step(scan, &mut groups[..count], time, branch);
        }
        for part in 0..scan.node_count() {
            self.batch(&mut groups, branch, |this, own| this.outputs(scan, own, part));
        }
    }

    fn step(&mut self, scan: &Scan, groups: &mut [Unrolled], time: usize, branch: Option<Branch>) {
        for value in 0..scan.args.len() + scan.step.len() {
            let addend = |this: &Self, own: &Unrolled| {
                if time == 0 { this.only_addend(scan, own, value) } else { None }
            };
            for own in &mut *groups {
                let (levels, origin) = (&own.group.layout.levels, own.origin());
                if let Some(&early) = own.early[value].get(time) {
                    own.values[value] = early;
                } else if let Some((source, first, width)) = addend(self, own) {
                    own.values[value] = self.lowered.push_columns(origin, source, first, width);
                } else if own.is_carried(scan, value) && levels[time].parents.is_none() {
                    own.values[value] =
                        self.lowered.push_rows(origin, own.values[value], levels[time].rows.len());
                }
            }
            self.batch(groups, branch, |this, own| {
                let level = &own.group.layout.levels[time];
                own.values[value] = match (value.checked_sub(scan.args.len()), &level.parents) {
                    (Some(node), _) if !own.group.is_early[value] && addend(this, own).is_none() => this
                        .step_node(&scan.step[node], own.origin(), |arg| own.values[arg], level.rows.len()),
                    (None, Some(parents)) if own.is_carried(scan, value) => {
                        this.take(scan, (own.origin(), value), own.values[value], parents)
                    }
                    _ => return,
                };
            });
        }
        for own in groups {
            let results: Nodes = scan.results.iter().map(|&result| own.values[result as usize]).collect();
            own.values[..results.len()].copy_from_slice(&results);
            own.states.iter_mut().zip(results).for_each(|(states, result)| extend(states, [result]));
        }
    }

    /// If a value is only products of a first state of zeros, added to some columns of a matrix: that, and its columns.
    fn only_addend(&self, scan: &Scan, own: &Unrolled, value: usize) -> Option<(NodeId, u32, u32)> {
        let &ScanNode { kind: Kind::Computed(signature), ref args, width, .. } =
            &scan.step[value.checked_sub(scan.args.len())?]
        else {
            return None;
        };
        let Operation::Products(Products { inputs, sums }) = &self.tape.signatures[signature].operation
        else {
            return None;
        };
        let is_zeros = |(input, _): &(Columns, u32)| {
            own.group.starts_from_zeros.get(args[input.arg] as usize) == Some(&true)
        };
        let start = *sums[0].addends.first()?;
        let mut next = start;
        let are_in_line = sums.iter().all(|sum| {
            let own = next;
            next.first += sum.width;
            sum.addends == [own]
        });
        let source = own.values[args[start.arg] as usize];
        let has_rows = own.group.is_common.get(args[start.arg] as usize) != Some(&true);
        (are_in_line && has_rows && inputs.iter().all(is_zeros)).then_some((source, start.first, width))
    }

    fn outputs(&mut self, scan: &Scan, Unrolled { group, states, .. }: &Unrolled, part: usize) {
        let mut attributes = Vec::new();
        for (Sequence { nodes, len, .. }, steps) in group.sequences.iter().zip(&group.steps) {
            let Some(&node) = nodes.iter().find(|&&node| self.tape.attributes(node) == [part as u32]) else {
                continue;
            };
            let times = if scan.output == ScanOutput::LastOfFirst { len - 1..*len } else { 0..*len };
            let rows = &group.layout.rows[steps.clone()][times.clone()];
            let places = (0..rows.len())
                .map(|row| scan.row_at(row, rows.len()))
                .flat_map(|time| [time as u32, rows[time]]);
            attributes.clear();
            extend(&mut attributes, [GatherRows::PICK].into_iter().chain(places));
            let (kind, sources) = (Kind::Computed(scan.gathers[part]), &states[part][times]);
            self.entries[node as usize].place =
                self.lowered.push_instead(self.tape, node, kind, sources, &attributes);
        }
    }

    /// Makes a batch of the computed nodes that `write` adds for the groups.
    fn batch(
        &mut self,
        groups: &mut [Unrolled],
        branch: Option<Branch>,
        mut write: impl FnMut(&mut Self, &mut Unrolled),
    ) {
        let first = self.lowered.len();
        groups.iter_mut().for_each(|own| write(self, own));
        let (lowered, nodes) = (&*self.lowered, first..self.lowered.len());
        let Some(signature) = nodes.clone().next().and_then(|node| lowered.signature(node)) else { return };
        let is_product = lowered.primitives.is_product(signature);
        let floats = nodes.clone().map(|node| footprint(lowered, node, lowered.args(node), is_product));
        self.batches.floats = floats.fold(self.batches.floats, u64::saturating_add);
        extend(&mut self.batches.nodes, [(nodes, branch)]);
    }

    fn step_node(
        &mut self,
        node: &ScanNode,
        origin: NodeId,
        read: impl Fn(usize) -> NodeId,
        count: usize,
    ) -> NodeId {
        let args: Nodes = node.args.iter().map(|&arg| read(arg as usize)).collect();
        let attributes: &[u32] = match node.kind {
            Kind::Part(column) => {
                return self.lowered.push_columns(origin, args[0], column, node.width);
            }
            Kind::Computed(own) if matches!(self.tape.signatures[own].operation, Operation::AlongAxis(_)) => {
                &[1]
            }
            _ => &[],
        };
        self.lowered.push_matrix(
            origin,
            node.kind,
            ([count as u32, node.width], node.dtype),
            &args,
            attributes,
        )
    }

    /// What each of the `leaders` reads of an argument.
    fn pick_arguments(
        &mut self,
        scan: &Scan,
        group: &Group,
        position: usize,
        leaders: &[[u32; 2]],
    ) -> NodeId {
        let (mut sources, mut attributes) = (Vec::new(), vec![GatherRows::PICK]);
        make_room(&mut sources, leaders.len());
        make_room(&mut attributes, 2 * leaders.len());
        for &[sequence, time] in leaders {
            let Sequence { args, len, .. } = &group.sequences[sequence as usize];
            sources.extend(Some(args[position]).filter(|arg| sources.last() != Some(arg)));
            let row =
                if scan.args[position] == ScanArg::Sequence { scan.row_at(time as usize, *len) } else { 0 };
            attributes.extend([sources.len() as u32 - 1, row as u32]);
        }
        self.pick(scan, (group.sequences[0].nodes[0], position), &sources, &attributes)
    }

    /// Some `rows` of a value's `matrix`.
    fn take(&mut self, scan: &Scan, value: (NodeId, usize), matrix: NodeId, rows: &[u32]) -> NodeId {
        let mut attributes = vec![GatherRows::PICK];
        make_room(&mut attributes, 2 * rows.len());
        rows.iter().for_each(|&row| attributes.extend([0, row]));
        self.pick(scan, value, &[matrix], &attributes)
    }

    fn pick(
        &mut self,
        scan: &Scan,
        (origin, value): (NodeId, usize),
        sources: &[NodeId],
        attributes: &[u32],
    ) -> NodeId {
        let source = self.lowered[sources[0]];
        let size = ([attributes.len() as u32 / 2, source.width], source.dtype());
        self.lowered.push_matrix(origin, Kind::Computed(scan.gathers[value]), size, sources, attributes)
    }
}

impl Unrolled {
    /// The recorded node that its work is put down to.
    fn origin(&self) -> NodeId {
        self.group.sequences[0].nodes[0]
    }

    /// Whether a value is read before the first position, or else at the positions.
    fn is_read(&self, scan: &Scan, value: usize, is_early: bool) -> bool {
        let mut nodes = scan.step.iter().zip(&self.group.is_early[scan.args.len()..]);
        nodes.any(|(node, &own)| own == is_early && node.args.contains(&(value as u32)))
            || (!is_early && scan.results.contains(&(value as u32)))
    }

    /// Whether a value is an argument with a row for each sequence, which goes from one position to the next.
    fn is_carried(&self, scan: &Scan, value: usize) -> bool {
        scan.args.get(value).is_some_and(|&role| role != ScanArg::Sequence)
            && !self.group.is_common[value]
            && self.is_read(scan, value, false)
    }
}
