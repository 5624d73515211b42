//! A thread pool for steps that last microseconds.
//!
//! Each thread starts with its own stretch of the parts, so it meets the same weights from step to step,
//! and then takes any that are still unclaimed. The caller therefore never waits for a worker to wake.

use std::cell::UnsafeCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// How long an idle worker spins before it sleeps: enough to bridge the recording of a batch.
const SPIN_TIME: Duration = Duration::from_millis(1);
const SPINS_BETWEEN_YIELDS: u32 = 128;
pub(crate) const MOST_PARTS_EACH: usize = 8;

type Job<'a> = &'a (dyn Fn(usize) + Sync);

pub(crate) struct Pool {
    threads: usize,
    crew: Mutex<Option<Crew>>,
}

/// The workers of one process. A forked child inherits none of the threads, so it hires anew.
struct Crew {
    process: u32,
    board: Arc<Board>,
    workers: Vec<JoinHandle<()>>,
}

struct Board {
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
unsafe impl Sync for Board {}

impl Pool {
    pub(crate) fn new(threads: usize) -> Self {
        Self { threads, crew: Mutex::new(None) }
    }

    pub(crate) fn threads(&self) -> usize {
        self.threads
    }

    /// Calls `job` once with each number below `parts`, and returns when all calls have.
    pub(crate) fn run(&self, parts: usize, job: Job<'_>) {
        assert!(parts <= self.threads * MOST_PARTS_EACH);
        // A second caller is a busy core already, so it works alone rather than wait.
        let Some(mut crew) = self.crew.try_lock() else { return (0..parts).for_each(job) };
        let process = std::process::id();
        crew.take_if(|crew| crew.process != process);
        crew.get_or_insert_with(|| Crew::hire(self.threads, process)).run(parts, job);
    }
}

impl Crew {
    fn hire(threads: usize, process: u32) -> Self {
        let board = Arc::new(Board {
            job: UnsafeCell::new(None),
            round: AtomicUsize::new(0),
            unclaimed: (0..threads * MOST_PARTS_EACH).map(|_| AtomicBool::new(false)).collect(),
            parts_each: AtomicUsize::new(1),
            unfinished: AtomicUsize::new(0),
            panicked: AtomicBool::new(false),
            closed: AtomicBool::new(false),
        });
        // If the system grants fewer threads, the others take their parts.
        let workers = (1..threads)
            .map_while(|seat| {
                let board = Arc::clone(&board);
                thread::Builder::new().name(format!("dyngrad-{seat}")).spawn(move || board.serve(seat)).ok()
            })
            .collect();
        Self { process, board, workers }
    }

    fn run(&mut self, parts: usize, job: Job<'_>) {
        let board = &*self.board;
        // SAFETY: no part is open, so no worker reads the cell; and this call outlasts every part, so
        // the job is never used beyond its real lifetime.
        unsafe { *board.job.get() = Some(std::mem::transmute::<Job<'_>, Job<'static>>(job)) };
        board.parts_each.store(parts.div_ceil(board.threads()), Relaxed);
        board.unfinished.store(parts, Relaxed);
        board.unclaimed[..parts].iter().for_each(|part| part.store(true, Release));
        board.round.fetch_add(1, Release);
        self.workers.iter().take(parts.saturating_sub(1)).for_each(|worker| worker.thread().unpark());

        board.work(0);
        while !spin_briefly(|| board.unfinished.load(Acquire) == 0) {}
        // SAFETY: every part has finished.
        unsafe { *board.job.get() = None };
        assert!(!board.panicked.swap(false, Relaxed), "a kernel panicked");
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        self.board.closed.store(true, Release);
        for worker in self.workers.drain(..) {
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

impl Board {
    fn threads(&self) -> usize {
        self.unclaimed.len() / MOST_PARTS_EACH
    }

    fn serve(&self, seat: usize) {
        while !self.closed.load(Acquire) {
            let round = self.round.load(Acquire);
            self.work(seat);
            let idle_since = Instant::now();
            while !spin_briefly(|| self.round.load(Acquire) != round || self.closed.load(Acquire)) {
                if idle_since.elapsed() > SPIN_TIME {
                    thread::park();
                }
            }
        }
    }

    fn work(&self, seat: usize) {
        let each = self.parts_each.load(Relaxed);
        let own = seat * each..(seat + 1) * each;
        // Others' parts are taken from the end that they reach last.
        let others = (0..own.start).rev().chain((own.end..self.threads() * each).rev());
        for part in own.chain(others) {
            if self.unclaimed[part].load(Relaxed) && self.unclaimed[part].swap(false, Acquire) {
                // SAFETY: this thread holds an unfinished part.
                let job = unsafe { *self.job.get() }.expect("an open part has a job");
                if catch_unwind(AssertUnwindSafe(|| job(part))).is_err() {
                    self.panicked.store(true, Relaxed);
                }
                self.unfinished.fetch_sub(1, Release);
            }
        }
    }
}

/// Polls `done` for a moment. If that fails, offers the core to others, in case threads outnumber cores.
fn spin_briefly(done: impl Fn() -> bool) -> bool {
    for _ in 0..SPINS_BETWEEN_YIELDS {
        if done() {
            return true;
        }
        std::hint::spin_loop();
    }
    thread::yield_now();
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    fn runs_of_each_part(pool: &Pool, parts: usize) -> Vec<usize> {
        let counts: Vec<_> = (0..parts).map(|_| AtomicUsize::new(0)).collect();
        pool.run(parts, &|part| _ = counts[part].fetch_add(1, Relaxed));
        counts.into_iter().map(AtomicUsize::into_inner).collect()
    }

    #[test]
    fn every_part_runs_once_for_callers_on_several_threads() {
        let pool = Pool::new(4);
        thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| {
                    for round in 0..2000 {
                        let parts = 1 + round % (4 * MOST_PARTS_EACH);
                        assert_eq!(runs_of_each_part(&pool, parts), vec![1; parts]);
                    }
                });
            }
        });
    }

    #[test]
    fn sleeping_workers_wake_for_the_next_job() {
        let pool = Pool::new(2);
        for _ in 0..3 {
            let both = std::sync::Barrier::new(2);
            let leaders = AtomicUsize::new(0);
            pool.run(2, &|_| _ = leaders.fetch_add(usize::from(both.wait().is_leader()), Relaxed));
            assert_eq!(leaders.into_inner(), 1);
            thread::sleep(5 * SPIN_TIME);
        }
    }

    #[test]
    fn a_crew_from_another_process_is_replaced() {
        let pool = Pool::new(2);
        *pool.crew.lock() = Some(Crew::hire(2, std::process::id().wrapping_add(1)));
        assert_eq!(runs_of_each_part(&pool, 2), [1, 1]);
        assert_eq!(pool.crew.lock().as_ref().unwrap().process, std::process::id());
    }

    #[test]
    fn a_panic_reaches_the_caller_and_leaves_the_pool_usable() {
        let pool = Pool::new(2);
        assert!(catch_unwind(AssertUnwindSafe(|| pool.run(2, &|part| assert_eq!(part, 0)))).is_err());
        assert_eq!(runs_of_each_part(&pool, 2), [1, 1]);
    }
}
