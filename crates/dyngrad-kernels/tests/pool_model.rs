//! The pool's own synchronisation code under loom, which tries the orders in which threads may run and see writes.

#![allow(unsafe_code, reason = "the pool hands its job over through a cell")]

#[path = "../src/pool/workers.rs"]
mod workers;

/// Takes the place of `src/pool/sync.rs`.
mod sync {
    use std::sync::atomic::Ordering;

    pub use loom::cell::UnsafeCell;
    pub use loom::sync::Arc;
    pub use loom::sync::atomic::AtomicUsize;
    pub use loom::thread;

    /// Loom lets a swap overwrite a concurrent store that it has not read, as no processor does. It orders swaps
    /// properly, so stores are swaps here.
    pub struct AtomicBool(loom::sync::atomic::AtomicBool);

    impl AtomicBool {
        pub fn new(value: bool) -> Self {
            Self(loom::sync::atomic::AtomicBool::new(value))
        }

        pub fn load(&self, order: Ordering) -> bool {
            self.0.load(order)
        }

        pub fn store(&self, value: bool, order: Ordering) {
            self.swap(value, order);
        }

        pub fn swap(&self, value: bool, order: Ordering) -> bool {
            self.0.swap(value, order)
        }
    }

    /// Workers sleep at their first chance, which is when a wake-up could be lost.
    pub const SPIN_TIME: std::time::Duration = std::time::Duration::ZERO;

    pub const WOKEN_BY_EACH: usize = 1;

    pub const MOST_JOBS: usize = 2;

    pub const STACK_BYTES: usize = 16 << 10;

    /// It must not yield, which in loom would drop a wake-up that has come before `park`.
    pub fn spin_briefly(done: impl Fn() -> bool) -> bool {
        done()
    }

    pub fn spin_until(done: impl Fn() -> bool) {
        while !done() {
            thread::yield_now();
        }
    }
}

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use loom::cell::Cell;
use sync::{AtomicBool, spin_until};
use workers::{Job, Team, Workers};

/// Plain memory, as a kernel's rows are. Loom fails on any two accesses that the pool does not order.
struct Counter(Cell<usize>);

// SAFETY: that the pool makes this true is what is checked.
unsafe impl Sync for Counter {}

fn check(threads: usize, preemptions: usize, test: fn(Arc<Workers>)) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(preemptions);
    model.check(move || test(Arc::new(Workers::spawn(threads, std::process::id()))));
}

fn run(workers: &Workers, parts: usize, work: &(dyn Fn(usize) + Sync)) {
    workers
        .run(Job { parts, work: &|part, _| work(part), caller: 0, team: Team::ALL, is_nested: false }, || {});
}

/// Runs a job for each number of parts, over the same memory.
fn run_jobs(workers: &Workers, jobs: &[usize]) {
    let counters: Vec<_> = (0..4).map(|_| Counter(Cell::new(0))).collect();
    for &parts in jobs {
        run(workers, parts, &|part| counters[part].0.set(counters[part].0.get() + 1));
        for (part, counter) in counters.iter().enumerate() {
            assert_eq!(counter.0.replace(0), usize::from(part < parts));
        }
    }
}

#[test]
fn each_part_runs_once_and_its_writes_reach_the_caller() {
    check(2, 2, |workers| run_jobs(&workers, &[3]));
    check(3, 1, |workers| run_jobs(&workers, &[2]));
}

#[test]
fn a_worker_that_is_late_for_one_job_does_not_disturb_the_next() {
    check(2, 2, |workers| run_jobs(&workers, &[2, 3]));
}

#[test]
fn two_callers_do_not_disturb_each_other() {
    check(2, 1, |workers| {
        let shared = Arc::clone(&workers);
        let other = loom::thread::spawn(move || run_jobs(&shared, &[2]));
        run_jobs(&workers, &[2]);
        other.join().unwrap();
    });
}

#[test]
fn a_part_may_post_a_job_of_its_own() {
    check(2, 1, |workers| {
        let work = |_, _| run_jobs(&workers, &[2]);
        workers.run(Job { parts: 1, work: &work, caller: 0, team: Team::ALL, is_nested: true }, || {});
    });
}

#[test]
fn a_sleeping_worker_wakes_for_each_job() {
    check(2, 2, |workers| {
        for _ in 0..2 {
            // Neither part ends before the other has begun, so the caller cannot do both.
            let has_begun = [AtomicBool::new(false), AtomicBool::new(false)];
            run(&workers, 2, &|part| {
                has_begun[part].store(true, Relaxed);
                spin_until(|| has_begun[1 - part].load(Relaxed));
            });
        }
    });
}
