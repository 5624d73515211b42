//! Nodes that are about to be lowered. They are listed in the order of the tape, and written in that of the schedule.

use std::ops::Range;

use dyngrad_kernels::prefetch_near;

use super::scans::{Begun, Unroller};
use super::{Entry, NONE};
use crate::base::memory::make_room;
use crate::plan::{Batches, Branch, LoweredTape, Scheduler, footprint};
use crate::tape::{Kind, NodeId, Operation, SignatureId, Tape};

/// In place of a lowered node, with a draft's number.
const DRAFT: u32 = 1 << 31;
/// So few are run in the order they were made: scheduling would cost more than it saves.
const FEW: usize = 4;
/// A node is asked for when so many come before it.
const AHEAD: usize = 8;
/// Of a chain of views, one in so many is lowered, so that the next view need not go through them all again.
const LONGEST_SKIP: usize = 8;

/// Scratch space.
#[derive(Default)]
pub(super) struct Drafts {
    drafts: Vec<Draft>,
    /// Those of all drafts, as originals.
    args: Vec<NodeId>,
    /// For each of those, the draft that computes its rows, or `NONE`.
    sources: Vec<u32>,
    /// Views that are lowered although no draft reads them.
    views: Vec<NodeId>,
    chain: Vec<NodeId>,
    floats: u64,
    scheduler: Scheduler,
}

#[derive(Clone, Copy)]
struct Draft {
    node: NodeId,
    signature: SignatureId,
    first_arg: u32,
    arity: u32,
}

impl Draft {
    #[inline(always)]
    fn args(self) -> Range<usize> {
        self.first_arg as usize..(self.first_arg + self.arity) as usize
    }
}

/// One lowering that is under way.
pub(super) struct Writer<'a> {
    pub tape: &'a Tape,
    pub lowered: &'a mut LoweredTape,
    pub entries: &'a mut [Entry],
    /// The originals before `first_new` that it lowers.
    pub late: &'a mut Vec<NodeId>,
    pub first_new: NodeId,
    /// Whether each node is to have its own gradient. A view of a view then gets that as its argument, and scans share no rows.
    pub is_verbatim: bool,
    pub own: &'a mut Drafts,
}

#[inline(always)]
fn draft_in(place: u32) -> u32 {
    if place & DRAFT == 0 { NONE } else { place & !DRAFT }
}

impl Drafts {
    pub(super) fn clear(&mut self) {
        self.drafts.clear();
        self.args.clear();
        self.sources.clear();
        self.views.clear();
        self.floats = 0;
    }
}

impl<'a> Writer<'a> {
    /// Lowers an original as it was recorded.
    #[inline(always)]
    pub(super) fn add(&mut self, node: NodeId) {
        match self.tape[node].kind {
            Kind::Computed(signature) => self.add_computed(node, signature, self.tape.args(node)),
            Kind::Reshape | Kind::Slice | Kind::Part(_) => {
                self.draft_under(node);
                self.own.views.push(node);
            }
            kind => {
                let place = self.lowered.push_lowered(self.tape, node, kind, [].into_iter());
                self.set_place(node, place);
            }
        }
    }

    /// Lowers an original to a node with these recorded `args`. Any of those that was absorbed is lowered too.
    #[inline(always)]
    pub(super) fn add_computed(&mut self, node: NodeId, signature: SignatureId, args: &[NodeId]) {
        let first_arg = self.own.args.len();
        make_room(&mut self.own.args, args.len());
        make_room(&mut self.own.sources, args.len());
        self.own.args.extend(args.iter().map(|&arg| self.entries[arg as usize].original));
        let (entries, mut is_complete) = (&*self.entries, true);
        self.own.sources.extend(self.own.args[first_arg..].iter().map(|&original| {
            let place = entries[original as usize].place;
            is_complete &= place != NONE;
            draft_in(place)
        }));
        for at in (first_arg..first_arg + args.len()).take_while(|_| !is_complete) {
            self.own.sources[at] = self.draft_under(self.own.args[at]);
        }
        let is_product = self.lowered.primitives.is_product(signature);
        self.own.floats = self.own.floats.saturating_add(footprint(self.tape, node, args, is_product));
        self.set_place(node, DRAFT | self.own.drafts.len() as u32);
        self.own.drafts.push(Draft {
            node,
            signature,
            first_arg: first_arg as u32,
            arity: args.len() as u32,
        });
    }

    #[inline(always)]
    fn set_place(&mut self, original: NodeId, place: u32) {
        if original < self.first_new {
            self.late.push(original);
        }
        self.entries[original as usize].place = place;
    }

    /// The draft that computes the rows of an original, or `NONE` if they have been lowered.
    #[inline(always)]
    fn draft_under(&mut self, original: NodeId) -> u32 {
        let mut place = self.entries[original as usize].place;
        if place == NONE {
            let base = self.entries[self.tape[original].view.base as usize].original;
            if self.entries[base as usize].place == NONE {
                self.add_absorbed(base);
            }
            place = self.entries[base as usize].place;
        }
        draft_in(place)
    }

    /// The calls nest no deeper than a fused tree.
    #[inline(never)]
    fn add_absorbed(&mut self, original: NodeId) {
        self.add(original);
    }

    /// Writes all that has been added.
    pub(super) fn finish(mut self, batching: bool, batches: &mut Batches) {
        let drafts = std::mem::take(&mut self.own.drafts);
        batches.floats = self.own.floats;
        let mut begun = Vec::new();
        let is_long = |draft: &Draft| self.lowered.primitives.get(draft.signature).is_recurrence();
        if batching && (drafts.len() > FEW || drafts.iter().any(is_long)) {
            let (mut scheduler, sources) = (std::mem::take(&mut self.own.scheduler), &self.own.sources);
            let tasks = drafts.iter().map(|draft| (draft.signature, &sources[draft.args()]));
            scheduler.prepare(&self.lowered.primitives, tasks);
            scheduler.schedule(|batch, branch| self.write(&drafts, (batch, branch), &mut begun, batches));
            self.own.scheduler = scheduler;
        } else {
            (0..drafts.len() as u32)
                .for_each(|draft| self.write(&drafts, (&[draft], None), &mut begun, batches));
        }
        self.finish_scans(&mut begun, batches);
        self.own.drafts = drafts;
        while let Some(view) = self.own.views.pop() {
            self.write_view(view);
        }
    }

    /// The scans of a fork all begin before any takes a step, since their inputs' gradients may well meet.
    #[inline]
    fn write(
        &mut self,
        drafts: &[Draft],
        (batch, branch): (&[u32], Option<Branch>),
        begun: &mut Vec<Begun<'a>>,
        batches: &mut Batches,
    ) {
        let operation = &self.tape.signatures[drafts[batch[0] as usize].signature].operation;
        if let Some(last) = begun.last() {
            let is_beside =
                last.branch.zip(branch).is_some_and(|(last, own)| last.fork == own.fork && last != own);
            if !(is_beside && matches!(operation, Operation::Scan(_))) {
                self.finish_scans(begun, batches);
            }
        }
        self.place_arguments(drafts, batch);
        let Operation::Scan(scan) = operation else {
            return batches.nodes.push((self.write_nodes(drafts, batch), branch));
        };
        let nodes = batch
            .iter()
            .map(|&draft| drafts[draft as usize])
            .map(|draft| (draft.node, &self.own.args[draft.args()]));
        let mut unroller =
            Unroller { tape: self.tape, lowered: self.lowered, entries: self.entries, batches };
        begun.push(unroller.begin(scan, nodes, !self.is_verbatim, branch));
    }

    fn finish_scans(&mut self, begun: &mut Vec<Begun<'a>>, batches: &mut Batches) {
        let mut unroller =
            Unroller { tape: self.tape, lowered: self.lowered, entries: self.entries, batches };
        begun.drain(..).for_each(|scans| unroller.finish(scans));
    }

    /// The views that a batch reads go before it, so that its nodes lie together.
    fn place_arguments(&mut self, drafts: &[Draft], batch: &[u32]) {
        for (at, &draft) in batch.iter().enumerate() {
            if let Some(&later) = batch.get(at + 2 * AHEAD) {
                prefetch_near(&raw const drafts[later as usize]);
            }
            if let Some(&later) = batch.get(at + AHEAD) {
                prefetch_near(self.own.args.as_ptr().wrapping_add(drafts[later as usize].first_arg as usize));
            }
            for at in drafts[draft as usize].args() {
                let original = self.own.args[at];
                let place = self.entries[original as usize].place;
                self.own.args[at] = if place == NONE { self.write_view(original) } else { place };
            }
        }
    }

    fn write_nodes(&mut self, drafts: &[Draft], batch: &[u32]) -> Range<NodeId> {
        let first = self.lowered.len();
        for (at, &draft) in batch.iter().enumerate() {
            if let Some(&later) = batch.get(at + AHEAD) {
                self.tape.prefetch(drafts[later as usize].node);
                prefetch_near(&raw const self.entries[drafts[later as usize].node as usize]);
            }
            let draft = drafts[draft as usize];
            let (kind, args) = (Kind::Computed(draft.signature), self.own.args[draft.args()].iter().copied());
            self.entries[draft.node as usize].place =
                self.lowered.push_lowered(self.tape, draft.node, kind, args);
        }
        first..self.lowered.len()
    }

    fn write_view(&mut self, mut original: NodeId) -> NodeId {
        self.own.chain.clear();
        let mut passed = 0;
        while self.entries[original as usize].place == NONE {
            if self.is_verbatim
                || passed % LONGEST_SKIP == 0
                || matches!(self.tape[original].kind, Kind::Part(_))
            {
                self.own.chain.push(original);
            }
            passed += 1;
            original = self.entries[self.tape.args(original)[0] as usize].original;
        }
        let mut place = self.entries[original as usize].place;
        while let Some(view) = self.own.chain.pop() {
            place = self.lowered.push_lowered(self.tape, view, self.tape[view].kind, [place].into_iter());
            self.set_place(view, place);
        }
        place
    }
}
