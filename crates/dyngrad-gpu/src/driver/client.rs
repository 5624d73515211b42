//! An address space on one of CubeCL's runtimes.

#![allow(unsafe_code, reason = "kernels are launched without a check of each access")]

use std::future::poll_fn;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use cubecl::MemoryAllocationMode;
use cubecl::bytes::Bytes;
use cubecl::future::block_on;
use cubecl::prelude::*;
use cubecl::server::Handle;
use cubecl::stream_id::StreamId;
use parking_lot::Mutex;

use super::{Description, Driver, FORKED, Outcome, Reading};
use crate::gpu::Limits;
use crate::kernels::GROUP;
use crate::kernels::entry::{carry_over, entry};
use crate::kernels::memory::MemoryLaunch;
use crate::queue::Launch;

/// The groups along one side of a grid, which every interface allows.
const WIDEST_GRID: u32 = 1 << 15;
const MOST_PAGES: u32 = 64;
const MOST_PAGE_BITS: u32 = 30;
/// The calls' words come from CubeCL's pools. Those that hold a plan's take less than this, on a card of any size.
const MOST_HEADROOM: u64 = 512 << 20;
/// A card's multiprocessors, where its interface does not tell.
const USUAL_MULTIPROCESSORS: u32 = 64;
/// Each runs so many groups side by side, whatever the kernel.
const GROUPS_AT_ONCE: u32 = 4;

/// An adapter, on which address spaces can be made.
pub(super) struct Opened {
    pub description: Description,
    driver: Box<dyn Fn() -> Box<dyn Driver> + Send>,
}

impl Opened {
    pub(super) fn new<R: Runtime>(
        client: ComputeClient<R>,
        monitor: impl Monitor + 'static,
        name: String,
        is_software: bool,
    ) -> Self {
        let (memory, hardware) = (&client.properties().memory, &client.properties().hardware);
        let page_bits = (memory.max_page_size / size_of::<u32>() as u64).ilog2().min(MOST_PAGE_BITS);
        // The calls' words and CubeCL's own take a binding each.
        let pages = hardware.max_bindings.saturating_sub(2).clamp(1, MOST_PAGES);
        let limits = Limits { page_bits, pages };
        let usual = if is_software { 2 } else { USUAL_MULTIPROCESSORS };
        let ample_groups = GROUPS_AT_ONCE * hardware.num_streaming_multiprocessors.unwrap_or(usual);
        let connection = Connection::new(client, monitor);
        let driver = Box::new(move || Arc::clone(&connection).driver(pages as usize));
        Self { description: Description { name, limits, is_software, ample_groups }, driver }
    }

    pub(super) fn driver(&self) -> Box<dyn Driver> {
        (self.driver)()
    }
}

/// What an interface knows of an adapter, and CubeCL does not tell.
pub(super) trait Monitor: Send + Sync {
    /// Whether these buffers could all be had. CubeCL would panic on its own thread if not.
    fn has_room(&self, bytes: [u64; 2]) -> Outcome<bool>;

    /// The first error that no call has returned.
    fn fault(&self) -> Outcome;

    /// Whether launches reach the device only when they are flushed.
    fn holds_launches_back(&self) -> bool;
}

/// An adapter that CubeCL has opened, which it does for the life of the process.
struct Connection<R: Runtime> {
    client: ComputeClient<R>,
    monitor: Box<dyn Monitor>,
    process: u32,
    /// The mode of allocation belongs to the stream, so address spaces take turns.
    turn: Mutex<()>,
}

impl<R: Runtime> Connection<R> {
    fn new(mut client: ComputeClient<R>, monitor: impl Monitor + 'static) -> Arc<Self> {
        // SAFETY: all work goes to this one stream, whichever thread asks, so it stays in order.
        unsafe { client.set_stream(StreamId { value: 0 }) };
        Arc::new(Self {
            client,
            monitor: Box::new(monitor),
            process: std::process::id(),
            turn: Mutex::new(()),
        })
    }

    fn driver(self: Arc<Self>, most_pages: usize) -> Box<dyn Driver> {
        Box::new(Pages { connection: self, pages: Vec::new(), most_pages, launched: 0 })
    }

    fn check(&self) -> Outcome {
        // The threads that drive the device do not exist in a child, which would wait for them for ever.
        match self.process == std::process::id() {
            true => Ok(()),
            false => Err(FORKED.into()),
        }
    }

    fn guarded<T>(&self, work: impl FnOnce(&ComputeClient<R>) -> Outcome<T>) -> Outcome<T> {
        self.check()?;
        let _turn = self.turn.lock();
        self.caught(|| work(&self.client))
    }

    fn caught<T>(&self, work: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
        let outcome = catch_unwind(AssertUnwindSafe(work));
        self.monitor.fault()?;
        outcome.unwrap_or_else(|_| Err("its runtime panicked".into()))
    }
}

struct Pages<R: Runtime> {
    connection: Arc<Connection<R>>,
    pages: Vec<Handle>,
    most_pages: usize,
    /// Each kernel also counts itself in the first word of the first page.
    launched: u32,
}

fn array<R: Runtime>(handle: &Handle) -> ArrayArg<R> {
    // SAFETY: the length is the buffer's own.
    unsafe { ArrayArg::from_raw_parts(handle.clone(), handle.size() as usize / size_of::<u32>()) }
}

fn grid(groups: u32) -> CubeCount {
    let lines = groups.div_ceil(WIDEST_GRID);
    CubeCount::Static(groups.div_ceil(lines), lines, 1)
}

pub(super) fn text(error: impl ToString) -> String {
    error.to_string()
}

/// CubeCL only logs an allocation that fails, and then skips the kernels that use it.
fn check_allocated<R: Runtime>(client: &ComputeClient<R>, buffer: &Handle) -> Outcome {
    let refused = |_| format!("it had no room for a buffer of {} bytes", buffer.size());
    client.get_resource(buffer.clone()).map(drop).map_err(refused)
}

impl<R: Runtime> Pages<R> {
    /// If a launch panics, CubeCL skips it and says nothing. So no result is trusted unless all kernels have run.
    fn checked_read(&self, part: Option<Handle>) -> Outcome<Reading> {
        let Some(first) = self.pages.first() else {
            return self.check().map(|()| Box::new(|_: &mut _| Ok(())) as _);
        };
        let parts = part
            .into_iter()
            .chain([first.clone().offset_end(first.size() - size_of::<u32>() as u64)])
            .collect();
        let (connection, launched) = (Arc::clone(&self.connection), self.launched);
        let reading = connection.guarded(|client| Ok(begin_read(client, parts)))?;
        Ok(Box::new(move |to| {
            let mut read = connection.caught(|| block_on(reading))?;
            if read.pop().is_none_or(|count| *count != launched.to_ne_bytes()) {
                return Err("its runtime has skipped a kernel".into());
            }
            read.iter().for_each(|words| bytemuck::cast_slice_mut(to).copy_from_slice(words));
            Ok(())
        }))
    }
}

/// Queues a read. CubeCL's future borrows its client, so this one owns a clone, and is polled once to make it start.
fn begin_read<R: Runtime>(
    client: &ComputeClient<R>,
    parts: Vec<Handle>,
) -> Pin<Box<dyn Future<Output = Result<Vec<Bytes>, String>> + Send>> {
    let client = client.clone();
    let mut is_first = true;
    let mut reading = Box::pin(async move {
        let queued = client.read_async(parts);
        poll_fn(|_| if std::mem::take(&mut is_first) { Poll::Pending } else { Poll::Ready(()) }).await;
        queued.await.map_err(text)
    });
    _ = reading.as_mut().poll(&mut Context::from_waker(Waker::noop()));
    reading
}

impl<R: Runtime> Driver for Pages<R> {
    fn check(&self) -> Outcome {
        self.connection.check()
    }

    fn has_room(&self, len: usize) -> Outcome<bool> {
        let headroom = (self.connection.client.properties().memory.max_page_size / 8).min(MOST_HEADROOM);
        self.connection.monitor.has_room([(len * size_of::<u32>()) as u64, headroom])
    }

    fn grow(&mut self, page: usize, len: usize) -> Outcome {
        let bytes = len * size_of::<u32>();
        self.connection.guarded(|client| {
            // SAFETY: this only gives the page a buffer of its own size, rather than part of a far larger one.
            let grown = unsafe {
                client.allocation_mode(MemoryAllocationMode::Persistent);
                let grown = client.empty(bytes);
                client.allocation_mode(MemoryAllocationMode::Auto);
                grown
            };
            check_allocated(client, &grown)?;
            let count = self.pages.is_empty().then(|| client.create_from_slice(&0u32.to_ne_bytes()));
            if let Some(old) = self.pages.get(page).or(count.as_ref()) {
                let groups = grid((old.size() / 4).div_ceil(GROUP.into()) as u32);
                carry_over::launch(client, groups, CubeDim::new_1d(GROUP), array(old), array(&grown));
            }
            block_on(client.sync()).map_err(text)?;
            self.pages.truncate(page);
            self.pages.push(grown);
            client.memory_cleanup();
            Ok(())
        })
    }

    fn run(&mut self, words: Vec<u32>, launches: &[Launch], page_bits: u32) -> Outcome {
        self.launched = self.launched.wrapping_add(launches.len() as u32);
        self.connection.guarded(|client| {
            let words = client.create(Bytes::from_elems(words));
            check_allocated(client, &words)?;
            // A kernel is compiled for a number of pages, so the last is bound again to make up a power of two.
            let count = self.pages.len().next_power_of_two().min(self.most_pages);
            let pages = || self.pages.iter().chain(self.pages.last().into_iter().cycle()).take(count);
            for &Launch { ref kernel, groups, at } in launches {
                let memory = MemoryLaunch::new(pages().map(array).collect(), array(&words), at, page_bits);
                // SAFETY: a kernel touches only its call's words, and the rows that their maker has checked.
                unsafe {
                    entry::launch_unchecked(
                        client,
                        grid(groups),
                        CubeDim::new_1d(GROUP),
                        memory,
                        kernel.clone(),
                    );
                }
            }
            match self.connection.monitor.holds_launches_back() {
                true => client.flush().map_err(text),
                // Any request hands them to CubeCL's thread. A flush would also wait for the device to get to the last one.
                false => check_allocated(client, &words),
            }
        })
    }

    fn read(&mut self, page: usize, words: Range<usize>) -> Outcome<Reading> {
        let (page, [start, end]) =
            (&self.pages[page], [words.start, words.end].map(|word| (word * size_of::<u32>()) as u64));
        self.checked_read(Some(page.clone().offset_start(start).offset_end(page.size() - end)))
    }

    fn wait(&mut self) -> Outcome {
        self.checked_read(None)?(&mut [])
    }
}

impl<R: Runtime> Drop for Pages<R> {
    fn drop(&mut self) {
        if !std::mem::take(&mut self.pages).is_empty() {
            _ = self.connection.guarded(|client| {
                client.memory_cleanup();
                client.flush().map_err(text)
            });
        }
    }
}
