//! Fuses a graph's nodes, just before they are first computed.
//!
//! A node whose only reader is elementwise and of its shape is absorbed into that reader, so each *root* computes a
//! tree of operations in one pass. A product absorbs the transpose of its weights, which its kernel can read as they lie.
//! This runs at every read, so it looks at each node only a few times.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::formula::FormulaBuilder;
use super::in_place::read_in_place;
use crate::base::error::Result;
use crate::plan::FusedTape;
use crate::tape::operations::{Fused, Product};
use crate::tape::{Group, NodeId, Operation, Tape};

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
    number: usize,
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

#[inline]
fn is_matrix_transpose(tape: &Tape, node: NodeId) -> bool {
    matches!(tape.operation(node), Some(Operation::Transpose(_))) && tape[node].rank() == 2
}

/// If `node` multiplies by a new transpose: the product that would read the matrix under it, and that transpose.
#[inline]
fn transposing(tape: &Tape, node: NodeId, first: NodeId) -> Option<(Product, NodeId)> {
    let signature = &tape.signatures[tape.signature(node)?];
    let (&Operation::Product(product), Group::Any) = (&signature.operation, signature.group) else {
        return None;
    };
    let weights = tape.args(node)[1];
    (weights >= first && is_matrix_transpose(tape, weights))
        .then_some((Product { transposed: true, ..product }, weights))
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
        let is_chained = |node| match is_fusable(tape, node) {
            true => tape.args(node).iter().any(|&arg| arg >= nodes.start && is_fusable(tape, arg)),
            false => transposing(tape, node, nodes.start).is_some(),
        };
        if !nodes.clone().any(is_chained) || self.count_readers(tape, nodes.clone(), is_wanted) < least {
            return Ok(());
        }
        // Each formula and each product has a number, under which its floats add up.
        let (mut formulas, mut products) = (FxHashMap::<Fused, usize>::default(), FxHashMap::default());
        let (mut members, mut args, mut floats) = (Vec::new(), Vec::new(), Vec::new());
        self.trees.clear();
        self.nodes.clear();
        let is_absorbed =
            |readers: &[Readers], node: NodeId| readers[(node - nodes.start) as usize] == Readers::Absorbing;
        for root in nodes.clone().rev() {
            members.clear();
            args.clear();
            let next = floats.len();
            let number = if is_fusable(tape, root) && !is_absorbed(&self.readers, root) {
                self.list_tree(tape, nodes.start, root, &mut members, &mut 0);
                if members.len() == 1 {
                    continue;
                }
                // Constants stay nodes, so that trees which differ only in them batch together.
                self.builder.build(tape, &members, &[root], |_| None);
                let FormulaBuilder { fused, args: inputs, .. } = &mut self.builder;
                let sources = fused.inputs.iter_mut().map(|input| &mut input.source);
                read_in_place(tape, sources, inputs, &mut args, |_| true);
                formulas.get(fused).copied().unwrap_or_else(|| *formulas.entry(fused.clone()).or_insert(next))
            } else if let Some((product, weights)) = transposing(tape, root, nodes.start)
                && is_absorbed(&self.readers, weights)
            {
                members.extend([weights, root]);
                args.extend_from_slice(tape.args(root));
                args[1] = tape.args(weights)[0];
                *products.entry((product, tape.group_of(args[1]))).or_insert(next)
            } else {
                continue;
            };
            floats.resize(next.max(number + 1), 0);
            floats[number] += tape[members[0]].len() as usize;
            let [args, absorbed] = [&args[..], &members[..members.len() - 1]].map(|listed| {
                self.nodes.extend_from_slice(listed);
                self.nodes.len() - listed.len()..self.nodes.len()
            });
            self.trees.push(Tree { root, number, args, absorbed });
        }
        let mut signatures = vec![None; floats.len()];
        for (fused, number) in formulas.into_iter().filter(|&(_, number)| floats[number] >= least) {
            signatures[number] = Some(fused_tape.signatures.intern(fused, Group::Any));
        }
        for ((product, group), number) in products.into_iter().filter(|&(_, number)| floats[number] >= least)
        {
            signatures[number] = Some(fused_tape.signatures.intern(product, group));
        }
        for Tree { root, number, args, absorbed } in self.trees.drain(..).rev() {
            if let Some(signature) = signatures[number] {
                fused_tape.fuse(root, signature, &self.nodes[args], &self.nodes[absorbed])?;
            }
        }
        Ok(())
    }

    /// Returns the floats of the nodes that could take part.
    fn count_readers(
        &mut self,
        tape: &Tape,
        nodes: Range<NodeId>,
        is_wanted: impl Fn(&Tape, NodeId) -> bool,
    ) -> usize {
        let mut floats = 0;
        self.readers.clear();
        for node in nodes.clone() {
            let is_elementwise = is_fusable(tape, node);
            let may_go = is_elementwise || is_matrix_transpose(tape, node);
            let weights = if is_elementwise { None } else { transposing(tape, node, nodes.start) };
            floats += if may_go { tape[node].len() as usize } else { 0 };
            for &arg in tape.args(node).iter().filter(|&&arg| arg >= nodes.start) {
                let readers = &mut self.readers[(arg - nodes.start) as usize];
                let joins = *readers == Readers::None
                    && match weights {
                        Some((_, weights)) => arg == weights,
                        None => is_elementwise && tape.same_shape(arg, node) && is_fusable(tape, arg),
                    };
                *readers = if joins { Readers::Absorbing } else { Readers::Other };
            }
            self.readers.push(if may_go && !is_wanted(tape, node) { Readers::None } else { Readers::Other });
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
