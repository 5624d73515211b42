//! The line that starts a record: `#Parameter# /w {2,3} 97 ZERO_GRAD`.

use std::fmt;

use crate::base::file::Attempt;
use crate::base::shape::checked_len;
use crate::io::lines::excerpt;

const DENSE: &str = "#Parameter#";
const TABLE: &str = "#LookupParameter#";
const NO_GRADIENT: &str = "ZERO_GRAD";
const GRADIENT: &str = "FULL_GRAD";

#[derive(Debug)]
pub(super) struct Header {
    pub is_table: bool,
    pub name: String,
    pub dims: Vec<usize>,
    /// The length of the lines that follow.
    pub bytes: u64,
    pub has_gradient: bool,
}

impl Header {
    pub(super) fn parse(line: &str) -> Attempt<Self> {
        let header =
            Self::from_fields(&line.split_ascii_whitespace().collect::<Vec<_>>()).ok_or_else(|| {
                format!(
                    "expected a header like \"{DENSE} /w {{2,3}} 97 {NO_GRADIENT}\", but found {}",
                    excerpt(line)
                )
            })?;
        checked_len(&header.dims).map_err(|cause| format!("{}: {cause}", header.subject()))?;
        Ok(header)
    }

    fn from_fields(fields: &[&str]) -> Option<Self> {
        let ([kind @ (DENSE | TABLE), name, dims, bytes], flag) = fields.split_first_chunk()? else {
            return None;
        };
        let has_gradient = match flag {
            [NO_GRADIENT] => false,
            // The oldest files have no flag.
            [GRADIENT] | [] => true,
            _ => return None,
        };
        let extents = dims.strip_prefix('{')?.strip_suffix('}')?.split_terminator(',');
        let dims = extents.map(|extent| extent.parse().ok()).collect::<Option<_>>()?;
        Some(Self {
            is_table: *kind == TABLE,
            name: (*name).to_owned(),
            dims,
            bytes: bytes.parse().ok()?,
            has_gradient,
        })
    }

    /// The numbers in each line.
    pub(super) fn count(&self) -> usize {
        self.dims.iter().product()
    }

    /// What messages call the record.
    pub(super) fn subject(&self) -> String {
        format!("{} {:?}", kind_name(self.is_table), self.name)
    }
}

impl fmt::Display for Header {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.is_table { TABLE } else { DENSE };
        let flag = if self.has_gradient { GRADIENT } else { NO_GRADIENT };
        write!(f, "{kind} {} {} {} {flag}", self.name, dims_text(&self.dims), self.bytes)
    }
}

pub(super) fn kind_name(is_table: bool) -> &'static str {
    if is_table { "table" } else { "parameter" }
}

pub(super) fn dims_text(dims: &[usize]) -> String {
    format!("{{{}}}", dims.iter().map(usize::to_string).collect::<Vec<_>>().join(","))
}
