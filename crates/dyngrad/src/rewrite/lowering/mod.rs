//! Lowers a graph's new nodes to the tape that is planned: it drops duplicates, fuses, and puts the rest in batches.
//!
//! The recorded tape stays as it is. So a node that was left out can be lowered later, if its value is wanted after all.

mod drafts;
mod duplicates;
mod fusion;
mod scans;

use std::ops::Range;

use drafts::{Drafts, Writer};
use duplicates::Duplicates;
use fusion::Fusion;
use rustc_hash::FxHashSet;

use super::replacements::{Fate, Replacements};
use crate::plan::{Batches, LoweredTape};
use crate::primitives;
use crate::tape::{NodeId, SignatureId, Tape};

const NONE: u32 = u32::MAX;
/// How far after an absorbed node its reader is looked for.
const NEAR: NodeId = 64;

/// Which lowered node stands for each recorded one.
#[derive(Default)]
pub(crate) struct Lowering {
    pub replacements: Replacements,
    /// By recorded node.
    entries: Vec<Entry>,
    rounds: Vec<Round>,
    /// The originals that were lowered in a later round than their own.
    late: Vec<NodeId>,
    /// The signatures of absorbed nodes that were wanted after all, each with that of its reader if that was found. Their
    /// like probably will be too.
    wanted_later: FxHashSet<(SignatureId, Option<SignatureId>)>,
    duplicates: Duplicates,
    fusion: Fusion,
    drafts: Drafts,
}

#[derive(Clone, Copy)]
struct Entry {
    /// The first of the nodes that are bound to equal this one.
    original: NodeId,
    /// For an original: its lowered node, or `NONE`.
    place: u32,
}

/// The lengths before one lowering.
#[derive(Clone, Copy)]
struct Round {
    recorded: NodeId,
    lowered: NodeId,
    late: usize,
}

/// How far lowering may depart from what was recorded.
#[derive(Clone, Copy)]
pub(crate) struct Freedom {
    /// If false, every node is a batch of its own.
    pub batching: bool,
    /// The floats that a formula must cover.
    pub fuse_from: usize,
}

/// A lowering in which each node that a loss is made from stands alone, so that it has a gradient of its own.
pub(crate) struct Verbatim {
    /// By recorded node.
    entries: Vec<Entry>,
    pub nodes: Range<NodeId>,
}

#[inline]
fn place(entries: &[Entry], node: NodeId) -> Option<NodeId> {
    let original = entries.get(node as usize)?.original;
    Some(entries.get(original as usize)?.place).filter(|&place| place != NONE)
}

impl Verbatim {
    pub(crate) fn place(&self, node: NodeId) -> Option<NodeId> {
        place(&self.entries, node)
    }
}

impl Lowering {
    /// The number of recorded nodes that have had their turn.
    #[inline]
    pub(crate) fn len(&self) -> NodeId {
        self.entries.len() as NodeId
    }

    /// The number that it has room for.
    #[inline]
    pub(crate) fn capacity(&self) -> usize {
        self.entries.capacity()
    }

    /// The lowered node that has the value of a recorded one, if there is any.
    #[inline]
    pub(crate) fn place(&self, node: NodeId) -> Option<NodeId> {
        place(&self.entries, node)
    }

    /// Lowers the nodes up to `end`, and any of the `wanted` ones before it, which are in order. Only within `fallibly`.
    pub(crate) fn lower(
        &mut self,
        (tape, lowered): (&mut Tape, &mut LoweredTape),
        end: NodeId,
        wanted: &[NodeId],
        freedom: Freedom,
        batches: &mut Batches,
    ) {
        let (nodes, late) = (self.len()..end, self.late.len());
        self.begin(lowered, batches);
        let Self { entries, wanted_later, fusion, replacements, .. } = self;
        let is_kept = |node| replacements.fate(node) == Fate::Kept;
        self.duplicates.find(tape, nodes.clone(), entries, is_kept);
        for node in (nodes.start..end.min(replacements.len())).rev() {
            if let Fate::Equal(later) = replacements.fate(node) {
                entries[node as usize].original = entries[later as usize].original;
            }
        }
        fusion.fuse(tape, nodes.clone(), entries, is_kept, freedom.fuse_from, |tape, node, reader| {
            let is_like =
                |own| [tape.signature(reader), None].iter().any(|&by| wanted_later.contains(&(own, by)));
            wanted.binary_search(&node).is_ok()
                || (!wanted_later.is_empty() && tape.signature(node).is_some_and(is_like))
        });
        lowered.primitives.build(&tape.signatures, primitives::build);
        let mut writer = Writer {
            tape,
            lowered,
            entries,
            late: &mut self.late,
            first_new: nodes.start,
            is_verbatim: false,
            own: &mut self.drafts,
        };
        for node in nodes {
            if fusion.is_needed(node) {
                match fusion.next_root(node) {
                    Some((signature, args)) => writer.add_computed(node, signature, args),
                    None => writer.add(node),
                }
            }
        }
        for &node in wanted.iter().take_while(|&&node| node < end) {
            let original = writer.entries[node as usize].original;
            if writer.entries[original as usize].place == NONE {
                writer.add(original);
            }
        }
        writer.finish(freedom.batching, batches);
        if let late @ [_, ..] = &self.late[late..] {
            // Those that others among them read were only needed for those.
            let computed = || late.iter().copied().filter(|&node| tape[node].is_computed());
            let inner: FxHashSet<_> = computed().flat_map(|node| tape.args(node)).collect();
            for node in computed().filter(|node| !inner.contains(node)) {
                let reader = (node + 1..end.min(node + NEAR)).find(|&next| tape.args(next).contains(&node));
                let reader = reader.and_then(|reader| tape.signature(reader));
                wanted_later.extend(tape.signature(node).map(|own| (own, reader)));
            }
        }
    }

    /// Lowers anew all that `loss` is made from. Only within `fallibly`.
    pub(crate) fn lower_verbatim(
        &mut self,
        (tape, lowered): (&Tape, &mut LoweredTape),
        loss: NodeId,
        batching: bool,
        batches: &mut Batches,
    ) -> Verbatim {
        let first = lowered.len();
        self.begin(lowered, batches);
        let mut is_read = vec![false; loss as usize + 1];
        is_read[loss as usize] = true;
        for node in (0..=loss).rev() {
            if is_read[node as usize] {
                tape.args(node).iter().for_each(|&arg| is_read[arg as usize] = true);
            }
        }
        let mut entries = Vec::from_iter((0..=loss).map(|original| Entry { original, place: NONE }));
        let mut writer = Writer {
            tape,
            lowered,
            entries: &mut entries,
            late: &mut self.late,
            first_new: 0,
            is_verbatim: true,
            own: &mut self.drafts,
        };
        (0..=loss).filter(|&node| is_read[node as usize]).for_each(|node| writer.add(node));
        writer.finish(batching, batches);
        Verbatim { entries, nodes: first..lowered.len() }
    }

    fn begin(&mut self, lowered: &LoweredTape, batches: &mut Batches) {
        self.rounds.push(Round { recorded: self.len(), lowered: lowered.len(), late: self.late.len() });
        self.drafts.clear();
        batches.nodes.clear();
    }

    /// The number of lowerings so far.
    pub(crate) fn round_count(&self) -> usize {
        self.rounds.len()
    }

    /// The number of those that began before there were `len` recorded nodes.
    pub(crate) fn rounds_before(&self, len: NodeId) -> usize {
        self.rounds.partition_point(|round| round.recorded < len)
    }

    /// Takes back all but the first `count` lowerings.
    pub(crate) fn keep_rounds(&mut self, lowered: &mut LoweredTape, count: usize) {
        let Some(&round) = self.rounds.get(count) else { return };
        self.rounds.truncate(count);
        self.late.drain(round.late..).for_each(|node| self.entries[node as usize].place = NONE);
        self.entries.truncate(round.recorded as usize);
        lowered.truncate_lowered(round.lowered);
        if count == 0 {
            self.wanted_later.clear();
        }
    }
}
