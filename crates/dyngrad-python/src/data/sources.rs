//! Files as Python names them, and the keywords that say how to read them.

use std::path::PathBuf;

use dyngrad::host::checks::check_fits;
use dyngrad_data::{Error, Layout, Setting, Source};
use pyo3::exceptions::{PyMemoryError, PyOSError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyString;

fn keyword_for(setting: Setting) -> &'static str {
    match setting {
        Setting::Format => "the format",
        Setting::Separator => "`separator`",
        Setting::Header => "`header=True` or `header=False`",
        Setting::Comments => "`comments=True` or `comments=False`",
        Setting::Blank => "`not_blank` or `blank` of `read_graphs`",
        Setting::DecimalComma => "`decimal_comma=True`",
        Setting::Names => "read the column with `texts`",
        Setting::FeatureRows => "`feature_rows`",
        Setting::IdColumn => "`id_column`",
        Setting::EdgeColumns => "`edge_columns`",
        Setting::GraphColumn => "`graph_column`",
        Setting::SplitColumn => "`split_column`",
        Setting::TypeColumn => "`type_column`",
        Setting::RelationColumn => "`relation_column`",
        Setting::EndTypes => "`end_types`",
        Setting::WordColumn => "`word_column` and `sentence_column`",
        Setting::TagColumn => "`tag_column`",
    }
}

/// The keywords `separator`, `header` and `comments`.
pub(super) type LayoutKeywords = (Option<String>, Option<bool>, Option<bool>);

pub(super) fn layout_of((separator, header, comments): LayoutKeywords) -> PyResult<Layout> {
    let separator = parsed("separator", separator.as_deref(), str::parse)?;
    Ok(Layout { separator, header, comments, ..Layout::default() })
}

/// The value of a keyword, if it is given.
pub(super) fn parsed<T, E: std::fmt::Display>(
    name: &str,
    text: Option<&str>,
    parse: impl Fn(&str) -> Result<T, E>,
) -> PyResult<Option<T>> {
    let value =
        |text| parse(text).map_err(|cause| PyValueError::new_err(format!("the {name} is {text}; {cause}")));
    text.map(value).transpose()
}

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

    pub(super) fn source(&self, layout: Layout) -> Result<Source, Error> {
        let source = match self {
            Self::Path(path) => Source::open(path),
            Self::Contents { name, bytes } => Source::read(name, &bytes[..]),
        };
        Ok(source?.with_layout(layout))
    }
}

/// Fails unless there are so many bytes for each line of `source`, and for each word: about what both languages take.
pub(super) fn check_room(source: &Source, [per_line, per_word]: [usize; 2]) -> Result<(), Error> {
    let text = source.text();
    let words = if per_word == 0 { 0 } else { text.split_ascii_whitespace().count() };
    check_fits(text.lines().count() * per_line + words * per_word, 1)
        .map_err(|_| Error::of_memory(source.name()))
}

/// Does `work` while other threads run.
pub(super) fn reading<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T, Error> + Send,
) -> PyResult<T> {
    py.detach(work).map_err(|error| match error.os_code() {
        Some(code) => os_error(py, code, error.name()).unwrap_or_else(|failure| failure),
        None if error.is_memory() => PyMemoryError::new_err(error.message(keyword_for)),
        None => PyValueError::new_err(error.message(keyword_for)),
    })
}

/// `OSError` picks its subclass by the number. The message is the one that `open` would give.
fn os_error(py: Python<'_>, code: i32, file: &str) -> PyResult<PyErr> {
    let cause = py.import("os")?.call_method1("strerror", (code,))?.unbind();
    Ok(PyOSError::new_err((code, cause, file.to_owned())))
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
