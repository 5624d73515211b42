//! Fuses elementwise nodes outside cells, just before they are first computed.
//!
//! A node whose only reader is elementwise and of its shape is absorbed into that reader, so each *root*
//! computes a tree of operations in one pass. If an absorbed value is wanted after all, the whole graph is
//! unfused, once: the cost stays linear whatever the program reads.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{Kind, NodeId, Tape};
use crate::ops::{Columns, Family, Formula, Map, MapOperand, Operation, SignatureId};

/// The most nodes that one root absorbs.
const MOST_ABSORBED: usize = 31;
/// Marks an input in a formula's key, where a signature marks an operation.
const INPUT: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct Fusion {
    /// The nodes before this have been looked at.
    seen: NodeId,
    is_fused: bool,
    is_given_up: bool,
    /// By new node.
    readers: Vec<Readers>,
    trees: Vec<Tree>,
    /// The arguments of each tree, and then the nodes that it absorbs.
    nodes: Vec<NodeId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Readers {
    None,
    /// One, which could absorb the node.
    Absorbing,
    Other,
}

struct Tree {
    root: NodeId,
    formula: usize,
    args: Range<usize>,
    absorbed: Range<usize>,
}

/// One tree, while it is being walked.
#[derive(Default)]
struct Walk {
    /// The width, and then the formula in postfix: signatures, and inputs with their argument, column and width.
    key: Vec<u32>,
    args: Vec<NodeId>,
    absorbed: Vec<NodeId>,
}

fn is_fusable(tape: &Tape, node: NodeId) -> bool {
    tape[node].signature().is_some_and(|signature| tape.signatures.fusable(signature).is_some())
}

fn is_absorbed(tape: &Tape, node: NodeId) -> bool {
    matches!(tape[node].kind, Kind::Absorbed(_))
}

impl Fusion {
    pub(super) fn is_fused(&self) -> bool {
        self.is_fused
    }

    /// Whether `wanted`, or a new node before `end`, needs a value that has been fused away.
    pub(super) fn is_in_the_way(&self, tape: &Tape, end: NodeId, wanted: Option<NodeId>) -> bool {
        let args = (self.seen..end).flat_map(|node| tape.args(node)).copied();
        self.is_fused && args.chain(wanted).any(|node| is_absorbed(tape, node))
    }

    /// Fuses the new nodes before `end`, where a formula covers at least `least` floats.
    pub(super) fn fuse(&mut self, tape: &mut Tape, end: NodeId, wanted: Option<NodeId>, least: usize) {
        let nodes = self.seen..end;
        self.seen = self.seen.max(end);
        let is_chained = |node| {
            is_fusable(tape, node)
                && tape.args(node).iter().any(|&arg| arg >= nodes.start && is_fusable(tape, arg))
        };
        if self.is_given_up || !nodes.clone().any(is_chained) {
            return;
        }
        if self.count_readers(tape, nodes.clone(), wanted) < least {
            return;
        }
        let (mut walk, mut known, mut floats) =
            (Walk::default(), FxHashMap::<Vec<u32>, usize>::default(), Vec::new());
        self.trees.clear();
        self.nodes.clear();
        for root in nodes.clone().rev() {
            if self.readers[(root - nodes.start) as usize] == Readers::Absorbing || !is_fusable(tape, root) {
                continue;
            }
            walk.restart(tape[root].width);
            self.walk(tape, nodes.start, root, &mut walk);
            if walk.absorbed.is_empty() {
                continue;
            }
            let formula = known.get(&walk.key).copied().unwrap_or_else(|| {
                known.insert(walk.key.clone(), floats.len());
                floats.push(0);
                floats.len() - 1
            });
            floats[formula] += tape[root].len() as usize;
            let [args, absorbed] = [&walk.args, &walk.absorbed].map(|listed| {
                self.nodes.extend_from_slice(listed);
                self.nodes.len() - listed.len()..self.nodes.len()
            });
            self.trees.push(Tree { root, formula, args, absorbed });
        }
        let mut signatures = vec![None; floats.len()];
        for (key, formula) in known.into_iter().filter(|&(_, formula)| floats[formula] >= least) {
            signatures[formula] = Some(intern(tape, &key));
        }
        for Tree { root, formula, args, absorbed } in self.trees.drain(..).rev() {
            if let Some(signature) = signatures[formula] {
                tape.fuse(nodes.start, root, signature, &self.nodes[args], &self.nodes[absorbed]);
                self.is_fused = true;
            }
        }
    }

    /// Returns the floats of the elementwise nodes.
    fn count_readers(&mut self, tape: &Tape, nodes: Range<NodeId>, wanted: Option<NodeId>) -> usize {
        let mut floats = 0;
        self.readers.clear();
        self.readers.resize(nodes.len(), Readers::None);
        for node in nodes.clone() {
            let absorbs = is_fusable(tape, node);
            floats += if absorbs { tape[node].len() as usize } else { 0 };
            for &arg in tape.args(node).iter().filter(|&&arg| arg >= nodes.start) {
                let readers = &mut self.readers[(arg - nodes.start) as usize];
                let joins = *readers == Readers::None
                    && absorbs
                    && is_fusable(tape, arg)
                    && tape.same_shape(arg, node);
                *readers = if joins { Readers::Absorbing } else { Readers::Other };
            }
        }
        if let Some(node) = wanted.filter(|node| nodes.contains(node)) {
            self.readers[(node - nodes.start) as usize] = Readers::Other;
        }
        floats
    }

    fn walk(&mut self, tape: &Tape, first: NodeId, node: NodeId, walk: &mut Walk) {
        for &arg in tape.args(node) {
            match arg.checked_sub(first).map(|at| &mut self.readers[at as usize]) {
                Some(Readers::Absorbing) if walk.absorbed.len() < MOST_ABSORBED => {
                    walk.absorbed.push(arg);
                    self.walk(tape, first, arg, walk);
                }
                readers => {
                    readers.into_iter().for_each(|readers| *readers = Readers::Other);
                    walk.read(tape, arg);
                }
            }
        }
        walk.key.extend(tape[node].signature());
    }

    /// Gives up fusing in this graph. The tape must be unfused next.
    pub(super) fn give_up(&mut self) {
        (self.is_fused, self.is_given_up) = (false, true);
    }

    pub(super) fn truncate(&mut self, len: NodeId) {
        self.seen = self.seen.min(len);
    }

    pub(super) fn clear(&mut self) {
        (self.seen, self.is_fused, self.is_given_up) = (0, false, false);
    }
}

impl Walk {
    fn restart(&mut self, width: u32) {
        self.key.clear();
        self.key.extend([Family::Fused as u32, width]);
        self.args.clear();
        self.absorbed.clear();
    }

    /// A slice of the last axis is read in place, so that neighbouring gates make one operand.
    fn read(&mut self, tape: &Tape, node: NodeId) {
        let (source, column) = match (tape[node].kind, tape.details(node)) {
            (Kind::Slice, &[axis, start]) if axis as usize + 1 == tape.shape(node).len() => {
                (tape.args(node)[0], start)
            }
            _ => (node, 0),
        };
        let arg = self.args.iter().position(|&known| known == source).unwrap_or(self.args.len());
        if arg == self.args.len() {
            self.args.push(source);
        }
        self.key.extend([INPUT, arg as u32, column, tape[node].width]);
    }
}

/// The signature for a [`Walk`]'s key.
fn intern(tape: &mut Tape, key: &[u32]) -> SignatureId {
    if let Some(signature) = tape.signatures.find(key) {
        return signature;
    }
    let (width, mut rest) = (key[1], &key[2..]);
    let (mut formula, mut operands, mut inputs, mut stack) =
        (Formula::default(), Vec::new(), FxHashMap::default(), Vec::new());
    while let Some(&word) = rest.first() {
        let len = if word == INPUT { 4 } else { 1 };
        let line = if word == INPUT {
            *inputs.entry(&rest[..len]).or_insert_with(|| {
                operands.push(MapOperand {
                    source: Columns { arg: rest[1] as usize, first: rest[2] },
                    repeated: rest[3] != width,
                });
                formula.push(Operation::Input(operands.len() - 1))
            })
        } else {
            let mut pop = || stack.pop().expect("arguments come first");
            formula.push(match (tape.signatures.fusable(word), pop()) {
                (Some(Operation::Unary(function, _)), a) => Operation::Unary(function, a),
                (Some(Operation::Binary(function, ..)), b) => Operation::Binary(function, pop(), b),
                _ => unreachable!("only single operations are fused"),
            })
        };
        stack.push(line);
        rest = &rest[len..];
    }
    formula.results = stack;
    tape.signatures.intern(key, || Map::new("fused", width, operands, formula))
}

/// Appends the nodes that `root` has absorbed, each after its arguments.
pub(super) fn list_absorbed(tape: &Tape, root: NodeId, listed: &mut Vec<NodeId>) {
    for &arg in tape.as_recorded(root).1.iter().filter(|&&arg| is_absorbed(tape, arg)) {
        list_absorbed(tape, arg, listed);
        listed.push(arg);
    }
}
