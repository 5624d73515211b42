/* How the library was built.
 * Generated from crates/dynet-c; do not edit. */

#ifndef DYNET_C_CONFIG_H_
#define DYNET_C_CONFIG_H_

/* A build for the CPU leaves DYNET_C_USE_CUDA undefined. */

#endif
