//! [`Graph::par_map`]: threads record runs of examples on graphs of their own, which are then appended in order.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, Location, catch_unwind, resume_unwind};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::{Device, Expr, Graph, Policy, Workspace};
use crate::base::error::Result;
use crate::tape::{NodeId, Randomness, WeightsAsOf};

/// A shard has this many examples, since each costs some microseconds. But their number stays within these bounds.
const EXAMPLES_EACH: usize = 8;
const FEWEST_SHARDS: usize = 8;
const MOST_SHARDS: usize = 64;

/// Some of the examples, and the memory that they are recorded in.
struct Shard<E> {
    examples: Vec<E>,
    workspace: Workspace,
    /// The nodes of the results, or else an error or a panic.
    outcome: std::thread::Result<Result<Vec<NodeId>>>,
    time: Duration,
}

impl<E> Shard<E> {
    fn record(&mut self, device: &Device, function: &impl for<'t> Fn(&'t Graph, E) -> Result<Expr<'t>>) {
        let started = Instant::now();
        let graph =
            Graph { device: device.clone(), workspace: RefCell::new(std::mem::take(&mut self.workspace)) };
        self.outcome = catch_unwind(AssertUnwindSafe(|| {
            let results = self.examples.drain(..).map(|example| graph.check(function(&graph, example)?));
            let results = results.collect::<Result<Vec<_>>>()?;
            graph.with_recorder(|recorder| Ok(recorder.nodes(&results)?.into_vec()))
        }));
        (self.workspace, self.time) = (graph.workspace.take(), started.elapsed());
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
    /// [`map`](Self::map). The first error or panic comes out here, and leaves no node behind.
    #[track_caller]
    pub fn par_map<E: Send>(
        &self,
        examples: impl IntoIterator<Item = E>,
        function: impl for<'t> Fn(&'t Graph, E) -> Result<Expr<'t>> + Sync,
    ) -> Result<Vec<Expr<'_>>> {
        let (call, mut examples) = (("par_map", Location::caller()), Vec::from_iter(examples).into_iter());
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
        let shards = Vec::from_iter((0..count).map(|index| {
            let examples =
                examples.by_ref().take((index + 1) * total / count - index * total / count).collect();
            Mutex::new(Shard {
                examples,
                workspace: self.shard(),
                outcome: Ok(Ok(Vec::new())),
                time: Duration::ZERO,
            })
        }));
        let (device, started) = (&self.device, Instant::now());
        device.kernels().side_by_side(count, |index, _| shards[index].lock().record(device, &function));
        let (shards, workspace) =
            (Vec::from_iter(shards.into_iter().map(Mutex::into_inner)), &mut *self.workspace());
        if let Some(probe) = &workspace.evaluation.probe {
            probe.recorded_in_parallel(started.elapsed(), shards.iter().map(|shard| shard.time).sum());
        }
        let (mark, mut results, mut places) =
            (workspace.mark(), Ok(Ok(Vec::with_capacity(total))), Vec::new());
        for Shard { workspace: mut own, outcome, .. } in shards {
            if let Ok(Ok(all)) = &mut results {
                let appended = outcome.map(|nodes| {
                    let nodes = nodes?;
                    workspace.append(&mut own, &mut places).map_err(|error| error.during(call.0, call.1))?;
                    all.extend(
                        nodes.iter().map(|&node| workspace.tape.handle(places[node as usize]).within(self)),
                    );
                    Ok(())
                });
                results = appended.map(|appended| appended.map(|()| std::mem::take(all)));
            }
            own.clear();
            own.evaluation.probe = None;
            workspace.shards.push(own);
        }
        if !matches!(results, Ok(Ok(_))) {
            workspace.take_back(mark);
        }
        results.unwrap_or_else(|panic| resume_unwind(panic))
    }

    /// An empty workspace that records as this graph does.
    fn shard(&self) -> Workspace {
        let Workspace { tape, shards, evaluation, .. } = &mut *self.workspace();
        let mut own = shards.pop().unwrap_or_default();
        own.follow(Policy { weights_as_of: WeightsAsOf::Computing, ..Policy::default() });
        (own.is_shard, own.tape.random, own.tape.side_by_side) =
            (true, Randomness::default(), tape.side_by_side);
        (own.tape.training, own.tape.differentiable) = (tape.training, tape.differentiable);
        own.evaluation.probe = evaluation.probe.as_ref().map(|probe| probe.for_shard());
        own
    }
}

impl Workspace {
    fn append(&mut self, shard: &mut Self, places: &mut Vec<NodeId>) -> Result<()> {
        let first = self.tape.len();
        self.tape.splice(&shard.tape, &self.cells.numbers_of(&shard.cells), places)?;
        if let Some((probe, own)) = self.evaluation.probe.as_mut().zip(shard.evaluation.probe.take()) {
            probe.append(*own, first, places);
        }
        Ok(())
    }
}
