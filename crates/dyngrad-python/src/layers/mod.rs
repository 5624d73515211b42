//! `dyngrad._native.layers`: the library's layers, each built in a `Collection`, for the classes of `dyngrad.nn`.

mod by_hand;
mod features;
#[rustfmt::skip]
mod generated;
#[rustfmt::skip]
mod generated_units;
mod network;
mod prelude;
mod recurrent;
mod relations;
mod settings;
mod state;

pub(crate) use generated::layers_module;
