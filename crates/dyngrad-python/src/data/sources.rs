//! Files as Python names them, and the readers' errors as Python words them.

use std::path::PathBuf;

use dyngrad_data::{Error, Source};
use pyo3::exceptions::{PyOSError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyString;

/// The command's flags, which the readers' messages name, and what stands for each here.
const OPTIONS: [(&str, &str); 7] = [
    ("name the column in --categorical or --ignore", "read the column with `texts`"),
    ("--decimal-comma", "`decimal_comma=True`"),
    ("--edge-columns", "`edge_columns`"),
    ("--format", "the format"),
    ("--graph-column", "`graph_column`"),
    ("--id-column", "`id_column`"),
    ("--split-column", "`split_column`"),
];

/// A path, or all that an open file held.
pub(super) enum File {
    Path(PathBuf),
    Contents { name: String, bytes: PyBackedBytes },
}

impl File {
    pub(super) fn of(object: &Bound<'_, PyAny>) -> PyResult<Self> {
        if object.is_instance_of::<PyString>() || object.hasattr("__fspath__")? {
            return object.extract().map(Self::Path);
        }
        let kind = object.get_type().name()?;
        if !object.hasattr("read")? {
            return Err(PyTypeError::new_err(format!("expected a path or an open file, but found {kind}")));
        }
        let name = object.getattr_opt("name")?.and_then(|name| name.extract().ok());
        let mut contents = object.call_method0("read")?;
        if let Ok(text) = contents.cast::<PyString>() {
            contents = text.encode_utf8()?.into_any();
        }
        Ok(Self::Contents { name: name.unwrap_or_else(|| format!("<{kind}>")), bytes: contents.extract()? })
    }

    pub(super) fn source(&self) -> Result<Source, Error> {
        match self {
            Self::Path(path) => Source::open(path),
            Self::Contents { name, bytes } => Source::read(name, &bytes[..]),
        }
    }
}

/// Does `work` while other threads run.
pub(super) fn reading<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T, Error> + Send,
) -> PyResult<T> {
    py.detach(work).map_err(|error| match error.os_code() {
        Some(code) => os_error(py, code, error.name()).unwrap_or_else(|failure| failure),
        None => PyValueError::new_err(error.reworded(in_python_terms).to_string()),
    })
}

/// `OSError` picks its subclass by the number. The message is the one that `open` would give.
fn os_error(py: Python<'_>, code: i32, file: &str) -> PyResult<PyErr> {
    let cause = py.import("os")?.call_method1("strerror", (code,))?.unbind();
    Ok(PyOSError::new_err((code, cause, file.to_owned())))
}

fn in_python_terms(cause: String) -> String {
    OPTIONS.iter().fold(cause, |cause, (flag, option)| cause.replace(flag, option))
}

/// The one of `formats` that is called `asked`.
pub(super) fn format_named<F: Copy>(
    asked: Option<&str>,
    formats: &[F],
    name: fn(F) -> &'static str,
) -> PyResult<Option<F>> {
    let find = |asked| {
        formats.iter().copied().find(|&format| name(format) == asked).ok_or_else(|| {
            let names: Vec<_> = formats.iter().map(|&format| name(format)).collect();
            PyValueError::new_err(format!("the format is {asked:?}; expected one of {}", names.join(", ")))
        })
    };
    asked.map(find).transpose()
}
