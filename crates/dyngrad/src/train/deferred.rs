//! A step that a GPU has taken without the host. Only the next learns whether it was clipped, or its gradients were bad.

use std::sync::OnceLock;

use dyngrad_gpu::Verdict;
use parking_lot::Mutex;

use super::Trainer;
use crate::base::error::{Error, ErrorKind, Result};
use crate::store::Parameter;

pub(super) struct DeferredStep {
    verdict: Mutex<Option<Verdict>>,
    outcome: OnceLock<Result<(Vec<f64>, f32)>>,
    /// The parameters, in the order of their sums of squares.
    covered: Vec<Parameter>,
}

/// The first of the sums of `squares` that is not finite, and a word for its gradient.
pub(super) fn first_fault(squares: &[f64]) -> Option<(usize, &'static str)> {
    let bad = squares.iter().position(|sum| !sum.is_finite())?;
    Some((bad, if squares[bad].is_nan() { "NaN" } else { "infinite" }))
}

impl DeferredStep {
    pub(super) fn new(verdict: Verdict, covered: Vec<Parameter>) -> Self {
        Self { verdict: Some(verdict).into(), outcome: OnceLock::new(), covered }
    }

    /// Waits for the sums of squares, and the factor that the gradients got.
    fn outcome(&self) -> &Result<(Vec<f64>, f32)> {
        self.outcome.get_or_init(|| {
            self.verdict.lock().take().expect("it is read once").read().map_err(Error::of_gpu)
        })
    }

    pub(super) fn was_clipped(&self) -> bool {
        self.outcome().as_ref().is_ok_and(|(_, factor)| (0.0..1.0).contains(factor))
    }

    fn was_skipped(&self) -> bool {
        self.outcome().as_ref().is_ok_and(|&(_, factor)| factor < 0.0)
    }

    /// Whether it was counted for a parameter, and should not have been.
    pub(super) fn has_skipped(&self, parameter: &Parameter) -> bool {
        self.was_skipped() && self.covered.iter().any(|own| own.id() == parameter.id())
    }
}

impl Trainer {
    /// Gives the error of the last step, if a GPU took that and found a gradient infinite or NaN. It waits for that step, and
    /// otherwise does nothing. Without this call, the next step reports it.
    #[track_caller]
    pub fn check_last_step(&mut self) -> Result<()> {
        let location = std::panic::Location::caller();
        self.settle();
        self.progress.unreported.take().map_or(Ok(()), |error| Err(error.during("check_last_step", location)))
    }

    /// Puts the counts right for a deferred step, and keeps its error to report.
    pub(super) fn settle(&mut self) {
        let Some(step) = self.progress.deferred.take() else { return };
        let progress = &mut self.progress;
        progress.clipped_steps = progress.clipped_steps.saturating_add(step.was_clipped().into());
        for parameter in step.covered.iter().filter(|_| step.was_skipped()) {
            progress.own_steps.entry(parameter.id()).and_modify(|steps| *steps -= 1);
        }
        let describe = |(bad, fault): (usize, &str)| {
            let (name, number) = (self.parameters.full_name(&step.covered[bad]), progress.steps);
            Error::new(
                ErrorKind::NotFinite,
                format!("the gradient of {name:?} was {fault} in step {number}, which changed no parameter"),
            )
        };
        let error = step
            .outcome()
            .as_ref()
            .map_or_else(|error| Some(error.clone()), |(squares, _)| first_fault(squares).map(describe));
        progress.unreported = progress.unreported.take().or(error);
    }
}
