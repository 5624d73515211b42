//! Runs a user's operation on copies of its operands, one call after another.

use std::panic::{AssertUnwindSafe, catch_unwind};

use dyngrad_kernels::{Cpu, Rows, RowsMut, Write};

use super::memory::copy_out;
use crate::base::error::{Result, fail};
use crate::ops::{ArrayView, CustomCalls};

pub(super) fn run<'a>(
    cpu: &Cpu,
    calls: &CustomCalls,
    inputs: &[Rows<'_>],
    outputs: impl Iterator<Item = Option<RowsMut<'a>>>,
) -> Result<()> {
    let copies: Vec<Vec<f32>> = inputs.iter().map(|&rows| copy_out(rows)).collect::<Result<_>>()?;
    let arity = calls.shapes[0].len() - 1;
    let is_backward = inputs.len() > arity;
    // Which of a call's shapes each input and each output has.
    let written = if is_backward { 0..arity } else { arity..arity + 1 };
    let len = |shape: &[usize]| shape.iter().product::<usize>();
    let mut results = vec![Vec::new(); written.len()];
    let mut unread: Vec<&[f32]> = copies.iter().map(Vec::as_slice).collect();
    for shapes in &calls.shapes {
        let mut views = Vec::new();
        for (position, unread) in unread.iter_mut().enumerate() {
            let (shape, data);
            shape = &shapes[position.min(arity)];
            (data, *unread) = unread.split_at(len(shape));
            views.push(ArrayView { data, shape });
        }
        let mut fresh = Vec::new();
        for (result, shape) in results.iter_mut().zip(&shapes[written.clone()]) {
            let start = result.len();
            if result.try_reserve(len(shape)).is_err() {
                fail!(Memory, "no room for {shape:?} in operation {:?}", calls.operation.name());
            }
            result.resize(start + len(shape), 0.0);
            fresh.push(&mut result[start..]);
        }
        // Unwinding from here would leave nodes that count as computed and are not.
        let outcome = catch_unwind(AssertUnwindSafe(|| match &views[arity..] {
            &[result, gradient] => {
                calls.operation.backward(&views[..arity], result, gradient.data, &mut fresh)
            }
            _ => calls.operation.forward(&views, fresh[0]),
        }));
        if let Err(cause) = outcome.unwrap_or_else(|_| Err("it panicked".into())) {
            fail!(Usage, "operation {:?} failed: {cause}", calls.operation.name());
        }
    }
    for (to, result) in outputs.zip(&results) {
        if let Some(to) = to {
            cpu.copy(Rows::new(result, to.count(), to.width()), to, Write::Set);
        }
    }
    Ok(())
}
