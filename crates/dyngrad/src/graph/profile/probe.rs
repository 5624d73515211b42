//! The part of a profiled graph that watches it.

use std::panic::Location;
use std::sync::Arc;
use std::time::{Duration, Instant};

use dyngrad_kernels::SharedTime;
use rustc_hash::{FxHashMap, FxHashSet};

use super::log::{Activity, Contents, Overlap};
use super::{Log, Site};
use crate::plan::{Plan, Step};
use crate::tape::NodeId;

/// Below this many rows a product spends more time on fetching its weights than on using them.
pub(super) const SMALL_BATCH: u64 = 8;
/// A line that reads one graph again and again is a loop of decisions, which gains from batches up to this size.
const AMPLE_BATCH: u64 = 32;
/// These compute a graph, but give no value to decide on.
const NOT_DECISIONS: [&str; 4] = ["backward", "gradient", "checkpoint", "dump"];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Direction {
    Forward,
    Backward,
}

impl Direction {
    pub(super) fn name(self) -> &'static str {
        if self == Self::Forward { "forward" } else { "backward" }
    }
}

pub(crate) struct Probe {
    log: Arc<Log>,
    /// Each call that was recorded, with its first node.
    calls: Vec<(NodeId, Site)>,
    /// The call that is reading the graph, and whether it is in a `map`.
    reader: Option<(Site, bool)>,
    /// Those that have made it compute before.
    readers: FxHashSet<Site>,
    /// The nodes whose recording has been timed.
    recorded: NodeId,
    /// The time before this is accounted for.
    since: Instant,
    /// When a plan started to run, and when each of its steps ended.
    pub times: Vec<Instant>,
    /// From when other threads could have run the forward plan that is being made.
    could_start: Option<Instant>,
    /// Whether the next backward plan could have been made while the last forward one ran.
    could_prepare: bool,
}

impl Probe {
    pub(crate) fn new(log: Arc<Log>) -> Box<Self> {
        Box::new(Self {
            log,
            calls: Vec::new(),
            reader: None,
            readers: FxHashSet::default(),
            recorded: 0,
            since: Instant::now(),
            times: Vec::new(),
            could_start: None,
            could_prepare: false,
        })
    }

    /// The nodes from `first` on come from this call.
    #[cold]
    pub(crate) fn records(
        &mut self,
        first: NodeId,
        operation: &'static str,
        location: &'static Location<'static>,
    ) {
        while self.calls.pop_if(|(dropped, _)| *dropped >= first).is_some() {}
        // Finding a line of Python takes longer than recording a node.
        let started = self.log.finds_lines().then(Instant::now);
        self.calls.push((first, self.log.site(operation, location)));
        self.since += started.map_or(Duration::ZERO, |started| started.elapsed());
        self.recorded = self.recorded.min(first);
    }

    #[cold]
    pub(crate) fn for_shard(&self) -> Box<Self> {
        Self::new(Arc::clone(&self.log))
    }

    /// A shard's nodes have been appended, from `first` on, at these `places`. Its `time` is what the caller waited, and what it took.
    #[cold]
    pub(crate) fn append(&mut self, shard: Self, (first, places): (NodeId, &[NodeId]), time: SharedTime) {
        let started = Instant::now();
        self.log.count_shared_recording(time);
        while self.calls.pop_if(|(dropped, _)| *dropped >= first).is_some() {}
        let (mut next, mut passed) = (first, 0);
        for (node, site) in shard.calls {
            // Its parameters may have had nodes already.
            let before = places.iter().take(node as usize).skip(passed);
            (next, passed) = (before.fold(next, |next, place| next.max(place + 1)), node as usize);
            self.calls.push((next, site));
        }
        (self.recorded, self.since) = (self.recorded.min(first), self.since + started.elapsed());
    }

    /// Recording has led to `node_count` nodes, and this call may now compute them.
    #[cold]
    pub(crate) fn reads(
        &mut self,
        node_count: NodeId,
        operation: &'static str,
        location: &'static Location<'static>,
        is_in_map: bool,
    ) {
        let (now, new) = (Instant::now(), node_count.saturating_sub(self.recorded));
        if new > 0 {
            // The thread may have worked on another graph meanwhile.
            self.log.write(|entries| {
                entries.add(Activity::Record, self.since.max(entries.idle_since)..now, new.into(), 0)
            });
        }
        (self.recorded, self.reader) = (node_count, Some((self.log.site(operation, location), is_in_map)));
        self.since = Instant::now();
    }

    #[cold]
    pub(crate) fn plain_cell(&self, description: String) {
        self.log.count_plain_cell(description);
    }

    #[cold]
    pub(crate) fn steps_could_start(&mut self) {
        self.could_start.get_or_insert_with(Instant::now);
        self.could_prepare = false;
    }

    #[cold]
    pub(crate) fn backward_could_be_planned(&mut self) {
        self.could_prepare = true;
    }

    /// `plan`, which covers `node_count` nodes, has just been made and run.
    #[cold]
    pub(crate) fn ran(&mut self, direction: Direction, plan: &Plan, node_count: NodeId) {
        let reader = self.reader.take().filter(|_| direction == Direction::Forward);
        let is_again = reader.as_ref().is_some_and(|(site, _)| !self.readers.insert(site.clone()));
        let could_start = match direction {
            Direction::Forward => self.could_start.take(),
            Direction::Backward => std::mem::take(&mut self.could_prepare).then_some(self.since),
        };
        let times = &self.times;
        self.log.write(|entries| {
            if let Some(start) = could_start {
                let Overlap { planning, steps } = &mut entries.contents.overlap;
                *planning += times[0].saturating_duration_since(start);
                if direction == Direction::Forward {
                    *steps += times[plan.steps.len()] - times[0];
                }
            }
            entries.add(Activity::Plan(direction), self.since..times[0], node_count.into(), 0);
            let mut flops = Vec::with_capacity(plan.steps.len());
            for (step, time) in plan.steps.iter().zip(times.windows(2)) {
                let (kind, rows, own) = plan.summary(step);
                entries.add(Activity::Step(direction, kind), time[0]..time[1], rows, own);
                flops.push(own);
            }
            let (batches, rows) = self.attribute(plan, &flops, entries.contents);
            let Some((site, is_in_map)) = reader else { return };
            let time = times[plan.steps.len()] - self.since;
            let is_small = rows < batches * if is_again { AMPLE_BATCH } else { SMALL_BATCH };
            if is_small && !is_in_map && !NOT_DECISIONS.contains(&site.operation) {
                entries.contents.small_reads.entry(site.clone()).or_default().add(time, node_count.into(), 0);
            }
            entries.contents.reads.entry(site).or_default().add(time, node_count.into(), 0);
        });
        self.since = Instant::now();
    }

    /// Shares out each batch's time among the calls behind it, by their rows. Returns the numbers of batches and rows.
    fn attribute(&self, plan: &Plan, flops: &[u64], contents: &mut Contents) -> (u64, u64) {
        let (mut batch_count, mut row_count, mut has_origin) = (0, 0, vec![false; flops.len()]);
        for batch in plan.origins.iter().flatten() {
            let mut shares = FxHashMap::<&Site, u64>::default();
            for &(node, rows) in &batch.nodes {
                if let Some((_, site)) =
                    self.calls[..self.calls.partition_point(|call| call.0 <= node)].last()
                {
                    *shares.entry(site).or_default() += rows;
                }
            }
            let rows: u64 = batch.nodes.iter().map(|&(_, rows)| rows).sum();
            let time = self.times[batch.steps.end] - self.times[batch.steps.start];
            let flops: u64 = flops[batch.steps.clone()].iter().sum();
            for (site, own) in shares {
                let share = own as f64 / rows.max(1) as f64;
                let (time, flops) = (time.mul_f64(share), (flops as f64 * share).round() as u64);
                contents.operations.entry(site.clone()).or_default().add(time, own, flops);
                if rows < SMALL_BATCH {
                    contents.small_batches.entry(site.clone()).or_default().add(time, own, 0);
                }
            }
            has_origin[batch.steps.clone()].fill(true);
            (batch_count, row_count) = (batch_count + 1, row_count + rows);
        }
        // A weight's gradient is one product over all its uses, after their batches.
        for (at, step) in plan.steps.iter().enumerate().filter(|&(at, _)| !has_origin[at]) {
            if let Step::OuterProducts { .. } = step {
                let tally = contents.operations.entry(Site::nowhere("gradients of weights")).or_default();
                tally.add(self.times[at + 1] - self.times[at], plan.summary(step).1, flops[at]);
            }
        }
        (batch_count, row_count)
    }
}
