//! Lines up the operands of a native layer, which works on rows.

use dyngrad::host::graphs::{shape, view};
use dyngrad::nn::State;
use dyngrad::{Expr, Result};
use smallvec::SmallVec;

use crate::{Dim, Expression, Graph, Value, fail};

/// Each layer's `c`, if there are cells, and then each layer's `h`.
pub(super) type Parts = SmallVec<[Expression; 4]>;

/// The columns and the batch that some vectors or matrices broadcast to.
#[derive(Clone, Copy)]
pub(super) struct Frame(Dim);

impl Frame {
    pub(super) fn of<'a, 'g: 'a>(operands: impl IntoIterator<Item = &'a Value<'g>>) -> Result<Self> {
        let (mut columns, mut batched) = (1, Dim::SCALAR);
        for Value { dim, .. } in operands {
            match dim.get(1) {
                own if own == 1 || own == columns => {}
                own if columns == 1 => columns = own,
                _ => fail!(Shape, "{dim} does not fit other operands of {columns} columns"),
            }
            if batched.joint_batch(dim)? != batched.batch() {
                batched = *dim;
            }
        }
        Ok(Self(Dim::matrix(1, columns).batched(batched.batch())))
    }

    /// An operand as rows, which broadcast natively with the others.
    pub(super) fn rows<'g>(self, Value { expr, dim }: Value<'g>) -> Expr<'g> {
        view(expr, &self.shape_for(dim))
    }

    /// An operand with a row for each column and member of the frame.
    pub(super) fn all_rows<'g>(self, operand: Value<'g>) -> Expr<'g> {
        let dim = Dim::matrix(operand.dim.get(0), self.0.get(1)).batched(self.0.batch());
        let is_full = dim.is_like(&operand.dim) && dim.batch() == operand.dim.batch();
        if is_full { self.rows(operand) } else { self.rows(operand).broadcast_to(&self.shape_for(dim)) }
    }

    fn shape_for(self, dim: Dim) -> SmallVec<[usize; 8]> {
        match self.0.get(1) {
            1 => Dim::vector(dim.get(0)).batched(dim.batch()).shape(),
            _ => [dim.batch(), dim.get(1), dim.get(0)].iter().map(|&extent| extent as usize).collect(),
        }
    }
}

/// A layer's result, from operands that a frame has lined up.
pub(super) fn result(expr: Expr<'_>) -> Result<Value<'_>> {
    let dim = match shape(expr)?[..] {
        [batch, columns, rows] => Dim::matrix(rows as u32, columns as u32).batched(batch as u32),
        [batch, rows] => Dim::vector(rows as u32).batched(batch as u32),
        ref vector => Dim::vector(vector.iter().product::<usize>() as u32),
    };
    Ok(Value::new(expr, dim))
}

/// The native state for parts whose last `layers` are the `h`. There may be no parts.
pub(super) fn state<'g>(
    graph: &'g Graph,
    parts: &[Value<'g>],
    layers: usize,
    rows: impl Fn(Value<'g>) -> Expr<'g>,
) -> State<'g> {
    let (cells, hidden) = parts.split_at(parts.len().saturating_sub(layers));
    let mut state = State::new(&graph.native);
    if !cells.is_empty() {
        state = state.with_cells(cells.iter().copied().map(&rows));
    }
    if hidden.is_empty() { state } else { state.with_hidden(hidden.iter().copied().map(&rows)) }
}

/// Makes a node of each part of a state, in the order that they are computed.
pub(super) fn keep(graph: &Graph, state: &State<'_>) -> Result<Parts> {
    let (mut cells, mut hidden) = (Parts::new(), Parts::new());
    for (layer, &h) in state.hidden().iter().enumerate() {
        if let Some(&c) = state.cells().get(layer) {
            cells.push(graph.keep(result(c)?)?);
        }
        hidden.push(graph.keep(result(h)?)?);
    }
    cells.extend(hidden);
    Ok(cells)
}
