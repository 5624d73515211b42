use dyngrad::nn::Rnn;
use dyngrad::{Expr, Result, host};
use smallvec::SmallVec;

use super::frame::{self, Frame, Parts};
use super::masks::{Drawn, Masks, SharedMasks};
use super::protocol::{self, Binding, Identity, Sizes, check_rates, check_rows, check_state, not_started};
use super::{Builder, SequenceKind, pruning};
use crate::{Collection, Dim, Expression, Graph, Parameter, Value, fail, ops};

/// The pointer to the state before any step.
const INITIAL: i32 = -1;

/// One of DyNet's sequence builders.
///
/// States form a tree. Each step or setting appends one, which gets the next pointer from 0 and becomes
/// current. A state lists each layer's `c`, if the unit has cells, and then each layer's `h`.
#[derive(Clone, Debug)]
pub struct SequenceBuilder {
    rnn: Rnn,
    collection: Collection,
    /// A program may add members of its own after these.
    member_count: usize,
    kind: SequenceKind,
    sizes: Sizes,
    /// For a layer's input, its `h` and its `c`.
    dropout: [f32; 3],
    weight_noise: f32,
    binding: Binding,
    sequence: Option<Sequence>,
}

#[derive(Clone, Debug)]
struct Sequence {
    /// It may be empty.
    initial: Parts,
    states: Vec<State>,
    current: i32,
    masks: SharedMasks,
}

#[derive(Clone, Debug)]
struct State {
    parts: Parts,
    parent: i32,
    /// What its step returned. With dropout, a GRU's differs from its top layer's `h`.
    output: Expression,
}

impl SequenceBuilder {
    /// Adds the builder's parameters to a new sub-collection of `parent`.
    pub fn new(
        parent: &Collection,
        kind: SequenceKind,
        layers: u32,
        inputs: u32,
        units: u32,
    ) -> Result<Self> {
        let sizes = Sizes { layers: layers as usize, inputs, units };
        let Builder { layer: rnn, collection } =
            parent.add_rnn(kind, sizes.layers, inputs as usize, units as usize)?;
        let binding = Binding::new(rnn.parameters().iter());
        Ok(Self {
            rnn,
            member_count: collection.members().len(),
            collection,
            kind,
            sizes,
            dropout: [0.0; 3],
            weight_noise: 0.0,
            binding,
            sequence: None,
        })
    }

    /// Which builder it is.
    pub fn kind(&self) -> SequenceKind {
        self.kind
    }

    /// The builder's own collection.
    pub fn collection(&self) -> &Collection {
        &self.collection
    }

    /// The members of [`collection`](Self::collection), layer by layer. A sparse LSTM lists its masks last.
    pub fn layers(&self) -> Vec<Vec<Parameter>> {
        let mut members = self.collection.members();
        members.truncate(self.member_count);
        let layer_len = members.len() / self.sizes.layers;
        if matches!(self.kind, SequenceKind::SparseLstm { .. }) {
            members.chunks_mut(layer_len).for_each(|layer| layer[2..].rotate_right(1));
        }
        members.chunks(layer_len).map(<[_]>::to_vec).collect()
    }

    /// [`layers`](Self::layers), without a sparse LSTM's masks.
    pub fn layers_without_masks(&self) -> Vec<Vec<Parameter>> {
        let mut layers = self.layers();
        if matches!(self.kind, SequenceKind::SparseLstm { .. }) {
            layers.iter_mut().for_each(|layer| layer.truncate(layer.len() - 2));
        }
        layers
    }

    /// The number of parts in a state.
    pub fn state_len(&self) -> usize {
        self.sizes.layers * if self.kind.has_cells() { 2 } else { 1 }
    }

    /// Ends any sequence, and binds the builder to `graph`. Unless `update`, its parameters are constants there.
    pub fn reset(&mut self, graph: &Graph, update: bool) -> Result<()> {
        self.binding.reset(graph, update).map(|()| self.sequence = None)
    }

    /// Forgets all states, and starts from `initial`, which may be empty.
    pub fn start(&mut self, graph: &Graph, initial: &[Expression]) -> Result<()> {
        self.binding.check(graph)?;
        check_state(graph, initial, [0, self.state_len()], self.sizes.units)?;
        let (initial, states, masks) = (initial.into(), Vec::new(), SharedMasks::default());
        self.sequence = Some(Sequence { initial, states, current: INITIAL, masks });
        Ok(())
    }

    /// The pointer to the current state.
    pub fn current(&self) -> i32 {
        self.sequence.as_ref().map_or(INITIAL, |sequence| sequence.current)
    }

    /// The pointer to the state that was appended last.
    pub fn newest(&self) -> i32 {
        self.states().len() as i32 - 1
    }

    /// The pointer to the state that this one followed.
    pub fn parent(&self, pointer: i32) -> Result<i32> {
        if pointer == INITIAL {
            fail!(Index, "the initial state has no parent");
        }
        self.appended(pointer).map(|state| state.parent)
    }

    /// Makes the current state's parent current.
    pub fn rewind(&mut self) -> Result<()> {
        let parent = self.parent(self.current())?;
        self.sequence.iter_mut().for_each(|sequence| sequence.current = parent);
        Ok(())
    }

    /// All parts of a state. The initial one may have none.
    pub fn state(&self, pointer: i32) -> Result<&[Expression]> {
        match &self.sequence {
            sequence if pointer == INITIAL => Ok(sequence.as_ref().map_or(&[], |sequence| &sequence.initial)),
            _ => self.appended(pointer).map(|state| &state.parts[..]),
        }
    }

    /// Each layer's `h` in a state.
    pub fn hidden(&self, pointer: i32) -> Result<&[Expression]> {
        self.state(pointer).map(|parts| &parts[parts.len().saturating_sub(self.sizes.layers)..])
    }

    /// The top layer's `h` in the current state.
    pub fn output(&self) -> Result<Expression> {
        match self.state(self.current())?.last() {
            Some(&top) => Ok(top),
            None => {
                fail!(Usage, "there is no output: the sequence has had no input, and has no initial state")
            }
        }
    }

    /// What the step to this state returned, or else its top layer's `h`. The initial one may have none.
    pub fn output_at(&self, pointer: i32) -> Result<Option<Expression>> {
        match pointer {
            INITIAL => self.state(pointer).map(|parts| parts.last().copied()),
            _ => self.appended(pointer).map(|state| Some(state.output)),
        }
    }

    fn states(&self) -> &[State] {
        self.sequence.as_ref().map_or(&[], |sequence| &sequence.states)
    }

    fn appended(&self, pointer: i32) -> Result<&State> {
        match usize::try_from(pointer).ok().and_then(|index| self.states().get(index)) {
            Some(state) => Ok(state),
            None => fail!(Index, "state pointer {pointer} is out of range; expected -1 to {}", self.newest()),
        }
    }

    fn check_started(&self, graph: &Graph) -> Result<()> {
        self.binding.check(graph)?;
        if self.sequence.is_some() { Ok(()) } else { not_started() }
    }

    fn append(&mut self, parts: Parts, parent: i32, output: Option<Expression>) {
        let Some(sequence) = &mut self.sequence else { return };
        sequence.current = sequence.states.len() as i32;
        let output = output.unwrap_or(parts[parts.len() - 1]);
        sequence.states.push(State { parts, parent, output });
    }

    /// Appends the state that follows `previous` on this input, and returns its output. Only a simple RNN
    /// with lags takes an auxiliary input, and such a step has no dropout.
    pub fn step(
        &mut self,
        graph: &Graph,
        previous: i32,
        input: Expression,
        auxiliary: Option<Expression>,
    ) -> Result<Expression> {
        self.check_started(graph)?;
        let state = self.state(previous)?;
        if self.dropout == [0.0; 3]
            && auxiliary.is_none()
            && let Some(parts) = self.plain_step(graph, state, input)?
        {
            let output = parts[parts.len() - 1];
            self.append(parts, previous, None);
            return Ok(output);
        }
        check_rows(graph, input, "the input", self.sizes.inputs)?;
        if let Some(auxiliary) = auxiliary {
            if self.kind != (SequenceKind::Simple { lags: true }) {
                fail!(Usage, "only a SimpleRNNBuilder that supports lags takes an auxiliary input");
            }
            check_rows(graph, auxiliary, "the auxiliary input", self.sizes.units)?;
        }
        let is_masked = self.dropout != [0.0; 3] && auxiliary.is_none();
        let (parts, output, drawn) = graph.record_all("rnn_step", || {
            let drawn = is_masked.then(|| self.masks_for(graph, input, state)).transpose()?;
            let mut masks = Masks::new();
            for layer in drawn.iter().flat_map(|drawn| &drawn.layers) {
                let used =
                    |at: usize| layer[at].filter(|_| self.dropout[at] > 0.0).map(|mask| graph.operand(mask));
                masks.push([used(0).transpose()?, used(1).transpose()?, used(2).transpose()?]);
            }
            let (x, auxiliary) = (graph.operand(input)?, auxiliary.map(|it| graph.operand(it)).transpose()?);
            let state = graph.operands(state)?;
            let frame = Frame::of(
                state.iter().chain([&x]).chain(&auxiliary).chain(masks.iter().flatten().flatten()),
            )?;
            let rows = |operand| frame.rows(operand);
            let masks: Masks<_> = masks.iter().map(|layer| layer.map(|mask| mask.map(rows))).collect();
            let state = frame::state(graph, &state, self.sizes.layers, rows);
            let next = self.binding.with_weights(graph, || {
                host::dynet::step_masked(&self.rnn, &state, rows(x), auxiliary.map(rows), &masks)
            })?;
            let parts = frame::keep(graph, &next)?;
            let output = match self.kind {
                SequenceKind::Gru if is_masked => {
                    graph.keep(frame::result(next.output().dropout(self.dropout[0]))?)?
                }
                _ => parts[parts.len() - 1],
            };
            Ok((parts, output, drawn))
        })?;
        self.append(parts, previous, Some(output));
        if let Some((sequence, drawn)) = self.sequence.as_mut().zip(drawn) {
            sequence.masks.keep(graph, self.dropout, drawn);
        }
        Ok(output)
    }

    /// The next state if the operands are vectors with one batch, as most are, and so need no lining up.
    #[inline]
    fn plain_step(&self, graph: &Graph, state: &[Expression], input: Expression) -> Result<Option<Parts>> {
        let Sizes { layers, inputs, units } = self.sizes;
        graph.record_all("rnn_step", || {
            let x = graph.operand(input)?;
            let dim = Dim::vector(units).batched(x.dim.batch());
            let mut old = SmallVec::<[Expr<'_>; 4]>::new();
            for &part in state {
                match graph.operand(part)? {
                    part if part.dim == dim => old.push(part.expr),
                    _ => return Ok(None),
                }
            }
            if x.dim != Dim::vector(inputs).batched(dim.batch()) {
                return Ok(None);
            }
            let (cells, hidden) = old.split_at(old.len().saturating_sub(layers));
            let (mut below, mut parts) = (x.expr, Parts::from_elem(input, self.state_len()));
            let first_hidden = parts.len() - layers;
            self.binding.with_weights(graph, || {
                for layer in 0..layers {
                    let state = [hidden, cells].map(|all| all.get(layer).copied());
                    let (h, c) = host::dynet::step_layer(&self.rnn, layer, below, state);
                    if let Some(c) = c {
                        parts[layer] = graph.keep(Value { expr: c, dim })?;
                    }
                    (parts[first_hidden + layer], below) = (graph.keep(Value { expr: h, dim })?, h);
                }
                Ok(Some(parts))
            })
        })
    }

    /// The masks for a step: earlier ones if they still serve, and else new ones. A GRU's never do.
    fn masks_for(&self, graph: &Graph, input: Expression, state: &[Expression]) -> Result<Drawn> {
        let of_input = graph.dim(input)?.batch();
        let of_step = state
            .iter()
            .try_fold(of_input, |most, &part| graph.dim(part).map(|dim| dim.batch().max(most)))?;
        let found = match &self.sequence {
            Some(Sequence { masks, .. }) if self.kind != SequenceKind::Gru => {
                masks.find(graph, self.dropout, [of_input, of_step])
            }
            _ => Err(of_step),
        };
        found.cloned().or_else(|batch| Drawn::new(graph, self.sizes, self.dropout, batch))
    }

    /// Draws the masks that the rest of the sequence uses, for a batch of this size.
    pub fn redraw_masks(&mut self, graph: &Graph, batch: u32) -> Result<()> {
        self.binding.check(graph)?;
        Dim::SCALAR.with_batch(batch as usize)?;
        // Before a start there is nothing to do, since the start would forget them.
        if let Some(sequence) = &mut self.sequence {
            let drawn =
                graph.record_all("dropout_mask", || Drawn::new(graph, self.sizes, self.dropout, batch))?;
            sequence.masks = SharedMasks::fixed(drawn);
        }
        Ok(())
    }

    /// Lets later steps have another batch than [`redraw_masks`](Self::redraw_masks) was given.
    pub fn allow_any_batch(&mut self) {
        self.sequence.iter_mut().for_each(|sequence| sequence.masks.is_batch_fixed = false);
    }

    /// The dropout rates, and the deviation of the weight noise.
    pub fn settings(&self) -> ([f32; 3], f32) {
        (self.dropout, self.weight_noise)
    }

    /// Takes the settings of a clone.
    pub fn copy_settings(&mut self, source: &Self) {
        if self.weight_noise != source.weight_noise {
            self.rnn = source.rnn.clone();
        }
        (self.dropout, self.weight_noise) = source.settings();
    }

    /// Appends a state with these `h`. An LSTM's cells are those of `previous`, or else zeros.
    pub fn set_hidden(&mut self, graph: &Graph, previous: i32, hidden: &[Expression]) -> Result<()> {
        self.set(graph, previous, hidden, [self.sizes.layers; 2], true)
    }

    /// Appends this whole state. An LSTM also takes its cells alone; then `h` is that of `previous`, or else zeros.
    pub fn set_state(&mut self, graph: &Graph, previous: i32, parts: &[Expression]) -> Result<()> {
        self.set(graph, previous, parts, [self.sizes.layers, self.state_len()], false)
    }

    fn set(
        &mut self,
        graph: &Graph,
        previous: i32,
        given: &[Expression],
        lengths: [usize; 2],
        is_hidden: bool,
    ) -> Result<()> {
        self.check_started(graph)?;
        let (old, layers) = (self.state(previous)?, self.sizes.layers);
        check_state(graph, given, lengths, self.sizes.units)?;
        let carried = graph.record_all("zeros", || match old {
            _ if given.len() == self.state_len() => Ok(Parts::new()),
            [] => given.iter().map(|&part| graph.keep(ops::constant(graph, graph.dim(part)?, 0.0))).collect(),
            _ => {
                let half = if is_hidden { &old[..layers] } else { &old[layers..] };
                half.iter().map(|&part| graph.dim(part).map(|_| part)).collect()
            }
        })?;
        let halves = if is_hidden { [&carried[..], given] } else { [given, &carried[..]] };
        self.append(halves.concat().into(), previous, None);
        Ok(())
    }

    /// Sets the rates for a layer's input, its `h` and its `c`, as far as the unit has them. A GRU has only the first.
    pub fn set_dropout(&mut self, rates: [f32; 3]) -> Result<()> {
        check_rates(&rates)?;
        let count = match self.kind {
            SequenceKind::Gru => 1,
            SequenceKind::CoupledLstm => 3,
            _ => 2,
        };
        self.dropout = std::array::from_fn(|at| if at < count { rates[at] } else { 0.0 });
        Ok(())
    }

    /// Adds fresh normal noise to the weights at each step.
    pub fn set_weight_noise(&mut self, deviation: f32) -> Result<()> {
        if !(0.0..f32::INFINITY).contains(&deviation) {
            fail!(Usage, "the deviation is {deviation}; expected a finite number that is not negative");
        }
        // Each change compiles the cells again.
        if std::mem::replace(&mut self.weight_noise, deviation) != deviation {
            self.rnn = self.rnn.clone().with_weight_noise(deviation);
        }
        Ok(())
    }

    /// Has a sparse LSTM mask this share of its weights: the smallest, over all layers.
    pub fn set_sparsity(&self, share: f32) -> Result<()> {
        if !matches!(self.kind, SequenceKind::SparseLstm { .. }) {
            fail!(Usage, "a {} has no masks", self.kind.name());
        }
        let layers = self.layers();
        let pairs = layers.iter().flat_map(|layer| [[&layer[0], &layer[3]], [&layer[1], &layer[4]]]);
        pruning::mask_smallest(&pairs.collect::<Vec<_>>(), share)
    }

    /// Takes the values of a builder of the same kind and sizes.
    pub fn copy_from(&self, source: &Self) -> Result<()> {
        protocol::copy(self.identity(), source.identity())
    }

    fn identity(&self) -> Identity<'_> {
        (self.kind.name(), self.sizes, self.rnn.parameters())
    }
}
