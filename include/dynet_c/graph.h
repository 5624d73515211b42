/* Computation graphs. Any number may be alive, on any threads.
 * Generated from compat/dynet-c; do not edit. */

#ifndef DYNET_C_GRAPH_H_
#define DYNET_C_GRAPH_H_

#include <dynet_c/define.h>
#include <dynet_c/tensor.h>

typedef struct dynetComputationGraph dynetComputationGraph_t;
typedef struct dynetExpression dynetExpression_t;

/* An empty graph. */
DYNET_C_API DYNET_C_STATUS dynetCreateComputationGraph(dynetComputationGraph_t **newobj);

/* Deletes a graph. Its expressions become stale, and their handles must still be deleted. */
DYNET_C_API DYNET_C_STATUS dynetDeleteComputationGraph(dynetComputationGraph_t *cg);

/* Removes all nodes and checkpoints. Expressions become stale, and builders must be reset. */
DYNET_C_API DYNET_C_STATUS dynetClearComputationGraph(dynetComputationGraph_t *cg);

/* Evaluates all nodes so far, and pushes a checkpoint. */
DYNET_C_API DYNET_C_STATUS dynetSetComputationGraphCheckpoint(dynetComputationGraph_t *cg);

/* Pops a checkpoint, if there is one, and removes the nodes made since. Their expressions become stale.
 * Earlier values stay cached, and parameters and trainers are not affected. */
DYNET_C_API DYNET_C_STATUS dynetRevertComputationGraph(dynetComputationGraph_t *cg);

/* Drops all cached values and gradients, and evaluates the nodes up to last. Random ones are drawn anew.
 * The tensor is borrowed until its node is removed, and shows what the last such call for the node gave. */
DYNET_C_API DYNET_C_STATUS dynetForwardExprOnComputationGraph(dynetComputationGraph_t *cg,
    const dynetExpression_t *last, const dynetTensor_t **retval);

/* Evaluates those nodes up to last that are not cached. The tensor is borrowed. */
DYNET_C_API DYNET_C_STATUS dynetForwardExprIncrementallyOnComputationGraph(dynetComputationGraph_t *cg,
    const dynetExpression_t *last, const dynetTensor_t **retval);

/* The same as dynetForwardExprIncrementallyOnComputationGraph. */
DYNET_C_API DYNET_C_STATUS dynetGetExprValueFromComputationGraph(dynetComputationGraph_t *cg,
    const dynetExpression_t *expr, const dynetTensor_t **retval);

/* The gradient from the last backward pass, at a node no later than its loss. It is zero where a node
 * depends on no parameter, or only on constant ones. The tensor is borrowed. */
DYNET_C_API DYNET_C_STATUS dynetGetExprGradientFromComputationGraph(dynetComputationGraph_t *cg,
    const dynetExpression_t *expr, const dynetTensor_t **retval);

/* Drops all cached values and gradients. */
DYNET_C_API DYNET_C_STATUS dynetInvalidateComputationGraph(dynetComputationGraph_t *cg);

/* Evaluates last, which must be one element in one member, and adds its gradient to the parameters'. */
DYNET_C_API DYNET_C_STATUS dynetBackwardExprOnComputationGraph(dynetComputationGraph_t *cg,
    const dynetExpression_t *last);

/* Prints the graph to stderr in Graphviz's DOT language. */
DYNET_C_API DYNET_C_STATUS dynetPrintComputationGraphViz(const dynetComputationGraph_t *cg);

/* Evaluates the whole graph and lists its nodes in a file, or on stdout if filename is "". With
 * nan_check_only, a value or gradient is shown as "valid", or "invalid" if it has a NaN or an infinity. */
DYNET_C_API DYNET_C_STATUS dynetDumpComputationGraph(dynetComputationGraph_t *cg, const char *filename,
    DYNET_C_BOOL show_values, DYNET_C_BOOL show_gradients, DYNET_C_BOOL nan_check_only);

#endif
