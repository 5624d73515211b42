//! The nodes that stand for parameters, and the weights that they mean.

use super::{Group, Kind, Mark, NodeId, Reusable, Tape};
use crate::base::error::Result;
use crate::store::{Parameter, Snapshot};

/// Which values a parameter's node has.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum WeightsAsOf {
    /// Those of the moment when it was recorded.
    #[default]
    Recording,
    /// Those of the moment when it is computed.
    Computing,
}

/// What a tape knows of one parameter.
#[derive(Default)]
pub(super) struct Slot {
    number: u32,
    /// The parameter's revision, for which all below holds.
    revision: u64,
    /// For the parameter's value, and for its table.
    nodes: [Option<Reusable>; 2],
    /// A lookup of one entry. The next ones differ from it only in the entry.
    lookup: Option<Reusable>,
    /// The last snapshot of the table. Lookups that share one can share a step.
    entries: Option<u32>,
}

impl Tape {
    /// The node for a parameter's value, or for looking up its entries.
    pub(crate) fn parameter(&mut self, parameter: &Parameter, as_table: bool) -> Result<NodeId> {
        let &mut Slot { number, revision, nodes, .. } = self.slot(parameter);
        if let Some(node) = nodes[usize::from(as_table)].and_then(|known| self.reuse(known)) {
            return Ok(node);
        }
        let node = self.push_parameter(number, parameter, as_table)?;
        let (reusable, slot) = (self.reusable(node), self.slot(parameter));
        // Another thread may have changed the parameter meanwhile.
        if (slot.number, slot.revision) == (number, revision) {
            slot.nodes[usize::from(as_table)] = Some(reusable);
        }
        Ok(node)
    }

    /// A node for a parameter's value that no other use of it gets.
    pub(crate) fn parameter_anew(&mut self, parameter: &Parameter) -> Result<NodeId> {
        let number = self.number_of(parameter);
        self.push_parameter(number, parameter, false)
    }

    fn push_parameter(&mut self, number: u32, parameter: &Parameter, as_table: bool) -> Result<NodeId> {
        let kind = if as_table { Kind::Table(number) } else { Kind::Parameter(number) };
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
            self.snapshots.push(match self.weights_as_of {
                WeightsAsOf::Recording => storage.snapshot(as_table),
                WeightsAsOf::Computing => Snapshot::Latest,
            });
        }
        Ok(node)
    }

    /// Lets `node` stand for a parameter's value until the tape is sealed.
    pub(crate) fn share(&mut self, parameter: &Parameter, node: NodeId) {
        self.slot(parameter).nodes[0] = Some(self.reusable(node));
    }

    /// Records a lookup of one entry by copying an earlier one, or else by calling `first`.
    #[inline]
    pub(crate) fn push_entry(
        &mut self,
        table: &Parameter,
        entry: u32,
        first: impl FnOnce(&mut Self) -> Result<NodeId>,
    ) -> Result<NodeId> {
        if let Some(like) = self.slot(table).lookup.and_then(|known| self.reuse(known)) {
            let source = self.args(like)[0];
            self.want_entries(source, &[entry])?;
            return self.push(self[like].kind, self.size_of(like), &[source], &[entry]);
        }
        let node = first(self)?;
        let (source, lookup) = (self.args(node)[0], self.reusable(node));
        // Another thread may have changed the table meanwhile.
        let slot = self.slot(table);
        slot.lookup = slot.nodes[1].is_some_and(|known| known.is(source)).then_some(lookup);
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

    /// The same for entries that have yet to be computed.
    pub(crate) fn want_all_entries(&self, table: NodeId) {
        if let Snapshot::Entries(lookups) = self.snapshot(table) {
            lookups.add_all(self.shape(table)[0]);
        }
    }

    #[inline]
    fn slot(&mut self, parameter: &Parameter) -> &mut Slot {
        self.slot_as(parameter, self.freezes_parameters || parameter.is_frozen())
    }

    #[inline]
    fn slot_as(&mut self, parameter: &Parameter, is_frozen: bool) -> &mut Slot {
        let revision = match self.weights_as_of {
            WeightsAsOf::Recording => parameter.storage().revision(),
            WeightsAsOf::Computing => 0,
        };
        let slot = self.slots.entry((parameter.id(), is_frozen)).or_insert_with(|| {
            self.parameters.push(parameter.clone());
            self.is_frozen.push(is_frozen);
            Slot { number: self.parameters.len() as u32 - 1, revision, ..Slot::default() }
        });
        if slot.revision != revision {
            *slot = Slot { number: slot.number, revision, ..Slot::default() };
        }
        slot
    }

    pub(super) fn number_of(&mut self, parameter: &Parameter) -> u32 {
        self.slot(parameter).number
    }

    /// This tape's number for the parameter that has `number` on another.
    pub(super) fn number_from(&mut self, from: &Self, number: u32) -> u32 {
        self.slot_as(&from.parameters[number as usize], from.is_frozen[number as usize]).number
    }

    /// A node for the weights that the `node` of parameter `number` means on another tape.
    pub(super) fn copy_parameter(&mut self, from: &Self, node: NodeId, number: u32) -> Result<NodeId> {
        let (parameter, snapshot) = (&from.parameters[number as usize], from.snapshot(node));
        let as_table = from[node].kind == Kind::Table(number);
        if from.is_frozen[number as usize] == parameter.is_frozen()
            && parameter.storage().is_current(snapshot)
        {
            return self.parameter(parameter, as_table);
        }
        let (number, size) = (self.number_from(from, number), self.size(parameter.shape())?);
        let kind = if as_table { Kind::Table(number) } else { Kind::Parameter(number) };
        self.snapshots.push(snapshot.clone());
        self.push(kind, size, &[], &[self.snapshots.len() as u32 - 1])
    }

    /// The number of the parameter that `node` is, or is a view of.
    #[inline]
    fn number_under(&self, node: NodeId) -> Option<u32> {
        match self[self[node].view.base].kind {
            Kind::Parameter(number) | Kind::Table(number) => Some(number),
            _ => None,
        }
    }

    pub(crate) fn parameter_under(&self, node: NodeId) -> Option<&Parameter> {
        self.number_under(node).map(|number| &self.parameters[number as usize])
    }

    /// The group for nodes that use `weights`. A parameter's uses wait for one another.
    #[inline]
    pub(crate) fn group_of(&self, weights: NodeId) -> Group {
        self.number_under(weights).map_or(Group::Any, Group::Parameter)
    }

    /// The weights behind the node of a parameter or a table.
    #[inline]
    pub(crate) fn snapshot(&self, node: NodeId) -> &Snapshot {
        &self.snapshots[self.attributes(node)[0] as usize]
    }

    /// Every node has been computed, and no lookup is ever repeated, so tables may change without a copy.
    pub(crate) fn release_lookups(&mut self) {
        let new = &mut self.snapshots[self.used_snapshots..];
        new.iter_mut()
            .filter(|held| matches!(held, Snapshot::Entries(_)))
            .for_each(|held| *held = Snapshot::Latest);
        self.used_snapshots = self.snapshots.len();
    }

    /// Lets the nodes so far mean whatever the weights are when they are next computed.
    pub(crate) fn unbind(&mut self) {
        self.snapshots.fill_with(|| Snapshot::Latest);
        self.seal();
    }

    pub(super) fn drop_parameters(&mut self, mark: Mark) {
        self.snapshots.truncate(mark.snapshots);
        self.used_snapshots = self.used_snapshots.min(mark.snapshots);
        self.slots
            .values_mut()
            .for_each(|slot| _ = slot.entries.take_if(|at| *at as usize >= mark.snapshots));
        let dropped = self.parameters.drain(mark.parameters..).zip(self.is_frozen.drain(mark.parameters..));
        for (parameter, is_frozen) in dropped {
            self.slots.remove(&(parameter.id(), is_frozen));
        }
    }
}
