//! The memory of one graph: its arena, and the versions of the parameters that it has read.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use dyngrad_kernels as kernels;

use super::bindings::Binding;
use super::cpu::{Borrowed, Operands, Walk, copy_out};
use super::gpu;
use super::interrupt::Watch;
use crate::base::error::{Error, Result};
use crate::base::memory::fallibly;
use crate::plan::{Address, Buffer, Layout, Plan, RowSet, RowTable, Weights};
use crate::store::{Packs, Parameter, Processor, Snapshot, download};
use crate::tape::{NodeId, Tape};

#[derive(Default)]
pub(crate) struct Memory {
    arena: Vec<kernels::Buffer>,
    bindings: Vec<Binding>,
    /// By parameter number: its most recent binding, which may since have been dropped.
    latest: Vec<usize>,
    /// The bindings whose values are known to be on the host.
    fetched: usize,
    computed_weights: Packs<Weights>,
    on_gpu: gpu::Memory,
}

impl Memory {
    /// The address of the weights that a lowered `node` stands for.
    pub(crate) fn bind(
        &mut self,
        number: u32,
        parameter: &Parameter,
        snapshot: &Snapshot,
        node: NodeId,
    ) -> Address {
        let slot = number as usize;
        let latest;
        let version = match snapshot {
            Snapshot::Whole(version) => version,
            _ => {
                latest = parameter.storage().current();
                &latest
            }
        };
        if self.latest.len() <= slot {
            self.latest.resize(slot + 1, usize::MAX);
        }
        let is_same = |binding: &Binding| binding.number == number && Arc::ptr_eq(&binding.version, version);
        if !self.bindings.get(self.latest[slot]).is_some_and(is_same) {
            self.latest[slot] = self.bindings.len();
            self.bindings.push(Binding {
                version: Arc::clone(version),
                number,
                first_node: node,
                expanded: OnceLock::new(),
            });
        }
        Address { buffer: Buffer::Weights(self.latest[slot] as u32), offset: 0 }
    }

    /// Lets go of what only the nodes from `node` on have used. Their numbers may be used again.
    pub(crate) fn forget_from(&mut self, node: NodeId) {
        self.computed_weights.expire();
        self.bindings.truncate(self.bindings.partition_point(|binding| binding.first_node < node));
        self.fetched = self.fetched.min(self.bindings.len());
        self.on_gpu.keep_weights(self.bindings.len());
    }

    /// The address of the data of an input node that is about to be computed.
    #[inline]
    pub(crate) fn place_input(&mut self, offset: u32) -> Address {
        self.on_gpu.expire_inputs(offset as usize);
        Address { buffer: Buffer::Inputs, offset }
    }

    /// Runs a plan that needs an arena of these `chunks`.
    pub(crate) fn run(
        &mut self,
        processor: &Processor,
        plan: &Plan,
        chunks: &[usize],
        tape: &Tape,
        watch: &Watch,
        times: Option<&mut Vec<Instant>>,
    ) -> Result<()> {
        let (cpu, Tape { inputs, parameters, snapshots, .. }) = (&processor.cpu, tape);
        if let Some(gpu) = processor.gpu.as_ref() {
            self.on_gpu.prepare(gpu, chunks, inputs, &self.bindings)?;
            return gpu::Runner { gpu, cpu, plan, memory: &self.on_gpu, parameters, snapshots }
                .run(watch, times);
        }
        let walk = self.walk(plan, chunks, tape, watch)?;
        match times {
            Some(times) => walk.run_timed(cpu, times),
            None => walk.run(cpu, &AtomicBool::new(false)).map(drop),
        }
    }

    /// Has other threads, or the GPU, start on a plan's steps for as long as `work` takes, and counts those as done. The flag tells `work`
    /// that they have run out of steps.
    pub(crate) fn run_beside<T>(
        &mut self,
        processor: &Processor,
        (plan, chunks): (&mut Plan, &[usize]),
        (tape, watch): (&Tape, &Watch),
        work: impl FnOnce(&AtomicBool) -> T,
    ) -> Result<T> {
        if processor.gpu.is_some() {
            self.run(processor, plan, chunks, tape, watch, None)?;
            plan.done = plan.steps.len();
            return Ok(work(&AtomicBool::new(false)));
        }
        let walk = self.walk(plan, chunks, tape, watch)?;
        let (stop, is_idle, done) = (AtomicBool::new(false), AtomicBool::new(false), OnceLock::new());
        let own = || {
            let outcome = work(&is_idle);
            stop.store(true, Relaxed);
            outcome
        };
        let outcome = processor.cpu.beside(own, |cpu| {
            _ = done.set(fallibly(|| walk.run(cpu, &stop)));
            is_idle.store(true, Relaxed);
        });
        drop(walk);
        plan.done = done.into_inner().expect("both calls have returned")?;
        Ok(outcome)
    }

    #[inline]
    fn walk<'a>(
        &'a mut self,
        plan: &'a Plan,
        chunks: &[usize],
        tape: &'a Tape,
        watch: &'a Watch,
    ) -> Result<Walk<'a>> {
        self.bindings[self.fetched..]
            .iter()
            .filter(|binding| binding.version.values.quantized().is_none())
            .try_for_each(|binding| binding.version.values.host().map(drop))?;
        self.fetched = self.bindings.len();
        self.fit_arena(chunks)?;
        let (Self { arena, bindings, computed_weights, .. }, Tape { inputs, parameters, snapshots, .. }) =
            (self, tape);
        let buffers = Borrowed::new(inputs, arena, bindings, &plan.addresses);
        Ok(Walk { plan, buffers, bindings, parameters, snapshots, computed_weights, watch })
    }

    /// Keeps the buffers that still have the length of a chunk, in their order.
    fn fit_arena(&mut self, chunks: &[usize]) -> Result<()> {
        for (index, &len) in chunks.iter().enumerate() {
            // Freed first, so that the old and the new never add up.
            while self.arena.get(index).is_some_and(|old| !chunks[index..].contains(&old.len())) {
                self.arena.remove(index);
            }
            if self.arena.get(index).is_none_or(|old| old.len() != len) {
                self.arena.insert(index, kernels::Buffer::zeroed(len).map_err(Error::out_of_memory)?);
            }
        }
        self.arena.truncate(chunks.len());
        Ok(())
    }

    /// Copies strided rows out to the caller.
    pub(crate) fn read(&mut self, processor: &Processor, rows: RowSet, inputs: &[f32]) -> Result<Vec<f32>> {
        let is_input = matches!(rows.layout, Layout::Strided { first, .. } if first.buffer == Buffer::Inputs);
        if let Some(gpu) = processor.gpu.as_ref().filter(|_| !is_input) {
            return download(gpu, self.on_gpu.resolve(rows, &[]));
        }
        fallibly(|| {
            copy_out(
                Borrowed::new(inputs, &mut self.arena, &self.bindings, &RowTable::default())
                    .buffers()
                    .read(rows),
            )
        })
    }
}
