//! Finds the files of a data set by the ends of their names, in any letter case.

use std::fs;
use std::path::{Path, PathBuf};

use super::{GraphFormat, ogb};
use crate::error::Error;
use crate::source::{Layout, Source};

/// The last words of the name of each kind of file.
pub(super) const EDGES: &[&str] = &["edges", "edge", "edgelist", "edge_list", "links"];
pub(super) const NODES: &[&str] = &["nodes", "vertices"];
pub(super) const GRAPHS: &[&str] = &["graphs"];
pub(super) const FEATURES: &[&str] = &["features"];
pub(super) const LABELS: &[&str] = &["labels"];
pub(super) const CITES: &[&str] = &["cites"];
pub(super) const CONTENT: &[&str] = &["content"];
pub(super) const ADJACENCY: &[&str] = &["a"];
pub(super) const INDICATOR: &[&str] = &["graph_indicator"];
pub(super) const MATRIX: &[&str] = &["mtx"];
pub(super) const NODE_COUNTS: &[&str] = &["num_node_list"];
const SUFFIXES: [&str; 5] = [".csv", ".tsv", ".txt", ".tab", ".dat"];

pub(super) struct Folder {
    pub path: PathBuf,
    layout: Layout,
    files: Vec<PathBuf>,
}

/// Whether the last words of a file's name, less a suffix such as `.csv` or `.csv.gz`, are one of `endings`.
pub(super) fn is_named(file: &Path, endings: &[&str]) -> bool {
    let words = format!("_{}", stem(file));
    !is_hidden(file) && endings.iter().any(|ending| words.ends_with(&format!("_{ending}")))
}

/// A file's name in lower case, without `.gz`.
fn plain_name(file: &Path) -> String {
    let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.strip_suffix(".gz").unwrap_or(&name).into()
}

/// The words of a file's name without its suffix, in lower case and joined by `_`.
pub(super) fn stem(file: &Path) -> String {
    let name = plain_name(file);
    SUFFIXES
        .iter()
        .find_map(|suffix| name.strip_suffix(suffix))
        .unwrap_or(&name)
        .replace(['-', '.', ' '], "_")
}

/// Editors and file managers leave hidden copies of files.
fn is_hidden(file: &Path) -> bool {
    plain_name(file).starts_with(['.', '~'])
}

impl Folder {
    pub fn list(path: &Path, layout: Layout) -> Result<Self, Error> {
        let entries = fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut files: Vec<PathBuf> = entries.map_err(|cause| Error::of_io(path.display(), &cause))?;
        let is_compressed_copy = |file: &Path| {
            file.extension().is_some_and(|last| last.eq_ignore_ascii_case("gz"))
                && file.with_extension("").is_file()
        };
        files.retain(|file| file.is_file() && !is_compressed_copy(file));
        files.sort();
        Ok(Self { path: path.into(), layout, files })
    }

    /// The folder at `path`, or the one in which an OGB set keeps its raw files.
    pub fn of_data(path: &Path, layout: Layout) -> Result<Self, Error> {
        let (this, raw) = (Self::list(path, layout)?, || Self::list(&path.join("raw"), layout).ok());
        let raw = this.format().is_none().then(raw).flatten();
        Ok(raw.filter(|raw| raw.format() == Some(GraphFormat::Ogb)).unwrap_or(this))
    }

    pub fn has(&self, endings: &[&str]) -> bool {
        self.files.iter().any(|file| is_named(file, endings))
    }

    /// The files whose names could be those of tables.
    pub fn tables(&self) -> impl Iterator<Item = &PathBuf> {
        let has_suffix = |name: String| !name.contains('.') || SUFFIXES.iter().any(|own| name.ends_with(own));
        let is_known = |file: &Path| is_named(file, &[EDGES, NODES, FEATURES, LABELS].concat());
        self.files
            .iter()
            .filter(move |file| !is_hidden(file) && (has_suffix(plain_name(file)) || is_known(file)))
    }

    pub fn subfolder(&self, name: &str) -> Result<Option<Self>, Error> {
        let path = self.path.join(name);
        path.is_dir().then(|| Self::list(&path, self.layout)).transpose()
    }

    pub fn open(&self, file: &Path) -> Result<Source, Error> {
        Ok(Source::open(file)?.with_layout(self.layout))
    }

    /// The files whose names have none of `endings`.
    pub fn others(&self, endings: &[&str]) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().filter(move |file| !is_named(file, endings))
    }

    /// Whether a file is a part of the data set here, and means nothing alone.
    pub fn has_part(&self, file: &Path) -> bool {
        let parts = [NODES, GRAPHS, FEATURES, LABELS, CONTENT, INDICATOR, &["attributes"]].concat();
        self.format().is_some_and(|format| {
            is_named(file, if format == GraphFormat::Ogb { ogb::FILES } else { &parts })
        })
    }

    pub fn format(&self) -> Option<GraphFormat> {
        let signs = [
            (NODE_COUNTS, GraphFormat::Ogb),
            (&["triplet_type_list"], GraphFormat::Ogb),
            (INDICATOR, GraphFormat::Tu),
            (CITES, GraphFormat::Cites),
            (CONTENT, GraphFormat::Cites),
            (EDGES, GraphFormat::Tables),
            (NODES, GraphFormat::Tables),
            (MATRIX, GraphFormat::Tables),
            (ADJACENCY, GraphFormat::Tu),
        ];
        signs.into_iter().find(|(endings, _)| self.has(endings)).map(|(_, format)| format)
    }

    /// The one file whose name has one of `endings`.
    pub fn find(&self, endings: &[&str]) -> Result<Option<Source>, Error> {
        match self.files.iter().filter(|file| is_named(file, endings)).collect::<Vec<_>>()[..] {
            [] => Ok(None),
            [file] => self.open(file).map(Some),
            [first, second, ..] => Err(self.error(format!(
                "{} and {} are named for the same job; move one of them away",
                first.display(),
                second.display()
            ))),
        }
    }

    /// As [`find`](Self::find), for a file that must be there, with a name like `example`.
    pub fn require(&self, endings: &[&str], example: &str) -> Result<Source, Error> {
        self.find(endings)?.ok_or_else(|| self.error(format!("there is no file named like {example}")))
    }

    pub fn error(&self, cause: impl Into<String>) -> Error {
        Error::new(self.path.display(), None, cause)
    }
}
