//! The processor: an instruction set, and threads to share work among.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::denormals::FlushDenormals;
use crate::pool::{MOST_PARTS_EACH, Pool};
use crate::simd::{Detected, SimdLevel};

/// The least work, in rough processor cycles, that repays handing a part to another thread.
const CYCLES_PER_PART: usize = 8_000;
/// The least that repays cutting a thread's own work into parts.
const CYCLES_PER_SPARE_PART: usize = 250_000;

/// Runs kernels with one instruction set on a fixed number of threads.
pub struct Cpu {
    level: SimdLevel,
    pub(crate) isa: Detected,
    pool: Pool,
    stopwatch: Stopwatch,
}

/// The time of the kernels that are long enough to be shared among threads, whether or not there are several.
#[derive(Clone, Copy, Debug, Default)]
pub struct SharedTime {
    /// What their callers spent.
    pub elapsed: Duration,
    /// What their parts took in all, which is about what one thread would spend.
    pub work: Duration,
}

/// In nanoseconds.
#[derive(Default)]
struct Stopwatch {
    is_running: AtomicBool,
    elapsed: AtomicU64,
    work: AtomicU64,
}

fn timed(total: Option<&AtomicU64>, work: impl FnOnce()) {
    let start = total.map(|total| (total, Instant::now()));
    work();
    start.inspect(|(total, start)| _ = total.fetch_add(start.elapsed().as_nanos() as u64, Relaxed));
}

impl Cpu {
    /// Returns `None` if the processor lacks `level`. Threads start when a kernel first needs them.
    pub fn new(level: SimdLevel, threads: usize) -> Option<Self> {
        Some(Self {
            level,
            isa: Detected::new(level)?,
            pool: Pool::new(threads.max(1)),
            stopwatch: Stopwatch::default(),
        })
    }

    /// The instruction set in use.
    pub fn level(&self) -> SimdLevel {
        self.level
    }

    /// The most threads that a kernel uses, the caller's included.
    pub fn threads(&self) -> usize {
        self.pool.threads()
    }

    /// Starts or stops timing, and gives the time since the last call.
    pub fn time_sharing(&self, is_running: bool) -> SharedTime {
        self.stopwatch.is_running.store(is_running, Relaxed);
        let take = |total: &AtomicU64| Duration::from_nanos(total.swap(0, Relaxed));
        SharedTime { elapsed: take(&self.stopwatch.elapsed), work: take(&self.stopwatch.work) }
    }

    /// For a kernel whose parts call other kernels.
    pub(crate) fn on_one_thread(&self) -> Self {
        Self { pool: Pool::new(1), stopwatch: Stopwatch::default(), ..*self }
    }

    /// Calls `job` for each part of a piece of work that takes about `cycles` in all.
    ///
    /// Long work has several parts for each thread, so that one which falls behind is helped by the others.
    pub(crate) fn share(&self, cycles: usize, job: impl Fn(Part) + Sync) {
        let each = if self.threads() > 1 { cycles / (self.threads() * CYCLES_PER_SPARE_PART) } else { 0 };
        match each {
            0 | 1 => self.share_once(cycles, job),
            _ => self.run_parts(cycles, self.threads() * each.min(MOST_PARTS_EACH), job),
        }
    }

    /// Gives each thread one part at most, for a kernel whose parts repeat some work.
    pub(crate) fn share_once(&self, cycles: usize, job: impl Fn(Part) + Sync) {
        self.run_parts(cycles, (cycles / CYCLES_PER_PART).clamp(1, self.threads()), job);
    }

    fn run_parts(&self, cycles: usize, count: usize, job: impl Fn(Part) + Sync) {
        let watch =
            Some(&self.stopwatch).filter(|own| cycles >= 2 * CYCLES_PER_PART && own.is_running.load(Relaxed));
        let run = |index| {
            let _flush = FlushDenormals::new();
            timed(watch.map(|own| &own.work), || job(Part { index, count }));
        };
        timed(watch.map(|own| &own.elapsed), || if count == 1 { run(0) } else { self.pool.run(count, &run) });
    }
}

/// One thread's share of a kernel.
#[derive(Clone, Copy)]
pub(crate) struct Part {
    pub index: usize,
    pub count: usize,
}

impl Part {
    pub(crate) const WHOLE: Self = Self { index: 0, count: 1 };

    /// This part's share of `0..len`.
    pub(crate) fn of(self, len: usize) -> Range<usize> {
        if self.count == 1 {
            return 0..len;
        }
        len * self.index / self.count..len * (self.index + 1) / self.count
    }
}

/// Cuts `range` into the fewest pieces of at most `limit`, as even as can be.
pub(crate) fn even_pieces(
    range: Range<usize>,
    limit: usize,
) -> impl DoubleEndedIterator<Item = Range<usize>> + Clone {
    let count = range.len().div_ceil(limit);
    let (short, long_ones) = (range.len() / count.max(1), range.len() % count.max(1));
    let start = move |index: usize| range.start + index * short + index.min(long_ones);
    (0..count).map(move |index| start(index)..start(index + 1))
}
