//! Graphs with columns on their nodes, their edges and themselves, and the layouts they come in.

mod assembly;
mod batch;
mod cites;
mod column;
mod edge_list;
mod ends;
mod exports;
mod feature_lists;
mod folder;
mod header;
mod matrix_market;
mod ogb;
mod records;
mod sheet;
mod split;
mod tables;
mod tu;
mod typed;
mod types;

use std::cell::RefCell;
use std::path::Path;

pub use batch::Batch;
pub use column::{CellRules, Column};
use folder::Folder;
pub use records::Records;
use rustc_hash::FxHashMap;
pub use split::Part;
pub use typed::Pair;
pub use types::{Relation, TypedGraph, Types, Typing};

use crate::cell;
use crate::error::{Error, Setting, quoted};
use crate::source::{Layout, Source};

/// The most nodes that a file may declare by their number alone, beyond those that its rows could name.
const MOST_BARE_NODES: usize = 1_000_000;

/// How files hold graphs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GraphFormat {
    /// A folder of the TU collection, with `NAME_A.txt` and `NAME_graph_indicator.txt`.
    Tu,
    /// A folder with `NAME.content` and `NAME.cites`.
    Cites,
    /// A folder with a table of edges, and perhaps of nodes, features, labels and graphs.
    Tables,
    /// One file of edges.
    Edges,
    /// One sparse matrix in Matrix Market's format.
    MatrixMarket,
    /// The raw files of a set of the Open Graph Benchmark.
    Ogb,
    /// Rows of a head, a relation and a tail, in one file or in one for each part of a split.
    Triples,
}

/// What follows the id in each row of features without a header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FeatureRows {
    /// A value for each column.
    Values,
    /// The numbers of the columns that are set.
    Lists,
}

impl std::str::FromStr for FeatureRows {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_lowercase().as_str() {
            "values" => Ok(Self::Values),
            "lists" => Ok(Self::Lists),
            _ => Err("expected values or lists"),
        }
    }
}

impl GraphFormat {
    /// The format's name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Tu => "tu",
            Self::Cites => "cites",
            Self::Tables => "tables",
            Self::Edges => "edges",
            Self::MatrixMarket => "mtx",
            Self::Ogb => "ogb",
            Self::Triples => "triples",
        }
    }
}

/// What a user or a model knows about the files, where their content leaves it open.
#[derive(Clone, Debug, Default)]
pub struct Hints {
    /// The layout to read, whatever else is there.
    pub format: Option<GraphFormat>,
    /// The column that names each node.
    pub id_column: Option<String>,
    /// The columns of an edge's source and target.
    pub edge_columns: Option<[String; 2]>,
    /// The column that names each row's graph.
    pub graph_column: Option<String>,
    /// The column that says `train`, `dev` or `test`.
    pub split_column: Option<String>,
    /// How readily columns and files are taken for types and relations.
    pub typing: Typing,
    /// The column that gives each node's type.
    pub type_column: Option<String>,
    /// The column that gives each edge's relation.
    pub relation_column: Option<String>,
    /// The types of the sources and of the targets, where a table of edges does not give them.
    pub end_types: Option<[String; 2]>,
    /// Columns that hold neither types nor relations, whatever their headings.
    pub ordinary_columns: Vec<String>,
    /// How the files of a folder are laid out.
    pub layout: Layout,
    /// What cells mean.
    pub cells: CellRules,
    /// What rows of features without a header hold.
    pub feature_rows: Option<FeatureRows>,
    /// The names of a model's features of nodes, which tell what those rows held in training.
    pub model_features: Option<Vec<String>>,
    /// The number of features in a `.content` file, which may then lack its labels.
    pub content_features: Option<usize>,
    /// Whether the names above come from a model, so that files may also use the usual ones.
    pub are_remembered: bool,
}

/// The graphs of a data set. Nodes, edges and graphs are each numbered from 0 across the whole set.
pub struct GraphSet {
    /// The layout that was read.
    pub format: GraphFormat,
    /// What is known about the nodes.
    pub nodes: Records,
    /// What is known about the edges, which have no ids.
    pub edges: Records,
    /// What is known about the graphs. Files that name no graphs hold one.
    pub graphs: Records,
    /// The source and target of each edge, as listed. Both are in the same graph.
    pub ends: Vec<[u32; 2]>,
    /// The graph of each node.
    pub graph_of_node: Vec<u32>,
    /// The types of the nodes and the relations of the edges, if the files give either.
    pub types: Option<Types>,
    /// What the reader skipped or assumed, for the user.
    pub notes: Vec<String>,
}

impl GraphSet {
    /// Reads a folder, or a file of edges.
    pub fn open(path: &Path, hints: &Hints) -> Result<Self, Error> {
        if let Some(folder) = Self::folder_of_part(path) {
            let cause = format!("this is only a part of a data set; give its folder, {}", folder.display());
            return Err(Error::new(path.display(), None, cause));
        }
        if !path.is_dir() {
            return Self::from_edge_list(&Source::open(path)?.with_layout(hints.layout), hints);
        }
        let folder = Folder::of_data(path, hints.layout)?;
        let reader = Reader { hints, is_one_file: false, notes: RefCell::default() };
        if let Some(mut set) = reader.typed_folder(&folder)? {
            reader.split(&folder, &mut set)?;
            return reader.close(set, path.display());
        }
        let format = hints.format.or(folder.format()).ok_or_else(|| {
            let expected = match hints.typing {
                Typing::ForLinks => "edges.csv, train.txt, NAME.mtx, NAME.cites or a table headed like userId,itemId; or give the file of edges itself",
                _ => "edges.csv or edges.txt, NAME.mtx, NAME.cites, NAME_A.txt or num-node-list.csv",
            };
            folder.error(format!("there is no graph data here: expected {expected}"))
        })?;
        let mut set = match format {
            GraphFormat::Tu => reader.tu(&folder)?,
            GraphFormat::Cites => reader.cites(&folder)?,
            GraphFormat::Ogb => reader.ogb(&folder)?,
            GraphFormat::Triples => {
                return Err(folder
                    .error("there are no triples here for this task: expected train.txt or triples.txt"));
            }
            GraphFormat::Tables | GraphFormat::Edges | GraphFormat::MatrixMarket => reader.tables(&folder)?,
        };
        reader.split(&folder, &mut set)?;
        reader.close(set, path.display())
    }

    /// Whether a folder has files that are named like graph data.
    pub fn is_in(path: &Path) -> bool {
        Folder::of_data(path, Layout::default()).is_ok_and(|folder| folder.format().is_some())
    }

    /// Reads a sparse matrix, or a list of edges whose nodes are the distinct ids.
    pub fn from_edge_list(source: &Source, hints: &Hints) -> Result<Self, Error> {
        if let Some(format) = hints.format.filter(|format| {
            ![GraphFormat::Edges, GraphFormat::MatrixMarket, GraphFormat::Triples].contains(format)
        }) {
            let rest = format!(" {} is for a folder", format.name());
            return Err(source.error("this is a file, but").naming_before(Setting::Format, rest));
        }
        let reader = Reader { hints, is_one_file: true, notes: RefCell::default() };
        let mut set = reader.typed_file(source)?.map_or_else(|| reader.bare_edges(source), Ok)?;
        reader.split_edges(&mut set)?;
        reader.close(set, source.name())
    }

    /// Whether a file is a list of edges, and not text or some other table.
    pub fn is_edge_list(source: &Source) -> bool {
        edge_list::suits(source)
    }

    /// The folder that a file is in, if the file is a part of a data set and means nothing alone.
    pub fn folder_of_part(file: &Path) -> Option<&Path> {
        let folder = file.parent().map(|parent| if parent == "" { Path::new(".") } else { parent });
        folder.filter(|own| {
            file.is_file() && Folder::list(own, Layout::default()).is_ok_and(|own| own.has_part(file))
        })
    }
}

/// The state of one reading. Each layout adds its methods.
struct Reader<'h> {
    hints: &'h Hints,
    is_one_file: bool,
    notes: RefCell<Vec<String>>,
}

impl Reader<'_> {
    fn note(&self, notes: impl IntoIterator<Item = String>) {
        self.notes.borrow_mut().extend(notes);
    }

    /// Hands over the notes. Ids are taken as written, so one more says if two look like a slip of the hand.
    fn close(self, mut set: GraphSet, place: impl ToString) -> Result<GraphSet, Error> {
        let asked = self.hints.graph_column.as_ref().filter(|_| !self.hints.are_remembered);
        if let Some(name) = asked.filter(|_| set.graphs.ids == [""]) {
            return Err(Error::new(place, None, format!("no table has a column {name:?} for"))
                .naming(Setting::GraphColumn));
        }
        let typed = [
            (&self.hints.type_column, Setting::TypeColumn),
            (&self.hints.relation_column, Setting::RelationColumn),
        ];
        if let Some((_, setting)) =
            typed.into_iter().find(|own| own.0.is_some() && set.types.is_none() && !self.hints.are_remembered)
        {
            let error = Error::new(
                place,
                None,
                "only the tables of one graph have types, and only for nodes and links; leave out",
            );
            return Err(error.naming(setting));
        }
        self.note(warning_of_spellings(set.nodes.ids.iter(), "nodes"));
        let relations = set.types.iter().flat_map(|own| &own.relations);
        self.note(warning_of_spellings(relations.map(|own| &own.name), "relations"));
        set.notes.extend(self.notes.into_inner());
        Ok(set)
    }
}

fn warning_of_spellings<'a>(names: impl Iterator<Item = &'a String>, plural: &str) -> Option<String> {
    let (mut spellings, mut names) =
        (FxHashMap::default(), names.filter(|own| !own.bytes().all(|byte| byte.is_ascii_digit())));
    let (first, second) = names.find_map(|own| {
        spellings.insert(cell::folded(own), own).filter(|other| *other != own).zip(Some(own))
    })?;
    Some(format!(
        "warning: {} and {} are spelt alike, but count as two {plural}",
        quoted(first),
        quoted(second)
    ))
}
