//! Finds the files of a data set by the ends of their names, in any letter case.

use std::fs;
use std::path::{Path, PathBuf};

use super::GraphFormat;
use crate::source::{Error, Source};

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

pub(super) struct Folder {
    path: PathBuf,
    files: Vec<PathBuf>,
}

/// Whether the last words of a file's name, less a suffix such as `.csv` or `.csv.gz`, are one of `endings`.
pub(super) fn is_named(file: &Path, endings: &[&str]) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let name = name.strip_suffix(".gz").unwrap_or(&name);
    let stem = [".csv", ".tsv", ".txt", ".tab", ".dat"].iter().find_map(|suffix| name.strip_suffix(suffix));
    let words = format!("_{}", stem.unwrap_or(name).replace(['-', '.', ' '], "_"));
    // Editors and file managers leave hidden twins of files.
    !name.starts_with(['.', '~']) && endings.iter().any(|ending| words.ends_with(&format!("_{ending}")))
}

pub(super) fn is_dependent(file: &Path) -> bool {
    [NODES, GRAPHS, FEATURES, LABELS, CONTENT, INDICATOR, &["attributes"]]
        .iter()
        .any(|kind| is_named(file, kind))
}

impl Folder {
    pub fn list(path: &Path) -> Result<Self, Error> {
        let entries = fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut files: Vec<PathBuf> = entries.map_err(|cause| Error::of_io(path.display(), &cause))?;
        let is_packed_copy = |file: &Path| {
            file.extension().is_some_and(|last| last.eq_ignore_ascii_case("gz"))
                && file.with_extension("").is_file()
        };
        files.retain(|file| file.is_file() && !is_packed_copy(file));
        files.sort();
        Ok(Self { path: path.into(), files })
    }

    pub fn format(&self) -> Option<GraphFormat> {
        let signs = [
            (INDICATOR, GraphFormat::Tu),
            (CITES, GraphFormat::Cites),
            (CONTENT, GraphFormat::Cites),
            (EDGES, GraphFormat::Tables),
            (NODES, GraphFormat::Tables),
            (ADJACENCY, GraphFormat::Tu),
        ];
        let has = |endings| self.files.iter().any(|file| is_named(file, endings));
        signs.into_iter().find(|(endings, _)| has(endings)).map(|(_, format)| format)
    }

    /// The one file whose name has one of `endings`.
    pub fn find(&self, endings: &[&str]) -> Result<Option<Source>, Error> {
        match self.files.iter().filter(|file| is_named(file, endings)).collect::<Vec<_>>()[..] {
            [] => Ok(None),
            [file] => Source::open(file).map(Some),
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
