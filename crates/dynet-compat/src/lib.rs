//! DyNet's conventions over dyngrad: how collections name their parameters, and how they are saved and loaded.
//!
//! **Internal:** this crate has no stable interface. Depend on `dyngrad` instead.
//!
//! Shapes here are DyNet's column-major `dims`. The native parameter has them reversed, which is the same memory.

#![forbid(unsafe_code)]

mod builders;
mod collection;
mod files;

pub use builders::{Builder, SequenceKind, TreeKind};
pub use collection::Collection;
pub use dyngrad::internal::dynet::Member;
pub use files::{populate_member, save_member};

fn usage_error(message: String) -> dyngrad::Error {
    dyngrad::internal::error(dyngrad::ErrorKind::Usage, message)
}
