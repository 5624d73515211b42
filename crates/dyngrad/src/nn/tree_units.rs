//! The equations of the Tree-LSTMs that read all of a node's children at once.

use smallvec::{SmallVec, smallvec};

use super::check_width;
use super::or_zero::OrZero;
use crate::{Expr, Exprs, Graph, Init, Parameter, Parameters, Result, VariadicCell};

/// A child's `h` and `c` in one layer.
pub(super) type Child<'g> = [OrZero<'g>; 2];

pub(super) trait TreeLayer: Send + Sync {
    /// The node's `[h, c]`.
    fn apply<'g>(&self, graph: &'g Graph, x: OrZero<'g>, children: &[Child<'g>]) -> Exprs<'g>;
}

fn total<'g>(graph: &'g Graph, terms: impl Iterator<Item = OrZero<'g>>) -> OrZero<'g> {
    let terms: Exprs<'g> = terms.filter_map(|term| term.0).collect();
    OrZero(if terms.len() > 1 { Some(graph.sum(terms)) } else { terms.first().copied() })
}

/// Weights for the input, and tables of weights for the children's `h` and `c`. The order is DyNet's.
struct NaryGate {
    input: Parameter,
    hidden: Parameter,
    cell: Option<Parameter>,
    bias: Parameter,
}

impl NaryGate {
    fn new(
        scope: &Parameters,
        [inputs, units]: [usize; 2],
        entries: usize,
        reads_cells: bool,
    ) -> Result<Self> {
        let table = |name| scope.add_table(name, &[entries, units, units], Init::Glorot);
        Ok(Self {
            input: scope.add("input_weight", &[inputs, units], Init::Glorot)?,
            hidden: table("hidden_weights")?,
            cell: reads_cells.then(|| table("cell_weights")).transpose()?,
            bias: scope.add("bias", &[units], Init::Zeros)?,
        })
    }

    /// `x W + b + Σ (h U[entry(j)] + c V[entry(j)])` over the children `j`.
    fn apply<'g>(
        &self,
        graph: &'g Graph,
        x: OrZero<'g>,
        children: &[Child<'g>],
        entry: impl Fn(usize) -> usize,
    ) -> Expr<'g> {
        let mut sum = x.affine(&self.input, graph.parameter(&self.bias));
        for (position, &[h, c]) in children.iter().enumerate() {
            sum = sum + h.matmul(graph.lookup(&self.hidden, entry(position)));
            if let Some(table) = &self.cell {
                sum = sum + c.matmul(graph.lookup(table, entry(position)));
            }
        }
        sum
    }
}

pub(super) struct Nary {
    arity: usize,
    /// The arguments are `x`, and then each child's `h` and `c`.
    cell: VariadicCell,
}

impl Nary {
    pub(super) fn new(scope: &Parameters, sizes: [usize; 2], arity: usize) -> Result<Self> {
        let gate =
            |name, entries, reads_cells| NaryGate::new(&scope.scope(name), sizes, entries, reads_cells);
        let (input, forget) =
            (gate("input", arity, true)?, gate("forget", arity.saturating_mul(arity), true)?);
        let (output, candidate) = (gate("output", arity, true)?, gate("candidate", arity, false)?);
        let cell = VariadicCell::new(move |graph, args| {
            let x = OrZero(args[0]);
            let children: Vec<Child<'_>> =
                args[1..].as_chunks().0.iter().map(|pair| pair.map(OrZero)).collect();
            let [i, o, u] = [&input, &output, &candidate].map(|gate| gate.apply(graph, x, &children, |j| j));
            let mut c = i.sigmoid() * u.tanh();
            for (k, &[_, child]) in children.iter().enumerate() {
                let f = forget.apply(graph, x, &children, |j| j * arity + k);
                c = c + (f + 1.0).sigmoid() * child;
            }
            smallvec![o.sigmoid() * c.tanh(), c]
        });
        Ok(Self { arity, cell: cell.with_state(&[false]) })
    }
}

impl TreeLayer for Nary {
    fn apply<'g>(&self, graph: &'g Graph, x: OrZero<'g>, children: &[Child<'g>]) -> Exprs<'g> {
        let (own_slots, last_slot) = children.split_at(children.len().min(self.arity - 1));
        let mut args: SmallVec<[_; 7]> = smallvec![x.0];
        args.extend(own_slots.iter().flatten().map(|part| part.0));
        // Children that share the last slot share its weights and its forget gate, so their sums can stand for them.
        if !last_slot.is_empty() {
            args.extend([0, 1].map(|part| total(graph, last_slot.iter().map(|child| child[part])).0));
        }
        self.cell.call(graph, &args)
    }
}

pub(super) struct ChildSum {
    forget_input: Parameter,
    forget_bias: Parameter,
    /// From `x Wf + bf` and a child's `h` and `c`, to what is kept of that `c`.
    edge: VariadicCell,
    /// From `x`, the sum of the children's `h` and the sum of what is kept, to `[h, c]`.
    node: VariadicCell,
}

impl ChildSum {
    pub(super) fn new(scope: &Parameters, [inputs, units]: [usize; 2]) -> Result<Self> {
        let gates = |name, width| -> Result<[Parameter; 3]> {
            let scope = scope.scope(name);
            Ok([
                scope.add("input_weight", &[inputs, width], Init::Glorot)?,
                scope.add("hidden_weight", &[units, width], Init::Glorot)?,
                scope.add("bias", &[width], Init::Zeros)?,
            ])
        };
        let [input, hidden, bias] = gates("gates", units.saturating_mul(3))?;
        let node = VariadicCell::new(move |graph, args| {
            let [x, h, kept] = [0, 1, 2].map(|at| OrZero(args[at]));
            let [i, o, u] = (x.affine(&input, graph.parameter(&bias)) + h.matmul(&hidden)).chunks();
            let c = i.sigmoid() * u.tanh() + kept;
            smallvec![o.sigmoid() * c.tanh(), c]
        });
        let [forget_input, hidden, forget_bias] = gates("forget", units)?;
        let edge = VariadicCell::new(move |_, args| {
            let &[Some(from_input), h, Some(c)] = args else {
                unreachable!("an edge without a cell is skipped")
            };
            smallvec![(from_input + OrZero(h).matmul(&hidden) + 1.0).sigmoid() * check_width(c, "c", units)]
        });
        Ok(Self {
            forget_input,
            forget_bias,
            edge: edge.with_state(&[false]),
            node: node.with_state(&[false]),
        })
    }
}

impl TreeLayer for ChildSum {
    fn apply<'g>(&self, graph: &'g Graph, x: OrZero<'g>, children: &[Child<'g>]) -> Exprs<'g> {
        let from_input =
            (!children.is_empty()).then(|| x.affine(&self.forget_input, graph.parameter(&self.forget_bias)));
        let keep = |&[h, c]: &Child<'g>| c.map(|c| self.edge.call(graph, &[from_input, h.0, Some(c)])[0]);
        let kept = total(graph, children.iter().map(keep));
        self.node.call(graph, &[x.0, total(graph, children.iter().map(|child| child[0])).0, kept.0])
    }
}
