//! Runs a step that the GPU has no kernel for on the host, with copies of its operands.

use std::cell::RefCell;

use dyngrad_gpu::{self as device, Gpu};
use dyngrad_kernels::{self as kernels, Cpu, RowsMut};

use crate::backend::cpu::{self, Operands};
use crate::base::error::{Error, Result};
use crate::base::memory::host_zeros;
use crate::plan::{Plan, RowSet, Step};
use crate::store::download;

struct Copies<'a> {
    reads: &'a [(RowSet, Vec<f32>)],
    /// Those that have not been lent yet.
    writes: RefCell<Vec<(RowSet, &'a mut [f32])>>,
}

impl Operands for Copies<'_> {
    fn read(&self, rows: RowSet) -> kernels::Rows<'_> {
        let (_, copy) =
            self.reads.iter().find(|(known, _)| *known == rows).expect("a step declares what it reads");
        kernels::Rows::new(copy, rows.count as usize, rows.width as usize)
    }

    fn write(&self, rows: RowSet) -> RowsMut<'_> {
        let writes = &mut *self.writes.borrow_mut();
        let at = writes.iter().position(|(known, _)| *known == rows).expect("a step declares what it writes");
        RowsMut::new(writes.swap_remove(at).1, rows.count as usize, rows.width as usize)
    }
}

/// The host starts from zeros, and the GPU adds the results where the step adds.
pub(super) fn compute<'a>(
    gpu: &Gpu,
    cpu: &Cpu,
    plan: &Plan,
    step: &Step,
    on_gpu: impl Fn(RowSet) -> device::GpuRows<'a>,
) -> Result<()> {
    let operands = plan.operands(step);
    let reads = operands.reads.iter().map(|&rows| Ok((rows, download(gpu, on_gpu(rows))?)));
    let reads = reads.collect::<Result<Vec<_>>>()?;
    let zeros = operands.writes.iter().map(|to| host_zeros(to.rows.count as usize * to.rows.width as usize));
    let mut results = zeros.collect::<Result<Vec<_>>>()?;
    let writes = operands.writes.iter().zip(&mut results).map(|(to, result)| (to.rows, &mut result[..]));
    cpu::compute(cpu, plan, step, &Copies { reads: &reads, writes: RefCell::new(writes.collect()) })?;
    let mut written = operands.writes.iter().zip(&results);
    written
        .try_for_each(|(to, result)| gpu.write(result, on_gpu(to.rows).writing(to.write)))
        .map_err(Error::of_gpu)
}
