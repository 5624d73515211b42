//! Early stopping and the plateau schedule, from the classes in `dyngrad.optim`.

use dyngrad::host;
use pyo3::inspect::PyStaticExpr;
use pyo3::prelude::*;

use super::optimizer::check_class;
use crate::counts::Count;
use crate::errors::OrRaise;
use crate::hints::hint;

pub(super) struct EarlyStopping(pub(super) dyngrad::EarlyStopping);

pub(super) struct Plateau(pub(super) dyngrad::Plateau);

fn count(object: &Bound<'_, PyAny>, name: &str) -> PyResult<u64> {
    Ok(object.getattr(name)?.extract::<Count>()?.0 as u64)
}

impl FromPyObject<'_, '_> for EarlyStopping {
    type Error = PyErr;

    const INPUT_TYPE: PyStaticExpr = hint!("EarlyStopping");

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        check_class(&object, "EarlyStopping")?;
        let rule = dyngrad::EarlyStopping::new(count(&object, "patience")?);
        Ok(Self(rule.with_min_delta(object.getattr("min_delta")?.extract()?)))
    }
}

impl FromPyObject<'_, '_> for Plateau {
    type Error = PyErr;

    const INPUT_TYPE: PyStaticExpr = hint!("Plateau");

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        check_class(&object, "Plateau")?;
        let number = |name| object.getattr(name)?.extract::<f32>();
        let rule = dyngrad::Plateau::new(count(&object, "patience")?, number("factor")?)
            .with_threshold(number("threshold")?)
            .with_cooldown(count(&object, "cooldown")?);
        Ok(Self(rule.with_min_scale(number("min_scale")?)))
    }
}

#[pyfunction]
pub(super) fn check_early_stopping(rule: EarlyStopping) -> PyResult<()> {
    host::checks::check_early_stopping(&rule.0).or_raise()
}

#[pyfunction]
pub(super) fn check_plateau(rule: Plateau) -> PyResult<()> {
    host::checks::check_plateau(&rule.0).or_raise()
}
