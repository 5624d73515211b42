//! What a running profiler has measured so far.

use std::fmt;
use std::ops::Range;
use std::panic::Location;
use std::thread::ThreadId;
use std::time::{Duration, Instant};

use dyngrad_kernels::SharedTime;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::Direction;
use crate::base::source::{Locate, SourceLine};

/// The trace ends after this many events, which take about 50 MB. The totals go on.
const MOST_EVENTS: usize = 1_000_000;

/// A user's call.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Site {
    pub(super) operation: &'static str,
    place: CallerLine,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum CallerLine {
    Rust(&'static Location<'static>),
    Foreign(Option<SourceLine>),
}

impl Site {
    /// For work that belongs to no one line.
    pub(super) fn nowhere(operation: &'static str) -> Self {
        Self { operation, place: CallerLine::Foreign(None) }
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            CallerLine::Rust(at) => write!(f, "{} at {}:{}", self.operation, at.file(), at.line()),
            CallerLine::Foreign(Some((file, line))) => write!(f, "{} at {file}:{line}", self.operation),
            CallerLine::Foreign(None) => f.write_str(self.operation),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Activity {
    Record,
    Plan(Direction),
    Step(Direction, &'static str),
    Update,
}

impl fmt::Display for Activity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Record => f.write_str("recording"),
            Self::Plan(direction) => write!(f, "{} planning", direction.name()),
            Self::Step(direction, kind) => write!(f, "{} {kind}", direction.name()),
            Self::Update => f.write_str("update"),
        }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub seconds: f64,
    pub count: u64,
    pub size: u64,
    pub flops: u64,
}

impl Tally {
    pub(super) fn add(&mut self, time: Duration, size: u64, flops: u64) {
        self.seconds += time.as_secs_f64();
        (self.count, self.size, self.flops) = (self.count + 1, self.size + size, self.flops + flops);
    }
}

#[derive(Clone)]
pub(super) struct Event {
    pub activity: Activity,
    pub thread: u32,
    /// Nanoseconds from the profiler's start.
    pub start: u64,
    pub duration: u64,
    pub size: u64,
}

/// Planning that goes on while other threads run steps, unless it is profiled, and those steps.
#[derive(Clone, Copy, Default)]
pub(super) struct Overlap {
    pub planning: Duration,
    pub steps: Duration,
}

#[derive(Default)]
pub(super) struct Contents {
    pub overlap: Overlap,
    pub shared_recording: SharedTime,
    pub activities: FxHashMap<Activity, Tally>,
    pub operations: FxHashMap<Site, Tally>,
    pub small_batches: FxHashMap<Site, Tally>,
    pub reads: FxHashMap<Site, Tally>,
    /// Those of the reads that a `map` could have joined with others.
    pub small_reads: FxHashMap<Site, Tally>,
    pub plain_cells: FxHashMap<String, Tally>,
    pub events: Vec<Event>,
    /// Each thread's number, and when the profiler last heard from it.
    threads: FxHashMap<ThreadId, (u32, Instant)>,
}

pub(crate) struct Log {
    started: Instant,
    locate: Option<Locate>,
    /// Graphs may outlive their profiler, and then find nothing here.
    contents: Mutex<Option<Contents>>,
}

/// Adds one thread's measurements.
pub(super) struct Entries<'a> {
    pub contents: &'a mut Contents,
    /// When this thread's last entries were done.
    pub idle_since: Instant,
    started: Instant,
    thread: u32,
}

impl Entries<'_> {
    pub(super) fn add(&mut self, activity: Activity, time: Range<Instant>, size: u64, flops: u64) {
        self.contents.activities.entry(activity).or_default().add(time.end - time.start, size, flops);
        if self.contents.events.len() < MOST_EVENTS {
            let [start, duration] =
                [time.start - self.started, time.end - time.start].map(|span| span.as_nanos() as u64);
            self.contents.events.push(Event { activity, thread: self.thread, start, duration, size });
        }
    }
}

impl Log {
    pub(super) fn new(locate: Option<Locate>) -> Self {
        Self { started: Instant::now(), locate, contents: Mutex::new(Some(Contents::default())) }
    }

    /// Whether a call's line comes from another language.
    pub(super) fn finds_lines(&self) -> bool {
        self.locate.is_some()
    }

    pub(super) fn site(&self, operation: &'static str, location: &'static Location<'static>) -> Site {
        Site {
            operation,
            place: self.locate.map_or(CallerLine::Rust(location), |locate| CallerLine::Foreign(locate())),
        }
    }

    pub(super) fn write(&self, add: impl FnOnce(&mut Entries<'_>)) {
        let Some(contents) = &mut *self.contents.lock() else { return };
        let (id, count) = (std::thread::current().id(), contents.threads.len() as u32);
        let (thread, idle_since) = *contents.threads.entry(id).or_insert((count + 1, self.started));
        add(&mut Entries { contents, idle_since, started: self.started, thread });
        contents.threads.insert(id, (thread, Instant::now()));
    }

    pub(super) fn count_plain_cell(&self, description: String) {
        if let Some(contents) = &mut *self.contents.lock() {
            contents.plain_cells.entry(description).or_default().count += 1;
        }
    }

    pub(super) fn count_shared_recording(&self, SharedTime { elapsed, work }: SharedTime) {
        if let Some(Contents { shared_recording: all, .. }) = &mut *self.contents.lock() {
            (all.elapsed, all.work) = (all.elapsed + elapsed, all.work + work);
        }
    }

    /// Notes an optimiser's step over `count` parameters, which has just ended.
    pub(crate) fn updated(&self, started: Instant, count: usize) {
        let time = started..Instant::now();
        self.write(|entries| entries.add(Activity::Update, time, count as u64, 0));
    }

    /// The seconds that it ran for, and what it has measured.
    pub(super) fn close(&self) -> (f64, Contents) {
        let contents = self.contents.lock().take().unwrap_or_default();
        (self.started.elapsed().as_secs_f64(), contents)
    }
}
