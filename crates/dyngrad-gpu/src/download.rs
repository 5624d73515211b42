//! Reads that the host does not wait for.

use std::thread::{self, JoinHandle};

use crate::driver::{FORKED, Outcome};
use crate::gpu::{Error, Gpu, Result};
use crate::memory::Array;

/// Words that are on their way to the host. A thread of their own waits for them, since until one does, wgpu keeps a core busy.
pub(crate) struct Download {
    gpu: Gpu,
    waiter: Option<JoinHandle<Outcome<Vec<f32>>>>,
    process: u32,
}

impl Array {
    /// Starts the calls so far, and then a copy of its first `len` words.
    pub(crate) fn download(&self, len: u32) -> Result<Download> {
        let (mut queue, mut readings) = (self.gpu().queue(), Vec::new());
        let mut words = self.start() as usize..self.start() as usize + len as usize;
        queue.flush()?;
        while !words.is_empty() {
            let (len, reading) = queue.begin_read(words.clone())?;
            readings.push((len, reading));
            words.start += len;
        }
        let wait = move || {
            let pieces = readings.into_iter().map(|(len, reading)| {
                let mut words = vec![0.0; len];
                reading(bytemuck::cast_slice_mut(&mut words)).map(|()| words)
            });
            pieces.collect::<Outcome<Vec<_>>>().map(|pieces| pieces.concat())
        };
        let waiter = thread::Builder::new().name("dyngrad-download".into()).spawn(wait);
        let waiter = waiter.map_err(|cause| {
            Error::Memory(format!("no thread could be started to wait for the GPU: {cause}"))
        })?;
        Ok(Download { gpu: self.gpu().clone(), waiter: Some(waiter), process: std::process::id() })
    }
}

impl Download {
    pub(crate) fn finish(mut self) -> Result<Vec<f32>> {
        let outcome = self.join();
        self.gpu.queue().attempt(|_| outcome)
    }

    fn join(&mut self) -> Outcome<Vec<f32>> {
        match self.waiter.take() {
            Some(waiter) if self.process == std::process::id() => {
                waiter.join().unwrap_or_else(|_| Err("a read panicked".into()))
            }
            waiter => {
                // The thread is not in this process, so its handle must not be used.
                std::mem::forget(waiter);
                Err(FORKED.into())
            }
        }
    }
}

impl Drop for Download {
    fn drop(&mut self) {
        _ = self.join();
    }
}
