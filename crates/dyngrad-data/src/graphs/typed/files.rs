//! Which files of a folder hold nodes and which edges, by their names or else by their headings.

use std::path::{Path, PathBuf};

use super::names::{are_alike, is_kind, names_typed_ids, noun, words};
use crate::cell;
use crate::error::Error;
use crate::graphs::Part;
use crate::graphs::edge_list::has_usual_headings;
use crate::graphs::folder::{self, EDGES, FEATURES, Folder, LABELS, NODES};
use crate::graphs::tables::ID_HEADINGS;
use crate::table::{Dialect, Table};

pub(in crate::graphs) const TRIPLES: &[&str] = &["triples", "triplets"];
/// A header may follow this many titles.
const ROWS_TO_SEARCH: usize = 5;

pub(super) struct File {
    pub path: PathBuf,
    /// Of the type or the relation.
    pub name: Option<String>,
    pub part: Option<Part>,
}

#[derive(Default)]
pub(super) struct Files {
    pub nodes: Vec<File>,
    pub edges: Vec<File>,
    /// More columns for the nodes.
    pub columns: Vec<File>,
    pub unread: Vec<PathBuf>,
}

/// `stem` without the one of `words` that it starts or ends with.
fn without<'a>(stem: &'a str, starts: &[&str], ends: &[&str]) -> Option<&'a str> {
    let at_end = |word: &&str| stem.strip_suffix(word).filter(|rest| rest.is_empty() || rest.ends_with('_'));
    let at_start = |word: &&str| stem.strip_prefix(word).filter(|rest| rest.starts_with('_'));
    let rest = ends.iter().find_map(at_end).or_else(|| starts.iter().find_map(at_start));
    rest.map(|rest| rest.trim_matches('_'))
}

fn file(path: &Path, name: &str, part: Option<Part>) -> File {
    File { path: path.into(), name: (!name.is_empty()).then(|| name.into()), part }
}

/// What is left of a name without the words for edges and for a part, and which of those it had.
fn edge_name(stem: &str) -> (&str, bool, Option<Part>) {
    // OpenKE has `train2id`.
    let is_part = |own: &&str| Part::ALL.iter().any(|part| part.spellings().contains(own));
    let stem = stem.strip_suffix("2id").filter(is_part).unwrap_or(stem);
    let unmarked = |stem| without(stem, &["edges", "triples"], &[EDGES, TRIPLES].concat());
    let first = unmarked(stem);
    let rest = first.unwrap_or(stem);
    let part =
        Part::ALL.into_iter().find_map(|own| Some((own, without(rest, own.spellings(), own.spellings())?)));
    let rest = part.map_or(rest, |(_, rest)| rest);
    let second = unmarked(rest).filter(|_| first.is_none());
    (second.unwrap_or(rest), first.or(second).is_some(), part.map(|(own, _)| own))
}

enum Content {
    Edges,
    Nodes(String),
    /// One id a row, as in the split of the nodes.
    Ids,
    Unknown,
}

fn content(folder: &Folder, path: &Path, stem: &str) -> Result<Content, Error> {
    let source = folder.open(path)?;
    let table = Table::of(&source, Dialect::Records);
    for row in table.sample.iter().take(ROWS_TO_SEARCH).filter(|row| row.fits(table.width)) {
        let is_ids = |own: &&str| names_typed_ids(own) || noun(own).is_some_and(|own| are_alike(&own, stem));
        let nouns: Vec<_> = row.filled().filter(is_ids).filter_map(noun).collect();
        let has_id = row.filled().any(|own| ID_HEADINGS.contains(&&*cell::heading(own)));
        // A row of `ratings.csv` may have an id of its own, and one of `books.csv` that of its author.
        let is_own_id =
            |own: &str| words(own).len() > 1 && noun(own).is_some_and(|own| are_alike(&own, stem));
        let others = nouns.iter().filter(|own| is_kind(own) && !are_alike(own, stem));
        let joins_kinds = others.count() > 1 && !(is_kind(stem) && (has_id || row.filled().any(is_own_id)));
        match (nouns.iter().find(|own| are_alike(own, stem)), &nouns[..]) {
            _ if joins_kinds => return Ok(Content::Edges),
            (Some(own), _) => return Ok(Content::Nodes(own.clone())),
            _ if has_usual_headings(row) => return Ok(Content::Edges),
            _ if has_id && (is_kind(stem) || nouns.len() < 2) => return Ok(Content::Nodes(stem.into())),
            (_, [_, _, ..]) => return Ok(Content::Edges),
            (_, [only]) if table.width > 1 => return Ok(Content::Nodes(only.clone())),
            _ => {}
        }
    }
    Ok(if table.width < 2 { Content::Ids } else { Content::Unknown })
}

impl Files {
    pub fn of_edges(path: &Path) -> Self {
        let stem = folder::stem(path);
        Self { edges: vec![file(path, edge_name(&stem).0, None)], ..Self::default() }
    }

    /// Unless `for_links`, a file like `train.txt` beside one of edges holds the ids of nodes.
    pub fn find(folder: &Folder, for_links: bool) -> Result<Self, Error> {
        let (mut this, mut others, mut parts) = (Self::default(), Vec::new(), Vec::new());
        for path in folder.tables() {
            let stem = folder::stem(path);
            let (name, is_marked, part) = edge_name(&stem);
            let has_word = |words: &[&str]| stem.split('_').any(|own| words.contains(&own));
            if has_word(&["readme", "license", "licence"]) {
                continue;
            } else if has_word(&["neg", "negative", "negatives"]) {
                this.unread.push(path.clone());
            } else if let Some(name) = without(&stem, &["nodes"], NODES).filter(|_| part.is_none()) {
                this.nodes.push(file(path, name, None));
            } else if let Some(name) = without(&stem, &[], &[FEATURES, LABELS].concat()) {
                this.columns.push(file(path, name, None));
            } else if is_marked || stem.split("__").count() == 3 {
                this.edges.push(file(path, name, part));
            } else if part.is_none() {
                others.push(path);
            } else if matches!(content(folder, path, &stem)?, Content::Edges | Content::Unknown) {
                parts.push(file(path, name, part));
            }
        }
        for (name, files) in [("nodes", &mut this.nodes), ("edges", &mut this.edges)] {
            for path in folder.subfolder(name)?.iter().flat_map(Folder::tables) {
                let stem = folder::stem(path);
                let (own, _, part) = if name == "edges" { edge_name(&stem) } else { (&*stem, false, None) };
                files.push(file(path, own, part));
            }
        }
        if for_links || this.edges.is_empty() {
            this.edges.append(&mut parts);
        }
        // Beside `edges.csv`, a file like `edges_old.csv` is no relation.
        for (files, endings) in [(&mut this.nodes, NODES), (&mut this.edges, EDGES)] {
            if files.iter().any(|own| own.name.is_none() && own.part.is_none()) {
                let is_spare = |own: &mut File| {
                    own.name.is_some() && own.part.is_none() && !folder::is_named(&own.path, endings)
                };
                this.unread.extend(files.extract_if(.., is_spare).map(|own| own.path));
            }
        }
        this.add_by_content(folder, &others)?;
        this.edges.sort_by_key(|own| own.part.map_or(0, |part| part as u8));
        Ok(this)
    }

    /// Where names say which files hold the nodes or the edges, no other file does.
    fn add_by_content(&mut self, folder: &Folder, paths: &[&PathBuf]) -> Result<(), Error> {
        let has_nodes = !self.nodes.is_empty();
        // Beside its ratings, MovieLens has a `links.csv` with each film's ids on other sites.
        let is_links = |own: &File| folder::stem(&own.path) == "links";
        let is_all =
            |own: &File| own.part.is_none_or(|part| part == Part::Train) && (has_nodes || !is_links(own));
        let (has_edges, mut unknown) = (self.edges.iter().any(is_all), Vec::new());
        for &path in paths {
            let stem = folder::stem(path);
            // Whatever else lies in a folder need not be text.
            match (!has_nodes || !has_edges).then(|| content(folder, path, &stem).ok()).flatten() {
                Some(Content::Edges) if !has_edges => self.edges.push(file(path, &stem, None)),
                Some(Content::Nodes(name)) if !has_nodes && (!has_edges || is_kind(&name)) => {
                    self.nodes.push(file(path, &name, None))
                }
                Some(Content::Unknown) => unknown.push(path.clone()),
                _ => self.unread.push(path.clone()),
            }
        }
        if let Some(at) = self.edges.iter().position(is_links).filter(|_| !has_edges && self.edges.len() > 1)
        {
            let source = folder.open(&self.edges[at].path)?;
            let first = Table::of(&source, Dialect::Records).sample.into_iter().next();
            if first.is_some_and(|row| row.filled().all(names_typed_ids) && row.filled().count() > 2) {
                self.unread.push(self.edges.remove(at).path);
            }
        }
        match &unknown[..] {
            [only] if self.edges.is_empty() => self.edges.push(file(only, &folder::stem(only), None)),
            _ => self.unread.extend(unknown),
        }
        Ok(())
    }
}
