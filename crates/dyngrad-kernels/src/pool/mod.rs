//! A thread pool for steps that last microseconds.

mod sync;
mod workers;

use parking_lot::RwLock;
use workers::Workers;
pub(crate) use workers::{Job, MOST_PARTS_EACH, Team};

pub(crate) struct Pool {
    threads: usize,
    workers: RwLock<Option<Workers>>,
}

impl Pool {
    pub(crate) fn new(threads: usize) -> Self {
        Self { threads, workers: RwLock::new(None) }
    }

    pub(crate) fn threads(&self) -> usize {
        self.threads
    }

    /// Posts a job, calls `meanwhile`, and returns when that and each of the job's parts have.
    pub(crate) fn run<T>(&self, job: Job<'_>, meanwhile: impl FnOnce() -> T) -> T {
        assert!(job.parts <= self.threads * MOST_PARTS_EACH);
        let process = std::process::id();
        // Nothing waits for the lock, since in a forked child its holder may be gone.
        if let Some(Some(workers)) = self.workers.try_read().as_deref()
            && workers.process == process
        {
            return workers.run(job, meanwhile);
        }
        let Some(mut workers) = self.workers.try_write() else { return job.run_alone(meanwhile) };
        workers.take_if(|workers| workers.process != process);
        workers.get_or_insert_with(|| Workers::spawn(self.threads, process));
        drop(workers);
        self.run(job, meanwhile)
    }
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};
    use std::sync::Barrier;
    use std::sync::atomic::AtomicUsize;
    use std::sync::atomic::Ordering::Relaxed;
    use std::thread;

    use super::sync::SPIN_TIME;
    use super::*;

    fn run(pool: &Pool, parts: usize, work: &(dyn Fn(usize) + Sync)) {
        pool.run(
            Job { parts, work: &|part, _| work(part), caller: 0, team: Team::ALL, is_nested: false },
            || {},
        );
    }

    fn runs_of_each_part(pool: &Pool, parts: usize) -> Vec<usize> {
        let counts: Vec<_> = (0..parts).map(|_| AtomicUsize::new(0)).collect();
        run(pool, parts, &|part| _ = counts[part].fetch_add(1, Relaxed));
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
        for threads in [2, 23] {
            let pool = Pool::new(threads);
            for _ in 0..3 {
                let (all, leaders) = (Barrier::new(threads), AtomicUsize::new(0));
                run(&pool, threads, &|_| _ = leaders.fetch_add(usize::from(all.wait().is_leader()), Relaxed));
                assert_eq!(leaders.into_inner(), 1);
                thread::sleep(5 * SPIN_TIME);
            }
        }
    }

    #[test]
    fn a_second_caller_is_helped_while_the_first_is_busy() {
        let (pool, has_begun, may_end) = (Pool::new(2), Barrier::new(2), Barrier::new(2));
        thread::scope(|scope| {
            // Its one part is taken by the caller or by the worker.
            scope.spawn(|| {
                let caller = thread::current().id();
                while !runs_on(&pool, caller, [&has_begun, &may_end]) {}
            });
            has_begun.wait();
            let (both, leaders) = (Barrier::new(2), AtomicUsize::new(0));
            run(&pool, 2, &|_| _ = leaders.fetch_add(usize::from(both.wait().is_leader()), Relaxed));
            may_end.wait();
            assert_eq!(leaders.into_inner(), 1);
        });
    }

    /// Runs one part, which meets the `barriers` if it is on that thread.
    fn runs_on(pool: &Pool, thread: thread::ThreadId, barriers: [&Barrier; 2]) -> bool {
        let met = AtomicUsize::new(0);
        run(pool, 1, &|_| {
            for barrier in barriers.iter().filter(|_| thread::current().id() == thread) {
                barrier.wait();
                met.fetch_add(1, Relaxed);
            }
        });
        met.into_inner() > 0
    }

    #[test]
    fn a_waiting_caller_helps_with_the_jobs_that_its_parts_post() {
        let (pool, has_begun, both) = (Pool::new(2), Barrier::new(2), Barrier::new(2));
        let threads = AtomicUsize::new(0);
        let inner = |_, thread: usize| {
            both.wait();
            threads.fetch_or(1 << thread, Relaxed);
        };
        let outer = |_, caller| {
            has_begun.wait();
            pool.run(Job { parts: 2, work: &inner, caller, team: Team::ALL, is_nested: false }, || {});
        };
        pool.run(Job { parts: 1, work: &outer, caller: 0, team: Team::ALL, is_nested: true }, || {
            has_begun.wait()
        });
        assert_eq!(threads.into_inner(), 0b11);
    }

    #[test]
    fn only_its_team_helps_a_job() {
        let (pool, all, threads) = (Pool::new(6), Barrier::new(3), AtomicUsize::new(0));
        let work = |_, thread: usize| {
            all.wait();
            threads.fetch_or(1 << thread, Relaxed);
        };
        pool.run(
            Job { parts: 3, work: &work, caller: 0, team: Team { first: 0, stride: 2 }, is_nested: false },
            || {},
        );
        assert_eq!(threads.into_inner(), 0b10101);
    }

    #[test]
    fn workers_from_another_process_are_replaced() {
        let pool = Pool::new(2);
        *pool.workers.write() = Some(Workers::spawn(2, std::process::id().wrapping_add(1)));
        assert_eq!(runs_of_each_part(&pool, 2), [1, 1]);
        assert_eq!(pool.workers.read().as_ref().unwrap().process, std::process::id());
    }

    #[test]
    fn a_panic_reaches_the_caller_and_leaves_the_pool_usable() {
        let pool = Pool::new(2);
        assert!(catch_unwind(AssertUnwindSafe(|| run(&pool, 2, &|part| assert_eq!(part, 0)))).is_err());
        assert_eq!(runs_of_each_part(&pool, 2), [1, 1]);
    }
}
