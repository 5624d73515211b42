//! Settings that are one of a few, which parse from their names in Python.

use crate::{Result, fail};

/// The one of `choices` that has this `name`.
pub(super) fn named<T: Copy>(name: &str, choices: &[(&str, T)]) -> Result<T> {
    match choices.iter().find(|(own, _)| *own == name) {
        Some(&(_, choice)) => Ok(choice),
        None => fail!(Usage, "{name:?} is not one of {:?}", Vec::from_iter(choices.iter().map(|it| it.0))),
    }
}
