//! Room for doubles that starts on a cache line, so that no vector of them spans two.

use std::ops::{Deref, DerefMut};

#[derive(Default)]
pub(crate) struct Doubles {
    values: Vec<f64>,
    first: usize,
}

impl Doubles {
    const LINE: usize = 8;

    pub(crate) fn zeros(len: usize) -> Self {
        let mut values = vec![0.0; len + Self::LINE];
        let first = values.as_ptr().align_offset(size_of::<[f64; Self::LINE]>()).min(Self::LINE);
        values.truncate(first + len);
        Self { values, first }
    }
}

impl Deref for Doubles {
    type Target = [f64];

    #[inline(always)]
    fn deref(&self) -> &[f64] {
        &self.values[self.first..]
    }
}

impl DerefMut for Doubles {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.values[self.first..]
    }
}
