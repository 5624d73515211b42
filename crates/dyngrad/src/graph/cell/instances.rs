//! The templates that one graph has used, and the recording of their calls.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::fragment::Description;
use super::template::{Compiled, Template};
use crate::base::error::Result;
use crate::base::shape::{ROWS, Shape};
use crate::graph::{Graph, Recorder, Workspace};
use crate::tape::{Group, NodeId, Nodes, Operation, Replica, Reusable, SignatureId, Tape};

#[derive(Default)]
pub(in crate::graph) struct Instances {
    by_key: FxHashMap<Box<[u32]>, Compiled<usize>>,
    pub(super) list: Vec<Instance>,
    /// By number, and their numbers by address.
    templates: Vec<Arc<Template>>,
    numbers: FxHashMap<usize, u32>,
    /// Keeps alive the addresses that the keys start with.
    cells: Vec<Arc<dyn Any + Send + Sync>>,
    /// The instance that each kind of call used last.
    latest: FxHashMap<Caller, usize>,
    /// The node of each kind of scan's last call, with its instance and the template's revision.
    scans: FxHashMap<Caller, (Reusable, usize, u64)>,
    pub(super) checks: Checks,
    /// The instance that the last call without its function used.
    pub(super) last_called: Option<usize>,
}

/// What one graph knows of cells whose function runs at every call.
#[derive(Default)]
pub(super) struct Checks {
    /// Whether a function is running, whose inner cells become part of its fragment.
    pub is_recording: bool,
    /// By a cell's address: its place in `uses`.
    pub places: FxHashMap<usize, usize>,
    pub uses: Vec<Use>,
    pub description: Description,
}

/// How one graph has used one such cell.
#[derive(Default)]
pub(super) struct Use {
    pub forms: usize,
    /// The last fragment's key, and its instance.
    pub last: (Vec<u32>, usize),
    /// For the rest of the graph, so that inner cells are compiled instead.
    pub given_up: Option<&'static str>,
}

/// A cell's address, and bits for the graph's mode and for the arguments that are present.
pub(super) type Caller = (usize, u64);

impl Instances {
    /// The instance for a key that has been added, if it has one.
    #[inline]
    pub(super) fn find(&self, key: &[u32]) -> Option<Compiled<usize>> {
        self.by_key.get(key).copied()
    }

    pub(super) fn add(
        &mut self,
        key: &[u32],
        template: Compiled<Arc<Template>>,
        cell: Arc<dyn Any + Send + Sync>,
    ) -> Compiled<usize> {
        let index = template.map(|template| {
            let (index, len) = (self.list.len(), template.tape.len() as usize);
            let number = self.number_of(&template);
            self.list.push(Instance {
                template,
                number,
                signatures: vec![None; len],
                nodes: vec![0; len],
                last: None,
                shared: None,
            });
            index
        });
        self.by_key.insert(key.into(), index);
        self.keep(cell);
        index
    }

    fn number_of(&mut self, template: &Arc<Template>) -> u32 {
        *self.numbers.entry(Arc::as_ptr(template).addr()).or_insert_with(|| {
            self.templates.push(Arc::clone(template));
            self.templates.len() as u32 - 1
        })
    }

    /// This graph's number for each template of another.
    pub(in crate::graph) fn numbers_of(&mut self, other: &Self) -> Vec<u32> {
        other.templates.iter().map(|template| self.number_of(template)).collect()
    }

    /// The instance whose last call had the same caller and shapes, and is still there to be copied.
    #[inline]
    pub(super) fn repeatable(&self, tape: &Tape, caller: Caller, args: &[NodeId]) -> Option<usize> {
        let index = *self.latest.get(&caller)?;
        self.list[index].can_repeat(tape, args).then_some(index)
    }

    /// Keeps a cell's address from being used again while the graph knows it.
    pub(super) fn keep(&mut self, cell: Arc<dyn Any + Send + Sync>) {
        self.cells.push(cell);
    }

    /// Takes note of a call that has just been recorded.
    pub(super) fn note(&mut self, caller: Caller, instance: usize) {
        self.latest.insert(caller, instance);
    }

    /// Takes note of the result of a scan, whose step was the last call.
    pub(super) fn note_scan(&mut self, tape: &Tape, caller: Caller, node: NodeId) {
        if let (Some(Operation::Scan(_)), Some(index)) = (tape.operation(node), self.last_called)
            && let Some((_, revision)) = self.list[index].last
        {
            self.scans.insert(caller, (tape.reusable(node), index, revision));
        }
    }

    /// That result, if it is still there to be copied.
    #[inline]
    pub(super) fn last_scan(&self, tape: &Tape, caller: Caller) -> Option<NodeId> {
        let &(node, index, revision) = self.scans.get(&caller)?;
        tape.reuse(node)
            .filter(|_| revision == self.list[index].template.revision() && !self.is_tracing(tape))
    }

    /// Whether a cell's function is being recorded, so that the cells within it must be called as they are.
    #[inline]
    pub(in crate::graph) fn is_tracing(&self, tape: &Tape) -> bool {
        self.checks.is_recording || tape.is_trace()
    }

    pub(in crate::graph) fn is_recording(&mut self) -> &mut bool {
        &mut self.checks.is_recording
    }

    pub(in crate::graph) fn clear(&mut self) {
        self.by_key.clear();
        self.list.clear();
        self.templates.clear();
        self.numbers.clear();
        self.cells.clear();
        self.latest.clear();
        self.scans.clear();
        self.checks.is_recording = false;
        self.checks.places.clear();
        self.checks.uses.clear();
    }
}

/// A template in one graph.
pub(super) struct Instance {
    template: Arc<Template>,
    /// The template's number in the graph.
    number: u32,
    /// By node of the template: its signature in the graph, and its copy in the last call.
    signatures: Vec<Option<SignatureId>>,
    nodes: Vec<NodeId>,
    /// The graph's last node after that call, and the template's revision before it.
    last: Option<(Reusable, u64)>,
    /// The same after the shared nodes.
    shared: Option<(Reusable, u64)>,
}

impl Instance {
    pub(super) fn result_count(&self) -> usize {
        self.template.results.len()
    }

    /// The nodes that only the last call has recorded, if they end the tape.
    pub(super) fn own_nodes(&self, tape: &Tape) -> Option<Range<NodeId>> {
        let (&first, &last) = (self.template.per_call.first()?, self.template.per_call.last()?);
        let nodes = self.nodes[first as usize]..self.nodes[last as usize] + 1;
        (nodes.end == tape.len() && nodes.len() == self.template.per_call.len()).then_some(nodes)
    }

    #[inline]
    pub(super) fn can_repeat(&self, tape: &Tape, args: &[NodeId]) -> bool {
        self.template.is_repeatable
            && is_current(self.last, tape, self.template.revision())
            && args
                .iter()
                .zip(&self.nodes)
                .all(|(&arg, &last)| tape.same_shape(arg, last) && tape[arg].dtype() == tape[last].dtype())
    }

    /// Records one call, and returns its results.
    #[inline]
    pub(super) fn call(&mut self, tape: &mut Tape, args: &[NodeId], rows: Option<usize>) -> Result<Nodes> {
        let revision = self.template.revision();
        self.last = None;
        self.nodes[..args.len()].copy_from_slice(args);
        if !is_current(self.shared, tape, revision) {
            self.shared = None;
            for at in 0..self.template.shared.len() {
                self.copy(tape, self.template.shared[at], rows)?;
            }
            self.shared = Some((tape.reusable(tape.len() - 1), revision));
        }
        for at in 0..self.template.per_call.len() {
            self.copy(tape, self.template.per_call[at], rows)?;
        }
        tape.has_independent_parts |= self.template.has_independent_results;
        Ok(self.finish(tape, revision))
    }

    /// Records one more call, where that [can be done](Self::can_repeat) by copying the last.
    #[inline(always)]
    pub(super) fn repeat(&mut self, tape: &mut Tape, args: &[NodeId]) -> Result<Nodes> {
        let (nodes, template) = (&mut self.nodes[..], &*self.template);
        let revision = self.last.take().map_or(0, |(_, revision)| revision);
        nodes.iter_mut().zip(args).for_each(|(node, &arg)| *node = arg);
        for &node in &template.per_call {
            let args = template.tape.args(node).iter().map(|&arg| nodes[arg as usize]);
            nodes[node as usize] = tape.push_like(nodes[node as usize], args)?;
        }
        Ok(self.finish(tape, revision))
    }

    #[inline(always)]
    fn finish(&mut self, tape: &mut Tape, revision: u64) -> Nodes {
        tape.random.next_ordinal += self.template.tape.random.next_ordinal;
        self.last = Some((tape.reusable(tape.len() - 1), revision));
        let mut results = Nodes::new();
        self.template.results.iter().for_each(|&result| results.push(self.nodes[result as usize]));
        results
    }

    #[inline]
    fn copy(&mut self, tape: &mut Tape, node: NodeId, rows: Option<usize>) -> Result<()> {
        let (from, mut args) = (&self.template.tape, Nodes::new());
        from.args(node).iter().for_each(|&arg| args.push(self.nodes[arg as usize]));
        let with_rows;
        let shape = match (from.shape(node), rows) {
            ([ROWS, rest @ ..], Some(rows)) => {
                with_rows = [rows].iter().chain(rest).copied().collect::<Shape>();
                &with_rows[..]
            }
            (shape, _) => shape,
        };
        let signature = &mut self.signatures[node as usize];
        if let (None, Some(site)) = (*signature, from.signature(node)) {
            // Equal products in different templates, such as those of a first and a later step, batch together.
            let group = match self.template.parameter_of_product(node) {
                _ if tape.side_by_side > 0 && !from.signatures[site].operation.reads_one_table() => {
                    Group::Any
                }
                Some(weights) => tape.group_of(args[weights]),
                None => Group::Cell { cell: self.number, site },
            };
            *signature = tape.copy_signature(from, node, group);
        }
        let replica =
            Replica { args: &args, shape, signature: *signature, ordinal_shift: tape.random.next_ordinal };
        self.nodes[node as usize] = tape.copy_node(from, node, replica)?;
        Ok(())
    }
}

/// Whether the nodes up to some point are all still there, with the weights as they are now.
#[inline]
fn is_current(point: Option<(Reusable, u64)>, tape: &Tape, revision: u64) -> bool {
    point.is_some_and(|(node, then)| then == revision && tape.reuse(node).is_some())
}

impl Graph {
    /// Calls a cell, and gives the nodes that stand for its function if it was compiled. They are the last on the tape.
    pub(crate) fn compiled_call<T>(&self, call: impl FnOnce() -> T) -> (T, Option<Range<NodeId>>) {
        self.workspace().cells.last_called = None;
        let before = self.workspace().observed;
        let outcome = call();
        let Workspace { tape, cells, observed, .. } = &*self.workspace();
        let is_compiled = (observed.plain_calls, observed.failures) == (before.plain_calls, before.failures);
        (
            outcome,
            cells
                .last_called
                .filter(|_| is_compiled)
                .and_then(|called| cells.list.get(called)?.own_nodes(tape)),
        )
    }
}

impl Recorder<'_, '_> {
    #[inline(always)]
    pub(super) fn instance(&mut self, index: usize) -> (&mut Tape, &mut Instance) {
        (&mut self.workspace.tape, &mut self.workspace.cells.list[index])
    }
}
