//! What the trainers' classes wrap.

use std::path::PathBuf;

use dynet_compat::{Result, Rule, Trainer, fail};
use parking_lot::Mutex;
use pyo3::prelude::*;

use super::arguments::{Sizes, loose};
use super::errors::OrRaise;
use super::model::Model;
use super::threads::released;

#[pyclass(frozen, name = "_Updater", module = "_dynet")]
pub(super) struct Updater(Mutex<Trainer>);

/// From a class's name and its constructor's numbers.
fn rule(class: &str, settings: &[f32]) -> Result<Rule> {
    Ok(match (class, settings) {
        ("SimpleSGDTrainer", &[rate]) => Rule::Sgd { rate },
        ("CyclicalSGDTrainer", &[min, max, step_size, gamma]) => {
            Rule::Cyclical { min, max, step_size, gamma }
        }
        ("MomentumSGDTrainer", &[rate, momentum]) => Rule::Momentum { rate, momentum },
        ("AdagradTrainer", &[rate, eps]) => Rule::Adagrad { rate, eps },
        ("AdadeltaTrainer", &[eps, rho]) => Rule::Adadelta { eps, rho },
        ("RMSPropTrainer", &[rate, eps, rho]) => Rule::RmsProp { rate, eps, rho },
        ("AdamTrainer", &[rate, first, second, eps]) => Rule::Adam { rate, betas: [first, second], eps },
        ("AmsgradTrainer", &[rate, first, second, eps]) => {
            Rule::Amsgrad { rate, betas: [first, second], eps }
        }
        _ => fail!(Usage, "there is no such trainer with {} settings", settings.len()),
    })
}

#[pymethods]
impl Updater {
    #[new]
    fn new(model: &Model, index: usize, class_name: &str, settings: Vec<f32>) -> PyResult<Self> {
        let collection = model.collection(index)?;
        Ok(Self(
            rule(class_name, &settings)
                .and_then(|rule| Trainer::new(&collection, rule))
                .or_raise(class_name)?
                .into(),
        ))
    }

    fn update(&self, py: Python<'_>) -> PyResult<()> {
        released(py, || self.0.lock().update()).or_raise("update")
    }

    fn update_subset(
        &self,
        py: Python<'_>,
        #[pyo3(from_py_with = loose)] dense: Sizes,
        #[pyo3(from_py_with = loose)] tables: Sizes,
    ) -> PyResult<()> {
        released(py, || self.0.lock().update_subset(&dense, &tables)).or_raise("update_subset")
    }

    fn restart(&self) {
        self.0.lock().restart();
    }

    fn status(&self) -> String {
        self.0.lock().status()
    }

    fn rate(&self) -> f32 {
        self.0.lock().rate()
    }

    fn set_rate(&self, rate: f32) -> PyResult<()> {
        self.0.lock().set_rate(rate).or_raise("learning_rate")
    }

    fn clip_threshold(&self) -> f32 {
        self.0.lock().clip_threshold()
    }

    fn set_clip_threshold(&self, threshold: f32) -> PyResult<()> {
        self.0.lock().set_clip_threshold(threshold).or_raise("set_clip_threshold")
    }

    fn set_sparse_updates(&self, sparse: bool) {
        self.0.lock().set_sparse_updates(sparse);
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        released(py, || self.0.lock().save(&path)).or_raise("pickle")
    }

    fn load(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        released(py, || self.0.lock().load(&path)).or_raise("unpickle")
    }
}
