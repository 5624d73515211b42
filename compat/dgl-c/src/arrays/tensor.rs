//! Reading and writing elements that lie at any strides.

use std::borrow::Cow;
use std::ops::Range;
use std::{ptr, slice};

use anyhow::{Context, Result, ensure};
use dlpark::ffi::{DLDataType, DLDevice};
use dyngrad_kernels::ask_for_huge_pages;

use super::{CPU, Element, check_cpu, type_name, zeros};

/// Elements in memory that something else keeps alive.
pub(crate) struct Tensor {
    pub(super) first: *mut u8,
    pub(super) device: DLDevice,
    pub(super) data_type: DLDataType,
    pub(super) shape: Vec<usize>,
    /// In elements.
    pub(super) strides: Vec<i64>,
    /// The addresses from the lowest byte to the highest.
    span: Range<usize>,
    len: usize,
}

// SAFETY: the memory belongs to no thread. Keeping writes and reads of one array apart is up to the client.
unsafe impl Send for Tensor {}
// SAFETY: the same.
unsafe impl Sync for Tensor {}

fn element_size(data_type: DLDataType) -> usize {
    (usize::from(data_type.bits) * usize::from(data_type.lanes)).div_ceil(8)
}

/// The bytes of a dense array.
pub(super) fn dense_size(data_type: DLDataType, shape: &[usize]) -> Result<usize> {
    // An empty array's other extents must fit too, or its strides would not.
    let mut extents = shape.iter().map(|&extent| extent.max(1));
    let size = extents.try_fold(element_size(data_type).max(1), usize::checked_mul);
    ensure!(size.is_some_and(|size| isize::try_from(size).is_ok()), "the shape {shape:?} is too large");
    Ok(element_size(data_type) * shape.iter().product::<usize>())
}

impl Tensor {
    /// Without `strides`, it is dense and row-major.
    ///
    /// # Safety
    /// On the CPU, every element must be readable and writable while the result lives.
    pub(crate) unsafe fn new(
        first: *mut u8,
        device: DLDevice,
        data_type: DLDataType,
        shape: Vec<usize>,
        strides: Option<&[i64]>,
    ) -> Result<Self> {
        dense_size(data_type, &shape)?;
        let dense = |axis: usize| shape[axis + 1..].iter().product::<usize>() as i64;
        let strides = strides.map_or_else(|| (0..shape.len()).map(dense).collect(), <[i64]>::to_vec);
        let (len, size) = (shape.iter().product(), element_size(data_type));
        let mut span = first.addr()..first.addr();
        if len > 0 {
            ensure!(!first.is_null(), "the data of a tensor of shape {shape:?} is null");
            let grow = |span: Range<usize>, (&extent, &stride): (&usize, &i64)| {
                let reach = isize::try_from(stride).ok()?.checked_mul((extent - 1) as isize)?;
                let reach = reach.checked_mul(size as isize)?;
                Some(
                    span.start.checked_add_signed(reach.min(0))?
                        ..span.end.checked_add_signed(reach.max(0))?,
                )
            };
            let whole = shape.iter().zip(&strides).try_fold(span.start..span.end.saturating_add(size), grow);
            span = whole
                .with_context(|| format!("the strides {strides:?} of {shape:?} leave the address space"))?;
        }
        Ok(Self { first, device, data_type, shape, strides, span, len })
    }

    /// # Safety
    /// As for [`new`](Self::new).
    pub(crate) unsafe fn of_bytes(first: *mut u8, size: usize) -> Result<Self> {
        // SAFETY: the caller's contract.
        unsafe { Self::new(first, CPU, u8::TYPE, vec![size], None) }
    }

    pub(crate) fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub(crate) fn is_of<T: Element>(&self) -> bool {
        self.data_type == T::TYPE
    }

    /// Checks that it can be read and written as `T`.
    pub(crate) fn check<T: Element>(&self) -> Result<()> {
        check_cpu(self.device)?;
        ensure!(
            self.is_of::<T>(),
            "the dtype is {}; expected {}",
            type_name(self.data_type),
            type_name(T::TYPE)
        );
        Ok(())
    }

    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.span.start < other.span.end && other.span.start < self.span.end
    }

    fn size(&self) -> usize {
        self.len * element_size(self.data_type)
    }

    /// The number of leading axes that are not part of one dense run, and the bytes in such a run.
    fn runs(&self) -> (usize, usize) {
        let (mut axes, mut run) = (self.shape.len(), 1);
        while axes > 0 && (self.len == 0 || self.shape[axes - 1] == 1 || self.strides[axes - 1] == run as i64)
        {
            axes -= 1;
            run *= self.shape[axes];
        }
        (axes, run * element_size(self.data_type))
    }

    /// Visits each dense run in row-major order, with its bytes' range in a dense copy.
    fn for_each_run(&self, mut visit: impl FnMut(*mut u8, Range<usize>)) {
        let ((axes, run), size) = (self.runs(), element_size(self.data_type) as isize);
        let (mut index, mut start) = (vec![0; axes], self.first);
        for done in (0..self.size()).step_by(run.max(1)) {
            visit(start, done..done + run);
            for axis in (0..axes).rev() {
                let step = (self.strides[axis] as isize).wrapping_mul(size);
                index[axis] += 1;
                if index[axis] < self.shape[axis] {
                    start = start.wrapping_offset(step);
                    break;
                }
                start = start.wrapping_offset(step.wrapping_mul(1 - index[axis] as isize));
                index[axis] = 0;
            }
        }
    }

    /// The elements as they lie, if they are a slice of `T`.
    pub(super) fn as_slice<T>(&self) -> Option<*mut [T]> {
        let first = if self.len == 0 { ptr::dangling_mut() } else { self.first.cast::<T>() };
        (self.runs().0 == 0 && first.is_aligned()).then(|| ptr::slice_from_raw_parts_mut(first, self.len))
    }

    fn gathered<T: Element>(&self) -> Result<Vec<T>> {
        let mut copy = zeros::<T>(self.size() / size_of::<T>())?;
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut copy);
        self.for_each_run(|run, to| {
            // SAFETY: a run is readable, by the contract of `new`.
            bytes[to.clone()].copy_from_slice(unsafe { slice::from_raw_parts(run, to.len()) })
        });
        Ok(copy)
    }

    fn scatter(&self, bytes: &[u8]) {
        // SAFETY: a run is writable, by the contract of `new`.
        self.for_each_run(|run, from| unsafe { ptr::copy(bytes[from.clone()].as_ptr(), run, from.len()) });
    }

    /// The elements in row-major order. They are copied unless they lie so.
    pub(crate) fn elements<T: Element>(&self) -> Result<Cow<'_, [T]>> {
        self.check::<T>()?;
        // SAFETY: the contract of `new`.
        self.as_slice()
            .map_or_else(|| self.gathered().map(Cow::Owned), |all| Ok(Cow::Borrowed(unsafe { &*all })))
    }

    /// A copy of the elements in which each row is broadcast to `row_shape`, as it must be able to.
    pub(crate) fn with_rows_broadcast<T: Element>(&self, row_shape: &[usize]) -> Result<Vec<T>> {
        self.check::<T>()?;
        let mut strides = vec![0; 1 + row_shape.len()];
        strides[0] = self.strides[0];
        let own_axes = self.shape[1..].iter().zip(&self.strides[1..]).rev();
        for ((stride, &extent), (&own_extent, &own)) in
            strides.iter_mut().rev().zip(row_shape.iter().rev()).zip(own_axes)
        {
            assert!(own_extent == extent || own_extent == 1);
            *stride = if own_extent == 1 { 0 } else { own };
        }
        assert!(self.shape.len() <= strides.len());
        let shape = [&self.shape[..1], row_shape].concat();
        // SAFETY: each of its elements is one of this tensor's.
        unsafe { Self::new(self.first, self.device, self.data_type, shape, Some(&strides)) }?.gathered()
    }

    /// Lets `fill` set all elements. `inputs` must be all the tensors whose elements are borrowed meanwhile.
    pub(crate) fn write<T: Element>(&self, inputs: &[&Self], fill: impl FnOnce(&mut [T])) -> Result<()> {
        self.check::<T>()?;
        match self.as_slice().filter(|_| !inputs.iter().any(|input| input.overlaps(self))) {
            Some(all) => {
                // SAFETY: the contract of `new`, and nothing else refers to these elements.
                let all = unsafe { &mut *all };
                // An output is usually fresh memory, whose small pages take longer to map than to fill.
                ask_for_huge_pages(all);
                fill(all);
            }
            None => {
                let mut copy = zeros(self.len)?;
                fill(&mut copy);
                self.scatter(bytemuck::cast_slice(&copy));
            }
        }
        Ok(())
    }

    /// Copies the bytes in row-major order, whatever the shapes and types.
    pub(crate) fn copy_to(&self, to: &Self) -> Result<()> {
        check_cpu(self.device).and(check_cpu(to.device))?;
        ensure!(
            self.size() == to.size(),
            "the source has {} bytes, and the destination {}",
            self.size(),
            to.size()
        );
        if self.runs().0 > 0 || self.overlaps(to) {
            to.scatter(&self.gathered()?);
        } else if self.size() > 0 {
            // SAFETY: the contract of `new`.
            to.scatter(unsafe { slice::from_raw_parts(self.first, self.size()) });
        }
        Ok(())
    }
}
