/* Expressions. An operation adds a node, checks shapes and indices at once, and computes nothing.
 * It works on each member of a batch, and an operand with one member serves them all. A device may be NULL.
 * Generated from compat/dynet-c; do not edit. */

#ifndef DYNET_C_EXPR_H_
#define DYNET_C_EXPR_H_

#include <dynet_c/define.h>
#include <dynet_c/devices.h>
#include <dynet_c/dim.h>
#include <dynet_c/graph.h>
#include <dynet_c/model.h>
#include <dynet_c/tensor.h>

/* An empty placeholder, which can only be cloned and deleted. */
DYNET_C_API DYNET_C_STATUS dynetCreateExpression(dynetExpression_t **newobj);

/* Another handle for the same node. */
DYNET_C_API DYNET_C_STATUS dynetCloneExpression(const dynetExpression_t *src, dynetExpression_t **newobj);

/* Deletes the handle, also a stale one. The node stays. */
DYNET_C_API DYNET_C_STATUS dynetDeleteExpression(dynetExpression_t *expr);

/* The shape. It is borrowed until the node is removed. */
DYNET_C_API DYNET_C_STATUS dynetGetExpressionDim(const dynetExpression_t *expr, const dynetDim_t **newobj);

/* dynetGetExprValueFromComputationGraph, on the expression's graph. */
DYNET_C_API DYNET_C_STATUS dynetGetExpressionValue(const dynetExpression_t *expr,
    const dynetTensor_t **tensor);

/* dynetGetExprGradientFromComputationGraph, on the expression's graph. */
DYNET_C_API DYNET_C_STATUS dynetGetExpressionGradient(const dynetExpression_t *expr,
    const dynetTensor_t **tensor);

/* One number, of shape {1}. */
DYNET_C_API DYNET_C_STATUS dynetApplyInputScalar(dynetComputationGraph_t *g, float s, dynetDevice_t *device,
    dynetExpression_t **newobj);

/* Data: a number for each element of each member. */
DYNET_C_API DYNET_C_STATUS dynetApplyInput(dynetComputationGraph_t *g, const dynetDim_t *d,
    const float *data, size_t n, dynetDevice_t *device, dynetExpression_t **newobj);

/* Data at the listed offsets into all members, and defdata elsewhere. */
DYNET_C_API DYNET_C_STATUS dynetApplyInputSparse(dynetComputationGraph_t *g, const dynetDim_t *d,
    const uint32_t *ids, size_t n_ids, const float *data, size_t n_data, float defdata,
    dynetDevice_t *device, dynetExpression_t **newobj);

/* A member for each id: d zeros with a 1 at that id. */
DYNET_C_API DYNET_C_STATUS dynetApplyOneHot(dynetComputationGraph_t *g, uint32_t d, const uint32_t *ids,
    size_t n, dynetDevice_t *device, dynetExpression_t **newobj);

/* A parameter, with the values that it has when the node is evaluated. */
DYNET_C_API DYNET_C_STATUS dynetApplyParameter(dynetComputationGraph_t *g, dynetParameter_t *p,
    dynetExpression_t **newobj);

/* A whole table, whose last axis runs through the entries. */
DYNET_C_API DYNET_C_STATUS dynetApplyLookupParameter(dynetComputationGraph_t *g, dynetLookupParameter_t *lp,
    dynetExpression_t **newobj);

/* A parameter that gets no gradient from this node. */
DYNET_C_API DYNET_C_STATUS dynetApplyConstParameter(dynetComputationGraph_t *g, const dynetParameter_t *p,
    dynetExpression_t **newobj);

/* A whole table that gets no gradient from this node. */
DYNET_C_API DYNET_C_STATUS dynetApplyConstLookupParameter(dynetComputationGraph_t *g,
    const dynetLookupParameter_t *p, dynetExpression_t **newobj);

/* One entry of a table. */
DYNET_C_API DYNET_C_STATUS dynetApplyLookupOne(dynetComputationGraph_t *g, dynetLookupParameter_t *p,
    uint32_t index, dynetExpression_t **newobj);

/* Entries of a table, as a batch. */
DYNET_C_API DYNET_C_STATUS dynetApplyLookup(dynetComputationGraph_t *g, dynetLookupParameter_t *p,
    const uint32_t *indices, size_t n, dynetExpression_t **newobj);

/* One entry, which gets no gradient from this node. */
DYNET_C_API DYNET_C_STATUS dynetApplyConstLookupOne(dynetComputationGraph_t *g,
    const dynetLookupParameter_t *p, uint32_t index, dynetExpression_t **newobj);

/* Entries as a batch, which get no gradient from this node. */
DYNET_C_API DYNET_C_STATUS dynetApplyConstLookup(dynetComputationGraph_t *g, const dynetLookupParameter_t *p,
    const uint32_t *indices, size_t n, dynetExpression_t **newobj);

/* 0 everywhere. */
DYNET_C_API DYNET_C_STATUS dynetApplyZeros(dynetComputationGraph_t *g, const dynetDim_t *d,
    dynetExpression_t **newobj);

/* 1 everywhere. */
DYNET_C_API DYNET_C_STATUS dynetApplyOnes(dynetComputationGraph_t *g, const dynetDim_t *d,
    dynetExpression_t **newobj);

/* val everywhere. */
DYNET_C_API DYNET_C_STATUS dynetApplyConstant(dynetComputationGraph_t *g, const dynetDim_t *d, float val,
    dynetExpression_t **newobj);

/* Normal draws. */
DYNET_C_API DYNET_C_STATUS dynetApplyRandomNormal(dynetComputationGraph_t *g, const dynetDim_t *d,
    float mean, float stddev, dynetExpression_t **newobj);

/* scale with probability p, and otherwise 0. */
DYNET_C_API DYNET_C_STATUS dynetApplyRandomBernoulli(dynetComputationGraph_t *g, const dynetDim_t *d,
    float p, float scale, dynetExpression_t **newobj);

/* Uniform draws between left and right. */
DYNET_C_API DYNET_C_STATUS dynetApplyRandomUniform(dynetComputationGraph_t *g, const dynetDim_t *d,
    float left, float right, dynetExpression_t **newobj);

/* mu - beta ln(-ln u), for uniform draws u. */
DYNET_C_API DYNET_C_STATUS dynetApplyRandomGumbel(dynetComputationGraph_t *g, const dynetDim_t *d, float mu,
    float beta, dynetExpression_t **newobj);

/* -x. */
DYNET_C_API DYNET_C_STATUS dynetApplyNegative(const dynetExpression_t *x, dynetExpression_t **newobj);

/* x + y. Axes are paired from axis 0, and one of extent 1 is repeated to fit the other. */
DYNET_C_API DYNET_C_STATUS dynetApplyAdd(const dynetExpression_t *x, const dynetExpression_t *y,
    dynetExpression_t **newobj);

/* x + y. */
DYNET_C_API DYNET_C_STATUS dynetApplyAddConst(const dynetExpression_t *x, float y,
    dynetExpression_t **newobj);

/* x + y. */
DYNET_C_API DYNET_C_STATUS dynetApplyAddExpr(float x, const dynetExpression_t *y, dynetExpression_t **newobj);

/* x - y, broadcasting as dynetApplyAdd does. */
DYNET_C_API DYNET_C_STATUS dynetApplySubtract(const dynetExpression_t *x, const dynetExpression_t *y,
    dynetExpression_t **newobj);

/* x - y. */
DYNET_C_API DYNET_C_STATUS dynetApplySubtractConst(const dynetExpression_t *x, float y,
    dynetExpression_t **newobj);

/* x - y. */
DYNET_C_API DYNET_C_STATUS dynetApplySubtractExpr(float x, const dynetExpression_t *y,
    dynetExpression_t **newobj);

/* The matrix product: {m,k} times {k} is {m}, and times {k,n} is {m,n}. */
DYNET_C_API DYNET_C_STATUS dynetApplyMultiply(const dynetExpression_t *x, const dynetExpression_t *y,
    dynetExpression_t **newobj);

/* x times y. */
DYNET_C_API DYNET_C_STATUS dynetApplyMultiplyConst(const dynetExpression_t *x, float y,
    dynetExpression_t **newobj);

/* x times y. */
DYNET_C_API DYNET_C_STATUS dynetApplyMultiplyExpr(float x, const dynetExpression_t *y,
    dynetExpression_t **newobj);

/* The same as dynetApplyCdiv. */
DYNET_C_API DYNET_C_STATUS dynetApplyDivide(const dynetExpression_t *x, const dynetExpression_t *y,
    dynetExpression_t **newobj);

/* x divided by y. */
DYNET_C_API DYNET_C_STATUS dynetApplyDivideConst(const dynetExpression_t *x, float y,
    dynetExpression_t **newobj);

/* b + W1 x1 + W2 x2 + ..., from the list b, W1, x1, W2, x2, ... A vector b is added to every column. */
DYNET_C_API DYNET_C_STATUS dynetApplyAffineTransform(const dynetExpression_t *const *xs, size_t n,
    dynetExpression_t **newobj);

/* The sum of a list, element by element. */
DYNET_C_API DYNET_C_STATUS dynetApplySum(const dynetExpression_t *const *xs, size_t n,
    dynetExpression_t **newobj);

/* The sum of all elements. */
DYNET_C_API DYNET_C_STATUS dynetApplySumElems(const dynetExpression_t *x, dynetExpression_t **newobj);

/* The mean of x^r over all elements. */
DYNET_C_API DYNET_C_STATUS dynetApplyMomentElems(const dynetExpression_t *x, uint32_t r,
    dynetExpression_t **newobj);

/* The mean of all elements. */
DYNET_C_API DYNET_C_STATUS dynetApplyMeanElems(const dynetExpression_t *x, dynetExpression_t **newobj);

/* The population's standard deviation of all elements. */
DYNET_C_API DYNET_C_STATUS dynetApplyStdElems(const dynetExpression_t *x, dynetExpression_t **newobj);

/* The sum of the members. */
DYNET_C_API DYNET_C_STATUS dynetApplySumBatches(const dynetExpression_t *x, dynetExpression_t **newobj);

/* The mean of x^r over the members. */
DYNET_C_API DYNET_C_STATUS dynetApplyMomentBatches(const dynetExpression_t *x, uint32_t r,
    dynetExpression_t **newobj);

/* The mean of the members. */
DYNET_C_API DYNET_C_STATUS dynetApplyMeanBatches(const dynetExpression_t *x, dynetExpression_t **newobj);

/* The population's standard deviation over the members. */
DYNET_C_API DYNET_C_STATUS dynetApplyStdBatches(const dynetExpression_t *x, dynetExpression_t **newobj);

/* The sums over the listed axes, which are removed, and over the batch too if b is true. */
DYNET_C_API DYNET_C_STATUS dynetApplySumDim(const dynetExpression_t *x, const uint32_t *dims, size_t n_dims,
    DYNET_C_BOOL b, dynetExpression_t **newobj);

/* The running sums along axis d. */
DYNET_C_API DYNET_C_STATUS dynetApplyCumsum(const dynetExpression_t *x, uint32_t d,
    dynetExpression_t **newobj);

/* The means of x^r, over axes as in dynetApplySumDim. They divide by n, or by the count if n is 0. */
DYNET_C_API DYNET_C_STATUS dynetApplyMomentDim(const dynetExpression_t *x, const uint32_t *dims,
    size_t n_dims, uint32_t r, DYNET_C_BOOL b, uint32_t n, dynetExpression_t **newobj);

/* The means, over axes and with a divisor as in dynetApplyMomentDim. */
DYNET_C_API DYNET_C_STATUS dynetApplyMeanDim(const dynetExpression_t *x, const uint32_t *dims, size_t n_dims,
    DYNET_C_BOOL b, uint32_t n, dynetExpression_t **newobj);

/* The population's standard deviations, over axes and with a divisor as in dynetApplyMomentDim. */
DYNET_C_API DYNET_C_STATUS dynetApplyStdDim(const dynetExpression_t *x, const uint32_t *dims, size_t n_dims,
    DYNET_C_BOOL b, uint32_t n, dynetExpression_t **newobj);

/* The mean of a list, element by element. */
DYNET_C_API DYNET_C_STATUS dynetApplyAverage(const dynetExpression_t *const *xs, size_t n,
    dynetExpression_t **newobj);

/* The square root. */
DYNET_C_API DYNET_C_STATUS dynetApplySqrt(const dynetExpression_t *x, dynetExpression_t **newobj);

/* The absolute value. */
DYNET_C_API DYNET_C_STATUS dynetApplyAbs(const dynetExpression_t *x, dynetExpression_t **newobj);

/* The error function. */
DYNET_C_API DYNET_C_STATUS dynetApplyErf(const dynetExpression_t *x, dynetExpression_t **newobj);

/* The inverse sine. */
DYNET_C_API DYNET_C_STATUS dynetApplyAsin(const dynetExpression_t *x, dynetExpression_t **newobj);

/* The inverse cosine. */
DYNET_C_API DYNET_C_STATUS dynetApplyAcos(const dynetExpression_t *x, dynetExpression_t **newobj);

/* The inverse tangent. */
DYNET_C_API DYNET_C_STATUS dynetApplyAtan(const dynetExpression_t *x, dynetExpression_t **newobj);

/* The sine. */
DYNET_C_API DYNET_C_STATUS dynetApplySin(const dynetExpression_t *x, dynetExpression_t **newobj);

/* The cosine. */
DYNET_C_API DYNET_C_STATUS dynetApplyCos(const dynetExpression_t *x, dynetExpression_t **newobj);

/* The tangent. */
DYNET_C_API DYNET_C_STATUS dynetApplyTan(const dynetExpression_t *x, dynetExpression_t **newobj);

/* The hyperbolic sine. */
DYNET_C_API DYNET_C_STATUS dynetApplySinh(const dynetExpression_t *x, dynetExpression_t **newobj);

/* The hyperbolic cosine. */
DYNET_C_API DYNET_C_STATUS dynetApplyCosh(const dynetExpression_t *x, dynetExpression_t **newobj);

/* The hyperbolic tangent. */
DYNET_C_API DYNET_C_STATUS dynetApplyTanh(const dynetExpression_t *x, dynetExpression_t **newobj);

/* The inverse hyperbolic sine. */
DYNET_C_API DYNET_C_STATUS dynetApplyAsinh(const dynetExpression_t *x, dynetExpression_t **newobj);

/* The inverse hyperbolic cosine. */
DYNET_C_API DYNET_C_STATUS dynetApplyAcosh(const dynetExpression_t *x, dynetExpression_t **newobj);

/* The inverse hyperbolic tangent. */
DYNET_C_API DYNET_C_STATUS dynetApplyAtanh(const dynetExpression_t *x, dynetExpression_t **newobj);

/* e^x. */
DYNET_C_API DYNET_C_STATUS dynetApplyExp(const dynetExpression_t *x, dynetExpression_t **newobj);

/* x^2. */
DYNET_C_API DYNET_C_STATUS dynetApplySquare(const dynetExpression_t *x, dynetExpression_t **newobj);

/* x^3. */
DYNET_C_API DYNET_C_STATUS dynetApplyCube(const dynetExpression_t *x, dynetExpression_t **newobj);

/* ln sigmoid(x), without underflow. */
DYNET_C_API DYNET_C_STATUS dynetApplyLogSigmoid(const dynetExpression_t *x, dynetExpression_t **newobj);

/* ln |gamma(x)|. */
DYNET_C_API DYNET_C_STATUS dynetApplyLgamma(const dynetExpression_t *x, dynetExpression_t **newobj);

/* The natural logarithm. */
DYNET_C_API DYNET_C_STATUS dynetApplyLog(const dynetExpression_t *x, dynetExpression_t **newobj);

/* The sigmoid: 1 over 1 + e^-x. */
DYNET_C_API DYNET_C_STATUS dynetApplyLogistic(const dynetExpression_t *x, dynetExpression_t **newobj);

/* max(x, 0). */
DYNET_C_API DYNET_C_STATUS dynetApplyRectify(const dynetExpression_t *x, dynetExpression_t **newobj);

/* x where it is positive, and alpha (e^x - 1) elsewhere. */
DYNET_C_API DYNET_C_STATUS dynetApplyElu(const dynetExpression_t *x, float alpha, dynetExpression_t **newobj);

/* 1.0507 elu(x, 1.6733). */
DYNET_C_API DYNET_C_STATUS dynetApplySelu(const dynetExpression_t *x, dynetExpression_t **newobj);

/* x sigmoid(beta x). */
DYNET_C_API DYNET_C_STATUS dynetApplySilu(const dynetExpression_t *x, float beta, dynetExpression_t **newobj);

/* x over 1 + |x|. */
DYNET_C_API DYNET_C_STATUS dynetApplySoftsign(const dynetExpression_t *x, dynetExpression_t **newobj);

/* x^y, where y is one element. */
DYNET_C_API DYNET_C_STATUS dynetApplyPow(const dynetExpression_t *x, const dynetExpression_t *y,
    dynetExpression_t **newobj);

/* The smaller of each pair of elements. Shapes and batches must be equal. On a tie, y gets the gradient. */
DYNET_C_API DYNET_C_STATUS dynetApplyBmin(const dynetExpression_t *x, const dynetExpression_t *y,
    dynetExpression_t **newobj);

/* The larger of each pair of elements. Shapes and batches must be equal. On a tie, y gets the gradient. */
DYNET_C_API DYNET_C_STATUS dynetApplyBmax(const dynetExpression_t *x, const dynetExpression_t *y,
    dynetExpression_t **newobj);

/* The maximum of a list, element by element. */
DYNET_C_API DYNET_C_STATUS dynetApplyMax(const dynetExpression_t *const *xs, size_t n,
    dynetExpression_t **newobj);

/* The sum of the products of all pairs of elements. */
DYNET_C_API DYNET_C_STATUS dynetApplyDotProduct(const dynetExpression_t *x, const dynetExpression_t *y,
    dynetExpression_t **newobj);

/* The circular convolution of two vectors: element i sums u[j] v[(i - j) mod n]. */
DYNET_C_API DYNET_C_STATUS dynetApplyCircConv(const dynetExpression_t *u, const dynetExpression_t *v,
    dynetExpression_t **newobj);

/* The circular correlation of two vectors: element i sums u[j] v[(i + j) mod n]. */
DYNET_C_API DYNET_C_STATUS dynetApplyCircCorr(const dynetExpression_t *u, const dynetExpression_t *v,
    dynetExpression_t **newobj);

/* The product of each pair of elements, broadcasting as dynetApplyAdd does. */
DYNET_C_API DYNET_C_STATUS dynetApplyCmult(const dynetExpression_t *x, const dynetExpression_t *y,
    dynetExpression_t **newobj);

/* The quotient of each pair of elements. Only y broadcasts. */
DYNET_C_API DYNET_C_STATUS dynetApplyCdiv(const dynetExpression_t *x, const dynetExpression_t *y,
    dynetExpression_t **newobj);

/* Adds a vector to each column. */
DYNET_C_API DYNET_C_STATUS dynetApplyColwiseAdd(const dynetExpression_t *x, const dynetExpression_t *bias,
    dynetExpression_t **newobj);

/* The nearest whole number, with halves away from zero. It passes no gradient. */
DYNET_C_API DYNET_C_STATUS dynetApplyRoundWithZeroGradientMode(const dynetExpression_t *x,
    dynetExpression_t **newobj);

/* The same, which passes the gradient unchanged. */
DYNET_C_API DYNET_C_STATUS dynetApplyRoundWithStraightThroughGradientMode(const dynetExpression_t *x,
    dynetExpression_t **newobj);

/* The whole number at or above x. It passes no gradient. */
DYNET_C_API DYNET_C_STATUS dynetApplyCeilWithZeroGradientMode(const dynetExpression_t *x,
    dynetExpression_t **newobj);

/* The same, which passes the gradient unchanged. */
DYNET_C_API DYNET_C_STATUS dynetApplyCeilWithStraightThroughGradientMode(const dynetExpression_t *x,
    dynetExpression_t **newobj);

/* The whole number at or below x. It passes no gradient. */
DYNET_C_API DYNET_C_STATUS dynetApplyFloorWithZeroGradientMode(const dynetExpression_t *x,
    dynetExpression_t **newobj);

/* The same, which passes the gradient unchanged. */
DYNET_C_API DYNET_C_STATUS dynetApplyFloorWithStraightThroughGradientMode(const dynetExpression_t *x,
    dynetExpression_t **newobj);

/* The softmax along axis d. */
DYNET_C_API DYNET_C_STATUS dynetApplySoftmax(const dynetExpression_t *x, uint32_t d,
    dynetExpression_t **newobj);

/* The log softmax along axis 0. */
DYNET_C_API DYNET_C_STATUS dynetApplyLogSoftmax(const dynetExpression_t *x, dynetExpression_t **newobj);

/* The log softmax among the listed entries of a vector. The others get minus infinity. */
DYNET_C_API DYNET_C_STATUS dynetApplyRestrictedLogSoftmax(const dynetExpression_t *x,
    const uint32_t *restriction, size_t n, dynetExpression_t **newobj);

/* ln of the sum of e^x along axis d, which is removed. */
DYNET_C_API DYNET_C_STATUS dynetApplyLogsumexpDim(const dynetExpression_t *x, uint32_t d,
    dynetExpression_t **newobj);

/* ln of the sum of e^x over a list, element by element. */
DYNET_C_API DYNET_C_STATUS dynetApplyLogsumexp(const dynetExpression_t *const *xs, size_t n,
    dynetExpression_t **newobj);

/* Minus the log softmax at entry v, for a vector with one member. */
DYNET_C_API DYNET_C_STATUS dynetApplyPickneglogsoftmaxOne(const dynetExpression_t *x, uint32_t v,
    dynetExpression_t **newobj);

/* The same with an entry for each member. */
DYNET_C_API DYNET_C_STATUS dynetApplyPickneglogsoftmax(const dynetExpression_t *x, const uint32_t *v,
    size_t n, dynetExpression_t **newobj);

/* The sum of max(0, m - x[index] + x[i]) over the other entries i, for a vector with one member. */
DYNET_C_API DYNET_C_STATUS dynetApplyHingeOne(const dynetExpression_t *x, uint32_t index, float m,
    dynetExpression_t **newobj);

/* The same with an index for each member. */
DYNET_C_API DYNET_C_STATUS dynetApplyHinge(const dynetExpression_t *x, const uint32_t *indices, size_t n,
    float m, dynetExpression_t **newobj);

/* The hinge loss along axis d of a matrix, with an index for each entry of the other axis. */
DYNET_C_API DYNET_C_STATUS dynetApplyHingeDimOne(const dynetExpression_t *x, const uint32_t *indices,
    size_t n, uint32_t d, float m, dynetExpression_t **newobj);

/* The same with such indices for each member, one member after another. */
DYNET_C_API DYNET_C_STATUS dynetApplyHingeDim(const dynetExpression_t *x, const uint32_t *indices, size_t n,
    uint32_t d, float m, dynetExpression_t **newobj);

/* The distribution that is nearest to a vector. */
DYNET_C_API DYNET_C_STATUS dynetApplySparsemax(const dynetExpression_t *x, dynetExpression_t **newobj);

/* The sparsemax loss against a uniform distribution over the listed entries. */
DYNET_C_API DYNET_C_STATUS dynetApplySparsemaxLoss(const dynetExpression_t *x,
    const uint32_t *target_support, size_t n, dynetExpression_t **newobj);

/* The distribution nearest to the softmax of x that stays within the upper bounds y. */
DYNET_C_API DYNET_C_STATUS dynetApplyConstrainedSoftmax(const dynetExpression_t *x,
    const dynetExpression_t *y, dynetExpression_t **newobj);

/* The sum of the squares of all elements. */
DYNET_C_API DYNET_C_STATUS dynetApplySquaredNorm(const dynetExpression_t *x, dynetExpression_t **newobj);

/* The root of that sum. */
DYNET_C_API DYNET_C_STATUS dynetApplyL2Norm(const dynetExpression_t *x, dynetExpression_t **newobj);

/* The sum of (x - y)^2. */
DYNET_C_API DYNET_C_STATUS dynetApplySquaredDistance(const dynetExpression_t *x, const dynetExpression_t *y,
    dynetExpression_t **newobj);

/* The sum of |x - y|. */
DYNET_C_API DYNET_C_STATUS dynetApplyL1Distance(const dynetExpression_t *x, const dynetExpression_t *y,
    dynetExpression_t **newobj);

/* With d = |x - y|, the sum of 0.5 d^2 up to c, and of c (d - 0.5 c) beyond. */
DYNET_C_API DYNET_C_STATUS dynetApplyHuberDistance(const dynetExpression_t *x, const dynetExpression_t *y,
    float c, dynetExpression_t **newobj);

/* The sum of -y ln x - (1 - y) ln(1 - x), for probabilities x and targets y. */
DYNET_C_API DYNET_C_STATUS dynetApplyBinaryLogLoss(const dynetExpression_t *x, const dynetExpression_t *y,
    dynetExpression_t **newobj);

/* max(0, m - x + y) for each pair of elements. */
DYNET_C_API DYNET_C_STATUS dynetApplyPairwiseRankLoss(const dynetExpression_t *x, const dynetExpression_t *y,
    float m, dynetExpression_t **newobj);

/* The negative log-likelihood of the count y under a Poisson rate of e^x, where x is one element. */
DYNET_C_API DYNET_C_STATUS dynetApplyPoissonLoss(const dynetExpression_t *x, uint32_t y,
    dynetExpression_t **newobj);

/* x, which passes no gradient. */
DYNET_C_API DYNET_C_STATUS dynetApplyNobackprop(const dynetExpression_t *x, dynetExpression_t **newobj);

/* x, which passes the gradient with its sign changed. */
DYNET_C_API DYNET_C_STATUS dynetApplyFlipGradient(const dynetExpression_t *x, dynetExpression_t **newobj);

/* x, which passes the gradient times lambd. */
DYNET_C_API DYNET_C_STATUS dynetApplyScaleGradient(const dynetExpression_t *x, float lambd,
    dynetExpression_t **newobj);

/* 1 at a vector's first largest entry, and 0 elsewhere. It passes no gradient. */
DYNET_C_API DYNET_C_STATUS dynetApplyArgmaxWithZeroGradientMode(const dynetExpression_t *x,
    dynetExpression_t **newobj);

/* The same, which passes the gradient unchanged. */
DYNET_C_API DYNET_C_STATUS dynetApplyArgmaxWithStraightThroughGradientMode(const dynetExpression_t *x,
    dynetExpression_t **newobj);

/* The same elements in another shape. If d has one member of the size of those of x, the batch is kept. */
DYNET_C_API DYNET_C_STATUS dynetApplyReshape(const dynetExpression_t *x, const dynetDim_t *d,
    dynetExpression_t **newobj);

/* Axis i of the result is axis dims[i] of x. NULL stands for 1, 0. */
DYNET_C_API DYNET_C_STATUS dynetApplyTranspose(const dynetExpression_t *x, const uint32_t *dims, size_t n,
    dynetExpression_t **newobj);

/* The listed rows. */
DYNET_C_API DYNET_C_STATUS dynetApplySelectRows(const dynetExpression_t *x, const uint32_t *rows, size_t n,
    dynetExpression_t **newobj);

/* The listed columns. */
DYNET_C_API DYNET_C_STATUS dynetApplySelectCols(const dynetExpression_t *x, const uint32_t *cols, size_t n,
    dynetExpression_t **newobj);

/* Entry v of axis d, which is removed. */
DYNET_C_API DYNET_C_STATUS dynetApplyPickOne(const dynetExpression_t *x, uint32_t v, uint32_t d,
    dynetExpression_t **newobj);

/* The same with an entry for each member. */
DYNET_C_API DYNET_C_STATUS dynetApplyPick(const dynetExpression_t *x, const uint32_t *v, size_t n,
    uint32_t d, dynetExpression_t **newobj);

/* The entries from s up to, but not including, e of axis d. */
DYNET_C_API DYNET_C_STATUS dynetApplyPickRange(const dynetExpression_t *x, uint32_t s, uint32_t e,
    uint32_t d, dynetExpression_t **newobj);

/* Member v. */
DYNET_C_API DYNET_C_STATUS dynetApplyPickBatchElem(const dynetExpression_t *x, uint32_t v,
    dynetExpression_t **newobj);

/* The listed members, as a batch. */
DYNET_C_API DYNET_C_STATUS dynetApplyPickBatchElems(const dynetExpression_t *x, const uint32_t *v, size_t n,
    dynetExpression_t **newobj);

/* Every strides[i]th entry of each axis i, from from[i] up to, but not including, to[i]. The batch counts as
 * one more axis. A list that ends early leaves the other axes whole; from and to may be NULL. */
DYNET_C_API DYNET_C_STATUS dynetApplyStridedSelect(const dynetExpression_t *x, const int32_t *strides,
    size_t n_strides, const int32_t *from, size_t n_from, const int32_t *to, size_t n_to,
    dynetExpression_t **newobj);

/* Joins the members of all expressions into one batch. */
DYNET_C_API DYNET_C_STATUS dynetApplyConcatenateToBatch(const dynetExpression_t *const *xs, size_t n,
    dynetExpression_t **newobj);

/* Joins along axis 1. */
DYNET_C_API DYNET_C_STATUS dynetApplyConcatenateCols(const dynetExpression_t *const *xs, size_t n,
    dynetExpression_t **newobj);

/* Joins along axis d, which is added if it is past the last. */
DYNET_C_API DYNET_C_STATUS dynetApplyConcatenate(const dynetExpression_t *const *xs, size_t n, uint32_t d,
    dynetExpression_t **newobj);

/* The largest elements along axis d, which is removed. */
DYNET_C_API DYNET_C_STATUS dynetApplyMaxDim(const dynetExpression_t *x, uint32_t d,
    dynetExpression_t **newobj);

/* The smallest elements along axis d, which is removed. */
DYNET_C_API DYNET_C_STATUS dynetApplyMinDim(const dynetExpression_t *x, uint32_t d,
    dynetExpression_t **newobj);

/* Adds normal noise. */
DYNET_C_API DYNET_C_STATUS dynetApplyNoise(const dynetExpression_t *x, float stddev,
    dynetExpression_t **newobj);

/* Zeroes each element with probability p, and divides the others by 1 - p. It is always active. */
DYNET_C_API DYNET_C_STATUS dynetApplyDropout(const dynetExpression_t *x, float p, dynetExpression_t **newobj);

/* Dropout with one draw for all entries of axis d. */
DYNET_C_API DYNET_C_STATUS dynetApplyDropoutDim(const dynetExpression_t *x, uint32_t d, float p,
    dynetExpression_t **newobj);

/* Dropout with one draw for each member. */
DYNET_C_API DYNET_C_STATUS dynetApplyDropoutBatch(const dynetExpression_t *x, float p,
    dynetExpression_t **newobj);

/* Dropout with one draw for everything. */
DYNET_C_API DYNET_C_STATUS dynetApplyBlockDropout(const dynetExpression_t *x, float p,
    dynetExpression_t **newobj);

/* Slides filters {rows,width,count} along the columns of x, and gives a row for each filter. */
DYNET_C_API DYNET_C_STATUS dynetApplyFilter1dNarrow(const dynetExpression_t *x, const dynetExpression_t *f,
    dynetExpression_t **newobj);

/* The k largest entries along axis d, in the order that they had. */
DYNET_C_API DYNET_C_STATUS dynetApplyKmaxPooling(const dynetExpression_t *x, uint32_t k, uint32_t d,
    dynetExpression_t **newobj);

/* Sums each run of nrows rows. */
DYNET_C_API DYNET_C_STATUS dynetApplyFoldRows(const dynetExpression_t *x, uint32_t nrows,
    dynetExpression_t **newobj);

/* The mean of the columns. */
DYNET_C_API DYNET_C_STATUS dynetApplyAverageCols(const dynetExpression_t *x, dynetExpression_t **newobj);

/* Sums each window of n columns. */
DYNET_C_API DYNET_C_STATUS dynetApplyKmhNgram(const dynetExpression_t *x, uint32_t n,
    dynetExpression_t **newobj);

/* Slides filters {h,w,in,out} over an image {H,W,in}, with a stride for height and for width. If is_valid,
 * they stay inside it; otherwise it is padded with zeros, so that a stride of 1 keeps its size. */
DYNET_C_API DYNET_C_STATUS dynetApplyConv2d(const dynetExpression_t *x, const dynetExpression_t *f,
    const uint32_t *stride, size_t n, DYNET_C_BOOL is_valid, dynetExpression_t **newobj);

/* The same, plus a bias for each output channel. */
DYNET_C_API DYNET_C_STATUS dynetApplyConv2dWithBias(const dynetExpression_t *x, const dynetExpression_t *f,
    const dynetExpression_t *b, const uint32_t *stride, size_t n, DYNET_C_BOOL is_valid,
    dynetExpression_t **newobj);

/* The largest element of each window of each channel. Windows move as in dynetApplyConv2d. */
DYNET_C_API DYNET_C_STATUS dynetApplyMaxpooling2d(const dynetExpression_t *x, const uint32_t *ksize,
    size_t n_ksize, const uint32_t *stride, size_t n_stride, DYNET_C_BOOL is_valid,
    dynetExpression_t **newobj);

/* The matrix whose element i, j sums x[i,j,k] y[k]. */
DYNET_C_API DYNET_C_STATUS dynetApplyContract3d1d(const dynetExpression_t *x, const dynetExpression_t *y,
    dynetExpression_t **newobj);

/* The same, plus the matrix b. */
DYNET_C_API DYNET_C_STATUS dynetApplyContract3d1dWithBias(const dynetExpression_t *x,
    const dynetExpression_t *y, const dynetExpression_t *b, dynetExpression_t **newobj);

/* The vector whose element i sums x[i,j,k] y[k] z[j]. */
DYNET_C_API DYNET_C_STATUS dynetApplyContract3d1d1d(const dynetExpression_t *x, const dynetExpression_t *y,
    const dynetExpression_t *z, dynetExpression_t **newobj);

/* The same, plus the vector b. */
DYNET_C_API DYNET_C_STATUS dynetApplyContract3d1d1dWithBias(const dynetExpression_t *x,
    const dynetExpression_t *y, const dynetExpression_t *z, const dynetExpression_t *b,
    dynetExpression_t **newobj);

/* The inverse of a square matrix. */
DYNET_C_API DYNET_C_STATUS dynetApplyInverse(const dynetExpression_t *x, dynetExpression_t **newobj);

/* ln det x, which is NaN if the determinant is negative. */
DYNET_C_API DYNET_C_STATUS dynetApplyLogdet(const dynetExpression_t *x, dynetExpression_t **newobj);

/* The trace of x times the transpose of y. */
DYNET_C_API DYNET_C_STATUS dynetApplyTraceOfProduct(const dynetExpression_t *x, const dynetExpression_t *y,
    dynetExpression_t **newobj);

/* g z + b, where z is x less its mean, divided by its standard deviation plus 1e-8. */
DYNET_C_API DYNET_C_STATUS dynetApplyLayerNorm(const dynetExpression_t *x, const dynetExpression_t *g,
    const dynetExpression_t *b, dynetExpression_t **newobj);

/* w, scaled to the L2 norm g, which is one element. */
DYNET_C_API DYNET_C_STATUS dynetApplyWeightNorm(const dynetExpression_t *w, const dynetExpression_t *g,
    dynetExpression_t **newobj);

/* x on the given device. */
DYNET_C_API DYNET_C_STATUS dynetApplyToDevice(const dynetExpression_t *x, dynetDevice_t *device,
    dynetExpression_t **newobj);

#endif
