//! Nodes without operands: data, parameters and random draws.

use dyngrad::Result;

use super::Indices;
use crate::{Dim, Graph, Parameter, Value, fail, filled};

/// A copy of `data`.
pub fn input<'g>(graph: &'g Graph, dim: Dim, data: &[f32]) -> Result<Value<'g>> {
    if data.len() != dim.len() {
        fail!(Shape, "{dim} has {} elements, but the data has {}", dim.len(), data.len());
    }
    Ok(Value { expr: graph.native.input(data, &dim.shape()), dim })
}

/// `data` at these offsets into all members, and `default` elsewhere.
pub fn sparse_input<'g>(
    graph: &'g Graph,
    dim: Dim,
    offsets: &[u32],
    data: &[f32],
    default: f32,
) -> Result<Value<'g>> {
    if offsets.len() != data.len() {
        fail!(Shape, "there are {} offsets but {} values", offsets.len(), data.len());
    }
    if let Some(offset) = offsets.iter().find(|&&offset| offset as usize >= dim.len()) {
        fail!(Index, "offset {offset} is out of range for {dim}");
    }
    let mut values = filled(dim.len(), default)?;
    offsets.iter().zip(data).for_each(|(&offset, &value)| values[offset as usize] = value);
    input(graph, dim, &values)
}

/// The column-major offsets into an array of `extents`, from a list of indices for each axis.
pub fn offsets(indices: &[Vec<u32>], extents: &[u32]) -> Result<Vec<u32>> {
    let (dim, count) = (Dim::new(extents)?, indices.first().map_or(0, Vec::len));
    if indices.len() != extents.len() || indices.iter().any(|listed| listed.len() != count) {
        fail!(Shape, "expected a list of indices for each axis of {dim}, all equally long");
    }
    if dim.size()? == 0 && count > 0 {
        fail!(Index, "there are indices, but {dim} is empty");
    }
    let mut offsets = vec![0; count];
    for (axis, listed) in indices.iter().enumerate().rev() {
        for (offset, index) in offsets.iter_mut().zip(super::indices(listed, &dim, axis)?) {
            *offset = *offset * extents[axis] + index as u32;
        }
    }
    Ok(offsets)
}

/// A member for each index: a vector of `size` zeros with a 1 there.
pub fn one_hot<'g>(graph: &'g Graph, size: u32, indices: &[u32]) -> Result<Value<'g>> {
    let dim = Dim::vector(size).with_batch(indices.len())?;
    Ok(Value::new(graph.native.one_hot(&super::indices(indices, &dim, 0)?[..], size as usize), dim))
}

/// One number everywhere.
pub fn constant(graph: &Graph, dim: Dim, value: f32) -> Value<'_> {
    Value { expr: graph.native.full(&dim.shape(), value), dim }
}

/// A parameter, or a whole table. It gets a gradient only if `update`.
pub fn parameter<'g>(graph: &'g Graph, parameter: &Parameter, update: bool) -> Value<'g> {
    let (expr, dim) =
        (graph.with_parameters(update, || graph.native.parameter_now(parameter.native())), parameter.dim());
    // The view has a gradient for just this node's uses.
    Value { expr: expr.reshape(&dim.shape()), dim }
}

/// A member for each of these entries of a table, which get gradients only if `update`.
#[inline]
pub fn lookup<'g>(graph: &'g Graph, table: &Parameter, indices: &[u32], update: bool) -> Result<Value<'g>> {
    if let &[index] = indices {
        let entry = table.checked(index)?;
        let expr = graph.with_parameters(update, || graph.native.lookup(table.native(), entry));
        return Ok(Value { expr, dim: table.entries().1 });
    }
    let dim = table.entries().1.with_batch(indices.len())?;
    let entries: Indices = indices.iter().map(|&index| table.checked(index)).collect::<Result<_>>()?;
    let expr = graph.with_parameters(update, || graph.native.lookup(table.native(), &entries[..]));
    Ok(Value { expr, dim })
}

/// Normal draws.
pub fn random_normal(graph: &Graph, dim: Dim, mean: f32, deviation: f32) -> Value<'_> {
    Value { expr: graph.native.random_normal(&dim.shape()) * deviation + mean, dim }
}

/// `scale` with the given chance, and otherwise 0.
pub fn random_bernoulli(graph: &Graph, dim: Dim, chance: f32, scale: f32) -> Value<'_> {
    Value { expr: graph.native.random_bernoulli(&dim.shape(), chance) * scale, dim }
}

/// Uniform draws between two bounds.
pub fn random_uniform(graph: &Graph, dim: Dim, left: f32, right: f32) -> Value<'_> {
    Value { expr: graph.native.random_uniform(&dim.shape()) * (right - left) + left, dim }
}

/// `mu - beta · ln(-ln u)` for uniform `u`.
pub fn random_gumbel(graph: &Graph, dim: Dim, mu: f32, beta: f32) -> Value<'_> {
    Value { expr: graph.native.random_gumbel(&dim.shape()) * beta + mu, dim }
}
