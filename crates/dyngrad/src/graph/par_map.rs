//! [`Graph::par_map`]: threads record runs of examples on graphs of their own, which the caller appends in order.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, Location, catch_unwind, resume_unwind};
use std::time::{Duration, Instant};

use dyngrad_kernels::SharedTime;
use parking_lot::Mutex;

use super::profile::Probe;
use super::{Device, Expr, Graph, Workspace};
use crate::base::error::Result;
use crate::tape::{NodeId, Randomness};

/// A shard has this many examples, since each costs some microseconds. But their number stays within these bounds.
const EXAMPLES_EACH: usize = 8;
const FEWEST_SHARDS: usize = 8;
const MOST_SHARDS: usize = 64;

/// A run of examples that has been recorded.
struct Shard {
    workspace: Workspace,
    /// The nodes of the results, or else an error or a panic.
    outcome: std::thread::Result<Result<Vec<NodeId>>>,
    time: Duration,
}

/// What the threads share.
struct Shards<'a, E, F> {
    device: &'a Device,
    function: F,
    /// The runs that no thread has taken, each with its number. The last comes first.
    waiting: Mutex<Vec<(usize, Vec<E>)>>,
    recorded: Vec<Mutex<Option<Shard>>>,
    spares: Mutex<Vec<Workspace>>,
    /// The caller's graph's.
    mode: (bool, bool, u32),
    probe: Option<Box<Probe>>,
}

impl<E, F: for<'t> Fn(&'t Graph, E) -> Result<Expr<'t>>> Shards<'_, E, F> {
    /// Records the next run, unless all have been taken.
    fn record_next(&self) -> bool {
        let Some((index, examples)) = self.waiting.lock().pop() else { return false };
        let (started, mut own) = (Instant::now(), self.spares.lock().pop().unwrap_or_default());
        (own.tape.training, own.tape.differentiable, own.tape.side_by_side) = self.mode;
        (own.is_shard, own.tape.random) = (true, Randomness::default());
        own.evaluation.probe = self.probe.as_ref().map(|probe| probe.for_shard());
        let graph = Graph { device: self.device.clone(), workspace: RefCell::new(own) };
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let results = examples.into_iter().map(|example| graph.check((self.function)(&graph, example)?));
            let results = results.collect::<Result<Vec<_>>>()?;
            graph.with_recorder(|recorder| Ok(recorder.nodes(&results)?.into_vec()))
        }));
        *self.recorded[index].lock() =
            Some(Shard { workspace: graph.workspace.take(), outcome, time: started.elapsed() });
        true
    }

    /// Records other runs until this one is there.
    fn take(&self, index: usize) -> Shard {
        loop {
            if let Some(shard) = self.recorded[index].lock().take() {
                return shard;
            } else if !self.record_next() {
                std::thread::yield_now();
            }
        }
    }
}

impl Graph {
    /// Calls `function` on each example, on the device's threads, and gives the results in order. Recording is all that
    /// they share out, since the steps of any graph run on all of them.
    ///
    /// The function records on the graph that it is given. This one ends up with the nodes and random draws of a loop over
    /// the examples, and they batch as those would. Results are the same bits on any number of threads.
    ///
    /// ```
    /// # use dyngrad::{Device, Graph};
    /// let graph = Graph::inference(&Device::cpu()?);
    /// let examples = [vec![1.0, 2.0], vec![3.0]];
    /// let sums = graph.par_map(&examples, |graph, example| Ok(graph.vector(example).square().sum()))?;
    /// assert_eq!(graph.stack(sums, 0).to_vec()?, [5.0, 9.0]);
    /// # Ok::<(), dyngrad::Error>(())
    /// ```
    ///
    /// It cannot read values, or take [statistics over the examples](Self::across_examples): that needs
    /// [`map`](Self::map). `checkpoint`, `revert`, `clear` and `invalidate` do nothing there. The first error or panic
    /// comes out here, and leaves no node behind.
    #[track_caller]
    pub fn par_map<E: Send>(
        &self,
        examples: impl IntoIterator<Item = E>,
        function: impl for<'t> Fn(&'t Graph, E) -> Result<Expr<'t>> + Sync,
    ) -> Result<Vec<Expr<'_>>> {
        let (caller, mut examples) = (Location::caller(), Vec::from_iter(examples).into_iter());
        let is_special =
            |own: &Workspace| own.cells.is_tracing(&own.tape) || own.substitutions.in_force().is_some();
        if is_special(&self.workspace()) {
            let mark = self.workspace().mark();
            let results = examples.map(|example| self.check(function(self, example)?)).collect::<Result<_>>();
            return results.inspect_err(|_| self.workspace().take_back(mark));
        }
        // The shards follow from the data alone, so the tape does too.
        let total = examples.len();
        let count = (total / EXAMPLES_EACH).clamp(FEWEST_SHARDS, MOST_SHARDS).min(total);
        let run = |index| {
            (index, examples.by_ref().take((index + 1) * total / count - index * total / count).collect())
        };
        let mut waiting = Vec::from_iter((0..count).map(run));
        waiting.reverse();
        let (mark, shards) = {
            let own = &mut *self.workspace();
            (
                own.mark(),
                Shards {
                    device: &self.device,
                    function,
                    waiting: waiting.into(),
                    recorded: (0..count).map(|_| Mutex::default()).collect(),
                    spares: std::mem::take(&mut own.shards).into(),
                    mode: (own.tape.training, own.tape.differentiable, own.tape.side_by_side),
                    probe: own.evaluation.probe.as_ref().map(|probe| probe.for_shard()),
                },
            )
        };
        let append = || {
            let outcome = self.append_all(&shards, caller);
            shards.waiting.lock().clear();
            outcome
        };
        let outcome = match self.device.kernels().threads().min(count) {
            0 | 1 => append(),
            threads => self
                .device
                .kernels()
                .beside(append, |cpu| cpu.side_by_side(threads - 1, |_, _| while shards.record_next() {})),
        };
        self.workspace().shards = shards.spares.into_inner();
        if !matches!(outcome, Ok(Ok(_))) {
            self.workspace().take_back(mark);
        }
        outcome.unwrap_or_else(|panic| resume_unwind(panic))
    }

    fn append_all<E>(
        &self,
        shards: &Shards<'_, E, impl for<'t> Fn(&'t Graph, E) -> Result<Expr<'t>>>,
        caller: &'static Location<'static>,
    ) -> std::thread::Result<Result<Vec<Expr<'_>>>> {
        let (mut results, mut places) = (Vec::new(), Vec::new());
        for index in 0..shards.recorded.len() {
            let started = Instant::now();
            let Shard { workspace: mut own, outcome, time } = shards.take(index);
            let (workspace, waited) = (&mut *self.workspace(), started.elapsed());
            let first = workspace.tape.len();
            let appended = outcome?.and_then(|nodes| {
                let cells = workspace.cells.numbers_of(&own.cells);
                workspace
                    .tape
                    .splice(&own.tape, &cells, &mut places)
                    .map_err(|error| error.during("par_map", caller))?;
                Ok(nodes)
            });
            match appended {
                Ok(nodes) => results.extend(
                    nodes.iter().map(|&node| workspace.tape.handle(places[node as usize]).within(self)),
                ),
                Err(error) => return Ok(Err(error)),
            }
            if let Some((probe, own)) = workspace.evaluation.probe.as_mut().zip(own.evaluation.probe.take()) {
                probe.append(*own, (first, &places), SharedTime { elapsed: waited, work: time });
            }
            own.clear();
            shards.spares.lock().push(own);
        }
        Ok(Ok(results))
    }
}
