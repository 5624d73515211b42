//! The kinds of result. Their pointers are checked before a call does anything, and written only if it succeeds.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::sync::Arc;

use dynet_compat::{Result, Tensor, fail};

use crate::arguments::Plain;
use crate::handles::{Handle, Object};

pub(crate) trait Output {
    type Raw;
    type Value;

    /// That of the pointer.
    fn c_type() -> String;

    fn write(pointer: OutPointer<Self>, value: Self::Value) -> Result<()>;
}

/// Where a result goes.
pub(crate) struct OutPointer<O: Output + ?Sized> {
    /// It is NULL only in the first of two calls.
    to: *mut O::Raw,
    /// It is NULL only if there is a single result.
    size: *mut usize,
}

impl<O: Output + ?Sized> OutPointer<O> {
    /// # Safety
    /// The pointers are NULL or valid until the call returns; with a `size`, `to` has room for that many.
    #[inline]
    pub(crate) unsafe fn new(to: *mut O::Raw, size: Option<*mut usize>) -> Result<Self> {
        match size {
            None if to.is_null() => fail!(Usage, "the pointer for the result is NULL"),
            Some(size) if size.is_null() => fail!(Usage, "the pointer for the size is NULL"),
            _ => Ok(Self { to, size: size.unwrap_or_default() }),
        }
    }

    #[inline]
    pub(crate) fn deliver(self, value: O::Value) -> Result<()> {
        O::write(self, value)
    }

    #[inline]
    fn set(self, raw: O::Raw) -> Result<()> {
        // SAFETY: `new`'s contract, and its check of a single result.
        unsafe { self.to.write_unaligned(raw) };
        Ok(())
    }

    /// The two-call protocol, for `len` items that are made only if they are wanted.
    fn fill<I: IntoIterator<Item = O::Raw>>(
        self,
        len: usize,
        items: impl FnOnce() -> Result<I>,
    ) -> Result<()> {
        // SAFETY: `new`'s contract. No more than `len` items are written, and only where there is room.
        unsafe {
            if self.to.is_null() {
                self.size.write_unaligned(len);
                return Ok(());
            }
            let room = self.size.read_unaligned();
            if room < len {
                fail!(Usage, "the buffer has room for {room}, but the result takes {len}");
            }
            (0..len).zip(items()?).for_each(|(at, item)| self.to.add(at).write_unaligned(item));
        }
        Ok(())
    }
}

impl<T: Plain> Output for T {
    type Raw = <T as Plain>::Raw;
    type Value = T;

    fn c_type() -> String {
        format!("{} *", T::C_TYPE)
    }

    fn write(pointer: OutPointer<Self>, value: T) -> Result<()> {
        pointer.set(value.to_raw())
    }
}

macro_rules! handle_outputs {
    ($($(#[$doc:meta])* $kind:ident($qualifier:literal): |$pointer:ident, $name:ident: $value:ty| $write:expr;)*) => {$(
        $(#[$doc])*
        pub(crate) struct $kind<T>(PhantomData<T>);

        impl<T: Object> Output for $kind<T> {
            type Raw = *const c_void;
            type Value = $value;

            fn c_type() -> String {
                format!("{}dynet{}_t **", $qualifier, T::NAME)
            }

            #[inline]
            fn write($pointer: OutPointer<Self>, $name: $value) -> Result<()> {
                $write
            }
        }
    )*};
}

handle_outputs! {
    /// A handle that the caller owns.
    New(""): |pointer, object: T| pointer.set(Handle::new(Some(object))?.to_raw());
    /// The same, for an object or a placeholder.
    NewContent(""): |pointer, object: Option<T>| pointer.set(Handle::new(object)?.to_raw());
    /// A handle that the caller borrows.
    Lent("const "): |pointer, handle: Handle<T>| pointer.set(handle.to_raw());
    /// The same, where DyNet's signature has no `const`.
    LentMut(""): |pointer, handle: Handle<T>| pointer.set(handle.to_raw());
    /// Handles that the caller owns, in two calls.
    NewList(""): |pointer, list: List<T>| pointer.fill(list.len, || list.handles());
}

/// Objects that are made only if they are wanted.
pub(crate) struct List<T> {
    len: usize,
    make: Box<dyn Fn(usize) -> T>,
}

impl<T: Object> List<T> {
    pub(crate) fn new(len: usize, make: impl Fn(usize) -> T + 'static) -> Self {
        Self { len, make: Box::new(make) }
    }

    /// A handle for each, or for none.
    fn handles(&self) -> Result<impl Iterator<Item = *const c_void> + use<T>> {
        let mut handles = Vec::new();
        (0..self.len)
            .try_for_each(|index| Handle::new(Some((self.make)(index))).map(|handle| handles.push(handle)))
            .inspect_err(|_| handles.iter().for_each(|handle| drop(handle.delete())))?;
        Ok(handles.into_iter().map(Handle::to_raw))
    }
}

impl<T: Object> From<Vec<T>> for List<T> {
    fn from(objects: Vec<T>) -> Self {
        Self::new(objects.len(), move |index| objects[index].clone())
    }
}

/// A string with its NUL, in two calls.
pub(crate) struct Chars;

impl Output for Chars {
    type Raw = u8;
    type Value = String;

    fn c_type() -> String {
        "char *".into()
    }

    fn write(pointer: OutPointer<Self>, text: String) -> Result<()> {
        pointer.fill(text.len() + 1, || Ok(text.bytes().chain([0])))
    }
}

/// A tensor's elements, in two calls.
pub(crate) struct Floats;

impl Output for Floats {
    type Raw = f32;
    type Value = Arc<Tensor>;

    fn c_type() -> String {
        "float *".into()
    }

    fn write(pointer: OutPointer<Self>, tensor: Self::Value) -> Result<()> {
        pointer.fill(tensor.values.len(), || Ok(tensor.values.iter().copied()))
    }
}

/// Text for the user, on the stream where DyNet puts it. A closed stream is no error.
pub(crate) fn to_stderr(text: &str) {
    _ = std::io::Write::write_all(&mut std::io::stderr(), text.as_bytes());
}
