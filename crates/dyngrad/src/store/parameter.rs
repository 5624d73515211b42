//! A named array of weights.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use super::Storage;
use crate::base::error::{Error, Result, fail};

/// A named array of weights, made by [`Parameters`](crate::Parameters). Clones are cheap and refer to the same weights.
#[derive(Clone)]
pub struct Parameter(Arc<Shared>);

struct Shared {
    id: usize,
    name: String,
    shape: Vec<usize>,
    kind: ParameterKind,
    frozen: AtomicBool,
    storage: Storage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ParameterKind {
    Dense,
    Table,
    /// A running average, which graphs keep up and no trainer touches.
    Statistic,
}

impl Parameter {
    pub(crate) fn new(name: String, shape: &[usize], kind: ParameterKind, storage: Storage) -> Self {
        static MADE: AtomicUsize = AtomicUsize::new(0);
        let id = MADE.fetch_add(1, Ordering::Relaxed);
        Self(Arc::new(Shared {
            id,
            name,
            shape: shape.to_vec(),
            kind,
            frozen: AtomicBool::new(false),
            storage,
        }))
    }

    /// The full name, with its scopes: `encoder/gates/weight`.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.0.shape
    }

    /// Whether the parameter was made by [`Parameters::add_table`](crate::Parameters::add_table).
    pub fn is_table(&self) -> bool {
        self.0.kind == ParameterKind::Table
    }

    /// The current values, in row-major order.
    pub fn to_vec(&self) -> Result<Vec<f32>> {
        self.storage().to_vec()
    }

    /// Some entries, which lie along the first axis: NumPy's `table[entries]`. The cost follows their number.
    pub fn entries(&self, entries: &[usize]) -> Result<Vec<f32>> {
        self.entries_len("entries", entries)?;
        self.storage().entries(entries)
    }

    /// Replaces the values. Expressions that were recorded before keep the old ones.
    pub fn set(&self, values: &[f32]) -> Result<()> {
        self.check_len("set", values)?;
        let reserved = self.storage().reserve().map_err(Error::out_of_memory)?;
        self.storage().replace(reserved, |new| new.copy_from_slice(values));
        Ok(())
    }

    /// Replaces some entries: NumPy's `table[entries] = values`.
    ///
    /// The cost follows the number of entries, unless a graph holds the whole parameter, or it has decayed
    /// since it was last set.
    pub fn set_entries(&self, entries: &[usize], values: &[f32]) -> Result<()> {
        let (name, shape, len) = (self.name(), self.shape(), self.entries_len("set_entries", entries)?);
        if values.len() != len {
            fail!(
                Shape,
                "set_entries: parameter {name:?} is {shape:?}, so the entries have {len} elements, but the data has {}",
                values.len()
            );
        }
        self.storage().set_entries(entries, values)
    }

    /// The sum of the gradients since the last step, in row-major order.
    pub fn gradient(&self) -> Result<Vec<f32>> {
        self.storage().gradient().to_vec()
    }

    /// Replaces the gradient. The next step then covers every entry of a table.
    pub fn set_gradient(&self, values: &[f32]) -> Result<()> {
        self.check_len("set_gradient", values)?;
        self.storage().gradient().replace(Some(values));
        Ok(())
    }

    /// Multiplies the gradient by `factor`.
    pub fn scale_gradient(&self, factor: f32) {
        self.storage().gradient().scale(factor);
    }

    /// Discards the gradient.
    pub fn clear_gradient(&self) {
        self.storage().gradient().clear();
    }

    fn check_len(&self, operation: &str, values: &[f32]) -> Result<()> {
        let (name, shape, len) = (self.name(), self.shape(), self.shape().iter().product::<usize>());
        if values.len() != len {
            fail!(
                Shape,
                "{operation}: parameter {name:?} is {shape:?}, with {len} elements, but the data has {}",
                values.len()
            );
        }
        Ok(())
    }

    /// The number of elements in `entries`, if they all exist.
    fn entries_len(&self, operation: &str, entries: &[usize]) -> Result<usize> {
        let (name, shape) = (self.name(), self.shape());
        let Some((&count, entry)) = shape.split_first() else {
            fail!(Shape, "{operation}: parameter {name:?} is a scalar; expected an axis of entries");
        };
        if let Some(index) = entries.iter().find(|&&index| index >= count) {
            fail!(Index, "{operation}: index {index} is out of range for parameter {name:?} of {shape:?}");
        }
        Ok(entries.len().saturating_mul(entry.iter().product()))
    }

    /// Freezes or thaws the parameter. What is recorded while it is frozen gives it no gradient, and trainers
    /// leave a frozen one alone.
    pub fn set_frozen(&self, frozen: bool) {
        if self.0.frozen.swap(frozen, Ordering::Relaxed) != frozen {
            self.storage().revise();
        }
    }

    /// Whether the parameter is frozen. A layer's running statistics always are.
    #[inline]
    pub fn is_frozen(&self) -> bool {
        self.is_statistic() || self.0.frozen.load(Ordering::Relaxed)
    }

    pub(crate) fn is_statistic(&self) -> bool {
        self.0.kind == ParameterKind::Statistic
    }

    /// A number that no other parameter in this process has. One that is made later has a larger one.
    #[inline]
    pub fn id(&self) -> usize {
        self.0.id
    }

    #[inline]
    pub(crate) fn storage(&self) -> &Storage {
        &self.0.storage
    }
}

impl fmt::Debug for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Parameter({:?}: {:?})", self.name(), self.shape())
    }
}
