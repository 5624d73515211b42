//! The processor: an instruction set, and threads to share work among.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::denormals::FlushDenormals;
use crate::pool::{Job, MOST_PARTS_EACH, Pool, Team};
use crate::simd::{Detected, SimdLevel};

/// The least work, in rough processor cycles, that repays handing a part to another thread.
const CYCLES_PER_PART: usize = 8_000;
/// The least that repays cutting a thread's own work into parts.
const CYCLES_PER_SPARE_PART: usize = 250_000;

/// The multiply-adds that take about as long as a float does to come from another core's cache.
const PRODUCTS_PER_READ: usize = 24;
/// 2³² over the golden ratio.
const GOLDEN: u32 = 0x9e37_79b9;

/// Runs kernels with one instruction set on a fixed number of threads.
pub struct Cpu {
    level: SimdLevel,
    pub(crate) isa: Detected,
    threads: Arc<Threads>,
    /// The number of the thread that this is for.
    caller: usize,
    /// Among tasks that run side by side: a bit for each that has not ended, and this one's.
    task: Option<(Arc<AtomicU64>, u64)>,
}

struct Threads {
    pool: Pool,
    stopwatch: Stopwatch,
}

impl Threads {
    fn new(count: usize) -> Arc<Self> {
        Arc::new(Self { pool: Pool::new(count.max(1)), stopwatch: Stopwatch::default() })
    }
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
            threads: Threads::new(threads),
            caller: 0,
            task: None,
        })
    }

    /// The instruction set in use.
    pub fn level(&self) -> SimdLevel {
        self.level
    }

    /// The most threads that a kernel uses, the caller's included.
    pub fn threads(&self) -> usize {
        self.threads.pool.threads()
    }

    /// Starts or stops timing, and gives the time since the last call.
    pub fn time_sharing(&self, is_running: bool) -> SharedTime {
        let stopwatch = &self.threads.stopwatch;
        stopwatch.is_running.store(is_running, Relaxed);
        let take = |total: &AtomicU64| Duration::from_nanos(total.swap(0, Relaxed));
        SharedTime { elapsed: take(&stopwatch.elapsed), work: take(&stopwatch.work) }
    }

    /// For a kernel whose parts call other kernels.
    pub(crate) fn on_one_thread(&self) -> Self {
        Self { threads: Threads::new(1), caller: 0, task: None, ..*self }
    }

    /// Calls `own` on this thread, and `other` on the first that is free, which may be this one afterwards. Once `own` has
    /// returned, this thread helps with the kernels of `other`. `own` may wait for what `other` has begun, but not the reverse.
    pub fn beside<T>(&self, own: impl FnOnce() -> T, other: impl Fn(&Self) + Sync) -> T {
        let work =
            &|_, caller| other(&Self { threads: Arc::clone(&self.threads), caller, task: None, ..*self });
        self.threads
            .pool
            .run(Job { parts: 1, work, caller: self.caller, team: Team::ALL, is_nested: true }, own)
    }

    /// Calls `task` with each number below `count`, side by side. The tasks that have not ended divide the threads among
    /// them, for the kernels that they call.
    pub fn side_by_side(&self, count: usize, task: impl Fn(usize, &Self) + Sync) {
        if self.threads() == 1 || count < 2 {
            return (0..count).for_each(|index| task(index, self));
        }
        let parts = count.min(self.threads() * MOST_PARTS_EACH).min(u64::BITS as usize);
        let unfinished = Arc::new(AtomicU64::new(u64::MAX >> (u64::BITS as usize - parts)));
        let work = &|index, caller| {
            let own = Some((Arc::clone(&unfinished), 1u64 << index));
            let cpu = Self { threads: Arc::clone(&self.threads), caller, task: own, ..*self };
            Part { index, count: parts }.of(count).for_each(|index| task(index, &cpu));
            unfinished.fetch_and(!(1 << index), Relaxed);
        };
        self.threads
            .pool
            .run(Job { parts, work, caller: self.caller, team: Team::ALL, is_nested: true }, || {});
    }

    /// The threads for a kernel of so many `cycles`. A long one takes any that come free.
    #[inline]
    fn team(&self, cycles: usize) -> Team {
        match &self.task {
            Some((unfinished, own)) if cycles < 2 * self.threads() * CYCLES_PER_SPARE_PART => {
                let all = unfinished.load(Relaxed);
                Team { first: (all & (own - 1)).count_ones() as u16, stride: all.count_ones() as u16 }
            }
            _ => Team::ALL,
        }
    }

    /// Calls `job` for each part of a piece of work that takes about `cycles` in all.
    ///
    /// Long work has several parts for each thread, so that one which falls behind is helped by the others.
    pub(crate) fn share(&self, cycles: usize, job: impl Fn(Part) + Sync) {
        self.share_in_parts_of(CYCLES_PER_SPARE_PART, cycles, job);
    }

    /// [`share`](Self::share) for a kernel whose spare parts need at `least` so many cycles.
    pub(crate) fn share_in_parts_of(&self, least: usize, cycles: usize, job: impl Fn(Part) + Sync) {
        let each = if self.threads() > 1 { cycles / (self.threads() * least) } else { 0 };
        match each {
            0 | 1 => self.share_once(cycles, job),
            _ => self.run_parts(cycles, Team::ALL, self.threads() * each.min(MOST_PARTS_EACH), job),
        }
    }

    /// Gives each thread one part at most, for a kernel whose parts repeat some work.
    pub(crate) fn share_once(&self, cycles: usize, job: impl Fn(Part) + Sync) {
        let (team, most) = (self.team(cycles), cycles / CYCLES_PER_PART);
        self.run_parts(cycles, team, if most < 2 { 1 } else { most.min(team.size(self.threads())) }, job);
    }

    fn run_parts(&self, cycles: usize, team: Team, count: usize, job: impl Fn(Part) + Sync) {
        let Threads { pool, stopwatch } = &*self.threads;
        let watch =
            Some(stopwatch).filter(|own| cycles >= 2 * CYCLES_PER_PART && own.is_running.load(Relaxed));
        let work = &|index, _| {
            let _flush = FlushDenormals::new();
            timed(watch.map(|own| &own.work), || job(Part { index, count }));
        };
        timed(watch.map(|own| &own.elapsed), || match count {
            1 => work(0, self.caller),
            parts => pool.run(Job { parts, work, caller: self.caller, team, is_nested: false }, || {}),
        });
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

    /// This part's rows and columns of a product's result, counted in `units` of so many. Each part reads its rows of one
    /// factor and its columns of the other, so the parts are as square as they can be while staying even.
    pub(crate) fn of_grid(self, extents: [usize; 2], units: [usize; 2]) -> [Range<usize>; 2] {
        let counts = [0, 1].map(|axis| extents[axis].div_ceil(units[axis]));
        if self.count == 1 {
            return counts.map(|count| 0..count);
        }
        let cost = |down: &usize| {
            let parts = [*down, self.count / down];
            let [rows, columns] =
                [0, 1].map(|axis| extents[axis].min(counts[axis].div_ceil(parts[axis]) * units[axis]));
            rows * columns + PRODUCTS_PER_READ * (rows + columns)
        };
        let down =
            (1..=self.count).filter(|down| self.count.is_multiple_of(*down)).min_by_key(cost).unwrap_or(1);
        let across = self.count / down;
        [
            Self { index: self.index / across, count: down }.of(counts[0]),
            Self { index: self.index % across, count: across }.of(counts[1]),
        ]
    }

    /// Whether it is the part that has this block. Blocks that are evenly spaced spread over all parts.
    #[inline(always)]
    pub(crate) fn owns(self, block: usize) -> bool {
        (u64::from((block as u32).wrapping_mul(GOLDEN)) * self.count as u64) >> u32::BITS == self.index as u64
    }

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
