//! Floats that live where they were last changed, and are copied to wherever else they are read.

use std::sync::OnceLock;

use dyngrad_gpu::{Array, Gpu};
use dyngrad_kernels::{Buffer, Quantized};
use parking_lot::Mutex;

use crate::base::error::{Error, Result};
use crate::base::memory::host_zeros;

/// At least one of the copies exists, and all that do are equal.
pub(crate) struct Mirrored {
    len: usize,
    host: OnceLock<Buffer>,
    device: Mutex<Option<Array>>,
    quantized: Option<Box<Quantized>>,
}

impl Default for Mirrored {
    fn default() -> Self {
        Buffer::default().into()
    }
}

impl From<Buffer> for Mirrored {
    fn from(values: Buffer) -> Self {
        Self { len: values.len(), host: values.into(), device: Mutex::default(), quantized: None }
    }
}

impl From<Array> for Mirrored {
    fn from(values: Array) -> Self {
        Self {
            len: values.whole().width as usize,
            host: OnceLock::new(),
            device: Some(values).into(),
            quantized: None,
        }
    }
}

impl From<Quantized> for Mirrored {
    fn from(values: Quantized) -> Self {
        let len = values.layout().extents.iter().product();
        Self { len, host: OnceLock::new(), device: Mutex::default(), quantized: Some(values.into()) }
    }
}

impl Mirrored {
    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(super) fn at_host(&self) -> Option<&[f32]> {
        self.host.get().map(|values| &**values)
    }

    /// Readers look here first, since [`host`](Self::host) would keep a copy as floats.
    #[inline]
    pub(crate) fn quantized(&self) -> Option<&Quantized> {
        self.quantized.as_deref()
    }

    /// Copies all the values to `to`.
    pub(super) fn read(&self, to: &mut [f32]) -> Result<()> {
        match self.quantized() {
            Some(values) => values.expand(0, to),
            None => to.copy_from_slice(self.host()?),
        }
        Ok(())
    }

    pub(super) fn to_vec(&self) -> Result<Vec<f32>> {
        let mut values = host_zeros(self.len)?;
        self.read(&mut values).map(|()| values)
    }

    pub(super) fn into_host(self) -> Option<Buffer> {
        self.host.into_inner()
    }

    /// The copy on a GPU, if it is the only one.
    pub(super) fn only_away(&self) -> Option<Array> {
        self.device.lock().clone().filter(|_| self.host.get().is_none())
    }

    #[inline]
    pub(crate) fn host(&self) -> Result<&[f32]> {
        self.at_host().map_or_else(|| self.fetch(), Ok)
    }

    #[cold]
    fn fetch(&self) -> Result<&[f32]> {
        let mut values = Buffer::zeroed(self.len).map_err(Error::out_of_memory)?;
        if let Some(quantized) = self.quantized() {
            quantized.expand(0, &mut values);
        } else if let Some(array) = self.only_away() {
            array.gpu().read(array.whole(), &mut values).map_err(Error::of_gpu)?;
        }
        Ok(self.host.get_or_init(|| values))
    }

    pub(super) fn host_mut(&mut self) -> Result<&mut [f32]> {
        self.host()?;
        (*self.device.get_mut(), self.quantized) = (None, None);
        Ok(self.host.get_mut().expect("it was just fetched"))
    }

    pub(crate) fn on(&self, gpu: &Gpu) -> Result<Array> {
        if let Some(array) = self.device.lock().as_ref().filter(|array| array.gpu() == gpu) {
            return Ok(array.clone());
        }
        let array =
            if self.quantized.is_some() { gpu.upload(&self.to_vec()?) } else { gpu.upload(self.host()?) };
        let array = array.map_err(Error::of_gpu)?;
        Ok(self.device.lock().insert(array).clone())
    }

    pub(super) fn on_mut(&mut self, gpu: &Gpu) -> Result<Array> {
        self.on(gpu).inspect(|_| (self.host, self.quantized) = (OnceLock::new(), None))
    }

    pub(super) fn scale(&mut self, factor: f32) {
        self.host
            .get_mut()
            .into_iter()
            .for_each(|values| values.iter_mut().for_each(|value| *value *= factor));
        self.device
            .get_mut()
            .iter()
            .for_each(|array| array.gpu().scale(array.whole(), factor, array.whole()));
    }
}
