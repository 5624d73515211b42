//! The kinds of argument: how each is spelt in C, and how it is checked.

use std::ffi::{CStr, c_char, c_void};
use std::marker::PhantomData;
use std::path::Path;

use dynet_compat::{Expression, Result, fail};
use smallvec::SmallVec;

use crate::graphs::{Expr, Graph};
use crate::handles::{Handle, Object};
use crate::status::about;

/// No tensor has more elements, so a longer array is a wrong length.
const LONGEST_ARRAY: usize = i32::MAX as usize;

pub(crate) trait Argument {
    type Raw: Copy;
    type Value<'call>;

    fn c_type() -> String;

    /// `len` is the length that follows an array.
    ///
    /// # Safety
    /// A pointer that is not a handle is NULL or valid, for that length, until the call returns.
    unsafe fn accept<'call>(raw: Self::Raw, len: usize) -> Result<Self::Value<'call>>;
}

/// A number, or a truth value, as C has it.
pub(crate) trait Plain: Copy + 'static {
    type Raw: Copy;
    const C_TYPE: &'static str;

    fn from_raw(raw: Self::Raw) -> Self;
    fn to_raw(self) -> Self::Raw;
}

macro_rules! numbers {
    ($($number:ty => $c_type:literal),*) => {$(
        impl Plain for $number {
            type Raw = Self;
            const C_TYPE: &'static str = $c_type;

            fn from_raw(raw: Self) -> Self {
                raw
            }

            fn to_raw(self) -> Self {
                self
            }
        }
    )*};
}

numbers!(u32 => "uint32_t", i32 => "int32_t", f32 => "float", usize => "size_t");

impl Plain for bool {
    type Raw = u32;
    const C_TYPE: &'static str = "DYNET_C_BOOL";

    fn from_raw(raw: u32) -> Self {
        raw != 0
    }

    fn to_raw(self) -> u32 {
        self.into()
    }
}

impl<T: Plain> Argument for T {
    type Raw = <T as Plain>::Raw;
    type Value<'call> = T;

    fn c_type() -> String {
        T::C_TYPE.into()
    }

    unsafe fn accept<'call>(raw: Self::Raw, _: usize) -> Result<Self::Value<'call>> {
        Ok(T::from_raw(raw))
    }
}

macro_rules! handle_arguments {
    ($($(#[$doc:meta])* $kind:ident($qualifier:literal) -> $value:ty = $accept:expr;)*) => {$(
        $(#[$doc])*
        pub(crate) struct $kind<T>(PhantomData<T>);

        impl<T: Object> Argument for $kind<T> {
            type Raw = *const c_void;
            type Value<'call> = $value;

            fn c_type() -> String {
                format!("{}dynet{}_t *", $qualifier, T::NAME)
            }

            #[inline]
            unsafe fn accept<'call>(raw: Self::Raw, _: usize) -> Result<Self::Value<'call>> {
                $accept(Handle::<T>::from_raw(raw))
            }
        }
    )*};
}

handle_arguments! {
    /// An object.
    Const("const ") -> T = Handle::get;
    /// The same, where DyNet's signature has no `const`.
    Mut("") -> T = Handle::get;
    /// An object or a placeholder.
    Content("const ") -> Option<T> = Handle::content;
    /// The handle of an object that the call changes.
    Edited("") -> Handle<T> = |handle: Handle<T>| handle.get().map(|_| handle);
    /// The only argument of a call that deletes its handle.
    Deleted("") -> Option<T> = Handle::delete;
}

/// An argument that may be NULL.
pub(crate) struct Nullable<A>(PhantomData<A>);

impl<P, A: Argument<Raw = *const P>> Argument for Nullable<A> {
    type Raw = A::Raw;
    type Value<'call> = Option<A::Value<'call>>;

    fn c_type() -> String {
        A::c_type()
    }

    #[inline]
    unsafe fn accept<'call>(raw: Self::Raw, len: usize) -> Result<Self::Value<'call>> {
        // SAFETY: the caller's contract.
        (!raw.is_null()).then(|| unsafe { A::accept(raw, len) }).transpose()
    }
}

/// # Safety
/// As for [`Argument::accept`].
#[inline]
unsafe fn slice<'call, T>(first: *const T, len: usize) -> Result<&'call [T]> {
    match len {
        0 => Ok(&[]),
        _ if first.is_null() => fail!(Usage, "the array is NULL, but its length is {len}"),
        _ if !first.is_aligned() => fail!(Usage, "the array is not aligned"),
        // SAFETY: the caller's contract, and the checks above.
        1..=LONGEST_ARRAY => Ok(unsafe { std::slice::from_raw_parts(first, len) }),
        _ => fail!(Usage, "the array's length of {len} is above the limit of {LONGEST_ARRAY}"),
    }
}

/// Numbers that are only read. An empty array may be NULL.
pub(crate) struct Array<T, const IS_CONST: bool = true>(PhantomData<T>);

impl<T: Plain<Raw = T>, const IS_CONST: bool> Argument for Array<T, IS_CONST> {
    type Raw = *const T;
    type Value<'call> = &'call [T];

    fn c_type() -> String {
        format!("{}{} *", if IS_CONST { "const " } else { "" }, T::C_TYPE)
    }

    #[inline]
    unsafe fn accept<'call>(raw: Self::Raw, len: usize) -> Result<Self::Value<'call>> {
        // SAFETY: the caller's contract.
        unsafe { slice(raw, len) }
    }
}

/// An array of expressions.
pub(crate) struct Exprs {
    /// That of the first.
    pub graph: Option<Graph>,
    pub expressions: SmallVec<[Expression; 4]>,
}

impl Argument for Exprs {
    type Raw = *const *const c_void;
    type Value<'call> = Self;

    fn c_type() -> String {
        "const dynetExpression_t *const *".into()
    }

    #[inline]
    unsafe fn accept<'call>(raw: Self::Raw, len: usize) -> Result<Self::Value<'call>> {
        let mut list = Self { graph: None, expressions: SmallVec::new() };
        // SAFETY: the caller's contract.
        for (position, &raw) in unsafe { slice(raw, len) }?.iter().enumerate() {
            let Expr { graph, expression } =
                Handle::from_raw(raw).get().map_err(|error| about(&format!("element {position}"), &error))?;
            list.graph.get_or_insert(graph);
            list.expressions.push(expression);
        }
        Ok(list)
    }
}

/// # Safety
/// As for [`Argument::accept`].
pub(crate) unsafe fn c_string<'call>(raw: *const c_char) -> Result<&'call CStr> {
    if raw.is_null() {
        fail!(Usage, "the string is NULL");
    }
    // SAFETY: the caller's contract.
    Ok(unsafe { CStr::from_ptr(raw) })
}

macro_rules! string_arguments {
    ($($(#[$doc:meta])* $kind:ident -> $value:ty = $convert:expr;)*) => {$(
        $(#[$doc])*
        pub(crate) struct $kind;

        impl Argument for $kind {
            type Raw = *const c_char;
            type Value<'call> = &'call $value;

            fn c_type() -> String {
                "const char *".into()
            }

            unsafe fn accept<'call>(raw: Self::Raw, _: usize) -> Result<Self::Value<'call>> {
                // SAFETY: the caller's contract.
                unsafe { c_string(raw) }.and_then($convert)
            }
        }
    )*};
}

string_arguments! {
    /// UTF-8.
    Text -> str = |text| utf8(text);
    /// Any bytes on Unix, and UTF-8 elsewhere.
    FileName -> Path = |text| path(text);
}

fn utf8(text: &CStr) -> Result<&str> {
    text.to_str().or_else(|_| fail!(Usage, "the string {text:?} is not UTF-8"))
}

#[cfg(unix)]
fn path(text: &CStr) -> Result<&Path> {
    use std::os::unix::ffi::OsStrExt;
    Ok(Path::new(std::ffi::OsStr::from_bytes(text.to_bytes())))
}

#[cfg(not(unix))]
fn path(text: &CStr) -> Result<&Path> {
    utf8(text).map(Path::new)
}

/// A name or a key, for which NULL means the empty one.
pub(crate) struct Name;

impl Argument for Name {
    type Raw = *const c_char;
    type Value<'call> = &'call str;

    fn c_type() -> String {
        Text::c_type()
    }

    unsafe fn accept<'call>(raw: Self::Raw, len: usize) -> Result<Self::Value<'call>> {
        // SAFETY: the caller's contract.
        unsafe { Nullable::<Text>::accept(raw, len) }.map(Option::unwrap_or_default)
    }
}

/// The arguments of `main`, whose count is a separate argument.
pub(crate) struct CommandLine(*mut *const c_char);

impl Argument for CommandLine {
    type Raw = *mut *const c_char;
    type Value<'call> = Self;

    fn c_type() -> String {
        "char **".into()
    }

    unsafe fn accept<'call>(raw: Self::Raw, _: usize) -> Result<Self::Value<'call>> {
        Ok(Self(raw))
    }
}

impl CommandLine {
    /// Moves the arguments whose positions `choose` returns to the front, with a NULL after them if any went.
    ///
    /// # Safety
    /// The array has `count` pointers, each to a string or NULL.
    pub(crate) unsafe fn retain(
        self,
        count: i32,
        choose: impl FnOnce(&[String]) -> Result<Vec<usize>>,
    ) -> Result<()> {
        let Ok(count) = usize::try_from(count) else { fail!(Usage, "argc is {count}") };
        // SAFETY: the caller's contract.
        let pointers = unsafe { slice(self.0, count) }?.to_vec();
        // SAFETY: the same.
        let text = |&pointer| unsafe { c_string(pointer) }.map(|text| text.to_string_lossy().into_owned());
        let kept = choose(&pointers.iter().map(text).collect::<Result<Vec<_>>>()?)?;
        if kept.len() < count {
            for (to, pointer) in kept.iter().map(|&from| pointers[from]).chain([std::ptr::null()]).enumerate()
            {
                // SAFETY: `to` is at most `kept.len()`, which is below `count`.
                unsafe { self.0.add(to).write(pointer) };
            }
        }
        Ok(())
    }
}
