//! The pool's threads, and how they share out the parts of a job.
//!
//! Each thread starts with its own range of the parts, so it meets the same weights from step to step,
//! and then takes any that are still unclaimed. The caller therefore never waits for a worker to wake.
//!
//! `tests/pool_model.rs` compiles this file over the model checker's `sync`, so it synchronises through nothing else.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Instant;

use super::sync::{Arc, AtomicBool, AtomicUsize, SPIN_TIME, UnsafeCell, spin_briefly, spin_until, thread};

pub(crate) const MOST_PARTS_EACH: usize = 8;

pub(super) type Job<'a> = &'a (dyn Fn(usize) + Sync);

/// The workers of one process. A forked child inherits none of the threads, so it starts its own.
pub(super) struct Workers {
    pub process: u32,
    shared: Arc<Shared>,
    handles: Vec<thread::JoinHandle<()>>,
}

struct Shared {
    job: UnsafeCell<Option<Job<'static>>>,
    /// Counts the jobs posted; idle workers watch it.
    round: AtomicUsize,
    unclaimed: Box<[AtomicBool]>,
    /// The current job's parts for each thread. A stale count changes only the order of claims.
    parts_each: AtomicUsize,
    unfinished: AtomicUsize,
    panicked: AtomicBool,
    closed: AtomicBool,
}

// SAFETY: `job` is written only while no part is unclaimed or unfinished, and read only by a thread
// that holds an unfinished part.
unsafe impl Sync for Shared {}

impl Workers {
    pub(super) fn spawn(threads: usize, process: u32) -> Self {
        let shared = Arc::new(Shared {
            job: UnsafeCell::new(None),
            round: AtomicUsize::new(0),
            unclaimed: (0..threads * MOST_PARTS_EACH).map(|_| AtomicBool::new(false)).collect(),
            parts_each: AtomicUsize::new(1),
            unfinished: AtomicUsize::new(0),
            panicked: AtomicBool::new(false),
            closed: AtomicBool::new(false),
        });
        // If the system grants fewer threads, the others take their parts.
        let handles = (1..threads)
            .map_while(|index| {
                let shared = Arc::clone(&shared);
                thread::Builder::new()
                    .name(format!("dyngrad-{index}"))
                    .spawn(move || shared.run_worker(index))
                    .ok()
            })
            .collect();
        Self { process, shared, handles }
    }

    pub(super) fn run(&mut self, parts: usize, job: Job<'_>) {
        let shared = &*self.shared;
        // SAFETY: this call outlasts every part, so the job is never used beyond its real lifetime.
        let job = unsafe { std::mem::transmute::<Job<'_>, Job<'static>>(job) };
        // SAFETY: no part is open, so no worker reads the cell.
        shared.job.with_mut(|cell| unsafe { *cell = Some(job) });
        shared.parts_each.store(parts.div_ceil(shared.threads()), Relaxed);
        shared.unfinished.store(parts, Relaxed);
        shared.unclaimed[..parts].iter().for_each(|part| part.store(true, Release));
        shared.round.fetch_add(1, Release);
        self.handles.iter().take(parts.saturating_sub(1)).for_each(|worker| worker.thread().unpark());

        shared.work(0);
        spin_until(|| shared.unfinished.load(Acquire) == 0);
        // SAFETY: every part has finished.
        shared.job.with_mut(|cell| unsafe { *cell = None });
        assert!(!shared.panicked.swap(false, Relaxed), "a kernel panicked");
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
    fn threads(&self) -> usize {
        self.unclaimed.len() / MOST_PARTS_EACH
    }

    fn run_worker(&self, index: usize) {
        while !self.closed.load(Acquire) {
            let round = self.round.load(Acquire);
            self.work(index);
            let idle_since = Instant::now();
            while !spin_briefly(|| self.round.load(Acquire) != round || self.closed.load(Acquire)) {
                if idle_since.elapsed() >= SPIN_TIME {
                    thread::park();
                }
            }
        }
    }

    fn work(&self, index: usize) {
        let each = self.parts_each.load(Relaxed);
        let own = index * each..(index + 1) * each;
        // Others' parts are taken from the end that they reach last.
        let others = (0..own.start).rev().chain((own.end..self.threads() * each).rev());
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
