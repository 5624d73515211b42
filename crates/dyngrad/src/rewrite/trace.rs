//! A function as a small tape, and the making of a new one with some nodes replaced.

use crate::base::error::Result;
use crate::base::shape::{Shape, split_rows};
use crate::tape::{Group, Kind, NodeId, Nodes, Operation, Signature, Tape};

/// The tape's first nodes are the arguments. It holds for any number of rows, if it
/// [keeps them apart](Self::keeps_rows_apart).
pub(crate) struct Trace {
    pub tape: Tape,
    pub results: Vec<NodeId>,
    /// By argument: whether it is a result of earlier calls.
    pub is_state: Vec<bool>,
}

/// What a node's value changes with.
#[derive(Clone, Copy)]
pub(crate) struct Dependence {
    /// If false, it follows from parameters and constants, and one node serves many calls.
    pub on_call: bool,
    /// Whether it depends on an argument that is state.
    pub on_state: bool,
}

/// One node that computes what several did, side by side. Their shapes differ at most in width.
pub(super) struct Replacement {
    pub results: Vec<NodeId>,
    pub operation: Operation,
    pub args: Vec<NodeId>,
}

impl Trace {
    /// By node.
    pub(crate) fn dependence(&self) -> Vec<Dependence> {
        let mut all = Vec::<Dependence>::new();
        for node in 0..self.tape.len() {
            let args = || self.tape.args(node).iter().map(|&arg| all[arg as usize]);
            all.push(match self.is_state.get(node as usize) {
                Some(&on_state) => Dependence { on_call: true, on_state },
                None => Dependence {
                    on_call: self.tape.is_random(node) || args().any(|arg| arg.on_call),
                    on_state: args().any(|arg| arg.on_state),
                },
            });
        }
        all
    }

    /// Whether the number of rows stays the first axis of all that is made from rows, and of nothing else.
    ///
    /// Unused nodes count too: with other rows they might fail.
    pub(crate) fn keeps_rows_apart(&self) -> bool {
        let tape = &self.tape;
        (0..tape.len()).all(|node| {
            let with_rows = || tape.args(node).iter().filter(|&&arg| tape.has_symbolic_rows(arg));
            // To a vector, the number of rows is a width, which belongs to signatures.
            let reads_a_vector =
                tape[node].kind != Kind::Reshape && with_rows().any(|&arg| tape[arg].rank() == 1);
            let is_source = tape[node].kind == Kind::Argument || tape.is_random(node);
            !reads_a_vector && (is_source || tape.has_symbolic_rows(node) == with_rows().next().is_some())
        })
    }

    /// Whether some result does not depend on an argument or a parameter that another one does.
    pub(crate) fn has_independent_results(&self) -> bool {
        let tape = &self.tape;
        let leaves_of = |&result: &NodeId| {
            let mut is_read = vec![false; tape.len() as usize];
            is_read[result as usize] = true;
            for node in (0..tape.len()).rev() {
                if is_read[node as usize] && tape.passes_gradient(node) {
                    tape.args(node).iter().for_each(|&arg| is_read[arg as usize] = true);
                }
                is_read[node as usize] &=
                    matches!(tape[node].kind, Kind::Argument | Kind::Parameter(_) | Kind::Table(_));
            }
            is_read
        };
        let leaves: Vec<_> = self.results.iter().map(leaves_of).collect();
        leaves.iter().any(|own| *own != leaves[0])
    }

    /// By node: how often it is an argument or a result.
    pub(super) fn uses(&self) -> Vec<usize> {
        let mut uses = vec![0; self.tape.len() as usize];
        let args = (0..self.tape.len()).flat_map(|node| self.tape.args(node));
        args.chain(&self.results).for_each(|&node| uses[node as usize] += 1);
        uses
    }

    /// A new trace with these `replacements`, and without the nodes that no result needs.
    pub(super) fn rewritten(&self, replacements: &[Replacement]) -> Result<Self> {
        let (old, mut tape) = (&self.tape, Tape::trace());
        tape.random.next_ordinal = old.random.next_ordinal;
        // By old node: its replacement and its first column there, and then its new number.
        let (mut replaced, mut new) = (vec![None; old.len() as usize], vec![None; old.len() as usize]);
        for (index, replacement) in replacements.iter().enumerate() {
            let mut column = 0;
            for &result in &replacement.results {
                replaced[result as usize] = Some((index, column));
                column += old[result].width;
            }
        }
        let mut combined = vec![None; replacements.len()];
        // Results keep their order, since a gradient can be read only at what comes before the loss.
        let mut pending: Vec<_> =
            (0..self.is_state.len() as NodeId).chain(self.results.iter().copied()).collect();
        pending.sort_unstable_by(|a, b| b.cmp(a));
        while let Some(&node) = pending.last() {
            let args = replaced[node as usize].map_or(old.args(node), |(index, _)| &replacements[index].args);
            let Some(args) = args.iter().map(|&arg| new[arg as usize]).collect::<Option<Nodes>>() else {
                pending.extend(args.iter().rev().filter(|&&arg| new[arg as usize].is_none()));
                continue;
            };
            pending.pop();
            if new[node as usize].is_some() {
                continue;
            }
            new[node as usize] = Some(match replaced[node as usize] {
                None => tape.trace_node(old, node, &args, old.shape(node), 0)?,
                Some((index, column)) => {
                    let replacement = &replacements[index];
                    let whole =
                        combined[index].map_or_else(|| replacement.record(old, &mut tape, &args), Ok)?;
                    combined[index] = Some(whole);
                    if replacement.results.len() == 1 {
                        whole
                    } else {
                        tape.part(whole, column, old.shape(node))?
                    }
                }
            });
        }
        let results = self.results.iter().map(|&result| new[result as usize].expect("results were copied"));
        Ok(Self { tape, results: results.collect(), is_state: self.is_state.clone() })
    }
}

impl Replacement {
    fn record(&self, old: &Tape, tape: &mut Tape, args: &[NodeId]) -> Result<NodeId> {
        let mut shape = Shape::from_slice(old.shape(self.results[0]));
        if let Some(width) = shape.last_mut() {
            *width = self.results.iter().map(|&result| split_rows(old.shape(result)).1).sum();
        }
        let (size, group) = (tape.size(&shape)?, Group::Cell { cell: 0, site: tape.len() });
        let signature = tape.signatures.intern_any(Signature { operation: self.operation.clone(), group });
        tape.push(Kind::Computed(signature), size, args, &[])
    }
}
