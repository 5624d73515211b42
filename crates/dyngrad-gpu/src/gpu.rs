//! A GPU, its limits and its errors.

use std::fmt;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use range_alloc::RangeAllocator;

use crate::driver::{self, Description, Driver};
use crate::memory::ALIGNMENT;
use crate::queue::Queue;

/// Mesa's software driver ends a thread's loops after 65,535 trips in all, and says nothing.
const SOFTWARE_TRIPS: u32 = 60_000;

/// Why the GPU could not do something.
#[derive(Clone, Debug)]
pub enum Error {
    /// The work does not fit. The GPU can still be used.
    Memory(String),
    /// There is no such GPU, or it has failed for good.
    Device(String),
}

/// The result of work on the GPU.
pub type Result<T = ()> = std::result::Result<T, Error>;

/// The extent of the address space, which is made of buffers that a kernel binds together.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// A page has two to this power of words.
    pub page_bits: u32,
    /// The most pages.
    pub pages: u32,
}

impl Limits {
    pub(crate) fn words(self) -> u64 {
        u64::from(self.pages) << self.page_bits
    }

    /// The page of an address, and its place in that.
    pub(crate) fn split(self, address: u64) -> [u32; 2] {
        [(address >> self.page_bits) as u32, address as u32 & ((1 << self.page_bits) - 1)]
    }
}

/// What a GPU has been asked to do so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    /// Kernels launched.
    pub launches: u64,
    /// Transfers to the device.
    pub uploads: u64,
    /// Their size.
    pub uploaded_bytes: u64,
    /// The times that the host has waited for all calls so far.
    pub waits: u64,
    /// Transfers to the host.
    pub downloads: u64,
    /// Their size.
    pub downloaded_bytes: u64,
    /// The device memory that is held.
    pub reserved_bytes: u64,
}

/// An address space on a GPU, and the queue of work on it. Clones share them.
#[derive(Clone)]
pub struct Gpu(Arc<Shared>);

struct Shared {
    description: Description,
    limits: Limits,
    space: Mutex<RangeAllocator<u64>>,
    queue: Mutex<Queue>,
}

impl Gpu {
    /// The GPU with this number, within any `limits` that are tighter than its own.
    pub fn open(number: usize, limits: Option<Limits>) -> Result<Self> {
        driver::open(number).map(|(driver, description)| Self::over(driver, description, limits))
    }

    /// The number of the GPU for a program that names none: the first, or for one of a machine's ranks its own.
    pub fn own_number() -> usize {
        driver::own_number()
    }

    pub(crate) fn over(driver: Box<dyn Driver>, description: Description, limits: Option<Limits>) -> Self {
        let Limits { page_bits, pages } = description.limits;
        let limits = limits.map_or(description.limits, |asked| Limits {
            page_bits: asked.page_bits.min(page_bits),
            pages: asked.pages.min(pages),
        });
        let queue = Queue::new(driver, limits, 1 << page_bits).into();
        // The driver has the first word.
        let space = RangeAllocator::new(ALIGNMENT as u64..limits.words()).into();
        Self(Arc::new(Shared { description, limits, space, queue }))
    }

    /// Starts the calls that wait, without waiting for their results.
    pub fn flush(&self) -> Result {
        self.queue().flush()
    }

    /// Waits until all calls have run.
    pub fn finish(&self) -> Result {
        self.queue().finish()
    }

    /// The counts since it was opened.
    pub fn traffic(&self) -> Traffic {
        self.queue().traffic
    }

    /// Refuses lists of this many entries in all, if one call could not take them.
    pub fn check_lists(&self, entries: usize) -> Result {
        // An entry may take two words.
        let most = 1 << (self.0.description.limits.page_bits - 2);
        if entries > most {
            return Err(self.beyond_limit(format!("a step lists {entries} rows, but at most {most} fit")));
        }
        Ok(())
    }

    /// Refuses a kernel that would loop this often, if the driver would cut it short.
    pub(crate) fn check_trips(&self, trips: u32, what: impl FnOnce() -> String) -> Result {
        match self.0.description.is_software && trips > SOFTWARE_TRIPS {
            true => Err(self.beyond_limit(format!("{} is too long", what()))),
            false => Ok(()),
        }
    }

    /// Enough groups of threads to keep it busy.
    pub(crate) fn ample_groups(&self) -> u32 {
        self.0.description.ample_groups
    }

    pub(crate) fn beyond_limit(&self, cause: String) -> Error {
        Error::Memory(format!("beyond the limits of the GPU ({self}): {cause}"))
    }

    pub(crate) fn limits(&self) -> Limits {
        self.0.limits
    }

    pub(crate) fn space(&self) -> MutexGuard<'_, RangeAllocator<u64>> {
        self.0.space.lock()
    }

    pub(crate) fn queue(&self) -> MutexGuard<'_, Queue> {
        self.0.queue.lock()
    }
}

/// Whether two are one address space.
impl PartialEq for Gpu {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// The adapter's name, and the interface that drives it.
impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.description.name)
    }
}
