/* How the library was built.
 * Generated from compat/dynet-c; do not edit. */

#ifndef DYNET_C_CONFIG_H_
#define DYNET_C_CONFIG_H_

/* DYNET_C_USE_CUDA stays undefined: these headers serve every build, and a GPU is chosen at run time. */

#endif
