//! Fuses a graph's elementwise nodes, just before they are first computed.
//!
//! A node whose only reader is elementwise and of its shape is absorbed into that reader, so each *root* computes a
//! tree of operations in one pass. This runs at every read, so it looks at each node only a few times.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::formula::FormulaBuilder;
use super::in_place::read_in_place;
use crate::base::error::Result;
use crate::plan::FusedTape;
use crate::tape::operations::Fused;
use crate::tape::{Group, NodeId, Tape};

/// The most nodes that one root absorbs.
const MOST_ABSORBED: usize = 31;

/// Scratch space.
#[derive(Default)]
pub(crate) struct Fusion {
    /// By new node.
    readers: Vec<Readers>,
    trees: Vec<Tree>,
    /// The arguments of each tree, and then the nodes that it absorbs.
    nodes: Vec<NodeId>,
    builder: FormulaBuilder,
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

/// What a cell has left unfused stays so.
#[inline]
fn is_fusable(tape: &Tape, node: NodeId) -> bool {
    let signature = tape.signature(node).map(|signature| &tape.signatures[signature]);
    signature
        .is_some_and(|signature| signature.operation.fusable().is_some() && signature.group == Group::Any)
}

impl Fusion {
    /// Fuses the new `nodes`, where a formula covers at least `least` floats. One that `is_wanted` keeps its value.
    pub(crate) fn fuse(
        &mut self,
        fused_tape: &mut FusedTape,
        nodes: Range<NodeId>,
        least: usize,
        is_wanted: impl Fn(&Tape, NodeId) -> bool,
    ) -> Result<()> {
        let tape = &fused_tape.recorded;
        let is_chained = |node| {
            is_fusable(tape, node)
                && tape.args(node).iter().any(|&arg| arg >= nodes.start && is_fusable(tape, arg))
        };
        if !nodes.clone().any(is_chained) || self.count_readers(tape, nodes.clone(), is_wanted) < least {
            return Ok(());
        }
        let (mut known, mut floats) = (FxHashMap::<Fused, usize>::default(), Vec::new());
        let (mut members, mut args) = (Vec::new(), Vec::new());
        self.trees.clear();
        self.nodes.clear();
        for root in nodes.clone().rev() {
            if self.readers[(root - nodes.start) as usize] == Readers::Absorbing || !is_fusable(tape, root) {
                continue;
            }
            members.clear();
            self.list_tree(tape, nodes.start, root, &mut members, &mut 0);
            let absorbed = &members[..members.len() - 1];
            if absorbed.is_empty() {
                continue;
            }
            // Constants stay nodes, so that trees which differ only in them batch together.
            self.builder.build(tape, &members, &[root], |_| None);
            let FormulaBuilder { fused, args: inputs, .. } = &mut self.builder;
            args.clear();
            read_in_place(
                tape,
                fused.inputs.iter_mut().map(|input| &mut input.source),
                inputs,
                &mut args,
                |_| true,
            );
            let formula = known.get(fused).copied().unwrap_or_else(|| {
                known.insert(fused.clone(), floats.len());
                floats.push(0);
                floats.len() - 1
            });
            floats[formula] += tape[root].len() as usize;
            let [args, absorbed] = [&args[..], absorbed].map(|listed| {
                self.nodes.extend_from_slice(listed);
                self.nodes.len() - listed.len()..self.nodes.len()
            });
            self.trees.push(Tree { root, formula, args, absorbed });
        }
        let mut signatures = vec![None; floats.len()];
        for (fused, formula) in known.into_iter().filter(|&(_, formula)| floats[formula] >= least) {
            signatures[formula] = Some(fused_tape.signatures.intern(fused, Group::Any));
        }
        for Tree { root, formula, args, absorbed } in self.trees.drain(..).rev() {
            if let Some(signature) = signatures[formula] {
                fused_tape.fuse(root, signature, &self.nodes[args], &self.nodes[absorbed])?;
            }
        }
        Ok(())
    }

    /// Returns the floats of the elementwise nodes.
    fn count_readers(
        &mut self,
        tape: &Tape,
        nodes: Range<NodeId>,
        is_wanted: impl Fn(&Tape, NodeId) -> bool,
    ) -> usize {
        let mut floats = 0;
        self.readers.clear();
        for node in nodes.clone() {
            let absorbs = is_fusable(tape, node);
            floats += if absorbs { tape[node].len() as usize } else { 0 };
            for &arg in tape.args(node).iter().filter(|&&arg| arg >= nodes.start) {
                let readers = &mut self.readers[(arg - nodes.start) as usize];
                let joins = *readers == Readers::None && absorbs && tape.same_shape(arg, node);
                *readers = if joins { Readers::Absorbing } else { Readers::Other };
            }
            self.readers.push(if absorbs && !is_wanted(tape, node) { Readers::None } else { Readers::Other });
        }
        floats
    }

    /// Lists `node` after all that it absorbs. What would make the tree too large becomes a root.
    fn list_tree(
        &mut self,
        tape: &Tape,
        first: NodeId,
        node: NodeId,
        members: &mut Vec<NodeId>,
        count: &mut usize,
    ) {
        for &arg in tape.args(node) {
            match arg.checked_sub(first).map(|at| &mut self.readers[at as usize]) {
                Some(Readers::Absorbing) if *count < MOST_ABSORBED => {
                    *count += 1;
                    self.list_tree(tape, first, arg, members, count);
                }
                readers => readers.into_iter().for_each(|readers| *readers = Readers::Other),
            }
        }
        members.push(node);
    }
}
