//! Lets a front end stop a long plan between two steps.

use std::time::{Duration, Instant};

use crate::base::error::{Result, fail};
use crate::plan::Step;

/// Says whether the user wants the work stopped.
pub type Interrupt = fn() -> bool;

/// Asking may mean a wait for an interpreter's lock, so it is rare.
const INTERVAL: Duration = Duration::from_millis(100);

/// An [`Interrupt`], and when to ask it next.
pub(super) struct Watch(Option<(Interrupt, Instant)>);

impl Watch {
    pub(super) fn new(interrupt: Option<Interrupt>) -> Self {
        Self(interrupt.map(|interrupt| (interrupt, Instant::now() + INTERVAL)))
    }

    #[inline]
    pub(super) fn before(&mut self, step: &Step) -> Result<()> {
        let Some((interrupt, due)) = &mut self.0 else { return Ok(()) };
        // Running averages move last, and all together, so that a second attempt moves none twice.
        if Instant::now() >= *due && !matches!(step, Step::Track { .. }) {
            if interrupt() {
                fail!(Usage, "interrupted");
            }
            *due = Instant::now() + INTERVAL;
        }
        Ok(())
    }
}
