/* How new parameters are filled.
 * Generated from compat/dynet-c; do not edit. */

#ifndef DYNET_C_PARAM_INIT_H_
#define DYNET_C_PARAM_INIT_H_

#include <dynet_c/define.h>

typedef struct dynetParameterInit dynetParameterInit_t;

/* Deletes an initializer. Parameters do not keep theirs. */
DYNET_C_API DYNET_C_STATUS dynetDeleteParameterInit(dynetParameterInit_t *init);

/* Normal draws with mean m and variance v. */
DYNET_C_API DYNET_C_STATUS dynetCreateParameterInitNormal(float m, float v, dynetParameterInit_t **newobj);

/* Uniform draws between l and r, which must differ. */
DYNET_C_API DYNET_C_STATUS dynetCreateParameterInitUniform(float l, float r, dynetParameterInit_t **newobj);

/* c everywhere. */
DYNET_C_API DYNET_C_STATUS dynetCreateParameterInitConst(float c, dynetParameterInit_t **newobj);

/* The identity, for a square matrix. */
DYNET_C_API DYNET_C_STATUS dynetCreateParameterInitIdentity(dynetParameterInit_t **newobj);

/* Uniform draws within gain * sqrt(3 * axes / sum of extents) of zero. is_lookup leaves the last axis out.
 * Four axes count as a filter {h,w,in,out}, with the bound gain * sqrt(6 / (h w (in + out))). */
DYNET_C_API DYNET_C_STATUS dynetCreateParameterInitGlorot(DYNET_C_BOOL is_lookup, float gain,
    dynetParameterInit_t **newobj);

/* gain times a random orthogonal matrix, for a square matrix. */
DYNET_C_API DYNET_C_STATUS dynetCreateParameterInitSaxe(float gain, dynetParameterInit_t **newobj);

/* The numbers in a text file, separated by white space. It is read on use, and needs one for each element. */
DYNET_C_API DYNET_C_STATUS dynetCreateParameterInitFromFile(const char *f, dynetParameterInit_t **newobj);

/* These numbers: one for each element. */
DYNET_C_API DYNET_C_STATUS dynetCreateParameterInitFromVector(const float *v, size_t n,
    dynetParameterInit_t **newobj);

#endif
