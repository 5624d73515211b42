//! What a `dynetRNNBuilder_t` stands for: a sequence or a tree builder, and the graph that it was reset for.

use std::sync::Arc;

use dynet_compat::{
    self as compat, Expression, Result, SequenceBuilder, SequenceKind, TreeBuilder, TreeKind, fail,
};
use parking_lot::Mutex;

use crate::graphs::{Expr, Graph};
use crate::handles::{BorrowedHandle, Handle, objects};
use crate::objects::Collection;

objects! {
    RNNBuilder => RnnBuilder,
}

#[derive(Clone)]
pub(crate) struct RnnBuilder(Arc<Mutex<Bound>>);

struct Bound {
    model: Model,
    graph: Option<Graph>,
    collection: Collection,
    borrowed: BorrowedHandle<Collection>,
}

pub(crate) enum Model {
    Sequence(SequenceBuilder),
    Tree(TreeBuilder),
}

impl Model {
    fn name(&self) -> &'static str {
        match self {
            Self::Sequence(builder) => builder.kind().name(),
            Self::Tree(builder) => builder.kind().name(),
        }
    }

    pub(crate) fn sequence(&mut self) -> Result<&mut SequenceBuilder> {
        match self {
            Self::Sequence(builder) => Ok(builder),
            Self::Tree(builder) => {
                fail!(Usage, "the builder is a {}; expected one for sequences", builder.kind().name())
            }
        }
    }

    pub(crate) fn tree(&mut self) -> Result<&mut TreeBuilder> {
        match self {
            Self::Tree(builder) => Ok(builder),
            Self::Sequence(builder) => {
                fail!(Usage, "the builder is a {}; expected one for trees", builder.kind().name())
            }
        }
    }

    /// The sequence builder, if it is of this class of DyNet's.
    pub(crate) fn only(&mut self, class: &str) -> Result<&mut SequenceBuilder> {
        if self.name() != class {
            fail!(Usage, "the builder is a {}; expected a {class}", self.name());
        }
        self.sequence()
    }
}

impl RnnBuilder {
    /// `sizes` are the layers, the input's rows and the units.
    pub(crate) fn for_sequences(parent: &Collection, kind: SequenceKind, sizes: [u32; 3]) -> Result<Self> {
        let builder = SequenceBuilder::new(&parent.inner, kind, sizes[0], sizes[1], sizes[2])?;
        Ok(Self::new(parent.with(builder.collection().clone()), Model::Sequence(builder)))
    }

    pub(crate) fn for_trees(parent: &Collection, kind: TreeKind, sizes: [u32; 3]) -> Result<Self> {
        let builder = TreeBuilder::new(&parent.inner, kind, sizes[0], sizes[1], sizes[2])?;
        Ok(Self::new(parent.with(builder.collection().clone()), Model::Tree(builder)))
    }

    fn new(collection: Collection, model: Model) -> Self {
        Self(Arc::new(Mutex::new(Bound { model, graph: None, collection, borrowed: BorrowedHandle::NONE })))
    }

    pub(crate) fn reset(&self, graph: Graph, update: bool) -> Result<()> {
        let bound = &mut *self.0.lock();
        graph.with(|graph| match &mut bound.model {
            Model::Sequence(builder) => builder.reset(graph, update),
            Model::Tree(builder) => builder.reset(graph, update),
        })?;
        bound.graph = Some(graph);
        Ok(())
    }

    /// For what needs no graph.
    pub(crate) fn with<T>(&self, action: impl FnOnce(&mut Model) -> Result<T>) -> Result<T> {
        action(&mut self.0.lock().model)
    }

    pub(crate) fn in_graph<T>(
        &self,
        action: impl FnOnce(&mut Model, &compat::Graph) -> Result<T>,
    ) -> Result<T> {
        let Bound { model, graph, .. } = &mut *self.0.lock();
        bound(graph)?.with(|graph| action(model, graph))
    }

    /// The expression that `make` adds to the builder's graph.
    pub(crate) fn add(
        &self,
        make: impl FnOnce(&mut Model, &compat::Graph) -> Result<Expression>,
    ) -> Result<Expr> {
        let Bound { model, graph, .. } = &mut *self.0.lock();
        bound(graph)?.add(|graph| make(model, graph))
    }

    /// Parts of a sequence builder's state, unless they are stale.
    pub(crate) fn parts(
        &self,
        choose: impl FnOnce(&SequenceBuilder) -> Result<&[Expression]>,
    ) -> Result<Vec<Expr>> {
        let Bound { model, graph, .. } = &mut *self.0.lock();
        let checked = |&part: &Expression| bound(graph)?.add(|graph| graph.dim(part).map(|_| part));
        choose(model.sequence()?)?.iter().map(checked).collect()
    }

    pub(crate) fn copy_from(&self, source: &Self) -> Result<()> {
        let copy = |to: &Bound, from: &Bound| match (&to.model, &from.model) {
            (Model::Sequence(to), Model::Sequence(from)) => to.copy_from(from),
            (Model::Tree(to), Model::Tree(from)) => to.copy_from(from),
            (to, from) => fail!(Usage, "a {} cannot be copied to a {}", from.name(), to.name()),
        };
        // Locked in the order of their addresses, in case another thread copies the other way.
        match Arc::as_ptr(&self.0).cmp(&Arc::as_ptr(&source.0)) {
            std::cmp::Ordering::Less => copy(&self.0.lock(), &source.0.lock()),
            std::cmp::Ordering::Equal => {
                let both = self.0.lock();
                copy(&both, &both)
            }
            std::cmp::Ordering::Greater => {
                let from = source.0.lock();
                copy(&self.0.lock(), &from)
            }
        }
    }

    pub(crate) fn lend_collection(&self) -> Result<Handle<Collection>> {
        let Bound { collection, borrowed, .. } = &mut *self.0.lock();
        borrowed.lend(collection.clone())
    }
}

fn bound(graph: &Option<Graph>) -> Result<&Graph> {
    match graph {
        Some(graph) => Ok(graph),
        None => fail!(Usage, "the builder has not been reset for a graph"),
    }
}
