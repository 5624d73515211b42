//! Batches that are made ahead, on other threads.

use std::ops::Range;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::{Builder, JoinHandle};

use crate::error::{Result, fail};

/// The batches that wait for each thread, beside the one that it is making.
const WAITING: usize = 1;

/// An iterator over batches that other threads make in turns. Dropping it ends them.
#[derive(Debug)]
pub struct Prefetch<T> {
    workers: Vec<(Receiver<Result<T>>, JoinHandle<()>)>,
    next: usize,
}

impl<T: Send + 'static> Prefetch<T> {
    pub(super) fn start(
        steps: Range<u64>,
        threads: usize,
        make: impl Fn(u64) -> Result<T> + Send + Sync + 'static,
    ) -> Result<Self> {
        if threads == 0 {
            fail!(Usage, "prefetch: there are no threads; expected at least 1");
        }
        let (make, mut prefetch) = (Arc::new(make), Self { workers: Vec::new(), next: 0 });
        for first in steps.clone().take(threads) {
            let (make, (sender, receiver)) = (Arc::clone(&make), sync_channel(WAITING));
            let own = (first..steps.end).step_by(threads);
            let work = move || _ = own.into_iter().try_for_each(|step| sender.send(make(step)));
            match Builder::new().name("dyngrad-loader".into()).spawn(work) {
                Ok(thread) => prefetch.workers.push((receiver, thread)),
                Err(error) => fail!(Memory, "prefetch: cannot start {threads} threads: {error}"),
            }
        }
        Ok(prefetch)
    }
}

impl<T> Iterator for Prefetch<T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        if let Ok(batch) = self.workers.get(self.next)?.0.recv() {
            self.next = (self.next + 1) % self.workers.len();
            return Some(batch);
        }
        // The thread has finished, unless the caller's `prepare` has panicked there.
        let outcome = self.workers.swap_remove(self.next).1.join();
        self.stop();
        outcome.map_or_else(|panic| std::panic::resume_unwind(panic), |()| None)
    }
}

impl<T> Prefetch<T> {
    fn stop(&mut self) {
        // Without its receiver, a thread stops after the batch that it is making.
        let threads: Vec<_> = self.workers.drain(..).map(|(_, thread)| thread).collect();
        threads.into_iter().for_each(|thread| _ = thread.join());
    }
}

impl<T> Drop for Prefetch<T> {
    fn drop(&mut self) {
        self.stop();
    }
}
