//! Written by tools/generate.py from the recurrent units in `dyngrad::nn`. Do not edit.

use super::prelude::*;

/// A network of the unit that the settings name, if there is one.
pub(super) fn network_of<N: Network>(collection: &Parameters, settings: &Settings<'_>) -> Result<Option<N>> {
    match settings.unit()?.as_str() {
        "simple_rnn" => {
            let unit = nn::SimpleRnn::new();
            let unit = if settings.is_given("auxiliary")? { unit.with_auxiliary(settings.count("auxiliary")?) } else { unit };
            N::new(collection, settings, unit).map(Some)
        }
        "gru" => {
            let unit = nn::Gru::new();
            let unit = if settings.flag("reset_after")? { unit.with_reset_after() } else { unit };
            N::new(collection, settings, unit).map(Some)
        }
        "lstm" => {
            let unit = nn::Lstm::new();
            let unit = unit.with_forget_bias(settings.number("forget_bias")?);
            let unit = if settings.flag("layer_norm")? { unit.with_layer_norm() } else { unit };
            N::new(collection, settings, unit).map(Some)
        }
        "coupled_lstm" => {
            let unit = nn::CoupledLstm::new();
            N::new(collection, settings, unit).map(Some)
        }
        "fast_lstm" => {
            let unit = nn::FastLstm::new();
            N::new(collection, settings, unit).map(Some)
        }
        _ => Ok(None),
    }
}
