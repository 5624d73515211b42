//! Makes an `Rnn` or a `BiRnn` of any unit.

use dyngrad::nn;
use pyo3::prelude::*;

use super::settings::Settings;
use crate::errors::OrRaise;
use crate::model::collection::Collection;

pub(super) trait Network: Sized {
    fn new(collection: &Collection, settings: &Settings<'_>, unit: impl nn::Unit) -> PyResult<Self>;
}

/// The two have like methods, but share no trait.
macro_rules! networks {
    ($($network:ty),+) => {$(
        impl Network for $network {
            fn new(collection: &Collection, settings: &Settings<'_>, unit: impl nn::Unit) -> PyResult<Self> {
                let cell_dropout = settings.is_given("cell_dropout")?.then(|| settings.rate("cell_dropout"));
                Ok(Self::new(collection, &settings.name()?, unit, &settings.sizes()?)
                    .or_raise()?
                    .with_dropout(settings.rate("dropout")?, settings.rate("hidden_dropout")?)
                    .with_cell_dropout(cell_dropout.transpose()?.unwrap_or(0.0))
                    .with_weight_noise(settings.not_negative("weight_noise")?))
            }
        }
    )+};
}

networks!(nn::Rnn, nn::BiRnn);
