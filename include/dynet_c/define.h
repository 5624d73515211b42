/* The types, macros and rules that all functions share.
 * Generated from compat/dynet-c; do not edit. */

#ifndef DYNET_C_DEFINE_H_
#define DYNET_C_DEFINE_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define DYNET_C_EXTERN extern "C"
#else
#define DYNET_C_EXTERN extern
#endif

#ifdef __GNUC__
#define DYNET_C_EXPORT __attribute__((visibility("default")))
#else
#define DYNET_C_EXPORT
#endif

#define DYNET_C_API DYNET_C_EXTERN DYNET_C_EXPORT

/* Any input but 0 is true. */
typedef uint32_t DYNET_C_BOOL;
#define DYNET_C_FALSE 0
#define DYNET_C_TRUE 1

/* What every function returns. After an error, dynetGetMessage gives the cause, and nothing has changed. */
typedef uint32_t DYNET_C_STATUS;
#define DYNET_C_OK 0
#define DYNET_C_ERROR -1

/* Rules for all functions:
 *
 * - You own each handle that you get, unless its function calls it borrowed. Delete your own, in any order.
 * - NULL is an error, except for an empty array and where a function says otherwise.
 * - Arrays and strings are copied during the call. Elements are column-major, with the batch last.
 * - A result with a `size` takes two calls. With a NULL buffer, *size is set to its length, which for a string
 *   counts the NUL. With a buffer, *size is the buffer's capacity and is left alone. */

#endif
