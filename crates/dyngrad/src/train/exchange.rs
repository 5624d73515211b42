//! What the trainers of several ranks tell one another.

use std::hash::BuildHasher;

use dyngrad_kernels::Rows;
use parking_lot::MutexGuard;
use rustc_hash::FxBuildHasher;

use super::Trainer;
use crate::base::error::Result;
use crate::ranks::{Purpose, Ranks, failure};
use crate::store::Gradient;
use crate::store::Parameter;

/// Gradients of fewer floats are summed together, since each message has a delay of its own.
const FEWEST_ALONE: usize = 1 << 14;
const MOST_AT_ONCE: usize = 1 << 20;
/// Stands in a message for the number of entries of a gradient that is whole.
const DENSE: u32 = u32::MAX;

/// A rank's seed, the shapes of its parameters in short, and what it has pinned.
type Introduction = (u64, u64, Vec<(String, String)>);

impl Trainer {
    /// Trains together with the other `ranks`, which must all call this with the same model and
    /// [pinned](Self::with_pinned) values, and then take the same steps.
    ///
    /// Every rank gets the weights and the seed of rank 0. From then on, a step first adds up the gradients of all
    /// ranks, so divide each rank's loss by the size of the whole batch. It covers the parameters that any rank has
    /// reached. Of a table, only the entries that were looked up are sent.
    /// Each rank has random draws of its own, and keeps its own running statistics.
    pub fn with_ranks(mut self, ranks: &Ranks) -> Result<Self> {
        self.ranks = ranks.clone();
        if ranks.count() == 1 {
            return Ok(self);
        }
        let parameters: Vec<_> = self.parameters.iter().collect();
        let own: Introduction = (self.progress.seed, layout(&parameters), self.pinned.clone());
        let garbled = |cause: serde_json::Error| failure(format!("with_ranks: {cause}"));
        let messages = ranks.meet(Purpose::Join, serde_json::to_vec(&own).map_err(garbled)?)?;
        let all: Vec<Introduction> = messages
            .iter()
            .map(|message| serde_json::from_slice(message).map_err(garbled))
            .collect::<Result<_>>()?;
        for (rank, other) in all.iter().enumerate() {
            compare(&all[0], other)
                .map_err(|cause| failure(format!("ranks 0 and {rank} differ: {cause}")))?;
        }
        self.progress.seed = all[0].0;
        for parameter in parameters {
            let mut values = parameter.to_vec()?;
            if ranks.rank() > 0 {
                values.fill(0.0);
            }
            sum_all(ranks, [&mut values[..]])?;
            parameter.set(&values)?;
        }
        Ok(self)
    }

    /// Replaces each gradient with its sum over the ranks, to the same bits on all.
    pub(super) fn exchange(
        &self,
        trained: &[Parameter],
        gradients: &mut [MutexGuard<'_, Gradient>],
    ) -> Result<()> {
        let mut message = [self.steps(), layout(trained)].map(u64::to_le_bytes).concat();
        for gradient in gradients.iter_mut() {
            gradient.bring_home()?;
            let (entries, rows) = gradient.entries().unzip();
            message.extend(entries.map_or(DENSE, |entries| entries.len() as u32).to_le_bytes());
            append(&mut message, entries.unwrap_or_default(), u32::to_le_bytes);
            append(&mut message, rows.unwrap_or_default(), f32::to_le_bytes);
        }
        let messages = self.ranks.meet(Purpose::Step, message)?;
        let mut unread = check_headers(&messages)?;
        let mut dense = Vec::new();
        for gradient in gradients {
            let parts: Vec<_> =
                unread.iter_mut().map(|words| take_entries(words, gradient.entry_len())).collect();
            let Some(parts) = parts.into_iter().collect::<Option<Vec<_>>>() else {
                dense.push(gradient.dense_mut());
                continue;
            };
            gradient.clear();
            for (entries, rows) in parts.iter().filter(|(entries, _)| !entries.is_empty()) {
                let rows = Rows::new(rows, entries.len(), gradient.entry_len());
                gradient.add_to_entries(self.parameters.device().kernels(), entries, rows);
            }
        }
        sum_all(&self.ranks, dense)
    }
}

fn append<T: Copy>(message: &mut Vec<u8>, values: &[T], to_bytes: impl Fn(T) -> [u8; 4]) {
    let start = message.len();
    message.resize(start + 4 * values.len(), 0);
    message[start..]
        .as_chunks_mut()
        .0
        .iter_mut()
        .zip(values)
        .for_each(|(word, &value)| *word = to_bytes(value));
}

fn layout(parameters: &[Parameter]) -> u64 {
    FxBuildHasher.hash_one(parameters.iter().map(|own| (own.shape(), own.is_table())).collect::<Vec<_>>())
}

fn compare(
    (_, layout, pinned): &Introduction,
    (_, other_layout, other_pinned): &Introduction,
) -> Result<(), String> {
    for (name, _) in pinned.iter().chain(other_pinned) {
        let [first, other] = [pinned, other_pinned]
            .map(|all| all.iter().find(|(own, _)| own == name).map_or("not pinned", |(_, value)| value));
        if first != other {
            return Err(format!("{name} is {first} on one and {other} on the other"));
        }
    }
    if layout == other_layout { Ok(()) } else { Err("their parameters have other shapes".into()) }
}

/// Returns the words after each message's count of steps and its layout.
fn check_headers(messages: &[Vec<u8>]) -> Result<Vec<&[[u8; 4]]>> {
    let header = |rank: usize| [0, 1].map(|at| u64::from_le_bytes(messages[rank].as_chunks().0[at]));
    let [steps, layout] = header(0);
    for (rank, [own_steps, own_layout]) in (0..messages.len()).map(header).enumerate() {
        if own_steps != steps {
            let advice = "all must load the same checkpoint";
            return Err(failure(format!(
                "rank 0 has taken {steps} steps, but rank {rank} {own_steps}; {advice}"
            )));
        } else if own_layout != layout {
            return Err(failure(format!("ranks 0 and {rank} train different parameters")));
        }
    }
    Ok(messages.iter().map(|message| &message.as_chunks().0[4..]).collect())
}

/// The entries and rows of a message's next gradient, unless that is whole.
fn take_entries(words: &mut &[[u8; 4]], entry_len: usize) -> Option<(Vec<u32>, Vec<f32>)> {
    let count = Some(u32::from_le_bytes(*words.split_off_first()?)).filter(|&count| count != DENSE)? as usize;
    let entries = words.split_off(..count)?.iter().copied().map(u32::from_le_bytes).collect();
    Some((entries, words.split_off(..count * entry_len)?.iter().copied().map(f32::from_le_bytes).collect()))
}

fn sum_all<'a>(ranks: &Ranks, arrays: impl IntoIterator<Item = &'a mut [f32]>) -> Result<()> {
    let mut small = Vec::new();
    for array in arrays {
        match array.len() {
            ..FEWEST_ALONE => small.push(array),
            _ => array.chunks_mut(MOST_AT_ONCE).try_for_each(|piece| ranks.sum_agreed(piece))?,
        }
    }
    for group in small.chunks_mut(MOST_AT_ONCE / FEWEST_ALONE) {
        let mut joined = group.iter().map(|array| &**array).collect::<Vec<_>>().concat();
        ranks.sum_agreed(&mut joined)?;
        for array in group.iter_mut().rev() {
            array.copy_from_slice(&joined[joined.len() - array.len()..]);
            joined.truncate(joined.len() - array.len());
        }
    }
    Ok(())
}
