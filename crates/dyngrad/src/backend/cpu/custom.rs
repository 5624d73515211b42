//! Runs a user's operation on copies of its operands, one call after another.

use std::panic::{AssertUnwindSafe, catch_unwind};

use dyngrad_kernels as kernels;

use super::Operands;
use crate::base::error::{Error, Result, fail};
use crate::base::memory::host_vector;
use crate::plan::{CustomCalls, RowSet};
use crate::tape::{ArrayView, CustomError};

/// The results of all the calls, one after another.
pub(super) fn forward(calls: &CustomCalls, memory: &impl Operands) -> Result<Vec<f32>> {
    let arity = calls.args.len();
    let mut results =
        each_call(calls, &[], &[arity], memory, |args, result| calls.operation.forward(args, result[0]))?;
    Ok(results.remove(0))
}

/// For each argument, its gradients in all the calls.
pub(super) fn backward(
    calls: &CustomCalls,
    result: RowSet,
    gradient: RowSet,
    memory: &impl Operands,
) -> Result<Vec<Vec<f32>>> {
    let arity = calls.args.len();
    each_call(calls, &[result, gradient], &Vec::from_iter(0..arity), memory, |inputs, gradients| {
        calls.operation.backward(&inputs[..arity], inputs[arity], inputs[arity + 1].data, gradients)
    })
}

/// `call` gets the arguments and then `more` inputs of the result's shape. It fills zeros of the shapes at the places
/// that are `written`.
fn each_call(
    calls: &CustomCalls,
    more: &[RowSet],
    written: &[usize],
    memory: &impl Operands,
    call: impl Fn(&[ArrayView<'_>], &mut [&mut [f32]]) -> Result<(), CustomError>,
) -> Result<Vec<Vec<f32>>> {
    let copies: Vec<_> =
        calls.args.iter().chain(more).map(|&rows| copy_out(memory.read(rows))).collect::<Result<_>>()?;
    let (name, len) = (calls.operation.name(), |shape: &[usize]| shape.iter().product::<usize>());
    let mut results = vec![Vec::new(); written.len()];
    let mut unread: Vec<&[f32]> = copies.iter().map(Vec::as_slice).collect();
    for shapes in &calls.shapes {
        let mut views = Vec::new();
        for (position, unread) in unread.iter_mut().enumerate() {
            let (shape, data);
            shape = &shapes[position.min(calls.args.len())];
            (data, *unread) = unread.split_at(len(shape));
            views.push(ArrayView { data, shape });
        }
        let mut fresh = Vec::new();
        for (result, shape) in results.iter_mut().zip(written.iter().map(|&at| &shapes[at])) {
            let start = result.len();
            if result.try_reserve(len(shape)).is_err() {
                fail!(Memory, "no room for {shape:?} in operation {name:?}");
            }
            result.resize(start + len(shape), 0.0);
            fresh.push(&mut result[start..]);
        }
        // Unwinding from here would leave nodes that count as computed and are not.
        let outcome = catch_unwind(AssertUnwindSafe(|| call(&views, &mut fresh)));
        if let Err(cause) = outcome.unwrap_or_else(|_| Err("it panicked".into())) {
            fail!(Usage, "operation {name:?} failed: {cause}");
        }
    }
    Ok(results)
}

pub(in crate::backend) fn copy_out(rows: kernels::Rows<'_>) -> Result<Vec<f32>> {
    let len = rows.count() * rows.width();
    let mut copy = host_vector(len).map_err(Error::out_of_memory)?;
    (0..rows.count().min(len)).for_each(|row| copy.extend_from_slice(rows.row(row)));
    Ok(copy)
}
