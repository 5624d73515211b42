//! The layers: what is read of them, and each thing that is written from that.

mod classes;
mod construction;
mod extension;
mod manual;
mod model;
mod runtime;

pub use classes::classes;
pub use extension::{extension, units};
pub use manual::table;
pub use model::find;
pub use runtime::{runtime, runtime_units};
