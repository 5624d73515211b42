/* Parameters, lookup tables and their collections.
 * Generated from compat/dynet-c; do not edit. */

#ifndef DYNET_C_MODEL_H_
#define DYNET_C_MODEL_H_

#include <dynet_c/define.h>
#include <dynet_c/devices.h>
#include <dynet_c/dim.h>
#include <dynet_c/param-init.h>
#include <dynet_c/tensor.h>

typedef struct dynetParameter dynetParameter_t;
typedef struct dynetLookupParameter dynetLookupParameter_t;
typedef struct dynetParameterCollection dynetParameterCollection_t;

/* An empty placeholder, which can only be deleted. */
DYNET_C_API DYNET_C_STATUS dynetCreateParameter(dynetParameter_t **newobj);

/* Deletes the handle. The collection keeps the parameter. */
DYNET_C_API DYNET_C_STATUS dynetDeleteParameter(dynetParameter_t *param);

/* Sets the values and the gradient to zero. */
DYNET_C_API DYNET_C_STATUS dynetFillParameterWithZeros(dynetParameter_t *param);

/* A copy of the shape. */
DYNET_C_API DYNET_C_STATUS dynetGetParameterDim(const dynetParameter_t *param, dynetDim_t **newobj);

/* A live view of the values, with weight decay applied. It is borrowed for the life of the parameter. */
DYNET_C_API DYNET_C_STATUS dynetGetParameterValues(dynetParameter_t *param, dynetTensor_t **tensor);

/* A live view of the gradient. It is borrowed for the life of the parameter. */
DYNET_C_API DYNET_C_STATUS dynetGetParameterGradients(dynetParameter_t *param, dynetTensor_t **tensor);

/* If b is false, trainers only clear the gradient: they leave it out of clipping, and the values alone. */
DYNET_C_API DYNET_C_STATUS dynetSetParameterUpdated(dynetParameter_t *param, DYNET_C_BOOL b);

/* Whether trainers change the parameter. */
DYNET_C_API DYNET_C_STATUS dynetIsParameterUpdated(const dynetParameter_t *param, DYNET_C_BOOL *retval);

/* An empty placeholder, which can only be deleted. */
DYNET_C_API DYNET_C_STATUS dynetCreateLookupParameter(dynetLookupParameter_t **newobj);

/* Deletes the handle. The collection keeps the table. */
DYNET_C_API DYNET_C_STATUS dynetDeleteLookupParameter(dynetLookupParameter_t *param);

/* Sets all values of one entry. */
DYNET_C_API DYNET_C_STATUS dynetInitializeLookupParameter(dynetLookupParameter_t *param, uint32_t index,
    const float *value, size_t n);

/* Sets the values to zero, and leaves the gradient alone. */
DYNET_C_API DYNET_C_STATUS dynetFillLookupParameterWithZeros(dynetLookupParameter_t *param);

/* A copy of the shape of one entry. */
DYNET_C_API DYNET_C_STATUS dynetGetLookupParameterDim(const dynetLookupParameter_t *param,
    dynetDim_t **newobj);

/* A live view of each entry, with weight decay applied. You own these handles. */
DYNET_C_API DYNET_C_STATUS dynetGetLookupParameterValues(dynetLookupParameter_t *param,
    dynetTensor_t **tensors, size_t *size);

/* As dynetSetParameterUpdated. */
DYNET_C_API DYNET_C_STATUS dynetSetLookupParameterUpdated(dynetLookupParameter_t *param, DYNET_C_BOOL b);

/* Whether trainers change the table. */
DYNET_C_API DYNET_C_STATUS dynetIsLookupParameterUpdated(const dynetLookupParameter_t *param,
    DYNET_C_BOOL *retval);

/* An empty root collection, named "/". */
DYNET_C_API DYNET_C_STATUS dynetCreateParameterCollection(dynetParameterCollection_t **newobj);

/* Deletes the handle. The parameters are freed when no handle, builder, trainer or graph needs them. */
DYNET_C_API DYNET_C_STATUS dynetDeleteParameterCollection(dynetParameterCollection_t *pc);

/* The L2 norm of all gradients together, with those of sub-collections. */
DYNET_C_API DYNET_C_STATUS dynetGetParameterCollectionGradientL2Norm(const dynetParameterCollection_t *pc,
    float *retval);

/* A trainer of this collection ends each update by multiplying the values by 1 - lambda. Sub-collections
 * that are added later start with it. */
DYNET_C_API DYNET_C_STATUS dynetSetParameterCollectionWeightDecayLambda(dynetParameterCollection_t *pc,
    float lambda);

/* The collection's weight decay. */
DYNET_C_API DYNET_C_STATUS dynetGetParameterCollectionWeightDecayLambda(
    const dynetParameterCollection_t *pc, float *retval);

/* Adds a parameter. init, name and device may be NULL: the defaults are Glorot's initializer and a numbered
 * name. A name may not contain a slash or an underscore. */
DYNET_C_API DYNET_C_STATUS dynetAddParametersToParameterCollection(dynetParameterCollection_t *pc,
    const dynetDim_t *d, const dynetParameterInit_t *init, const char *name, dynetDevice_t *device,
    dynetParameter_t **newobj);

/* Adds a table of n entries of shape d, with the same defaults. An initializer sees the whole table, whose
 * last axis runs through the entries. */
DYNET_C_API DYNET_C_STATUS dynetAddLookupParametersToParameterCollection(dynetParameterCollection_t *pc,
    uint32_t n, const dynetDim_t *d, const dynetParameterInit_t *init, const char *name,
    dynetDevice_t *device, dynetLookupParameter_t **newobj);

/* Adds an empty sub-collection, whose parameters belong to pc too. name may be NULL. */
DYNET_C_API DYNET_C_STATUS dynetAddSubcollectionToParameterCollection(dynetParameterCollection_t *pc,
    const char *name, dynetParameterCollection_t **newobj);

/* The number of elements in all parameters and tables, with those of sub-collections. */
DYNET_C_API DYNET_C_STATUS dynetGetParameterCollectionParameterCount(const dynetParameterCollection_t *pc,
    size_t *retval);

#endif
