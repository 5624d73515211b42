/* Start-up options and the random stream.
 * Generated from compat/dynet-c; do not edit. */

#ifndef DYNET_C_INIT_H_
#define DYNET_C_INIT_H_

#include <dynet_c/define.h>

typedef struct dynetDynetParams dynetDynetParams_t;

/* The default options: a random seed and no weight decay. */
DYNET_C_API DYNET_C_STATUS dynetCreateDynetParams(dynetDynetParams_t **newobj);

/* Deletes the options. */
DYNET_C_API DYNET_C_STATUS dynetDeleteDynetParams(dynetDynetParams_t *params);

/* Sets the seed. 0 asks for a random one. */
DYNET_C_API DYNET_C_STATUS dynetSetDynetParamsRandomSeed(dynetDynetParams_t *params, uint32_t random_seed);

/* Sets megabytes, as "N" or "a,b,c,d". This is only a hint: memory follows use. */
DYNET_C_API DYNET_C_STATUS dynetSetDynetParamsMemDescriptor(dynetDynetParams_t *params,
    const char *mem_descriptor);

/* Sets the weight decay that new collections start with, from 0 to just below 1. */
DYNET_C_API DYNET_C_STATUS dynetSetDynetParamsWeightDecay(dynetDynetParams_t *params, float weight_decay);

/* Has no effect: batching is always on. */
DYNET_C_API DYNET_C_STATUS dynetSetDynetParamsAutobatch(dynetDynetParams_t *params, int32_t autobatch);

/* Above 0, a profile of the whole run is printed to standard error at exit. */
DYNET_C_API DYNET_C_STATUS dynetSetDynetParamsProfiling(dynetDynetParams_t *params, int32_t profiling);

/* Only causes a warning: threads always share parameters, and processes never do. */
DYNET_C_API DYNET_C_STATUS dynetSetDynetParamsSharedParameters(dynetDynetParams_t *params,
    DYNET_C_BOOL shared_parameters);

/* 1 chooses the first GPU, and 0 the CPU. More is an error. A build for the CPU only warns. */
DYNET_C_API DYNET_C_STATUS dynetSetDynetParamsRequestedGpus(dynetDynetParams_t *params,
    int32_t requested_gpus);

/* Reads --dynet-mem, -seed, -weight-decay, -autobatch, -profiling and -devices from a command line, and in a build
 * for the GPU -gpu and -gpus. They are taken out of argv: the others move up, and a NULL follows the last. */
DYNET_C_API DYNET_C_STATUS dynetExtractDynetParams(int32_t argc, char **argv, DYNET_C_BOOL shared_parameters,
    dynetDynetParams_t **newobj);

/* Checks and applies the options, and puts the seed that is drawn in place of a 0. Later calls only warn.
 * Until this is called, the defaults hold. */
DYNET_C_API DYNET_C_STATUS dynetInitialize(dynetDynetParams_t *params);

/* Starts the stream behind initializers, random nodes and samples again from a seed. */
DYNET_C_API DYNET_C_STATUS dynetResetRng(uint32_t seed);

#endif
