//! The gradients in a checkpoint that was saved between a backward pass and its step.

use dyngrad_kernels::Rows;

use super::Trainer;
use crate::base::file::Attempt;
use crate::io::{TensorReader, TensorWriter};
use crate::store::Parameter;

const VALUES: &str = "gradient";
const ENTRIES: &str = "gradient_entries";

/// A parameter's gradient from a file.
pub(super) struct PendingGradient {
    parameter: Parameter,
    /// The entries of a table that `values` has rows for, unless it is whole.
    entries: Option<Vec<u32>>,
    values: Vec<f32>,
}

impl Trainer {
    pub(super) fn write_gradient(&self, parameter: &Parameter, file: &mut TensorWriter) -> Attempt {
        let mut gradient = parameter.storage().gradient();
        if !gradient.is_reached() {
            return Ok(());
        }
        if self.ranks.count() > 1 {
            return Err(format!(
                "parameter {:?} has a gradient, and one rank cannot save those of the others; save after the step",
                self.parameters.local_name(parameter)
            )
            .into());
        }
        gradient.bring_home()?;
        let key = self.key_for(VALUES, parameter);
        let Some((entries, rows)) = gradient.entries() else {
            return file.add_floats(&key, parameter.shape(), &gradient.to_vec()?);
        };
        file.add_indices(&self.key_for(ENTRIES, parameter), entries);
        file.add_floats(&key, &[entries.len(), gradient.entry_len()], rows)
    }

    pub(super) fn read_gradient(
        &self,
        parameter: &Parameter,
        file: &TensorReader<'_>,
    ) -> Attempt<Option<PendingGradient>> {
        let [key, entries_key] = [VALUES, ENTRIES].map(|part| self.key_for(part, parameter));
        // A step adds up the ranks' gradients, so only one may have it.
        if !file.has(&key) || self.ranks.rank() > 0 {
            return Ok(None);
        }
        let mut gradient = parameter.storage().gradient();
        gradient.bring_home()?;
        let entries = file.has(&entries_key).then(|| file.indices(&entries_key)).transpose()?;
        let count = parameter.shape().first().copied().unwrap_or(0);
        if let Some(entry) = entries.iter().flatten().find(|&&entry| entry as usize >= count) {
            return Err(format!("{entries_key:?} lists entry {entry}, but there are {count}").into());
        }
        let values = match &entries {
            Some(entries) => file.floats(&key, &[entries.len(), gradient.entry_len()]),
            None => file.floats(&key, parameter.shape()),
        };
        Ok(Some(PendingGradient { parameter: parameter.clone(), entries, values: values?.to_vec()? }))
    }

    /// Gives a parameter whose gradient is clear the one that was read.
    pub(super) fn restore_gradient(&self, PendingGradient { parameter, entries, values }: PendingGradient) {
        let mut gradient = parameter.storage().gradient();
        match entries {
            Some(entries) => {
                let rows = Rows::new(&values, entries.len(), gradient.entry_len());
                gradient.add_to_entries(self.parameters.device().kernels(), &entries, rows);
            }
            None => gradient.replace(Some(&values)),
        }
    }
}
