//! Reading text and writing files as the engine does.

pub use crate::base::atomic::{PARTIAL_PREFIX, write_atomically};
pub use crate::io::{Exported, SCALES_PREFIX, TRAINER_PREFIX, decoded, for_each_line};
