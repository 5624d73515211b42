//! The part of a profiled graph that watches it.

use std::panic::Location;
use std::sync::Arc;
use std::time::Instant;

use super::log::Activity;
use super::{Log, Site};
use crate::plan::Plan;
use crate::tape::NodeId;

/// Below this many rows a product spends more time on fetching its weights than on using them.
pub(super) const SMALL_BATCH: u64 = 8;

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
    /// The call that is reading the graph.
    reader: Option<Site>,
    /// The nodes whose recording has been timed.
    recorded: NodeId,
    /// The time before this is accounted for.
    since: Instant,
    /// When a plan started to run, and when each of its steps ended.
    pub times: Vec<Instant>,
}

impl Probe {
    pub(crate) fn new(log: Arc<Log>) -> Box<Self> {
        Box::new(Self {
            log,
            calls: Vec::new(),
            reader: None,
            recorded: 0,
            since: Instant::now(),
            times: Vec::new(),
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
        let started = Instant::now();
        self.calls.push((first, self.log.site(operation, location)));
        // Finding a line of Python takes longer than recording a node.
        self.since += started.elapsed();
        self.recorded = self.recorded.min(first);
    }

    /// Recording has led to `node_count` nodes, and this call may now compute them.
    #[cold]
    pub(crate) fn reads(
        &mut self,
        node_count: NodeId,
        operation: &'static str,
        location: &'static Location<'static>,
    ) {
        let (now, new) = (Instant::now(), node_count.saturating_sub(self.recorded));
        if new > 0 {
            // The thread may have worked on another graph meanwhile.
            self.log.write(|entries| {
                entries.add(Activity::Record, self.since.max(entries.idle_since)..now, new.into(), 0)
            });
        }
        (self.recorded, self.reader) = (node_count, Some(self.log.site(operation, location)));
        self.since = Instant::now();
    }

    #[cold]
    pub(crate) fn plain_cell(&self, description: String) {
        self.log.count_plain_cell(description);
    }

    /// `plan`, which covers `node_count` nodes, has just been made and run.
    #[cold]
    pub(crate) fn ran(&mut self, direction: Direction, plan: &Plan, node_count: NodeId) {
        let times = &self.times;
        self.log.write(|entries| {
            entries.add(Activity::Plan(direction), self.since..times[0], node_count.into(), 0);
            for (step, time) in plan.steps.iter().zip(times.windows(2)) {
                let (kind, rows, flops) = plan.summary(step);
                entries.add(Activity::Step(direction, kind), time[0]..time[1], rows, flops);
            }
            for batch in plan.origins.iter().flatten().filter(|batch| batch.rows < SMALL_BATCH) {
                let Some((_, site)) =
                    self.calls[..self.calls.partition_point(|call| call.0 <= batch.node)].last()
                else {
                    continue;
                };
                let time = times[batch.steps.start]..times[batch.steps.end];
                entries.contents.small_batches.entry(site.clone()).or_default().add(&time, batch.rows, 0);
            }
            if let Some(reader) = self.reader.take().filter(|_| direction == Direction::Forward) {
                let time = self.since..times[plan.steps.len()];
                entries.contents.reads.entry(reader).or_default().add(&time, node_count.into(), 0);
            }
        });
        self.since = Instant::now();
    }
}
