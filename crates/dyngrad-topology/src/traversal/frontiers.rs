//! The steps of a traversal.

/// Lists of nodes, edges or events, one for each step of a traversal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frontiers<T = u32> {
    pub(crate) ids: Vec<T>,
    pub(crate) ends: Vec<usize>,
}

impl<T> Frontiers<T> {
    /// Each step's ids.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[T]> + DoubleEndedIterator {
        let start = |step: usize| step.checked_sub(1).map_or(0, |before| self.ends[before]);
        (0..self.ends.len()).map(move |step| &self.ids[start(step)..self.ends[step]])
    }

    /// All ids, step after step.
    pub fn ids(&self) -> &[T] {
        &self.ids
    }
}

impl Default for Frontiers {
    fn default() -> Self {
        Self { ids: Vec::new(), ends: Vec::new() }
    }
}
