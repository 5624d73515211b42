//! Values as expressions, by Python's rules: plain integers count as floats, unless they stand beside an expression of
//! integers.

use dyngrad::{Dtype, Expr, Graph, Result, fail};

use crate::value::{FromValue, Value};

impl<'g> Value<'g> {
    pub(crate) fn to_expr(&self, graph: &'g Graph) -> Result<Expr<'g>> {
        Ok(match self {
            &Self::Expr(expr) => expr,
            Self::Weight(own) | Self::Floats(own) => graph.parameter(own),
            Self::Integers(values, shape) => graph.integers(values, shape).astype(Dtype::Float32),
            Self::List(items) => match Vec::<f32>::from_value(self) {
                Some(numbers) => graph.vector(&numbers),
                None => graph.stack(exprs(graph, items)?, 0),
            },
            _ => match f32::from_value(self) {
                Some(number) => graph.scalar(number),
                None => fail!(Usage, "expected an array, but found {}", self.describe()),
            },
        })
    }

    /// [`to_expr`](Self::to_expr), in which integers stay so.
    pub(crate) fn exactly(&self, graph: &'g Graph) -> Result<Expr<'g>> {
        if let Self::Integers(values, shape) = self {
            return Ok(graph.integers(values, shape));
        }
        match (self, Vec::<i32>::from_value(self)) {
            (Self::List(_), Some(values)) => Ok(graph.integers(&values, &[values.len()])),
            (Self::List(rows), None) if matches!(rows.first(), Some(Self::List(_) | Self::Integers(..))) => {
                Ok(graph.stack(rows.iter().map(|row| row.exactly(graph)).collect::<Result<Vec<_>>>()?, 0))
            }
            (_, Some(only)) => Ok(graph.integers(&only, &[])),
            _ => self.to_expr(graph),
        }
    }

    /// As the second operand of an operation.
    pub(crate) fn beside(&self, first: Expr<'g>) -> Result<Expr<'g>> {
        if first.dtype()? == Dtype::Int32 { self.exactly(first.graph()) } else { self.to_expr(first.graph()) }
    }

    pub(crate) fn holds_integers(&self) -> bool {
        match self {
            Self::Expr(expr) => expr.dtype().is_ok_and(|dtype| dtype == Dtype::Int32),
            Self::List(items) => items.iter().any(Self::holds_integers),
            _ => false,
        }
    }

    /// The items of a list, or the rows of an array.
    pub(crate) fn to_exprs(&self, graph: &'g Graph) -> Result<Vec<Expr<'g>>> {
        if let Self::List(items) = self {
            return exprs(graph, items);
        }
        let whole = self.to_expr(graph)?;
        let count = dyngrad::host::graphs::length(whole, 0)?;
        dyngrad::check_fits(count, dyngrad::host::checks::NODE_BYTES)?;
        Ok((0..count).map(|row| whole.select(0, row)).collect())
    }
}

fn exprs<'g>(graph: &'g Graph, items: &[Value<'g>]) -> Result<Vec<Expr<'g>>> {
    let is_exact = items.iter().any(Value::holds_integers);
    items.iter().map(|item| if is_exact { item.exactly(graph) } else { item.to_expr(graph) }).collect()
}
