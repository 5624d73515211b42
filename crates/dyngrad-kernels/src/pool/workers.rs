//! The pool's threads, and how they share out the parts of a job.
//!
//! Each thread starts with its own range of the parts, so it meets the same weights from step to step,
//! and then takes any that are still unclaimed. The caller therefore never waits for a worker to wake.
//!
//! `tests/pool_model.rs` compiles this file over the model checker's `sync`, so it synchronises through nothing else.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Instant;

use super::sync::{
    Arc, AtomicBool, AtomicUsize, SPIN_TIME, UnsafeCell, WOKEN_BY_EACH, spin_briefly, spin_until, thread,
};

pub(crate) const MOST_PARTS_EACH: usize = 8;
/// The most jobs at one time. Idle workers look at the slot of each.
const MOST_CALLERS: usize = 8;

pub(super) type Job<'a> = &'a (dyn Fn(usize) + Sync);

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
    job: UnsafeCell<Option<Job<'static>>>,
    unclaimed: Box<[AtomicBool]>,
    /// Or 0 between jobs. A stale count changes only who is woken, and the order of claims.
    parts: AtomicUsize,
    unfinished: AtomicUsize,
    panicked: AtomicBool,
}

// SAFETY: `job` is written only by the caller that has taken the slot, while no part is unclaimed or unfinished, and read
// only by a thread that holds an unfinished part.
unsafe impl Sync for Slot {}

impl Workers {
    pub(super) fn spawn(threads: usize, process: u32) -> Self {
        let shared = Arc::new(Shared {
            round: AtomicUsize::new(0),
            closed: AtomicBool::new(false),
            slots: (0..threads.min(MOST_CALLERS)).map(|_| Slot::new(threads)).collect(),
            threads: OnceLock::new(),
        });
        // If the system grants fewer threads, the others take their parts.
        let handles: Vec<_> = (1..threads)
            .map_while(|index| {
                let shared = Arc::clone(&shared);
                thread::Builder::new()
                    .name(format!("dyngrad-{index}"))
                    .spawn(move || shared.run_worker(index))
                    .ok()
            })
            .collect();
        shared.threads.get_or_init(|| handles.iter().map(|worker| worker.thread().clone()).collect());
        Self { process, shared, handles }
    }

    pub(super) fn run(&self, parts: usize, job: Job<'_>) {
        let shared = &*self.shared;
        // So many callers keep the cores busy by themselves.
        let Some(slot) = shared.slots.iter().find(|slot| !slot.is_taken.swap(true, Acquire)) else {
            return (0..parts).for_each(job);
        };
        // SAFETY: this call outlasts every part, so the job is never used beyond its real lifetime.
        let job = unsafe { std::mem::transmute::<Job<'_>, Job<'static>>(job) };
        // SAFETY: no part is open, so no worker reads the cell.
        slot.job.with_mut(|cell| unsafe { *cell = Some(job) });
        slot.parts.store(parts, Relaxed);
        slot.unfinished.store(parts, Relaxed);
        slot.unclaimed[..parts].iter().for_each(|part| part.store(true, Release));
        shared.round.fetch_add(1, Release);

        shared.help(slot, 0);
        spin_until(|| slot.unfinished.load(Acquire) == 0);
        // SAFETY: every part has finished.
        slot.job.with_mut(|cell| unsafe { *cell = None });
        slot.parts.store(0, Relaxed);
        let panicked = slot.panicked.swap(false, Relaxed);
        slot.is_taken.store(false, Release);
        assert!(!panicked, "a kernel panicked");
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
            // Workers start at different slots, so that callers share them.
            let (before, after) = self.slots.split_at(index % self.slots.len());
            after.iter().chain(before).for_each(|slot| self.help(slot, index));
            let idle_since = Instant::now();
            while !spin_briefly(|| self.round.load(Acquire) != round || self.closed.load(Acquire)) {
                if idle_since.elapsed() >= SPIN_TIME {
                    thread::park();
                }
            }
        }
    }

    /// Waking a thread takes microseconds, so each wakes only a few, and those the next.
    fn help(&self, slot: &Slot, index: usize) {
        let parts = slot.parts.load(Relaxed);
        if parts > 0 {
            let wanted = self.threads.get().map_or(&[][..], Vec::as_slice).iter().take(parts - 1);
            wanted.skip(index * WOKEN_BY_EACH).take(WOKEN_BY_EACH).for_each(thread::Thread::unpark);
            slot.work(index, parts);
        }
    }
}

impl Slot {
    fn new(threads: usize) -> Self {
        Self {
            is_taken: AtomicBool::new(false),
            job: UnsafeCell::new(None),
            unclaimed: (0..threads * MOST_PARTS_EACH).map(|_| AtomicBool::new(false)).collect(),
            parts: AtomicUsize::new(0),
            unfinished: AtomicUsize::new(0),
            panicked: AtomicBool::new(false),
        }
    }

    fn work(&self, index: usize, parts: usize) {
        let each = parts.div_ceil(self.unclaimed.len() / MOST_PARTS_EACH);
        let own = parts.min(index * each)..parts.min((index + 1) * each);
        // Others' parts are taken from the end that they reach last.
        let others = (0..own.start).rev().chain((own.end..parts).rev());
        for part in own.chain(others) {
            if self.unclaimed[part].load(Relaxed) && self.unclaimed[part].swap(false, Acquire) {
                // SAFETY: this thread holds an unfinished part.
                let job = self.job.with(|cell| unsafe { *cell }).expect("an open part has a job");
                if catch_unwind(AssertUnwindSafe(|| job(part))).is_err() {
                    self.panicked.store(true, Relaxed);
                }
                self.unfinished.fetch_sub(1, Release);
            }
        }
    }
}
