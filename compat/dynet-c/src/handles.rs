//! The one slot where handles are made and checked.
//!
//! A handle is not an address but a number: a type, a slot in that type's table, and a count of the slot's
//! uses. So a deleted, mistyped or made-up one is an error, and is never followed.

use std::cell::Cell;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicUsize, Ordering};

use dynet_compat::{Result, fail};
use spin::Yield;
use spin::mutex::SpinMutex;

const _: () = assert!(usize::BITS == 64, "a handle takes 64 bits");

/// From the lowest bits up. The type's tag has the four that are left.
const INDEX_BITS: u32 = 28;
const USES_BITS: u32 = 27;
const SHARD_BITS: u32 = 5;
const SHARDS: usize = 1 << SHARD_BITS;
const TAG_SHIFT: u32 = INDEX_BITS + USES_BITS + SHARD_BITS;

/// What a handle can stand for. A clone refers to the same thing, and is cheap.
pub(crate) trait Object: Clone + Send + 'static {
    /// The `X` of `dynetX_t`.
    const NAME: &'static str;
    /// From 1 to 15.
    const TAG: usize;

    fn table() -> &'static Table<Self>;
}

/// The `X` of each `dynetX_t`, and its tag.
pub(crate) enum HandleType {
    DynetParams = 1,
    Dim,
    Tensor,
    Device,
    ParameterInit,
    Parameter,
    LookupParameter,
    ParameterCollection,
    TextFileSaver,
    TextFileLoader,
    ComputationGraph,
    Expression,
    Trainer,
    RNNBuilder,
    SoftmaxBuilder,
}

/// Says what each [`HandleType`] stands for.
macro_rules! objects {
    ($($name:ident => $object:ty,)*) => {$(
        impl $crate::handles::Object for $object {
            const NAME: &'static str = stringify!($name);
            const TAG: usize = $crate::handles::HandleType::$name as usize;

            #[inline]
            fn table() -> &'static $crate::handles::Table<Self> {
                static TABLE: $crate::handles::Table<$object> = $crate::handles::Table::new();
                &TABLE
            }
        }
    )*};
}
pub(crate) use objects;

/// Each thread adds to a shard of its own, so threads with a graph each do not wait for one another.
pub(crate) struct Table<T>([Shard<T>; SHARDS]);

/// Its lock is held for nanoseconds, several times for each node, and a spin lock takes half the atomic operations.
#[repr(align(128))]
struct Shard<T>(SpinMutex<Slots<T>, Yield>);

struct Slots<T> {
    all: Vec<Slot<T>>,
    free: Vec<u32>,
}

struct Slot<T> {
    /// The handle that was last given out for it.
    number: usize,
    entry: Option<Entry<T>>,
}

struct Entry<T> {
    /// A placeholder has none.
    object: Option<T>,
    is_lent: bool,
}

impl<T> Table<T> {
    pub(crate) const fn new() -> Self {
        Self([const { Shard(SpinMutex::new(Slots { all: Vec::new(), free: Vec::new() })) }; SHARDS])
    }
}

#[inline]
fn own_shard() -> usize {
    static THREADS: AtomicUsize = AtomicUsize::new(0);
    thread_local!(static SHARD: Cell<Option<usize>> = const { Cell::new(None) });
    SHARD.with(|own| {
        own.get().unwrap_or_else(|| {
            let shard = THREADS.fetch_add(1, Ordering::Relaxed) % SHARDS;
            own.set(Some(shard));
            shard
        })
    })
}

/// What C holds as a `dynetX_t *`.
pub(crate) struct Handle<T>(usize, PhantomData<T>);

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T: Object> Handle<T> {
    /// A handle that the caller owns, for an object or an empty placeholder.
    #[inline(always)]
    pub(crate) fn new(object: Option<T>) -> Result<Self> {
        Self::insert(Entry { object, is_lent: false })
    }

    #[inline(always)]
    fn insert(entry: Entry<T>) -> Result<Self> {
        let shard = own_shard();
        let Slots { all, free } = &mut *T::table().0[shard].0.lock();
        let index = match free.pop() {
            Some(index) => index as usize,
            None if all.len() >> INDEX_BITS == 0 && all.try_reserve(1).is_ok() => {
                all.push(Slot { number: 0, entry: None });
                all.len() - 1
            }
            None => fail!(
                Memory,
                "there is no room for another dynet{}_t; delete those that are done with",
                T::NAME
            ),
        };
        let uses = ((all[index].number >> INDEX_BITS) + 1) % (1 << USES_BITS);
        let number = (((T::TAG << SHARD_BITS | shard) << USES_BITS | uses) << INDEX_BITS) | index;
        all[index] = Slot { number, entry: Some(entry) };
        Ok(Self(number, PhantomData))
    }

    pub(crate) fn from_raw(raw: *const c_void) -> Self {
        Self(raw.addr(), PhantomData)
    }

    pub(crate) fn to_raw(self) -> *const c_void {
        std::ptr::without_provenance(self.0)
    }

    /// `visit` gets the slot, which holds an entry, and the list of free ones. It runs under the table's lock,
    /// so it must not drop an object.
    #[inline(always)]
    fn visit<R>(self, visit: impl FnOnce(&mut Option<Entry<T>>, &mut Vec<u32>) -> Result<R>) -> Result<R> {
        let Slots { all, free } = &mut *T::table().0[(self.0 >> (INDEX_BITS + USES_BITS)) % SHARDS].0.lock();
        match all.get_mut(self.index()) {
            Some(slot) if slot.number == self.0 && slot.entry.is_some() => visit(&mut slot.entry, free),
            _ if self.0 == 0 => fail!(Usage, "the handle is NULL"),
            _ if self.0 >> TAG_SHIFT != T::TAG => fail!(Usage, "the handle is not a dynet{}_t", T::NAME),
            _ => fail!(
                Stale,
                "the dynet{}_t is stale: it was deleted, or what it was borrowed from is gone",
                T::NAME
            ),
        }
    }

    fn index(self) -> usize {
        self.0 % (1 << INDEX_BITS)
    }

    /// The object, or `None` for a placeholder.
    #[inline(always)]
    pub(crate) fn content(self) -> Result<Option<T>> {
        self.visit(|entry, _| Ok(entry.as_ref().and_then(|entry| entry.object.clone())))
    }

    #[inline(always)]
    pub(crate) fn get(self) -> Result<T> {
        match self.content()? {
            Some(object) => Ok(object),
            None => fail!(Usage, "the dynet{}_t is an empty placeholder", T::NAME),
        }
    }

    /// Changes an object that is plain data, and that the caller owns. `change` must not use a handle.
    pub(crate) fn edit(self, change: impl FnOnce(&mut T) -> Result<()>) -> Result<()> {
        self.visit(|entry, _| match entry {
            Some(Entry { object: Some(object), is_lent: false }) => change(object),
            _ => fail!(Usage, "the dynet{}_t is borrowed, and cannot be changed", T::NAME),
        })
    }

    /// Ends a handle that the caller owns, and returns its object.
    #[inline(always)]
    pub(crate) fn delete(self) -> Result<Option<T>> {
        self.remove(false)
    }

    #[inline(always)]
    fn remove(self, is_lent: bool) -> Result<Option<T>> {
        self.visit(|entry, free| {
            let Some(Entry { object, .. }) = entry.take_if(|entry| entry.is_lent == is_lent) else {
                fail!(Usage, "the dynet{}_t is borrowed, and must not be deleted", T::NAME);
            };
            free.push(self.index() as u32);
            Ok(object)
        })
    }
}

/// A handle that C may use but not delete. It ends when this is dropped.
pub(crate) struct BorrowedHandle<T: Object>(Option<Handle<T>>);

impl<T: Object> Default for BorrowedHandle<T> {
    fn default() -> Self {
        Self::NONE
    }
}

impl<T: Object> BorrowedHandle<T> {
    pub(crate) const NONE: Self = Self(None);

    /// The handle, which is always the same, and now stands for `object`.
    pub(crate) fn lend(&mut self, object: T) -> Result<Handle<T>> {
        let entry = Entry { object: Some(object), is_lent: true };
        match self.0 {
            Some(handle) => handle.visit(|old, _| Ok(old.replace(entry))).map(|_| handle),
            None => Handle::insert(entry).inspect(|&handle| self.0 = Some(handle)),
        }
    }
}

impl<T: Object> Drop for BorrowedHandle<T> {
    fn drop(&mut self) {
        drop(self.0.map(|handle| handle.remove(true)));
    }
}
