//! Lets a front end stop a long plan between two steps.

use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::base::error::{Result, fail};
use crate::plan::Step;

/// Says whether the user wants the work stopped.
pub type Interrupt = fn() -> bool;

/// Asking may mean a wait for an interpreter's lock, so it is rare.
const INTERVAL: Duration = Duration::from_millis(100);

/// An [`Interrupt`], and when to ask it next. Only the thread that made it asks.
pub(crate) struct Watch(Option<(Interrupt, ThreadId, Mutex<Instant>)>);

impl Watch {
    pub(crate) fn new(interrupt: Option<Interrupt>) -> Self {
        Self(
            interrupt
                .map(|interrupt| (interrupt, thread::current().id(), (Instant::now() + INTERVAL).into())),
        )
    }

    /// For a thread that is about to run steps: what it calls before each.
    #[inline]
    pub(super) fn checks(&self) -> impl Fn(&Step) -> Result<()> {
        let own = self.0.as_ref().filter(|(_, owner, _)| *owner == thread::current().id());
        move |step| {
            let Some((interrupt, _, due)) = own else { return Ok(()) };
            // Running averages move last, and all together, so that a second attempt moves none twice.
            if Instant::now() >= *due.lock() && !matches!(step, Step::Track { .. }) {
                if interrupt() {
                    fail!(Usage, "interrupted");
                }
                *due.lock() = Instant::now() + INTERVAL;
            }
            Ok(())
        }
    }
}
