//! Errors that point into a file, and the settings that they ask for.

use std::{fmt, io};

/// What a user can say about a file. Each front end has a flag or a keyword for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    /// The format of a file or folder.
    Format,
    /// What separates the fields.
    Separator,
    /// Whether a first row is a header.
    Header,
    /// Whether a line with a comment mark is a comment.
    Comments,
    /// Whether a placeholder such as `NA` is a blank.
    Blank,
    /// That numbers are written like `12,5`.
    DecimalComma,
    /// That a column holds names, and not numbers.
    Names,
    /// Whether rows of features list columns or hold values.
    FeatureRows,
    /// The column that names each node.
    IdColumn,
    /// The columns of an edge's two ends.
    EdgeColumns,
    /// The column that names each row's graph.
    GraphColumn,
    /// The column or folder that gives the split.
    SplitColumn,
    /// The column that gives each node's type.
    TypeColumn,
    /// The column that gives each edge's relation.
    RelationColumn,
    /// The types of an edge's two ends.
    EndTypes,
    /// The column of words.
    WordColumn,
    /// The column of tags.
    TagColumn,
}

/// A file that cannot be read or understood.
#[derive(Debug)]
pub struct Error {
    name: String,
    line: Option<usize>,
    cause: String,
    /// The setting that the cause goes on to name, and the words after it.
    ending: Option<(Setting, String)>,
    os_code: Option<i32>,
    is_memory: bool,
}

impl Error {
    pub(crate) fn new(name: impl ToString, line: Option<usize>, cause: impl Into<String>) -> Self {
        Self {
            name: name.to_string(),
            line,
            cause: cause.into(),
            ending: None,
            os_code: None,
            is_memory: false,
        }
    }

    pub(crate) fn of_io(name: impl ToString, cause: &io::Error) -> Self {
        let is_memory = cause.kind() == io::ErrorKind::OutOfMemory;
        Self { os_code: cause.raw_os_error(), is_memory, ..Self::new(name, None, cause.to_string()) }
    }

    /// There is not enough memory to read the file of this name.
    pub fn of_memory(name: impl ToString) -> Self {
        Self::of_io(name, &io::ErrorKind::OutOfMemory.into())
    }

    /// Whether the cause is a lack of memory.
    pub fn is_memory(&self) -> bool {
        self.is_memory
    }

    /// Goes on with the name of a setting.
    pub(crate) fn naming(self, setting: Setting) -> Self {
        self.naming_before(setting, "")
    }

    /// Goes on with the name of a setting, and then with `rest`.
    pub(crate) fn naming_before(self, setting: Setting, rest: impl Into<String>) -> Self {
        Self { ending: Some((setting, rest.into())), ..self }
    }

    /// Whether it asks for a setting that decides the types or relations.
    pub(crate) fn is_about_types(&self) -> bool {
        use Setting::{EndTypes, Format, RelationColumn, TypeColumn};
        matches!(self.ending, Some((Format | TypeColumn | RelationColumn | EndTypes, _)))
    }

    pub(crate) fn asks_for(&self, setting: Setting) -> bool {
        self.ending.as_ref().is_some_and(|own| own.0 == setting)
    }

    /// The file or folder at fault.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The operating system's number for the error, if it refused to read the file.
    pub fn os_code(&self) -> Option<i32> {
        self.os_code
    }

    /// The message, with a front end's `words` for the setting that would help.
    pub fn message<S: fmt::Display>(&self, words: impl FnOnce(Setting) -> S) -> String {
        let line = self.line.map(|line| format!(":{line}"));
        let ending = self.ending.as_ref().map(|(setting, rest)| format!(" {}{rest}", words(*setting)));
        format!("{}{}: {}{}", self.name, line.unwrap_or_default(), self.cause, ending.unwrap_or_default())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message(|setting| format!("the setting {setting:?}")))
    }
}

impl std::error::Error for Error {}

/// Quotes the start of a user's text for a message.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// The first few names, for a message.
pub fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let mut names: Vec<_> = names.take(13).map(quoted).collect();
    names.iter_mut().skip(12).for_each(|name| *name = "...".into());
    if names.is_empty() { "none".into() } else { names.join(", ") }
}
