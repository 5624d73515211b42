//! Takes back what a failed backward pass has added to the parameters' gradients.

use super::Parameter;
use super::Processor;
use super::gradient::SavedGradient;
use crate::base::error::Result;

/// The gradients as they were before a pass.
pub(crate) struct Rollback<'a> {
    saved: Vec<(&'a Parameter, SavedGradient)>,
    /// Whether none was left out.
    pub is_whole: bool,
}

impl<'a> Rollback<'a> {
    /// An empty gradient costs nothing to note. The others are copied, if they have at most `most_floats` in all.
    pub(crate) fn new(parameters: impl Iterator<Item = &'a Parameter>, most_floats: usize) -> Result<Self> {
        let (mut saved, mut in_use, mut floats) = (Vec::new(), Vec::new(), 0);
        for parameter in parameters {
            let gradient = parameter.storage().gradient();
            if gradient.is_reached() {
                floats += gradient.floats_in_use();
                in_use.push(parameter);
            } else {
                saved.push((parameter, SavedGradient::default()));
            }
        }
        let is_whole = floats <= most_floats;
        for parameter in in_use.into_iter().filter(|_| is_whole) {
            saved.push((parameter, parameter.storage().gradient().save()?));
        }
        Ok(Self { saved, is_whole })
    }

    pub(crate) fn apply(self, processor: &Processor) {
        for (parameter, saved) in self.saved {
            parameter.storage().gradient().restore(&processor.cpu, &saved);
        }
    }
}
