//! Layers: parameters together with the operations that use them.

mod linear;

pub use linear::Linear;
