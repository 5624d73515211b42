use dynet_compat::{SequenceKind, TreeKind};

use super::prelude::*;
use crate::rnns::{Model, RnnBuilder};

type B = Mut<RnnBuilder>;
type X = Const<Expr>;

const SIMPLE: &str = SequenceKind::Simple { lags: false }.name();
const COUPLED: &str = SequenceKind::CoupledLstm.name();
const VANILLA: &str = SequenceKind::VanillaLstm { layer_norm: false, forget_bias: 0.0 }.name();
const COMPACT: &str = SequenceKind::CompactLstm.name();

fn set_dropout(builder: &RnnBuilder, rate: f32) -> Result<()> {
    builder.with(|model| match model {
        Model::Sequence(sequence) => sequence.set_dropout([rate; 3]),
        Model::Tree(tree) => tree.set_dropout(rate),
    })
}

/// A step from `previous`, or else from the current state.
fn step(builder: &RnnBuilder, previous: Option<i32>, x: &Expr, auxiliary: Option<&Expr>) -> Result<Expr> {
    builder.add(|model, graph| {
        let sequence = model.sequence()?;
        sequence.step(
            graph,
            previous.unwrap_or(sequence.current()),
            x.expression,
            auxiliary.map(|it| it.expression),
        )
    })
}

functions! {
    /// Deletes a builder. The collection keeps its parameters.
    fn dynetDeleteRNNBuilder(builder: Deleted<RnnBuilder>) = ();

    /// The pointer to the current state. A tree builder's is always -1.
    fn dynetGetRNNBuilderStatePointer(builder: Const<RnnBuilder>) -> retval: i32 =
        builder.with(|model| Ok(model.sequence().map_or(-1, |sequence| sequence.current())))?;

    /// Ends any sequence, and binds the builder to a new or cleared graph. Unless update is true, its parameters
    /// get no gradient there.
    fn dynetResetRNNBuilderGraph(builder: B, cg: Mut<Graph>, update: bool) = builder.reset(cg, update)?;

    /// Forgets all states, tree nodes and dropout masks. h_0 is a whole state, or is empty: then the first step
    /// leaves out the terms with a previous state. In an N-ary tree, h_0 is the only child of each leaf.
    fn dynetStartRNNBuilderNewSequence(builder: B, h_0[n]: Exprs) = builder.in_graph(|model, graph| match model {
        Model::Sequence(sequence) => sequence.start(graph, &h_0.expressions),
        Model::Tree(tree) => tree.start(graph, &h_0.expressions),
    })?;

    /// Appends a state after prev, with a hidden vector for each layer. An LSTM's cells are those of prev, or zeros.
    fn dynetSetRNNBuilderHiddenState(builder: B, prev: i32, h_new[n]: Exprs) =
        builder.in_graph(|model, graph| model.sequence()?.set_hidden(graph, prev, &h_new.expressions))?;

    /// Appends a whole state after prev. An LSTM also takes its cells alone; the hidden vectors are then those
    /// of prev, or zeros.
    fn dynetSetRNNBuilderCellState(builder: B, prev: i32, c_new[n]: Exprs) =
        builder.in_graph(|model, graph| model.sequence()?.set_state(graph, prev, &c_new.expressions))?;

    /// Appends the state that follows the current one, makes it current, and gives its top hidden vector.
    fn dynetAddRNNBuilderInput(builder: B, x: X) -> newobj: New<Expr> = step(&builder, None, &x, None)?;

    /// The same from state prev, which branches the sequence.
    fn dynetAddRNNBuilderInputToState(builder: B, prev: i32, x: X) -> newobj: New<Expr> =
        step(&builder, Some(prev), &x, None)?;

    /// Makes the parent of the current state current. No state is removed.
    fn dynetRewindRNNBuilderOneStep(builder: B) = builder.with(|model| model.sequence()?.rewind())?;

    /// The pointer to the state that state p followed.
    fn dynetGetRNNBuilderParentStatePointer(builder: Const<RnnBuilder>, p: i32) -> retval: i32 =
        builder.with(|model| model.sequence()?.parent(p))?;

    /// Sets all of the builder's dropout rates, from 0 to 1. Each layer's masks are drawn at a sequence's first
    /// input, for its batch, and serve every step. A tree builder draws them for each node; a GRU for each step,
    /// on each layer's input and on the output that it gives.
    fn dynetSetRNNBuilderDropout(builder: B, d: f32) = set_dropout(&builder, d)?;

    /// Sets all of the builder's dropout rates to 0.
    fn dynetDisableRNNBuilderDropout(builder: B) = set_dropout(&builder, 0.0)?;

    /// The top hidden vector of the current state.
    fn dynetGetRNNBuilderLastOutput(builder: Const<RnnBuilder>) -> newobj: New<Expr> =
        builder.add(|model, graph| model.sequence()?.output().and_then(|top| graph.dim(top).map(|_| top)))?;

    /// The hidden vectors of the newest state, even after a rewind. You own each handle.
    fn dynetGetRNNBuilderFinalHiddenState(builder: Const<RnnBuilder>) -> newobj[size]: NewList<Expr> =
        builder.parts(|sequence| sequence.hidden(sequence.newest()))?.into();

    /// The hidden vectors of state i. Without an h_0, the initial state has none. You own each handle.
    fn dynetGetRNNBuilderHiddenState(builder: Const<RnnBuilder>, i: i32) -> newobj[size]: NewList<Expr> =
        builder.parts(|sequence| sequence.hidden(i))?.into();

    /// The whole of the newest state, even after a rewind. You own each handle.
    fn dynetGetRNNBuilderFinalCellState(builder: Const<RnnBuilder>) -> newobj[size]: NewList<Expr> =
        builder.parts(|sequence| sequence.state(sequence.newest()))?.into();

    /// The whole of state i. You own each handle.
    fn dynetGetRNNBuilderCellState(builder: Const<RnnBuilder>, i: i32) -> newobj[size]: NewList<Expr> =
        builder.parts(|sequence| sequence.state(i))?.into();

    /// The number of expressions in a whole state of a sequence builder.
    fn dynetGetRNNBuilderNumH0Components(builder: Const<RnnBuilder>) -> retval: i32 =
        builder.with(|model| Ok(model.sequence()?.state_len() as i32))?;

    /// Copies the values of params, a builder of the same kind and sizes. Of the tree builders, only N-ary ones can.
    fn dynetCopyRNNBuilderParameters(builder: B, params: Const<RnnBuilder>) = builder.copy_from(&params)?;

    /// The builder's own collection. It is borrowed for the life of the builder.
    fn dynetGetRNNBuilderParameterCollection(builder: B) -> newobj: LentMut<Collection> = builder.lend_collection()?;

    /// Layers of h' = tanh(W x + U h + b), in a new sub-collection of model, as for all builders.
    fn dynetCreateSimpleRNNBuilder(
        layers: u32, input_dim: u32, hidden_dim: u32, model: Mut<Collection>, support_lags: bool
    ) -> newobj: New<RnnBuilder> =
        RnnBuilder::for_sequences(&model, SequenceKind::Simple { lags: support_lags }, [layers, input_dim, hidden_dim])?;

    /// A step without dropout that adds A aux within each layer's tanh. It needs support_lags, and an aux of
    /// hidden_dim rows.
    fn dynetAddSimpleRNNBuilderAuxiliaryInput(builder: B, x: X, aux: X) -> newobj: New<Expr> =
        step(&builder, None, &x, Some(&aux))?;

    /// Sets the rates for the input and for the previous hidden vector.
    fn dynetSetSimpleRNNBuilderDropout(builder: B, d: f32, d_h: f32) =
        builder.with(|model| model.only(SIMPLE)?.set_dropout([d, d_h, 0.0]))?;

    /// After a start, draws the masks for the rest of the sequence, with this many members.
    fn dynetSetSimpleRNNBuilderDropoutMasks(builder: B, batch_size: u32) =
        builder.in_graph(|model, graph| model.only(SIMPLE)?.redraw_masks(graph, batch_size))?;

    /// An LSTM whose forget gate is one minus its input gate, and whose gates also read the cell.
    fn dynetCreateCoupledLSTMBuilder(layers: u32, input_dim: u32, hidden_dim: u32, model: Mut<Collection>)
        -> newobj: New<RnnBuilder> =
        RnnBuilder::for_sequences(&model, SequenceKind::CoupledLstm, [layers, input_dim, hidden_dim])?;

    /// Sets the rates for the input, the previous hidden vector, and the cell where the gates read it.
    fn dynetSetCoupledLSTMBuilderDropout(builder: B, d: f32, d_h: f32, d_c: f32) =
        builder.with(|model| model.only(COUPLED)?.set_dropout([d, d_h, d_c]))?;

    /// As dynetSetSimpleRNNBuilderDropoutMasks.
    fn dynetSetCoupledLSTMBuilderDropoutMasks(builder: B, batch_size: u32) =
        builder.in_graph(|model, graph| model.only(COUPLED)?.redraw_masks(graph, batch_size))?;

    /// The usual LSTM. forget_bias, usually 1, is a constant in the forget gate. With ln_lstm it has layer
    /// normalisation, whose gains and biases are added to model itself.
    fn dynetCreateVanillaLSTMBuilder(
        layers: u32, input_dim: u32, hidden_dim: u32, model: Mut<Collection>, ln_lstm: bool, forget_bias: f32
    ) -> newobj: New<RnnBuilder> = {
        let kind = SequenceKind::VanillaLstm { layer_norm: ln_lstm, forget_bias };
        RnnBuilder::for_sequences(&model, kind, [layers, input_dim, hidden_dim])?
    };

    /// Sets the rates for the input and for the previous hidden vector.
    fn dynetSetVanillaLSTMBuilderDropout(builder: B, d: f32, d_r: f32) =
        builder.with(|model| model.only(VANILLA)?.set_dropout([d, d_r, 0.0]))?;

    /// As dynetSetSimpleRNNBuilderDropoutMasks.
    fn dynetSetVanillaLSTMBuilderDropoutMasks(builder: B, batch_size: u32) =
        builder.in_graph(|model, graph| model.only(VANILLA)?.redraw_masks(graph, batch_size))?;

    /// The usual LSTM with a forget bias of 1, which can add noise to its weights.
    fn dynetCreateCompactVanillaLSTMBuilder(layers: u32, input_dim: u32, hidden_dim: u32, model: Mut<Collection>)
        -> newobj: New<RnnBuilder> =
        RnnBuilder::for_sequences(&model, SequenceKind::CompactLstm, [layers, input_dim, hidden_dim])?;

    /// Sets the rates for the input and for the previous hidden vector.
    fn dynetSetCompactVanillaLSTMBuilderDropout(builder: B, d: f32, d_r: f32) =
        builder.with(|model| model.only(COMPACT)?.set_dropout([d, d_r, 0.0]))?;

    /// As dynetSetSimpleRNNBuilderDropoutMasks.
    fn dynetSetCompactVanillaLSTMBuilderDropoutMasks(builder: B, batch_size: u32) =
        builder.in_graph(|model, graph| model.only(COMPACT)?.redraw_masks(graph, batch_size))?;

    /// Adds fresh normal noise with this standard deviation to the weights and biases at each step.
    fn dynetSetCompactVanillaLSTMBuilderWeightnoise(builder: B, std: f32) =
        builder.with(|model| model.only(COMPACT)?.set_weight_noise(std))?;

    /// The coupled LSTM, with gates that do not read the cell.
    fn dynetCreateFastLSTMBuilder(layers: u32, input_dim: u32, hidden_dim: u32, model: Mut<Collection>)
        -> newobj: New<RnnBuilder> =
        RnnBuilder::for_sequences(&model, SequenceKind::FastLstm, [layers, input_dim, hidden_dim])?;

    /// Adds a node whose children have been added, and gives its output. Ids run 0, 1, 2, ... in each tree.
    /// children is only read.
    fn dynetAddTreeLSTMBuilderInput(builder: B, id: i32, children[n]: Array<i32, false>, x: X) -> newobj: New<Expr> =
        builder.add(|model, graph| model.tree()?.add_node(graph, id, children, x.expression))?;

    /// After a start, lets the ids of this tree be any from 0 to num - 1, in any order.
    fn dynetSetTreeLSTMBuilderNumElements(builder: B, num: i32) =
        builder.in_graph(|model, graph| model.tree()?.set_node_count(graph, num))?;

    /// A Tree-LSTM with weights for each of N child positions. Further children share those of the last.
    fn dynetCreateNaryTreeLSTMBuilder(N: u32, layers: u32, input_dim: u32, hidden_dim: u32, model: Mut<Collection>)
        -> newobj: New<RnnBuilder> =
        RnnBuilder::for_trees(&model, TreeKind::Nary(N as usize), [layers, input_dim, hidden_dim])?;

    /// Runs an LSTM over a node's input and then its children's outputs, so inner nodes need input_dim = hidden_dim.
    fn dynetCreateUnidirectionalTreeLSTMBuilder(layers: u32, input_dim: u32, hidden_dim: u32, model: Mut<Collection>)
        -> newobj: New<RnnBuilder> =
        RnnBuilder::for_trees(&model, TreeKind::Unidirectional, [layers, input_dim, hidden_dim])?;

    /// The same twice, with half of an even hidden_dim each. The second reads the children from last to first.
    fn dynetCreateBidirectionalTreeLSTMBuilder(layers: u32, input_dim: u32, hidden_dim: u32, model: Mut<Collection>)
        -> newobj: New<RnnBuilder> =
        RnnBuilder::for_trees(&model, TreeKind::Bidirectional, [layers, input_dim, hidden_dim])?;

    /// Gated recurrent units.
    fn dynetCreateGRUBuilder(layers: u32, input_dim: u32, hidden_dim: u32, model: Mut<Collection>)
        -> newobj: New<RnnBuilder> =
        RnnBuilder::for_sequences(&model, SequenceKind::Gru, [layers, input_dim, hidden_dim])?;
}
