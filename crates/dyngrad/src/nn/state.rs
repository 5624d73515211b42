//! What sequence and tree layers pass from one step to the next.

use std::fmt;
use std::rc::Rc;

use smallvec::SmallVec;

use super::or_zero::OrZero;
use crate::error::{Result, fail};
use crate::{Expr, Graph};

/// One layer's dropout masks for its input, its `h` and its `c`.
pub(super) type Masks<'g> = [Option<Expr<'g>>; 3];

/// The state of an [`Rnn`](super::Rnn) after a step, or of a [`TreeLstm`](super::TreeLstm) at a node: each
/// layer's output `h` and, in an LSTM, its cell `c`.
///
/// A state is a value. Stepping gives a new one and leaves the old one as it was, so a beam search or a
/// stack LSTM can go on from any state that it has kept.
#[derive(Clone)]
pub struct State<'g> {
    pub(super) graph: &'g Graph,
    hidden: SmallVec<[Expr<'g>; 2]>,
    cells: SmallVec<[Expr<'g>; 2]>,
    /// By layer. They are drawn once, and every later state of the sequence shares them.
    pub(super) masks: Option<Rc<[Masks<'g>]>>,
}

impl<'g> State<'g> {
    /// The start of a sequence. It holds no `h` and no `c`, and terms with either are left out.
    pub fn new(graph: &'g Graph) -> Self {
        Self { graph, hidden: SmallVec::new(), cells: SmallVec::new(), masks: None }
    }

    /// This state with another `h` for each layer, lowest first.
    #[must_use]
    pub fn with_hidden(&self, hidden: impl IntoIterator<Item = Expr<'g>>) -> Self {
        Self { hidden: hidden.into_iter().collect(), ..self.clone() }
    }

    /// This state with another `c` for each layer, lowest first.
    #[must_use]
    pub fn with_cells(&self, cells: impl IntoIterator<Item = Expr<'g>>) -> Self {
        Self { cells: cells.into_iter().collect(), ..self.clone() }
    }

    /// The top layer's `h`. At the start there is none, and the result is a failed expression.
    #[track_caller]
    pub fn output(&self) -> Expr<'g> {
        match self.hidden.last() {
            Some(&top) => top,
            None => self.graph.compose("output", || fail!(Usage, "the state has had no input yet")),
        }
    }

    /// Each layer's `h`, lowest first. It is empty at the start.
    pub fn hidden(&self) -> &[Expr<'g>] {
        &self.hidden
    }

    /// Each layer's `c`, lowest first. It is empty at the start, and for units that have no cell.
    pub fn cells(&self) -> &[Expr<'g>] {
        &self.cells
    }

    /// A layer's `h` and `c`.
    pub(super) fn layer(&self, layer: usize) -> [OrZero<'g>; 2] {
        [&self.hidden, &self.cells].map(|all| OrZero(all.get(layer).copied()))
    }

    /// Checks that the state, called `name`, suits so many layers.
    pub(super) fn check(&self, name: impl fmt::Display, layers: usize, has_cells: bool) -> Result<()> {
        let cells = if has_cells { layers } else { 0 };
        for (part, count, expected) in [("h", self.hidden.len(), layers), ("c", self.cells.len(), cells)] {
            if count != 0 && count != expected {
                fail!(Shape, "{name} has {part} for {count} layers; expected {expected}");
            }
        }
        if self.masks.as_ref().is_some_and(|masks| masks.len() != layers) {
            fail!(Shape, "{name} has the dropout masks of another network");
        }
        Ok(())
    }

    /// Adds the next layer's `[h]` or `[h, c]`, and returns the `h`.
    pub(super) fn push(&mut self, results: &[Expr<'g>]) -> Result<Expr<'g>> {
        results.iter().try_for_each(|&result| self.graph.sound(result).map(drop))?;
        self.hidden.push(results[0]);
        self.cells.extend_from_slice(&results[1..]);
        Ok(results[0])
    }

    /// A state whose every part carries the error.
    pub(super) fn failed(failed: Expr<'g>, layers: usize, has_cells: bool) -> Self {
        let all = SmallVec::from_elem(failed, layers);
        let cells = if has_cells { all.clone() } else { SmallVec::new() };
        Self { hidden: all, cells, ..Self::new(failed.graph()) }
    }
}

impl fmt::Debug for State<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("State").field("hidden", &self.hidden).field("cells", &self.cells).finish()
    }
}
