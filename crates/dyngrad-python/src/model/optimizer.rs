//! The library's optimisers and schedules, from the classes in `dyngrad.optim`.

use dyngrad::host;
use pyo3::exceptions::PyTypeError;
use pyo3::inspect::PyStaticExpr;
use pyo3::prelude::*;

use crate::counts::Count;
use crate::errors::OrRaise;
use crate::hints::hint;

pub(super) struct Optimizer(pub(super) dyngrad::Optimizer);

pub(super) fn check_class(object: &Bound<'_, PyAny>, expected: &str) -> PyResult<()> {
    if !object.is_instance(&object.py().import("dyngrad.optim")?.getattr(expected)?)? {
        return Err(PyTypeError::new_err(format!(
            "expected a dyngrad.optim.{expected}, but found {}",
            object.repr()?
        )));
    }
    Ok(())
}

/// Which of its kind a class is, or a class that it derives from.
fn kind(object: &Bound<'_, PyAny>, expected: &str) -> PyResult<String> {
    check_class(object, expected)?;
    object.getattr("_kind")?.extract()
}

impl FromPyObject<'_, '_> for Optimizer {
    type Error = PyErr;

    const INPUT_TYPE: PyStaticExpr = hint!("Optimizer");

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let (kind, number) = (kind(&object, "Optimizer")?, |name| object.getattr(name)?.extract::<f32>());
        let rate = number("rate")?;
        let mut optimizer = match kind.as_str() {
            "sgd" => dyngrad::Optimizer::sgd(rate),
            "momentum" => dyngrad::Optimizer::momentum(rate, number("momentum")?),
            "rmsprop" => dyngrad::Optimizer::rmsprop(rate).with_rho(number("rho")?),
            "adadelta" => dyngrad::Optimizer::adadelta(rate).with_rho(number("rho")?),
            "adagrad" => dyngrad::Optimizer::adagrad(rate),
            "adam" => dyngrad::Optimizer::adam(rate),
            "adamw" => dyngrad::Optimizer::adamw(rate, number("weight_decay")?),
            "amsgrad" => dyngrad::Optimizer::amsgrad(rate),
            _ => return Err(PyTypeError::new_err("Optimizer is only a base; choose one of its subclasses")),
        };
        if let Some(betas) = object.getattr_opt("betas")? {
            let [first, second] = betas.extract()?;
            optimizer = optimizer.with_betas(first, second);
        }
        if let Some(epsilon) = object.getattr_opt("epsilon")? {
            optimizer = optimizer.with_epsilon(epsilon.extract()?);
        }
        Ok(Self(optimizer.with_l2(number("l2")?)))
    }
}

pub(super) struct Schedule(pub(super) dyngrad::Schedule);

impl FromPyObject<'_, '_> for Schedule {
    type Error = PyErr;

    const INPUT_TYPE: PyStaticExpr = hint!("Schedule");

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let (kind, number) = (kind(&object, "Schedule")?, |name| object.getattr(name)?.extract::<f32>());
        let count = |name| PyResult::Ok(object.getattr(name)?.extract::<Count>()?.0 as u64);
        let schedule = match kind.as_str() {
            "linear" => dyngrad::Schedule::linear(count("steps")?, number("end")?),
            "cosine" => dyngrad::Schedule::cosine(count("steps")?, number("end")?),
            "exponential" => dyngrad::Schedule::exponential(count("steps")?, number("gamma")?),
            "inverse_sqrt" => dyngrad::Schedule::inverse_sqrt(count("steps")?),
            "cyclical" => dyngrad::Schedule::cyclical(
                object.getattr("steps")?.extract()?,
                number("low")?,
                number("gamma")?,
            ),
            _ => dyngrad::Schedule::constant(),
        };
        let schedule = schedule.with_warmup(count("warmup")?).with_hold(count("hold")?);
        host::checks::check_schedule(&schedule).or_raise().map(|()| Self(schedule))
    }
}

#[pyfunction]
pub(super) fn check_optimizer(optimizer: Optimizer) -> PyResult<()> {
    host::checks::check_optimizer(optimizer.0).or_raise()
}

#[pyfunction]
pub(super) fn schedule_factor(schedule: Schedule, steps: Count) -> f32 {
    schedule.0.factor(steps.0 as u64)
}
