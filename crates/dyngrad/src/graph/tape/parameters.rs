//! The nodes that stand for parameters, and the weights that they mean.

use super::{Kind, Mark, NodeId, Tape};
use crate::backend::Snapshot;
use crate::base::error::Result;
use crate::params::Parameter;

pub(super) struct Slot {
    index: u32,
    /// The stretch, and the parameter's revision, for which the nodes below hold.
    moment: (u64, u64),
    /// For the parameter's value, and for its table.
    nodes: [Option<NodeId>; 2],
    /// A lookup of one entry. The next ones differ from it only in the entry.
    lookup: Option<NodeId>,
    /// The last snapshot of the table in this revision. Lookups that share one can share a step.
    entries: Option<u32>,
}

impl Tape {
    /// The node for a parameter's value, or for looking up its entries.
    pub(crate) fn parameter(&mut self, parameter: &Parameter, as_table: bool) -> Result<NodeId> {
        let slot = self.slot(parameter);
        if let Some(node) = slot.nodes[usize::from(as_table)] {
            return Ok(node);
        }
        let (index, moment) = (slot.index, slot.moment);
        let node = self.push_parameter(index, parameter, as_table)?;
        // Another thread may have changed the parameter meanwhile.
        let slot = self.slot(parameter);
        if (slot.index, slot.moment) == (index, moment) {
            slot.nodes[usize::from(as_table)] = Some(node);
        }
        Ok(node)
    }

    /// A node for a parameter's value that no other use of it gets.
    pub(in crate::graph) fn parameter_anew(&mut self, parameter: &Parameter) -> Result<NodeId> {
        let slot = self.slot(parameter).index;
        self.push_parameter(slot, parameter, false)
    }

    fn push_parameter(&mut self, slot: u32, parameter: &Parameter, as_table: bool) -> Result<NodeId> {
        let kind = if as_table { Kind::Table(slot) } else { Kind::Parameter(slot) };
        let size = self.size(parameter.shape())?;
        let known = self.slot(parameter).entries;
        let known =
            known.filter(|&at| as_table && matches!(self.snapshots[at as usize], Snapshot::Entries(_)));
        let place = known.unwrap_or(self.snapshots.len() as u32);
        let node = self.push(kind, size, &[], &[place])?;
        if known.is_none() {
            // Noted first: if another thread changes the table in between, the next use starts afresh.
            if as_table {
                self.slot(parameter).entries = Some(place);
            }
            let storage = parameter.storage();
            self.snapshots.push(if self.binds_late { Snapshot::Latest } else { storage.snapshot(as_table) });
        }
        Ok(node)
    }

    /// Lets `node` stand for a parameter's value during this stretch.
    pub(in crate::graph) fn share(&mut self, parameter: &Parameter, node: NodeId) {
        self.slot(parameter).nodes[0] = Some(node);
    }

    /// Records a lookup of one entry by copying an earlier one, or else by calling `first`.
    #[inline]
    pub(crate) fn push_entry(
        &mut self,
        table: &Parameter,
        entry: u32,
        first: impl FnOnce(&mut Self) -> Result<NodeId>,
    ) -> Result<NodeId> {
        if let Some(like) = self.slot(table).lookup {
            let source = self.args(like)[0];
            self.want_entries(source, &[entry])?;
            return self.push(self[like].kind, self.size_of(like), &[source], &[entry]);
        }
        let node = first(self)?;
        let source = self.args(node)[0];
        let slot = self.slot(table);
        slot.lookup = (slot.nodes[1] == Some(source)).then_some(node);
        Ok(node)
    }

    /// Keeps these entries of `source`, if it is a table, as they are now.
    #[inline]
    pub(crate) fn want_entries(&self, source: NodeId, entries: &[u32]) -> Result<()> {
        match matches!(self[source].kind, Kind::Table(_)).then(|| self.snapshot(source)) {
            Some(Snapshot::Entries(lookups)) => lookups.add(entries),
            _ => Ok(()),
        }
    }

    #[inline]
    fn slot(&mut self, parameter: &Parameter) -> &mut Slot {
        let moment = (self.stretch, if self.binds_late { 0 } else { parameter.storage().revision() });
        let is_constant = self.holds_constant || parameter.is_frozen();
        let slot = self.slots.entry((parameter.id(), is_constant)).or_insert_with(|| {
            self.parameters.push(parameter.clone());
            self.is_constant.push(is_constant);
            Slot {
                index: self.parameters.len() as u32 - 1,
                moment,
                nodes: [None; 2],
                lookup: None,
                entries: None,
            }
        });
        if slot.moment != moment {
            slot.entries.take_if(|_| slot.moment.1 != moment.1);
            (slot.moment, slot.nodes, slot.lookup) = (moment, [None; 2], None);
        }
        slot
    }

    /// The weights behind the node of a parameter or a table.
    #[inline]
    pub(crate) fn snapshot(&self, node: NodeId) -> &Snapshot {
        &self.snapshots[self.details(node)[0] as usize]
    }

    /// Every node has been computed, and no lookup is ever repeated, so tables may change without a copy.
    pub(in crate::graph) fn release_lookups(&mut self) {
        let new = &mut self.snapshots[self.used_snapshots..];
        new.iter_mut()
            .filter(|held| matches!(held, Snapshot::Entries(_)))
            .for_each(|held| *held = Snapshot::Latest);
        self.used_snapshots = self.snapshots.len();
    }

    /// Lets the nodes so far mean whatever the weights are when they are next computed.
    pub(in crate::graph) fn unbind(&mut self) {
        self.snapshots.fill_with(|| Snapshot::Latest);
        self.stretch += 1;
    }

    /// Whether a backward pass from `node` would reach a parameter that is not frozen.
    pub(in crate::graph) fn is_trained(&mut self, node: NodeId) -> bool {
        for next in self.is_trained.len() as NodeId..=node {
            let is_trained = match self.as_recorded(next) {
                (Kind::Parameter(slot) | Kind::Table(slot), _) => !self.is_constant[slot as usize],
                (Kind::Computed(signature), _) if !self.signatures.passes_gradient(signature) => false,
                (_, args) => args.iter().any(|&arg| self.is_trained[arg as usize]),
            };
            self.is_trained.push(is_trained);
        }
        self.is_trained[node as usize]
    }

    /// From now on, `node` counts as a parameter for [`is_trained`](Self::is_trained). It must be the last.
    pub(in crate::graph) fn count_as_trained(&mut self, node: NodeId) {
        self.is_trained(node);
        self.is_trained[node as usize] = true;
    }

    /// [`truncate`](Self::truncate) for nodes that no cell has made. The stretch goes on.
    #[inline]
    pub(crate) fn retract(&mut self, mark: Mark, has_parameters: bool) {
        if has_parameters {
            let shared =
                self.slots.values_mut().flat_map(|slot| slot.nodes.iter_mut().chain([&mut slot.lookup]));
            shared.for_each(|shared| _ = shared.take_if(|node| *node >= mark.nodes));
        }
        self.cut(mark);
    }

    pub(super) fn drop_parameters(&mut self, mark: Mark) {
        self.snapshots.truncate(mark.snapshots);
        self.used_snapshots = self.used_snapshots.min(mark.snapshots);
        self.slots
            .values_mut()
            .for_each(|slot| _ = slot.entries.take_if(|at| *at as usize >= mark.snapshots));
        let dropped = self.parameters.drain(mark.parameters..).zip(self.is_constant.drain(mark.parameters..));
        for (parameter, is_constant) in dropped {
            self.slots.remove(&(parameter.id(), is_constant));
        }
    }
}
