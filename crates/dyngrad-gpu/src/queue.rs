//! Calls that wait to be sent, and the words that hold their arguments.
//!
//! A call's words are its lists, then [`NUMBERS`] numbers, then [`OPERAND`] words for each operand.

use std::ops::Range;

use dyngrad_kernels::Write;
use parking_lot::MutexGuard;

use crate::driver::{Driver, Outcome, Reading};
use crate::gpu::{Error, Gpu, Limits, Result, Traffic};
use crate::kernels::{GROUP, Kernel};
use crate::rows::GpuRows;

pub(crate) const NUMBERS: u32 = 12;
/// Where its list is or else 0, its first page and word, its stride and step, and whether it is added to. A list's stride is the
/// words in each entry: an offset, after its pages if there are two.
pub(crate) const OPERAND: u32 = 6;
/// A page starts with this many words, and doubles.
const SMALLEST_PAGE: u64 = 1 << 18;
/// Calls are sent unasked once they have this many words.
pub(crate) const MOST_WAITING: usize = 1 << 22;

pub(crate) struct Launch {
    pub kernel: Kernel,
    pub groups: u32,
    /// Where its numbers are.
    pub at: u32,
}

pub(crate) struct Queue {
    driver: Box<dyn Driver>,
    limits: Limits,
    most_words: usize,
    words: Vec<u32>,
    launches: Vec<Launch>,
    /// Once calls have been lost, nothing on the device can be trusted.
    failure: Option<String>,
    pub traffic: Traffic,
}

impl Queue {
    pub(crate) fn new(driver: Box<dyn Driver>, limits: Limits, most_words: usize) -> Self {
        // No list may start at 0.
        let (words, launches, traffic) = (vec![0], Vec::new(), Traffic::default());
        Self { driver, limits, most_words, words, launches, failure: None, traffic }
    }

    pub(crate) fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> Outcome<T>) -> Result<T> {
        self.failure.clone().map_or_else(|| work(self), Err).map_err(|cause| {
            let cause = self.failure.insert(cause);
            Error::Device(format!("the GPU has failed, and what it held is lost: {cause}"))
        })
    }

    /// Puts memory behind the addresses before `end`.
    pub(crate) fn reserve(&mut self, end: u64) -> Result {
        self.attempt(|queue| queue.driver.check())?;
        let page_len = 1 << self.limits.page_bits;
        while let reserved = self.traffic.reserved_bytes / 4
            && reserved < end
        {
            let page = reserved / page_len;
            let len = (end - page * page_len).next_power_of_two().max(SMALLEST_PAGE).min(page_len);
            if !self.attempt(|queue| queue.driver.has_room(len as usize))? {
                return Err(Error::Memory(format!("it cannot spare a buffer of {} bytes", 4 * len)));
            }
            self.attempt(|queue| queue.driver.grow(page as usize, len as usize))?;
            self.traffic.reserved_bytes = 4 * (page * page_len + len);
        }
        Ok(())
    }

    pub(crate) fn flush(&mut self) -> Result {
        let outcome =
            self.attempt(|Self { driver, limits, most_words, words, launches, traffic, .. }| {
                if launches.is_empty() {
                    return Ok(());
                } else if words.len() > *most_words {
                    return Err(format!(
                        "a step has {} indices, but it takes at most {most_words}",
                        words.len()
                    ));
                }
                traffic.launches += launches.len() as u64;
                traffic.uploads += 1;
                traffic.uploaded_bytes += size_of_val(&words[..]) as u64;
                driver.run(std::mem::replace(words, vec![0]), launches, limits.page_bits)
            });
        self.words.truncate(1);
        self.launches.clear();
        outcome
    }

    pub(crate) fn finish(&mut self) -> Result {
        self.flush()?;
        self.traffic.waits += 1;
        self.attempt(|queue| queue.driver.wait())
    }

    pub(crate) fn read(&mut self, start: u64, mut to: &mut [u32]) -> Result {
        self.flush()?;
        self.traffic.waits += u64::from(!to.is_empty());
        let mut start = start as usize;
        while !to.is_empty() {
            let (len, reading) = self.begin_read(start..start + to.len())?;
            let piece;
            (piece, to) = to.split_at_mut(len);
            self.attempt(|_| reading(piece))?;
            start += len;
        }
        Ok(())
    }

    /// Starts to read as many of the `words` as one transfer takes, after the calls that have been flushed.
    pub(crate) fn begin_read(&mut self, words: Range<usize>) -> Result<(usize, Reading)> {
        let page_len = 1 << self.limits.page_bits;
        let (page, start) = (words.start / page_len, words.start % page_len);
        let len = words.len().min(page_len - start).min(MOST_WAITING);
        self.traffic.downloads += 1;
        self.traffic.downloaded_bytes += (len * size_of::<u32>()) as u64;
        Ok((len, self.attempt(|queue| queue.driver.read(page, start..start + len))?))
    }
}

/// A call that is being written. Nothing may be allocated meanwhile.
pub(crate) struct Call<'a> {
    queue: MutexGuard<'a, Queue>,
    /// The last few operands' offsets and where they went. Slices of columns share theirs.
    lists: Vec<(&'a [u64], [u32; 2])>,
}

impl Gpu {
    pub(crate) fn call(&self) -> Call<'_> {
        Call { queue: self.queue(), lists: Vec::new() }
    }
}

impl<'a> Call<'a> {
    /// Adds words, and returns where they are.
    pub(crate) fn list(&mut self, words: impl IntoIterator<Item = u32>) -> u32 {
        let at = self.queue.words.len() as u32;
        self.queue.words.extend(words);
        at
    }

    pub(crate) fn operand(&mut self, rows: GpuRows<'a>) -> [u32; OPERAND as usize] {
        let limits = self.queue.limits;
        let [list, stride] = rows.offsets.map_or([0, rows.stride], |offsets| {
            let known = self.lists.iter().rev().take(16).find(|(other, _)| std::ptr::eq(*other, offsets));
            known.map(|&(_, at)| at).unwrap_or_else(|| {
                let at = match offsets.iter().fold(0, |all, offset| all | offset) >> limits.page_bits {
                    0 => [self.list(offsets.iter().map(|&offset| offset as u32)), 1],
                    _ => [self.list(offsets.iter().flat_map(|&offset| limits.split(offset))), 2],
                };
                self.lists.push((offsets, at));
                at
            })
        });
        let [page, first] = limits.split(rows.first);
        [list, page, first, stride, rows.step, (rows.write == Write::Add).into()]
    }

    /// Queues `kernel` for at least this many `threads`.
    pub(crate) fn launch(mut self, kernel: Kernel, threads: u64, numbers: &[u32], operands: &[GpuRows<'a>]) {
        assert!(numbers.len() <= NUMBERS as usize);
        if threads == 0 {
            return;
        }
        let operands: Vec<_> = operands.iter().flat_map(|&rows| self.operand(rows)).collect();
        let padded = numbers.iter().copied().chain(std::iter::repeat(0)).take(NUMBERS as usize);
        let at = self.list(padded.chain(operands));
        self.queue.launches.push(Launch { kernel, groups: threads.div_ceil(GROUP.into()) as u32, at });
        if self.queue.words.len() > MOST_WAITING {
            // A failure stays, so the next flush reports it.
            _ = self.queue.flush();
        }
    }
}
