//! `dyngrad._native.layers`: the library's layers, each built in a `Collection`, for the classes of `dyngrad.nn`.

mod by_hand;
mod features;
#[rustfmt::skip]
#[expect(clippy::too_many_arguments, reason = "a method has the arguments of its layer's, and Python's token")]
mod generated;
#[rustfmt::skip]
mod generated_units;
mod network;
mod pooling;
mod prelude;
mod recurrent;
mod relations;
mod settings;
mod state;

pub(crate) use generated::layers_module;
