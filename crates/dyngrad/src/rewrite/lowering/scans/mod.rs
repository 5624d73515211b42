//! Unrolls a batch of scans. Each node of the step becomes one for each position, with a row for each sequence that is still
//! going on, and what does not depend on the state becomes one for all positions. So planning takes about as long for the
//! batch as for its longest sequence.

mod group;
mod layout;

use group::{Group, Recorded, Sequence};
use rustc_hash::FxHashMap;

use super::{Entry, NONE};
use crate::base::memory::extend;
use crate::plan::{Batches, Branch, LoweredTape, footprint};
use crate::tape::operations::{GatherRows, Scan, ScanArg, ScanNode, ScanOutput};
use crate::tape::{Kind, NodeId, Nodes, Operation, Tape};

/// Scans whose early values have been lowered, and whose steps have not.
pub(super) struct Begun<'a> {
    scan: &'a Scan,
    pub branch: Option<Branch>,
    groups: Vec<Unrolled>,
}

struct Unrolled {
    group: Group,
    /// By value of the step, for the early ones that later ones read: the rows of all levels.
    packed: Vec<NodeId>,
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
                packed: vec![NONE; values.len()],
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
        let is_read = |own: &Unrolled, value: usize, by_early: bool| {
            let mut readers = scan.step.iter().zip(&own.group.is_early[scan.args.len()..]);
            readers.any(|(node, &is_early)| is_early == by_early && node.args.contains(&(value as u32)))
                || (!by_early && scan.results.contains(&(value as u32)))
        };
        for value in 0..scan.args.len() + scan.step.len() {
            self.batch(groups, None, |this, own| {
                let Group { distinct, layout, is_early, is_common, .. } = &own.group;
                let leaders = distinct.as_ref().map_or(&layout.leaders, |(firsts, _)| firsts);
                own.values[value] = match value.checked_sub(scan.args.len()) {
                    _ if !is_early[value] => return,
                    Some(node) => this.step_node(&scan.step[node], own, leaders.len()),
                    None if is_common[value] || !is_read(own, value, true) => return,
                    None => this.pick_arguments(scan, &own.group, value, leaders),
                };
            });
            self.batch(groups, None, |this, own| {
                let Group { distinct, layout, is_early, .. } = &own.group;
                own.packed[value] = match (scan.args.get(value), distinct) {
                    _ if !is_early[value] || !is_read(own, value, false) => return,
                    (Some(ScanArg::Sequence), _) => {
                        this.pick_arguments(scan, &own.group, value, &layout.leaders)
                    }
                    (Some(_), _) => return,
                    (None, Some((_, places))) => this.take(scan, own, value, places),
                    (None, None) => own.values[value],
                };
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
            for own in &mut *groups {
                let (levels, origin) = (&own.group.layout.levels, own.origin());
                let rows = &levels[time].rows;
                if own.packed[value] != NONE {
                    own.values[value] =
                        self.lowered.push_rows(origin, own.packed[value], rows.start, rows.len());
                } else if own.is_carried(scan, value) && levels[time].parents.is_none() {
                    own.values[value] = self.lowered.push_rows(origin, own.values[value], 0, rows.len());
                }
            }
            self.batch(groups, branch, |this, own| {
                let level = &own.group.layout.levels[time];
                own.values[value] = match (value.checked_sub(scan.args.len()), &level.parents) {
                    (Some(node), _) if !own.group.is_early[value] => {
                        this.step_node(&scan.step[node], own, level.rows.len())
                    }
                    (None, Some(parents)) if own.is_carried(scan, value) => {
                        this.take(scan, own, value, parents)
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

    fn step_node(&mut self, node: &ScanNode, own: &Unrolled, count: usize) -> NodeId {
        let args: Nodes = node.args.iter().map(|&arg| own.values[arg as usize]).collect();
        let attributes: &[u32] = match node.kind {
            Kind::Part(column) => {
                return self.lowered.push_columns(own.origin(), args[0], column, node.width);
            }
            Kind::Computed(own) if matches!(self.tape.signatures[own].operation, Operation::AlongAxis(_)) => {
                &[1]
            }
            _ => &[],
        };
        self.lowered.push_matrix(
            own.origin(),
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
        let (mut sources, mut places, mut attributes) =
            (Vec::new(), vec![NONE; group.sequences.len()], vec![GatherRows::PICK]);
        for &[sequence, time] in leaders {
            let (Sequence { args, len, .. }, place) =
                (&group.sequences[sequence as usize], &mut places[sequence as usize]);
            if *place == NONE {
                sources.extend(Some(args[position]).filter(|arg| sources.last() != Some(arg)));
                *place = sources.len() as u32 - 1;
            }
            let row =
                if scan.args[position] == ScanArg::Sequence { scan.row_at(time as usize, *len) } else { 0 };
            extend(&mut attributes, [*place, row as u32]);
        }
        self.pick(scan, (group.sequences[0].nodes[0], position), &sources, &attributes)
    }

    /// Some `rows` of a value.
    fn take(&mut self, scan: &Scan, own: &Unrolled, value: usize, rows: &[u32]) -> NodeId {
        let mut attributes = vec![GatherRows::PICK];
        extend(&mut attributes, rows.iter().flat_map(|&row| [0, row]));
        self.pick(scan, (own.origin(), value), &[own.values[value]], &attributes)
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

    /// Whether a value is an argument with a row for each sequence, which goes from one position to the next.
    fn is_carried(&self, scan: &Scan, value: usize) -> bool {
        let is_late =
            |(node, &is_early): (&ScanNode, &bool)| !is_early && node.args.contains(&(value as u32));
        scan.args.get(value).is_some_and(|&role| role != ScanArg::Sequence)
            && !self.group.is_common[value]
            && (scan.step.iter().zip(&self.group.is_early[scan.args.len()..]).any(is_late)
                || scan.results.contains(&(value as u32)))
    }
}
