/* Shapes: up to 7 extents, and the number of members in a batch.
 * Generated from compat/dynet-c; do not edit. */

#ifndef DYNET_C_DIM_H_
#define DYNET_C_DIM_H_

#include <dynet_c/define.h>

typedef struct dynetDim dynetDim_t;

/* A shape with no axes and one member. */
DYNET_C_API DYNET_C_STATUS dynetCreateDim(dynetDim_t **newobj);

/* A shape with these extents and one member. */
DYNET_C_API DYNET_C_STATUS dynetCreateDimWithDimensions(const uint32_t *dims, size_t n, dynetDim_t **newobj);

/* A shape with these extents and at least one member. */
DYNET_C_API DYNET_C_STATUS dynetCreateDimWithDimensionsAndBatch(const uint32_t *dims, size_t n,
    uint32_t batch, dynetDim_t **newobj);

/* An independent copy. */
DYNET_C_API DYNET_C_STATUS dynetCloneDim(const dynetDim_t *src, dynetDim_t **newobj);

/* Deletes a shape that you own. */
DYNET_C_API DYNET_C_STATUS dynetDeleteDim(dynetDim_t *dim);

/* The number of elements in all members. */
DYNET_C_API DYNET_C_STATUS dynetGetDimTotalSize(const dynetDim_t *dim, uint32_t *retval);

/* The number of elements in one member. */
DYNET_C_API DYNET_C_STATUS dynetGetDimBatchSize(const dynetDim_t *dim, uint32_t *retval);

/* The sum of the extents. */
DYNET_C_API DYNET_C_STATUS dynetSumDimDimensions(const dynetDim_t *dim, uint32_t *retval);

/* A copy without trailing extents of 1. It keeps at least one axis. */
DYNET_C_API DYNET_C_STATUS dynetTruncateDim(const dynetDim_t *dim, dynetDim_t **new_dim);

/* Sets the number of axes to i. Added ones have extent 1. */
DYNET_C_API DYNET_C_STATUS dynetResizeDim(dynetDim_t *dim, uint32_t i);

/* The number of axes. */
DYNET_C_API DYNET_C_STATUS dynetGetDimNDimensions(const dynetDim_t *dim, uint32_t *retval);

/* The extent of axis 0. */
DYNET_C_API DYNET_C_STATUS dynetGetDimRows(const dynetDim_t *dim, uint32_t *retval);

/* The extent of axis 1. */
DYNET_C_API DYNET_C_STATUS dynetGetDimCols(const dynetDim_t *dim, uint32_t *retval);

/* The number of members. */
DYNET_C_API DYNET_C_STATUS dynetGetDimBatchElems(const dynetDim_t *dim, uint32_t *retval);

/* The extent of axis i, which is 1 past the last axis. */
DYNET_C_API DYNET_C_STATUS dynetGetDimDimensionSize(const dynetDim_t *dim, uint32_t i, uint32_t *retval);

/* Sets the extent of axis i to s, which may not be 0. Past the last axis it must be 1. */
DYNET_C_API DYNET_C_STATUS dynetSetDimDimensionSize(dynetDim_t *dim, uint32_t i, uint32_t s);

/* The transposed shape of a matrix, or {1,n} for a vector. */
DYNET_C_API DYNET_C_STATUS dynetTransposeDim(const dynetDim_t *dim, dynetDim_t **new_dim);

/* Whether axes, extents and batch are all equal. {3} differs from {3,1}. */
DYNET_C_API DYNET_C_STATUS dynetIsDimEqualTo(const dynetDim_t *dim, const dynetDim_t *other,
    DYNET_C_BOOL *retval);

/* The opposite of dynetIsDimEqualTo. */
DYNET_C_API DYNET_C_STATUS dynetIsNotDimEqualTo(const dynetDim_t *dim, const dynetDim_t *other,
    DYNET_C_BOOL *retval);

/* The shape as text: {3,4}, or {3,4X5} for a batch of five. */
DYNET_C_API DYNET_C_STATUS dynetRepresentDimAsString(const dynetDim_t *dim, char *retval, size_t *size);

#endif
