/* Reading values.
 * Generated from compat/dynet-c; do not edit. */

#ifndef DYNET_C_TENSOR_H_
#define DYNET_C_TENSOR_H_

#include <dynet_c/define.h>
#include <dynet_c/dim.h>

typedef struct dynetTensor dynetTensor_t;

/* Deletes a handle from dynetGetLookupParameterValues. All other tensors are borrowed. */
DYNET_C_API DYNET_C_STATUS dynetDeleteTensor(dynetTensor_t *tensor);

/* A copy of the shape. */
DYNET_C_API DYNET_C_STATUS dynetGetTensorDim(const dynetTensor_t *tensor, dynetDim_t **newobj);

/* The only element, in the only member. */
DYNET_C_API DYNET_C_STATUS dynetEvaluateTensorAsScalar(const dynetTensor_t *tensor, float *retval);

/* All elements. */
DYNET_C_API DYNET_C_STATUS dynetEvaluateTensorAsArray(const dynetTensor_t *tensor, float *retval,
    size_t *size);

/* A line of text for each row. Further axes and members give further matrices, after an empty line. */
DYNET_C_API DYNET_C_STATUS dynetRepresentTensorAsString(const dynetTensor_t *tensor, char *retval,
    size_t *size);

#endif
