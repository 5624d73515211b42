use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use dyngrad::Result;
use dyngrad::host::dynet::files::Member;

use crate::{Collection, Dim, Tensor, fail, filled};

/// A dense parameter or a lookup table. Clones are cheap and refer to the same one, and keep its model alive.
#[derive(Clone, Debug)]
pub struct Parameter {
    pub(crate) entry: Arc<Entry>,
    pub(crate) owner: Collection,
}

/// What a model knows of one parameter.
#[derive(Debug)]
pub(crate) struct Entry {
    pub member: Member,
    pub dim: Dim,
    /// The last extent, and the others.
    pub entries: (u32, Dim),
    /// The number of parameters that the model had before.
    pub number: usize,
    pub is_updated: AtomicBool,
}

impl Parameter {
    /// The full name.
    pub fn name(&self) -> &str {
        &self.entry.member.name
    }

    /// Its place among all parameters of its model.
    pub fn number(&self) -> usize {
        self.entry.number
    }

    /// The weights, with the axes reversed.
    pub fn native(&self) -> &dyngrad::Parameter {
        &self.entry.member.parameter
    }

    /// The whole shape. A table's entries are its last axis.
    pub fn dim(&self) -> Dim {
        self.entry.dim
    }

    /// The number of a table's entries, and the shape of each.
    #[inline]
    pub fn entries(&self) -> (u32, Dim) {
        self.entry.entries
    }

    /// Whether trainers change it. It collects gradients either way.
    pub fn is_updated(&self) -> bool {
        self.entry.is_updated.load(Ordering::Relaxed)
    }

    /// Sets [`is_updated`](Self::is_updated).
    pub fn set_updated(&self, updated: bool) {
        self.entry.is_updated.store(updated, Ordering::Relaxed);
    }

    /// The values, with any weight decay applied.
    pub fn values(&self) -> Result<Tensor> {
        Ok(Tensor { dim: self.dim(), values: self.native().to_vec()? })
    }

    /// The gradient since the last update.
    pub fn gradient(&self) -> Result<Tensor> {
        Ok(Tensor { dim: self.dim(), values: self.native().gradient()? })
    }

    /// The values of one of a table's entries.
    pub fn entry(&self, index: u32) -> Result<Tensor> {
        Ok(Tensor { dim: self.entries().1, values: self.native().entries(&[self.checked(index)?])? })
    }

    /// Replaces the values of a table's first `count` entries. `values` is column-major, with the entries first.
    pub fn set_first_entries(&self, count: u32, values: &[f32]) -> Result<()> {
        let entries: Vec<usize> = (0..count).map(|index| self.checked(index)).collect::<Result<_>>()?;
        let by_entry = entries.iter().flat_map(|&entry| values.iter().skip(entry).step_by(entries.len()));
        self.native().set_entries(&entries, &by_entry.copied().collect::<Vec<_>>())
    }

    /// Replaces the values of one of a table's entries.
    pub fn set_entry(&self, index: u32, values: &[f32]) -> Result<()> {
        let (name, (_, dim)) = (self.name(), self.entries());
        if values.len() != dim.len() {
            fail!(Shape, "an entry of {name:?} is {dim}, but the data has {} elements", values.len());
        }
        self.native().set_entries(&[self.checked(index)?], values)
    }

    /// Multiplies the values by `factor`.
    pub fn scale(&self, factor: f32) -> Result<()> {
        self.change(|value| value * factor)
    }

    /// Brings the values within two bounds.
    pub fn clip(&self, least: f32, most: f32) -> Result<()> {
        if least.partial_cmp(&most).is_none_or(|order| order.is_gt()) {
            fail!(Usage, "the bounds are {least} and {most}; expected the lower one first");
        }
        self.change(|value| value.clamp(least, most))
    }

    fn change(&self, function: impl Fn(f32) -> f32) -> Result<()> {
        let mut values = self.native().to_vec()?;
        values.iter_mut().for_each(|value| *value = function(*value));
        self.native().set(&values)
    }

    /// Sets the values to zero, and the gradient too unless it is a table.
    pub fn zero(&self) -> Result<()> {
        self.native().set(&filled(self.dim().len(), 0.0)?)?;
        if !self.native().is_table() {
            self.native().clear_gradient();
        }
        Ok(())
    }

    /// An index of one of a table's entries.
    #[inline]
    pub fn checked(&self, index: u32) -> Result<usize> {
        let count = self.entry.entries.0;
        if index >= count {
            fail!(Index, "index {index} is out of range for table {:?} of {count} entries", self.name());
        }
        Ok(index as usize)
    }
}
