//! Frames that have arrived, between the threads that read them and the caller.

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use parking_lot::{Condvar, Mutex};

use super::{Frame, timed_out};

/// Senders are held up while this many bytes wait.
const CAPACITY: usize = 1 << 30;

/// A frame or a sender's fault, and the memory that it counts for.
type Delivery = (Result<Frame>, usize);

#[derive(Default)]
pub(super) struct Inbox {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    deliveries: VecDeque<Delivery>,
    size: usize,
    senders: usize,
    is_closed: bool,
}

impl Inbox {
    pub(super) fn add_sender(&self) {
        self.state.lock().senders += 1;
    }

    pub(super) fn remove_sender(&self) {
        self.state.lock().senders -= 1;
        self.changed.notify_all();
    }

    pub(super) fn close(&self) {
        self.state.lock().is_closed = true;
        self.changed.notify_all();
    }

    pub(super) fn is_closed(&self) -> bool {
        self.state.lock().is_closed
    }

    /// Waits for room, and says whether the inbox is still open.
    pub(super) fn put(&self, frame: Result<Frame>, size: usize) -> bool {
        let (mut state, size) = (self.state.lock(), size + size_of::<Delivery>());
        self.changed.wait_while(&mut state, |state| {
            !state.is_closed && state.size > 0 && state.size + size > CAPACITY
        });
        state.size += size;
        state.deliveries.push_back((frame, size));
        self.changed.notify_all();
        !state.is_closed
    }

    pub(super) fn take(&self, timeout: Duration) -> Result<Frame> {
        let mut state = self.state.lock();
        let is_pending =
            |state: &mut State| !state.is_closed && state.senders > 0 && state.deliveries.is_empty();
        self.changed.wait_while_for(&mut state, is_pending, timeout);
        ensure!(!state.is_closed, "the receiver was closed");
        let Some((frame, size)) = state.deliveries.pop_front() else {
            ensure!(state.senders > 0, "every sender has closed its connection");
            bail!("waiting for a frame {}", timed_out(timeout));
        };
        state.size -= size;
        self.changed.notify_all();
        frame
    }
}
