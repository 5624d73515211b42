//! Ctrl-C, and the signal with which a scheduler or `mpirun` ends a job.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// Handlers cannot be taken back, so they are installed once and then switched.
static FLAGS: OnceLock<Flags> = OnceLock::new();

#[derive(Default)]
struct Flags {
    has_arrived: Arc<AtomicBool>,
    is_fatal: Arc<AtomicBool>,
}

/// While this lives, those signals do not end the process.
pub struct Interruption(&'static Flags);

impl Interruption {
    pub fn defer() -> Result<Self> {
        let is_first = FLAGS.get().is_none();
        let flags = FLAGS.get_or_init(Flags::default);
        flags.is_fatal.store(false, Relaxed);
        for signal in [SIGINT, SIGTERM].into_iter().filter(|_| is_first) {
            flag::register_conditional_default(signal, Arc::clone(&flags.is_fatal))
                .and_then(|_| flag::register(signal, Arc::clone(&flags.has_arrived)))
                .context("cannot handle Ctrl-C")?;
        }
        Ok(Self(flags))
    }

    pub fn has_arrived(&self) -> bool {
        self.0.has_arrived.load(Relaxed)
    }
}

impl Drop for Interruption {
    fn drop(&mut self) {
        self.0.is_fatal.store(true, Relaxed);
    }
}
