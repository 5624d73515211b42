//! Sets with types of node and relations: tables with columns for those, a file for each, or triples.

mod builder;
mod edges;
mod files;
mod names;
mod nodes;
mod pairs;

use std::borrow::Borrow;
use std::path::Path;

use builder::Builder;
pub(super) use edges::put_typed_ids_first;
pub(super) use files::TRIPLES;
use files::{File, Files};
pub(super) use names::{names_typed_ids, words};
pub use pairs::Pair;

use super::folder::{self, EDGES, FEATURES, Folder, GRAPHS, MATRIX};
use super::{GraphFormat, GraphSet, Reader, Typing, matrix_market};
use crate::cell;
use crate::error::{Error, Setting};
use crate::source::Source;

impl Reader<'_> {
    /// Those of `headings` that the user has given no other job.
    fn unclaimed<'a>(&self, headings: &[&'a str]) -> Vec<&'a str> {
        let is_claimed =
            |own: &str| self.hints.ordinary_columns.iter().any(|name| cell::heading(name) == own);
        headings.iter().copied().filter(|own| !is_claimed(own)).collect()
    }

    fn may_have_types(&self) -> bool {
        use GraphFormat::{Edges, Tables, Triples};
        self.hints.typing != Typing::Never
            && matches!(self.hints.format, None | Some(Tables | Edges | Triples))
    }

    /// `None` leaves a folder to the readers of plain sets.
    pub(super) fn typed_folder(&self, folder: &Folder) -> Result<Option<GraphSet>, Error> {
        let is_other =
            self.hints.format.is_none() && folder.format().is_some_and(|own| own != GraphFormat::Tables);
        let is_matrix = folder.has(MATRIX) && !folder.has(EDGES);
        if !self.may_have_types() || is_other || is_matrix || folder.has(GRAPHS) {
            return Ok(None);
        }
        let files = Files::find(folder, self.hints.typing == Typing::ForLinks)?;
        let is_whole = |own: &&File| own.name.is_none() && own.part.is_none();
        let is_rival = |own: &&File| own.part.is_none() && folder::is_named(&own.path, EDGES);
        let has_rivals =
            files.edges.iter().filter(is_rival).count() > 1 && files.edges.iter().any(|own| is_whole(&own));
        if files.edges.is_empty() || has_rivals {
            return Ok(None);
        }
        let is_plainly_named =
            matches!(&files.edges[..], [only] if only.part.is_none() && folder::is_named(&only.path, EDGES));
        let set = self.typed(&files, is_plainly_named, |path| folder.open(path))?;
        let unread = files.unread.iter().filter(|_| set.is_some());
        self.note(
            unread.map(|own| format!("{}: not read, as neither nodes nor edges of this set", own.display())),
        );
        Ok(set)
    }

    /// As [`typed_folder`](Self::typed_folder), for one file of edges.
    pub(super) fn typed_file(&self, source: &Source) -> Result<Option<GraphSet>, Error> {
        match self.may_have_types() {
            true => self.typed(&Files::of_edges(Path::new(source.name())), true, |_| Ok(source)),
            false => Ok(None),
        }
    }

    /// `may_be_plain` says that the plain reader would find the same edges.
    fn typed<S: Borrow<Source>>(
        &self,
        files: &Files,
        may_be_plain: bool,
        open: impl Fn(&Path) -> Result<S, Error>,
    ) -> Result<Option<GraphSet>, Error> {
        let (mut builder, notes) = (Builder::default(), self.notes.borrow().len());
        builder.is_evident = files.nodes.len() > 1
            || self.hints.type_column.is_some()
            || self.hints.end_types.as_ref().is_some_and(|[source, target]| source != target);
        let mut read = || -> Result<bool, Error> {
            for file in &files.nodes {
                let is_only = files.nodes.len() == 1 && folder::is_named(&file.path, folder::NODES);
                let name = file.name.as_deref().filter(|own| !is_only || names::is_kind(own));
                self.add_nodes_of(&mut builder, open(&file.path)?.borrow(), name, true)?;
            }
            let is_features = |own: &&File| folder::is_named(&own.path, FEATURES);
            for file in files.columns.iter().filter(is_features) {
                let (name, is_list) = (file.name.as_deref(), files.nodes.is_empty());
                let are_several = files.columns.iter().filter(is_features).count() > 1;
                let is_type = |own: &&str| is_list && (are_several || names::is_kind(own));
                let name = name.filter(|own| builder.nodes.type_like(own).is_some() || is_type(own));
                self.add_nodes_of(&mut builder, open(&file.path)?.borrow(), name, is_list)?;
            }
            let only_name =
                files.edges.iter().filter(|own| own.part.is_none()).map(|own| own.name.as_deref());
            let only_name = if let [only] = only_name.collect::<Vec<_>>()[..] { only } else { None };
            for file in &files.edges {
                let source = open(&file.path)?;
                if matrix_market::suits(source.borrow()) {
                    return Ok(false);
                }
                let is_spare = file.name.is_none()
                    && file.part.is_none()
                    && files.edges.iter().any(|own| own.part.is_none() && own.name.is_some());
                let stem = is_spare.then(|| folder::stem(&file.path));
                let name = file.name.as_deref().or(stem.as_deref()).or(only_name);
                self.add_edges_of(&mut builder, source.borrow(), name, file.part)?;
            }
            let is_typed = builder.is_evident
                || (self.hints.typing == Typing::ForLinks && builder.nodes.names.len() > 1);
            if builder.has_graphs || (may_be_plain && !is_typed) {
                return Ok(false);
            }
            for file in files.columns.iter().filter(|own| !is_features(own)) {
                let name = file.name.as_deref().filter(|own| builder.nodes.type_like(own).is_some());
                self.add_nodes_of(&mut builder, open(&file.path)?.borrow(), name, false)?;
            }
            Ok(true)
        };
        let for_links = self.hints.typing == Typing::ForLinks;
        match read() {
            Ok(true) => {
                self.note(builder.nodes.note_of_unlisted());
                builder.finish(&files.edges[0].path).map(Some)
            }
            // Without a sign of types, the plain reader knows better what is wrong.
            Err(error)
                if !may_be_plain
                    || (for_links && error.asks_for(Setting::EdgeColumns))
                    || (!builder.has_graphs && (builder.is_evident || error.is_about_types())) =>
            {
                Err(error)
            }
            _ => {
                self.notes.borrow_mut().truncate(notes);
                Ok(None)
            }
        }
    }
}
