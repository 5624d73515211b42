/* Sequence and tree builders. Reset one for each graph, then start each sequence or tree.
 * A state is each layer's hidden vector; in an LSTM, each layer's cell comes before those.
 * State pointers count from 0 in each sequence, and -1 is the initial state.
 * Generated from compat/dynet-c; do not edit. */

#ifndef DYNET_C_RNN_BUILDER_H_
#define DYNET_C_RNN_BUILDER_H_

#include <dynet_c/define.h>
#include <dynet_c/expr.h>
#include <dynet_c/graph.h>
#include <dynet_c/model.h>

typedef struct dynetRNNBuilder dynetRNNBuilder_t;

/* Deletes a builder. The collection keeps its parameters. */
DYNET_C_API DYNET_C_STATUS dynetDeleteRNNBuilder(dynetRNNBuilder_t *builder);

/* The pointer to the current state. A tree builder's is always -1. */
DYNET_C_API DYNET_C_STATUS dynetGetRNNBuilderStatePointer(const dynetRNNBuilder_t *builder, int32_t *retval);

/* Ends any sequence, and binds the builder to a new or cleared graph. Unless update is true, its parameters
 * get no gradient there. */
DYNET_C_API DYNET_C_STATUS dynetResetRNNBuilderGraph(dynetRNNBuilder_t *builder, dynetComputationGraph_t *cg,
    DYNET_C_BOOL update);

/* Forgets all states, tree nodes and dropout masks. h_0 is a whole state, or is empty: then the first step
 * leaves out the terms with a previous state. In an N-ary tree, h_0 is the only child of each leaf. */
DYNET_C_API DYNET_C_STATUS dynetStartRNNBuilderNewSequence(dynetRNNBuilder_t *builder,
    const dynetExpression_t *const *h_0, size_t n);

/* Appends a state after prev, with a hidden vector for each layer. An LSTM's cells are those of prev, or zeros. */
DYNET_C_API DYNET_C_STATUS dynetSetRNNBuilderHiddenState(dynetRNNBuilder_t *builder, int32_t prev,
    const dynetExpression_t *const *h_new, size_t n);

/* Appends a whole state after prev. An LSTM also takes its cells alone; the hidden vectors are then those
 * of prev, or zeros. */
DYNET_C_API DYNET_C_STATUS dynetSetRNNBuilderCellState(dynetRNNBuilder_t *builder, int32_t prev,
    const dynetExpression_t *const *c_new, size_t n);

/* Appends the state that follows the current one, makes it current, and gives its top hidden vector. */
DYNET_C_API DYNET_C_STATUS dynetAddRNNBuilderInput(dynetRNNBuilder_t *builder, const dynetExpression_t *x,
    dynetExpression_t **newobj);

/* The same from state prev, which branches the sequence. */
DYNET_C_API DYNET_C_STATUS dynetAddRNNBuilderInputToState(dynetRNNBuilder_t *builder, int32_t prev,
    const dynetExpression_t *x, dynetExpression_t **newobj);

/* Makes the parent of the current state current. No state is removed. */
DYNET_C_API DYNET_C_STATUS dynetRewindRNNBuilderOneStep(dynetRNNBuilder_t *builder);

/* The pointer to the state that state p followed. */
DYNET_C_API DYNET_C_STATUS dynetGetRNNBuilderParentStatePointer(const dynetRNNBuilder_t *builder, int32_t p,
    int32_t *retval);

/* Sets all of the builder's dropout rates, from 0 to 1. Each layer's masks are drawn at a sequence's first
 * input, for its batch, and serve every step. A tree builder draws them for each node; a GRU for each step,
 * on each layer's input and on the output that it gives. */
DYNET_C_API DYNET_C_STATUS dynetSetRNNBuilderDropout(dynetRNNBuilder_t *builder, float d);

/* Sets all of the builder's dropout rates to 0. */
DYNET_C_API DYNET_C_STATUS dynetDisableRNNBuilderDropout(dynetRNNBuilder_t *builder);

/* The top hidden vector of the current state. */
DYNET_C_API DYNET_C_STATUS dynetGetRNNBuilderLastOutput(const dynetRNNBuilder_t *builder,
    dynetExpression_t **newobj);

/* The hidden vectors of the newest state, even after a rewind. You own each handle. */
DYNET_C_API DYNET_C_STATUS dynetGetRNNBuilderFinalHiddenState(const dynetRNNBuilder_t *builder,
    dynetExpression_t **newobj, size_t *size);

/* The hidden vectors of state i. Without an h_0, the initial state has none. You own each handle. */
DYNET_C_API DYNET_C_STATUS dynetGetRNNBuilderHiddenState(const dynetRNNBuilder_t *builder, int32_t i,
    dynetExpression_t **newobj, size_t *size);

/* The whole of the newest state, even after a rewind. You own each handle. */
DYNET_C_API DYNET_C_STATUS dynetGetRNNBuilderFinalCellState(const dynetRNNBuilder_t *builder,
    dynetExpression_t **newobj, size_t *size);

/* The whole of state i. You own each handle. */
DYNET_C_API DYNET_C_STATUS dynetGetRNNBuilderCellState(const dynetRNNBuilder_t *builder, int32_t i,
    dynetExpression_t **newobj, size_t *size);

/* The number of expressions in a whole state of a sequence builder. */
DYNET_C_API DYNET_C_STATUS dynetGetRNNBuilderNumH0Components(const dynetRNNBuilder_t *builder,
    int32_t *retval);

/* Copies the values of params, a builder of the same kind and sizes. Of the tree builders, only N-ary ones can. */
DYNET_C_API DYNET_C_STATUS dynetCopyRNNBuilderParameters(dynetRNNBuilder_t *builder,
    const dynetRNNBuilder_t *params);

/* The builder's own collection. It is borrowed for the life of the builder. */
DYNET_C_API DYNET_C_STATUS dynetGetRNNBuilderParameterCollection(dynetRNNBuilder_t *builder,
    dynetParameterCollection_t **newobj);

/* Layers of h' = tanh(W x + U h + b), in a new sub-collection of model, as for all builders. */
DYNET_C_API DYNET_C_STATUS dynetCreateSimpleRNNBuilder(uint32_t layers, uint32_t input_dim,
    uint32_t hidden_dim, dynetParameterCollection_t *model, DYNET_C_BOOL support_lags,
    dynetRNNBuilder_t **newobj);

/* A step without dropout that adds A aux within each layer's tanh. It needs support_lags, and an aux of
 * hidden_dim rows. */
DYNET_C_API DYNET_C_STATUS dynetAddSimpleRNNBuilderAuxiliaryInput(dynetRNNBuilder_t *builder,
    const dynetExpression_t *x, const dynetExpression_t *aux, dynetExpression_t **newobj);

/* Sets the rates for the input and for the previous hidden vector. */
DYNET_C_API DYNET_C_STATUS dynetSetSimpleRNNBuilderDropout(dynetRNNBuilder_t *builder, float d, float d_h);

/* After a start, draws the masks for the rest of the sequence, with this many members. */
DYNET_C_API DYNET_C_STATUS dynetSetSimpleRNNBuilderDropoutMasks(dynetRNNBuilder_t *builder,
    uint32_t batch_size);

/* An LSTM whose forget gate is one minus its input gate, and whose gates also read the cell. */
DYNET_C_API DYNET_C_STATUS dynetCreateCoupledLSTMBuilder(uint32_t layers, uint32_t input_dim,
    uint32_t hidden_dim, dynetParameterCollection_t *model, dynetRNNBuilder_t **newobj);

/* Sets the rates for the input, the previous hidden vector, and the cell where the gates read it. */
DYNET_C_API DYNET_C_STATUS dynetSetCoupledLSTMBuilderDropout(dynetRNNBuilder_t *builder, float d, float d_h,
    float d_c);

/* As dynetSetSimpleRNNBuilderDropoutMasks. */
DYNET_C_API DYNET_C_STATUS dynetSetCoupledLSTMBuilderDropoutMasks(dynetRNNBuilder_t *builder,
    uint32_t batch_size);

/* The usual LSTM. forget_bias, usually 1, is a constant in the forget gate. With ln_lstm it has layer
 * normalisation, whose gains and biases are added to model itself. */
DYNET_C_API DYNET_C_STATUS dynetCreateVanillaLSTMBuilder(uint32_t layers, uint32_t input_dim,
    uint32_t hidden_dim, dynetParameterCollection_t *model, DYNET_C_BOOL ln_lstm, float forget_bias,
    dynetRNNBuilder_t **newobj);

/* Sets the rates for the input and for the previous hidden vector. */
DYNET_C_API DYNET_C_STATUS dynetSetVanillaLSTMBuilderDropout(dynetRNNBuilder_t *builder, float d, float d_r);

/* As dynetSetSimpleRNNBuilderDropoutMasks. */
DYNET_C_API DYNET_C_STATUS dynetSetVanillaLSTMBuilderDropoutMasks(dynetRNNBuilder_t *builder,
    uint32_t batch_size);

/* The usual LSTM with a forget bias of 1, which can add noise to its weights. */
DYNET_C_API DYNET_C_STATUS dynetCreateCompactVanillaLSTMBuilder(uint32_t layers, uint32_t input_dim,
    uint32_t hidden_dim, dynetParameterCollection_t *model, dynetRNNBuilder_t **newobj);

/* Sets the rates for the input and for the previous hidden vector. */
DYNET_C_API DYNET_C_STATUS dynetSetCompactVanillaLSTMBuilderDropout(dynetRNNBuilder_t *builder, float d,
    float d_r);

/* As dynetSetSimpleRNNBuilderDropoutMasks. */
DYNET_C_API DYNET_C_STATUS dynetSetCompactVanillaLSTMBuilderDropoutMasks(dynetRNNBuilder_t *builder,
    uint32_t batch_size);

/* Adds fresh normal noise with this standard deviation to the weights and biases at each step. */
DYNET_C_API DYNET_C_STATUS dynetSetCompactVanillaLSTMBuilderWeightnoise(dynetRNNBuilder_t *builder,
    float std);

/* The coupled LSTM, with gates that do not read the cell. */
DYNET_C_API DYNET_C_STATUS dynetCreateFastLSTMBuilder(uint32_t layers, uint32_t input_dim,
    uint32_t hidden_dim, dynetParameterCollection_t *model, dynetRNNBuilder_t **newobj);

/* Adds a node whose children have been added, and gives its output. Ids run 0, 1, 2, ... in each tree.
 * children is only read. */
DYNET_C_API DYNET_C_STATUS dynetAddTreeLSTMBuilderInput(dynetRNNBuilder_t *builder, int32_t id,
    int32_t *children, size_t n, const dynetExpression_t *x, dynetExpression_t **newobj);

/* After a start, lets the ids of this tree be any from 0 to num - 1, in any order. */
DYNET_C_API DYNET_C_STATUS dynetSetTreeLSTMBuilderNumElements(dynetRNNBuilder_t *builder, int32_t num);

/* A Tree-LSTM with weights for each of N child positions. Further children share those of the last. */
DYNET_C_API DYNET_C_STATUS dynetCreateNaryTreeLSTMBuilder(uint32_t N, uint32_t layers, uint32_t input_dim,
    uint32_t hidden_dim, dynetParameterCollection_t *model, dynetRNNBuilder_t **newobj);

/* Runs an LSTM over a node's input and then its children's outputs, so inner nodes need input_dim = hidden_dim. */
DYNET_C_API DYNET_C_STATUS dynetCreateUnidirectionalTreeLSTMBuilder(uint32_t layers, uint32_t input_dim,
    uint32_t hidden_dim, dynetParameterCollection_t *model, dynetRNNBuilder_t **newobj);

/* The same twice, with half of an even hidden_dim each. The second reads the children from last to first. */
DYNET_C_API DYNET_C_STATUS dynetCreateBidirectionalTreeLSTMBuilder(uint32_t layers, uint32_t input_dim,
    uint32_t hidden_dim, dynetParameterCollection_t *model, dynetRNNBuilder_t **newobj);

/* Gated recurrent units. */
DYNET_C_API DYNET_C_STATUS dynetCreateGRUBuilder(uint32_t layers, uint32_t input_dim, uint32_t hidden_dim,
    dynetParameterCollection_t *model, dynetRNNBuilder_t **newobj);

#endif
