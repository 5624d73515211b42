//! Parameters for a front end whose modules own them, and for models that come from files.

use std::sync::Arc;

pub use crate::parameters::Request;
use crate::{Device, Parameter, Parameters, Result};

/// Whether a parameter has had a gradient since the last step.
pub fn is_reached(parameter: &Parameter) -> bool {
    parameter.storage().gradient().is_reached()
}

/// A collection of parameters that exist, under names of its own. Adding to it only finds members. Files of
/// formats 1 and 2 may lack those after the first `direct_count`.
pub fn gather(
    device: &Device,
    seed: u64,
    named: Vec<(String, Parameter)>,
    direct_count: Option<usize>,
) -> Result<Parameters> {
    Parameters::gathered(device, seed, named, direct_count)
}

/// What layers have asked of a [gathered](gather) collection, whether or not it had that.
pub fn requests(parameters: &Parameters) -> Vec<Request> {
    parameters.requests()
}

/// A collection that refuses to grow beyond any `most_weights`, for a model whose sizes come from a file.
pub fn limited_parameters(device: &Device, seed: u64, most_weights: Option<usize>) -> Parameters {
    Parameters::limited(device, seed, most_weights)
}

/// Whether a parameter is a running average.
pub fn is_statistic(parameter: &Parameter) -> bool {
    parameter.is_statistic()
}

/// A parameter's values without a copy, unless a decay is pending. They never change or move.
pub fn shared(parameter: &Parameter) -> Option<Arc<dyn AsRef<[f32]> + Send + Sync>> {
    parameter.storage().shared()
}
