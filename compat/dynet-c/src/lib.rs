//! `libdynet_c`: DyNet's C API. `docs/c-api.md` is its manual.
//!
//! **Internal:** only the C interface is stable.
//!
//! Each header is a table under `api/`, from which both the exported functions and the header's text are made.

#![expect(unsafe_code, reason = "a foreign interface")]

mod api;
mod arguments;
mod declare;
mod graphs;
mod handles;
mod header;
mod objects;
mod operands;
mod outputs;
mod rnns;
mod status;

pub use api::headers;
