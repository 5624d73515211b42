//! Stacked recurrent layers, with their state and dropout.

use std::borrow::Borrow;
use std::fmt;
use std::rc::Rc;
use std::sync::Arc;

use super::state::Masks;
use super::{Equations, OrZero, State, Step, Unit, check_width, leading_axes};
use crate::{Direction, Expr, Graph, Outputs, Parameters, Result, VariadicCell, fail};

/// A stack of recurrent layers. The lowest reads the input, and each other the new `h` of the one below.
///
/// An input is a vector, or `[rows, width]` for sequences that you have batched by hand.
///
/// ```
/// use dyngrad::nn::{Lstm, Rnn, State};
/// use dyngrad::{Device, Graph, Parameters};
///
/// let device = Device::cpu()?;
/// // Two layers of 8 units over inputs of 3.
/// let lstm = Rnn::new(&Parameters::new(&device, 1), "encoder", Lstm::new(), &[3, 8, 8])?;
///
/// let graph = Graph::inference(&device);
/// let [a, b, c] = [1.0, 2.0, 3.0].map(|value| graph.full(&[3], value));
/// let outputs = lstm.run([a, b]);
///
/// // States are values, so two continuations can share a prefix.
/// let prefix = lstm.step(&State::new(&graph), a);
/// let (first, second) = (lstm.step(&prefix, b), lstm.step(&prefix, c));
/// assert_eq!(first.output().to_vec()?, outputs[1].to_vec()?);
/// assert_ne!(second.output().to_vec()?, outputs[1].to_vec()?);
/// # Ok::<(), dyngrad::Error>(())
/// ```
#[derive(Clone)]
pub struct Rnn {
    parameters: Parameters,
    layers: Vec<Layer>,
    has_cells: bool,
    takes_auxiliary: bool,
    /// For a layer's input, its `h` and its `c`.
    dropout: [f32; 3],
}

#[derive(Clone)]
struct Layer {
    equations: Arc<dyn Equations>,
    cell: VariadicCell,
    inputs: usize,
    units: usize,
}

/// The arguments are the input, the auxiliary input, the three masks, `h` and `c`.
fn cell(equations: Arc<dyn Equations>, [inputs, units]: [usize; 2], weight_noise: f32) -> VariadicCell {
    VariadicCell::new(move |_, args| {
        let &[Some(x), auxiliary, x_mask, h_mask, cell_mask, h, c] = args else {
            unreachable!("a step passes seven arguments")
        };
        // Without a mask, the input goes straight to a product, whose error names the weight.
        let x = x_mask.map_or(x, |mask| check_width(x, "the input", inputs) * mask);
        let [h, c] =
            [(h, "h"), (c, "c")].map(|(part, name)| OrZero(part).map(|part| check_width(part, name, units)));
        let auxiliary = OrZero(auxiliary);
        equations.apply(&Step { x, auxiliary, h, h_for_gates: h.masked(h_mask), c, cell_mask, weight_noise })
    })
    .with_state(&[false; 5])
}

/// Each layer's inputs and units.
pub(super) fn layer_sizes<'s>(
    name: &str,
    sizes: &'s [usize],
) -> Result<impl Iterator<Item = [usize; 2]> + use<'s>> {
    if sizes.len() < 2 {
        fail!(
            Shape,
            "layer {name:?}: the sizes are {sizes:?}; expected the input's width and then each layer's"
        );
    }
    Ok(sizes.windows(2).map(|pair| [pair[0], pair[1]]))
}

impl Rnn {
    /// `sizes` gives the input's width and then each layer's number of units. The parameters of layer `l`
    /// are added under `name/l/`.
    pub fn new<U: Unit>(parameters: &Parameters, name: &str, unit: U, sizes: &[usize]) -> Result<Self> {
        parameters.add_layer(name, |scope| {
            let layer = |(index, [inputs, units]): (usize, [usize; 2])| {
                let equations = unit.build(&scope.scope(&index.to_string()), inputs, units)?;
                Ok(Layer {
                    cell: cell(Arc::clone(&equations), [inputs, units], 0.0),
                    equations,
                    inputs,
                    units,
                })
            };
            let layers = layer_sizes(name, sizes)?.enumerate().map(layer).collect::<Result<_>>()?;
            let (parameters, takes_auxiliary) = (scope.clone(), unit.takes_auxiliary());
            Ok(Self { parameters, layers, has_cells: U::HAS_CELL, takes_auxiliary, dropout: [0.0; 3] })
        })
    }

    /// In training graphs, drops units of each layer's input and of the `h` that its gates read, at these rates.
    ///
    /// A sequence keeps the same masks at every step (Gal and Ghahramani, 2016). They are drawn at its first
    /// step, with a row for each row of that input. States and outputs are not masked. A network that goes on
    /// from another's state, as a decoder does, draws masks of its own.
    #[must_use]
    pub fn with_dropout(self, input: f32, hidden: f32) -> Self {
        Self { dropout: [input, hidden, self.dropout[2]], ..self }
    }

    /// In training graphs, drops units of the `c` that gates read. Of our units, only a
    /// [`CoupledLstm`](super::CoupledLstm) has such gates.
    #[must_use]
    pub fn with_cell_dropout(mut self, cell_dropout: f32) -> Self {
        self.dropout[2] = cell_dropout;
        self
    }

    /// In training graphs, adds fresh normal noise with this standard deviation to the weights at each step.
    #[must_use]
    pub fn with_weight_noise(mut self, deviation: f32) -> Self {
        for layer in &mut self.layers {
            layer.cell = cell(Arc::clone(&layer.equations), [layer.inputs, layer.units], deviation);
        }
        self
    }

    /// The network's own parameters, to freeze, copy or save.
    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// The state after one more input.
    #[track_caller]
    pub fn step<'g>(&self, state: &State<'g>, input: Expr<'g>) -> State<'g> {
        self.advance(state, input, None)
    }

    /// A step of a [`SimpleRnn::with_auxiliary`](super::SimpleRnn::with_auxiliary) that also reads the auxiliary input.
    #[track_caller]
    pub fn step_with<'g>(&self, state: &State<'g>, input: Expr<'g>, auxiliary: Expr<'g>) -> State<'g> {
        self.advance(state, input, Some(auxiliary))
    }

    /// The output after each input of a new sequence.
    #[track_caller]
    pub fn run<'g>(&self, inputs: impl IntoIterator<Item: Borrow<Expr<'g>>>) -> Vec<Expr<'g>> {
        let mut inputs = inputs.into_iter().map(|input| *input.borrow()).peekable();
        let Some(mut state) = inputs.peek().map(|first| State::new(first.graph())) else { return Vec::new() };
        let mut outputs = Vec::with_capacity(inputs.size_hint().0);
        for input in inputs {
            state = self.step(&state, input);
            outputs.push(state.output());
        }
        outputs
    }

    /// The outputs for a whole `sequence` of `[length, inputs]`, as `[length, units]`, and the state after it.
    ///
    /// Each layer is one [scan](crate::Cell::scan), so this records and plans much less than [`run`](Self::run) does.
    #[track_caller]
    pub fn scan<'g>(
        &self,
        state: &State<'g>,
        sequence: Expr<'g>,
        direction: Direction,
    ) -> (Expr<'g>, State<'g>) {
        let graph = state.graph;
        let outcome = graph.try_compose("rnn", || {
            state.check("the state", self.layers.len(), self.has_cells)?;
            let shape = graph.check(sequence)?.shape()?;
            let [len, ref rows @ .., _] = shape[..] else {
                fail!(Shape, "the sequence is {shape:?}; expected [length, {}]", self.layers[0].inputs);
            };
            let is_special = |layer: &Layer| !layer.equations.starts_from_zeros();
            if len > 0 && state.hidden().is_empty() && self.layers.iter().any(is_special) {
                return self.scan_after_a_step(state, sequence, len, direction);
            }
            let (mut next, mut outputs) = (State::new(graph), sequence);
            next.masks = self.masks_after(state, rows)?;
            let last = if direction == Direction::Forward { len.saturating_sub(1) } else { 0 };
            let next = next.stacked(self.layers.len(), |index, _| {
                let layer = &self.layers[index];
                let [x_mask, h_mask, cell_mask] =
                    next.masks.as_ref().map_or([None; 3], |masks| masks.layers[index]);
                let [h, c] = state.layer(index);
                let given = |part: OrZero<'g>| {
                    part.0.unwrap_or_else(|| graph.zeros(&[rows, &[layer.units]].concat()))
                };
                let first = [Some(given(h)), self.has_cells.then(|| given(c))];
                let all =
                    layer.cell.scan(graph, &[outputs], &[None, x_mask, h_mask, cell_mask], &first, direction);
                outputs = graph.check(all[0])?;
                Ok(match len {
                    0 => first.into_iter().flatten().collect(),
                    _ => all.iter().map(|part| part.select(0, last)).collect(),
                })
            })?;
            Ok((outputs, next))
        });
        outcome.unwrap_or_else(|failed| (failed, self.or_failed(Err(failed))))
    }

    #[track_caller]
    fn scan_after_a_step<'g>(
        &self,
        state: &State<'g>,
        sequence: Expr<'g>,
        len: usize,
        direction: Direction,
    ) -> Result<(Expr<'g>, State<'g>)> {
        let (graph, is_forward) = (state.graph, direction == Direction::Forward);
        let (row, others) = if is_forward { (0, 1..len) } else { (len - 1, 0..len - 1) };
        let started = self.step(state, sequence.select(0, row));
        let first = graph.check(started.output())?.expand_dims(0);
        let (rest, last) = self.scan(&started, sequence.slice(0, others), direction);
        Ok((graph.check(graph.concat(if is_forward { [first, rest] } else { [rest, first] }, 0))?, last))
    }

    /// `state` with fresh dropout masks, for inputs whose axes before the last are `rows`. Sequences that
    /// start from the result share them.
    #[track_caller]
    pub fn redraw_masks<'g>(&self, state: &State<'g>, rows: &[usize]) -> State<'g> {
        self.or_failed(state.graph.try_compose("redraw_masks", || {
            let mut state = state.clone();
            state.masks = self.masks(state.graph, rows)?;
            Ok(state)
        }))
    }

    /// Whether [`sweep`](Self::sweep) gives what steps do.
    pub(super) fn can_sweep(&self) -> bool {
        matches!(&self.layers[..], [only] if only.equations.starts_from_zeros())
    }

    /// The outputs of a single layer for a new `sequence` of vectors, or only the last.
    #[track_caller]
    pub(super) fn sweep<'g>(
        &self,
        sequence: Expr<'g>,
        direction: Direction,
        output: Outputs,
    ) -> Result<Expr<'g>> {
        let (graph, layer) = (sequence.graph(), &self.layers[0]);
        let masks = if self.dropout == [0.0; 3] { None } else { self.masks(graph, &[])? };
        let [x_mask, h_mask, cell_mask] = masks.map_or([None; 3], |masks| masks.layers[0]);
        let widths = [Some(layer.units), self.has_cells.then_some(layer.units)];
        graph.check(layer.cell.scan_from_zeros(
            sequence,
            &[None, x_mask, h_mask, cell_mask],
            &widths,
            direction,
            output,
        ))
    }

    pub(super) fn depth(&self) -> usize {
        self.layers.len()
    }

    pub(super) fn units(&self) -> usize {
        self.layers.last().map_or(0, |top| top.units)
    }

    #[track_caller]
    fn advance<'g>(&self, state: &State<'g>, input: Expr<'g>, auxiliary: Option<Expr<'g>>) -> State<'g> {
        let graph = state.graph;
        self.or_failed(graph.try_compose("rnn", || {
            state.check("the state", self.layers.len(), self.has_cells)?;
            if auxiliary.is_some() && !self.takes_auxiliary {
                fail!(Usage, "the unit has no weight for an auxiliary input; see SimpleRnn::with_auxiliary");
            }
            let mut next = State::new(graph);
            if self.dropout != [0.0; 3] {
                next.masks = self.masks_after(state, leading_axes(&input.symbolic_shape()?))?;
            }
            let masks = next.masks.as_ref().map_or(&[][..], |masks| &masks.layers);
            self.masked_step(&next, state, input, auxiliary, masks)
        }))
    }

    /// `next`, with the layers that follow from `state`. `masks` may be empty.
    pub(crate) fn masked_step<'g>(
        &self,
        next: &State<'g>,
        state: &State<'g>,
        input: Expr<'g>,
        auxiliary: Option<Expr<'g>>,
        masks: &[[Option<Expr<'g>>; 3]],
    ) -> Result<State<'g>> {
        next.stacked(self.layers.len(), |index, below| {
            let (layer, x) = (&self.layers[index], below.unwrap_or(input));
            let [x_mask, h_mask, cell_mask] = masks.get(index).copied().unwrap_or_default();
            let [h, c] = state.layer(index);
            let parts =
                layer.cell.call(state.graph, &[Some(x), auxiliary, x_mask, h_mask, cell_mask, h.0, c.0]);
            match (parts.len(), 1 + usize::from(self.has_cells)) {
                (found, expected) if found == expected => Ok(parts),
                (found, expected) => {
                    fail!(Usage, "the unit's equations give {found} results; expected {expected}")
                }
            }
        })
    }

    #[inline]
    pub(crate) fn layer_step<'g>(
        &self,
        layer: usize,
        input: Expr<'g>,
        [h, c]: [Option<Expr<'g>>; 2],
    ) -> (Expr<'g>, Option<Expr<'g>>) {
        let results =
            self.layers[layer].cell.call(input.graph(), &[Some(input), None, None, None, None, h, c]);
        (results[0], results.get(1).copied())
    }

    fn or_failed<'g>(&self, outcome: Result<State<'g>, Expr<'g>>) -> State<'g> {
        outcome.unwrap_or_else(|failed| State::failed(failed, self.layers.len(), self.has_cells))
    }

    fn owns(&self, Masks { owner: (lowest, rates), .. }: &Masks<Expr<'_>>) -> bool {
        Arc::ptr_eq(lowest, &self.layers[0].equations) && *rates == self.dropout
    }

    /// Those of the sequence so far, or else new ones.
    fn masks_after<'g>(&self, state: &State<'g>, rows: &[usize]) -> Result<Option<Rc<Masks<Expr<'g>>>>> {
        match &state.masks {
            Some(drawn) if self.owns(drawn) => Ok(Some(Rc::clone(drawn))),
            _ => self.masks(state.graph, rows),
        }
    }

    fn masks<'g>(&self, graph: &'g Graph, rows: &[usize]) -> Result<Option<Rc<Masks<Expr<'g>>>>> {
        if !graph.is_training() {
            return Ok(None);
        }
        let mask = |width, rate| {
            (rate != 0.0)
                .then(|| graph.check(graph.dropout_mask(&[rows, &[width]].concat(), rate)))
                .transpose()
        };
        let [input, hidden, cell] = self.dropout;
        let of_layer = |layer: &Layer| {
            Ok([mask(layer.inputs, input)?, mask(layer.units, hidden)?, mask(layer.units, cell)?])
        };
        let layers = self.layers.iter().map(of_layer).collect::<Result<_>>()?;
        Ok(Some(Rc::new(Masks { owner: (Arc::clone(&self.layers[0].equations), self.dropout), layers })))
    }
}

impl fmt::Debug for Rnn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rnn").field("parameters", &self.parameters).field("dropout", &self.dropout).finish()
    }
}
