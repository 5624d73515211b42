//! Common subexpressions: nodes that are bound to have the same value.
//!
//! Text repeats its words, so a graph looks up many entries more than once, and then does the same to each copy. Only
//! the first, the *original*, is computed. That makes their readers equal in turn, so whole repeated subtrees and
//! prefixes are computed once. So is what each example makes of the parameters alone.
//!
//! A node can have a duplicate only if all its arguments are *shared*: repeated, or there from the start. Most never are,
//! so a node stays out of the hash table until then, and waits on one of its arguments.

use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHasher};

use super::{Entry, NONE};
use crate::store::Snapshot;
use crate::tape::{Kind, Node, NodeId, Operation, Tape};

/// In place of a list of waiting nodes.
const SHARED: u32 = NONE - 1;
/// Shared, and made of parameters and numbers alone.
const CONSTANT: u32 = NONE - 2;

/// Scratch space.
#[derive(Default)]
pub(super) struct Duplicates {
    first: NodeId,
    /// By new node.
    links: Vec<Link>,
    originals: FxHashMap<u64, NodeId>,
}

#[derive(Clone, Copy)]
struct Link {
    /// The last node that waits for this one to be shared.
    waiting: u32,
    /// The one before this, in the list that it waits in.
    previous: u32,
}

impl Duplicates {
    /// Adds an entry for each of the new `nodes`. Only those that are kept take part.
    #[inline(never)]
    pub(super) fn find(
        &mut self,
        tape: &Tape,
        nodes: Range<NodeId>,
        entries: &mut Vec<Entry>,
        is_kept: impl Fn(NodeId) -> bool,
    ) {
        // Emptying a table takes time in proportion to its capacity, which small reads must not pay.
        if self.originals.capacity() > 64 * (nodes.len() + 16) {
            self.originals = FxHashMap::default();
        }
        self.originals.clear();
        self.links.clear();
        self.links.resize(nodes.len(), Link { waiting: NONE, previous: NONE });
        self.first = nodes.start;
        entries.extend(nodes.clone().map(|original| Entry { original, place: NONE }));
        let mut last_original = None;
        for (node, whole @ (record, args, _)) in nodes.clone().zip(tape.since(nodes.start)) {
            if !is_kept(node) {
                continue;
            }
            // A duplicate is mostly followed by the duplicate of what followed its original.
            if let Some(next) = last_original.take().map(|last: NodeId| entries[last as usize + 1].original)
                && (self.first..node).contains(&next)
                && is_kept(next)
                && !args.is_empty()
                && is_copy(tape, (node, whole), next, entries)
                && !checks_indices(tape, record)
            {
                (entries[node as usize].original, last_original) = (next, Some(next));
                self.share(tape, next, entries);
                continue;
            }
            if self.waits(node, args, entries) {
                continue;
            }
            let original = match record.kind {
                // Data is seldom equal, but for a first state.
                Kind::Input(_) if record.rank() > 0 && !(record.rank() == 1 && tape.is_zeros(node)) => {
                    self.link(node).waiting = SHARED;
                    continue;
                }
                // Each draw is different, and each check has a fault of its own.
                Kind::Computed(_) if args.is_empty() || checks_indices(tape, record) => continue,
                _ => self.original_of(tape, (node, whole), entries),
            };
            match original {
                Some(original) => {
                    (entries[node as usize].original, last_original) = (original, Some(original));
                    self.share(tape, original, entries);
                }
                None => self.link(node).waiting = self.first_state(record, args, entries),
            }
        }
    }

    #[inline(always)]
    fn link(&mut self, node: NodeId) -> &mut Link {
        &mut self.links[(node - self.first) as usize]
    }

    /// Has `node` wait for one of its arguments, unless all are shared.
    #[inline(always)]
    fn waits(&mut self, node: NodeId, args: &[NodeId], entries: &[Entry]) -> bool {
        for &arg in args {
            let at = entries[arg as usize].original.wrapping_sub(self.first);
            if let Some(link) = self.links.get_mut(at as usize)
                && !matches!(link.waiting, SHARED | CONSTANT)
            {
                let previous = std::mem::replace(&mut link.waiting, node);
                self.link(node).previous = previous;
                return true;
            }
        }
        false
    }

    /// For an original whose arguments are all shared.
    #[inline]
    fn first_state(&self, record: &Node, args: &[NodeId], entries: &[Entry]) -> u32 {
        let is_constant = |&arg: &NodeId| {
            let at = entries[arg as usize].original.wrapping_sub(self.first);
            self.links.get(at as usize).is_some_and(|link| link.waiting == CONSTANT)
        };
        match record.kind {
            Kind::Table(_) => SHARED,
            _ if args.iter().all(is_constant) => CONSTANT,
            Kind::Computed(_) => NONE,
            _ => SHARED,
        }
    }

    #[inline(always)]
    fn share(&mut self, tape: &Tape, original: NodeId, entries: &[Entry]) {
        if !matches!(self.link(original).waiting, SHARED | CONSTANT) {
            self.wake(tape, original, entries);
        }
    }

    /// Shares a node, and has those that waited for it go on.
    #[inline(never)]
    fn wake(&mut self, tape: &Tape, original: NodeId, entries: &[Entry]) {
        let mut next = std::mem::replace(&mut self.link(original).waiting, SHARED);
        while next != NONE {
            let node = next;
            next = self.link(node).previous;
            if !self.waits(node, tape.args(node), entries) && !checks_indices(tape, &tape[node]) {
                self.originals.entry(hash(tape, (node, tape.whole(&tape[node])), entries)).or_insert(node);
            }
        }
    }

    /// An earlier node that equals `node`. If there is none, later ones will find this.
    #[inline(always)]
    fn original_of(&mut self, tape: &Tape, node: Listed<'_>, entries: &[Entry]) -> Option<NodeId> {
        let known = *self.originals.entry(hash(tape, node, entries)).or_insert(node.0);
        (known != node.0 && is_copy(tape, node, known, entries)).then_some(known)
    }
}

/// A node's number, and its record, arguments and attributes.
type Listed<'a> = (NodeId, (&'a Node, &'a [NodeId], &'a [u32]));

#[inline(always)]
fn checks_indices(tape: &Tape, node: &Node) -> bool {
    let is_check = |own| matches!(tape.signatures[own].operation, Operation::CheckIndices(_));
    node.is_integer() && matches!(node.kind, Kind::Computed(own) if is_check(own))
}

/// What tells a number, a vector of zeros or a parameter from the others.
fn identity(tape: &Tape, node: NodeId) -> (u8, u32, usize) {
    let weights = || match tape.snapshot(node) {
        Snapshot::Latest => 0,
        Snapshot::Whole(version) => Arc::as_ptr(version).addr(),
        Snapshot::Entries(lookups) => Arc::as_ptr(lookups).addr(),
    };
    match tape[node].kind {
        Kind::Input(first) => {
            let own = &tape[node];
            (
                4 + 2 * own.rank() as u8 + own.dtype() as u8,
                tape.inputs[first as usize].to_bits(),
                own.len() as usize,
            )
        }
        Kind::Parameter(number) => (1, number, weights()),
        Kind::Table(number) => (2, number, weights()),
        _ => (3, node, 0),
    }
}

#[inline(always)]
fn hash(tape: &Tape, (node, (record, args, attributes)): Listed<'_>, entries: &[Entry]) -> u64 {
    let mut hasher = FxHasher::default();
    if args.is_empty() {
        identity(tape, node).hash(&mut hasher);
    } else {
        (record.kind, record.len()).hash(&mut hasher);
        args.iter().for_each(|&arg| hasher.write_u32(entries[arg as usize].original));
        attributes.iter().for_each(|&word| hasher.write_u32(word));
    }
    hasher.finish()
}

#[inline(always)]
fn is_copy(
    tape: &Tape,
    (node, (record, args, attributes)): Listed<'_>,
    of: NodeId,
    entries: &[Entry],
) -> bool {
    if args.is_empty() {
        return identity(tape, node) == identity(tape, of);
    }
    let (other, other_args, other_attributes) = tape.whole(&tape[of]);
    let original = |node: &NodeId| entries[*node as usize].original;
    record.kind == other.kind
        && (args.len(), attributes.len()) == (other_args.len(), other_attributes.len())
        && args.iter().zip(other_args).all(|(a, b)| a == b || original(a) == original(b))
        && attributes.iter().zip(other_attributes).all(|(a, b)| a == b)
        && tape.same_shape(node, of)
}
