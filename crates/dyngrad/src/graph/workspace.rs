//! A graph's state, and every way in which it moves on or goes back.

use std::ops::Range;
use std::panic::Location;

use smallvec::SmallVec;

use super::cell::Instances;
use super::conversions::Conversion;
use super::evaluation::Evaluation;
use super::substitution::{Substitution, Substitutions};
use super::{Device, Policy, Reads};
use crate::base::error::{Error, ErrorKind, Result, fail};
use crate::base::memory::check_fits;
use crate::base::source::Locate;
use crate::tape::{self, Handle, Kind, MAX_NODES, NodeId, Tape};

/// All of a graph's memory. Its device passes it on to a later graph.
#[derive(Default)]
pub(crate) struct Workspace {
    pub tape: Tape,
    pub(super) cells: Instances,
    pub(super) evaluation: Evaluation,
    policy: Policy,
    /// The errors of failed expressions, each with the generation that made it.
    failures: Vec<(Error, u32)>,
    checkpoints: Vec<Checkpoint>,
    /// By node, as far as anyone has asked: whether a gradient would flow from it to a parameter.
    is_trained: Vec<bool>,
    /// The nodes that suspended tasks are about to read.
    awaited: Vec<NodeId>,
    pub observed: Observed,
    pub(super) substitutions: Substitutions,
    /// In the order they were made.
    pub(super) conversions: Vec<Conversion>,
    /// For a front end in another language.
    pub locate: Option<Locate>,
    /// The user's call, while it is being recorded as several others.
    pub(super) composing: Option<(&'static str, &'static Location<'static>)>,
    /// The user's name for the read that is under way, if it is not ours.
    pub(super) reading: Option<&'static str>,
    /// Whether it records some examples of a `par_map`.
    pub(super) is_shard: bool,
    /// Empty ones, for the next `par_map`.
    pub(super) shards: Vec<Self>,
}

/// How far a graph had got at some moment.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    pub tape: tape::Mark,
    failures: usize,
}

/// What a graph knows of the call that is being recorded, and of the last loss. Each task has its own.
#[derive(Clone, Copy)]
pub(super) struct OpenCall {
    composing: Option<(&'static str, &'static Location<'static>)>,
    is_in_cell: bool,
    substitution: Substitution,
    /// Of its last backward pass.
    loss: Option<Handle>,
}

struct Checkpoint {
    mark: Mark,
    /// The nodes before it use only so many.
    signatures: usize,
}

/// Counts what the user's code has learnt about the graph. A cell that looks cannot be traced.
#[derive(Clone, Copy, Default)]
pub(crate) struct Observed {
    pub shapes: u64,
    /// Reads of values, and everything else that is more than recording.
    pub values: u64,
    pub failures: u64,
    /// Calls of cells that were not compiled.
    pub plain_calls: u64,
}

impl Workspace {
    pub(crate) fn follow(&mut self, policy: Policy) {
        (self.policy, self.tape.weights_as_of) = (policy, policy.weights_as_of);
    }

    #[inline(always)]
    pub(crate) fn mark(&self) -> Mark {
        Mark { tape: self.tape.mark(), failures: self.failures.len() }
    }

    /// The one way back: drops all that has been recorded since `mark`, and all that was made from it.
    #[inline]
    fn roll_back(&mut self, Mark { tape, failures }: Mark) {
        if tape.nodes < self.evaluation.evaluated() {
            self.evaluation.truncate(tape.nodes);
        }
        self.evaluation.replacements().truncate(tape.nodes);
        self.tape.roll_back(tape);
        self.failures.truncate(failures);
        self.is_trained.truncate(tape.nodes as usize);
        while self.conversions.pop_if(|last| last.next > tape.nodes).is_some() {}
    }

    /// Undoes a call that began at `mark`. If it has read the graph, the nodes from before that stay.
    #[inline]
    pub(crate) fn take_back(&mut self, mark: Mark) {
        self.roll_back(
            self.tape.seal_after(mark.tape).map_or(mark, |tape| Mark { tape, failures: self.failures.len() }),
        );
    }

    /// Drops the last nodes, which must be computed or views, and new.
    pub(super) fn drop_from(&mut self, first: NodeId) {
        self.roll_back(Mark { tape: self.tape.mark_before(first), failures: self.failures.len() });
    }

    pub(super) fn open_call(&mut self) -> OpenCall {
        let loss = self.evaluation.last_loss().map(|loss| self.tape.handle(loss));
        OpenCall {
            composing: self.composing,
            is_in_cell: *self.cells.is_recording(),
            substitution: self.substitutions.current,
            loss,
        }
    }

    pub(super) fn swap_call(&mut self, other: OpenCall) -> OpenCall {
        let own = self.open_call();
        (self.composing, *self.cells.is_recording()) = (other.composing, other.is_in_cell);
        self.substitutions.current = other.substitution;
        own
    }

    /// Other tasks have recorded nodes since the call began, which its failure must not take back.
    pub(super) fn resume_call(&mut self, own: OpenCall) {
        if own.composing.is_some() {
            self.tape.seal();
        }
        if let Some(loss) = own.loss.filter(|&loss| self.tape.holds(loss)) {
            self.evaluation.return_to_loss(loss.index);
        }
        self.swap_call(own);
    }

    #[inline]
    pub(super) fn check_can_compute(&self) -> Result<()> {
        if self.is_shard {
            fail!(
                Usage,
                "the function of a par_map only records; to read values or take batch statistics, use map"
            );
        }
        Ok(())
    }

    /// The node that must have been computed for `node` to be read. A new view of an old value needs nothing.
    pub(super) fn source_of(&self, node: NodeId) -> NodeId {
        let base = self.tape[node].view.base;
        if matches!(self.policy.reads, Reads::Everything) && base < self.evaluation.evaluated() {
            base
        } else {
            node
        }
    }

    /// Takes note that a node, or every node, is about to be read, and says whether that will compute new ones.
    pub(super) fn will_read(&mut self, wanted: Option<Handle>) -> bool {
        let evaluated = self.evaluation.evaluated();
        let Some(wanted) = wanted else { return evaluated < self.tape.len() };
        let Ok(node) = self.resolve(wanted).map(|node| self.source_of(node)) else { return false };
        let must_compute = node >= evaluated || self.evaluation.is_missing(&self.tape, node);
        self.awaited.extend(must_compute.then_some(node));
        must_compute
    }

    pub(super) fn checkpoint(&mut self, device: &Device) -> Result<()> {
        self.evaluate(device, None)?;
        self.checkpoints.push(Checkpoint { mark: self.mark(), signatures: self.tape.signatures.len() });
        Ok(())
    }

    pub(super) fn revert(&mut self) {
        let Some(Checkpoint { mut mark, signatures }) = self.checkpoints.pop() else { return };
        // The next branch of a search gets other random draws.
        mark.tape.ordinal = self.tape.random.next_ordinal;
        self.roll_back(mark);
        self.tape.seal();
        if self.tape.signatures.trim(signatures) {
            self.evaluation.trim_primitives(&self.tape);
            self.cells.clear();
        }
    }

    pub(super) fn invalidate(&mut self) {
        self.evaluation.clear();
        self.tape.unbind();
        let random = &mut self.tape.random;
        random.shift = random.shift.wrapping_add(random.next_ordinal);
    }

    pub(super) fn clear(&mut self) {
        self.evaluation.clear();
        self.tape.clear();
        self.evaluation.replacements().truncate(0);
        self.evaluation.trim_primitives(&self.tape);
        self.cells.clear();
        self.failures.clear();
        self.checkpoints.clear();
        self.is_trained.clear();
        self.awaited.clear();
        self.conversions.clear();
        self.substitutions = Substitutions::default();
    }

    /// Tells any profiler whose call the next nodes come from.
    #[inline(always)]
    pub(super) fn note_call(&mut self, operation: &'static str, location: &'static Location<'static>) {
        if let Some(probe) = self.evaluation.probe.as_mut().filter(|_| self.composing.is_none()) {
            probe.records(self.tape.len(), operation, location);
        }
    }

    /// Computes the new nodes, unless `wanted` is older than those, and makes sure that it has its value. An index out of
    /// range fails whatever is made from it, and also the call that finds it if that wants everything.
    pub(super) fn evaluate(&mut self, device: &Device, wanted: Option<NodeId>) -> Result<()> {
        let known = self.evaluation.indices().faults.len();
        self.compute(device, wanted)?;
        let indices = self.evaluation.indices();
        let fault = match wanted {
            Some(node) => self.evaluation.fault_under(&self.tape, node),
            None => indices.faults.get(known).map(|fault| fault.error.clone()),
        };
        fault.map_or(Ok(()), Err)
    }

    fn compute(&mut self, device: &Device, wanted: Option<NodeId>) -> Result<()> {
        let evaluated = self.evaluation.evaluated();
        if self.tape.has_levels && wanted.is_none_or(|node| node >= evaluated) {
            self.evaluation.replacements().extend(&mut self.tape, evaluated)?;
        }
        let end = match (self.policy.reads, wanted) {
            (Reads::UpToTheValue, Some(node)) => evaluated.max(node + 1),
            (Reads::Everything, Some(node)) if node < evaluated => evaluated,
            _ => self.tape.len(),
        };
        let is_whole = end == self.tape.len();
        let mut wanted: SmallVec<[_; 2]> = wanted.into_iter().collect();
        wanted.extend(
            self.awaited.extract_if(.., |&mut node| node < end || is_whole).filter(|&node| node < end),
        );
        wanted.iter_mut().for_each(|node| *node = self.tape[*node].view.base);
        wanted.sort_unstable();
        self.seed(evaluated..end);
        self.evaluation.check_room(end)?;
        if is_whole || matches!(self.policy.reads, Reads::UpToTheValue) {
            self.tape.seal();
        }
        // Once values are forgotten, checkpoints lie ahead. Nothing reaches across one, so a revert drops whole batches.
        let ahead = self.checkpoints.partition_point(|checkpoint| checkpoint.mark.tape.nodes <= evaluated);
        let stops = self.checkpoints[ahead..].iter().map(|checkpoint| checkpoint.mark.tape.nodes);
        let stops: SmallVec<[_; 2]> = stops.take_while(|&stop| stop < end).chain([end]).collect();
        let computed = self.evaluation.forward(device, &mut self.tape, &stops, &wanted);
        // Fusion may have added signatures.
        self.checkpoints[ahead..]
            .iter_mut()
            .for_each(|checkpoint| checkpoint.signatures = self.tape.signatures.len());
        computed?;
        if is_whole {
            self.tape.release_lookups();
            self.tape.has_effects = false;
        }
        Ok(())
    }

    /// Where the policy asks for it, gives seeds to the random ones among the next `nodes`.
    fn seed(&mut self, nodes: Range<NodeId>) {
        let Some(next_seed) = self.policy.node_seeds.filter(|_| self.tape.random.next_ordinal > 0) else {
            return;
        };
        let mut seeds = std::mem::take(&mut self.tape.random.node_seeds);
        seeds.truncate(seeds.partition_point(|&(node, _)| node < nodes.start));
        seeds.extend(nodes.filter(|&node| self.tape.is_random(node)).map(|node| (node, next_seed())));
        self.tape.random.node_seeds = seeds;
    }

    pub(super) fn gradient(&mut self, device: &Device, node: NodeId) -> Result<Vec<f32>> {
        let len = self.tape[node].len() as usize;
        let zeros = || check_fits(len, size_of::<f32>()).map(|()| vec![0.0; len]);
        self.gradient_if_any(device, node)?.map_or_else(zeros, Ok)
    }

    pub(super) fn gradient_if_any(&mut self, device: &Device, node: NodeId) -> Result<Option<Vec<f32>>> {
        self.evaluation.last_loss().map_or(Ok(()), |loss| self.check_conversions(loss, &[node]))?;
        self.evaluation.gradient(device, &mut self.tape, node)
    }

    /// Whether a backward pass from `node` would reach a parameter that is not frozen.
    pub(super) fn is_trained(&mut self, node: NodeId) -> bool {
        let (tape, primitives) = (&self.tape, self.evaluation.primitives(&self.tape));
        for next in self.is_trained.len() as NodeId..=node {
            self.is_trained.push(match tape[next].kind {
                Kind::Parameter(number) | Kind::Table(number) => !tape.is_frozen[number as usize],
                _ => primitives
                    .differentiable_args(tape, next)
                    .iter()
                    .any(|&arg| self.is_trained[arg as usize]),
            });
        }
        self.is_trained[node as usize]
    }

    /// From now on, `node` counts as a parameter for [`is_trained`](Self::is_trained). It must be the last.
    pub(super) fn count_as_trained(&mut self, node: NodeId) {
        self.is_trained(node);
        self.is_trained[node as usize] = true;
    }

    /// The node behind a handle of this graph, or else the error that it carries.
    #[inline(always)]
    pub(super) fn resolve(&self, handle: Handle) -> Result<NodeId> {
        if self.tape.holds(handle) { Ok(handle.index) } else { Err(self.error_of(handle)) }
    }

    /// A handle that carries `error`.
    pub(super) fn fail(&mut self, error: Error) -> Handle {
        let (index, generation) = (MAX_NODES | self.failures.len() as u32, self.tape.generation());
        self.observed.failures += 1;
        self.failures.push((error, generation));
        Handle { index, generation }
    }

    #[cold]
    fn error_of(&self, Handle { index, generation }: Handle) -> Error {
        match index.checked_sub(MAX_NODES).and_then(|failure| self.failures.get(failure as usize)) {
            Some((error, made_in)) if *made_in == generation => error.clone(),
            _ => stale("an expression was dropped by revert or clear, and cannot be used again"),
        }
    }
}

#[cold]
pub(super) fn stale(message: &str) -> Error {
    Error::new(ErrorKind::Stale, message.into())
}
