//! A tensor together with what keeps its memory alive.

use std::mem::MaybeUninit;
use std::ops::Deref;
use std::ptr;

use anyhow::{Result, ensure};
use dlpark::ffi::{DLDataType, DLDevice, DLTensor};

use super::tensor::dense_size;
use super::{CPU, Element, Tensor, check_cpu};
use crate::abi::handles::Object;
use crate::shared_memory::SharedMemory;

/// Clients read the header through the array's address, so it comes first.
#[repr(C)]
pub(crate) struct Array {
    header: DLTensor,
    tensor: Tensor,
    /// What the header points to. It is a copy, so that no client can change what was checked.
    _shape_and_strides: Vec<i64>,
    _memory: Box<dyn Send + Sync>,
}

// SAFETY: the header never changes, and points only to what the array owns.
unsafe impl Send for Array {}
// SAFETY: the same.
unsafe impl Sync for Array {}

impl Object for Array {
    const NOUN: &'static str = "an array";
    const IS_KNOWN_BY_ADDRESS: bool = true;
}

#[repr(align(64))]
struct CacheLine {
    _bytes: MaybeUninit<[u8; 64]>,
}

impl Array {
    /// # Safety
    /// The tensor's elements must last as long as `memory`.
    pub(crate) unsafe fn new(tensor: Tensor, memory: impl Send + Sync + 'static) -> Self {
        let (rank, extents) = (tensor.shape.len(), tensor.shape.iter().map(|&extent| extent as i64));
        let mut lists: Vec<i64> = extents.chain(tensor.strides.iter().copied()).collect();
        let shape = if rank == 0 { ptr::null_mut() } else { lists.as_mut_ptr() };
        let header = DLTensor {
            data: tensor.first.cast(),
            device: tensor.device,
            ndim: rank as i32,
            dtype: tensor.data_type,
            shape,
            strides: shape.wrapping_add(rank),
            byte_offset: 0,
        };
        Self { header, tensor, _shape_and_strides: lists, _memory: Box::new(memory) }
    }

    /// Its elements are not set.
    pub(crate) fn allocate(device: DLDevice, data_type: DLDataType, shape: Vec<usize>) -> Result<Self> {
        check_cpu(device)?;
        let (size, mut lines) = (dense_size(data_type, &shape)?, Vec::<CacheLine>::new());
        let reserved = lines.try_reserve_exact(size.div_ceil(size_of::<CacheLine>()).max(1));
        ensure!(reserved.is_ok(), "an array of shape {shape:?}, with {size} bytes, does not fit in memory");
        // SAFETY: the lines hold the elements, and stay where they are when the vector moves.
        unsafe {
            Ok(Self::new(Tensor::new(lines.as_mut_ptr().cast(), device, data_type, shape, None)?, lines))
        }
    }

    pub(crate) fn shared(name: &str, data_type: DLDataType, shape: Vec<usize>, create: bool) -> Result<Self> {
        let size = dense_size(data_type, &shape)?;
        let memory = if create { SharedMemory::create(name, size) } else { SharedMemory::open(name, size) }?;
        // SAFETY: the mapping holds the elements.
        unsafe { Ok(Self::new(Tensor::new(memory.first(), CPU, data_type, shape, None)?, memory)) }
    }

    /// An `int64` array, with as many `entries` as the shape has room for.
    pub(crate) fn of_shape(shape: Vec<usize>, entries: impl IntoIterator<Item: Into<i64>>) -> Result<Self> {
        let array = Self::allocate(CPU, i64::TYPE, shape)?;
        let all = array.as_slice::<MaybeUninit<i64>>().expect("a new array is dense");
        // SAFETY: the array is new, so nothing else refers to it.
        let written =
            unsafe { &mut *all }.iter_mut().zip(entries).map(|(to, entry)| to.write(entry.into())).count();
        assert_eq!(written, all.len());
        Ok(array)
    }

    /// An id array.
    pub(crate) fn of(
        entries: impl IntoIterator<Item: Into<i64>, IntoIter: ExactSizeIterator>,
    ) -> Result<Self> {
        let entries = entries.into_iter();
        Self::of_shape(vec![entries.len()], entries)
    }

    /// An id array of several lists, one after another.
    pub(crate) fn joined<'a>(lists: impl IntoIterator<Item = &'a [u32], IntoIter: Clone>) -> Result<Self> {
        let lists = lists.into_iter();
        Self::of_shape(vec![lists.clone().map(<[u32]>::len).sum()], lists.flatten().copied())
    }

    pub(crate) fn header(&self) -> DLTensor {
        self.header
    }
}

impl Deref for Array {
    type Target = Tensor;

    fn deref(&self) -> &Tensor {
        &self.tensor
    }
}
