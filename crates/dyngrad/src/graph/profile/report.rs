//! A finished profile, and its tables.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};
use std::path::Path;

use dyngrad_kernels::SharedTime;

use super::log::{Contents, Event, Tally};
use super::probe::SMALL_BATCH;
use super::shares::Shares;
use crate::base::error::Result;

/// The calls that a table prints.
const LISTED_CALLS: usize = 8;
/// With fewer small reads than this, a line is not worth a `map`.
const MANY_READS: u64 = 16;

/// What a [`Profiler`](crate::Profiler) measured. Printing it gives tables, whose text may change between releases.
#[derive(Clone)]
pub struct Profile {
    device: String,
    seconds: f64,
    shares: Shares,
    activities: Vec<ProfileEntry>,
    operations: Vec<ProfileEntry>,
    small_batches: Vec<ProfileEntry>,
    reads: Vec<ProfileEntry>,
    reads_for_map: Vec<ProfileEntry>,
    plain_cells: Vec<ProfileEntry>,
    events: Vec<Event>,
}

/// The totals for one kind of work, or for one line of the program.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ProfileEntry {
    /// Such as `forward product`, or `tanh at src/main.rs:7`.
    pub name: String,
    /// The time spent, summed over the threads that made calls.
    pub seconds: f64,
    /// How often it happened.
    pub count: u64,
    /// The rows of all its steps or batches. Recording, planning and reads count nodes, and updates parameters.
    pub size: u64,
    /// The floating-point operations of matrix products, and 0 for anything else.
    pub flops: u64,
}

/// Slowest first. Calls in different columns of a line become one entry.
fn ranked(tallies: impl IntoIterator<Item = (impl Display, Tally)>) -> Vec<ProfileEntry> {
    let mut by_name = BTreeMap::<String, ProfileEntry>::new();
    for (name, Tally { seconds, count, size, flops }) in tallies {
        let entry = by_name.entry(name.to_string()).or_default();
        (entry.seconds, entry.count) = (entry.seconds + seconds, entry.count + count);
        (entry.size, entry.flops) = (entry.size + size, entry.flops + flops);
    }
    let mut entries: Vec<_> =
        by_name.into_iter().map(|(name, entry)| ProfileEntry { name, ..entry }).collect();
    entries.sort_by(|a, b| b.seconds.total_cmp(&a.seconds).then(b.count.cmp(&a.count)));
    entries
}

impl Profile {
    /// A GPU has no `shared` time.
    pub(super) fn new(device: String, seconds: f64, contents: Contents, shared: Option<SharedTime>) -> Self {
        let shares = Shares::of(&contents, shared);
        let (activities, small_batches) = (ranked(contents.activities), ranked(contents.small_batches));
        let mut reads_for_map = ranked(contents.small_reads);
        reads_for_map.retain(|entry| entry.count >= MANY_READS);
        Self {
            device,
            seconds,
            shares,
            activities,
            operations: ranked(contents.operations),
            small_batches,
            reads_for_map,
            reads: ranked(contents.reads),
            plain_cells: ranked(contents.plain_cells),
            events: contents.events,
        }
    }

    /// The time from the profiler's start to its finish.
    pub fn seconds(&self) -> f64 {
        self.seconds
    }

    /// The share of the work in graphs and updates during which all threads but one must wait: recording, planning that
    /// no steps can run beside, and steps that are too small to divide. It is about the same on any number of threads. On a
    /// GPU it is that of recording and planning.
    pub fn serial_share(&self) -> f64 {
        self.shares.serial
    }

    /// The further share of planning that one thread does while the others run steps. It limits only very many threads.
    pub fn overlapped_share(&self) -> f64 {
        self.shares.overlapped
    }

    /// The most that so many `threads` could gain over one, by Amdahl's law.
    pub fn allowed_speedup(&self, threads: usize) -> f64 {
        self.shares.speedup(threads.max(1) as f64)
    }

    /// `recording`, `forward planning`, `backward planning`, `update`, and each kind of step in each direction,
    /// slowest first. Recording is all the time between a graph's reads, so it includes your own code.
    pub fn activities(&self) -> &[ProfileEntry] {
        &self.activities
    }

    /// The time of the steps in both directions, by the call and line that recorded their nodes, slowest first. Calls
    /// that share a batch share its time by their rows, and a fused formula counts for its last operation.
    pub fn operations(&self) -> &[ProfileEntry] {
        &self.operations
    }

    /// The calls that ran in batches of fewer than 8 rows, in either direction, slowest first.
    pub fn small_batches(&self) -> &[ProfileEntry] {
        &self.small_batches
    }

    /// The calls that made a graph compute its new nodes, slowest first. No batch reaches across one.
    pub fn reads(&self) -> &[ProfileEntry] {
        &self.reads
    }

    /// The lines where [`map`](crate::Graph::map) would help, slowest first: outside one, each made many reads that
    /// computed only a few rows at a time. Just those reads are counted.
    pub fn reads_for_map(&self) -> &[ProfileEntry] {
        &self.reads_for_map
    }

    /// The cells that ran as plain functions, most often first. Each name ends with the reason, and only calls are
    /// counted.
    pub fn plain_cells(&self) -> &[ProfileEntry] {
        &self.plain_cells
    }

    /// Writes the first million events as JSON, for <https://ui.perfetto.dev>. The file is replaced whole or not at all.
    pub fn save_trace(&self, path: impl AsRef<Path>) -> Result<()> {
        super::trace::save(&self.events, path.as_ref())
    }

    fn table(
        &self,
        f: &mut Formatter<'_>,
        [title, unit]: [&str; 2],
        entries: &[ProfileEntry],
    ) -> fmt::Result {
        let rate = if entries.iter().any(|entry| entry.flops > 0) { "GFLOP/s" } else { "" };
        writeln!(f, "\n{:>9} {:>6} {:>9} {unit:>11} {rate:>7}  {title}", "Seconds", "Share", "Count")?;
        for ProfileEntry { name, seconds, count, size, flops } in entries {
            let (share, each) = (100.0 * seconds / self.seconds, *size as f64 / *count as f64);
            let rate =
                if *flops > 0 { format!("{:.1}", *flops as f64 / seconds / 1e9) } else { String::new() };
            writeln!(f, "{seconds:9.4} {share:5.1}% {count:9} {each:11.1} {rate:>7}  {name}")?;
        }
        Ok(())
    }
}

impl Display for Profile {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let inside = self.activities.iter().fold(0.0, |sum, entry| sum + entry.seconds);
        writeln!(
            f,
            "{:.3} s on {}, of which {inside:.3} s in graphs and updates",
            self.seconds, self.device
        )?;
        let [two, sixteen] = [2, 16].map(|threads| self.allowed_speedup(threads));
        writeln!(
            f,
            "The serial share is {:.1}%, and another {:.1}% is planning beside steps. So 2 threads can gain {two:.2}× over one, and 16 can \
             gain {sixteen:.2}×",
            100.0 * self.shares.serial,
            100.0 * self.shares.overlapped
        )?;
        self.table(f, ["Activity", "Size each"], &self.activities)?;
        let small = format!("Batches of fewer than {SMALL_BATCH} rows");
        let tables = [
            (["Operations", "Rows each"], &self.operations),
            ([&small[..], "Rows each"], &self.small_batches),
            (["Reads", "Nodes each"], &self.reads),
        ];
        for (headings, calls) in tables {
            if !calls.is_empty() {
                self.table(f, headings, &calls[..calls.len().min(LISTED_CALLS)])?;
            }
        }
        for ProfileEntry { name, count, .. } in self.reads_for_map.iter().take(LISTED_CALLS) {
            writeln!(
                f,
                "\n{name} made {count} reads of a few rows each. Run the examples in `map`, on one graph, to batch them."
            )?;
        }
        if !self.plain_cells.is_empty() {
            writeln!(f, "\n{:>9}  Cells that ran plainly", "Count")?;
        }
        self.plain_cells.iter().try_for_each(|cell| writeln!(f, "{:9}  {}", cell.count, cell.name))
    }
}

impl fmt::Debug for Profile {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}
