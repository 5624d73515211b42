//! Several processes that train one model together.

#[cfg(feature = "mpi")]
mod mpi;

use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::base::error::{Error, ErrorKind, Result};

/// How the ranks reach one another. Every rank makes the same calls in the same order.
pub trait Transport: Send + Sync {
    /// This process's rank, and the number of ranks.
    fn place(&self) -> (usize, usize);

    /// Every rank's message, in the order of the ranks.
    fn gather(&self, own: &[u8]) -> Result<Vec<Vec<u8>>>;

    /// Replaces each value with its sum over the ranks.
    fn sum(&self, values: &mut [f32]) -> Result<()>;

    /// Whether all ranks drop their handles at the same point of the program, unless one fails.
    fn is_dropped_in_step(&self) -> bool;
}

/// The processes of a job, each with a *rank* from 0 on, that train one model on shares of each batch.
///
/// Give it to [`Trainer::with_ranks`](crate::Trainer::with_ranks). When its last clone is dropped, the process
/// leaves the job, and any rank that still waits for it gets an error.
///
/// ```
/// # use dyngrad::{Device, Init, Optimizer, Parameters, Ranks, Trainer};
/// # let parameters = Parameters::new(&Device::cpu()?, 1);
/// # let words = parameters.add_table("words", &[100, 8], Init::Glorot)?;
/// # let batch = [(3, 0), (7, 1), (9, 1)];
/// let ranks = Ranks::alone(); // or Ranks::mpi()?
/// let mut trainer = Trainer::new(&parameters, Optimizer::adam(0.01)).with_ranks(&ranks)?;
///
/// let graph = trainer.graph();
/// for &(word, label) in ranks.share(&batch) {
///     (graph.lookup(&words, word).cross_entropy(label) / batch.len() as f32).backward()?;
/// }
/// trainer.step()?;
/// # Ok::<(), dyngrad::Error>(())
/// ```
#[derive(Clone)]
pub struct Ranks(Option<Arc<Job>>);

struct Job {
    transport: Box<dyn Transport>,
    place: (usize, usize),
    /// Why the ranks can no longer meet. All learn it at the same meeting. Held during one.
    ended: Mutex<Option<Error>>,
}

/// What the ranks meet for. It is the last byte of each message.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Join,
    Step,
    Sum,
    Leave,
}

impl Ranks {
    /// Just this process, so that one program serves with and without MPI.
    pub fn alone() -> Self {
        Self(None)
    }

    pub(crate) fn over(transport: impl Transport + 'static) -> Self {
        let job = Job { place: transport.place(), transport: Box::new(transport), ended: Mutex::new(None) };
        Self(Some(Arc::new(job)))
    }

    /// This process's number, below [`count`](Self::count).
    pub fn rank(&self) -> usize {
        self.0.as_ref().map_or(0, |job| job.place.0)
    }

    /// The number of processes.
    pub fn count(&self) -> usize {
        self.0.as_ref().map_or(1, |job| job.place.1)
    }

    /// This rank's part of `items`. The parts are as even as can be, and some are empty if the items are too few.
    pub fn share<'a, T>(&self, items: &'a [T]) -> &'a [T] {
        let (each, rest) = (items.len() / self.count(), items.len() % self.count());
        let start = |rank: usize| rank * each + rank.min(rest);
        &items[start(self.rank())..start(self.rank() + 1)]
    }

    /// Replaces each value with its sum over the ranks, which must all call it with equally many.
    pub fn sum(&self, values: &mut [f64]) -> Result<()> {
        if self.count() == 1 {
            return Ok(());
        }
        let messages =
            self.meet(Purpose::Sum, values.iter().flat_map(|value| value.to_le_bytes()).collect())?;
        if let Some(other) = messages.iter().position(|message| message.len() != messages[0].len()) {
            let [first, own] = [0, other].map(|rank| messages[rank].len() / size_of::<f64>());
            return Err(failure(format!("sum: rank 0 has {first} values, but rank {other} has {own}")));
        }
        for (index, value) in values.iter_mut().enumerate() {
            *value = messages.iter().map(|message| f64::from_le_bytes(message.as_chunks().0[index])).sum();
        }
        Ok(())
    }

    /// Exchanges a message with every rank, if all are here for the same purpose.
    pub(crate) fn meet(&self, purpose: Purpose, message: Vec<u8>) -> Result<Vec<Vec<u8>>> {
        match &self.0 {
            Some(job) => job.meet(purpose, message),
            None => Ok(vec![message]),
        }
    }

    /// Sums floats in bulk. It must follow a meeting from which all ranks know how many.
    pub(crate) fn sum_agreed(&self, values: &mut [f32]) -> Result<()> {
        self.0.as_ref().map_or(Ok(()), |job| job.transport.sum(values))
    }

    /// Leaves the job. The error of any rank that waits for this one gives `reason`.
    pub(crate) fn leave(&self, reason: &str) -> Result<()> {
        self.meet(Purpose::Leave, reason.into()).map(drop)
    }
}

impl Job {
    fn meet(&self, purpose: Purpose, mut message: Vec<u8>) -> Result<Vec<Vec<u8>>> {
        let mut ended = self.ended.lock();
        ended.clone().map_or(Ok(()), Err)?;
        message.push(purpose as u8);
        let messages = self.transport.gather(&message).and_then(without_purposes);
        *ended = match &messages {
            Err(error) => Some(error.clone()),
            Ok(_) => (purpose == Purpose::Leave).then(|| failure("this rank has left the job".into())),
        };
        messages
    }
}

fn without_purposes(mut messages: Vec<Vec<u8>>) -> Result<Vec<Vec<u8>>> {
    let purposes: Vec<_> = messages.iter_mut().map(Vec::pop).collect();
    let mut leaving = (0..purposes.len()).filter(|&rank| purposes[rank] == Some(Purpose::Leave as u8));
    if let Some(rank) = leaving.clone().find(|&rank| !messages[rank].is_empty()) {
        return Err(failure(format!("rank {rank}: {}", String::from_utf8_lossy(&messages[rank]))));
    }
    match (purposes.iter().position(|&purpose| purpose != purposes[0]), leaving.next()) {
        (None, _) => Ok(messages),
        (Some(_), Some(rank)) => Err(failure(format!("rank {rank} has ended before the others"))),
        (Some(rank), None) => {
            Err(failure(format!("ranks 0 and {rank} are at different calls; all must make the same ones")))
        }
    }
}

pub(crate) fn failure(message: String) -> Error {
    Error::new(ErrorKind::Ranks, message)
}

impl Drop for Job {
    fn drop(&mut self) {
        if self.transport.is_dropped_in_step() {
            let reason = if std::thread::panicking() { "it panicked" } else { "" };
            _ = self.meet(Purpose::Leave, reason.into());
        }
    }
}

impl fmt::Debug for Ranks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ranks").field("rank", &self.rank()).field("count", &self.count()).finish()
    }
}
