//! The pool's threads, and how they share out the parts of a job.
//!
//! Each thread starts with its own range of the parts, so it meets the same weights from step to step,
//! and then takes any that are still unclaimed. The caller therefore never waits for a worker to wake.
//!
//! `tests/pool_model.rs` compiles this file over the model checker's `sync`, so it synchronises through nothing else.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Instant;

use super::sync::{
    Arc, AtomicBool, AtomicUsize, MOST_JOBS, SPIN_TIME, STACK_BYTES, UnsafeCell, WOKEN_BY_EACH, spin_briefly,
    spin_until, thread,
};

pub(crate) const MOST_PARTS_EACH: usize = 8;

/// It is given the number of a part, and that of the thread which runs it. A thread outside the pool is 0.
pub(super) type Work<'a> = &'a (dyn Fn(usize, usize) + Sync);

#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub parts: usize,
    pub work: Work<'a>,
    /// The number of the thread that posts it.
    pub caller: usize,
    /// The threads that help it.
    pub team: Team,
    /// Whether its parts post jobs of their own. The caller helps with those while it waits.
    pub is_nested: bool,
}

/// Every `stride`th thread, from `first` on.
#[derive(Clone, Copy)]
pub(crate) struct Team {
    pub first: u16,
    pub stride: u16,
}

impl Team {
    pub(crate) const ALL: Self = Self { first: 0, stride: 1 };

    pub(crate) fn size(self, threads: usize) -> usize {
        threads.saturating_sub(self.first.into()).div_ceil(self.stride.into()).max(1)
    }

    fn to_word(self) -> usize {
        usize::from(self.stride) << u16::BITS | usize::from(self.first)
    }

    fn from_word(word: usize) -> Self {
        Self { first: word as u16, stride: (word >> u16::BITS) as u16 }
    }
}

/// The workers of one process. A forked child inherits none of the threads, so it starts its own.
pub(super) struct Workers {
    pub process: u32,
    shared: Arc<Shared>,
    handles: Vec<thread::JoinHandle<()>>,
}

struct Shared {
    /// Counts the jobs posted; idle workers watch it.
    round: AtomicUsize,
    closed: AtomicBool,
    slots: Box<[Slot]>,
    /// Worker `i` is at `i - 1`. Until it is set, all are awake.
    threads: OnceLock<Vec<thread::Thread>>,
}

/// One caller's job, on cache lines of its own.
#[repr(align(128))]
struct Slot {
    is_taken: AtomicBool,
    work: UnsafeCell<Option<Work<'static>>>,
    unclaimed: Box<[AtomicBool]>,
    /// Or 0 between jobs. If this or the next two are stale, that changes only who is woken, and who claims what.
    parts: AtomicUsize,
    team: AtomicUsize,
    /// The threads to wake, from the first on.
    wanted: AtomicUsize,
    unfinished: AtomicUsize,
    panicked: AtomicBool,
}

// SAFETY: `work` is written only by the caller that has taken the slot, while no part is unclaimed or unfinished, and read
// only by a thread that holds an unfinished part.
unsafe impl Sync for Slot {}

impl Workers {
    pub(super) fn spawn(threads: usize, process: u32) -> Self {
        let shared = Arc::new(Shared {
            round: AtomicUsize::new(0),
            closed: AtomicBool::new(false),
            slots: (0..MOST_JOBS).map(|_| Slot::new(threads)).collect(),
            threads: OnceLock::new(),
        });
        // If the system grants fewer threads, the others take their parts.
        let handles: Vec<_> = (1..threads)
            .map_while(|index| {
                let shared = Arc::clone(&shared);
                thread::Builder::new()
                    .name(format!("dyngrad-{index}"))
                    .stack_size(STACK_BYTES)
                    .spawn(move || shared.run_worker(index))
                    .ok()
            })
            .collect();
        shared.threads.get_or_init(|| handles.iter().map(|worker| worker.thread().clone()).collect());
        Self { process, shared, handles }
    }

    /// Calls `meanwhile` once the job is posted, then joins in, and returns when all parts have.
    pub(super) fn run<T>(&self, job: Job<'_>, meanwhile: impl FnOnce() -> T) -> T {
        let (shared, Job { parts, caller, team, is_nested, .. }) = (&*self.shared, job);
        // So many jobs keep the cores busy by themselves.
        let Some(slot) = shared.slots.iter().find(|slot| !slot.is_taken.swap(true, Acquire)) else {
            return job.run_alone(meanwhile);
        };
        // SAFETY: this call outlasts every part, so the work is never used beyond its real lifetime.
        let work = unsafe { std::mem::transmute::<Work<'_>, Work<'static>>(job.work) };
        // SAFETY: no part is open, so no worker reads the cell.
        slot.work.with_mut(|cell| unsafe { *cell = Some(work) });
        let wanted = if is_nested { usize::MAX } else { parts * usize::from(team.stride) };
        slot.team.store(team.to_word(), Relaxed);
        slot.wanted.store(wanted, Relaxed);
        slot.parts.store(parts, Relaxed);
        slot.unfinished.store(parts, Relaxed);
        slot.unclaimed[..parts].iter().for_each(|part| part.store(true, Release));
        shared.round.fetch_add(1, Release);

        shared.wake(0, wanted);
        if caller > 0 {
            shared.wake(caller, wanted);
        }
        let outcome = catch_unwind(AssertUnwindSafe(meanwhile));
        slot.work(caller, team, parts);
        spin_until(|| {
            if is_nested {
                shared.help(caller);
            }
            slot.unfinished.load(Acquire) == 0
        });
        // SAFETY: every part has finished.
        slot.work.with_mut(|cell| unsafe { *cell = None });
        slot.parts.store(0, Relaxed);
        let panicked = slot.panicked.swap(false, Relaxed);
        slot.is_taken.store(false, Release);
        assert!(!panicked, "a kernel panicked");
        outcome.unwrap_or_else(|panic| resume_unwind(panic))
    }
}

impl Job<'_> {
    pub(super) fn run_alone<T>(self, meanwhile: impl FnOnce() -> T) -> T {
        let outcome = meanwhile();
        (0..self.parts).for_each(|part| (self.work)(part, self.caller));
        outcome
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.shared.closed.store(true, Release);
        for worker in self.handles.drain(..) {
            if self.process != std::process::id() {
                // The thread is not in this process, so its handle must not be used.
                std::mem::forget(worker);
                continue;
            }
            // Waited for, so that no worker runs on while its library is unloaded.
            worker.thread().unpark();
            _ = worker.join();
        }
    }
}

impl Shared {
    fn run_worker(&self, index: usize) {
        while !self.closed.load(Acquire) {
            let round = self.round.load(Acquire);
            self.help(index);
            let idle_since = Instant::now();
            while !spin_briefly(|| self.round.load(Acquire) != round || self.closed.load(Acquire)) {
                if idle_since.elapsed() >= SPIN_TIME {
                    thread::park();
                }
            }
        }
    }

    fn help(&self, index: usize) {
        // Threads start at different slots, so that callers share them.
        let (before, after) = self.slots.split_at(index % self.slots.len());
        for slot in after.iter().chain(before) {
            let parts = slot.parts.load(Relaxed);
            if parts > 0 && slot.unclaimed[..parts].iter().any(|part| part.load(Relaxed)) {
                self.wake(index, slot.wanted.load(Relaxed));
                let team = Team::from_word(slot.team.load(Relaxed));
                if index % usize::from(team.stride) == usize::from(team.first) {
                    slot.work(index, team, parts);
                }
            }
        }
    }

    /// Waking a thread takes microseconds, so each wakes only a few, and those the next.
    fn wake(&self, index: usize, wanted: usize) {
        let wanted = self.threads.get().map_or(&[][..], Vec::as_slice).iter().take(wanted.saturating_sub(1));
        wanted.skip(index * WOKEN_BY_EACH).take(WOKEN_BY_EACH).for_each(thread::Thread::unpark);
    }
}

impl Slot {
    fn new(threads: usize) -> Self {
        Self {
            is_taken: AtomicBool::new(false),
            work: UnsafeCell::new(None),
            unclaimed: (0..threads * MOST_PARTS_EACH).map(|_| AtomicBool::new(false)).collect(),
            parts: AtomicUsize::new(0),
            team: AtomicUsize::new(Team::ALL.to_word()),
            wanted: AtomicUsize::new(0),
            unfinished: AtomicUsize::new(0),
            panicked: AtomicBool::new(false),
        }
    }

    fn work(&self, index: usize, team: Team, parts: usize) {
        let each = parts.div_ceil(team.size(self.unclaimed.len() / MOST_PARTS_EACH));
        let member = index / usize::from(team.stride);
        let own = parts.min(member * each)..parts.min((member + 1) * each);
        // Others' parts are taken from the end that they reach last.
        let others = (0..own.start).rev().chain((own.end..parts).rev());
        for part in own.chain(others) {
            if self.unclaimed[part].load(Relaxed) && self.unclaimed[part].swap(false, Acquire) {
                // SAFETY: this thread holds an unfinished part.
                let work = self.work.with(|cell| unsafe { *cell }).expect("an open part has work");
                if catch_unwind(AssertUnwindSafe(|| work(part, index))).is_err() {
                    self.panicked.store(true, Relaxed);
                }
                self.unfinished.fetch_sub(1, Release);
            }
        }
    }
}
