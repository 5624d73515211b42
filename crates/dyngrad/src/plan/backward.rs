//! Plans the backward pass: the forward batches in reverse, without the nodes that do not matter.

use dyngrad_kernels::Write;

use super::arena::Allocation;
use super::deferred::Deferred;
use super::forward::rows_of_width;
use super::gradients::Claim;
use super::rows::RowSetBuilder;
use super::{
    Asked, Branch, Gradients, LoweredTape, ParameterRows, Planner, Region, RowSet, Span, Step, Target,
};
use crate::base::memory::List;
use crate::tape::{Kind, NodeId, View};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// Add to the parameters' gradients, and keep nothing else.
    Train,
    /// Keep the gradients of nodes, and leave the parameters alone.
    Inspect,
}

/// What a primitive needs to emit the steps of its gradient.
pub(crate) struct Backward<'a> {
    pub tape: &'a LoweredTape,
    pub purpose: Purpose,
    pub planner: Planner<'a>,
    pub(super) gradients: &'a mut Gradients,
    pub(super) deferred: Deferred,
    /// Gradients that the next step writes to scratch rows, and where to add them afterwards.
    detours: Vec<(RowSet, Claims, u32)>,
    scratch: Vec<Allocation>,
}

/// A claim for each region, or just the number of rows where no gradient is wanted.
type Claims = List<Result<Claim, u32>>;

impl<'a> Planner<'a> {
    /// With `asked` the pass inspects, and otherwise it trains.
    pub(crate) fn backward(self, gradients: &'a mut Gradients, loss: NodeId, asked: Option<&Asked>) {
        gradients.begin(self.tape, self.values, loss, asked);
        let purpose = if asked.is_some() { Purpose::Inspect } else { Purpose::Train };
        let (tape, deferred) = (self.tape, Deferred::default());
        let mut backward = Backward {
            tape,
            purpose,
            planner: self,
            gradients,
            deferred,
            detours: Vec::new(),
            scratch: Vec::new(),
        };
        backward.run(loss);
    }
}

impl Backward<'_> {
    fn run(&mut self, loss: NodeId) {
        let Some(seed) = self.target(&[Region::whole(self.tape, loss)], 1) else { return };
        self.push(Step::Fill { to: seed.rows, value: 1.0 });
        let mut views = self.views_with_own_gradients();
        let (mut nodes, mut left) = (Vec::new(), self.gradients.computed_count());
        while let Some(batch) = self.gradients.last_batch(self.tape, self.planner.values, left, &mut nodes) {
            left -= nodes.len();
            let primitive = self.tape.primitive_of(&nodes);
            self.enter(self.planner.values.batches[batch].branch.filter(|_| self.purpose == Purpose::Train));
            self.flush_due(Some(batch));
            while let Some((_, view)) = views.pop_if(|(under, _)| *under == Some(batch)) {
                self.pass_through(view);
            }
            for &node in &nodes {
                self.gradients.complete(self.tape, self.planner.values, node);
            }
            self.zero_gaps();
            nodes.retain(|&node| self.tape[node].len() > 0);
            if !nodes.is_empty() {
                let first = self.planner.plan.steps.len();
                primitive.backward(self, &nodes);
                self.planner.plan.note_origin(first, self.tape, &nodes);
            }
            if self.purpose == Purpose::Train {
                self.retire(batch);
            }
        }
        self.enter(None);
        self.flush();
        views.into_iter().rev().for_each(|(_, view)| self.pass_through(view));
        self.finish();
    }

    /// Goes on in `branch`. Nothing that waits is left to another branch, and neither is a fill.
    #[inline]
    fn enter(&mut self, branch: Option<Branch>) {
        if branch == self.planner.branch() {
            return;
        }
        self.flush();
        self.gradients.fills.finish(self.planner.plan);
        let has_met = self.gradients.sharing.has_met;
        self.planner.fork.iter_mut().for_each(|fork| fork.is_independent &= !has_met);
        let goes_on = self.planner.switch_branch(branch);
        self.gradients.sharing.next_branch(branch, goes_on);
    }

    /// Completes the gradients of the nodes that no batch computes, and hands the parameters theirs.
    fn finish(&mut self) {
        let mut sums = List::new();
        for parameter in 0..self.gradients.collectors.len() {
            let Some(node) = self.gradients.collectors[parameter] else { continue };
            let first = self.gradients.complete(self.tape, self.planner.values, node);
            if self.purpose == Purpose::Train {
                let from = RowSet::contiguous(first, 1, self.tape[node].len());
                sums.push(ParameterRows { from, parameter: parameter as u32 });
            }
        }
        if !sums.is_empty() {
            let parameter_rows = Span::of(&mut self.planner.plan.parameter_rows, sums.iter().copied());
            self.push(Step::AddToParameters { parameter_rows });
        }
        if self.purpose == Purpose::Inspect {
            for node in self.gradients.reached.clone() {
                if matches!(self.tape[node].kind, Kind::Input(_)) {
                    self.gradients.complete(self.tape, self.planner.values, node);
                }
            }
        }
        self.gradients.fills.finish(self.planner.plan);
        if self.purpose == Purpose::Train {
            self.gradients.release(&mut self.planner.values.arena);
        }
    }

    /// When inspecting: the live views, each with the batch under it, in the reverse of the order they are due.
    fn views_with_own_gradients(&self) -> Vec<(Option<usize>, NodeId)> {
        if self.purpose == Purpose::Train {
            return Vec::new();
        }
        let own = |&&node: &&NodeId| matches!(self.tape[node].kind, Kind::Reshape | Kind::Slice);
        let with_batch = |&view: &NodeId| (self.planner.values.batch_under(self.tape, view), view);
        let mut views: Vec<_> = self.gradients.reached.iter().filter(own).map(with_batch).collect();
        views.sort_unstable();
        views
    }

    fn pass_through(&mut self, view: NodeId) {
        let first = self.gradients.complete(self.tape, self.planner.values, view);
        let (source, width) = Region::behind(self.tape, view);
        self.zero_gaps();
        self.accumulate(RowSet::contiguous(first, source.count, width), &[source], width);
    }

    /// Whether the gradient of `node` is of any use.
    pub(crate) fn wants(&self, node: NodeId) -> bool {
        self.gradients.is_live(node)
    }

    /// Where the gradient of `node` lies.
    pub(super) fn view(&self, node: NodeId) -> View {
        self.gradients.view(self.tape, node)
    }

    /// Equal for nodes that are interchangeable as weights. All nodes of a parameter share its gradient.
    pub(crate) fn identity(&self, node: NodeId) -> impl Ord + use<> {
        let own =
            Some(self.view(node)).filter(|view| !matches!(self.tape[view.base].kind, Kind::Parameter(_)));
        (own, self.planner.place_of(node))
    }

    /// The gradients of the batch's own nodes, cut into rows of `width`.
    pub(crate) fn incoming(&mut self, batch: &[NodeId], width: u32) -> RowSet {
        let mut rows = RowSetBuilder::new(&mut self.planner.plan.addresses, width);
        for &node in batch {
            let first = self.gradients.address(self.tape, self.planner.values, self.tape[node].view);
            rows.push(first, width, rows_of_width(self.tape, node, width));
        }
        rows.finish()
    }

    /// The gradients in `regions` of the batch's own nodes.
    pub(crate) fn incoming_regions(&mut self, regions: &[Region], width: u32) -> RowSet {
        let mut rows = RowSetBuilder::new(&mut self.planner.plan.addresses, width);
        for region in regions {
            let at = region.within(self.tape[region.node].view);
            rows.push(self.gradients.address(self.tape, self.planner.values, at), at.stride, region.count);
        }
        rows.finish()
    }

    /// Where the next step should write the gradient of `regions`, or `None` if it is of no use.
    pub(crate) fn target(&mut self, regions: &[Region], width: u32) -> Option<Target> {
        let claims = self.claims(regions, width)?;
        if self.collide(&claims) {
            return Some(self.divert(claims, width, width));
        }
        let sets = self.are_first_writes(&claims);
        Some(self.write(&claims, width, sets))
    }

    /// Scratch rows of `written_width` for the next step, which are then added to `regions` of `width`.
    pub(crate) fn detour(&mut self, regions: &[Region], written_width: u32, width: u32) -> Option<Target> {
        let claims = self.claims(regions, width)?;
        Some(self.divert(claims, written_width, width))
    }

    fn divert(&mut self, claims: Claims, written_width: u32, width: u32) -> Target {
        let count =
            claims.iter().map(|claim| claim.as_ref().map_or_else(|&count| count, |claim| claim.count));
        let rows = self.scratch_rows(count.sum(), written_width);
        self.detours.push((rows, claims, width));
        Target { rows, write: Write::Set }
    }

    /// Adds `from` to the gradient of `regions`, row by row in a fixed order.
    pub(crate) fn accumulate(&mut self, from: RowSet, regions: &[Region], width: u32) {
        if let Some(claims) = self.claims(regions, width) {
            self.add_rows(from, &claims, width);
        }
        self.free_scratch();
    }

    /// Emits a step, with the zeroing that its targets need before it and their detours after it.
    pub(crate) fn push(&mut self, step: Step) {
        self.emit(step);
        while let Some((from, claims, width)) = self.detours.pop() {
            self.add_rows(from, &claims, width);
        }
        self.free_scratch();
    }

    /// Lends `emit` rows that last over all its steps.
    pub(crate) fn with_rows(&mut self, count: u32, width: u32, emit: impl FnOnce(&mut Self, RowSet)) {
        let memory = self.planner.values.arena.allocate(count * width);
        emit(self, RowSet::contiguous(memory.start, count, width));
        self.planner.values.arena.free(memory);
    }

    fn add_rows(&mut self, from: RowSet, claims: &Claims, width: u32) {
        let overlapping = self.collide(claims);
        let sets = !overlapping && self.are_first_writes(claims);
        let Target { rows: to, write } = self.write(claims, width, sets);
        self.emit(Step::Copy { from, to, write, overlapping });
    }

    fn emit(&mut self, step: Step) {
        self.zero_gaps();
        self.planner.push(step);
        self.gradients.next_step();
    }

    fn claims(&mut self, regions: &[Region], width: u32) -> Option<Claims> {
        if width == 0 || !regions.iter().any(|region| region.count > 0 && self.wants(region.node)) {
            return None;
        }
        let (tape, gradients) = (self.tape, &mut *self.gradients);
        let claim = |region: &Region| match region.count > 0 && gradients.is_live(region.node) {
            true => Ok(gradients.claim(
                tape,
                region.within(gradients.view(tape, region.node)),
                region.count,
                width,
            )),
            false => Err(region.count),
        };
        Some(regions.iter().map(claim).collect())
    }

    fn are_first_writes(&self, claims: &Claims) -> bool {
        !claims.iter().any(|claim| claim.as_ref().is_ok_and(|claim| !self.gradients.is_first_write(claim)))
    }

    fn collide(&mut self, claims: &Claims) -> bool {
        claims.iter().any(|claim| claim.as_ref().is_ok_and(|claim| self.gradients.collides(claim)))
    }

    fn write(&mut self, claims: &Claims, width: u32, sets: bool) -> Target {
        // A step writes all its rows, so those that nobody wants go to scratch memory.
        let unwanted = self.scratch_rows(claims.iter().filter_map(|claim| claim.as_ref().err()).sum(), width);
        let mut rows = RowSetBuilder::new(&mut self.planner.plan.addresses, width);
        let mut discarded = 0;
        for claim in claims.iter() {
            match claim {
                Ok(claim) => {
                    let first = self.gradients.write(self.tape, self.planner.values, claim, sets);
                    rows.push(first, claim.at.stride, claim.count);
                }
                &Err(count) => {
                    rows.append(unwanted.slice(discarded, count));
                    discarded += count;
                }
            }
        }
        Target { rows: rows.finish(), write: if sets { Write::Set } else { Write::Add } }
    }

    fn scratch_rows(&mut self, count: u32, width: u32) -> RowSet {
        let memory = self.planner.values.arena.allocate(count * width);
        self.scratch.push(memory);
        RowSet::contiguous(memory.start, count, width)
    }

    fn free_scratch(&mut self) {
        self.scratch.drain(..).for_each(|memory| self.planner.values.arena.free(memory));
    }

    fn zero_gaps(&mut self) {
        self.gradients.fills.place(self.planner.plan);
    }
}
