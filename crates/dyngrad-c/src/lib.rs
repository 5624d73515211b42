//! `libdyngrad_c`: runs exported models from C. `docs/c-runtime.md` is its manual.
//!
//! **Internal:** only the C interface is stable. `include/dyngrad.h` declares it, and states what each function needs
//! of its caller.

#![expect(unsafe_code, reason = "a foreign interface")]

mod api;
mod errors;
mod pointers;
mod ports;
mod requests;
mod results;
mod tensors;
