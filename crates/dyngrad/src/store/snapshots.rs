//! What a graph holds of a parameter, so that a later change to it changes nothing that was recorded.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::versions::Version;
use crate::base::error::{Error, Result};
use crate::base::memory::host_vector;

/// The weights behind one node of a parameter.
#[derive(Clone)]
pub(crate) enum Snapshot {
    /// Whatever they are when the node is computed.
    Latest,
    Whole(Arc<Version>),
    /// A table is updated in place, so its lookups hold no version.
    Entries(Arc<Lookups>),
}

/// The entries of a table that a graph has looked up but not computed. A change to the table first copies them here.
pub(crate) struct Lookups(Mutex<State>);

enum State {
    Wanted(Vec<u32>),
    /// Any of so many may be.
    AllWanted(usize),
    /// Distinct entries in order, and their values.
    Saved(Vec<usize>, Result<Vec<f32>>),
}

impl Lookups {
    #[inline]
    pub(crate) fn add(&self, entries: &[u32]) -> Result<()> {
        if let State::Wanted(wanted) = &mut *self.0.lock() {
            crate::base::memory::reserve(wanted, entries.len())?;
            wanted.extend_from_slice(entries);
        }
        Ok(())
    }

    /// Whether the table has changed since they were made.
    pub(super) fn are_saved(&self) -> bool {
        matches!(*self.0.lock(), State::Saved(..))
    }

    pub(crate) fn add_all(&self, count: usize) {
        if let state @ State::Wanted(_) = &mut *self.0.lock() {
            *state = State::AllWanted(count);
        }
    }

    /// The values of `entries` as they were looked up, unless the table still has those.
    pub(super) fn saved(
        &self,
        entries: &[u32],
        entry_len: usize,
        read: impl Fn(&[usize]) -> Result<Vec<f32>>,
    ) -> Result<Option<Vec<f32>>> {
        let State::Saved(known, saved) = &*self.0.lock() else { return Ok(None) };
        let saved = saved.as_ref().map_err(Clone::clone)?;
        let mut values = host_vector(entries.len() * entry_len).map_err(Error::out_of_memory)?;
        for entry in entries.iter().map(|&entry| entry as usize) {
            match known.binary_search(&entry) {
                Ok(position) => values.extend_from_slice(&saved[position * entry_len..][..entry_len]),
                // It was looked up while another thread made the change.
                Err(_) => values.extend(read(&[entry])?),
            }
        }
        Ok(Some(values))
    }
}

/// The lookups that wait for a table's present values.
#[derive(Default)]
pub(super) struct Waiting(Mutex<Vec<Weak<Lookups>>>);

impl Waiting {
    pub(super) fn join(&self) -> Arc<Lookups> {
        let (lookups, all) = (Arc::new(Lookups(State::Wanted(Vec::new()).into())), &mut *self.0.lock());
        if all.len() == all.capacity() {
            all.retain(|other| other.strong_count() > 0);
            all.reserve(all.len());
        }
        all.push(Arc::downgrade(&lookups));
        lookups
    }

    /// Gives each its entries. If that fails, the error is for the graph that wants them.
    pub(super) fn save(&self, read: impl Fn(&[usize]) -> Result<Vec<f32>>) {
        for lookups in self.0.lock().drain(..).filter_map(|lookups| lookups.upgrade()) {
            let state = &mut *lookups.0.lock();
            let entries: Vec<_> = match state {
                State::Wanted(wanted) => {
                    wanted.sort_unstable();
                    wanted.dedup();
                    wanted.iter().map(|&entry| entry as usize).collect()
                }
                State::AllWanted(count) => (0..*count).collect(),
                State::Saved(..) => continue,
            };
            let values = read(&entries);
            *state = State::Saved(entries, values);
        }
    }
}
