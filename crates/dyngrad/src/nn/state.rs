//! What sequence and tree layers pass from one step to the next.

use std::fmt;
use std::rc::Rc;
use std::sync::Arc;

use smallvec::SmallVec;

use super::or_zero::OrZero;
use super::units::Equations;
use crate::{Expr, Exprs, Graph, Result, fail};

/// A sequence's dropout masks.
#[derive(Clone)]
pub(super) struct Masks<E> {
    /// The lowest layer of the network that drew them, and its rates. No other may use them.
    pub owner: (Arc<dyn Equations>, [f32; 3]),
    /// For each layer's input, its `h` and its `c`.
    pub layers: Vec<[Option<E>; 3]>,
}

impl<E: Copy> Masks<E> {
    fn map<F>(&self, convert: impl Fn(E) -> Result<F>) -> Result<Masks<F>> {
        let layer = |masks: &[Option<E>; 3]| {
            let [input, hidden, cell] = masks.map(|mask| mask.map(&convert).transpose());
            Ok([input?, hidden?, cell?])
        };
        Ok(Masks { owner: self.owner.clone(), layers: self.layers.iter().map(layer).collect::<Result<_>>()? })
    }
}

/// The state of an [`Rnn`](super::Rnn) after a step, or of a [`TreeLstm`](super::TreeLstm) at a node: each
/// layer's output `h` and, in an LSTM, its cell `c`.
///
/// A state is a value. Stepping gives a new one and leaves the old one as it was, so a beam search or a
/// stack LSTM can go on from any state that it has kept.
#[derive(Clone)]
pub struct State<'g> {
    pub(super) graph: &'g Graph,
    /// Each `h`, and then each `c`.
    parts: Option<Rc<[Expr<'g>]>>,
    first_cell: usize,
    /// They are drawn once, and every later state of the sequence shares them.
    pub(super) masks: Option<Rc<Masks<Expr<'g>>>>,
}

impl<'g> State<'g> {
    /// The start of a sequence. It holds no `h` and no `c`, and terms with either are left out.
    pub fn new(graph: &'g Graph) -> Self {
        Self { graph, parts: None, first_cell: 0, masks: None }
    }

    /// This state with another `h` for each layer, lowest first.
    #[must_use]
    pub fn with_hidden(&self, hidden: impl IntoIterator<Item = Expr<'g>>) -> Self {
        self.holding(&Exprs::from_iter(hidden), self.cells())
    }

    /// This state with another `c` for each layer, lowest first.
    #[must_use]
    pub fn with_cells(&self, cells: impl IntoIterator<Item = Expr<'g>>) -> Self {
        self.holding(self.hidden(), &Exprs::from_iter(cells))
    }

    /// The top layer's `h`. At the start there is none, and the result is a failed expression.
    #[track_caller]
    pub fn output(&self) -> Expr<'g> {
        match self.hidden().last() {
            Some(&top) => top,
            None => self.graph.compose("output", || fail!(Usage, "the state has had no input yet")),
        }
    }

    /// Each layer's `h`, lowest first. It is empty at the start.
    pub fn hidden(&self) -> &[Expr<'g>] {
        &self.parts.as_deref().unwrap_or_default()[..self.first_cell]
    }

    /// Each layer's `c`, lowest first. It is empty at the start, and for units that have no cell.
    pub fn cells(&self) -> &[Expr<'g>] {
        &self.parts.as_deref().unwrap_or_default()[self.first_cell..]
    }

    /// A layer's `h` and `c`.
    pub(super) fn layer(&self, layer: usize) -> [OrZero<'g>; 2] {
        [self.hidden(), self.cells()].map(|all| OrZero(all.get(layer).copied()))
    }

    /// Checks that the state, called `name`, suits so many layers.
    pub(super) fn check(&self, name: impl fmt::Display, layers: usize, has_cells: bool) -> Result<()> {
        let cells = if has_cells { layers } else { 0 };
        for (part, count, expected) in [("h", self.hidden().len(), layers), ("c", self.cells().len(), cells)]
        {
            if count != 0 && count != expected {
                fail!(Shape, "{name} has {part} for {count} layers; expected {expected}");
            }
        }
        Ok(())
    }

    fn holding(&self, hidden: &[Expr<'g>], cells: &[Expr<'g>]) -> Self {
        let parts = Some(hidden.iter().chain(cells).copied().collect());
        Self { graph: self.graph, parts, first_cell: hidden.len(), masks: self.masks.clone() }
    }

    /// This state with new layers. `layer` gives each one's `[h]` or `[h, c]`, from its number and the `h` below it.
    pub(super) fn stacked(
        &self,
        layers: usize,
        mut layer: impl FnMut(usize, Option<Expr<'g>>) -> Result<Exprs<'g>>,
    ) -> Result<Self> {
        let (mut hidden, mut cells) = (Exprs::new(), Exprs::new());
        for index in 0..layers {
            let results = layer(index, hidden.last().copied())?;
            hidden.push(self.graph.check(results[0])?);
            if let Some(&cell) = results.get(1) {
                cells.push(self.graph.check(cell)?);
            }
        }
        cells.iter().for_each(|&cell| hidden.push(cell));
        Ok(Self {
            graph: self.graph,
            parts: Some(hidden[..].into()),
            first_cell: layers,
            masks: self.masks.clone(),
        })
    }

    /// A state whose every part carries the error.
    pub(super) fn failed(failed: Expr<'g>, layers: usize, has_cells: bool) -> Self {
        let all = vec![failed; layers];
        Self::new(failed.graph()).holding(&all, if has_cells { &all } else { &[] })
    }
}

/// A [`State`] with an `E` in place of each expression, for a front end that cannot hold those.
#[derive(Clone)]
pub(crate) struct Detached<E> {
    parts: SmallVec<[E; 4]>,
    first_cell: usize,
    masks: Option<Masks<E>>,
}

impl<E: Copy> Detached<E> {
    pub(crate) fn of<'g>(state: &State<'g>, convert: impl Fn(Expr<'g>) -> Result<E>) -> Result<Self> {
        let parts = state.hidden().iter().chain(state.cells()).map(|&part| convert(part));
        let masks = state.masks.as_ref().map(|masks| masks.map(&convert)).transpose()?;
        Ok(Self { parts: parts.collect::<Result<_>>()?, first_cell: state.first_cell, masks })
    }

    pub(crate) fn attach<'g>(&self, graph: &'g Graph, convert: impl Fn(E) -> Expr<'g>) -> State<'g> {
        let masks = self.masks.as_ref().and_then(|masks| masks.map(|mask| Ok(convert(mask))).ok());
        let parts = Some(self.parts.iter().map(|&part| convert(part)).collect());
        State { graph, parts, first_cell: self.first_cell, masks: masks.map(Rc::new) }
    }
}

impl fmt::Debug for State<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("State").field("hidden", &self.hidden()).field("cells", &self.cells()).finish()
    }
}
