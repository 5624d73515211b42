//! What a cell keeps for one state of all that its function reads.

use std::sync::OnceLock;

use dyngrad::host::cells::Compiler;
use parking_lot::Mutex;

use super::guards::Guards;

pub(super) const HAS_EFFECTS: &str = "it changes a list, a dict or another object";

/// A function in one state of all that it reads.
pub(super) struct Variant {
    pub serial: u64,
    pub guards: Guards,
    /// Or why the function has to be called.
    pub compiler: Result<Compiler, String>,
    /// That of all its traces.
    pub form: Mutex<Option<Container>>,
    /// Why a call was not compiled, where only this side could see that.
    pub fault: OnceLock<&'static str>,
}

/// What holds a function's results.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Container {
    Single,
    Tuple,
    List,
}
