//! A thread pool for steps that last microseconds.

mod sync;
mod workers;

use parking_lot::Mutex;
pub(crate) use workers::MOST_PARTS_EACH;
use workers::{Job, Workers};

pub(crate) struct Pool {
    threads: usize,
    workers: Mutex<Option<Workers>>,
}

impl Pool {
    pub(crate) fn new(threads: usize) -> Self {
        Self { threads, workers: Mutex::new(None) }
    }

    pub(crate) fn threads(&self) -> usize {
        self.threads
    }

    /// Calls `job` once with each number below `parts`, and returns when all calls have.
    pub(crate) fn run(&self, parts: usize, job: Job<'_>) {
        assert!(parts <= self.threads * MOST_PARTS_EACH);
        // A second caller is a busy core already, so it works alone rather than wait.
        let Some(mut workers) = self.workers.try_lock() else { return (0..parts).for_each(job) };
        let process = std::process::id();
        workers.take_if(|workers| workers.process != process);
        workers.get_or_insert_with(|| Workers::spawn(self.threads, process)).run(parts, job);
    }
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};
    use std::sync::atomic::AtomicUsize;
    use std::sync::atomic::Ordering::Relaxed;
    use std::thread;

    use super::sync::SPIN_TIME;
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
    fn workers_from_another_process_are_replaced() {
        let pool = Pool::new(2);
        *pool.workers.lock() = Some(Workers::spawn(2, std::process::id().wrapping_add(1)));
        assert_eq!(runs_of_each_part(&pool, 2), [1, 1]);
        assert_eq!(pool.workers.lock().as_ref().unwrap().process, std::process::id());
    }

    #[test]
    fn a_panic_reaches_the_caller_and_leaves_the_pool_usable() {
        let pool = Pool::new(2);
        assert!(catch_unwind(AssertUnwindSafe(|| pool.run(2, &|part| assert_eq!(part, 0)))).is_err());
        assert_eq!(runs_of_each_part(&pool, 2), [1, 1]);
    }
}
