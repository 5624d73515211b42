//! Copies the caller's DLPack tensors, whatever their types and strides.

use dlpark::ffi::{DLDataTypeCode as Code, DLDeviceType, DLTensor};
use dyngrad::{Result, fail};
use dyngrad_runtime::Array;

use crate::pointers;

/// The library's limit.
const MOST_AXES: usize = 8;
/// The last two are the CPU's memory too, pinned for a GPU.
const HOSTS: [DLDeviceType; 3] = [DLDeviceType::CPU, DLDeviceType::CUDAHOST, DLDeviceType::ROCMHOST];

/// An element of any type.
#[derive(Clone, Copy)]
enum Number {
    Real(f64),
    Whole(i128),
}

/// A tensor whose description makes sense.
pub(crate) struct Tensor<'a> {
    own: &'a DLTensor,
    shape: Vec<usize>,
    count: usize,
    /// The length of each axis, and its stride in bytes.
    axes: Vec<(usize, isize)>,
}

impl<'a> Tensor<'a> {
    /// # Safety
    /// The pointers of `own` are NULL or lead to what it describes, which stays as it is for `'a`.
    pub(crate) unsafe fn new(own: &'a DLTensor) -> Result<Self> {
        if !HOSTS.contains(&own.device.device_type) {
            fail!(Usage, "its device_type is {}; expected kDLCPU", own.device.device_type.0);
        }
        let Ok(rank @ 0..=MOST_AXES) = usize::try_from(own.ndim) else {
            fail!(Shape, "its ndim is {}; expected 0 to {MOST_AXES}", own.ndim)
        };
        // SAFETY: The caller's.
        let given = unsafe { pointers::list("its shape", own.shape, rank) }?;
        let Ok(shape) = given.iter().map(|&it| usize::try_from(it)).collect::<Result<Vec<_>, _>>() else {
            fail!(Shape, "its shape is {given:?}, which has a negative length")
        };
        let Some(count) = shape.iter().try_fold(1_usize, |count, &length| count.checked_mul(length)) else {
            fail!(Shape, "its shape is {given:?}, which is too large")
        };
        if count == 0 {
            return Ok(Self { own, shape, count, axes: Vec::new() });
        }
        pointers::check("its data", own.data.cast::<u8>(), 1)?;
        let axes = match own.strides.is_null() || rank == 0 {
            true => in_bytes(own, &[count], &[1]),
            // SAFETY: The caller's.
            false => in_bytes(own, &shape, unsafe { pointers::list("its strides", own.strides, rank) }?),
        };
        let Some(axes) = axes else {
            fail!(Shape, "its shape, strides and byte_offset reach beyond all memory")
        };
        Ok(Self { own, shape, count, axes })
    }

    pub(crate) fn holds_floats(&self) -> bool {
        self.own.dtype.code == Code::FLOAT
    }

    pub(crate) fn floats(&self) -> Result<Array> {
        let values = self.converted(|number| match number {
            Number::Real(real) if real.is_finite() && (real as f32).is_infinite() => {
                fail!(Usage, "{real:e} is too large for float32")
            }
            Number::Real(real) => Ok(real as f32),
            Number::Whole(whole) => Ok(whole as f32),
        });
        Array::from(values?).reshape(&self.shape)
    }

    pub(crate) fn integers(&self) -> Result<Array> {
        Array::from(self.whole::<i32>("an integer of 32 bits")?).reshape(&self.shape)
    }

    /// A list of nodes, or of their counts.
    pub(crate) fn ids(&self) -> Result<Vec<u32>> {
        if self.shape.len() != 1 {
            fail!(Shape, "its shape is {:?}; expected one axis", self.shape);
        }
        self.whole("from 0 to 4294967295")
    }

    fn whole<T: TryFrom<i128>>(&self, expected: &str) -> Result<Vec<T>> {
        self.converted(|number| match number {
            Number::Whole(whole) => whole.try_into().or_else(|_| fail!(Usage, "{whole} is not {expected}")),
            Number::Real(_) => fail!(Usage, "it holds floats; expected integers"),
        })
    }

    fn converted<T>(&self, convert: impl Fn(Number) -> Result<T>) -> Result<Vec<T>> {
        macro_rules! read {
            ($type:ty, $variant:ident) => {
                self.gather(|own: $type| convert(Number::$variant(own.into())))
            };
        }
        let dtype = self.own.dtype;
        match (dtype.code, dtype.bits, dtype.lanes) {
            (Code::FLOAT, 32, 1) => read!(f32, Real),
            (Code::FLOAT, 64, 1) => read!(f64, Real),
            (Code::INT, 8, 1) => read!(i8, Whole),
            (Code::INT, 16, 1) => read!(i16, Whole),
            (Code::INT, 32, 1) => read!(i32, Whole),
            (Code::INT, 64, 1) => read!(i64, Whole),
            (Code::UINT, 8, 1) => read!(u8, Whole),
            (Code::UINT, 16, 1) => read!(u16, Whole),
            (Code::UINT, 32, 1) => read!(u32, Whole),
            (Code::UINT, 64, 1) => read!(u64, Whole),
            (Code::BOOL, 8, 1) => self.gather(|own: u8| convert(Number::Whole((own != 0).into()))),
            (Code(code), bits, lanes) => fail!(
                Usage,
                "its dtype has code {code}, {bits} bits and {lanes} lanes; expected one lane of float32, float64, \
                 integers or bools"
            ),
        }
    }

    /// The elements in row-major order. `E` is a number of the tensor's width.
    fn gather<E: Copy, T>(&self, convert: impl Fn(E) -> Result<T>) -> Result<Vec<T>> {
        let mut values = Vec::new();
        if values.try_reserve_exact(self.count).is_err() {
            fail!(Memory, "there is no memory for its {} elements", self.count);
        }
        let Some((&(length, stride), outer)) = self.axes.split_last() else { return Ok(values) };
        let first = self.own.data.wrapping_byte_add(self.own.byte_offset as usize).cast::<E>();
        for mut row in 0..self.count / length {
            let mut start = first;
            for &(length, stride) in outer.iter().rev() {
                start = start.wrapping_byte_offset((row % length) as isize * stride);
                row /= length;
            }
            for at in 0..length {
                // SAFETY: It is one of the elements that `new` was promised, and any bits are a number.
                let element = unsafe { start.wrapping_byte_offset(at as isize * stride).read_unaligned() };
                values.push(convert(element)?);
            }
        }
        Ok(values)
    }
}

/// The axes with their strides in bytes, if no element's offset overflows. No length is 0.
fn in_bytes(own: &DLTensor, shape: &[usize], strides: &[i64]) -> Option<Vec<(usize, isize)>> {
    let (width, mut reach) = (isize::from(own.dtype.bits / 8), isize::try_from(own.byte_offset).ok()?);
    let axis = |(&length, &stride): (&usize, &i64)| {
        // Producers put anything in a stride that is never taken.
        let stride = if length == 1 { 0 } else { isize::try_from(stride).ok()?.checked_mul(width)? };
        reach = reach.checked_add(stride.checked_abs()?.checked_mul((length - 1).try_into().ok()?)?)?;
        Some((length, stride))
    };
    shape.iter().zip(strides).map(axis).collect()
}
