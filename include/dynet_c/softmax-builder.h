/* Output layers with the logits W rep + b. Reset one for each graph.
 * Generated from compat/dynet-c; do not edit. */

#ifndef DYNET_C_SOFTMAX_BUILDER_H_
#define DYNET_C_SOFTMAX_BUILDER_H_

#include <dynet_c/define.h>
#include <dynet_c/expr.h>
#include <dynet_c/graph.h>
#include <dynet_c/model.h>

typedef struct dynetSoftmaxBuilder dynetSoftmaxBuilder_t;

/* Deletes a builder. The collection keeps its parameters. */
DYNET_C_API DYNET_C_STATUS dynetDeleteSoftmaxBuilder(dynetSoftmaxBuilder_t *builder);

/* Binds the builder to a new or cleared graph. Unless update is true, its parameters get no gradient there. */
DYNET_C_API DYNET_C_STATUS dynetResetSoftmaxBuilderGraph(dynetSoftmaxBuilder_t *builder,
    dynetComputationGraph_t *cg, DYNET_C_BOOL update);

/* Minus the log probability of a class, for a rep with one member. */
DYNET_C_API DYNET_C_STATUS dynetApplySoftmaxBuilderNegLogSoftmaxOne(dynetSoftmaxBuilder_t *builder,
    const dynetExpression_t *rep, uint32_t classidx, dynetExpression_t **newobj);

/* The same with a class for each member. */
DYNET_C_API DYNET_C_STATUS dynetApplySoftmaxBuilderNegLogSoftmax(dynetSoftmaxBuilder_t *builder,
    const dynetExpression_t *rep, const uint32_t *classidxs, size_t n, dynetExpression_t **newobj);

/* Evaluates the graph, and draws a class for a rep with one member. */
DYNET_C_API DYNET_C_STATUS dynetSampleFromSoftmaxBuilder(dynetSoftmaxBuilder_t *builder,
    const dynetExpression_t *rep, uint32_t *retval);

/* The log probability of every class. */
DYNET_C_API DYNET_C_STATUS dynetGetSoftmaxBuilderFullLogDistribution(dynetSoftmaxBuilder_t *builder,
    const dynetExpression_t *rep, dynetExpression_t **newobj);

/* The logit of every class. */
DYNET_C_API DYNET_C_STATUS dynetGetSoftmaxBuilderFullLogits(dynetSoftmaxBuilder_t *builder,
    const dynetExpression_t *rep, dynetExpression_t **newobj);

/* The builder's own collection, or the root that owns p_w. It is borrowed for the life of the builder. */
DYNET_C_API DYNET_C_STATUS dynetGetSoftmaxBuilderParameterCollection(dynetSoftmaxBuilder_t *builder,
    dynetParameterCollection_t **newobj);

/* Adds W, and b if bias is true, to a new sub-collection of pc. */
DYNET_C_API DYNET_C_STATUS dynetCreateStandardSoftmaxBuilder(uint32_t rep_dim, uint32_t num_classes,
    dynetParameterCollection_t *pc, DYNET_C_BOOL bias, dynetSoftmaxBuilder_t **newobj);

/* A builder that shares the given W and b. p_b may be NULL. */
DYNET_C_API DYNET_C_STATUS dynetCreateStandardSoftmaxBuilderFromParameters(dynetParameter_t *p_w,
    dynetParameter_t *p_b, dynetSoftmaxBuilder_t **newobj);

#endif
