//! All that a program can call, by its name in Python. Most operations and layers are generated from the library's
//! definitions, as Python's bindings are.

mod arrays;
mod control;
#[rustfmt::skip]
mod generated_layers;
#[rustfmt::skip]
mod generated_operations;
#[rustfmt::skip]
mod generated_units;
mod indexing;
mod layers;
mod messages;
mod prelude;
mod settings;
mod sizes;
mod topologies;

use dyngrad::{Device, Error, Result, fail, host};

use crate::interpreter::{Function, Tables, entry};
use crate::program::StoredLayer;
use crate::value::Layer;
use settings::Settings;

pub(crate) fn find(name: &str) -> Option<Function> {
    // A request must not change the model.
    if name == "track" {
        return None;
    }
    let families = [
        generated_operations::find,
        generated_layers::find,
        arrays::find,
        indexing::find,
        sizes::find,
        topologies::find,
        messages::find,
        layers::find,
        control::find,
    ];
    families.iter().find_map(|find| find(name))
}

/// The layer in Rust, around the weights in the file.
pub(crate) fn layer(device: &Device, stored: &StoredLayer, tables: &Tables) -> Result<Layer> {
    let StoredLayer { class, settings, weights } = stored;
    let build = || {
        let settings = Settings { args: settings, tables };
        let member = |(name, &number): (&String, _)| {
            Ok((format!("{}/{name}", settings.name()?), entry(&tables.weights, "weight", number)?.clone()))
        };
        let collection =
            host::modules::gather(device, 0, weights.iter().map(member).collect::<Result<_>>()?, None)?;
        match generated_layers::build(class, &collection, &settings)? {
            Some(layer) => Ok(layer),
            None => match layers::build(class, &collection, &settings)? {
                Some(layer) => Ok(layer),
                None => fail!(File, "this release lacks it"),
            },
        }
    };
    build().map_err(|error| Error::new(error.kind(), format!("the layer {class:?}: {}", error.message())))
}
