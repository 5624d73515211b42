//! A parameter's values come in versions: an update never changes one that a graph holds.

use std::sync::Arc;

use dyngrad_kernels::{Buffer, Cpu, OutOfMemory, Packed, QuantizedLayout, Rows, Update};

use super::mirrored::Mirrored;
use super::packs::Packs;
use super::quantization::quantized;
use crate::base::error::{Error, Result};

/// A scale below this is multiplied into the values, long before they could overflow.
const SMALLEST_SCALE: f32 = 1.0 / 1024.0;

pub(super) struct Versions {
    pub current: Arc<Version>,
    /// The weights are this times the current values, so that a table decays without a pass over it.
    /// It is 1 whenever a graph holds them.
    pub scale: f32,
    /// The version before, whose memory the next update writes if no graph holds it by then.
    pub previous: Option<Arc<Version>>,
}

pub(crate) struct Version {
    pub values: Mirrored,
    packs: Packs<Submatrix>,
}

/// Where some rows lie in a version's values.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Submatrix {
    pub offset: u32,
    pub stride: u32,
    pub count: u32,
    pub width: u32,
}

impl AsRef<[f32]> for Version {
    fn as_ref(&self) -> &[f32] {
        self.values()
    }
}

impl Version {
    pub(super) fn new(values: Buffer) -> Arc<Self> {
        Arc::new(Self { values: values.into(), packs: Packs::default() })
    }

    #[inline]
    pub(crate) fn values(&self) -> &[f32] {
        self.values.at_host().expect("a version is fetched before it is lent")
    }

    pub(crate) fn packed(
        &self,
        cpu: &Cpu,
        key: Submatrix,
        matrix: Rows<'_>,
        transposed: bool,
    ) -> Result<Arc<Packed>, OutOfMemory> {
        // Room for the matrix and its transpose, each whole and in slices, and for padding narrow ones.
        self.packs.get(cpu, key, matrix, transposed, 4 * self.values.len() + (1 << 20))
    }
}

impl Versions {
    pub(super) fn is_held(&mut self) -> bool {
        Arc::get_mut(&mut self.current).is_none()
    }

    /// The update that makes the next weights from all the stored values.
    pub(super) fn for_all(&self, update: Update) -> Update {
        Update { l2: update.l2 * self.scale, weight_scale: update.weight_scale * self.scale, ..update }
    }

    /// The update for some stored entries, which leaves the weight decay to [`decay`](Self::decay).
    pub(super) fn for_entries(&self, update: Update) -> Update {
        let whole = self.for_all(update);
        Update { weight_scale: 1.0, step_scale: update.step_scale / whole.weight_scale, ..whole }
    }

    pub(super) fn decay(&mut self, kept: f32) {
        self.scale *= kept;
        if self.scale < SMALLEST_SCALE {
            self.apply_scale();
        }
    }

    pub(super) fn apply_scale(&mut self) {
        let scale = std::mem::replace(&mut self.scale, 1.0);
        if scale != 1.0 {
            self.in_place().scale(scale);
        }
    }

    /// The weights, to change. A graph that holds them keeps the old ones.
    pub(super) fn editable(&mut self) -> Result<&mut [f32]> {
        if self.is_held() {
            let mut copy = Buffer::zeroed(self.current.values.len()).map_err(Error::out_of_memory)?;
            self.current.values.read(&mut copy)?;
            self.advance(copy.into());
        }
        self.apply_scale();
        self.in_place().host_mut()
    }

    /// The current values, which no graph may hold, to change.
    pub(super) fn in_place(&mut self) -> &mut Mirrored {
        let current = Arc::get_mut(&mut self.current).expect("no graph holds the version");
        current.packs.expire();
        &mut current.values
    }

    /// Starts afresh with `values`, and keeps none of the old memory.
    pub(super) fn restart(&mut self, values: Mirrored) {
        *self = Self {
            current: Arc::new(Version { values, packs: Packs::default() }),
            scale: 1.0,
            previous: None,
        };
    }

    pub(super) fn quantized_layout(&self) -> Option<QuantizedLayout> {
        self.current.values.quantized().map(|values| values.layout())
    }

    /// Gives floats that were just set any `layout` that the old weights had, if they can have it.
    pub(super) fn requantize(&mut self, layout: Option<QuantizedLayout>) {
        let Some(layout) = layout else { return };
        self.apply_scale();
        if let Some(Ok(Some(values))) = self.current.values.at_host().map(|floats| quantized(layout, floats))
        {
            self.restart(values.into());
        }
    }

    pub(super) fn advance(&mut self, values: Mirrored) {
        let next = Arc::new(Version { values, packs: self.current.packs.pass_on() });
        let previous = std::mem::replace(&mut self.current, next);
        (self.previous, self.scale) = (Some(previous), 1.0);
    }
}
